package planner

import (
	"cmp"
	"context"
	"fmt"

	"fogstorm/planner/internal/anneal"
)

// search anneals the whole graph, from equality's plan.
func search(ctx context.Context, in *instance, opts Options) (*layout, error) {
	if !isAmount(opts.Effort) {
		return nil, fmt.Errorf("effort is %v; it must be 0 or more", opts.Effort)
	}
	start, err := equality(ctx, in, opts)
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
		found.set(i, s.sorted())
	}
	if len(found.overloads()) > 0 { // by rounding, which takes capacities of a billion or more
		return start, nil
	}
	return better(start, found), nil
}

// defaultSteps returns the steps of an effort of 1.
func (in *instance) defaultSteps() float64 {
	choices := float64(len(in.movable) * len(in.Devices))
	return min(1e6, 100*choices*choices)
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
