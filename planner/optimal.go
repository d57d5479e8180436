package planner

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"fogstorm/planner/internal/simplex"
	"fogstorm/planner/internal/slicex"
)

const defaultTimeLimit = 10 * time.Second

func withTimeLimit(ctx context.Context, opts Options) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(opts.TimeLimit, defaultTimeLimit))
}

// plainBound returns a cheap lower bound on the F of any plan. It counts only links: a sender opens one to each of its
// receiver's devices but its own, and small capacities force an operator onto several devices.
func (in *instance) plainBound() float64 {
	l := in.sourceLayout()
	arrival := make([]float64, len(in.ops))
	for _, j := range in.movable {
		devices := len(fillInTurn(l.freeShares(j).largestFirst(), 0))
		for _, i := range in.ops[j].parents {
			links := max(0, devices-1)
			if len(in.ops[i].fixed) > devices { // some sender is on none of those devices
				links = devices
			}
			arrival[j] = max(arrival[j], arrival[i]+in.Alpha*float64(links))
		}
	}
	return in.objective(slices.Max(arrival), 1)
}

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
	s.run(ctx, firstTryCells)
	if len(s.open) > 0 && ctx.Err() == nil {
		annealed, err := search(ctx, in, opts)
		if err != nil {
			return nil, err
		}
		s.consider(annealed)
		s.raiseFloor(ctx)
		s.run(ctx, math.MaxInt)
	}
	best := s.best.withoutTinyShares()
	best.bound = new(s.bound())
	best.timedOut = len(s.open) > 0 || ctx.Err() != nil
	return best, nil
}

// withoutTinyShares returns the layout after each share below minShare has joined another
// share of its operator, wherever that fits and does not raise F.
func (l *layout) withoutTinyShares() *layout {
	for _, i := range l.movable {
		for _, p := range l.splits[i] {
			tiny := l.splits[i].on(p.device)
			for _, to := range l.splits[i] {
				if tiny >= minShare || to.device == p.device || l.freeShare(i, to.device) < tiny {
					continue
				}
				swept := l.clone()
				swept.set(i, l.splits[i].with(p.device, 0).with(to.device, min(1, to.share+tiny)))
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
	incumbent

	open      boxes
	openSpans int
	floor     float64 // no plan has a lower F
	abandoned float64 // the least bound of the boxes that could be neither ruled out nor split
}

func newBoxSearch(start *layout) *boxSearch {
	s := &boxSearch{relaxation: newRelaxation(start.instance), incumbent: incumbent{start, start.f()}, abandoned: math.Inf(1)}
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

// raiseFloor bounds all plans at once, for a search that will not get far. The bound is tightest
// when the relaxation's cutoff is its own least F, which Dinkelbach's iteration finds.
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

const (
	// grossError is an error in a send, as a share of the cutoff. Above it, the sender's share is split before any link is decided.
	grossError = 0.2
	// minWidth is the narrowest span that is worth splitting.
	minWidth = 1e-6
)

// divide splits a box where its relaxation is furthest from the true F.
func (s *boxSearch) divide(b *box) []*box {
	if len(b.onChildren) < len(s.sources) {
		return []*box{b.withChecks(true), b.withChecks(false)}
	}
	link := s.largestUnlinked()
	switch k, miss := s.worstProduct(); {
	case miss > grossError || link < 0 && miss > optimalGap/10:
		// Cut near the solution, so that both halves exclude it, but towards the middle, so that neither is a sliver.
		return b.cut(k, 0.7*s.lp.Value(k)+0.3*(b.spans[k].low+b.spans[k].high)/2)
	case link >= 0:
		used, unused := b.spans[link], b.spans[link]
		used.linked, unused.high = true, 0
		return []*box{b.with(link, unused), b.with(link, used)}
	}
	return s.halveWidest(b) // only DQ is overstated
}

// largestUnlinked returns the span that has the largest share in the last solution without paying for its links, or -1.
func (s *boxSearch) largestUnlinked() int {
	pick, most := -1, epsilon
	for k, sp := range s.spans {
		if share := s.lp.Value(k); !sp.linked && share > most {
			pick, most = k, share
		}
	}
	return pick
}

// worstProduct returns the span whose send the last solution understates most, and the error
// as a share of the cutoff. It returns -1 and 0 if no send is understated.
func (s *boxSearch) worstProduct() (pick int, worst float64) {
	pick = -1
	for k, from := range s.spans {
		if !from.linked || from.width() < minWidth {
			continue
		}
		for _, j := range s.ops[from.op].children {
			send := 0.0
			for m := s.extents[j].first; m < s.extents[j].end; m++ {
				to := s.spans[m]
				send += s.sent(from.op, j) * s.lp.Value(k) * s.Cost[from.device][to.device] * s.lp.Value(m)
				if to.linked && to.device != from.device {
					send += s.Alpha
				}
			}
			allowed := s.lp.Value(s.arrivalColumn(j)) - s.lp.Value(s.arrivalColumn(from.op))
			if miss := send/s.unit - allowed; miss > worst {
				pick, worst = k, miss
			}
		}
	}
	return pick, worst
}

// halveWidest splits a box at the middle of its widest span, or gives it up if it is a mere point.
func (s *boxSearch) halveWidest(b *box) []*box {
	widest := slicex.Max(b.spans, span.width)
	if widest < minWidth {
		s.abandoned = min(s.abandoned, b.bound)
		return nil
	}
	k := slices.IndexFunc(b.spans, func(sp span) bool { return sp.width() == widest })
	return b.cut(k, (b.spans[k].low+b.spans[k].high)/2)
}

// cut splits a box at a share, above 0, of span k.
func (b *box) cut(k int, share float64) []*box {
	below, above := b.spans[k], b.spans[k]
	below.high = share
	above.low, above.linked = share, true
	return []*box{b.with(k, below), b.with(k, above)}
}
