package planner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// Meets reports whether a plan with this prediction keeps up and keeps the limits on latency and on
// the share checked. Those on latency hold for all readings together and for each flow.
// The answer is not known if there is no such limit, or if none is broken but a flow with one has no predicted latency.
func Meets(job model.Job, require model.Requirements, plan model.Plan, p Prediction) (meets, known bool) {
	used := limitsUsed(job, require, p)
	switch {
	case len(used) == 0 && require.Quality == nil:
		return false, false
	case len(p.Saturated) > 0 || checksTooFew(job, require, plan) || slices.ContainsFunc(used, func(share float64) bool { return share > 1 }):
		return false, true
	}
	known = !slices.ContainsFunc(used, math.IsNaN)
	return known, known
}

// latencyLimits returns a sink's own limits, and the job's for the percentiles that those leave out. The lowest percentile is first.
func latencyLimits(job, own model.Requirements) (limits []tune.Limit) {
	add := func(percentile float64, limit *time.Duration) {
		if limit != nil {
			limits = append(limits, tune.Limit{Percentile: percentile, Latency: model.Millis(*limit)})
		}
	}
	add(0.5, cmp.Or(own.P50, job.P50))
	add(0.95, cmp.Or(own.P95, job.P95))
	add(0.99, cmp.Or(own.P99, job.P99))
	add(0.999, cmp.Or(own.P999, job.P999))
	return limits
}

// limitsUsed returns each predicted latency that has a limit, as a share of that limit. It is NaN where there are no samples.
func limitsUsed(job model.Job, require model.Requirements, p Prediction) (used []float64) {
	for _, limit := range latencyLimits(require, model.Requirements{}) {
		used = append(used, p.Percentile(limit.Percentile)/limit.Latency)
	}
	for _, f := range p.Flows {
		for _, limit := range latencyLimits(require, job.Operators[job.Index(f.Sink)].Require) {
			used = append(used, f.Percentile(limit.Percentile)/limit.Latency)
		}
	}
	return used
}

// checksTooFew counts all readings alike, as a run does. DQ weighs sources by trust instead.
func checksTooFew(job model.Job, require model.Requirements, plan model.Plan) bool {
	if require.Quality == nil {
		return false
	}
	var checked, all float64
	for _, o := range job.Operators {
		for _, device := range slices.Sorted(maps.Keys(plan.Checked[o.Name])) {
			checked += o.Rate * plan.Shares[o.Name][device] * plan.Checked[o.Name][device]
		}
		all += o.Rate
	}
	return checked/all < *require.Quality-epsilon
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
