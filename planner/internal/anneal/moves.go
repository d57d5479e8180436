package anneal

import (
	"math/bits"
	"math/rand/v2"
)

// A walker makes random moves on a state.
type walker struct {
	*state
	rng   rand.PCG
	parts []Part // scratch
}

// intN and float draw straight from the generator: through rand.Rand's
// interface, drawing takes a fifth of the search's time.
func (w *walker) intN(n int) int {
	high, _ := bits.Mul64(w.rng.Uint64(), uint64(n))
	return int(high)
}

func (w *walker) float() float64 { return float64(w.rng.Uint64()>>11) / (1 << 53) }

func pick[T any](w *walker, from []T) T { return from[w.intN(len(from))] }

// propose makes a move that starts with operator i, and reports whether it
// changed the plan and left it feasible.
func (w *walker) propose(i int) bool {
	w.work += moveWork
	switch draw := w.intN(100); {
	case draw < pRelocate:
		w.relocate(i)
	case draw < pPair:
		w.relocate(i)
		if j := pick(w, w.neighbours[i]); !w.isSource(j) {
			w.relocate(j)
		}
	case draw < pGroup:
		w.relocateAll(i)
	case draw < pOpen:
		w.open(i)
	case draw < pClose:
		w.close(i)
	case draw < pAdopt:
		w.adopt(i)
	default:
		w.rebalance(i)
	}
	return len(w.movedOps) > 0 && w.settle()
}

// candidate returns a device that operator i might do well on, other than not, or
// -1. Most are, or are near, a device of the operator or of its neighbours.
func (w *walker) candidate(i, not int) int {
	for range 4 {
		var v int
		if draw := w.intN(100); draw < pUniform {
			v = w.intN(len(w.free))
		} else {
			j := i
			if k := w.intN(len(w.neighbours[i]) + 1); k > 0 {
				j = w.neighbours[i][k-1]
			}
			v = pick(w, w.plan[j]).Device
			if near := w.near[v]; len(near) > 0 && (j == i || draw >= pSame) {
				x := w.float()
				v = near[int(x*x*float64(min(len(near), nearN)))]
			}
		}
		if v != not && w.Operators[i].Allowed[v] {
			return v
		}
	}
	return -1
}

// relocate moves one part of operator i to another device.
func (w *walker) relocate(i int) {
	p := pick(w, w.plan[i])
	if v := w.candidate(i, p.Device); v >= 0 {
		w.shift(i, p.Device, v, p.Share)
	}
}

// relocateAll moves everything that may move from one of operator i's devices to another.
func (w *walker) relocateAll(i int) {
	u := pick(w, w.plan[i]).Device
	v := w.candidate(i, u)
	if v < 0 {
		return
	}
	swap := w.intN(2) == 0
	for j, share := range w.on(u) {
		back := w.on(v)[j]
		if share > 0 && w.Operators[j].Allowed[v] {
			w.shift(j, u, v, share)
		}
		if swap && back > 0 && w.Operators[j].Allowed[u] {
			w.shift(j, v, u, back)
		}
	}
}

// open gives another device some of every part of operator i.
func (w *walker) open(i int) {
	v := w.candidate(i, -1)
	if v < 0 {
		return
	}
	fraction := (0.4 + 1.2*w.float()) / float64(len(w.plan[i])+1)
	w.parts = append(w.parts[:0], w.plan[i]...)
	for _, p := range w.parts {
		if p.Device != v {
			w.shift(i, p.Device, v, fraction*p.Share)
		}
	}
}

// close spreads one part of operator i over the others.
func (w *walker) close(i int) {
	w.parts = append(w.parts[:0], w.plan[i]...)
	gone := pick(w, w.parts)
	last := len(w.parts) - 1
	for _, p := range w.parts {
		if p.Device != gone.Device {
			w.shift(i, gone.Device, p.Device, w.on(gone.Device)[i]/float64(last))
			last--
		}
	}
}

// adopt gives operator i the parts of one that is one or two edges away, which
// may take those of i in return.
func (w *walker) adopt(i int) {
	j := pick(w, w.neighbours[i])
	if w.intN(3) == 0 {
		j = pick(w, w.neighbours[j])
	}
	if j == i || len(w.plan[j]) > len(w.plan[i])+3 {
		return
	}
	if w.assign(i, w.plan[j]) && !w.isSource(j) && w.intN(2) == 0 {
		w.assign(j, w.oldPlan[i])
	}
}

// assign replaces operator i's parts, if it is allowed on all of the new ones.
func (w *walker) assign(i int, parts []Part) bool {
	for _, p := range parts {
		if !w.Operators[i].Allowed[p.Device] {
			return false
		}
	}
	for len(w.plan[i]) > 0 {
		p := w.plan[i][0]
		w.add(i, p.Device, -p.Share)
	}
	for _, p := range parts {
		w.add(i, p.Device, p.Share)
	}
	return true
}

// rebalance moves a share, more often a small one, between two parts of operator i.
func (w *walker) rebalance(i int) {
	from := pick(w, w.plan[i]).Device
	if to := w.other(i, from); to >= 0 {
		x := w.float()
		w.shift(i, from, to, 0.002+0.3*x*x)
	}
}

// other returns one of operator i's devices that is not u, which is one, or -1.
func (w *walker) other(i, u int) int {
	parts := w.plan[i]
	last := len(parts) - 1
	if last == 0 {
		return -1
	}
	if v := parts[w.intN(last)].Device; v != u {
		return v
	}
	return parts[last].Device
}

// settle moves shares off the devices that the move overloaded, and reports
// whether all then fits. Good plans fill their devices, so few moves fit as they are.
func (w *walker) settle() bool {
	pushes := 0
	for k := 0; k < len(w.movedDevices); k++ {
		u := w.movedDevices[k].device
		if !w.overloaded(u) {
			continue
		}
		i := w.drain(u)
		if !w.overloaded(u) {
			continue
		}
		if pushes++; i < 0 || pushes > maxPushes {
			return false
		}
		// Push the excess on, to a device that must then make room in its turn.
		v := w.other(i, u)
		if v < 0 || w.intN(100) < pSpill {
			if v = w.candidate(i, u); v < 0 {
				return false
			}
		}
		w.shift(i, u, v, max(-w.room(i, u), w.on(u)[i]*w.float()*spillMore))
		k = -1
	}
	return true
}

// drain moves the excess of device u to where its operators have parts and room.
// It returns one of the operators still there, or -1.
func (w *walker) drain(u int) (resident int) {
	shares := w.on(u)
	w.work += drainWork + len(shares)/2
	resident = -1
	i, count := w.intN(len(shares)), 0
	for range shares {
		if i++; i == len(shares) {
			i = 0
		}
		if shares[i] == 0 {
			continue
		}
		for k := len(w.plan[i]) - 1; k >= 0 && shares[i] > 0; k-- {
			if v := w.plan[i][k].Device; v != u {
				if share := min(-w.room(i, u), w.room(i, v)); share > noise {
					w.shift(i, u, v, share)
				}
			}
		}
		if !w.overloaded(u) {
			return -1
		}
		if shares[i] > 0 && w.room(i, u) < -noise {
			if count++; count == 1 || w.intN(count) == 0 {
				resident = i
			}
		}
	}
	return resident
}
