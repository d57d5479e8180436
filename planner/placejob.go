package planner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// tieEffort is that of the search among plans of equal F, as a multiple of one of tuned's searches.
const tieEffort = 0.3

// PlaceJob is [Place] for a job on a fleet. It deals out opts.Keys so that they fit. Of the plans that have the
// placement's F it takes the quickest that it finds, since F sees neither the way to a sink's deliver
// device, nor a device's speed, nor any path but the slowest. The order of the fleet's devices decides no tie.
func PlaceJob(ctx context.Context, fleet model.Fleet, job model.Job, placement string, opts TuneOptions) (Result, error) {
	t, err := newTuner(fleet, job, opts)
	if err != nil {
		return Result{}, err
	}
	plan, err := t.place(ctx, placement)
	if err != nil {
		return Result{}, err
	}
	if plan, err = t.quickestTie(ctx, placement, plan); err != nil || !job.Acking {
		return plan, err
	}
	return plan, Runnable(fleet, job, t.asRun(plan.Plan))
}

// place returns the named placement's plan, with its keys dealt out.
func (t *tuner) place(ctx context.Context, placement string) (Result, error) {
	plan, err := Place(ctx, t.in.Problem, placement, Options{Effort: t.Effort, Seed: t.Seed, TimeLimit: t.TimeLimit})
	if err != nil || t.dealer.keyed == nil {
		return plan, err
	}
	dealt, err := t.dealer.fit(t.layoutOf(t.indexed(plan.Shares)))
	if err != nil {
		return Result{}, err
	}
	return t.dealer.result(dealt, plan), nil
}

// quickestTie returns the plan, or one that is predicted to be quicker and is as good an answer of the
// placement: it has the same F, checks as much, and has no operator on more devices.
func (t *tuner) quickestTie(ctx context.Context, placement string, plan Result) (Result, error) {
	problem, start := *t.problem, t.indexed(plan.Shares)
	problem.Operators = slices.Clone(problem.Operators)
	problem.KeepChecks = true
	free := len(t.in.movable)
	for _, i := range t.in.movable {
		if placement == equalSplitName && !t.in.ops[i].single { // its only choice is where a single operator goes
			problem.Operators[i].Fixed = start[i]
			free--
		}
	}
	if free == 0 {
		return plan, nil
	}
	goal := tune.Goal{Percentile: t.Target(), Caution: 1, Flows: t.limitedFlows()}
	goal.Admits = func(other tune.Plan) bool {
		if slices.ContainsFunc(t.in.movable, func(i int) bool { return len(other[i]) > len(start[i]) }) {
			return false
		}
		l := t.layoutOf(other)
		dq := l.quality(nil)
		return dq >= plan.DQ-epsilon && math.Abs(t.in.objective(l.latency(), dq)-plan.F) <= epsilon*plan.F
	}
	found, owners := tune.Search(ctx, &problem, goal, []tune.Plan{start}, tieEffort, t.Seed)
	if found == nil {
		return plan, ctx.Err()
	}
	for _, i := range t.dealer.keyed {
		if problem.Operators[i].Fixed != nil {
			owners[i] = t.ownersIn(plan, i)
		}
	}
	tie := dealing{t.layoutOf(found), owners}
	if len(tie.overloads()) > 0 || slices.EqualFunc(tie.splits, t.layoutOf(start).splits, slices.Equal) {
		return plan, ctx.Err()
	}
	both, err := t.predictEach(ctx, []Result{plan, t.dealer.result(tie, plan)})
	if err == nil && len(both) == 2 && t.clearlyBetter(both[1], both[0]) {
		return both[1].Result, nil
	}
	return plan, ctx.Err() // a job that cannot be predicted still has its plan
}

// ownersIn returns the device of each key of operator i.
func (t *tuner) ownersIn(plan Result, i int) (owners []int) {
	name := t.in.ops[i].name
	for _, key := range t.Keys[name] {
		owners = append(owners, t.in.deviceAt[plan.Keys[name][key.Text]])
	}
	return owners
}

// planningOrder returns the positions of the fleet's devices in an order that does not depend on those. A group, such as gw-1 to
// gw-10, stays together. The groups with sensors come first, and the others by their least delay from a sensor. Names settle ties.
func planningOrder(fleet model.Fleet, job model.Job) []int {
	order, groups, delay := make([]int, len(fleet.Devices)), make([]string, len(fleet.Devices)), map[string]time.Duration{}
	for u, d := range fleet.Devices {
		order[u], groups[u] = u, strings.TrimRight(d.Name, "0123456789")
		delay[groups[u]] = math.MaxInt64
	}
	for u, d := range fleet.Devices {
		if !slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return o.At[d.Name] > 0 }) {
			continue
		}
		for v, link := range fleet.Links[u] {
			delay[groups[v]] = min(delay[groups[v]], link.Delay)
		}
		delay[groups[u]] = -1
	}
	slices.SortFunc(order, func(u, v int) int {
		a, b := fleet.Devices[u].Name, fleet.Devices[v].Name
		return cmp.Or(cmp.Compare(delay[groups[u]], delay[groups[v]]), cmp.Compare(groups[u], groups[v]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	return order
}

// reordered returns the fleet with its devices in that order of their positions.
func reordered(fleet model.Fleet, order []int) model.Fleet {
	if slices.IsSorted(order) {
		return fleet
	}
	sorted := fleet
	sorted.Devices, sorted.Links = nil, nil
	for _, u := range order {
		links := make([]model.Link, len(order))
		for k, v := range order {
			links[k] = fleet.Links[u][v]
		}
		sorted.Devices, sorted.Links = append(sorted.Devices, fleet.Devices[u]), append(sorted.Links, links)
	}
	return sorted
}
