package testbed

import (
	"context"
	"maps"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

const (
	gaugeRate = 20 // readings a second on each device, up to ten devices
	gaugeTime = 3 * time.Second
	// gaugeLife is how long a figure is used for new experiments. A virtual machine's may halve or double within minutes.
	gaugeLife = 3 * time.Minute
)

// gauge learns what Storm's own steps cost on this host. It feeds the trial's
// job, which must have no work, at a gentle rate, and sets the CPU time that the
// devices use against the predictor's figure for it.
func (t *trial) gauge(ctx context.Context) error {
	devices := t.placement.devices()
	s, err := t.scenario.With(scenario.Overrides{Rate: new(gaugeRate * float64(min(len(devices), 10))), KeepSources: true})
	if err != nil {
		return err
	}
	t.scenario = s
	cores := 0
	for _, h := range t.bed.hosts {
		cores += h.Cores
	}
	expect := func(overhead float64) (planner.Prediction, error) {
		return planner.Predict(s.Fleet, s.Job, t.placement.plan.Plan, planner.PredictOptions{Readings: 500, HostCores: cores, Overhead: overhead})
	}
	usual, err := expect(1)
	if err != nil {
		return err
	}
	if err := t.bed.capDevices(ctx, t.bed.fleet.Devices, usual.Cores); err != nil {
		return err
	}
	start, err := t.feed(ctx, feeding{sensors: workloads.Sensors(s.Fleet, s.Job, t.seed), settle: watchEvery, duration: gaugeTime})
	if err != nil {
		return err
	}
	if err := sleep(ctx, time.Until(start)); err != nil {
		return err
	}
	if err := t.watch(ctx, start.Add(gaugeTime)); err != nil {
		return err
	}

	// The median device, since a JVM may still be compiling.
	median := func(use map[string]float64) float64 {
		maps.DeleteFunc(use, func(device string, _ float64) bool { return !devices[device] })
		return slices.Sorted(maps.Values(use))[(len(use)-1)/2]
	}
	used := map[string]float64{}
	for _, d := range t.record.Devices {
		used[d.Device] = d.CPU
	}
	// Use is not quite in proportion to the overhead, so it takes a few rounds.
	overhead := 1.0
	for range 6 {
		expected, err := expect(overhead)
		if err != nil {
			return err
		}
		overhead = min(max(overhead*median(used)/median(expected.Cores), 0.1), 4)
	}
	t.bed.overhead, t.bed.gauged = overhead, time.Now()
	return nil
}
