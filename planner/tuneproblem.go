package planner

import (
	"fmt"
	"math"
	"slices"
	"time"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// What the estimate assumes of Storm. Each is a round figure for several of the predictor's costs, whose
// mix depends on the load. They only steer the search: the predictor judges its outcome.
const (
	tuneFraming = 100  // bytes around a tuple, with its share of a packet's
	tuneIdle    = 0.05 // cores that a worker uses beside its tuples
)

var tuneHop = tune.Hop{Local: 0.07, Remote: 1.2, Send: 0.12, Receive: 0.12}

// restate returns the job and the fleet for package tune. Operators keep their
// positions; after them comes one that does nothing for each sink's deliver device.
func (t *tuner) restate(fleet model.Fleet) (*tune.Problem, error) {
	p := &tune.Problem{Hop: tuneHop, Blocked: t.in.blocked, Beta: t.in.Beta, FreeChecks: t.choosesChecks(), CheckWork: model.Millis(t.job.Quality.Work)}
	traced := map[*model.DelayTrace]time.Duration{} // many links may share one
	for u, d := range fleet.Devices {
		p.Devices = append(p.Devices, tune.Device{
			Capacity: tune.Resources(t.in.Devices[u].Resources), Cap: d.Cap(), Idle: tuneIdle, Stretch: d.Stretch(), Rank: t.dealer.rank(u),
			Uplink: perByte(d.Uplink), Downlink: perByte(d.Downlink),
		})
		links := make([]tune.Link, len(fleet.Devices))
		for v, l := range fleet.Links[u] {
			if l.Trace != nil {
				if _, known := traced[l.Trace]; !known {
					traced[l.Trace] = t.restateTrace(l.Trace)
				}
				l.Delay = traced[l.Trace]
			}
			links[v] = t.restateLink(l)
		}
		p.Links = append(p.Links, links)
	}
	rates := t.job.InputRates()
	for i, o := range t.job.Operators {
		p.Operators = append(p.Operators, t.restateOperator(i, rates[o.Name]/1000, p.Operators))
	}
	t.restateTasks(p.Operators)
	if t.job.Acking {
		p.Acking = restateAcking(fleet, t.job, t.Failover, p.Operators)
	}
	for i, o := range t.job.Operators {
		if o.Deliver == "" {
			continue
		}
		u, known := t.in.deviceAt[o.Deliver]
		if !known {
			return nil, fmt.Errorf("operator %q delivers to unknown device %q", o.Name, o.Deliver)
		}
		p.Operators[i].Children = append(p.Operators[i].Children, len(p.Operators))
		if p.Operators[i].Takes != nil {
			p.Operators[i].Takes = append(p.Operators[i].Takes, 1)
		}
		p.Operators = append(p.Operators, tune.Operator{Parents: []int{i}, Fixed: []tune.Part{{Device: u, Share: 1}}, Selectivity: 1, Yield: 1, Outside: true})
	}
	return p, nil
}

// restateTrace returns the delay of a trace by the figure that is minimised, as its median may hide a long tail.
func (t *tuner) restateTrace(trace *model.DelayTrace) time.Duration {
	if q := t.Target(); q > 0 {
		return trace.Quantile(q)
	}
	return trace.Mean()
}

// restateLink counts loss as delay: at its mean, or for a percentile by how much of the tail it takes up.
func (t *tuner) restateLink(l model.Link) tune.Link {
	link := tune.Link{Delay: model.Millis(l.Delay), PerByte: perByte(l.Bandwidth)}
	link.Lossy = 2 * link.Delay * math.Sqrt(l.Loss) / flow.LossyWindow
	weight := l.Loss
	if q := t.Target(); q > 0.5 {
		weight = min(1, l.Loss/(1-q))
		link.Delay += model.Millis(l.Jitter) / 2
	}
	link.Delay += weight * (flow.LeastTimeout + 2*link.Delay)
	return link
}

// perByte returns the milliseconds that a byte takes at a bandwidth.
func perByte(bandwidth model.BitRate) float64 {
	if bandwidth <= 0 {
		return 0
	}
	return 8000 / float64(bandwidth)
}

// restateOperator takes the operator's input rate, in tuples a millisecond, and those before it.
func (t *tuner) restateOperator(i int, rate float64, before []tune.Operator) tune.Operator {
	o, indexed := t.job.Operators[i], &t.in.ops[i]
	op := tune.Operator{
		Parents: indexed.parents, Children: slices.Clone(indexed.children), Allowed: indexed.allowed, Need: tune.Resources(indexed.need),
		Rate: rate, Work: model.Millis(o.Work), Wait: model.Millis(o.Wait), Selectivity: indexed.selectivity,
		Yield: indexed.selectivity, Single: indexed.single, Own: o.Stays(), KeyShares: t.dealer.shares[i],
	}
	if !o.IsSource() {
		op.Selectivity, op.Yield = t.job.Emits(o), t.job.Emits(o)
	}
	if o.Imported {
		op.Threads = o.Parallelism
	}
	if slices.ContainsFunc(op.Children, func(j int) bool { return t.in.ops[j].takes != nil }) {
		for _, j := range op.Children {
			op.Takes = append(op.Takes, t.job.Operators[j].Taken(o.Name))
		}
	}
	if o.Timed() {
		op.Window = model.Millis(o.Task.Window.Time)
		op.Keys, op.Yield = op.Selectivity*rate*op.Window, 1
	}
	if o.IsSource() {
		op.Burst, op.Bytes, op.Weight = float64(o.Batch*len(indexed.fixed)), float64(o.Size)+tuneFraming, indexed.trust/t.in.totalTrust()
		for _, p := range indexed.fixed {
			op.Fixed = append(op.Fixed, tune.Part{Device: p.device, Share: p.share, Check: 1})
		}
		if q := t.in.Quality; q != nil && q.Share != nil {
			op.Work += *q.Share * model.Millis(t.job.Quality.Work)
		}
	}
	for _, j := range op.Parents {
		parent, takes := &before[j], o.Taken(t.job.Operators[j].Name)
		burst := max(parent.Burst*parent.Selectivity, parent.Keys)
		if len(parent.Parents) == 0 {
			burst = float64(t.job.Operators[j].Batch) // sensors do not send in step
		}
		op.Burst = max(op.Burst, burst*takes)
		if rate > 0 {
			op.Bytes += parent.Bytes * parent.Rate * parent.Selectivity * takes / rate
		}
	}
	if o.Size > 0 {
		op.Bytes = float64(o.Size) + tuneFraming
	}
	return op
}

// restateTasks says how results come about at joins, whose selectivity only counts tuples.
func (t *tuner) restateTasks(ops []tune.Operator) {
	for i, o := range t.job.Operators {
		switch op := &ops[i]; o.Joins() {
		case model.NoJoin:
		case model.Gather: // the result waits for every part
			op.Yield = 1
		case model.Meet: // and here for every branch, so a reading that one of them drops says nothing of its latency
			op.Yield = 1
			for _, j := range op.Parents {
				for ; len(ops[j].Children) == 1 && len(ops[j].Parents) == 1; j = ops[j].Parents[0] {
					ops[j].Yield = max(1, ops[j].Yield)
				}
			}
		case model.Enrich:
			op.Asides = op.Parents[1:]
			first := &ops[op.Parents[0]]
			if leading := first.Rate * first.Selectivity * o.Taken(o.Inputs[0]); leading > 0 {
				op.Yield = min(1, op.Selectivity*op.Rate/leading)
			}
		}
	}
}

// indexed returns feasible shares as a plan of t.problem that checks what fits.
func (t *tuner) indexed(shares model.Shares) tune.Plan {
	plan := make(tune.Plan, len(t.problem.Operators))
	for i, op := range t.problem.Operators {
		if plan[i] = op.Fixed; op.Fixed != nil {
			continue
		}
		for u, d := range t.in.Devices {
			if share := shares[t.in.ops[i].name][d.Name]; share > 0 {
				plan[i] = append(plan[i], tune.Part{Device: u, Share: share})
			}
		}
	}
	return plan
}

// layoutOf returns a plan of t.problem as a layout of t.in.
func (t *tuner) layoutOf(plan tune.Plan) *layout {
	l := t.in.sourceLayout()
	for _, i := range t.in.movable {
		var s split
		for _, p := range plan[i] {
			s = append(s, part{p.Device, p.Share})
		}
		if len(s) == 1 {
			s[0].share = 1 // and not 0.9999999999999999
		}
		l.set(i, s.sorted())
	}
	return l
}

// named returns a plan of t.problem with names, and with the cost model's figures for what it checks.
func (t *tuner) named(plan tune.Plan, owners [][]int) Result {
	r := t.dealer.result(dealing{t.layoutOf(plan), owners}, Result{})
	if !t.choosesChecks() {
		return r
	}
	r.DQ = 0
	for _, i := range t.in.sources {
		op, checked := &t.in.ops[i], 0.0
		for _, p := range plan[i] {
			r.Checked[op.name][t.in.Devices[p.Device].Name] = p.Check
			checked += p.Check * p.Share
		}
		r.DQ += op.trust * checked / op.fixed.total()
	}
	r.DQ /= t.in.totalTrust()
	r.F = t.in.objective(r.Latency, r.DQ)
	return r
}
