package testbed

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// adapting returns what failover and the adaptive placement know of a scenario. The events are no part of it.
func adapting(s *scenario.Scenario, opts planner.Options) adapt.Setting {
	setting := adapt.Setting{Fleet: s.Fleet, Job: s.Job, Tune: TuneOptions(s, opts), Fixed: map[string]bool{}, Stateful: map[string]bool{}}
	for _, o := range s.Job.Operators {
		setting.Stateful[o.Name] = o.Single || len(o.Key) > 0
		setting.Fixed[o.Name] = !o.IsSource() && !s.MayStandBy(o)
	}
	for _, e := range s.Edges() {
		if e.Grouping == workloads.AllGrouping || e.Grouping == workloads.DirectGrouping || e.Grouping == workloads.CustomGrouping {
			setting.Fixed[e.To] = true
		}
	}
	return setting
}

// reportedEvents returns the scenario's events, each with what a fresh plan would achieve after it.
func reportedEvents(ctx context.Context, s *scenario.Scenario) []record.Event {
	events, states := make([]record.Event, len(s.Events)), conditions(s)[1:]
	for i, e := range slices.Backward(s.Events) {
		if i+1 < len(events) && s.Events[i+1].After == e.After { // they happen as one
			events[i] = events[i+1]
		} else {
			p50, known := adapting(s, planner.Options{Seed: s.Run.Seed}).Fresh(ctx, states[i])
			events[i] = record.Event{After: e.After.Seconds(), Fresh: millisIf(p50, known), Down: slices.Sorted(maps.Keys(states[i].Down))}
		}
		events[i].Text = e.Text
	}
	return events
}

func millisIf(d time.Duration, known bool) record.Figure {
	if !known {
		return record.Unknown
	}
	return record.Figure(model.Millis(d))
}

// A lookout gathers what a real deployment could measure, for the adaptive placement's controller.
type lookout struct {
	controller *adapt.Controller
	surveyed   map[string][]string // the peers that each device probes
	names      map[netip.Addr]string
	sightings  chan adapt.Observation

	seen    adapt.Observation // since the last sighting
	emitted map[string]int    // likewise, by source
	usage   map[string]wire.Usage
	since   time.Time
}

// newLookout has the devices that the controller asks for probe each other.
func (t *trial) newLookout(ctx context.Context) (*lookout, error) {
	l := &lookout{
		controller: adapting(t.scenario, planner.Options{Seed: t.scenario.Run.Seed}).NewController(t.record.Plan),
		surveyed:   map[string][]string{}, names: map[netip.Addr]string{}, usage: map[string]wire.Usage{},
		sightings: make(chan adapt.Observation, 64),
	}
	devices := l.controller.Devices()
	for i, device := range devices {
		var peers []netip.Addr
		for _, peer := range devices[i+1:] {
			peers = append(peers, t.bed.device(peer).Addr)
		}
		l.surveyed[device], l.names[t.bed.device(device).Addr] = devices[i+1:], device
		if err := t.bed.device(device).agent.Device().StartProbing(ctx, peers); err != nil {
			return nil, err
		}
	}
	l.reset()
	return l, nil
}

func (l *lookout) reset() {
	l.seen = adapt.Observation{
		RoundTrips: map[[2]string]time.Duration{}, Caps: map[string]float64{}, OtherLoad: map[string]float64{},
		Rates: map[string]float64{}, Silent: map[string]bool{},
	}
	l.emitted, l.since = map[string]int{}, time.Now()
}

// see takes a device's report.
func (l *lookout) see(t *trial, device string, report wire.Report) {
	before, known := l.usage[device]
	if l.usage[device] = report.Usage; report.Off {
		l.seen.Silent[device] = true
		return
	}
	for _, peer := range l.surveyed[device] {
		l.seen.RoundTrips[[2]string{device, peer}] = -1
	}
	for _, trip := range report.Trips {
		l.seen.RoundTrips[[2]string{device, l.names[trip.Peer]}] = trip.Time
	}
	if l.seen.Caps[device] = report.Usage.Quota; known {
		l.seen.OtherLoad[device] = float64(report.Usage.Other-before.Other) / float64(report.Usage.At-before.At)
	}
	for _, span := range report.Spans {
		if span.Parent == 0 && span.Flags&(wire.Ready|wire.Compiling|wire.Tick) == 0 {
			l.emitted[t.instances[span.ID.Task()].Operator]++
		}
	}
}

// hand gives the controller what was seen since the last call. One that is far behind misses it.
func (l *lookout) hand(job model.Job, at time.Duration) {
	for _, o := range job.Operators {
		if o.IsSource() {
			l.seen.Rates[o.Name] = float64(l.emitted[o.Name]) / time.Since(l.since).Seconds()
		}
	}
	l.seen.At = at
	select {
	case l.sightings <- l.seen:
	default:
	}
	l.reset()
}

// steer follows the controller until the sightings end, and returns its moves.
func (t *trial) steer(ctx context.Context, l *lookout, start time.Time) (moves []record.Move, err error) {
	for seen := range l.sightings {
		move, err := l.controller.Observe(ctx, seen)
		if err != nil {
			return nil, err
		} else if move == nil {
			continue
		}
		if err := t.publishPlan(ctx, move.Plan); err != nil {
			return nil, err
		}
		moves = append(moves, record.Move{
			After: time.Since(start).Seconds(), Reason: move.Reason, Shares: move.Plan.Shares,
			From: millisIf(move.From, move.From > 0), To: millisIf(move.To, move.To > 0),
		})
	}
	return moves, nil
}
