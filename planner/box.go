package planner

import (
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
)

// sumMargin is the amount by which tighten lets a sum of shares miss 1, so that rounding loses no plan that fits exactly.
const sumMargin = 1e-7

// A span is the range of shares that one operator may have on one device.
type span struct {
	op, device int
	low, high  float64
	linked     bool // the device pays for its links, whatever its share; true if low > 0
}

func (s span) width() float64 { return s.high - s.low }

// links returns 1 if the span is linked, and 0 if not.
func (s span) links() int {
	if s.linked {
		return 1
	}
	return 0
}

// A box is a set of plans: a node of optimal's search.
type box struct {
	// spans are in the order of instance.movable. A device that an operator has no span for gets none of it.
	spans []span
	// onChildren says for each source whether its checks run on its children's
	// devices. For the sources beyond its length, that is not decided yet.
	onChildren []bool
	bound      float64 // no plan in the box has a lower F
}

// wholeBox returns the box of all plans.
func (in *instance) wholeBox() *box {
	b := &box{bound: in.plainBound()}
	for _, i := range in.movable {
		for _, u := range marked(in.ops[i].allowed) {
			b.spans = append(b.spans, span{op: i, device: u, high: 1})
		}
	}
	if !in.checksOnChildren() {
		b.onChildren = make([]bool, len(in.sources))
	}
	return b
}

// with returns a copy of the box in which span k is replaced.
func (b *box) with(k int, s span) *box {
	c := *b
	c.spans = slices.Clone(b.spans)
	c.spans[k] = s
	return &c
}

// withChecks returns a copy of the box that decides where the next source's checks run.
func (b *box) withChecks(onChildren bool) *box {
	return &box{spans: slices.Clone(b.spans), onChildren: append(slices.Clip(b.onChildren), onChildren), bound: b.bound}
}

// An extent is the positions, from first to before end, of one operator's spans in a box.
type extent struct{ first, end int }

// tighten narrows the box to the plans that may be feasible, indexes it, and reports whether any is left.
func (r *relaxation) tighten(b *box) bool {
	for r.tightenShares(b) {
		if !r.restricted() {
			return true
		}
		if changed, possible := r.exclude(); !changed || !possible {
			return possible
		}
	}
	return false
}

// exclude empties the spans that conflict with a linked span, through a blocked link or a single operator. If a span that it
// empties is linked too, the box holds no plan that uses both. The plans that use only one of the two are in other boxes.
func (r *relaxation) exclude() (changed, possible bool) {
	possible = true
	empty := func(s *span) {
		s.high = 0
		changed = true
		possible = possible && !s.linked
	}
	for k := range r.spans {
		s := &r.spans[k]
		op := &r.ops[s.op]
		if op.single && s.high < 1-tolerance {
			empty(s)
		}
		if !s.linked {
			continue
		}
		for m := r.extents[s.op].first; op.single && m < r.extents[s.op].end; m++ {
			if m != k {
				empty(&r.spans[m])
			}
		}
		for _, j := range op.neighbours {
			for m := r.extents[j].first; m < r.extents[j].end; m++ {
				if !r.talks(s.device, r.spans[m].device) {
					empty(&r.spans[m])
				}
			}
		}
	}
	return changed, possible
}

// tightenShares is tighten for the sums of shares and the capacities alone.
func (r *relaxation) tightenShares(b *box) bool {
	for u, d := range r.Devices {
		r.mostFree[u] = r.start.free[u].plus(roundoff, d.Resources)
	}
	for _, s := range b.spans {
		r.mostFree[s.device] = r.mostFree[s.device].plus(-s.low, r.ops[s.op].need)
	}
	kept := b.spans[:0]
	clear(r.extents)
	for _, s := range b.spans {
		s.high = min(s.high, s.low+r.mostFree[s.device].holds(r.ops[s.op].need))
		if s.high < epsilon {
			continue
		}
		if r.extents[s.op].end == 0 {
			r.extents[s.op].first = len(kept)
		}
		kept = append(kept, s)
		r.extents[s.op].end = len(kept)
	}
	b.spans, r.spans = kept, kept

	for _, i := range r.movable {
		spans := r.spansOf(i)
		lows := slicex.Sum(spans, func(s span) float64 { return s.low })
		highs := slicex.Sum(spans, func(s span) float64 { return s.high })
		if lows > 1+sumMargin || highs < 1-sumMargin {
			return false
		}
		for k := range spans {
			s := &spans[k]
			low, high := 1-(highs-s.high)-sumMargin, 1-(lows-s.low)+sumMargin
			if low > s.low {
				s.low, s.linked = min(low, s.high), true
			}
			s.high = max(s.low, min(s.high, high))
		}
	}
	return true
}

func (r *relaxation) spansOf(i int) []span { return r.spans[r.extents[i].first:r.extents[i].end] }

// leastMean returns the least Σ weight[k] · share[k] over shares that lie in the spans
// and sum to 1. It overwrites the weights.
func leastMean(spans []span, weights []float64) float64 {
	sum, rest := 0.0, 1.0
	for k, s := range spans {
		sum += s.low * weights[k]
		rest -= s.low
	}
	for range spans {
		if rest <= 0 {
			break
		}
		least := slices.Index(weights, slices.Min(weights))
		taken := min(rest, spans[least].width())
		sum += taken * weights[least]
		rest -= taken
		weights[least] = math.Inf(1)
	}
	return sum
}

// boxes is a heap with the lowest bound on top.
type boxes []*box

func (h boxes) Len() int           { return len(h) }
func (h boxes) Less(a, b int) bool { return h[a].bound < h[b].bound }
func (h boxes) Swap(a, b int)      { h[a], h[b] = h[b], h[a] }
func (h *boxes) Push(b any)        { *h = append(*h, b.(*box)) }

func (h *boxes) Pop() any {
	last := len(*h) - 1
	b := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return b
}

// A checkSpan is the range of one source's readings that may be checked on one device.
type checkSpan struct {
	source, device int
	onChildren     bool
	low, high      float64 // in shares of the source's data
	weight         float64 // in DQ
}

// boundChecks follows layout.quality with intervals in place of numbers. It sets the
// relaxation's checks and takes them from leastFree, and reports whether the sources
// can choose their devices as the box says.
func (r *relaxation) boundChecks(b *box) bool {
	copy(r.mostFree, r.start.free)
	copy(r.leastFree, r.start.free)
	for _, s := range r.spans {
		r.mostFree[s.device] = r.mostFree[s.device].plus(-s.low, r.ops[s.op].need)
		r.leastFree[s.device] = r.leastFree[s.device].plus(-s.high, r.ops[s.op].need)
	}
	r.checks = r.checks[:0]
	r.surelyChecked = 0
	r.freelyChecked = 0
	switch {
	case r.Quality == nil:
		return true
	case r.Quality.Share != nil:
		r.surelyChecked, r.freelyChecked = *r.Quality.Share, *r.Quality.Share
		return true
	}
	total := r.totalTrust()
	for k, i := range r.sources {
		weight := r.ops[i].trust / total
		if k >= len(b.onChildren) {
			r.freelyChecked += weight
			continue
		}
		checks := r.ownChecks(i)
		if r.checksOnChildren() {
			below := r.childChecks(i)
			ownLow, ownHigh := checkedRange(checks)
			belowLow, belowHigh := checkedRange(below)
			if b.onChildren[k] && ownLow >= belowHigh-roundoff || !b.onChildren[k] && belowLow > ownHigh+tolerance {
				return false
			}
			if b.onChildren[k] {
				checks = below
			}
		}
		for _, c := range checks {
			c.weight *= weight
			r.checks = append(r.checks, c)
			r.surelyChecked += c.weight * c.low
			r.mostFree[c.device] = r.mostFree[c.device].plus(-c.low, r.ops[i].check)
			r.leastFree[c.device] = r.leastFree[c.device].plus(-c.high, r.ops[i].check)
		}
	}
	return true
}

// checksOn bounds the checks of source i on device u, which has from low to high of its readings.
func (r *relaxation) checksOn(i, u int, low, high, weight float64) checkSpan {
	fits := func(readings float64, free Resources) float64 {
		return readings * free.holds(Resources{}.plus(readings, r.ops[i].check))
	}
	return checkSpan{source: i, device: u, low: fits(low, r.leastFree[u]), high: fits(high, r.mostFree[u]), weight: weight}
}

// ownChecks bounds the checks of source i on its own devices.
func (r *relaxation) ownChecks(i int) []checkSpan {
	total := r.ops[i].fixed.total()
	return slicex.Map(r.ops[i].fixed, func(p part) checkSpan { return r.checksOn(i, p.device, p.share, p.share, 1/total) })
}

func (r *relaxation) childChecks(i int) []checkSpan {
	readings := make([]span, len(r.Devices))
	for _, j := range r.ops[i].children {
		for _, s := range r.spansOf(j) {
			readings[s.device].low += s.low
			readings[s.device].high += s.high
		}
	}
	var checks []checkSpan
	for u, s := range readings {
		if s.high > 0 {
			c := r.checksOn(i, u, s.low, s.high, 1/float64(len(r.ops[i].children)))
			c.onChildren = true
			checks = append(checks, c)
		}
	}
	return checks
}

// checkedRange returns the least and the most that some checks of one source can come to, from 0 to 1.
func checkedRange(checks []checkSpan) (low, high float64) {
	for _, c := range checks {
		low += c.weight * c.low
		high += c.weight * c.high
	}
	return low, min(high, 1)
}

// addChecks adds the checks' columns, and rows that keep children from checking more than they receive.
// The program may share a device among the sources as it likes, which can only overstate DQ.
func (r *relaxation) addChecks() {
	for k, c := range r.checks {
		r.lp.SetColumn(r.checkColumn(k), -r.Beta*c.weight, 0, c.high)
		if !c.onChildren {
			continue
		}
		row := r.lp.AtMost(0)
		row[r.checkColumn(k)] = 1
		for m, s := range r.spans {
			if s.device == c.device && slices.Contains(r.ops[c.source].children, s.op) {
				row[m] = -1
			}
		}
	}
}
