package anneal

import (
	"cmp"
	"slices"
)

const (
	// minShare is the least that is worth a link and an executor.
	minShare = 0.01
	// dustPrice is by how much F may rise, relatively and in all, to be rid of smaller shares.
	dustPrice = 2e-4
	// tidyWork bounds what tidy spends on linear programs.
	tidyWork = 5_000_000
)

// tidy takes away the parts that do nothing for F, smallest first. Off the slowest
// path there can be many. A part below minShare that cannot go is raised to it, if that is cheap.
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
	ceiling, end := s.f()*(1+dustPrice), s.work+tidyWork
	for _, at := range places {
		i, u := at.operator, at.device
		share := s.on(u)[i]
		if share == 0 || len(s.plan[i]) == 1 {
			continue
		}
		limit, dust := s.f()*(1+1e-12), share < minShare-noise
		if dust {
			limit = ceiling
		}
		if s.close(i, u); !s.keepIfWithin(limit, s.work < end) && dust {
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
	if s.rescore(); within() {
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
	if s.polisher.polish(4, limit); within() {
		return true
	}
	s.load(before)
	return false
}
