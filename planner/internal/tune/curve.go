package tune

import (
	"math"
	"slices"
)

// points is the length of a curve. Delays that fall between two points are
// shared out between them, which keeps a mean exact and blurs a percentile by
// about 2% of the longest path.
const points = 56

// curveMargin is the length of a curve over that of the slowest way. The margin holds what rounding to points pushes later.
const curveMargin = 1.15

// A curve is the distribution of the time until a tuple's last result. The chance that no result comes
// later than b steps is at[b]. That includes the chance of no result at all, which is none.
type curve struct {
	none float64
	at   [points]float64
}

// empty makes the curve that of a tuple that has no result.
func (c *curve) empty() {
	c.none = 1
	for b := range c.at {
		c.at[b] = 1
	}
}

// immediate makes the curve that of a tuple whose result is there at once.
func (c *curve) immediate() {
	c.empty()
	c.none = 0
}

// add mixes in a share of another curve, delayed by a number of steps.
func (c *curve) add(share float64, other *curve, steps float64) {
	whole := points - 1
	if steps < points { // and so neither infinite nor NaN
		whole = int(steps)
	}
	late := share * min(1, steps-float64(whole))
	early, before := share-late, other.none
	c.none += share * before
	for b := range c.at[:whole] {
		c.at[b] += share * before
	}
	to := c.at[whole:]
	for b, chance := range other.at[:len(to)] {
		to[b] += early*chance + late*before
		before = chance
	}
}

// join makes the curve that of the later of two independent results: its own and the other's.
func (c *curve) join(other *curve) {
	c.none *= other.none
	for b := range c.at {
		c.at[b] *= other.at[b]
	}
}

// multiply makes the curve that of the last result of several independent tuples.
// Their number is the given mean, rounded up or down at random.
func (c *curve) multiply(tuples float64) {
	if tuples == 1 {
		return
	}
	whole, extra := math.Modf(tuples)
	latest := func(chance float64) float64 {
		all := 1 - extra + extra*chance
		switch whole {
		case 0:
			return all
		case 1:
			return all * chance
		}
		return all * math.Pow(chance, whole)
	}
	c.none = latest(c.none)
	for b, chance := range &c.at {
		c.at[b] = latest(chance)
	}
}

// mean returns the mean in steps, over the tuples that have a result.
func (c *curve) mean() float64 {
	later := 0.0
	for _, chance := range &c.at {
		later += 1 - chance
	}
	return later / (1 - c.none)
}

// percentile returns the q-th quantile in steps, for q from 0 to 1.
func (c *curve) percentile(q float64) float64 {
	wanted, before := c.none+q*(1-c.none), c.none
	for b, chance := range &c.at {
		if chance > wanted {
			return max(0, float64(b)-0.5+(wanted-before)/(chance-before))
		}
		before = chance
	}
	return points
}

// trace works out the curves, from the sinks back to the sources.
func (e *estimator) trace(plan Plan) {
	samples := e.readings // of latency in a millisecond, if all had results
	for k := range e.windows {
		samples += 1 / e.windows[k].length
		e.windows[k].results.empty()
	}
	e.total = curve{}
	for i := len(plan) - 1; i >= 0; i-- {
		op := &e.Operators[i]
		for k, p := range plan[i] {
			v := &e.visits[i][k]
			e.traceFrom(plan, i, p, &v.rest)
			if len(op.Parents) == 0 && samples > 0 {
				e.total.add(p.Share*op.Rate/samples, &v.rest, v.stay/e.step)
			}
		}
		if op.Window > 0 {
			e.endWindow(plan, i)
		}
		e.effort += len(plan[i])
	}
	for k := range e.windows {
		e.total.add(1/e.windows[k].length/samples, &e.windows[k].results, 0)
	}
}

// traceFrom sets rest to the distribution of the time from a part of operator i to its last result.
func (e *estimator) traceFrom(plan Plan, i int, from Part, rest *curve) {
	op := &e.Operators[i]
	rest.immediate()
	for n, j := range op.Children {
		var branch curve
		e.traceBranch(plan, op, n, from, e.step, &branch)
		branch.multiply(op.Takes[n])
		if slices.Contains(e.Operators[j].SideInputs, i) {
			branch.empty()
		}
		if n == 0 {
			*rest = branch
		} else {
			rest.join(&branch)
		}
	}
	rest.multiply(op.Yield)
}

// traceBranch adds to branch the curve of one tuple that goes from a part of an operator to its n-th child.
func (e *estimator) traceBranch(plan Plan, op *Operator, n int, from Part, step float64, branch *curve) {
	j := op.Children[n]
	for l, to := range plan[j] {
		next := &e.visits[j][l]
		branch.add(to.Share, &next.rest, (e.way(op, op.Takes[n], from, to)+next.stay)/step)
	}
}

// traceTo works out the curves of the time to one sink, for the tuples that get there, and returns their step.
// The step follows the slowest way to this sink, so a quick flow is not blurred by a slow one.
func (e *estimator) traceTo(plan Plan, sink int) (step float64) {
	longest := minLatency
	for i := len(plan) - 1; i >= 0; i-- {
		e.reaches[i] = i == sink || slices.ContainsFunc(e.Operators[i].Children, func(j int) bool { return e.leadsOn(i, j) })
		for k := 0; k < len(plan[i]) && e.reaches[i]; k++ {
			v := &e.visits[i][k]
			v.longest = e.longestFrom(plan, i, plan[i][k], true)
			longest = max(longest, v.stay+v.longest)
		}
	}
	step = curveMargin * longest / points
	for i := len(plan) - 1; i >= 0; i-- {
		for k := 0; k < len(plan[i]) && e.reaches[i]; k++ {
			e.traceFlow(plan, i, k, step)
		}
	}
	return step
}

// leadsOn reports whether the tuples that operator i sends to its child j lead to results at the sink being traced.
func (e *estimator) leadsOn(i, j int) bool {
	return e.reaches[j] && !slices.Contains(e.Operators[j].SideInputs, i)
}

// traceFlow is traceFrom for the k-th part of operator i and one sink. It follows only tuples that are not dropped on the way.
func (e *estimator) traceFlow(plan Plan, i, k int, step float64) {
	op, rest := &e.Operators[i], &e.visits[i][k].rest
	rest.immediate()
	for n, j := range op.Children {
		if e.leadsOn(i, j) {
			var branch curve
			e.traceBranch(plan, op, n, plan[i][k], step, &branch)
			branch.multiply(max(1, op.Takes[n]))
			rest.join(&branch)
		}
	}
	rest.multiply(max(1, op.Yield, op.Keys))
}

// A window is a length of timed windows. Each end is one sample of latency, for all operators that have it.
type window struct {
	length  float64
	results curve // from its end
}

// windowOf returns the position in e.windows of the window with that length, or -1.
func (e *estimator) windowOf(length float64) int {
	return slices.IndexFunc(e.windows, func(w window) bool { return w.length == length })
}

// timeTicks follows the end of a window from the sensors. A part waits for every
// part of every parent, so a far one costs as much with a small share as with a large one.
func (e *estimator) timeTicks(plan Plan) {
	if len(e.windows) == 0 {
		return
	}
	for j, parts := range plan {
		op := &e.Operators[j]
		for l, to := range parts {
			latest := 0.0
			for _, i := range op.Parents {
				for k, from := range plan[i] {
					latest = max(latest, e.visits[i][k].ticked+e.way(&e.Operators[i], 1, from, to))
				}
			}
			// A tick queues as a tuple does, but is no work itself.
			v := &e.visits[j][l]
			v.ticked = latest + v.stay - op.busy(&e.Devices[to.Device])
		}
	}
}

// endWindow gives what operator i emits to the end of its window, and leaves the tuples into it without results.
func (e *estimator) endWindow(plan Plan, i int) {
	op := &e.Operators[i]
	var emitted curve
	for k, p := range plan[i] {
		v := &e.visits[i][k]
		emitted.add(p.Share, &v.rest, v.ticked/e.step)
		v.rest.empty()
	}
	emitted.multiply(op.Keys)
	e.windows[e.windowOf(op.Window)].results.join(&emitted)
}
