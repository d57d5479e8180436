package tune

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// A move that is worse by this share of the latency is taken one time in e: at the start of a round, and at its end.
const hot, cold = 0.06, 0.0005

// usualEffort is in pairs of parts looked at, for four operators on ten devices. It
// grows with the square root of operators times devices.
const usualEffort = 400_000

// Search returns the best plan that it finds with a multiple of the usual effort, or nil if none has a finite cost.
// The starts must be feasible, and so is that plan. In it, Check is what is really checked.
// The owners are, for each operator with KeyShares that is not Fixed, the device of each key.
func Search(ctx context.Context, p *Problem, goal Goal, starts []Plan, effort float64, seed uint64) (best Plan, owners [][]int) {
	s := &search{estimator: newEstimator(p, goal), mover: newMover(p, rand.New(rand.NewPCG(seed, 0x74756e65))), lowest: math.Inf(1)}
	s.best = starts[0].clone()
	for _, start := range starts {
		s.reset(start)
		s.offer(s.judge())
	}
	effort *= usualEffort * math.Sqrt(float64(max(1, len(s.movable))*len(p.Devices))/40)
	s.pack(ctx, 0.05*effort)
	s.anneal(ctx, 0.8*effort, hot)
	s.anneal(ctx, 0.15*effort, 4*cold)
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

// judge deals out the keys of the mover's plan, and returns its cost. That is infinite if it cannot be chosen.
func (s *search) judge() float64 {
	if !s.dealKeys() {
		return math.Inf(1)
	}
	if s.Admits != nil && !s.Admits(s.plan) {
		s.effort += s.pairs(s.plan) / 4 // about what asking took
		return math.Inf(1)
	}
	return s.cost(s.plan)
}

// offer keeps the mover's plan if it is the best so far.
func (s *search) offer(cost float64) {
	if cost < s.lowest {
		s.best, s.bestOwners, s.lowest = s.plan.clone(), slices.Clone(s.owners), cost
	}
}

// pairs counts those of a part and a part of its child.
func (s *search) pairs(plan Plan) (count int) {
	for i, parts := range plan {
		for _, j := range s.mover.Operators[i].Children {
			count += len(parts) * len(plan[j])
		}
	}
	return count
}

// steps yields how much of an effort is spent, from 0 to 1, until all is.
func (s *search) steps(ctx context.Context, effort float64) func(func(float64) bool) {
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
	// One operator of many changes the whole latency less.
	scale := min(1, 5/float64(max(1, len(s.movable))))
	for spent := range s.steps(ctx, effort) {
		if s.reset(current); !s.move() {
			continue
		}
		temperature := scale * from * math.Pow(cold/from, spent)
		if next := s.judge(); next < cost+temperature*s.rng.ExpFloat64() {
			current, cost = current.copyFrom(s.plan), next
			s.offer(cost)
		}
	}
}
