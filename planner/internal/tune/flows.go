package tune

import (
	"math"
	"slices"
)

// Roomy is the share of a limit below which a latency is safe from the errors of predicting and of measuring it.
const Roomy = 0.8

// Flows are the ways from the sources to one sink, each of which must keep the limits.
type Flows struct {
	Sink   int
	Limits []Limit
}

// A Limit is the most that a percentile, from 0 to 1, of latency may be.
type Limit struct{ Percentile, Latency float64 }

// breachWeight makes a broken limit worse than any latency that keeping it may cost: e⁸ is about 3,000.
const breachWeight = 8

// breach returns the penalty for the flows' limits. Each adds from 0 at Roomy to breachWeight at the limit, however rare
// its flow, and beyond that the logarithm of the excess, which gives a slope. It follows estimate, and overwrites its curves.
func (e *estimator) breach(plan Plan) (penalty float64) {
	if e.Flows != nil {
		penalty = breachWeight * e.strain // or else an overload would be the cheap way to keep a limit
	}
	for _, flows := range e.Flows {
		step := e.traceTo(plan, flows.Sink)
		for i, parts := range plan {
			if !e.reaches[i] || len(e.Operators[i].Parents) > 0 {
				continue
			}
			var flow curve
			for k, p := range parts {
				flow.add(p.Share, &e.visits[i][k].rest, e.visits[i][k].stay/step)
			}
			for _, limit := range flows.Limits {
				used := flow.percentile(withMargin(limit.Percentile)) * step / limit.Latency
				near := min(1, max(0, used-Roomy)/(1-Roomy))
				penalty += breachWeight*near*near + math.Log(max(1, used))
			}
		}
	}
	return penalty
}

// withMargin returns the highest percentile that a measurement may mistake for the given one.
func withMargin(q float64) float64 { return q + min(MedianMargin, (1-q)/2) }

// traceTo works out the curves of the time to one sink, for the tuples that get there, and returns their step.
// That follows the slowest way to this sink, so a quick flow is not blurred by a slow one.
func (e *estimator) traceTo(plan Plan, sink int) (step float64) {
	longest := 1e-6
	for i := len(plan) - 1; i >= 0; i-- {
		op := &e.Operators[i]
		e.reaches[i] = i == sink || slices.ContainsFunc(op.Children, func(j int) bool { return e.leadsOn(i, j) })
		for k, p := range plan[i] {
			v := &e.visits[i][k]
			v.longest = 0
			for n, j := range op.Children {
				for l := 0; l < len(plan[j]) && e.leadsOn(i, j); l++ {
					next := &e.visits[j][l]
					v.longest = max(v.longest, e.way(op, op.taken(n), p, plan[j][l])+next.stay+next.longest)
				}
			}
			if e.reaches[i] {
				longest = max(longest, v.stay+v.longest)
			}
		}
	}
	step = blurRoom * longest / points
	for i := len(plan) - 1; i >= 0; i-- {
		for k := 0; k < len(plan[i]) && e.reaches[i]; k++ {
			e.traceFlow(plan, i, k, step)
		}
	}
	return step
}

// leadsOn reports whether the tuples that operator i sends to its child j lead to results at the sink being traced.
func (e *estimator) leadsOn(i, j int) bool {
	return e.reaches[j] && !slices.Contains(e.Operators[j].Asides, i)
}

func (e *estimator) traceFlow(plan Plan, i, k int, step float64) {
	op, rest := &e.Operators[i], &e.visits[i][k].rest
	rest.immediate()
	for n, j := range op.Children {
		if !e.leadsOn(i, j) {
			continue
		}
		var branch curve
		for l, to := range plan[j] {
			next := &e.visits[j][l]
			branch.add(to.Share, &next.rest, (e.way(op, op.taken(n), plan[i][k], to)+next.stay)/step)
		}
		branch.multiply(max(1, op.taken(n)))
		rest.join(&branch)
	}
	rest.multiply(max(1, op.Yield, op.Keys))
}
