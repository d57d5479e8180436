package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
)

const (
	tolerance = 1e-6  // the amount by which a feasible plan may miss a sum or exceed a capacity
	epsilon   = 1e-9  // a share, or a relative gain, below this is numerical noise
	roundoff  = 1e-12 // relative error that a few additions leave

	defaultThreshold = 0.9
)

// An instance is a Problem that has been checked, with indexes in place of
// names. Operators and devices keep their positions.
type instance struct {
	*Problem
	ops       []operator
	order     []int // every operator, each after its parents
	sources   []int // in the Problem's order
	movable   []int // order without the sources
	deviceAt  map[string]int
	blocked   [][]bool // by device and device, both ways; nil if no pair is
	threshold float64
	packed    *layout // what pack found, which takes seconds on a large fleet
	packErr   error   // why pack found nothing
}

type operator struct {
	name              string
	parents, children []int
	neighbours        []int // parents and children
	single            bool
	deliver           int // a device, or -1
	selectivity       float64
	takes             []float64 // by operator: tuples in for each that it emits; nil if all are 1
	need              Resources // for a source, with the checks that Quality.Share fixes
	allowed           []bool    // by device
	fixed             split     // sources only
	check             Resources // sources only: need of checking all of its data
	trust             float64   // sources only: weight in DQ
}

func (o *operator) isSource() bool { return len(o.parents) == 0 }

// sent returns the tuples that operator i sends to its child j, for each that it gets.
func (in *instance) sent(i, j int) float64 {
	if takes := in.ops[j].takes; takes != nil {
		return in.ops[i].selectivity * takes[i]
	}
	return in.ops[i].selectivity
}

// compile checks the problem and indexes it.
func (p *Problem) compile() (*instance, error) {
	in := &instance{Problem: p, threshold: cmp.Or(p.Threshold, defaultThreshold)}
	for _, step := range []func() error{
		in.checkWeights, in.indexDevices, in.indexBlocked, in.indexOperators, in.sortOperators, in.checkMagnitude, in.checkTrust,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	in.placeSources()
	return in, nil
}

func (in *instance) checkWeights() error {
	q := in.Quality
	switch {
	case !isAmount(in.Alpha) || !isAmount(in.Beta):
		return fmt.Errorf("alpha is %v and beta is %v; both must be 0 or more", in.Alpha, in.Beta)
	case !isAmount(in.Threshold) || in.Threshold > 1:
		return fmt.Errorf("threshold is %v; it must be from 0 to 1, where 0 stands for %v", in.Threshold, defaultThreshold)
	case q != nil && !q.valid():
		return errors.New("the cpu and ram of quality must be 0 or more")
	case q != nil && q.Share != nil && (!isAmount(*q.Share) || *q.Share > 1):
		return fmt.Errorf("the share checked is %v; it must be from 0 to 1", *q.Share)
	}
	return nil
}

// checkMagnitude refuses numbers whose sums and products could overflow.
func (in *instance) checkMagnitude() error {
	const limit = 1e100
	largest := max(in.Alpha, in.Beta)
	for u, d := range in.Devices {
		largest = max(largest, d.CPU, d.RAM, slices.Max(in.Cost[u]))
	}
	for j, op := range in.ops {
		largest = max(largest, op.selectivity, op.trust, op.need.CPU, op.need.RAM, op.check.CPU, op.check.RAM)
		for _, i := range op.parents {
			largest = max(largest, in.sent(i, j))
		}
	}
	if largest > limit {
		return fmt.Errorf("the number %g is too large to compute with; keep all below %g", largest, limit)
	}
	return nil
}

func (in *instance) indexDevices() error {
	n := len(in.Devices)
	if n == 0 {
		return errors.New("the problem has no devices")
	}
	if len(in.Cost) != n {
		return fmt.Errorf("cost has %d rows for %d devices", len(in.Cost), n)
	}
	in.deviceAt = make(map[string]int, n)
	for u, d := range in.Devices {
		_, taken := in.deviceAt[d.Name]
		switch {
		case taken:
			return fmt.Errorf("two devices are named %q", d.Name)
		case !d.valid():
			return fmt.Errorf("device %q: cpu and ram must be 0 or more", d.Name)
		case len(in.Cost[u]) != n:
			return fmt.Errorf("device %q: its row of cost has %d entries for %d devices", d.Name, len(in.Cost[u]), n)
		case slices.ContainsFunc(in.Cost[u], func(c float64) bool { return !isAmount(c) }):
			return fmt.Errorf("device %q: its costs must be finite, and 0 or more", d.Name)
		}
		in.deviceAt[d.Name] = u
	}
	return nil
}

func (in *instance) indexOperators() error {
	if len(in.Operators) == 0 {
		return errors.New("the problem has no operators")
	}
	at := make(map[string]int, len(in.Operators))
	for i, o := range in.Operators {
		if _, taken := at[o.Name]; taken {
			return fmt.Errorf("two operators are named %q", o.Name)
		}
		at[o.Name] = i
		op, err := in.newOperator(o)
		if err != nil {
			return fmt.Errorf("operator %q: %w", o.Name, err)
		}
		in.ops = append(in.ops, op)
	}
	for j, o := range in.Operators {
		for _, input := range o.Inputs {
			i, known := at[input]
			if !known {
				return fmt.Errorf("operator %q: unknown input %q", o.Name, input)
			}
			if slices.Contains(in.ops[j].parents, i) {
				continue
			}
			in.ops[j].parents = append(in.ops[j].parents, i)
			in.ops[i].children = append(in.ops[i].children, j)
			in.ops[i].neighbours = append(in.ops[i].neighbours, j)
			in.ops[j].neighbours = append(in.ops[j].neighbours, i)
		}
		if len(o.Takes) == 0 {
			continue
		}
		if err := checkTakes(o.Inputs, o.Takes); err != nil {
			return fmt.Errorf("operator %q: %w", o.Name, err)
		}
		in.ops[j].takes = slices.Repeat([]float64{1}, len(in.ops))
		for input, takes := range o.Takes {
			in.ops[j].takes[at[input]] = takes
		}
	}
	return nil
}

func checkTakes(inputs []string, takes map[string]float64) error {
	for _, input := range slices.Sorted(maps.Keys(takes)) {
		if !slices.Contains(inputs, input) {
			return fmt.Errorf("takes names %q, which is not one of its inputs", input)
		}
		if !isAmount(takes[input]) {
			return fmt.Errorf("it takes %v of %q; that must be 0 or more", takes[input], input)
		}
	}
	return nil
}

// newOperator returns o without its edges.
func (in *instance) newOperator(o Operator) (operator, error) {
	op := operator{name: o.Name, selectivity: *cmp.Or(o.Selectivity, new(1.0)), need: o.Resources, single: o.Single, deliver: -1}
	op.allowed = slices.Repeat([]bool{true}, len(in.Devices))
	if o.Deliver != "" {
		u, known := in.deviceAt[o.Deliver]
		if !known {
			return op, fmt.Errorf("it delivers to unknown device %q", o.Deliver)
		}
		op.deliver = u
	}
	if !o.valid() || !isAmount(op.selectivity) || (o.Quality != nil && !o.Quality.valid()) {
		return op, errors.New("cpu, ram and selectivity must be 0 or more")
	}
	for _, name := range o.Forbid {
		u, known := in.deviceAt[name]
		if !known {
			return op, fmt.Errorf("forbid names unknown device %q", name)
		}
		op.allowed[u] = false
	}
	if len(o.Inputs) == 0 {
		return in.asSource(op, o)
	}
	if len(o.Shares) > 0 || o.Quality != nil || o.Place != "" || o.Trust != nil {
		return op, errors.New("it has inputs, but only a source takes shares or quality, place or trust")
	}
	return op, nil
}

// asSource returns op with the trust, the shares and the checks of the source o.
func (in *instance) asSource(op operator, o Operator) (_ operator, err error) {
	op.trust = *cmp.Or(o.Trust, new(1.0))
	if !isAmount(op.trust) {
		return op, fmt.Errorf("its trust is %v; it must be 0 or more", op.trust)
	}
	op.fixed, err = in.sourceSplit(o, op.allowed)
	if err != nil {
		return op, err
	}
	if o.Single && len(op.fixed) != 1 {
		return op, errors.New("it is a source that cannot be split, so it needs a share of 1 on one device")
	}
	if in.Quality == nil && o.Quality != nil {
		return op, errors.New(`it has a "quality", but the problem has none; give the problem one, which turns checks on`)
	}
	if in.Quality != nil {
		op.check = *cmp.Or(o.Quality, &in.Quality.Resources)
		if in.Quality.Share != nil {
			op.need = op.need.plus(*in.Quality.Share, op.check)
		}
	}
	return op, nil
}

// sourceSplit checks where a source runs. It returns nil for one that may move.
func (in *instance) sourceSplit(o Operator, allowed []bool) (split, error) {
	switch {
	case o.Place == "" && len(o.Shares) == 0:
		return nil, errors.New("it needs inputs, or else the shares of a source")
	case o.Place == "":
	case o.Place != Uniform && o.Place != InverseCost:
		return nil, fmt.Errorf("its place is %q; it must be %q or %q", o.Place, Uniform, InverseCost)
	case len(o.Shares) > 0:
		return nil, errors.New("it has both shares and a place; keep one")
	case !slices.Contains(allowed, true):
		return nil, errors.New("it may move, but forbids every device")
	default:
		return nil, nil
	}
	s, err := in.parseSplit(o.Shares)
	for _, p := range s {
		if !allowed[p.device] {
			return nil, fmt.Errorf("it has a share on %q, which it forbids", in.Devices[p.device].Name)
		}
	}
	return s, err
}

func (in *instance) checkTrust() error {
	if total := in.totalTrust(); total == 0 || !isAmount(total) {
		return fmt.Errorf("the sources' trust sums to %v; the sum must be finite, and above 0", total)
	}
	return nil
}

func (in *instance) totalTrust() float64 {
	return slicex.Sum(in.sources, func(i int) float64 { return in.ops[i].trust })
}

// names returns the names of some operators.
func (in *instance) names(operators []int) []string {
	return slicex.Map(operators, func(i int) string { return in.ops[i].name })
}

// byName returns a split's shares by the names of their devices.
func (in *instance) byName(s split) map[string]float64 {
	shares := make(map[string]float64, len(s))
	for _, p := range s {
		shares[in.Devices[p.device].Name] = p.share
	}
	return shares
}

// parseSplit checks one operator's shares, given by device name.
func (in *instance) parseSplit(shares map[string]float64) (split, error) {
	var s split
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		share := shares[name]
		u, known := in.deviceAt[name]
		switch {
		case !known:
			return nil, fmt.Errorf("its shares name unknown device %q", name)
		case !isAmount(share):
			return nil, fmt.Errorf("its share on %q is %v; shares are from 0 to 1", name, share)
		case share > 0:
			s = append(s, part{u, share})
		}
	}
	if sum := s.total(); math.Abs(sum-1) > tolerance {
		return nil, fmt.Errorf("its shares sum to %.7g, not 1", sum)
	}
	return s.sorted(), nil
}

// sortOperators orders the operators topologically, and keeps the order given
// if it is one.
func (in *instance) sortOperators() error {
	done := make([]bool, len(in.ops))
	waiting := func(i int) bool { return !done[i] }
	for len(in.order) < len(in.ops) {
		before := len(in.order)
		for i, op := range in.ops {
			if done[i] || slices.ContainsFunc(op.parents, waiting) {
				continue
			}
			done[i] = true
			in.order = append(in.order, i)
			if op.isSource() {
				in.sources = append(in.sources, i)
			} else {
				in.movable = append(in.movable, i)
			}
		}
		if len(in.order) == before {
			return fmt.Errorf("the inputs of operator %q lead to a cycle", in.ops[slices.Index(done, false)].name)
		}
	}
	return nil
}

// downstream returns the operators that i feeds, directly or not, each once and
// after its parents.
func (in *instance) downstream(i int) []int {
	var below []int
	fed := make([]bool, len(in.ops))
	fed[i] = true
	for _, j := range in.movable {
		if slices.ContainsFunc(in.ops[j].parents, func(parent int) bool { return fed[parent] }) {
			fed[j] = true
			below = append(below, j)
		}
	}
	return below
}
