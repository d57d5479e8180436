package planner

import (
	"container/heap"
	"context"
	"errors"
	"math"
	"slices"

	"fogstorm/planner/internal/simplex"
)

const (
	// optimalGap is how far below its F optimal's bound is when it stops.
	optimalGap = 1e-4
	// maxOpenSpans bounds the memory of the boxes that wait, to about 80 MB. Beyond it the search goes depth first.
	maxOpenSpans = 2_000_000
	// firstTryCells is the work (rows × columns of the relaxations) that is tried before annealing for a better plan.
	firstTryCells = 200_000
	// minWidth is the narrowest span that is worth halving.
	minWidth = 1e-6
)

// optimal returns the lowest F over any shares: section 5.1.3 of the paper, for F itself.
func optimal(ctx context.Context, in *instance, opts Options) (*layout, error) {
	ctx, cancel := withTimeLimit(ctx, opts)
	defer cancel()
	start, err := equality(ctx, in, opts)
	if err != nil {
		return nil, err
	}
	s := newBoxSearch(start)
	if s.run(ctx, firstTryCells); len(s.open) > 0 && ctx.Err() == nil {
		annealed, err := search(ctx, in, opts)
		if err != nil {
			return nil, err
		}
		s.consider(annealed)
		s.run(ctx, math.MaxInt)
	}
	best := s.best.withoutDust()
	best.proof = &proof{bound: s.bound(), timedOut: len(s.open) > 0 || ctx.Err() != nil}
	return best, nil
}

// withoutDust returns the layout after each share below minShare has joined
// another of its operator, where there is room and F does not rise.
func (l *layout) withoutDust() *layout {
	for _, i := range l.movable {
		for _, p := range l.splits[i] {
			dust := l.splits[i].on(p.device)
			for _, to := range l.splits[i] {
				if dust >= minShare || to.device == p.device || l.room(i, to.device) < dust {
					continue
				}
				swept := l.clone()
				swept.set(i, l.splits[i].with(p.device, 0).with(to.device, min(1, to.share+dust)))
				if !improves(l.f(), swept.f()) {
					l = swept
					break
				}
			}
		}
	}
	return l
}

// A boxSearch is a spatial branch and bound, lowest bound first. It splits a box on
// whether an operator uses a device, or else on how much of it.
type boxSearch struct {
	*relaxation
	best *layout
	f    float64

	open      boxes
	openSpans int
	abandoned float64 // the least bound of the boxes that could be neither ruled out nor split
}

func newBoxSearch(start *layout) *boxSearch {
	s := &boxSearch{relaxation: newRelaxation(start.instance), best: start, f: start.f(), abandoned: math.Inf(1)}
	s.keep(start.wholeBox())
	return s
}

// bound returns an F that no plan is below.
func (s *boxSearch) bound() float64 {
	bound := min(s.cutoff(), s.abandoned)
	if len(s.open) > 0 {
		bound = min(bound, s.open[0].bound)
	}
	return bound
}

// cutoff returns the F that a box must be able to beat. It only falls, so
// whatever was ruled out stays so.
func (s *boxSearch) cutoff() float64 { return s.f * (1 - optimalGap) }

func (s *boxSearch) consider(l *layout) {
	if f := l.f(); improves(f, s.f) {
		s.best, s.f = l, f
	}
}

func (s *boxSearch) keep(b *box) {
	heap.Push(&s.open, b)
	s.openSpans += cap(b.spans)
}

// run examines boxes until none is open, or the time or the cells run out.
func (s *boxSearch) run(ctx context.Context, cells int) {
	s.cells = cells
	var dive []*box
	for len(s.open)+len(dive) > 0 {
		if len(dive) == 0 {
			dive = append(dive, heap.Pop(&s.open).(*box))
			s.openSpans -= cap(dive[0].spans)
		}
		parts, err := s.examine(ctx, dive[len(dive)-1])
		if err != nil {
			break
		}
		dive = dive[:len(dive)-1]
		for _, b := range parts {
			if s.openSpans < maxOpenSpans {
				s.keep(b)
			} else {
				dive = append(dive, b)
			}
		}
	}
	for _, b := range dive {
		s.keep(b)
	}
}

// examine bounds a box, and returns the parts of it that may hold a better plan.
// It fails if time is up, or if the box is too large to bound.
func (s *boxSearch) examine(ctx context.Context, b *box) ([]*box, error) {
	cutoff := s.cutoff()
	if b.bound >= cutoff {
		return nil, nil
	}
	excess, err := s.solve(ctx, b, cutoff)
	switch {
	case errors.Is(err, simplex.ErrInfeasible):
		return nil, nil
	case errors.Is(err, simplex.ErrStalled):
		return s.halveWidest(b), nil
	case err != nil:
		return nil, err
	case excess >= 0:
		return nil, nil
	}
	// F / cutoff − 1 is at least excess / (1 + beta · DQ), which is negative, and so lowest at the least DQ.
	b.bound = max(b.bound, cutoff*(1+excess/(1+s.Beta*s.surelyChecked)))
	if l := s.plan(); l != nil {
		s.consider(l)
	}
	s.narrow(-excess)
	return s.divide(b), nil
}

// narrow cuts off the shares at which the reduced costs alone would use up the slack.
func (s *boxSearch) narrow(slack float64) {
	for k := range s.spans {
		sp := &s.spans[k]
		switch rate := s.lp.ReducedCost(k); {
		case rate > tolerance:
			sp.high = min(sp.high, sp.low+slack/rate)
		case rate < -tolerance && sp.high+slack/rate > sp.low+epsilon:
			sp.low, sp.linked = sp.high+slack/rate, true
		}
	}
}

// divide splits a box where its relaxation errs.
func (s *boxSearch) divide(b *box) []*box {
	if len(b.onChildren) < len(s.sources) {
		return []*box{b.withChecks(true), b.withChecks(false)}
	}
	for _, i := range s.movable {
		pick, most := -1, epsilon
		for k := s.extents[i].first; k < s.extents[i].end; k++ {
			if share := s.lp.Value(k); !b.spans[k].linked && share > most {
				pick, most = k, share
			}
		}
		if pick >= 0 {
			used, unused := b.spans[pick], b.spans[pick]
			used.linked, unused.high = true, 0
			return []*box{b.with(pick, unused), b.with(pick, used)}
		}
	}
	if k := s.worstProduct(); k >= 0 {
		// Near the solution, which that cuts off, but never a mere sliver.
		sp := b.spans[k]
		return b.cut(k, 0.7*s.lp.Value(k)+0.3*(sp.low+sp.high)/2)
	}
	return s.halveWidest(b)
}

// worstProduct returns the span whose send the last solution understates most, or -1 if none matters.
func (s *boxSearch) worstProduct() int {
	pick, worst := -1, optimalGap/10*s.unit
	for k, from := range s.spans {
		if !from.linked || from.width() < minWidth {
			continue
		}
		for _, j := range s.ops[from.op].children {
			send := 0.0
			for m := s.extents[j].first; m < s.extents[j].end; m++ {
				to := s.spans[m]
				send += s.ops[from.op].selectivity * s.lp.Value(k) * s.Cost[from.device][to.device] * s.lp.Value(m)
				if to.linked && to.device != from.device {
					send += s.Alpha
				}
			}
			allowed := s.lp.Value(s.arrivalColumn(j)) - s.lp.Value(s.arrivalColumn(from.op))
			if miss := send - allowed*s.unit; miss > worst {
				pick, worst = k, miss
			}
		}
	}
	return pick
}

// halveWidest splits a box at the middle of its widest span, or gives it up if it is a mere point.
func (s *boxSearch) halveWidest(b *box) []*box {
	widths := make([]float64, len(b.spans))
	for k, sp := range b.spans {
		widths[k] = sp.width()
	}
	if len(widths) == 0 || slices.Max(widths) < minWidth {
		s.abandoned = min(s.abandoned, b.bound)
		return nil
	}
	k := slices.Index(widths, slices.Max(widths))
	return b.cut(k, (b.spans[k].low+b.spans[k].high)/2)
}

// cut splits a box at a share, above 0, of span k.
func (b *box) cut(k int, share float64) []*box {
	below, above := b.spans[k], b.spans[k]
	below.high = share
	above.low, above.linked = share, true
	return []*box{b.with(k, below), b.with(k, above)}
}
