package planner

import (
	"container/heap"
	"context"
	"errors"
	"math"

	"fogstorm/planner/internal/simplex"
)

const (
	// optimalGap is how far below its F optimal's bound is when it stops.
	optimalGap = 1e-4
	// maxOpenSpans bounds the memory of the boxes that wait, to about 80 MB. Beyond it the search goes depth first.
	maxOpenSpans = 2_000_000
	// firstTryCells is the work (rows × columns of the relaxations) that is tried before annealing for a better plan.
	firstTryCells = 200_000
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
		s.raiseFloor(ctx)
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
	floor     float64 // no plan has a lower F
	abandoned float64 // the least bound of the boxes that could be neither ruled out nor split
}

func newBoxSearch(start *layout) *boxSearch {
	s := &boxSearch{relaxation: newRelaxation(start.instance), best: start, f: start.f(), abandoned: math.Inf(1)}
	s.keep(start.wholeBox())
	return s
}

// bound returns an F that no plan is below.
func (s *boxSearch) bound() float64 {
	bound := s.abandoned
	if len(s.open) > 0 {
		bound = min(bound, s.open[0].bound)
	}
	return min(s.cutoff(), max(bound, s.floor))
}

// raiseFloor bounds all plans at once, for a search that will not get far. A bound is
// closest when the relaxation aims at its own least F, which Dinkelbach's iteration finds.
func (s *boxSearch) raiseFloor(ctx context.Context) {
	s.cells = math.MaxInt
	aim := s.cutoff()
	for round := 0; round < 3 && aim > s.floor; round++ {
		excess, err := s.solve(ctx, s.wholeBox(), aim)
		if errors.Is(err, simplex.ErrInfeasible) {
			s.floor = aim
		}
		if err != nil {
			return
		}
		s.floor = max(s.floor, s.leastF(excess))
		latency := s.lp.Value(s.latencyColumn())
		aim *= min(1, 1.01*latency/(latency-excess)) // a little above, where the program is well within its bounds
	}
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
	b.bound = max(b.bound, s.leastF(excess))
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
