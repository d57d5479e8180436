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

// Search returns the best plan that it finds in a number of steps, from a feasible start. It anneals a population, and then
// lets its best members compete: each round improves all of them, and keeps the better half.
func Search(ctx context.Context, p *Problem, start Plan, steps float64, seed uint64) Plan {
	if len(p.Movable) == 0 {
		return start
	}
	st := newState(newGraph(p), start)
	s := &searcher{walker: newWalker(st, seed), polisher: polisher{state: st}, best: member{start, st.f()}, visits: map[uint64]int{}}

	// A small problem is soon annealed, and its linear programs are cheap; it gets
	// more finalists and more hops.
	work := min(steps*stepWork, 1e18)
	choices := float64(len(p.Movable) * len(p.Capacity))
	annealing, hopping := min(0.8, 0.15+choices/600), min(0.8, 60/choices)
	finalists := 1 + int(min(16, 1500/choices)*math.Sqrt(work/5e7))

	population := s.evolve(ctx, int(annealing*work), choices)
	population = population[:min(finalists, len(population))]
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

// going reports whether the search should continue: the work is below end, F is above zero and ctx is not done.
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

// unit returns about what one edge adds to the best F. Temperatures and margins are multiples of it.
// A branch off the longest path counts in part, as it is not always the slowest.
func (s *searcher) unit() float64 {
	return s.best.energy / math.Sqrt(float64(s.depth*len(s.Movable)))
}

// cooling returns the temperature at a stage of a geometric schedule.
func cooling(hot, cold float64, stage, stages int) float64 {
	return hot * math.Pow(cold/hot, float64(stage)/float64(stages-1))
}

// evolve anneals a population for an amount of work, and returns it best first.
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

// reheat anneals a few connected operators of a plan, repeatedly for an amount of work, and
// returns the best outcome. Gains in different parts of the graph then add up.
func (s *searcher) reheat(ctx context.Context, current member, work int) member {
	const (
		stages    = 10
		hot, cold = 0.6, 0.015
		blur      = 1.4  // in temperatures
		stageWork = 2800 // for each operator
		promising = 0.12 // a plan that is at most this many units worse is polished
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
		s.polisher.polish(3, limit)
		if s.f() < limit {
			current = s.record()
			if current.energy < best.energy {
				best = current
			}
		}
	}
	return best
}

// hop is basin hopping: it anneals a plan's devices for an amount of work, polishes the shares after every move, and returns
// the best outcome. It finds the plans that are good only with just the right shares, which a walk seldom hits.
func (s *searcher) hop(ctx context.Context, current member, work int) member {
	const (
		hot       = 0.035 // the first temperature, which falls linearly to 0
		promising = 0.5   // a move that misses the limit by at most this many units is polished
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
		s.polisher.polish(5, limit)
		if s.f() >= limit || !s.feasible() {
			s.load(current.plan)
			continue
		}
		current = s.record()
		if current.energy < best.energy {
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

const (
	// minShare is the smallest share that is worth a link and an executor.
	minShare = 0.01
	// tidyPrice is the share by which F may rise in total to get rid of shares below minShare.
	tidyPrice = 2e-4
	// tidyWork bounds what tidy spends on linear programs.
	tidyWork = 5_000_000
)

// tidy removes the parts that do nothing for F, smallest first. There can be many off the slowest path.
// A part below minShare that cannot be removed is raised to minShare, if that is cheap.
func (s *searcher) tidy() {
	type place struct{ operator, device int }
	var places []place
	for _, i := range s.Movable {
		for _, p := range s.plan[i] {
			places = append(places, place{i, p.Device})
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(s.on(a.device)[a.operator], s.on(b.device)[b.operator]) })

	s.polisher.least = minShare
	ceiling, end := s.f()*(1+tidyPrice), s.work+tidyWork
	for _, at := range places {
		i, u := at.operator, at.device
		share := s.on(u)[i]
		if share == 0 || len(s.plan[i]) == 1 {
			continue
		}
		limit := s.f() * (1 + 1e-12)
		tiny := share < minShare-noise
		if tiny {
			limit = ceiling
		}
		s.close(i, u)
		if !s.keepIfWithin(limit, s.work < end) && tiny {
			largest := slices.MaxFunc(s.plan[i], func(a, b Part) int { return cmp.Compare(a.Share, b.Share) })
			if largest.Share > 2*minShare {
				s.shift(i, largest.Device, u, minShare-share)
				s.keepIfWithin(limit, s.work < end)
			}
		}
	}
}

// keepIfWithin ends a move. It keeps it if the plan is, or can be polished to
// be, feasible with an F within the limit.
func (s *searcher) keepIfWithin(limit float64, polish bool) bool {
	within := func() bool { return s.f() <= limit && s.feasible() }
	s.rescore()
	if within() {
		s.keep()
		return true
	}
	if !polish || s.f() > limit+s.unit() {
		s.undo()
		return false
	}
	moved := s.plan.clone()
	s.undo()
	before := s.plan.clone()
	s.load(moved)
	s.polisher.polish(4, limit)
	if within() {
		return true
	}
	s.load(before)
	return false
}
