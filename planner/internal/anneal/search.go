package anneal

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// A member is one plan of the population.
type member struct {
	plan   Plan
	energy float64
}

type searcher struct {
	walker
	polisher polisher
	best     member
}

// Search returns the best plan that it finds from a feasible start, in so many steps.
func Search(ctx context.Context, p *Problem, start Plan, steps float64, seed uint64) Plan {
	if len(p.Movable) == 0 {
		return start
	}
	st := newState(newGraph(p), start)
	s := &searcher{walker: walker{state: st}, polisher: polisher{state: st}, best: member{start, st.f()}}
	s.rng.Seed(seed, 1)
	total := int(steps * stepWork)
	for r := range runs {
		s.evolve(ctx, int(float64(total)*firstShare)*(r+1)/runs-s.work)
	}
	s.refine(ctx, total)
	s.load(s.best.plan)
	s.finish(30)
	return s.best.plan
}

func (s *searcher) scale() float64 { return s.best.energy / float64(s.depth) }

func (s *searcher) finish(programs int) {
	s.polisher.polish(programs)
	s.note()
}

func (s *searcher) note() {
	if f := s.f(); f < s.best.energy {
		s.best = member{s.plan.clone(), f}
	}
}

// walk makes moves at one temperature, for so much work.
func (s *searcher) walk(operators []int, temperature, blur float64, work int) float64 {
	energy := s.energy(blur)
	for end := s.work + work; s.work < end; {
		if s.propose(pick(&s.walker, operators)) {
			s.rescore()
			next := s.energy(blur)
			if rise := next - energy; rise <= 0 || (rise < 12*temperature && s.float() < math.Exp(-rise/temperature)) {
				energy = next
				s.keep()
				continue
			}
		}
		s.undo()
	}
	return energy
}

func (s *searcher) evolve(ctx context.Context, work int) {
	size := max(2, work/stages/(sweepWork*len(s.Movable)))
	population := slices.Repeat([]member{s.best}, size)
	end := s.work + work*95/100
	for stage := range stages {
		t := hot * math.Pow(cold/hot, float64(stage)/float64(stages-1))
		each := (end - s.work) / (stages - stage) / size
		scale := s.scale()
		for k, m := range population {
			if ctx.Err() != nil {
				return
			}
			s.load(m.plan)
			energy := s.walk(s.Movable, t*scale, blurK*t*scale, each)
			population[k] = member{s.plan.clone(), energy}
			s.note()
		}
		slices.SortStableFunc(population, func(a, b member) int { return cmp.Compare(a.energy, b.energy) })
		for k := range int(cull*float64(size) + s.float()) {
			population[size-1-k] = population[k]
		}
	}
	for _, m := range population {
		s.load(m.plan)
		s.finish(6)
		if s.work > end+work*5/100 {
			break
		}
	}
}

func (s *searcher) refine(ctx context.Context, end int) {
	current := s.best
	var focus []int
	for s.work < end && ctx.Err() == nil {
		s.load(current.plan)
		focus = append(focus[:0], pick(&s.walker, s.Movable))
		want := 2 + s.intN(focusN)
		for range 10 * want {
			j := pick(&s.walker, s.neighbours[pick(&s.walker, focus)])
			if s.isSource(j) {
				j = pick(&s.walker, s.neighbours[j])
			}
			if len(focus) < want && !slices.Contains(focus, j) {
				focus = append(focus, j)
			}
		}
		scale := s.scale()
		for stage := range 10 {
			t := reheat * math.Pow(recool/reheat, float64(stage)/9)
			s.walk(focus, t*scale, blurK*t*scale, focusWork*len(focus))
		}
		if s.f() < current.energy+margin*scale {
			s.finish(3)
			if f := s.f(); f < current.energy+drift*scale*s.float() {
				current = member{s.plan.clone(), f}
			}
		}
	}
}
