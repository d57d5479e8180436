package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"fogstorm/planner/internal/packing"
	"fogstorm/planner/internal/slicex"
)

// errNoFit says that no plan was found, although it is not proven that none exists.
var errNoFit = errors.New("found no room for every operator; add capacity, or allow the operators more devices")

// pack returns some feasible layout, whatever its latency. It finds the least
// capacity that must be added for the job to fit, by a linear program; if that
// is not zero, the error says what to add and where.
func (in *instance) pack() (*layout, error) {
	switch {
	case in.packed != nil || in.packErr != nil:
	case in.restricted():
		in.packed, in.packErr = in.packWithin()
	default:
		in.packed, in.packErr = in.solvePacking()
	}
	if in.packErr != nil {
		return nil, in.packErr
	}
	return in.packed.clone(), nil
}

// solvePacking is pack for capacities and allowed devices alone. It ignores blocked links and single operators.
func (in *instance) solvePacking() (*layout, error) {
	l := in.sourceLayout()
	if len(in.movable) == 0 {
		return l, nil
	}
	x, err := packing.Solve(l.packingProgram())
	if err != nil {
		return nil, errNoFit
	}

	var additions []string
	total := in.totalNeed()
	for _, r := range in.Units.resources() {
		for u, d := range in.Devices {
			if short := x[u] * r.of(total); short > tolerance {
				additions = append(additions, fmt.Sprintf("%s on %s by %s", r.name, d.Name, r.amount(short)))
			}
		}
		x = x[len(in.Devices):]
	}
	if len(additions) > 0 {
		return nil, in.explain(cannotFit("no plan gives every operator both its CPU and its memory on devices that it may use; "+
			"the closest plan is short of %s; add that, or allow the operators more devices", list(additions)))
	}
	for _, i := range in.movable {
		s := splitOver(len(in.Devices), epsilon, func(u int) float64 { return x[u] })
		if in.ops[i].single {
			s = s.rounded()
		}
		l.set(i, s)
		x = x[len(in.Devices):]
	}
	return l, nil
}

// packingProgram returns pack's linear program, for a layout of the sources alone. Its
// columns are what is added to each resource on each device, then each operator on each device.
func (l *layout) packingProgram() (limits []packing.Pair, operators int, columns []packing.Column) {
	// Resources count in the job's whole need, which weighs CPU and RAM alike. To
	// add all of both then costs 2, so at a worth of 3 every operator is placed in full.
	const worth = 3
	total := l.totalNeed()
	scaled := func(r Resources) packing.Pair {
		return packing.Pair{max(0, r.CPU) / cmp.Or(total.CPU, 1), max(0, r.RAM) / cmp.Or(total.RAM, 1)}
	}
	for _, use := range []packing.Pair{{-1, 0}, {0, -1}} {
		for u := range l.Devices {
			columns = append(columns, packing.Column{Device: u, Operator: packing.None, Use: use, Value: -1})
		}
	}
	for k, i := range l.movable {
		for u, allowed := range l.ops[i].allowed {
			column := packing.Column{Device: packing.None, Operator: packing.None}
			if allowed {
				column = packing.Column{Device: u, Operator: k, Use: scaled(l.ops[i].need), Value: worth}
			}
			columns = append(columns, column)
		}
	}
	return slicex.Map(l.free, scaled), len(l.movable), columns
}

// packingCells bounds a restricted packing, by the summed sizes (operators × devices) of its nodes.
const packingCells = 200_000

// A packingSearch finds a layout that needs no blocked link and splits no single
// operator. Where a linear program's packing does either, it branches on whether
// that operator uses that device.
type packingSearch struct {
	nodes      int  // how many more it may visit
	incomplete bool // some plans were neither found nor ruled out
}

// packWithin is pack for a restricted instance.
func (in *instance) packWithin() (*layout, error) {
	s := packingSearch{nodes: max(50, packingCells/(len(in.ops)*len(in.Devices)))}
	if l := s.explore(in.copy()); l != nil {
		l.instance = in
		return l, nil
	}
	if _, err := in.solvePacking(); err != nil {
		return nil, err
	}
	var limits []string
	if in.blocked != nil {
		limits = append(limits, "avoids the blocked links")
	}
	if singles := in.names(slicex.Where(in.ops, func(op operator) bool { return op.single })); singles != nil {
		limits = append(limits, "keeps "+list(singles)+" unsplit")
	}
	if s.incomplete {
		return nil, errors.Join(errNoFit, errors.New("(the search for a plan that "+list(limits)+" was cut short)"))
	}
	return nil, in.explain(cannotFit("every operator has somewhere to run, but no plan that %s has room for all at once; "+
		"add capacity, or allow the operators more devices", list(limits)))
}

// copy returns an instance whose operators' allowed devices can be changed.
func (in *instance) copy() *instance {
	c := *in
	c.ops = slices.Clone(in.ops)
	for i := range c.ops {
		c.ops[i].allowed = slices.Clone(in.ops[i].allowed)
	}
	return &c
}

// explore returns a feasible layout of an instance, which it changes, or nil.
func (s *packingSearch) explore(in *instance) *layout {
	s.nodes--
	if s.nodes < 0 {
		s.incomplete = true
		return nil
	}
	r := in.newReach()
	if r.stranded() >= 0 {
		return nil
	}
	r.confine()
	if l := in.sourceLayout(); l.placeEach(in.singlesFirst(), fewestDevices) {
		return l
	}
	l, err := in.solvePacking()
	if err != nil {
		s.incomplete = s.incomplete || errors.Is(err, errNoFit)
		return nil
	}
	i, u := l.largestOffender()
	if i < 0 {
		return l
	}
	using := in.copy()
	for v := range in.Devices {
		if in.ops[i].single && v != u {
			using.ops[i].allowed[v] = false
		}
		for _, j := range in.ops[i].neighbours {
			using.ops[j].allowed[v] = using.ops[j].allowed[v] && in.talks(u, v)
		}
	}
	if l := s.explore(using); l != nil {
		return l
	}
	in.ops[i].allowed[u] = false
	return s.explore(in)
}

// singlesFirst returns the movable operators, with the single ones at the front and the largest of those first.
func (in *instance) singlesFirst() []int {
	total := in.totalNeed()
	size := func(i int) float64 {
		if op := &in.ops[i]; op.single {
			return op.need.CPU/cmp.Or(total.CPU, 1) + op.need.RAM/cmp.Or(total.RAM, 1)
		}
		return -1
	}
	return slices.SortedStableFunc(slices.Values(in.movable), func(a, b int) int { return cmp.Compare(size(b), size(a)) })
}

// fewestDevices fills the largest free shares first, which leaves operator i's neighbours the most devices that they can reach.
func fewestDevices(l *layout, i int) split {
	available, least := l.openings(i)
	return fillInTurn(available.largestFirst(), least)
}

// largestOffender returns the largest part that needs a blocked link or belongs to
// a single operator that is split. The operator is -1 if there is no such part.
func (l *layout) largestOffender() (operator, device int) {
	operator, most := -1, 0.0
	for _, i := range l.movable {
		for _, p := range l.splits[i] {
			if _, _, cut := l.unreachable(i, p.device); p.share > most && (cut || l.ops[i].single && len(l.splits[i]) > 1) {
				operator, device, most = i, p.device, p.share
			}
		}
	}
	return operator, device
}
