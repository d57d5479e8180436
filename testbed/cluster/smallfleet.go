package cluster

import (
	"context"
	"errors"

	"fogstorm/planner"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/trial"
	"fogstorm/testbed/wire"
)

// twoDevices is a scenario whose even split has a worker on each of two devices.
const twoDevices = `
devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}]
operators: [{name: in, at: a, rate: 1/s}, {name: out, inputs: [in]}]
`

// A smallFleet is two devices that run for a moment before a scenario's own.
type smallFleet struct {
	engines   engines
	image     string
	slowdown  wire.Slowdown
	fullSpeed trial.Calibration // needed in slow motion
}

// use starts the devices, warms their JVMs and calibrates the host. It removes them again after the work.
func (f smallFleet) use(ctx context.Context, work func(context.Context, *deployment) error) error {
	s, err := scenario.Parse("small", []byte(twoDevices))
	if err != nil {
		return err
	}
	plan, err := placement.Plan(ctx, s, "equal-split", planner.Options{})
	if err != nil {
		return err
	}
	roles := run.Roles{SameHost: map[string]bool{"a": true, "b": true}}
	stack, err := stackOf(ctx, s, roles, f.image)
	if err != nil {
		return err
	}
	d := newDeployment(f.engines, s, stack, f.slowdown)
	d.runner.Calibration = f.fullSpeed
	err = d.guard(ctx, func(ctx context.Context) error {
		if err := d.start(ctx, stack, roles); err != nil {
			return err
		}
		spec := run.TrialSpec{Scenario: s, Seconds: &record.Seconds{}, Step: func(string) {}}
		if err := d.runner.Preheat(ctx, spec, true, placement.Placement{Plan: &plan}); err != nil {
			return err
		}
		return work(ctx, d)
	})
	return errors.Join(err, d.close())
}
