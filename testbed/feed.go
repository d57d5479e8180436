package testbed

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

const (
	feedLead   = 50 * time.Millisecond  // for the order to start to reach every sensor
	reportTime = 300 * time.Millisecond // in which a worker hands over its spans
	spoolBytes = 256 << 10              // of readings in one call

	// warmingTime is how long before time zero operators take a warm-up to be. No window is as long.
	warmingTime = 48 * time.Hour
)

// A feeding is a round of readings to be fed.
type feeding struct {
	sensors          []workloads.Sensor
	settle, duration time.Duration
	measured         bool // the scenario's events happen
	warming          bool // operators forget it when the trial starts

	cycle, jobCycle time.Duration // as in [ledger.Round]
}

// ticks returns when timed windows end, from the start of the feed. A warm-up
// is shorter than most windows, so each of its ticks closes all that are open.
func (f feeding) ticks(job model.Job) (ends []time.Duration) {
	for _, o := range job.Operators {
		every := o.Task.Window.Time
		if f.warming {
			every = f.duration / 5
		}
		for end := every; o.Timed() && end < f.settle+f.duration; end += every {
			ends = append(ends, end)
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// feed starts a round of readings with a new ledger, and returns when its measuring starts.
func (t *trial) feed(ctx context.Context, f feeding) (time.Time, error) {
	t.dropLedger()
	t.bed.rounds++ // so that a straggler from an earlier trial is not taken for one of ours
	job := t.scenario.Job
	round := ledger.Round{
		Number: t.bed.rounds % wire.Rounds, Transit: longestTransit(t.scenario),
		Job: job, Instances: t.instances, Settle: f.settle, Duration: f.duration, Ticks: f.ticks(job),
	}
	if f.measured {
		round.Keep, round.Eventful = t.samples.Add, len(t.scenario.Events) > 0
		round.Cycle, round.JobCycle = f.cycle, f.jobCycle
		round.Outages, round.Cut = outages(t.scenario), cuts(t.scenario)
		if t.record.Plan.Failover != nil {
			round.Apart = apart(t.scenario)
		}
	}
	for _, sensor := range f.sensors {
		if err := t.spool(ctx, f, round, sensor); err != nil {
			return time.Time{}, err
		}
		round.Sensors = append(round.Sensors, ledger.Sensor{Source: job.Operators[sensor.Source].Name, Device: sensor.Device, Readings: sensor.Readings()})
	}

	if err := t.readClocks(ctx); err != nil {
		return time.Time{}, err
	}
	first := t.bed.hosts[0]
	times, err := first.times(ctx)
	if err != nil {
		return time.Time{}, err
	}
	measuring := time.Now().Add(feedLead + f.settle)
	if hasJar(t.scenario) {
		t.reported = measuring.Add(f.duration + reportTime)
	}
	round.Start = record.Stamp{Host: first.Name, Clock: times.At + feedLead}
	lanes := make([]int, len(f.sensors))
	var group errgroup.Group
	for i, sensor := range f.sensors {
		group.Go(func() (err error) {
			d := t.bed.device(sensor.Device)
			feed := wire.Feed{Source: sensor.Source, Start: round.Start.Clock + d.host.clock.Ahead, Size: sensor.Size}
			lanes[i], err = d.agent.Device().Feed(ctx, feed)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return time.Time{}, err
	}
	for i, sensor := range f.sensors {
		if sendsTicks(job, sensor) {
			round.TickCopies += lanes[i]
		}
	}
	t.ledger, t.record.Start = ledger.New(round), record.Stamp{Host: first.Name, Clock: round.Start.Clock + f.settle}
	return measuring, nil
}

func (t *trial) dropLedger() {
	if t.ledger != nil {
		t.ledger.Stop()
	}
}

func sendsTicks(job model.Job, sensor workloads.Sensor) bool {
	return len(job.Ticks()[job.Operators[sensor.Source].Name]) > 0
}

// spool gives a sensor's device its readings for the round, with the ticks between them.
func (t *trial) spool(ctx context.Context, f feeding, round ledger.Round, sensor workloads.Sensor) error {
	spool, size := wire.Spool{Source: sensor.Source}, 0
	flush := func() error {
		defer func() { spool.Messages, size = nil, 0 }()
		return t.bed.device(sensor.Device).agent.Device().Spool(ctx, spool)
	}
	tick := 0
	if !sendsTicks(round.Job, sensor) {
		tick = len(round.Ticks)
	}
	for r, err := range sensor.Readings() {
		if err != nil {
			return fmt.Errorf("source %s: %w", round.Job.Operators[sensor.Source].Name, err)
		}
		for ; tick < len(round.Ticks) && round.Ticks[tick] <= r.Due; tick++ {
			m := wire.Message{Reading: wire.NewTickID(round.Number, tick), Due: round.Ticks[tick], Time: round.Ticks[tick]}
			if f.warming {
				m.Time = -1
			}
			spool.Messages = append(spool.Messages, m)
		}
		if r.Due >= f.settle+f.duration {
			break
		}
		m := wire.Message{Reading: wire.NewReadingID(round.Number, len(round.Sensors), r.N), Due: r.Due, Time: r.Due, Age: r.Age, Body: r.Body}
		if f.warming {
			m.Time -= warmingTime
		}
		spool.Messages = append(spool.Messages, m)
		if size += len(r.Body); size > spoolBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}
