package anneal

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
)

// stepWork is the work of a typical move, which makes a step.
const stepWork = 100

// A member is one plan of a population.
type member struct {
	plan   Plan
	energy float64 // or F, once it is polished
}

type searcher struct {
	*walker
	polisher polisher
	best     member
	visits   map[uint64]int // by fingerprint: how often hop has come to those devices
}

// Search returns the best plan that it finds in so many steps, from a feasible
// start. It anneals a population, and then lets its best members compete: each
// round improves all of them, and keeps the better half.
func Search(ctx context.Context, p *Problem, start Plan, steps float64, seed uint64) Plan {
	if len(p.Movable) == 0 {
		return start
	}
	st := newState(newGraph(p), start)
	s := &searcher{walker: newWalker(st, seed), polisher: polisher{state: st}, best: member{start, st.f()}, visits: map[uint64]int{}}

	// A small problem is soon annealed, and its linear programs are cheap; it gets
	// more rivals and more hops.
	work, choices := min(steps*stepWork, 1e18), float64(len(p.Movable)*len(p.Capacity))
	annealing, hopping := min(0.8, 0.15+choices/600), min(0.8, 60/choices)
	rivals := 1 + int(min(16, 1500/choices)*math.Sqrt(work/5e7))

	population := s.evolve(ctx, int(annealing*work), choices)
	population = population[:min(rivals, len(population))]
	for rounds := 1 + bits.Len(uint(len(population)-1)); rounds > 0 && s.going(ctx, int(work)); rounds-- {
		each := (work - float64(s.work)) / float64(rounds*len(population))
		for k, m := range population {
			s.load(m.plan)
			s.polisher.polish(4, math.Inf(1))
			m = s.reheat(ctx, s.record(), int((1-hopping)*each))
			population[k] = s.hop(ctx, m, int(hopping*each))
		}
		rank(population)
		population = population[:(len(population)+1)/2]
	}

	s.load(s.best.plan)
	s.polisher.polish(20, math.Inf(1))
	if ctx.Err() == nil {
		s.tidy()
	}
	return s.plan
}

func rank(population []member) {
	slices.SortStableFunc(population, func(a, b member) int { return cmp.Compare(a.energy, b.energy) })
}

// going reports whether there is reason to go on, until the work done reaches end.
func (s *searcher) going(ctx context.Context, end int) bool {
	return s.work < end && s.best.energy > 0 && ctx.Err() == nil
}

// record returns the current plan and its F, and keeps it if it is the best so far.
func (s *searcher) record() member {
	m := member{s.plan.clone(), s.f()}
	if m.energy < s.best.energy && s.feasible() {
		s.best = m
	}
	return m
}

// unit returns about what one edge adds to the best F. Temperatures and margins
// count in it. A branch off the longest path counts in part, as it is not always the slowest.
func (s *searcher) unit() float64 {
	return s.best.energy / math.Sqrt(float64(s.depth*len(s.Movable)))
}

// cooling returns the temperature at a stage of a geometric schedule.
func cooling(hot, cold float64, stage, stages int) float64 {
	return hot * math.Pow(cold/hot, float64(stage)/float64(stages-1))
}

// evolve anneals a population for so much work, and returns it best first.
// After each stage, copies of the best few replace the worst.
func (s *searcher) evolve(ctx context.Context, work int, choices float64) []member {
	const (
		stages    = 18
		hot, cold = 0.85, 0.04
		blur      = 3.3  // in temperatures
		culled    = 0.07 // at each stage
	)
	// More work buys both more members and longer walks. In a large problem, each walk must be long.
	size := 0.037 * math.Sqrt(float64(work)/float64(len(s.Movable))) * min(1, math.Pow(700/choices, 0.7))
	population := slices.Repeat([]member{s.best}, int(max(1, min(size, 2000))))
	end := s.work + work
	for stage := range stages {
		if stage > 0 {
			for k := range int(culled*float64(len(population)) + s.float()) {
				population[len(population)-1-k] = population[k]
			}
		}
		each := (end - s.work) / (stages - stage) / len(population)
		heat := newHeat(s.unit(), cooling(hot, cold, stage, stages), blur)
		for k, m := range population {
			if !s.going(ctx, end) {
				break
			}
			s.load(m.plan)
			energy := s.walk(ctx, s.Movable, heat, each)
			population[k] = member{s.record().plan, energy}
		}
		rank(population)
	}
	return population
}

// reheat anneals a few connected operators of a plan, again and again for so
// much work, and returns the best outcome. Gains in different parts of the graph then add up.
func (s *searcher) reheat(ctx context.Context, current member, work int) member {
	const (
		stages    = 10
		hot, cold = 0.6, 0.015
		blur      = 1.4  // in temperatures
		stageWork = 2800 // for each operator
		promising = 0.12 // a plan that is no more units worse than this is polished
		drift     = 0.04 // and one that is then up to this much worse may be kept
	)
	best, end := current, s.work+work
	var group []int
	for s.going(ctx, end) {
		s.load(current.plan)
		group = s.around(pick(s.walker, s.Movable), 2+s.intN(5), group)
		unit := s.unit()
		for stage := range stages {
			s.walk(ctx, group, newHeat(unit, cooling(hot, cold, stage, stages), blur), stageWork*len(group))
		}
		if s.f() > current.energy+promising*unit {
			continue
		}
		limit := current.energy + drift*unit*s.float()
		if s.polisher.polish(3, limit); s.f() < limit {
			if current = s.record(); current.energy < best.energy {
				best = current
			}
		}
	}
	return best
}

// hop anneals a plan's devices, with the shares polished after every move, for
// so much work, and returns the best outcome. It finds the plans that are good
// only with just the right shares, which a walk seldom hits.
func (s *searcher) hop(ctx context.Context, current member, work int) member {
	const (
		hot       = 0.035 // and then down to 0
		promising = 0.5   // a move that misses by no more units than this is polished
	)
	best, end := current, s.work+work
	s.load(current.plan)
	for s.going(ctx, end) {
		unit := s.unit()
		limit := current.energy + hot*float64(end-s.work)/float64(work)*unit*s.rise()
		if !s.kick(unit) || s.f() > limit+promising*unit || !s.worthAVisit() {
			s.undo()
			continue
		}
		s.keep()
		if s.polisher.polish(5, limit); s.f() >= limit || !s.feasible() {
			s.load(current.plan)
		} else if current = s.record(); current.energy < best.energy {
			best = current
		}
	}
	return best
}

// worthAVisit reports whether the plan's choice of devices is seen for the first,
// second, fourth, ... time. One polish does not settle it, since F is not convex in the shares.
func (s *searcher) worthAVisit() bool {
	var fingerprint uint64
	for _, i := range s.Movable {
		for _, p := range s.plan[i] {
			x := uint64(p.Device*len(s.plan)+i+1) * 0x9e3779b97f4a7c15
			fingerprint += (x ^ x>>29) * x
		}
	}
	if len(s.visits) > 1<<20 {
		clear(s.visits)
	}
	s.visits[fingerprint]++
	return bits.OnesCount(uint(s.visits[fingerprint])) == 1
}
