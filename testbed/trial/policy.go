package trial

import (
	"context"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/wire"
)

// A policy may replace the plan while a trial measures.
type policy interface {
	// observe takes each snapshot, with the one before it. It must not block.
	observe(before, after Snapshot)
	// stop follows the last snapshot.
	stop()
	// apply sets new plans until stop, and returns them.
	apply(ctx context.Context, setPlan func(context.Context, model.Plan) error) ([]record.Move, error)
}

func policyOf(ctx context.Context, j *job, start time.Time) (policy, error) {
	if j.Placement.Adaptive {
		return newAdaptive(ctx, j, start)
	}
	return fixedPlan{}, nil
}

// fixedPlan never replaces the plan.
type fixedPlan struct{}

func (fixedPlan) observe(_, _ Snapshot) {}

func (fixedPlan) stop() {}

func (fixedPlan) apply(context.Context, func(context.Context, model.Plan) error) ([]record.Move, error) {
	return nil, nil
}

// adaptive gives a controller what a real deployment could measure, and follows its moves.
type adaptive struct {
	job          *job
	start        time.Time
	controller   *adapt.Controller
	peers        map[string][]string // that each device pings
	observations chan adapt.Observation
}

// queuedObservations is how far the controller may fall behind before it misses some.
const queuedObservations = 64

func newAdaptive(ctx context.Context, j *job, start time.Time) (*adaptive, error) {
	setting := placement.AdaptSetting(j.Scenario, planner.Options{Seed: j.Scenario.Run.Seed})
	a := &adaptive{
		job: j, start: start, controller: setting.NewController(j.result.Plan),
		peers: map[string][]string{}, observations: make(chan adapt.Observation, queuedObservations),
	}
	devices := a.controller.Devices()
	for i, device := range devices {
		a.peers[device] = devices[i+1:]
		if err := j.Devices.Ping(ctx, device, a.peers[device]); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *adaptive) observe(before, after Snapshot) {
	seen := adapt.Observation{
		At: a.job.since(a.start), RoundTrips: map[[2]string]time.Duration{}, Caps: map[string]float64{},
		OtherLoad: map[string]float64{}, Rates: map[string]float64{}, Silent: map[string]bool{},
	}
	for _, o := range a.job.Scenario.Job.Operators {
		if o.IsSource() {
			seen.Rates[o.Name] = 0
		}
	}
	for i, d := range after.Devices {
		if d.Off {
			seen.Silent[d.Name] = true
			continue
		}
		for _, peer := range a.peers[d.Name] {
			seen.RoundTrips[[2]string{d.Name, peer}] = -1 // This stands for no answer.
		}
		for peer, trip := range d.RoundTrips {
			seen.RoundTrips[[2]string{d.Name, peer}] = trip
		}
		earlier := before.Devices[i].Usage
		seconds := (d.Usage.At - earlier.At).Seconds()
		seen.Caps[d.Name] = a.job.allowance.takeOff(d.Name, d.Usage.Quota)
		seen.OtherLoad[d.Name] = (d.Usage.Other - earlier.Other).Seconds() / seconds
		for _, span := range d.Spans {
			source := a.job.result.Tasks[span.ID.Task()].Operator
			if _, isSource := seen.Rates[source]; isSource && span.Parent == 0 && span.Flags&(wire.Ready|wire.Compiling|wire.Tick) == 0 {
				seen.Rates[source] += 1 / seconds
			}
		}
	}
	select {
	case a.observations <- seen:
	default:
	}
}

func (a *adaptive) stop() { close(a.observations) }

func (a *adaptive) apply(ctx context.Context, setPlan func(context.Context, model.Plan) error) (moves []record.Move, _ error) {
	for seen := range a.observations {
		move, err := a.controller.Observe(ctx, seen)
		if err != nil {
			return nil, err
		}
		if move == nil {
			continue
		}
		if err := setPlan(ctx, move.Plan); err != nil {
			return nil, err
		}
		moves = append(moves, record.Move{
			After: a.job.since(a.start).Seconds(), Reason: move.Reason, Shares: move.Plan.Shares, Routes: move.Plan.Routes,
			From: millisOrUnknown(move.From), To: millisOrUnknown(move.To),
		})
	}
	return moves, nil
}

func millisOrUnknown(d time.Duration) record.Figure {
	if d <= 0 {
		return record.Unknown
	}
	return record.Figure(model.Millis(d))
}
