package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// tuneHop is a round figure for several of the predictor's costs, whose mix depends on the load.
var tuneHop = tune.Hop{Send: 0.12, Receive: 0.12}

// restate returns the job and the fleet for package tune. Operators keep their positions.
// After them comes one more operator, which does nothing, for each sink's deliver device.
func (t *tuner) restate(fleet model.Fleet) *tune.Problem {
	p := &tune.Problem{
		Hop: tuneHop, Links: restateLinks(fleet, t.Target()), Blocked: t.in.blocked,
		Beta: t.in.Beta, FreeChecks: t.in.choosesChecks(), CheckWork: model.Millis(t.job.Quality.Work),
	}
	for u, d := range fleet.Devices {
		p.Devices = append(p.Devices, tune.Device{
			Capacity: tune.Resources(t.in.Devices[u].Resources), Cap: d.Cap(), Stretch: d.Stretch(),
			Rank: t.dealer.rank[u], Uplink: flow.ByteTime(d.Uplink), Downlink: flow.ByteTime(d.Downlink),
		})
	}
	rates := t.job.InputRates()
	for i, o := range t.job.Operators {
		p.Operators = append(p.Operators, t.restateOperator(i, rates[o.Name]/1000, p.Operators))
	}
	restateTasks(t.job, p.Operators)
	if t.job.Acking {
		p.Acking = restateAcking(fleet, t.job, t.Failover, p.Operators)
	}
	for i, o := range t.job.Operators {
		if o.Deliver == "" {
			continue
		}
		p.Operators[i].Children = append(p.Operators[i].Children, len(p.Operators))
		p.Operators[i].Takes = append(p.Operators[i].Takes, 1)
		fixed := []tune.Part{{Device: t.in.deviceAt[o.Deliver], Share: 1}}
		p.Operators = append(p.Operators, tune.Operator{Parents: []int{i}, Fixed: fixed, Selectivity: 1, Yield: 1, Outside: true})
	}
	return p
}

// restateLinks returns the fleet's links for package tune, given the percentile q that is minimised, or 0 for the mean.
// A trace counts by that same figure, because its median may hide a long tail.
func restateLinks(fleet model.Fleet, q float64) [][]tune.Link {
	traced := map[*model.DelayTrace]time.Duration{} // many links may share one trace
	restate := func(l model.Link) tune.Link {
		if l.Trace == nil {
			return restateLink(l, q)
		}
		if _, known := traced[l.Trace]; !known && q > 0 {
			traced[l.Trace] = l.Trace.Quantile(q)
		} else if !known {
			traced[l.Trace] = l.Trace.Mean()
		}
		l.Delay = traced[l.Trace]
		return restateLink(l, q)
	}
	return slicex.Map(fleet.Links, func(row []model.Link) []tune.Link { return slicex.Map(row, restate) })
}

// restateLink counts loss as delay: at its mean, or for a high percentile q by the part of the tail that it takes up.
func restateLink(l model.Link, q float64) tune.Link {
	link := tune.Link{Delay: model.Millis(l.Delay), PerByte: flow.ByteTime(l.Bandwidth)}
	link.Lossy = 2 * link.Delay * math.Sqrt(l.Loss) / flow.LossyWindow
	weight := l.Loss
	if q > 0.5 {
		weight = min(1, l.Loss/(1-q))
		link.Delay += model.Millis(l.Jitter) / 2
	}
	link.Delay += weight * (flow.LeastTimeout + 2*link.Delay)
	return link
}

// restateOperator returns operator i for package tune, given its input rate in tuples a millisecond and the operators before it.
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
	op.Takes = slicex.Map(op.Children, func(j int) float64 { return t.job.Operators[j].Taken(o.Name) })
	if o.Timed() {
		op.Window = model.Millis(o.Task.Window.Time)
		op.Keys = op.Selectivity * rate * op.Window
		op.Yield = 1
	}
	if o.IsSource() {
		op.Burst = float64(o.Batch * len(indexed.fixed))
		op.Bytes = float64(o.Size) + model.MeanTupleOverhead
		op.Weight = indexed.trust / t.in.totalTrust()
		op.Fixed = slicex.Map(indexed.fixed, func(p part) tune.Part { return tune.Part{Device: p.device, Share: p.share, Check: 1} })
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
		op.Bytes = float64(o.Size) + model.MeanTupleOverhead
	}
	return op
}

// restateTasks says how results come about at joins, whose selectivity only counts tuples.
func restateTasks(job model.Job, ops []tune.Operator) {
	for i, o := range job.Operators {
		switch op := &ops[i]; o.Joins() {
		case model.NoJoin:
		case model.Gather: // the result waits for every part
			op.Yield = 1
		case model.Meet: // the result waits for every branch, so a reading that one branch drops has no latency
			op.Yield = 1
			for _, j := range op.Parents {
				for ; len(ops[j].Children) == 1 && len(ops[j].Parents) == 1; j = ops[j].Parents[0] {
					ops[j].Yield = max(1, ops[j].Yield)
				}
			}
		case model.Enrich:
			op.SideInputs = op.Parents[1:]
			first := &ops[op.Parents[0]]
			if leading := first.Rate * first.Selectivity * o.Taken(o.Inputs[0]); leading > 0 {
				op.Yield = min(1, op.Selectivity*op.Rate/leading)
			}
		}
	}
}

// restateAcking returns the job's acking for package tune, and gives the operators their acks and anchors.
func restateAcking(fleet model.Fleet, job model.Job, failover bool, ops []tune.Operator) *tune.Acking {
	for i, tracking := range job.Tracking() {
		ops[i].Acks = tracking.Acks
		ops[i].Bytes += tracking.Anchors * flow.AnchorBytes
	}
	return &tune.Acking{
		ByName: slicex.Map(slices.Sorted(slices.Values(fleet.Names())), fleet.Index),
		Deal:   func(workers, spouts []int) []int { return model.DealAckers(job, workers, spouts, failover) },
	}
}

// indexed returns feasible shares as a plan of t.problem that checks what fits.
func (t *tuner) indexed(shares model.Shares) tune.Plan {
	plan := make(tune.Plan, len(t.problem.Operators))
	for i, op := range t.problem.Operators {
		if op.Fixed != nil {
			plan[i] = op.Fixed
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
	return layoutFrom(t.in, plan, func(p tune.Part) part { return part{p.Device, p.Share} })
}

// named returns a plan of t.problem with names, and with the cost model's figures for what it checks.
func (t *tuner) named(plan tune.Plan, owners [][]int) Result {
	r := t.dealer.result(dealing{t.layoutOf(plan), owners}, Result{})
	if !t.in.choosesChecks() {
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

// limitedFlows returns the flows of t.problem that have a limit on latency.
func (t *tuner) limitedFlows() (flows []tune.Flows) {
	for i, o := range t.job.Operators {
		limits := latencyLimits(t.Require, o.Require)
		if len(t.in.ops[i].children) > 0 || len(limits) == 0 {
			continue
		}
		sink := i
		if o.Deliver != "" {
			sink = t.problem.Operators[i].Children[0]
		}
		flows = append(flows, tune.Flows{Sink: sink, Limits: limits})
	}
	return flows
}

// The rates, in tuples a second, between which Storm's costs are probed.
const idleRate, leastProbe, mostProbe = 1, 100, 20_000

// tuplesMatter reports whether sending every tuple could take a quarter of the smallest device.
func tuplesMatter(p *tune.Problem) bool {
	tuples := slicex.Sum(p.Operators, func(op tune.Operator) float64 { return op.Rate * (1 + op.Acks) })
	return slices.ContainsFunc(p.Devices, func(d tune.Device) bool { return tuples*tuneHop.Send > d.Cap/4 })
}

// probeHop asks the predictor what Storm's own steps cost in CPU time, at the rate of the job's busiest operator.
// So the search needs no second copy of the predictor's calibration.
func probeHop(p *tune.Problem) (tune.Hop, error) {
	rate := min(max(leastProbe, slicex.Max(p.Operators, func(op tune.Operator) float64 { return 1000 * op.Rate })), mostProbe)
	// These are the ms of CPU time for a reading on the source's device and on the other, with no sink, a local one and a remote one.
	var here, there [3]float64
	for k, sinkAt := range []string{"", "here", "there"} {
		idle, idleErr := probeCores(idleRate, sinkAt)
		busy, busyErr := probeCores(rate, sinkAt)
		if err := cmp.Or(idleErr, busyErr); err != nil {
			return tune.Hop{}, err
		}
		here[k] = 1000 * (busy["here"] - idle["here"]) / (rate - idleRate)
		there[k] = 1000 * (busy["there"] - idle["there"]) / (rate - idleRate)
	}
	hop := tuneHop
	hop.Execute = max(0, here[1]-here[0])
	hop.Sense = max(0, here[0]-hop.Execute)
	hop.Send = max(0, here[2]-here[0])
	hop.Receive = max(0, there[2]-hop.Execute)
	return hop, nil
}

// probeCores returns the cores that two large devices use for a source on one and an idle sink at sinkAt. An empty sinkAt means no sink.
func probeCores(rate float64, sinkAt string) (map[string]float64, error) {
	fleet := model.Fleet{
		Devices: []model.Device{{Name: "here", CPU: 8, Memory: model.GiB}, {Name: "there", CPU: 8, Memory: model.GiB}},
		Links:   [][]model.Link{{{}, {}}, {{}, {}}},
	}
	source := model.Operator{Name: "source", At: map[string]float64{"here": 1}, Rate: rate, Batch: 1, Size: 100, Selectivity: 1}
	job, shares := model.Job{Operators: []model.Operator{source}}, model.Shares{source.Name: source.At}
	if sinkAt != "" {
		job.Operators = append(job.Operators, model.Operator{Name: "sink", Inputs: []string{source.Name}, Selectivity: 1})
		shares["sink"] = map[string]float64{sinkAt: 1}
	}
	p, err := Predict(fleet, job, model.Plan{Shares: shares}, PredictOptions{Readings: 10})
	return p.Cores, err
}
