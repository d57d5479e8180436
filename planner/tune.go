package planner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// Tuned is the name of the placement that [Tune] makes. It needs a fleet and a job, so [Place] does not know it.
const Tuned = "tuned"

// TuneOptions steers [Tune], [TradeOff] and [PlaceJob]. The zero value is ready to use.
type TuneOptions struct {
	// Percentile of latency to minimise, below 1. Zero means the highest that Require names, and the mean if it names none.
	Percentile float64
	// Require puts the plans that are predicted to keep its limits on latency and quality before all others. Those
	// on latency hold for all readings together and for each flow, where a sink's own replace those of the same name.
	Require model.Requirements
	// Keys are dealt out whole, within the capacities.
	Keys Keys
	// Failover says that the plan will be given a Failover, which decides where a job's ackers run.
	Failover bool

	Effort float64 // steps to take, as a multiple of the usual number; zero means 1
	Seed   uint64  // of every random choice
	Params Params  // of the paper's cost model, for equality's plan and the Result's figures

	// Starts are plans to search from, beside its own. Those that are not feasible are passed over.
	Starts []model.Shares
	// Running, unless nil, is the plan in force. The result keeps its counts of instances, its ackers and its spouts,
	// as those cannot change while the job runs. The search also starts from its routes.
	Running *model.Plan

	// TimeLimit is for [PlaceJob], as in [Options].
	TimeLimit time.Duration
	// Tuned is for [TradeOff]: what Tune returned for the same job, which saves planning that again.
	Tuned *Result
}

// Target returns the percentile that is minimised, or 0 for the mean.
func (o TuneOptions) Target() float64 {
	limits := latencyLimits(o.Require, model.Requirements{})
	if o.Percentile != 0 || len(limits) == 0 {
		return o.Percentile
	}
	return limits[len(limits)-1].Percentile
}

// Tune returns the feasible plan with the lowest predicted latency / (1 + Beta × share checked) that it finds.
// Unless the share is fixed, the plan may check less than fits. The same arguments give the same plan.
//
// The plans of [PlaceJob] for equality and for equal-split are its baselines. By [Predict], the result keeps up if either
// baseline does, and its figure is no higher than theirs. If the mean is minimised, its median is at most 1% above the
// better baseline's, unless it checks more. Only a plan that keeps more of the limits may break those two bounds.
// If no plan is found that keeps up, the result is the least overloaded one. A job that cannot fit gets the error of [Problem.Fit].
func Tune(ctx context.Context, fleet model.Fleet, job model.Job, opts TuneOptions) (Result, error) {
	t, err := newTuner(fleet, job, opts)
	if err != nil {
		return Result{}, err
	}
	baselines, err := t.baselines(ctx)
	if err != nil {
		return Result{}, err
	}
	// The estimate is surest of delays and least sure of queues. So the searches
	// differ in how much weight they give those, and the predictor says which was right.
	attempts := []tuneAttempt{{caution: usual}, {caution: usual, guarded: true}, {caution: bold, guarded: true}, {caution: wary}}
	if t.in.choosesChecks() {
		attempts = append(attempts, tuneAttempt{caution: usual, unchecked: true})
	}
	finalists := t.attempt(ctx, baselines, attempts)

	// Those searches take rough costs for Storm's own steps. If these costs matter, search again with the predictor's.
	hop := t.problem.Hop
	if ctx.Err() == nil && (tuplesMatter(t.problem) || len(t.choose(finalists, baselines).predicted.Saturated) > 0) {
		hop, err = probeHop(t.problem)
		if err != nil {
			return Result{}, err
		}
		finalists = t.attempt(ctx, finalists, []tuneAttempt{
			{caution: usual, hop: hop}, {caution: bold, hop: hop, spread: true},
			{caution: usual, hop: hop.Times(smallMargin)}, {caution: wary, hop: hop.Times(largeMargin)},
		})
	}
	// So far the searches saw only all readings together. If a limit is nearly reached, search again with each flow in view.
	if ctx.Err() == nil && t.tightest(t.choose(finalists, baselines)) > tune.SafeShare {
		finalists = t.attempt(ctx, finalists, []tuneAttempt{
			{caution: usual, limited: true}, {caution: wary, limited: true},
			{caution: usual, hop: hop, limited: true}, {caution: bold, hop: hop, limited: true},
		})
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	return t.choose(finalists, baselines).Result, nil
}

// A tuner holds what the searches for one job share. They change none of it.
type tuner struct {
	ranker
	fleet   model.Fleet // as it was given, for the predictor
	problem *tune.Problem
	dealer  *dealer
}

func newTuner(fleet model.Fleet, job model.Job, opts TuneOptions) (*tuner, error) {
	var f faults
	f.require(isAmount(opts.Effort), "effort is %v; it must be 0 or more", opts.Effort)
	f.require(opts.Percentile >= 0 && opts.Percentile < 1,
		"the percentile is %v; it must be from 0 to below 1, such as 0.99", opts.Percentile)
	if err := cmp.Or(f.err, checkLinks(fleet)); err != nil {
		return nil, err
	}
	order := planningOrder(fleet, job)
	sorted := reordered(fleet, order)
	in, err := prepareJob(sorted, job, opts.Params)
	if err != nil {
		return nil, cmp.Or(NewProblem("", fleet, job, opts.Params).Fit(), err) // Fit lists the devices in the user's order
	}
	for j, op := range in.ops {
		f.require(op.isSource() || slices.Max(op.parents) < j, "operator %q comes before one of its inputs; list it after them", op.name)
	}
	dealer, err := newDealer(in, opts.Keys, order)
	f.require(err == nil, "%v", err)
	for _, o := range job.Operators {
		f.require(o.Deliver == "" || fleet.Index(o.Deliver) >= 0, "operator %q delivers to unknown device %q", o.Name, o.Deliver)
	}
	if f.err != nil {
		return nil, f.err
	}
	t := &tuner{ranker: ranker{opts, job, in}, fleet: fleet, dealer: dealer}
	t.problem = t.restate(sorted)
	return t, nil
}

// baselines returns the plans of equality and of equal-split, in that order, with their predictions. It fails only if both do.
func (t *tuner) baselines(ctx context.Context) (_ []finalist, failure error) {
	var plans []Result
	for _, placement := range []string{equalityName, equalSplitName} {
		plan, err := t.placeQuickest(ctx, placement)
		if err == nil {
			plans = append(plans, plan)
		}
		failure = cmp.Or(failure, err)
	}
	if plans == nil {
		return nil, failure
	}
	return t.predictEach(ctx, plans)
}

// A tuneAttempt holds the settings in which one search differs from the others.
type tuneAttempt struct {
	caution   float64  // weight of the waits in queues
	guarded   bool     // keep the median below that of the first start
	unchecked bool     // divide beta by checkDiscount, in case checks cost more than the estimate says
	limited   bool     // aim at the limits of each flow
	spread    bool     // allow starts of many parts, such as equal-split's, although their steps are slow
	hop       tune.Hop // replaces tuneHop, unless it is zero
}

const (
	// The values of caution. The estimate's waits may be wrong by a factor of about 3 either way.
	bold, usual, wary = 0.3, 1, 3
	// The factors on Storm's probed costs. They leave CPU to spare where the probe is too hopeful.
	smallMargin, largeMargin = 1.1, 1.4
	checkDiscount            = 10
	// mostStartParts bounds the parts of every start but the first, because the time to judge a plan grows with their square.
	mostStartParts = 1000
	// A search that is not spread skips starts with more parts than the first start, and than partsPerOperator.
	partsPerOperator = 4
)

// attempt searches from the finalists, and returns them with the new plans that it finds.
func (t *tuner) attempt(ctx context.Context, finalists []finalist, attempts []tuneAttempt) []finalist {
	known := slicex.Map(finalists, func(f finalist) Result { return f.Result })
	starts, found := t.startsFrom(known), make([]Result, len(attempts))
	inParallel(len(attempts), func(k int) { found[k] = t.search(ctx, attempts[k], starts, uint64(k)) })
	found = slices.DeleteFunc(found, func(r Result) bool { return r.Shares == nil || slices.ContainsFunc(known, r.samePlan) })
	more, _ := t.predictEach(ctx, found) // if none of them can be predicted, the finalists remain
	return slices.Concat(finalists, more)
}

// startsFrom returns the starts of a search: the given plans, which are feasible and at least one, and the feasible ones of t.Starts.
func (t *tuner) startsFrom(plans []Result) (starts []tune.Plan) {
	feasible := slicex.Filter(t.Starts, func(shares model.Shares) bool { return len(t.in.Violations(shares)) == 0 })
	for k, shares := range append(slicex.Map(plans, func(r Result) model.Shares { return r.Shares }), feasible...) {
		if start := t.indexed(shares); k == 0 || parts(start) <= mostStartParts {
			starts = append(starts, start)
		}
	}
	return starts
}

func parts(plan tune.Plan) int { return len(slices.Concat(plan...)) }

// search returns a feasible plan, or a Result without shares.
func (t *tuner) search(ctx context.Context, attempt tuneAttempt, starts []tune.Plan, stream uint64) Result {
	problem, goal := *t.problem, tune.Goal{Percentile: t.Target(), Caution: attempt.caution}
	problem.Hop = cmp.Or(attempt.hop, problem.Hop)
	if t.Require.Quality != nil && t.in.choosesChecks() {
		goal.MinChecked = *t.Require.Quality
	}
	if attempt.guarded && goal.Percentile == 0 {
		goal.Baseline = tune.Baseline{Median: tune.Median(&problem, goal, starts[0]), Checked: t.layoutOf(starts[0]).quality(nil)}
	}
	if attempt.unchecked {
		problem.Beta /= checkDiscount
	}
	if attempt.limited {
		goal.Flows = t.limitedFlows()
	}
	if !attempt.spread {
		most := max(parts(starts[0]), partsPerOperator*len(starts[0]))
		starts = slicex.Filter(starts, func(plan tune.Plan) bool { return parts(plan) <= most })
	}
	plan, owners := tune.Search(ctx, &problem, goal, starts, cmp.Or(t.Effort, 1), t.Seed<<8^stream)
	if plan == nil || len(t.layoutOf(plan).overloads()) > 0 { // only rounding can overload it
		return Result{}
	}
	return t.named(plan, owners)
}

// predictEach returns the distinct plans that can be predicted, in order, each with its prediction. It fails if there are none.
func (t *tuner) predictEach(ctx context.Context, plans []Result) ([]finalist, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err() // whatever was found depends on when the search was cut short
	}
	plans = distinct(plans, Result.samePlan)
	predictions, errs := make([]Prediction, len(plans)), make([]error, len(plans))
	inParallel(len(plans), func(k int) {
		predictions[k], errs[k] = Predict(t.fleet, t.job, t.asRun(plans[k].Plan), PredictOptions{})
	})
	var finalists []finalist
	for k, r := range plans {
		if errs[k] == nil {
			finalists = append(finalists, finalist{r, predictions[k]})
		}
	}
	if finalists == nil {
		return nil, cmp.Or(errs...)
	}
	return finalists, ctx.Err()
}

// asRun returns the plan with an empty Failover if it will be given one, because that decides where its ackers run.
func (t *tuner) asRun(plan model.Plan) model.Plan {
	if t.Failover {
		plan.Failover = &model.Failover{}
	}
	return plan
}

// distinct returns the first of each set of plans that are the same.
func distinct(plans []Result, same func(a, b Result) bool) (kept []Result) {
	for _, plan := range plans {
		if !slices.ContainsFunc(kept, func(other Result) bool { return same(plan, other) }) {
			kept = append(kept, plan)
		}
	}
	return kept
}

// inParallel calls do for 0 to n-1 at the same time, and waits for all of them.
func inParallel(n int, do func(k int)) {
	var all sync.WaitGroup
	for k := range n {
		all.Go(func() { do(k) })
	}
	all.Wait()
}

// tieEffort is the effort of the search among plans of equal F, as a multiple of one of tuned's searches.
const tieEffort = 0.3

// PlaceJob is [Place] for a job on a fleet. It deals out opts.Keys so that they fit. Of the plans that have the
// placement's F it takes the quickest that it finds, since F sees neither the way to a sink's deliver
// device, nor a device's speed, nor any path but the slowest. The order of the fleet's devices decides no tie.
func PlaceJob(ctx context.Context, fleet model.Fleet, job model.Job, placement string, opts TuneOptions) (Result, error) {
	t, err := newTuner(fleet, job, opts)
	if err != nil {
		return Result{}, err
	}
	plan, err := t.placeQuickest(ctx, placement)
	if err != nil || !job.Acking {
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
	return t.dealer.deal(t.layoutOf(t.indexed(plan.Shares)), plan, true)
}

// placeQuickest returns the named placement's plan, or one that is predicted to be quicker and is an equally good
// answer of the placement. Such a plan has the same F, checks as much, and has no operator on more devices.
func (t *tuner) placeQuickest(ctx context.Context, placement string) (Result, error) {
	plan, err := t.place(ctx, placement)
	if err != nil {
		return Result{}, err
	}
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
	goal := tune.Goal{Percentile: t.Target(), Caution: usual, Flows: t.limitedFlows()}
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
		if name := t.in.ops[i].name; problem.Operators[i].Fixed != nil {
			owners[i] = slicex.Map(t.Keys[name], func(key Key) int { return t.in.deviceAt[plan.Keys[name][key.Text]] })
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

// planningOrder returns the positions of the fleet's devices in an order that does not depend on the fleet's own.
// A group, such as gw-1 to gw-10, stays together. The groups with sensors come first, and the others follow
// by their least delay from a sensor. Names settle ties.
func planningOrder(fleet model.Fleet, job model.Job) []int {
	names, delay := fleet.Names(), map[string]time.Duration{}
	groups := slicex.Map(names, func(name string) string { return strings.TrimRight(name, "0123456789") })
	for _, group := range groups {
		delay[group] = math.MaxInt64
	}
	for _, u := range sensorDevices(fleet, job) {
		for v, link := range fleet.Links[u] {
			delay[groups[v]] = min(delay[groups[v]], link.Delay)
		}
		delay[groups[u]] = -1
	}
	return slicex.Order(len(names), func(u, v int) int {
		byGroup := cmp.Or(cmp.Compare(delay[groups[u]], delay[groups[v]]), cmp.Compare(groups[u], groups[v]))
		return cmp.Or(byGroup, len(names[u])-len(names[v]), cmp.Compare(names[u], names[v]))
	})
}

// reordered returns the fleet with its devices in the given order of their positions.
func reordered(fleet model.Fleet, order []int) model.Fleet {
	if !slices.IsSorted(order) {
		fleet.Devices = slicex.Pick(fleet.Devices, order)
		fleet.Links = slicex.Map(order, func(u int) []model.Link { return slicex.Pick(fleet.Links[u], order) })
	}
	return fleet
}
