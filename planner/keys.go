package planner

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/internal/deal"
	"fogstorm/planner/internal/slicex"
)

// A Key is one value of an operator's key, and the share of its tuples that have it.
type Key struct {
	Text  string // as in the Keys of a plan
	Share float64
}

// Keys lists, in a fixed order, all the keys of each operator that has few. A plan deals
// those out by name, since a hash would leave the operator's shares to luck.
type Keys map[string][]Key

// DealKeys deals out the keys among the plan's devices, as near to its shares as they go,
// and scores the shares that result. It keeps to the capacities if it can, but does not promise to.
func (p *Problem) DealKeys(plan Result, keys Keys) (Result, error) {
	return p.deal(plan, keys, false)
}

// FitKeys is [Problem.DealKeys] for a feasible plan that must stay so. It moves keys, and if need be
// other operators, to devices that have room for them. It fails if it finds no deal that fits.
func (p *Problem) FitKeys(plan Result, keys Keys) (Result, error) {
	return p.deal(plan, keys, true)
}

func (p *Problem) deal(plan Result, keys Keys, mustFit bool) (Result, error) {
	if len(keys) == 0 {
		return plan, nil
	}
	l, err := p.parseLayout(plan.Shares)
	if err != nil {
		return Result{}, err
	}
	d, err := newDealer(l.instance, keys, slicex.Times(len(p.Devices), func(u int) int { return u }))
	if err != nil {
		return Result{}, err
	}
	return d.deal(l, plan, mustFit)
}

// A dealer deals out the keys of one instance.
type dealer struct {
	in     *instance
	keys   Keys
	keyed  []int       // the operators that have keys, each after its parents
	shares [][]float64 // by operator: the shares of its keys
	rank   []int       // by device: its place in the fleet, the order in which a run and the predictor lay out keys
}

// A dealing is a layout whose shares are those of whole keys.
type dealing struct {
	*layout
	owners [][]int // by operator and key: its device
}

func newDealer(in *instance, keys Keys, rank []int) (*dealer, error) {
	d := &dealer{in: in, keys: keys, shares: make([][]float64, len(in.ops)), rank: rank}
	for _, i := range in.movable {
		name := in.ops[i].name
		if len(keys[name]) == 0 {
			continue
		}
		share := func(key Key) float64 { return key.Share }
		d.shares[i] = slicex.Map(keys[name], share)
		if !(slices.Min(d.shares[i]) >= 0 && math.Abs(slicex.Sum(keys[name], share)-1) <= tolerance) {
			return nil, fmt.Errorf("the shares of the keys of %q must be 0 or more, and sum to 1", name)
		}
		d.keyed = append(d.keyed, i)
	}
	return d, nil
}

// result names and scores a dealing. It keeps the bound and the time-out of the plan that was dealt.
func (d *dealer) result(dealt dealing, planned Result) Result {
	dealt.bound, dealt.timedOut = planned.Bound, planned.TimedOut
	r := dealt.result()
	for _, i := range d.keyed {
		if dealt.owners[i] == nil { // Its keys follow their senders' routes.
			continue
		}
		if r.Keys == nil {
			r.Keys = map[string]map[string]string{}
		}
		name := d.in.ops[i].name
		r.Keys[name] = map[string]string{}
		for k, u := range dealt.owners[i] {
			r.Keys[name][d.keys[name][k].Text] = d.in.Devices[u].Name
		}
	}
	return r
}

// deal returns the plan, whose layout is l, with whole keys and as near to its shares as it finds them to fit. If they do
// not fit on the plan's devices, mustFit decides between moving them, which may fail, and exceeding the capacities.
func (d *dealer) deal(l *layout, plan Result, mustFit bool) (Result, error) {
	inOrder := dealing{l.clone(), make([][]int, len(l.ops))}
	for _, i := range d.keyed {
		devices := d.planned(l, i)
		d.give(inOrder, i, slicex.Pick(devices, deal.InOrder(d.shares[i], inOrder.takeOff(i, devices))))
	}
	if len(inOrder.overloads()) > 0 {
		if dealt, fits := d.within(l, mustFit); fits {
			return d.result(dealt, plan), nil
		}
		if mustFit {
			return d.pack(plan)
		}
	}
	return d.result(inOrder, plan), nil
}

// within deals the keys into the capacity that the other operators leave. With spill, it may use devices outside the plan.
func (d *dealer) within(l *layout, spill bool) (dealt dealing, fits bool) {
	dealt = dealing{l.clone(), make([][]int, len(l.ops))}
	for _, i := range d.keyed {
		devices := d.planned(l, i)
		if spill {
			devices = append(devices, dealt.nearestOthers(i)...)
		}
		bins := deal.Fitting(d.shares[i], dealt.takeOff(i, devices))
		if bins == nil {
			return dealing{}, false
		}
		d.give(dealt, i, slicex.Pick(devices, bins))
	}
	return dealt, true
}

// planned returns the devices of operator i, in the order of the fleet.
func (d *dealer) planned(l *layout, i int) []int {
	devices := slicex.Map(l.splits[i], func(p part) int { return p.device })
	slices.SortFunc(devices, func(u, v int) int { return d.rank[u] - d.rank[v] })
	return devices
}

// nearestOthers returns the devices without a share of operator i, the nearest to its parents and children first.
func (l *layout) nearestOthers(i int) (devices []int) {
	distance := make([]float64, len(l.Devices))
	for u := range l.Devices {
		if l.splits[i].on(u) > 0 {
			continue
		}
		devices = append(devices, u)
		for _, j := range l.ops[i].neighbours {
			for _, p := range l.splits[j] {
				distance[u] += p.share * (l.Cost[p.device][u] + l.Cost[u][p.device])
			}
		}
	}
	slices.SortStableFunc(devices, func(u, v int) int { return cmp.Compare(distance[u], distance[v]) })
	return devices
}

// takeOff takes operator i off its devices. For each of the given devices it returns the share that it had, and the share that fits.
func (l *layout) takeOff(i int, devices []int) []deal.Bin {
	had := l.splits[i]
	l.set(i, nil)
	return slicex.Map(devices, func(u int) deal.Bin { return deal.Bin{Share: had.on(u), Capacity: l.freeShare(i, u)} })
}

// give puts each key of operator i on its owner, and sets the operator's split to match.
func (d *dealer) give(dealt dealing, i int, owners []int) {
	shares := deal.Shares(d.shares[i], owners, len(d.in.Devices))
	dealt.owners[i] = owners
	dealt.set(i, splitOver(len(shares), 0, func(u int) float64 { return shares[u] }).rounded())
}

// pack finds some feasible dealing, whatever its latency, by packing each key as an operator that cannot be split.
func (d *dealer) pack(plan Result) (Result, error) {
	problem, pieces := d.inPieces()
	in, err := problem.prepare()
	if err != nil {
		return Result{}, d.noDeal()
	}
	// A node's linear program takes time with the square of its operators, and keys can make hundreds of those.
	search := packingSearch{nodes: max(2, 5*packingCells/(len(in.ops)*len(in.ops)*len(in.Devices)))}
	packed := search.explore(in)
	if packed == nil {
		return Result{}, d.noDeal()
	}
	dealt := dealing{d.in.sourceLayout(), make([][]int, len(d.in.ops))}
	for _, i := range d.in.movable {
		if d.shares[i] == nil {
			dealt.set(i, packed.splits[pieces[i][0]])
		} else {
			d.give(dealt, i, slicex.Map(pieces[i], func(piece int) int { return packed.splits[piece][0].device }))
		}
	}
	return d.result(dealt, plan), nil
}

// inPieces returns the problem with a separate operator for each key. For each original operator,
// pieces has the position of each key's operator.
func (d *dealer) inPieces() (problem Problem, pieces [][]int) {
	problem = *d.in.Problem
	pieces = make([][]int, len(d.in.ops))
	problem.Operators = nil
	add := func(i int, piece Operator) {
		piece.Name = fmt.Sprint(len(problem.Operators))
		pieces[i] = append(pieces[i], len(problem.Operators))
		problem.Operators = append(problem.Operators, piece)
	}
	for _, i := range d.in.order {
		whole := d.in.Operators[i]
		whole.Inputs, whole.Takes = nil, nil
		for _, parent := range d.in.ops[i].parents {
			for _, piece := range slices.Compact(slices.Clone(pieces[parent])) {
				whole.Inputs = append(whole.Inputs, problem.Operators[piece].Name)
			}
		}
		if d.shares[i] == nil || whole.Single {
			add(i, whole)
			pieces[i] = slices.Repeat(pieces[i], max(1, len(d.shares[i])))
			continue
		}
		for _, share := range d.shares[i] {
			piece := whole
			piece.Resources = Resources{}.plus(share, whole.Resources)
			piece.Single = true
			add(i, piece)
		}
	}
	return problem, pieces
}

func (d *dealer) noDeal() error {
	resources := d.in.Units.resources()
	names := slicex.Map(d.keyed, func(i int) string {
		largest := Resources{}.plus(slices.Max(d.shares[i]), d.in.ops[i].need)
		return fmt.Sprintf("%s (the largest of its %d keys needs %s and %s)",
			d.in.ops[i].name, len(d.shares[i]), resources[0].amount(largest.CPU), resources[1].amount(largest.RAM))
	})
	return d.in.explain(fmt.Errorf("a key cannot be split, and no way was found to fit the keys of %s on the devices allowed; "+
		"allow more devices, give them more CPU or memory, or use a key with more values", list(names)))
}
