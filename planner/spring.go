package planner

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	springStep = 0.1  // the paper's δ
	restForce  = 1.0  // an operator under less force than this is at rest
	maxSweeps  = 1000 // over all operators; only a very long chain reaches it
)

// spring is Algorithms 4 and 5. Devices become points whose distances are their
// costs, operators come to rest between their neighbours as if tied by springs,
// and each then fills the devices nearest to it.
func spring(_ context.Context, in *instance, opts Options) (*layout, error) {
	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	devices := vivaldi(in.Cost, in.talks, rng)
	operators := in.relaxSprings(devices, rng)
	l, err := in.placeAll(func(l *layout, i int) split {
		available, least := l.openings(i)
		return fillInTurn(nearestFirst(available, devices, operators[i]), least)
	})
	if err != nil {
		return nil, err
	}
	return better(l, l.relieveBottleneck(devices)), nil
}

// relaxSprings is Algorithm 4: it returns a point for each operator that is not a source.
func (in *instance) relaxSprings(devices []point, rng *rand.Rand) []point {
	at := make([]point, len(in.ops))
	for _, i := range in.movable {
		at[i] = devices[rng.IntN(len(devices))].plus(1, randomPoint(rng))
	}
	for range maxSweeps {
		moved := false
		for _, i := range in.movable {
			if force, stiffness := in.pull(i, at, devices); force.length() > restForce {
				// A step longer than 1/stiffness overshoots, and one twice as long diverges.
				at[i] = at[i].plus(min(springStep, 1/stiffness), force)
				moved = true
			}
		}
		if !moved {
			break
		}
	}
	return at
}

// pull returns the force on operator i and the summed stiffness of its springs.
// A spring is as stiff as the tuples that its sender sends along it for one; a source has one for each of its devices.
func (in *instance) pull(i int, at, devices []point) (force point, stiffness float64) {
	tie := func(to point, k float64) {
		force = force.plus(k, to.plus(-1, at[i]))
		stiffness += k
	}
	for _, parent := range in.ops[i].parents {
		op := &in.ops[parent]
		if !op.isSource() {
			tie(at[parent], in.sent(parent, i))
		}
		for _, p := range op.fixed {
			tie(devices[p.device], in.sent(parent, i))
		}
	}
	for _, child := range in.ops[i].children {
		tie(at[child], in.sent(i, child))
	}
	return force, stiffness
}

// nearestFirst sorts free shares by their devices' distance from a point.
func nearestFirst(available split, devices []point, from point) split {
	distance := func(p part) float64 { return devices[p.device].plus(-1, from).length() }
	slices.SortStableFunc(available, func(a, b part) int { return cmp.Compare(distance(a), distance(b)) })
	return available
}

// fillInTurn is Algorithm 5: each device in turn takes as much of the operator as its free share allows.
// If that leaves the last with less than least, the others give up the difference.
func fillInTurn(available split, least float64) split {
	var s split
	rest := 1.0
	for _, r := range available {
		if rest < epsilon {
			break
		}
		share := min(r.share, max(rest, least))
		s = append(s, part{r.device, share})
		rest -= share
	}
	for k := len(s) - 1; k >= 0 && rest < 0; k-- {
		spared := min(-rest, s[k].share-least)
		s[k].share -= spared
		rest += spared
	}
	if rest < -epsilon { // every part is already as small as least, so the last gets less
		s[len(s)-1].share += rest
	}
	return s.sorted()
}

// relieveBottleneck returns the layout after spring's closing move. It takes the costliest edge whose sender can
// be split, and shifts movedFraction of the slowest device's share to the devices nearest to that one.
func (l *layout) relieveBottleneck(devices []point) *layout {
	i, u, worst := -1, 0, 0.0
	for _, from := range l.movable {
		for _, to := range l.ops[from].children {
			if latency, slowest := l.edge(from, to); latency > worst && !l.ops[from].single {
				i, u, worst = from, slowest, latency
			}
		}
	}
	if i < 0 {
		return l
	}
	available := splitOver(len(l.Devices), 0, func(v int) float64 { return l.freeShare(i, v) }).with(u, 0)
	s := l.splits[i]
	offer := s.on(u) * movedFraction
	for _, r := range nearestFirst(available, devices, devices[u]) {
		if taken := min(offer, r.share); taken >= minShare {
			s = s.with(u, s.on(u)-taken).with(r.device, s.on(r.device)+taken)
			offer -= taken
		}
	}
	moved := l.clone()
	moved.set(i, s)
	return moved
}

const (
	vivaldiNeighbours = 10
	vivaldiRounds     = 200
	vivaldiGain       = 0.25 // how far one sample moves a point and its error estimate
)

type point struct{ x, y, z float64 }

// plus returns p + k × q.
func (p point) plus(k float64, q point) point { return point{p.x + k*q.x, p.y + k*q.y, p.z + k*q.z} }

func (p point) length() float64 { return math.Sqrt(p.x*p.x + p.y*p.y + p.z*p.z) }

// randomPoint returns a point of the unit cube around the origin.
func randomPoint(rng *rand.Rand) point {
	return point{rng.Float64() - 0.5, rng.Float64() - 0.5, rng.Float64() - 0.5}
}

// vivaldi gives each device a point, such that the distance between two is close
// to their cost (the mean of both directions). In each round, every device moves
// towards or away from a few random ones that it talks to: the less sure it is of its own
// point, and the surer they are of theirs, the further.
func vivaldi(cost [][]float64, talks func(u, v int) bool, rng *rand.Rand) []point {
	n := len(cost)
	at := make([]point, n)
	doubt := make([]float64, n) // running relative error, above 0 and at most 1
	neighbours := make([][]int, n)
	scale := meanCost(cost, talks)
	for u := range n {
		at[u] = point{}.plus(scale, randomPoint(rng))
		doubt[u] = 1
		for _, v := range rng.Perm(n) {
			if v != u && talks(u, v) && len(neighbours[u]) < vivaldiNeighbours {
				neighbours[u] = append(neighbours[u], v)
			}
		}
	}
	for range vivaldiRounds {
		for u := range n {
			for _, v := range neighbours[u] {
				away := at[u].plus(-1, at[v])
				have, want := away.length(), (cost[u][v]+cost[v][u])/2
				if have == 0 {
					continue // no direction to move in; other neighbours will part the two
				}
				gain := vivaldiGain * doubt[u] / (doubt[u] + doubt[v])
				miss := max(epsilon, math.Abs(want-have)/max(want, have))
				doubt[u] += gain * (miss - doubt[u])
				at[u] = at[u].plus(gain*(want-have)/have, away)
			}
		}
	}
	return at
}
