package planner

import (
	"cmp"
	"context"
	"math"
	"slices"

	"fogstorm/planner/internal/simplex"
	"fogstorm/planner/internal/slicex"
)

// The search for one operator's split is bounded by the summed sizes (rows ×
// columns) of its linear programs, and not by time, so that plans repeat. A bound
// is reached when an operator needs many of many devices; the best split so far
// then stands.
const (
	firstCells = 2_000_000 // in lp
	againCells = 200_000   // in the local search, which solves each operator up to hundreds of times
)

// lp is Algorithm 1: each operator in turn gets the split that its parents reach soonest.
func lp(ctx context.Context, in *instance, _ Options) (*layout, error) {
	return in.placeAll(fastestSplit(ctx, firstCells))
}

// fastestSplit returns the rule that minimises the largest send to an operator,
// over all devices of all its parents. Once ctx is done it searches no more, and
// gives any split that fits. The rule keeps buffers, so it serves one goroutine.
func fastestSplit(ctx context.Context, cells int) rule {
	s := new(splitSearch)
	return func(l *layout, j int) split {
		available, least := l.openings(j)
		if available == nil {
			return nil
		}
		s.reset(l, j, least, cells)
		for _, r := range available {
			if r.share == 1 {
				s.consider(split{r})
			}
		}
		if !l.ops[j].single {
			s.branch(ctx, nil, available)
		}
		if s.best == nil {
			return fillInTurn(available, least)
		}
		return s.best
	}
}

// A sender is a device that holds some of a parent.
type sender struct {
	device  int
	batches float64 // its share times what the parent sends for a tuple
}

// A splitSearch is a branch and bound over the devices that an operator uses.
// With y[v] the share on device v, and z[v] 1 if v is used and 0 if not:
//
//	minimise t, where for each sender (u, batches)
//	    batches · Σv cost[u][v] · y[v]  +  alpha · Σv≠u z[v]  ≤  t
//	and Σv y[v] = 1,   least · z[v] ≤ y[v] ≤ free[v] · z[v]
//
// A node has devices that are used (z = 1) and devices that are undecided. For
// those the relaxation has z = y / free, so it needs no columns for z.
type splitSearch struct {
	*instance
	senders []sender
	least   float64
	unit    float64 // the largest cost in play: the relaxation counts in it, to keep its numbers near 1
	cells   int     // how many more the search may spend

	best    split
	slowest float64 // the largest send to best

	relaxation simplex.Program
}

func (s *splitSearch) reset(l *layout, j int, least float64, cells int) {
	*s = splitSearch{
		instance: l.instance, least: least, cells: cells, slowest: math.Inf(1), unit: l.Alpha,
		senders: s.senders[:0], relaxation: s.relaxation,
	}
	for _, i := range l.ops[j].parents {
		for _, p := range l.splits[i] {
			batches := p.share * l.sent(i, j)
			s.unit = max(s.unit, batches*slices.Max(l.Cost[p.device]))
			// Of several parents on one device, only the one that sends most can be slowest.
			if k := slices.IndexFunc(s.senders, func(o sender) bool { return o.device == p.device }); k >= 0 {
				s.senders[k].batches = max(s.senders[k].batches, batches)
			} else {
				s.senders = append(s.senders, sender{p.device, batches})
			}
		}
	}
	s.unit = cmp.Or(s.unit, 1)
}

// consider keeps a split if it is the best so far and has no share below the least.
func (s *splitSearch) consider(next split) {
	slowest := slicex.Max(s.senders, func(from sender) float64 { return s.send(from.device, from.batches, next) })
	isTiny := func(p part) bool { return p.share < s.least-epsilon }
	if improves(slowest, s.slowest) && !slices.ContainsFunc(next, isTiny) {
		s.best, s.slowest = slices.Clone(next).sorted(), slowest
	}
}

// branch searches the splits that use every device of used and any of undecided. Both hold free shares.
func (s *splitSearch) branch(ctx context.Context, used, undecided split) {
	for s.cells > 0 && ctx.Err() == nil {
		devices := slices.Concat(used, undecided)
		bound, feasible := s.relax(devices, len(used))
		if !feasible || !improves(bound, s.slowest) {
			return
		}
		s.consider(s.relaxedSplit(devices))

		// Branch on the undecided device with most share of those that are not
		// full, as only they paid less than the whole of alpha.
		pick, most := -1, epsilon
		for c := len(used); c < len(devices); c++ {
			if y := s.relaxation.Value(c); y > most && y < devices[c].share-epsilon {
				pick, most = c, y
			}
		}
		if pick < 0 || !improves(bound, s.slowest) {
			return
		}
		undecided = make(split, 0, len(undecided))
		for c := len(used); c < len(devices); c++ {
			if c != pick && improves(bound+s.priceOfUsing(c, devices[c]), s.slowest) {
				undecided = append(undecided, devices[c])
			}
		}
		s.branch(ctx, append(slices.Clip(used), devices[pick]), undecided)
	}
}

// relax solves a node's linear program, in which the first used of the devices are used. The columns
// are the devices and then t, and the rows are the senders and then the sum of the shares.
func (s *splitSearch) relax(devices split, used int) (bound float64, feasible bool) {
	lp, t, sum := &s.relaxation, len(devices), len(s.senders)
	lp.Reset(sum+1, t+1)
	s.cells -= (sum + 1) * (t + 1) * max(1, sum/32) // many senders also take many pivots
	alpha := s.Alpha / s.unit
	for k, from := range s.senders {
		row, paid := lp.Row(k), 0.0
		cost, weight := s.Cost[from.device], from.batches/s.unit
		for c, to := range devices {
			row[c] = weight * cost[to.device]
			switch {
			case to.device == from.device:
			case c < used:
				paid += alpha
			default:
				row[c] += alpha / to.share
			}
		}
		row[t] = -1
		lp.AtMost(-paid)
	}
	for c, to := range devices {
		lp.Row(sum)[c] = 1
		if c < used {
			lp.SetColumn(c, 0, s.least, to.share)
		} else {
			lp.SetColumn(c, 0, 0, to.share)
		}
	}
	lp.BoundRow(sum, 1, 1)
	lp.SetColumn(t, 1, 0, math.Inf(1))
	if lp.Solve() != nil {
		return 0, false
	}
	return lp.Value(t) * s.unit, true
}

// relaxedSplit returns the solution of the last relaxation, which fits the free shares.
func (s *splitSearch) relaxedSplit(devices split) split {
	var relaxed split
	for c, to := range devices {
		if y := s.relaxation.Value(c); y > epsilon {
			relaxed = append(relaxed, part{to.device, y})
		}
	}
	return relaxed.rounded()
}

// priceOfUsing returns how much the last bound rises, at least, if the undecided
// device in column c must be used. By the dual prices that rise is linear in the
// device's share, so it is least when the device is empty or when it is full.
func (s *splitSearch) priceOfUsing(c int, to part) float64 {
	empty := 0.0
	for k, from := range s.senders {
		if from.device != to.device {
			empty -= s.Alpha * s.relaxation.Price(k)
		}
	}
	full := s.relaxation.ReducedCost(c) * to.share * s.unit
	return max(0, min(empty, full))
}

const (
	movedFraction = 0.3 // the paper's ζ: how much of a device's share one move takes away
	maxRounds     = 10
)

// latOpt is Algorithm 2, from the better of lp and the equal split.
func latOpt(ctx context.Context, in *instance, opts Options) (*layout, error) {
	return descend(ctx, in, opts, betterOf(lp, equalSplit), (*descent).relieveSlowest)
}

// qualOpt is Algorithm 3, from latOpt's plan.
func qualOpt(ctx context.Context, in *instance, opts Options) (*layout, error) {
	return descend(ctx, in, opts, latOpt, (*descent).relieveSources)
}

// A descent tries moves on a layout, and keeps those that lower F.
type descent struct {
	incumbent
	solve rule
}

// descend starts from the plan of another algorithm, and repeats a round of moves until one brings no gain.
func descend(ctx context.Context, in *instance, opts Options, from algorithm, round func(*descent)) (*layout, error) {
	start, err := from(ctx, in, opts)
	if err != nil {
		return nil, err
	}
	d := &descent{incumbent{start, start.f()}, fastestSplit(ctx, againCells)}
	for range maxRounds {
		before := d.best
		round(d)
		if d.best == before {
			break
		}
	}
	return d.best, nil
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
	spare := 1 - cmp.Or(l.Threshold, defaultThreshold) + epsilon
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
	var below []int // the operators that i feeds, directly or through one that has been taken off
	for _, j := range l.movable {
		if slices.ContainsFunc(l.ops[j].parents, func(parent int) bool { return parent == i || l.splits[parent] == nil }) {
			below = append(below, j)
			l.set(j, nil)
		}
	}
	if l.placeEach(below, d.solve) {
		d.consider(l)
	}
}

// shed returns operator i's split after device u has offered movedFraction of its share evenly to i's other devices.
// The device offers all of it if less than minShare would be left. What does not fit on another device stays.
// It returns nil if nothing can move.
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
			taken := min(offer/float64(others), l.freeShare(i, p.device))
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
