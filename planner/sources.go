package planner

import (
	"cmp"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// The values of [Operator.Place]: the paper's heuristics for a source that is free to move.
const (
	// Uniform gives each allowed device the same share.
	Uniform = "uniform"
	// InverseCost gives each allowed device a share in inverse proportion to its
	// mean cost to the devices that the source's children may use.
	InverseCost = "inverse-cost"
)

// SourceShares returns the shares that every plan gives the sources: their own,
// or those that follow from [Operator.Place]. It fails only if the problem is
// malformed; [Problem.Fit] says whether the devices can hold them.
func (p *Problem) SourceShares() (model.Shares, error) {
	in, err := p.compile()
	if err != nil {
		return nil, err
	}
	shares := model.Shares{}
	for _, i := range in.sources {
		shares[in.ops[i].name] = in.byName(in.ops[i].fixed)
	}
	return shares, nil
}

// placeSources fixes the shares of the sources that may move. They take what the
// other sources leave, and the one with the fewest devices chooses first.
func (in *instance) placeSources() {
	moving := slicex.Filter(in.sources, func(i int) bool { return in.Operators[i].Place != "" })
	weights := map[int]split{}
	for _, i := range moving {
		weights[i] = in.sourceWeights(i)
	}
	slices.SortStableFunc(moving, func(a, b int) int { return cmp.Compare(len(weights[a]), len(weights[b])) })
	l := in.sourceLayout()
	for _, i := range moving {
		if in.blocked != nil { // the sources that have moved leave its children fewer devices
			weights[i] = in.sourceWeights(i)
		}
		in.ops[i].fixed = l.proportionalSplit(i, weights[i])
		l.set(i, in.ops[i].fixed)
	}
}

// sourceWeights returns the devices of a source that may move, each with its weight in place of a share.
func (in *instance) sourceWeights(i int) split {
	var targets []int
	for _, j := range in.ops[i].children {
		targets = append(targets, marked(in.ops[j].allowed)...)
	}
	targets = slices.Compact(slices.Sorted(slices.Values(targets)))
	meanCost := func(u int) float64 {
		return slicex.Sum(targets, func(v int) float64 { return in.Cost[u][v] / float64(len(targets)) })
	}
	devices := in.connectedDevices(i)
	highest := slicex.Max(devices, meanCost)
	return slicex.Map(devices, func(u int) part {
		if in.Operators[i].Place != InverseCost || highest == 0 {
			return part{u, 1}
		}
		// A device that costs nothing gets a weight beside which the others' shares are noise.
		return part{u, 1 / max(meanCost(u)/highest, roundoff)}
	})
}

// connectedDevices returns the devices for a source that may move. All of them must reach
// each child, so it keeps those that talk to the child's best connected device.
func (in *instance) connectedDevices(i int) []int {
	op := &in.ops[i]
	devices := marked(op.allowed)
	if in.blocked == nil {
		return devices
	}
	keepAround := func(hubs []int) {
		var best []int
		for _, v := range hubs {
			if around := slicex.Filter(devices, func(u int) bool { return in.talks(u, v) }); len(around) > len(best) {
				best = around
			}
		}
		if best != nil { // otherwise they all stay, for the error to name them
			devices = best
		}
	}
	if op.deliver >= 0 {
		keepAround([]int{op.deliver})
	}
	for _, j := range op.children {
		keepAround(marked(in.newReach().usable(j)))
	}
	return devices
}

// marked returns the positions that are true.
func marked(flags []bool) []int { return slicex.Where(flags, func(flag bool) bool { return flag }) }

// proportionalSplit spreads operator i in proportion to the weights. A device that
// cannot hold its share takes what fits, and the rest is spread again. What fits
// nowhere overloads the devices evenly, for shortages to report.
func (l *layout) proportionalSplit(i int, weights split) split {
	fullAt := func(w part) float64 { return l.freeShare(i, w.device) / w.share }
	slices.SortStableFunc(weights, func(a, b part) int { return cmp.Compare(fullAt(a), fullAt(b)) })
	s, rest, level := make(split, len(weights)), 1.0, 0.0
	for k, w := range weights {
		if level == 0 && fullAt(w)*weights[k:].total() >= rest {
			level = rest / weights[k:].total() // this device and all after it have room for that
		}
		s[k] = part{w.device, l.freeShare(i, w.device)}
		if level > 0 {
			s[k].share = level * w.share
		}
		rest -= s[k].share
	}
	if rest > epsilon {
		for k := range s {
			s[k].share += rest / float64(len(s))
		}
	}
	return slices.DeleteFunc(s, func(p part) bool { return p.share < epsilon }).sorted()
}
