package planner

import (
	"fmt"
	"slices"
	"strings"

	"fogstorm/planner/internal/slicex"
)

// Every instance of an operator connects to every instance of its successors. So no device
// of an operator may be blocked from any device of a parent or a child, however small the shares.

func (in *instance) talks(u, v int) bool { return in.blocked == nil || !in.blocked[u][v] }

const (
	receiver = -1 // stands, in place of an operator, for the device that results are delivered to
	anywhere = -1 // stands, in place of a device, for one that can reach all others
)

// restricted reports whether blocked links or single operators constrain a plan, beyond capacities and allowed devices.
func (in *instance) restricted() bool {
	return in.blocked != nil || slices.ContainsFunc(in.ops, func(op operator) bool { return op.single })
}

// unreachable finds a neighbour j of operator i, or the receiver, that runs on a device v which device u is blocked from.
// Neighbours that are not placed do not count.
func (l *layout) unreachable(i, u int) (j, v int, found bool) {
	if l.blocked == nil {
		return 0, 0, false
	}
	op := &l.ops[i]
	if op.deliver >= 0 && l.blocked[u][op.deliver] {
		return receiver, op.deliver, true
	}
	for _, j := range op.neighbours {
		for _, p := range l.splits[j] {
			if l.blocked[u][p.device] {
				return j, p.device, true
			}
		}
	}
	return 0, 0, false
}

// describe names operator j, or the receiver, on device v.
func (in *instance) describe(j, v int) string {
	if j == receiver {
		return "the receiver of its results on " + in.Devices[v].Name
	}
	return in.ops[j].name + " on " + in.Devices[v].Name
}

// restrictionErrors describes each single operator that is split, and each operator that needs a blocked link.
func (l *layout) restrictionErrors() []string {
	var found []string
	for i, op := range l.ops {
		if op.single && len(l.splits[i]) > 1 {
			found = append(found, fmt.Sprintf("%s cannot be split, and runs on %d devices", op.name, len(l.splits[i])))
		}
		for _, p := range l.splits[i] {
			// A blocked link between two operators is seen from both, and is reported for the earlier one.
			if j, v, cut := l.unreachable(i, p.device); cut && (j == receiver || j > i) {
				from, to := l.describe(i, p.device), l.describe(j, v)
				found = append(found, fmt.Sprintf("%s cannot reach %s, as that link is blocked", from, to))
				break
			}
		}
	}
	return found
}

// A reach says where each operator may still run, given the sources and the blocked links.
type reach struct {
	*layout               // of the sources alone
	available [][]float64 // by operator and device: the share that may still run there
	cutFrom   [][]int     // by operator and device: 1 + the neighbour that ruled the device out, or 0
}

// newReach rules out, until nothing changes, each device from which an operator cannot
// reach enough capacity for one of its neighbours. No feasible plan is lost.
func (in *instance) newReach() *reach {
	m, n := len(in.ops), len(in.Devices)
	r := &reach{layout: in.sourceLayout(), available: make([][]float64, m), cutFrom: slicex.Grid[int](m, n)}
	for _, i := range in.movable {
		r.available[i] = slicex.Times(n, func(u int) float64 { return r.freeShare(i, u) })
	}
	// Stop at the first operator that no longer fits. It is the cause, and its neighbours would only follow.
	for changed := in.blocked != nil && r.stranded() < 0; changed; {
		changed = false
		for _, i := range in.movable {
			changed = r.revise(i) || changed
			if !r.fits(i, anywhere) {
				return r
			}
		}
	}
	return r
}

// usable returns, by device, whether operator i may still run there.
func (r *reach) usable(i int) []bool {
	return slicex.Map(r.available[i], func(share float64) bool { return share > 0 })
}

// revise rules out the devices of operator i from which a neighbour does not fit, and reports whether there were any.
func (r *reach) revise(i int) (changed bool) {
	for _, j := range r.ops[i].neighbours {
		for u, fits := range r.available[i] {
			if fits > 0 && !r.ops[j].isSource() && !r.fits(j, u) {
				r.available[i][u] = 0
				r.cutFrom[i][u] = 1 + j
				changed = true
			}
		}
	}
	return changed
}

// fits reports whether the devices that can be reached from the given one can hold operator i together.
func (r *reach) fits(i, from int) bool {
	total := 0.0
	for v, fits := range r.available[i] {
		if from == anywhere || r.talks(from, v) {
			total += fits
			if total >= 1-tolerance {
				return true
			}
		}
	}
	return false
}

// stranded returns an operator that no longer fits on its devices, or -1.
func (r *reach) stranded() int {
	if k := slices.IndexFunc(r.movable, func(i int) bool { return !r.fits(i, anywhere) }); k >= 0 {
		return r.movable[k]
	}
	return -1
}

// confine allows each operator only the devices that are left to it.
func (r *reach) confine() {
	for _, i := range r.movable {
		r.ops[i].allowed = r.usable(i)
	}
}

// whyStranded says, for each device that operator i is allowed, what keeps it off.
func (r *reach) whyStranded(i int) error {
	op := &r.ops[i]
	remedy := "allow it more devices, or give these more CPU or memory"
	var causes []string
	devices := map[string][]string{}
	for _, u := range marked(op.allowed) {
		j, v, cut := r.unreachable(i, u)
		cause := "there is too little room for it"
		switch {
		case cut:
			cause = "it is blocked from " + r.describe(j, v)
		case r.cutFrom[i][u] > 0:
			cause = "it is blocked from the devices that " + r.ops[r.cutFrom[i][u]-1].name + " needs"
		case op.single:
			cause = "it does not fit whole, and it cannot be split"
		}
		if cut || r.cutFrom[i][u] > 0 {
			remedy = "open a link, or add a device that both ends can reach"
		}
		if devices[cause] == nil {
			causes = append(causes, cause)
		}
		devices[cause] = append(devices[cause], r.Devices[u].Name)
	}
	const most = 4
	for k, cause := range causes {
		causes[k] = "on " + list(devices[cause]) + " " + cause
	}
	if len(causes) > most {
		causes = append(causes[:most], "and so on")
	}
	return cannotFit("%s has nowhere to run: %s; %s", op.name, strings.Join(causes, "; "), remedy)
}

// confineToReach takes from each operator the devices that no plan can give it, because of blocked
// links or because it is single. It fails if an operator then no longer fits.
func (in *instance) confineToReach() error {
	if !in.restricted() {
		return nil
	}
	r := in.newReach()
	if broken := r.restrictionErrors(); len(broken) > 0 { // only a source that delivers its results can be blocked so early
		return cannotFit("%s; open it, or deliver elsewhere", broken[0])
	}
	if i := r.stranded(); i >= 0 {
		return r.whyStranded(i)
	}
	r.confine()
	return nil
}
