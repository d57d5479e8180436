package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fogstorm/planner/internal/packing"
	"fogstorm/planner/internal/slicex"
)

// Fit returns nil unless the problem is malformed or its job provably cannot
// fit. The error then has a line for each shortage: which resource is short,
// where, by how much, and the remedy. Or it names the operator that blocked
// links, or its being single, leave nowhere to run.
func (p *Problem) Fit() error {
	in, err := p.prepare()
	if err != nil {
		return err
	}
	if _, err := in.placeAll(evenSplit); !errors.Is(err, errNoFit) {
		return err
	}
	return nil // no plan was found, but nothing proves that there is none
}

// prepare returns the instance to plan, unless it is malformed or plainly cannot fit.
func (p *Problem) prepare() (*instance, error) {
	in, err := p.compile()
	if err != nil {
		return nil, err
	}
	if err := in.shortages(); err != nil {
		return nil, err
	}
	return in, in.explain(in.confineToReach())
}

func cannotFit(format string, args ...any) error {
	return fmt.Errorf("the job cannot fit: "+format, args...)
}

// shortages reports what adding up needs and capacities can prove.
func (in *instance) shortages() error {
	l := in.sourceLayout()
	has := sumResources(in.Devices, func(d Device) Resources { return d.Resources })
	errs := append(l.sourceShortages(), in.shortOf(has, in.totalNeed(), "the fleet is short of %[1]s by %[2]s: "+
		"its devices offer %[3]s, against %[4]s for the job; add devices, give them more %[1]s, or lighten the job")...)
	var seen [][]bool
	for _, i := range in.movable {
		allowed := in.ops[i].allowed
		switch {
		case !slices.Contains(allowed, true):
			errs = append(errs, cannotFit("%s is allowed on no device; allow it at least one", in.ops[i].name))
		case slices.Contains(allowed, false) && !slices.ContainsFunc(seen, func(s []bool) bool { return slices.Equal(s, allowed) }):
			seen = append(seen, allowed)
			errs = append(errs, l.confinedShortages(allowed)...)
		}
	}
	return in.explain(errors.Join(errs...))
}

// explain adds to a shortage, if there is one, the assumptions under which it was found.
func (in *instance) explain(shortage error) error {
	if shortage != nil && slices.ContainsFunc(in.Operators, func(o Operator) bool { return o.Place != "" }) {
		shortage = fmt.Errorf("%w\n(with the sources where their place puts them; other shares for them may fit)", shortage)
	}
	if shortage == nil || !in.fromScenario {
		return shortage
	}
	return fmt.Errorf("%w\n(a device offers what its cpu and memory leave after Storm's own use and some headroom)", shortage)
}

// sourceShortages reports the devices that cannot hold their share of the
// sources. Only the sources are placed in l.
func (l *layout) sourceShortages() (errs []error) {
	for u, d := range l.Devices {
		for _, r := range l.Units.resources() {
			short, has := -r.of(l.free[u]), r.of(d.Resources)
			if short <= tolerance {
				continue
			}
			names := l.names(slicex.Filter(l.sources, func(i int) bool { return l.splits[i].on(u) > 0 }))
			remedy := "put less of the sources there"
			if q := l.Quality; q != nil && q.Share != nil && *q.Share > 0 {
				names = append(names, "the checks on "+percent(*q.Share)+" of the readings")
				remedy += ", or check a smaller share"
			}
			errs = append(errs, cannotFit("%s is short of %s by %s: it offers %s, against %s for its share of %s; give it more %s, or %s",
				d.Name, r.name, r.amount(short), r.amount(has), r.amount(has+short), list(names), r.name, remedy))
		}
	}
	return errs
}

// shortOf returns an error for each resource of which less is had than needed. The arguments of
// the format are the resource, the shortage, what is had, what is needed, and then the given ones.
func (in *instance) shortOf(has, need Resources, format string, more ...any) (errs []error) {
	for _, r := range in.Units.resources() {
		if short := r.of(need) - r.of(has); short > tolerance {
			args := []any{r.name, r.amount(short), r.amount(r.of(has)), r.amount(r.of(need))}
			errs = append(errs, cannotFit(format, append(args, more...)...))
		}
	}
	return errs
}

func (in *instance) totalNeed() Resources {
	return sumResources(in.ops, func(op operator) Resources { return op.need })
}

// confinedShortages compares what the sources leave of some devices with the
// need of the operators that may run nowhere else.
func (l *layout) confinedShortages(within []bool) []error {
	outside := func(u int) bool { return !within[u] }
	devices := marked(within)
	operators := slicex.Filter(l.movable, func(i int) bool { return !slices.ContainsFunc(marked(l.ops[i].allowed), outside) })
	has := sumResources(devices, func(u int) Resources { return l.free[u].atLeastZero() })
	need := sumResources(operators, func(i int) Resources { return l.ops[i].need })
	return l.shortOf(has, need, "the devices allowed to %[5]s (%[6]s) are short of %[1]s by %[2]s: "+
		"they have %[3]s free, against a need of %[4]s; allow more devices, or give these more %[1]s",
		list(l.names(operators)), list(slicex.Map(devices, func(u int) string { return l.Devices[u].Name })))
}

// list writes "a, b and c", and shortens a long list. It needs at least one name.
func list(names []string) string {
	const most = 6
	switch last := len(names) - 1; {
	case last == 0:
		return names[0]
	case last < most:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// errNoFit says that no plan was found, although it is not proven that none exists.
var errNoFit = errors.New("found no room for every operator; add capacity, or allow the operators more devices")

// pack returns some feasible layout, whatever its latency. It finds the least
// capacity that must be added for the job to fit, by a linear program; if that
// is not zero, the error says what to add and where.
func (in *instance) pack() (*layout, error) {
	l, err := in.packed()
	if err != nil {
		return nil, err
	}
	return l.clone(), nil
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

// findPacking does the work of pack.
func (in *instance) findPacking() (*layout, error) {
	if !in.restricted() {
		return in.solvePacking()
	}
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
