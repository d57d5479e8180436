package tune

import (
	"cmp"
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/planner/internal/deal"
	"fogstorm/planner/internal/slicex"
)

// A move that is worse by this share of the latency is taken one time in e: at the start of a round, and at its end.
const hot, cold = 0.06, 0.0005

// The effort goes to three phases: greedy packings, a round of annealing, and a cool round that refines the best plan.
const packEffort, annealEffort, refineEffort = 0.05, 0.8, 0.15

// usualEffort is the number of pairs of parts that a search looks at, for four operators on ten devices.
// It grows with the square root of operators times devices.
const usualEffort = 400_000

// Search returns the best plan that it finds with a multiple of the usual effort, or nil if none has a finite cost.
// The starts must be feasible, and the result is too. Its Check fields hold the shares that are really checked.
// The owners are, for each operator with KeyShares that is not Fixed, the device of each key.
func Search(ctx context.Context, p *Problem, goal Goal, starts []Plan, effort float64, seed uint64) (best Plan, owners [][]int) {
	rng := rand.New(rand.NewPCG(seed, 0x74756e65))
	s := &search{estimator: newEstimator(p, goal), mover: newMover(p, rng), best: starts[0].clone(), lowest: math.Inf(1)}
	for _, start := range starts {
		s.reset(start)
		s.offer(s.judge())
	}
	effort *= usualEffort * math.Sqrt(float64(max(1, len(s.movable))*len(p.Devices))/40)
	s.pack(ctx, packEffort*effort)
	s.anneal(ctx, annealEffort*effort, hot)
	s.anneal(ctx, refineEffort*effort, 4*cold)
	if s.bestOwners == nil {
		return nil, nil
	}

	s.estimate(s.best)
	for _, i := range s.sources {
		for k := range s.best[i] {
			s.best[i][k].Check = s.visits[i][k].checked
		}
	}
	return s.best, s.bestOwners
}

// Median returns the lowest median that the plan may measure, by the estimate that Search uses.
func Median(p *Problem, goal Goal, plan Plan) float64 {
	e := newEstimator(p, goal)
	e.estimate(plan)
	return e.percentile(0.5 - MedianMargin)
}

type search struct {
	*estimator
	*mover
	best       Plan
	bestOwners [][]int // nil until a plan has a finite cost
	lowest     float64
}

// judge deals out the keys of the mover's plan, and returns its cost. The cost is infinite if the plan cannot be chosen.
func (s *search) judge() float64 {
	if !s.dealKeys() {
		return math.Inf(1)
	}
	if s.Admits != nil && !s.Admits(s.plan) {
		s.effort += s.pairs(s.plan) / 4 // about the time that Admits took
		return math.Inf(1)
	}
	return s.cost(s.plan)
}

// offer keeps the mover's plan if it is the best so far.
func (s *search) offer(cost float64) {
	if cost < s.lowest {
		s.best = s.plan.clone()
		s.bestOwners = slices.Clone(s.owners)
		s.lowest = cost
	}
}

// pairs counts the pairs of a part and a part of its child.
func (s *search) pairs(plan Plan) (count int) {
	for i, parts := range plan {
		count += len(parts) * slicex.Sum(s.mover.Operators[i].Children, func(j int) int { return len(plan[j]) })
	}
	return count
}

// steps yields the share of an effort that is spent, from 0 to 1, until all of it is.
func (s *search) steps(ctx context.Context, effort float64) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for start, n := s.effort, 0; float64(s.effort-start) < effort; n++ {
			if n%64 == 0 && ctx.Err() != nil || !yield(float64(s.effort-start)/effort) {
				return
			}
			s.effort += 2 + len(s.plan)/2 + len(s.free)/8 // a move takes time even if it fails
		}
	}
}

// pack tries greedy packings of the whole job, each around one device.
func (s *search) pack(ctx context.Context, effort float64) {
	if len(s.movable) == 0 {
		return
	}
	for range s.steps(ctx, effort) {
		s.reset(s.best)
		if s.regrow(slices.Clone(s.movable), s.target(pick(s.rng, s.movable))) {
			s.offer(s.judge())
		}
	}
}

// anneal walks from the best plan, cooling from the given temperature.
func (s *search) anneal(ctx context.Context, effort, from float64) {
	current, cost := s.best.clone(), s.lowest
	// A move changes the latency less in a larger job, so the temperature is lower there.
	scale := min(1, 5/float64(max(1, len(s.movable))))
	for spent := range s.steps(ctx, effort) {
		s.reset(current)
		if !s.move() {
			continue
		}
		temperature := scale * from * math.Pow(cold/from, spent)
		if next := s.judge(); next < cost+temperature*s.rng.ExpFloat64() {
			current.copyFrom(s.plan)
			cost = next
			s.offer(cost)
		}
	}
}

// dealKeys rounds the shares of each operator with few keys to whole keys, and reports whether those fit.
func (m *mover) dealKeys() bool {
	return !slices.ContainsFunc(m.movable, func(i int) bool { return m.Operators[i].KeyShares != nil && !m.deal(i) })
}

func (m *mover) deal(i int) bool {
	op, parts := &m.Operators[i], m.plan[i]
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(m.Devices[a.Device].Rank, m.Devices[b.Device].Rank) })
	bins, safeBins := make([]deal.Bin, len(parts)), make([]deal.Bin, len(parts))
	for h, p := range parts {
		m.take(i, p.Device, -p.Share)
		bins[h] = deal.Bin{Share: p.Share, Capacity: m.capacity(i, p.Device)}
		safeBins[h] = deal.Bin{Share: p.Share, Capacity: min(bins[h].Capacity, saturatedLoad/op.threadLoad(&m.Devices[p.Device]))}
	}
	// A deal that saturates a thread is still a plan, but the last resort.
	owners := deal.Fitting(op.KeyShares, safeBins)
	if owners == nil {
		owners = deal.Fitting(op.KeyShares, bins)
	}
	if owners == nil {
		return false
	}
	for h, share := range deal.Shares(op.KeyShares, owners, len(parts)) {
		parts[h].Share = share
		m.take(i, parts[h].Device, share)
	}
	m.owners[i] = slicex.Map(owners, func(h int) int { return parts[h].Device })
	m.plan[i] = slices.DeleteFunc(parts, func(p Part) bool { return p.Share == 0 })
	return true
}

// inWholeKeys returns about how much of a free share the operator's keys can fill. It is exact if they are equal.
func (o *Operator) inWholeKeys(fits float64) float64 {
	if o.KeyShares == nil || fits >= 1 {
		return fits
	}
	// Unequal keys fill more than the mean key suggests, so the smallest is the unit.
	unit := max(slices.Min(o.KeyShares), noise)
	mean := 1 / float64(len(o.KeyShares))
	if unit > 0.9*mean {
		unit = mean
	}
	return min(fits, unit*math.Floor(fits/unit+1e-6))
}
