package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"fogstorm/planner/internal/anneal"
)

// search anneals the whole graph, from equality's plan.
func search(ctx context.Context, in *instance, opts Options) (*layout, error) {
	if !isAmount(opts.Effort) {
		return nil, fmt.Errorf("effort is %v; it must be 0 or more", opts.Effort)
	}
	start, err := equality(ctx, in, opts)
	if errors.Is(err, errNoRoom) { // by rounding, in a fleet with nothing to spare
		start, err = in.pack()
	}
	if err != nil {
		return nil, err
	}
	plan := make(anneal.Plan, len(in.ops))
	for i, s := range start.splits {
		for _, p := range s {
			plan[i] = append(plan[i], anneal.Part{Device: p.device, Share: p.share})
		}
	}
	plan = anneal.Search(ctx, in.annealing(), plan, cmp.Or(opts.Effort, 1)*in.defaultSteps(), opts.Seed)

	found := in.sourceLayout()
	for _, i := range in.movable {
		var s split
		for _, p := range plan[i] {
			s = append(s, part{p.Device, p.Share})
		}
		if len(s) == 1 {
			s[0].share = 1 // and not 0.9999999999999999
		}
		found.set(i, s.sorted())
	}
	if len(found.overloads()) > 0 { // by rounding, which takes capacities of a billion or more
		return start, nil
	}
	return better(found, start), nil
}

// defaultSteps returns the steps of an effort of 1. They are the same for all
// problems of the paper's sizes, fewer for tiny ones, and more for large ones.
func (in *instance) defaultSteps() float64 {
	const usual = 750_000
	choices := float64(len(in.movable) * len(in.Devices))
	return usual * min(choices/30, max(1, math.Sqrt(choices/1500)))
}

// annealing restates the instance for package anneal.
func (in *instance) annealing() *anneal.Problem {
	p := &anneal.Problem{Cost: in.Cost, Alpha: in.Alpha, Beta: in.Beta, Movable: in.movable}
	for _, d := range in.Devices {
		p.Capacity = append(p.Capacity, anneal.Resources(d.Resources))
	}
	for _, op := range in.ops {
		p.Operators = append(p.Operators, anneal.Operator{
			Parents: op.parents, Selectivity: op.selectivity, Need: anneal.Resources(op.need), Allowed: op.allowed,
		})
	}
	if in.Quality == nil || in.Quality.Share != nil || in.Beta == 0 {
		return p // DQ is the same for every plan, or does not count
	}
	for _, i := range in.sources {
		op := &in.ops[i]
		check := anneal.Check{Source: i, Need: anneal.Resources(op.check), Weight: op.trust / in.totalTrust()}
		if in.checksOnChildren() {
			check.Children = op.children
		}
		p.Checks = append(p.Checks, check)
	}
	return p
}
