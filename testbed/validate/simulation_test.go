package validate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/design"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// A simulation stands in for Storm: each operator is one thread with a queue. It shares no code with the
// predictor. The sensors, the design, the ledger and the verdict are the real ones.
type simulation struct {
	seed uint64
	// slower is the share by which each wait really takes longer than the scenario says.
	slower float64
}

// A tuple is on its way to an operator.
type tuple struct {
	reading wire.ReadingID
	source  string // "" for a window's end
	parent  wire.SpanID
	due     time.Duration
	sent    time.Duration
	arrived time.Duration
	tick    bool
}

// A pass is one feeding of a simulated job.
type pass struct {
	simulation
	scenario *scenario.Scenario
	devices  map[string]string // by operator
	random   *rand.Rand
	level    float64       // factor on Storm's own times, as on this trial's JVM
	traceAt  time.Duration // when the links' traces start
	slip     float64       // the share by which the traces run fast
	queues   map[string][]tuple
	handled  func(operator string, in tuple, span wire.Span)
}

func (sim simulation) newPass(s *scenario.Scenario, plan model.Plan, repeat int) *pass {
	p := &pass{simulation: sim, scenario: s, devices: map[string]string{}, queues: map[string][]tuple{}, random: rand.New(rand.NewPCG(sim.seed, uint64(repeat)))}
	p.level = math.Exp(0.1 * p.random.NormFloat64())
	for operator, shares := range plan.Shares {
		for device := range shares {
			p.devices[operator] = device
		}
	}
	return p
}

// own draws the time of one of Storm's own steps, which now and then is a pause of some 10 ms.
func (p *pass) own(usual time.Duration) time.Duration {
	if p.random.IntN(5000) == 0 {
		usual += 10 * time.Millisecond
	}
	return time.Duration(float64(usual) * p.level * math.Exp(0.5*p.random.NormFloat64()))
}

// feed sends the sensors' readings and the ticks up to a time, and returns the ticks' times.
func (p *pass) feed(sensors []workloads.Sensor, until time.Duration) (ticks []time.Duration) {
	job := p.scenario.Job
	for _, o := range job.Operators {
		for end := o.Task.Window.Time; o.Timed() && end < until; end += o.Task.Window.Time {
			ticks = append(ticks, end)
		}
	}
	slices.Sort(ticks)
	ticks = slices.Compact(ticks)
	for i, sensor := range sensors {
		name := job.Operators[sensor.Source].Name
		send := func(id wire.ReadingID, source string, due time.Duration) {
			p.queues[name] = append(p.queues[name], tuple{id, source, 0, due, due, due + p.own(150*time.Microsecond), id.IsTick()})
		}
		for r := range sensor.Readings() {
			if r.Due >= until {
				break
			}
			send(wire.NewReadingID(0, i, r.N), name, r.Due)
		}
		for n, end := range ticks {
			if len(job.Ticks()[name]) > 0 {
				send(wire.NewTickID(0, n), "", end)
			}
		}
	}
	for i, o := range job.Operators {
		p.serve(i+1, o)
	}
	return ticks
}

// serve takes an operator's tuples in the order of their arrival.
func (p *pass) serve(task int, o model.Operator) {
	queue := p.queues[o.Name]
	slices.SortStableFunc(queue, func(a, b tuple) int { return cmp.Compare(a.arrived, b.arrived) })
	job := p.scenario.Job
	var free time.Duration
	held := 0                                 // tuples in the open window
	lastArrival := map[string]time.Duration{} // no tuple overtakes another
	for n, in := range queue {
		span := wire.Span{Reading: in.reading, ID: wire.SpanID(task<<40 + n + 1), Parent: in.parent, Sent: in.sent, Arrived: in.arrived, Started: max(free, in.arrived)}
		span.Ended = span.Started + p.own(40*time.Microsecond)
		emitted := 1
		switch {
		case in.tick && o.Timed() && in.due%o.Task.Window.Time != 0:
			span.Flags, emitted = wire.Tick, 0
		case in.tick && o.Timed():
			span.Flags, emitted, held = wire.Tick, min(held, job.Operators[0].Feed.Keys), 0
		case in.tick:
			span.Flags = wire.Tick
		case o.Timed():
			held++
			emitted = 0
		default:
			span.Ended += time.Duration(float64(o.Wait+o.Work) * (1 + p.slower))
			emitted = int(o.Selectivity + p.random.Float64())
		}
		free = span.Ended
		for _, next := range job.Operators {
			isTick := in.tick && !o.Timed()
			if !slices.Contains(next.Inputs, o.Name) || isTick && len(job.Ticks()[next.Name]) == 0 {
				continue
			}
			for range emitted {
				lastArrival[next.Name] = max(lastArrival[next.Name], span.Ended+p.delay(o.Name, next.Name, span.Ended))
				p.queues[next.Name] = append(p.queues[next.Name], tuple{in.reading, in.source, span.ID, in.due, span.Ended, lastArrival[next.Name], isTick})
				span.Children++
			}
		}
		if job.IsSink(o.Name) && emitted > 0 {
			span.Flags |= wire.Result
		}
		p.handled(o.Name, in, span)
	}
	delete(p.queues, o.Name)
}

func (p *pass) delay(from, to string, at time.Duration) time.Duration {
	fleet := p.scenario.Fleet
	u, v := fleet.Index(p.devices[from]), fleet.Index(p.devices[to])
	if u == v {
		return 0
	}
	link := fleet.Links[u][v]
	if link.Trace != nil {
		link.Delay = link.Trace.Delay(time.Duration(float64(at-p.traceAt) * (1 + p.slip)))
	}
	return link.Delay + p.own(time.Millisecond)
}

// emulate runs the trials of a validation, and stops as a real run does when they have failed.
func (sim simulation) emulate(ctx context.Context, _ run.Progress, experiments ...*run.Experiment) error {
	e := experiments[0]
	r, s := e.Record, e.Scenario
	plan, err := planOf(ctx, s)
	if err != nil {
		return err
	}
	r.Started = time.Now()
	for repeat := 1; repeat <= r.Repeats && (repeat == 1 || !analysis.Refuted(r)); repeat++ {
		t, err := sim.trial(e, plan, repeat)
		if err != nil {
			return err
		}
		r.Trials = append(r.Trials, t)
	}
	r.Finished = true
	return nil
}

func (sim simulation) trial(e *run.Experiment, plan model.Plan, repeat int) (record.Trial, error) {
	r, s := e.Record, e.Scenario
	begin := design.StartOf(r.Timing, s.Cycles(), repeat, time.Second)
	t := record.Trial{
		Placement: r.Placements[0].Name, Repeat: repeat, Status: record.OK, Plan: plan, Violations: placement.Violations(s, plan),
		Prediction: r.Placements[0].Prediction, Start: record.Stamp{Clock: begin.Settle},
	}
	p := sim.newPass(s, plan, repeat)
	p.traceAt = begin.Settle - begin.Phase
	round := ledger.Round{
		Job: s.Job, Instances: map[int]ledger.Instance{}, Settle: begin.Settle, Duration: s.Run.Duration, Transit: time.Second, Keep: t.Samples.Add,
	}
	if len(t.Prediction.Saturated) == 0 {
		round.Cycle, round.JobCycle = design.Seconds(r.Timing.Cycles.Longest()), design.JobCycle(s.Cycles())
	}
	sensors := workloads.Sensors(s.Fleet, s.Job, sim.seed<<16+uint64(repeat))
	for _, sensor := range sensors {
		round.TickCopies += min(1, len(s.Job.Ticks()[s.Job.Operators[sensor.Source].Name]))
		round.Sensors = append(round.Sensors, ledger.Sensor{Source: s.Job.Operators[sensor.Source].Name, Device: sensor.Device, Readings: sensor.Readings()})
	}
	for i, o := range s.Job.Operators {
		round.Instances[i+1] = ledger.Instance{Operator: o.Name, Device: p.devices[o.Name]}
	}
	var spans []wire.Span
	drained := begin.Settle + s.Run.Duration + 10*time.Second + design.Seconds(r.Timing.Backlog)
	p.handled = func(_ string, _ tuple, span wire.Span) {
		if span.Ended < drained {
			spans = append(spans, span)
		}
	}
	round.Ticks = p.feed(sensors, begin.Settle+s.Run.Duration)
	slices.SortStableFunc(spans, func(a, b wire.Span) int { return cmp.Compare(a.Ended, b.Ended) })
	l := ledger.New(round)
	for i, span := range spans {
		l.Add(round.Instances[span.ID.Task()].Device, spans[i:i+1])
	}
	err := l.Close(&t)
	if t.Reason = l.Overload(record.DeviceLoad{}).Reason; t.Reason != "" {
		t.Status = record.Overloaded
	}
	return t, err
}

// truth returns the highest quantile q, in ms, of any flow and of all readings, from one long feeding. It uses neither the ledger nor the reports.
func (sim simulation) truth(s *scenario.Scenario, plan model.Plan, q float64, length time.Duration) float64 {
	p := sim.newPass(s, plan, 0)
	p.level, p.slip = 1, 0.0314 // over a long time, bursts and windows meet every part of a trace
	flows := map[[2]string]map[wire.ReadingID]float64{}
	p.handled = func(operator string, in tuple, span wire.Span) {
		if span.Flags&wire.Result == 0 || in.due < length/10 {
			return
		}
		for _, flow := range [][2]string{{cmp.Or(in.source, s.Job.Operators[0].Name), operator}, {}} {
			if flows[flow] == nil {
				flows[flow] = map[wire.ReadingID]float64{}
			}
			flows[flow][in.reading] = max(flows[flow][in.reading], model.Millis(span.Ended-in.due))
		}
	}
	p.feed(workloads.Sensors(s.Fleet, s.Job, sim.seed<<16), length)
	worst := 0.0
	for _, flow := range flows {
		var latencies []float64
		for _, ms := range flow {
			latencies = append(latencies, ms)
		}
		slices.Sort(latencies)
		worst = max(worst, latencies[int(q*float64(len(latencies)))])
	}
	return worst
}
