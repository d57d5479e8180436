package testbed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fogstorm/docker"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// preheatRate is the readings a second of the job that warms the JVMs, over all devices.
const preheatRate = 1200

// preheat starts the worker JVM of each of the devices, and has it compile the
// path that a tuple takes, on a job with no work and perfect links. Without it,
// the first placement to use a device would be at a disadvantage. If asked, the same
// job then gauges the host.
func (b *bed) preheat(ctx context.Context, devices []string, gauge bool, longest time.Duration) error {
	even, all := map[string]float64{}, map[string]float64{}
	for _, device := range devices {
		even[device], all[device], b.preheated[device] = 1/float64(len(devices)), 1, true
	}
	rate := b.preheatRate(devices)
	if rate == 0 {
		return nil
	}
	var ample []model.Device
	for _, d := range b.fleet.Devices {
		ample = append(ample, model.Device{Name: d.Name, CPU: 1, Memory: d.Memory})
	}
	s := scenario.New(
		model.Fleet{Devices: ample, Links: perfectLinks(len(b.devices))},
		model.Job{
			Operators: []model.Operator{
				{Name: "spout", At: even, Rate: rate, Batch: 1, Size: 100, Selectivity: 1},
				{Name: "bolt", Inputs: []string{"spout"}, Work: 2 * time.Microsecond, Selectivity: 1},
				{Name: "sink", Inputs: []string{"bolt"}, Selectivity: 1, Deliver: devices[0]},
			},
			Quality: model.Quality{Checks: []string{"completeness"}},
		},
	)
	plan := planner.Result{Plan: model.Plan{Shares: model.Shares{"spout": even, "bolt": even, "sink": even}, Checked: model.Shares{"spout": all}}}

	declared := b.fleet
	if err := b.shape(ctx, s.Fleet); err != nil {
		return err
	}
	t := trial{bed: b, scenario: s, placement: placement{plan: &plan}, seconds: &record.Seconds{}, step: func(string) {}, warmFor: longest}
	fed, err := t.runWith(ctx, func(ctx context.Context) error {
		if !gauge {
			return nil
		}
		return t.gauge(ctx)
	})
	if err == nil && fed.Status == record.Failed {
		err = &docker.LogError{Cause: fmt.Errorf("even a job with no work cannot run: %s", fed.Reason), Tail: fed.Log}
	}
	return errors.Join(err, b.shape(ctx, declared))
}

// preheatRate returns the rate that the links between the devices can carry. It
// is zero if one is blocked for good, as the job could then never start.
func (b *bed) preheatRate(devices []string) float64 {
	rate := float64(preheatRate)
	if b.keeper.adjustable() {
		return rate
	}
	const tuple = 256 // bytes, with Storm's, TCP's and IP's around it
	for _, from := range devices {
		for _, to := range devices {
			u, v := b.fleet.Index(from), b.fleet.Index(to)
			if b.fleet.Links[u][v].Blocked {
				return 0
			}
			rate = min(rate, 1/model.Link{Bandwidth: b.fleet.Narrowest(u, v)}.Transfer(tuple).Seconds())
		}
	}
	return rate
}

func perfectLinks(devices int) [][]model.Link {
	links := make([][]model.Link, devices)
	for i := range links {
		links[i] = make([]model.Link, devices)
	}
	return links
}
