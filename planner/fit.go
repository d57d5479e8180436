package planner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
	errs := append(l.sourceShortages(), in.fleetShortages()...)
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

func (in *instance) fleetShortages() []error {
	has := sumResources(in.Devices, func(d Device) Resources { return d.Resources })
	return in.shortOf(has, in.totalNeed(), "the fleet is short of %[1]s by %[2]s: its devices offer %[3]s, against %[4]s for the job; "+
		"add devices, give them more %[1]s, or lighten the job")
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
