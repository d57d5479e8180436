package testbed

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/design"
	"fogstorm/testbed/scenario"
)

// drainTime is how long after a trial its readings may still come through, beyond any backlog that is predicted.
const drainTime = 10 * time.Second

// longestTransit returns a bound on the delays along a reading's path, under any placement.
func longestTransit(s *scenario.Scenario) (longest time.Duration) {
	for _, c := range conditions(s) {
		longest = max(longest, transit(c.Fleet, c.Job, func(l model.Link) time.Duration {
			if l.Trace != nil {
				_, l.Delay = l.Trace.Range()
			}
			return l.Delay + l.Jitter
		}))
	}
	return longest
}

// transit returns the delay of the job's longest path, if every hop takes the slowest link.
func transit(fleet model.Fleet, job model.Job, delay func(model.Link) time.Duration) time.Duration {
	var slowest time.Duration
	for _, link := range slices.Concat(fleet.Links...) {
		if !link.Blocked {
			slowest = max(slowest, delay(link))
		}
	}
	hops, most := map[string]time.Duration{}, time.Duration(0)
	for _, o := range job.Operators {
		for _, input := range o.Inputs {
			hops[o.Name] = max(hops[o.Name], hops[input])
		}
		if hops[o.Name]++; o.Deliver != "" {
			hops[o.Name]++
		}
		most = max(most, hops[o.Name])
	}
	return most * slowest
}

// settleTime returns how long a job runs under the caps before it is measured:
// enough for TCP to open its window on each link of a path in turn.
func settleTime(s *scenario.Scenario) time.Duration {
	usual := transit(s.Fleet, s.Job, func(l model.Link) time.Duration { return l.Delay + l.Jitter })
	if s.Run.Stock { // the full compiler goes over its code again when the readings change from the warm-up's
		return time.Minute
	}
	return min(max(time.Second, 4*usual), time.Minute)
}

// feeding returns the round that a trial measures. In a placement that is predicted not to keep up, a backlog is not put down to a cycle.
func (t *trial) feeding(begin design.Start, saturated bool) feeding {
	f := feeding{settle: begin.Settle, duration: t.scenario.Run.Duration, measured: true}
	for _, sensor := range paced(t.scenario, t.sensors, begin.Settle) {
		f.sensors = append(f.sensors, sensor.From(begin.Skip))
	}
	if !saturated {
		f.cycle, f.jobCycle = design.Seconds(t.timing.Cycles.Longest()), design.JobCycle(t.scenario.Cycles())
	}
	return f
}

// measure caps the devices, feeds the readings that count, and judges the trial.
func (t *trial) measure(ctx context.Context) error {
	var absent []time.Duration
	for _, h := range t.bed.hosts {
		absent = append(absent, h.clock.Absent)
	}
	var start time.Time
	states := t.bed.present(conditions(t.scenario))
	err := timed(&t.seconds.Warming, func() (err error) {
		expected, _ := PredictTrial(t.scenario, t.placement.Drawn, t.record) // without one, devices are seated in turn
		if err := t.bed.capDevices(ctx, largest(states), expected.Cores); err != nil {
			return err
		}
		if err := recordCaps(ctx, t.bed, states[0].Fleet.Devices, &t.record); err != nil {
			return err
		}
		begin := design.StartOf(t.timing, t.scenario.Cycles(), t.repeat, settleTime(t.scenario))
		if start, err = t.feed(ctx, t.feeding(begin, len(expected.Saturated) > 0)); err != nil {
			return err
		}
		if err := t.bed.startTraces(ctx, t.record.Start.Clock-begin.Phase); err != nil {
			return err
		}
		return sleep(ctx, time.Until(start))
	})
	if err != nil {
		return err
	}
	t.step("measuring")
	end := start.Add(t.scenario.Run.Duration)
	if err := timed(&t.seconds.Measuring, func() error { return t.live(ctx, start, end) }); err != nil {
		return err
	}
	t.step("draining")
	drained := end.Add(drainTime + design.Seconds(t.timing.Backlog))
	if err := timed(&t.seconds.Draining, func() error { return t.drain(ctx, time.Until(drained)) }); err != nil {
		return err
	}

	r := &t.record
	if err := recordCaps(ctx, t.bed, states[len(states)-1].Fleet.Devices, r); err != nil {
		return err
	}
	for i := range r.Hosts { // the drain counts too
		r.Hosts[i].Absent = (t.bed.hosts[i].clock.Absent - absent[i]).Seconds()
	}
	if err := errors.Join(t.ledger.Close(r), t.samples.Close()); err != nil {
		return err
	}
	r.Samples = t.samples
	if r.Output != nil && hasJar(t.scenario) {
		r.Output.Digest = "" // the user's operators remember the warm-up, so no two trials need agree
	}
	if r.Samples.Len() == 0 && hasJar(t.scenario) {
		return failure("no spout emitted anything while the trial measured; see that its source has data throughout, raise the duration, or replace the spout")
	}
	if err := t.recordHarm(ctx); err != nil {
		return err
	}
	busiest := slices.MaxFunc(r.Devices, func(a, b record.DeviceLoad) int { return int(1000 * (a.Throttled - b.Throttled)) })
	hostFault, overload := analysis.HostFault(*r), t.ledger.Overload(busiest)
	switch {
	case hostFault != "":
		r.Status, r.Reason = record.Void, hostFault
	case overload.Reason != "":
		r.Status, r.Reason = record.Overloaded, overload.Reason
		r.Bottleneck = overload.Bottleneck
	default:
		r.Status = record.OK
	}
	return nil
}

// live watches the trial while its events happen, and while an adaptive placement answers them.
func (t *trial) live(ctx context.Context, start, end time.Time) (err error) {
	if t.placement.Name == scenario.Adaptive {
		if t.lookout, err = t.newLookout(ctx); err != nil {
			return err
		}
		defer func() { t.lookout = nil }()
	}
	var lags []float64
	var moves []record.Move
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		lags, err = t.play(ctx, start)
		return err
	})
	if t.lookout != nil {
		group.Go(func() (err error) {
			moves, err = t.steer(ctx, t.lookout, start)
			return err
		})
	}
	group.Go(func() error {
		if t.lookout != nil {
			defer close(t.lookout.sightings)
		}
		return t.watch(ctx, end)
	})
	err = group.Wait()
	t.record.EventLags, t.record.Moves = lags, moves
	return err
}
