package anneal

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"fogstorm/planner/internal/slicex"
)

// A walker makes random moves on a state.
type walker struct {
	*state
	*guide
	seed   uint64
	rises  [256]float64 // the quantiles of an exponential distribution
	gumbel []float64    // Gumbel noise; adding it to scores and taking the lowest is a Boltzmann draw

	// The current temperature and the cost of a typical edge, as latencies.
	temperature, edgeCost float64

	parts    []Part    // scratch
	group    []int     // scratch
	distance []float64 // scratch, by device
}

func newWalker(s *state, seed uint64) *walker {
	n := len(s.Capacity)
	w := &walker{state: s, guide: newGuide(s), seed: rand.NewPCG(seed, 1).Uint64(), distance: make([]float64, n)}
	for k := range w.rises {
		w.rises[k] = -math.Log((float64(k) + 0.5) / float64(len(w.rises)))
	}
	w.gumbel = slicex.Times(n+1024, func(int) float64 { return math.Log(w.rise()) })
	return w
}

// draw returns random bits, by the wyrand generator. A move draws about ten
// times, and this is small enough to be inlined, which math/rand is not.
func (w *walker) draw() uint64 {
	w.seed += 0xa0761d6478bd642f
	high, low := bits.Mul64(w.seed, w.seed^0xe7037ed1a0b428db)
	return high ^ low
}

func (w *walker) intN(n int) int {
	high, _ := bits.Mul64(w.draw(), uint64(n))
	return int(high)
}

func (w *walker) float() float64 { return float64(int64(w.draw()>>11)) / (1 << 53) }

func pick[T any](w *walker, from []T) T { return from[w.intN(len(from))] }

// rise draws the increase in energy that the next move may cause, in temperatures. This is Metropolis's rule.
func (w *walker) rise() float64 { return pick(w, w.rises[:]) }

// A heat says how freely a walk moves. All fields but tilt are in the units of F.
type heat struct {
	unit        float64 // what a typical edge adds
	temperature float64
	blur, tilt  float64 // of the energy
}

// newHeat returns the heat of a temperature in units, and of a blur in temperatures.
func newHeat(unit, temperature, blur float64) heat {
	return heat{unit: unit, temperature: temperature * unit, blur: blur * temperature * unit, tilt: min(0.55*temperature, 0.33)}
}

// warm sets the heat that moves see.
func (w *walker) warm(unit, temperature float64) {
	w.edgeCost, w.temperature = unit*(1+w.Beta*w.dq), temperature*(1+w.Beta*w.dq)
}

// walk moves the operators at one heat for an amount of work, and returns the final energy.
func (w *walker) walk(ctx context.Context, operators []int, h heat, work int) float64 {
	w.warm(h.unit, h.temperature)
	energy := w.energy(h.blur, h.tilt)
	for end := w.work + work; w.work < end && ctx.Err() == nil; {
		if next, ok := w.step(pick(w, operators), h, energy+h.temperature*w.rise()); ok {
			energy = next
			w.keep()
		} else {
			w.undo()
		}
	}
	return energy
}

// step makes a move from operator i, and reports whether the plan is then
// feasible, with an energy within the limit.
func (w *walker) step(i int, h heat, limit float64) (energy float64, ok bool) {
	if !w.propose(i) || w.crosses() {
		return 0, false
	}
	w.rescore()
	energy = w.energy(h.blur, h.tilt)
	if energy > limit+0.2*h.unit { // settling costs most, and seldom gains more than this
		return 0, false
	}
	if slices.ContainsFunc(w.movedDevices, func(d oldDevice) bool { return w.overloaded(d.device) }) {
		if !w.settle() || w.crosses() {
			return 0, false
		}
		w.rescore()
		energy = w.energy(h.blur, h.tilt)
	}
	return energy, energy <= limit
}

// kick makes and scores one move or a few, which may leave devices overloaded.
// It reports whether every operator is then placed, and the plan needs no blocked link.
func (w *walker) kick(unit float64) bool {
	w.warm(unit, 0.5*unit)
	// Branches side by side gain only if all of them spread, so at times several do.
	for range w.intN(4) * w.intN(2) {
		w.open(pick(w, w.Movable))
	}
	for more := len(w.movedOps) == 0 || w.float() < 0.4; more; more = w.float() < 0.4 {
		if !w.propose(pick(w, w.Movable)) {
			return false
		}
	}
	if w.float() < 0.7 {
		w.settle()
	}
	w.rescore()
	return !w.crosses()
}

// A guide holds the tables by which grow scores every device at once.
type guide struct {
	costTo      [][]float64 // Cost, transposed
	fromSources [][]float64 // by operator and device: the sends from its sources, if all of it were there
	reserve     []Resources // by device: what checking all of the readings there takes
}

func newGuide(s *state) *guide {
	n := len(s.Capacity)
	g := &guide{reserve: make([]Resources, n), fromSources: slicex.Grid[float64](len(s.Operators), n)}
	for u := range n {
		g.costTo = append(g.costTo, slicex.Map(s.Cost, func(row []float64) float64 { return row[u] }))
		for _, c := range s.sites[u] {
			g.reserve[u] = g.reserve[u].plus(c.Share, c.need)
		}
	}
	for _, e := range s.Edges {
		if s.isSource(e.From) {
			for v := range n {
				g.fromSources[e.To][v] += s.slowestSend(e, []Part{{v, 1}}) - s.Alpha
			}
		}
	}
	return g
}

// regrow takes a few connected operators off their devices, and places them
// again one by one, each where it is close to those of its neighbours that are
// placed. It reports whether all found room.
func (w *walker) regrow(i int) bool {
	w.group = w.around(i, 1+w.intN(5), w.group)
	previous := pick(w, w.plan[i]).Device // without this, most operators would return to where they were
	for _, j := range w.group {
		w.assign(j, nil)
	}
	for len(w.group) > 0 {
		k := w.intN(len(w.group))
		for range 3 {
			if w.anchored(w.group[k]) {
				break
			}
			k = w.intN(len(w.group))
		}
		j := w.group[k]
		w.group = slices.Delete(w.group, k, k+1)
		except := -1
		if j == i {
			except = previous
		}
		if !w.grow(j, 1, except) {
			return false
		}
	}
	return true
}

// regrowPart is regrow for one part of operator i.
func (w *walker) regrowPart(i int) bool {
	p := pick(w, w.plan[i])
	w.add(i, p.Device, -p.Share)
	return w.grow(i, p.Share, p.Device)
}

// around returns operator i and movable operators near it in the graph, at most size in all. It reuses the memory of group.
func (w *walker) around(i, size int, group []int) []int {
	group = append(group[:0], i)
	for tries := 3 * size; tries > 0 && len(group) < size; tries-- {
		j := pick(w, w.neighbours[pick(w, group)])
		if w.isSource(j) {
			j = pick(w, w.neighbours[j])
		}
		if !slices.Contains(group, j) {
			group = append(group, j)
		}
	}
	return group
}

// anchored reports whether a neighbour of operator i is placed.
func (w *walker) anchored(i int) bool {
	return slices.ContainsFunc(w.neighbours[i], func(j int) bool { return len(w.plan[j]) > 0 })
}

// grow places a share of operator i on any devices but except. It fills the device that looks best,
// then the next, and reports whether four were enough.
func (w *walker) grow(i int, share float64, except int) bool {
	w.estimate(i)
	forChecks := w.float() < 0.5 // whether to leave room for the checks
	for range 4 {
		v, fits := w.bestDevice(i, share, except, forChecks)
		if v < 0 {
			return false
		}
		if fits >= share-noise || w.Operators[i].Single || 0.3*w.float()*fits > share-fits {
			w.add(i, v, share) // if that is a little too much, settle makes room
			return true
		}
		w.add(i, v, fits)
		share -= fits
		except = v
	}
	return false
}

// estimate sets distance[v] to about what the edges of operator i cost for each
// share of it on device v. The largest send is taken to be a mean, weighted by share.
func (w *walker) estimate(i int) {
	distance := w.distance
	copy(distance, w.fromSources[i])
	tie := func(cost []float64, weight float64) {
		for v, c := range cost[:len(distance)] {
			distance[v] += weight * c
		}
		w.work += 2 + len(distance)/8
	}
	for _, e := range w.incident[i] {
		from, to := w.Edges[e].From, w.Edges[e].To
		sent := w.Edges[e].Sent
		switch {
		case from == i:
			for _, p := range w.plan[to] {
				tie(w.costTo[p.Device], sent*p.Share)
				distance[p.Device] -= 0.7 * w.Alpha // fewer links
			}
		case !w.isSource(from):
			for _, p := range w.plan[from] {
				tie(w.Cost[p.Device], sent*p.Share*p.Share)
				distance[p.Device] -= 1.4 * w.Alpha * p.Share
			}
		}
	}
}

// bestDevice returns the device that looks best for a share of operator i, and the share that fits there, or -1.
// Noise in proportion to the temperature makes the choice random.
func (w *walker) bestDevice(i int, share float64, except int, forChecks bool) (best int, fits float64) {
	op, n := &w.Operators[i], len(w.distance)
	w.work += 15 + n/3
	gumbel := w.gumbel[w.intN(len(w.gumbel)-n):][:n]
	best, lowest := -1, math.Inf(1)
	temperature := w.temperature / 2
	for v, distance := range w.distance {
		score := distance*share + temperature*gumbel[v]
		if score >= lowest || v == except || !op.Allowed[v] || w.Blocked != nil && w.cutOff(i, v) {
			continue
		}
		free := w.free[v]
		if forChecks {
			free = free.plus(-1, w.reserve[v])
		}
		holds := free.holds(op.Need)
		if holds < 0.02*share || holds < noise {
			continue
		}
		if holds < share && w.on(v)[i] == 0 {
			score += w.edgeCost * (0.6 + 1.6*(share-holds)) // for placing the rest
		}
		if score < lowest {
			best, fits, lowest = v, holds, score
		}
	}
	return best, fits
}
