package anneal

// propose makes a random move that starts with operator i. It reports whether the move changed the plan and left
// every operator placed. Devices may be overloaded.
func (w *walker) propose(i int) bool {
	w.work += 15
	switch percent := w.intN(100); {
	case percent < 21:
		return w.regrow(i)
	case percent < 40:
		return w.regrowPart(i)
	case percent < 61:
		w.relocate(i)
	case percent < 66:
		w.relocate(i)
		if j := pick(w, w.neighbours[i]); !w.isSource(j) {
			w.relocate(j)
		}
	case percent < 70:
		w.relocate(i)
		if j := pick(w, w.neighbours[i]); !w.isSource(j) {
			w.assign(j, w.plan[i])
		}
	case percent < 77:
		w.relocateAll(i)
	case percent < 81:
		if v := w.candidate(i, -1, 0.6, w.Capacity); v >= 0 {
			w.assign(i, []Part{{v, 1}})
		}
	case percent < 86:
		w.open(i)
	case percent < 90:
		w.close(i, pick(w, w.plan[i]).Device)
	case percent < 94:
		w.adopt(i)
	default:
		w.rebalance(i)
	}
	return len(w.movedOps) > 0
}

// candidate returns a promising device for a share of operator i, or -1. It never returns the device except.
// Most candidates are devices of the operator or of its neighbours, or are near those. A device
// whose entry in space holds less than the share is returned less often.
func (w *walker) candidate(i, except int, share float64, space []Resources) int {
	for range 4 {
		w.work += 4
		var v int
		if percent := w.intN(100); percent < 10 {
			v = w.intN(len(space))
		} else {
			j := i
			if k := w.intN(len(w.neighbours[i]) + 1); k > 0 {
				j = w.neighbours[i][k-1]
			}
			v = pick(w, w.plan[j]).Device
			if near := w.near[v]; len(near) > 0 && (j == i || percent >= 35) {
				x := w.float()
				v = near[int(x*x*float64(len(near)))]
			}
		}
		if v != except && w.Operators[i].Allowed[v] && space[v].holds(w.Operators[i].Need) >= share*w.float() {
			return v
		}
	}
	return -1
}

// relocate moves one part of operator i to another device.
func (w *walker) relocate(i int) {
	p := pick(w, w.plan[i])
	if v := w.candidate(i, p.Device, p.Share, w.Capacity); v >= 0 {
		w.shift(i, p.Device, v, p.Share)
	}
}

// relocateAll moves everything that may move from one of operator i's devices to another.
func (w *walker) relocateAll(i int) {
	u := pick(w, w.plan[i]).Device
	v := w.candidate(i, u, 0.7*w.on(u)[i], w.Capacity)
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
	v := w.candidate(i, -1, 0.4, w.free)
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

// close spreads operator i's part on device u over its other parts.
func (w *walker) close(i, u int) {
	w.parts = append(w.parts[:0], w.plan[i]...)
	last := len(w.parts) - 1
	for _, p := range w.parts {
		if p.Device != u {
			w.shift(i, u, p.Device, w.on(u)[i]/float64(last))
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

// assign replaces operator i's parts, if it may have the new ones.
func (w *walker) assign(i int, parts []Part) bool {
	if len(parts) > 1 && w.Operators[i].Single {
		return false
	}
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

// other returns one of operator i's devices that is not u, or -1.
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
	const maxPushes = 4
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
		pushes++
		if i < 0 || pushes > maxPushes {
			return false
		}
		// Push the excess on, to a device that must then make room in its turn.
		v := w.other(i, u)
		if v < 0 || w.float() < 0.7 {
			v = w.candidate(i, u, -2.5*w.freeShare(i, u), w.free)
			if v < 0 {
				return false
			}
		}
		w.shift(i, u, v, max(-w.freeShare(i, u), 0.4*w.float()*w.on(u)[i]))
		k = -1 // and look at every device again
	}
	return true
}

// drain moves the excess of device u to devices where its operators already have parts and free capacity.
// If u is still overloaded, it returns one of the operators there. Otherwise, or if none can help, it returns -1.
func (w *walker) drain(u int) (resident int) {
	shares := w.on(u)
	w.work += 20 + len(shares)/2
	resident = -1
	i, count := w.intN(len(shares)), 0
	for range shares {
		i++
		if i == len(shares) {
			i = 0
		}
		if shares[i] == 0 {
			continue
		}
		for k := len(w.plan[i]) - 1; k >= 0 && shares[i] > 0; k-- {
			if v := w.plan[i][k].Device; v != u {
				if share := min(-w.freeShare(i, u), w.freeShare(i, v)); share > noise {
					w.shift(i, u, v, share)
				}
			}
		}
		if !w.overloaded(u) {
			return -1
		}
		if shares[i] > 0 && w.freeShare(i, u) < -noise {
			count++
			if count == 1 || w.intN(count) == 0 {
				resident = i
			}
		}
	}
	return resident
}
