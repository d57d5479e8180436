package planner

import (
	"context"
	"slices"
)

const (
	movedFraction = 0.3 // the paper's ζ: how much of a device's share one move takes away
	maxRounds     = 10
)

// latOpt is Algorithm 2, from the better of lp and the equal split.
func latOpt(ctx context.Context, in *instance, opts Options) (*layout, error) {
	solved, solveErr := lp(ctx, in, opts)
	even, evenErr := equalSplit(ctx, in, opts)
	start, err := betterOf(solved, solveErr, even, evenErr)
	if err != nil {
		return nil, err
	}
	return descend(ctx, start, (*descent).relieveSlowest), nil
}

// qualOpt is Algorithm 3, from latOpt's plan.
func qualOpt(ctx context.Context, in *instance, opts Options) (*layout, error) {
	start, err := latOpt(ctx, in, opts)
	if err != nil {
		return nil, err
	}
	return descend(ctx, start, (*descent).relieveSources), nil
}

// A descent tries moves on a layout, and keeps those that lower F.
type descent struct {
	best  *layout
	f     float64
	solve rule
}

// descend repeats a round of moves until one brings no gain.
func descend(ctx context.Context, start *layout, round func(*descent)) *layout {
	d := &descent{best: start, f: start.f(), solve: fastestSplit(ctx, againCells)}
	for range maxRounds {
		before := d.best
		if round(d); d.best == before {
			break
		}
	}
	return d.best
}

// relieveSlowest tries, for each edge, a move off its slowest sender.
func (d *descent) relieveSlowest() {
	for _, i := range d.best.movable {
		for _, j := range d.best.ops[i].children {
			_, slowest := d.best.edge(i, j)
			d.try(i, slowest)
		}
	}
}

// relieveSources tries to move each operator off the crowded devices of each
// source, which leaves more of them for checks.
func (d *descent) relieveSources() {
	for _, source := range d.best.sources {
		for _, p := range d.best.splits[source] {
			if !d.best.crowded(p.device) {
				continue
			}
			for _, i := range d.best.movable {
				d.try(i, p.device)
			}
		}
	}
}

// crowded reports whether device u's use of CPU or RAM has reached the threshold.
func (l *layout) crowded(u int) bool {
	spare := 1 - l.threshold + epsilon
	return l.free[u].CPU < spare*l.Devices[u].CPU || l.free[u].RAM < spare*l.Devices[u].RAM
}

// try moves some of operator i off device u, solves everything downstream again,
// and keeps the result if F falls.
func (d *descent) try(i, u int) {
	moved := d.best.shed(i, u)
	if moved == nil {
		return
	}
	l := d.best.clone()
	l.set(i, moved)
	below := l.downstream(i)
	for _, j := range below {
		l.set(j, nil)
	}
	if !l.placeEach(below, d.solve) {
		return
	}
	if f := l.f(); improves(f, d.f) {
		d.best, d.f = l, f
	}
}

// shed returns operator i's split after device u has offered movedFraction of its
// share, or all of it if dust would be left, evenly to i's other devices. What
// one of them has no room for stays. It returns nil if nothing can move.
func (l *layout) shed(i, u int) split {
	share := l.splits[i].on(u)
	others := len(l.splits[i]) - 1
	if share == 0 || others == 0 {
		return nil
	}
	offer := share * movedFraction
	if share-offer < minShare {
		offer = share
	}
	s, left := slices.Clone(l.splits[i]), share
	for k, p := range s {
		if p.device != u {
			taken := min(offer/float64(others), l.room(i, p.device))
			s[k].share += taken
			left -= taken
		}
	}
	switch {
	case left < roundoff:
		return s.with(u, 0)
	case left == share || left < minShare:
		return nil
	}
	return s.with(u, left)
}
