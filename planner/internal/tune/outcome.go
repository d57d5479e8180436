package tune

import (
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
)

// An Outcome is a plan with all that follows from it. The Check fields of its parts hold the shares that are really checked.
type Outcome struct {
	Plan
	// Owners gives the device of each key, for an operator whose keys are dealt out by name.
	Owners [][]int
	// Routes has, for an operator whose senders do not all follow its shares, the parts that each sender's device sends to.
	Routes []map[int][]Part
	// Threads counts the instances of each part.
	Threads [][]int
	// Ackers gives the device of each, if the plan places them.
	Ackers []int
}

// A Judge estimates whole plans of one problem.
type Judge struct{ search }

// NewJudge returns a Judge for the estimate that Search uses.
func NewJudge(p *Problem, goal Goal) *Judge {
	return &Judge{search{estimator: newEstimator(p, goal), mover: newMover(p, nil)}}
}

// Cost returns the logarithm of the plan's estimated objective, with penalties. It is infinite for a plan that cannot run.
func (j *Judge) Cost(plan Plan) float64 {
	j.reset(plan)
	j.toDeal = -1
	cost := j.judge()
	for math.IsInf(cost, 1) && j.toDeal >= 0 && !j.plan.Pooled[j.toDeal] {
		j.plan.Pooled[j.toDeal] = true
		cost = j.judge()
	}
	return cost
}

// Median returns the lowest median that the plan may measure.
func (j *Judge) Median(plan Plan) float64 {
	_, median := j.Latency(plan, 0)
	return median
}

// Latency returns the lowest that a percentile, from 0 to 1, may measure, or for zero the mean. It also returns the Median.
func (j *Judge) Latency(plan Plan, percentile float64) (latency, median float64) {
	j.estimate(plan)
	latency = j.mean()
	if percentile > 0 {
		latency = j.percentile(percentile - min(MedianMargin, 1-percentile))
	}
	return latency, j.percentile(0.5 - MedianMargin)
}

// Outcome works out what follows from a plan, and reports whether it can run.
func (j *Judge) Outcome(plan Plan) (Outcome, bool) {
	if math.IsInf(j.Cost(plan), 1) {
		return Outcome{}, false
	}
	p := j.mover.Problem
	o := Outcome{Plan: p.clone(j.plan), Owners: slices.Clone(j.owners), Routes: make([]map[int][]Part, len(plan.Parts))}
	for i, parts := range o.Parts {
		o.Threads = append(o.Threads, slicex.Times(len(parts), func(k int) int { return int(j.visits[i][k].threads) }))
		for k := range parts {
			parts[k].Check = j.visits[i][k].checked
		}
		if len(parts) == 1 || len(j.senders[i]) == 1 || !p.Operators[i].isSource() && p.pooled(&o.Plan, i) {
			continue
		}
		o.Routes[i] = map[int][]Part{}
		for _, s := range j.senders[i] {
			o.Routes[i][s.device] = slicex.Map(s.ways, func(w way) Part { return Part{Device: parts[w.part].Device, Share: w.share} })
		}
	}
	if p.Acking != nil && p.Acking.Deal == nil {
		o.Ackers = j.acks.ackers
	}
	return o, true
}
