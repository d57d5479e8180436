package planner

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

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

// Tune returns the feasible plan with the lowest predicted latency / (1 + Beta ×
// share checked) that it finds. Unless the share is fixed, the plan may check
// less than fits. It is the same for the same arguments.
//
// By [Predict], it keeps up if the plan of [PlaceJob] for equality or for equal-split does, and that figure is no
// higher than theirs. If the latency is the mean, the median is at most 1% above the better one's unless more is checked.
// Only keeping more of the limits excuses either. If no plan is found that keeps
// up, the result is the least overloaded one. A job that cannot fit gets the
// error of [Problem.Fit].
func Tune(ctx context.Context, fleet model.Fleet, job model.Job, opts TuneOptions) (Result, error) {
	t, err := newTuner(fleet, job, opts)
	if err != nil {
		return Result{}, err
	}
	baselines, err := t.baselines(ctx)
	if err != nil {
		return Result{}, err
	}
	rivals, err := t.predictEach(ctx, baselines)
	if err != nil {
		return Result{}, err
	}
	// The estimate is surest of delays and least sure of queues. So the searches
	// differ in how much they fear those, and the predictor says which was right.
	attempts := []tuneAttempt{{caution: 1}, {caution: 1, guarded: true}, {caution: 0.3, guarded: true}, {caution: 3}}
	if t.choosesChecks() {
		attempts = append(attempts, tuneAttempt{caution: 1, unchecked: true})
	}
	finalists, err := t.attempt(ctx, attempts, rivals)
	if err != nil {
		return Result{}, err
	}
	// Those searches take rough costs for Storm's own steps, and see only all readings together. Where that is not enough, more follow.
	hop := t.problem.Hop
	if t.tuplesMatter() || len(t.choose(finalists, rivals).predicted.Saturated) > 0 {
		if hop, err = t.probeHop(); err != nil {
			return Result{}, err
		}
		attempts = []tuneAttempt{{caution: 1, hop: hop}, {caution: 0.3, hop: hop, spread: true}, {caution: 1, hop: hop.Times(1.1)}, {caution: 3, hop: hop.Times(1.4)}}
		if finalists, err = t.attempt(ctx, attempts, finalists); err != nil {
			return Result{}, err
		}
	}
	if t.tightest(t.choose(finalists, rivals)) > tune.Roomy {
		attempts = []tuneAttempt{{caution: 1, limited: true}, {caution: 3, limited: true}, {caution: 1, hop: hop, limited: true}, {caution: 0.3, hop: hop, limited: true}}
		if finalists, err = t.attempt(ctx, attempts, finalists); err != nil {
			return Result{}, err
		}
	}
	return t.choose(finalists, rivals).Result, nil
}

// A tuner holds what the searches for one job share. They change none of it.
type tuner struct {
	TuneOptions
	fleet   model.Fleet // as it was given, for the predictor
	job     model.Job
	in      *instance // with the devices in their planningOrder
	problem *tune.Problem
	dealer  *dealer
}

func newTuner(fleet model.Fleet, job model.Job, opts TuneOptions) (*tuner, error) {
	if !isAmount(opts.Effort) {
		return nil, fmt.Errorf("effort is %v; it must be 0 or more", opts.Effort)
	}
	if !isAmount(opts.Percentile) || opts.Percentile >= 1 {
		return nil, fmt.Errorf("the percentile is %v; it must be from 0 to below 1, such as 0.99", opts.Percentile)
	}
	n := len(fleet.Devices)
	if len(fleet.Links) != n || slices.ContainsFunc(fleet.Links, func(row []model.Link) bool { return len(row) != n }) {
		return nil, fmt.Errorf("a fleet of %d devices needs %[1]d rows of %[1]d links", n)
	}
	order := planningOrder(fleet, job)
	sorted := reordered(fleet, order)
	t := &tuner{TuneOptions: opts, fleet: fleet, job: job}
	var err error
	if t.in, err = prepareJob(sorted, job, opts.Params); err != nil {
		return nil, cmp.Or(NewProblem("", fleet, job, opts.Params).Fit(), err) // which lists devices as the user does
	}
	for j, op := range t.in.ops {
		if len(op.parents) > 0 && slices.Max(op.parents) > j {
			return nil, fmt.Errorf("operator %q comes before one of its inputs; list it after them", op.name)
		}
	}
	if t.dealer, err = newDealer(t.in, opts.Keys, func(u int) int { return order[u] }); err != nil {
		return nil, err
	}
	if t.problem, err = t.restate(sorted); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *tuner) choosesChecks() bool { return t.in.Quality != nil && t.in.Quality.Share == nil }

// baselines returns the plans of equality and of equal-split, in that order. It fails only if both do.
func (t *tuner) baselines(ctx context.Context) (plans []Result, failure error) {
	for _, placement := range []string{"equality", equalSplitName} {
		plan, err := t.place(ctx, placement)
		if err == nil {
			plan, err = t.quickestTie(ctx, placement, plan)
		}
		if err == nil {
			plans = append(plans, plan)
		}
		failure = cmp.Or(failure, err)
	}
	if plans == nil {
		return nil, failure
	}
	return plans, nil
}

// A tuneAttempt is the slant of one search.
type tuneAttempt struct {
	caution   float64  // weight of the waits in queues
	guarded   bool     // keep the median below that of the first start
	unchecked bool     // give checks a tenth of their worth, in case they hurt more than the estimate says
	limited   bool     // aim at the limits of each flow
	spread    bool     // it may start from a plan of many parts, such as equal-split's, where steps are slow
	hop       tune.Hop // replaces tuneHop, unless it is zero
}

// attempt searches from the finalists, and returns them with the new plans that it finds.
func (t *tuner) attempt(ctx context.Context, attempts []tuneAttempt, finalists []finalist) ([]finalist, error) {
	var known []Result
	for _, f := range finalists {
		known = append(known, f.Result)
	}
	starts, found := t.startsFrom(known), make([]Result, len(attempts))
	sideBySide(len(attempts), func(k int) { found[k] = t.search(ctx, attempts[k], starts, uint64(k)) })
	found = slices.DeleteFunc(found, func(r Result) bool { return r.Shares == nil || hasPlan(known, r) })
	more, _ := t.predictEach(ctx, found) // if none of them can be predicted, the finalists remain
	return slices.Concat(finalists, more), ctx.Err()
}

// mostStartParts bounds the parts of a start but the first. Judging a plan takes their square, which would dwarf the search.
const mostStartParts = 1000

// startsFrom returns feasible plans, of which there is at least one, and those of t.Starts that are feasible.
func (t *tuner) startsFrom(plans []Result) (starts []tune.Plan) {
	var all []model.Shares
	for _, plan := range plans {
		all = append(all, plan.Shares)
	}
	for _, shares := range t.Starts {
		if len(t.in.Violations(shares)) == 0 {
			all = append(all, shares)
		}
	}
	for k, shares := range all {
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
	if t.Require.Quality != nil && t.choosesChecks() {
		goal.MinChecked = *t.Require.Quality
	}
	if attempt.guarded && goal.Percentile == 0 {
		goal.Rival = tune.Rival{Median: tune.Median(&problem, goal, starts[0]), Checked: t.layoutOf(starts[0]).quality(nil)}
	}
	if attempt.unchecked {
		problem.Beta /= 10
	}
	if attempt.limited {
		goal.Flows = t.limitedFlows()
	}
	if !attempt.spread {
		most := max(parts(starts[0]), 4*len(starts[0]))
		starts = slices.DeleteFunc(slices.Clone(starts), func(plan tune.Plan) bool { return parts(plan) > most })
	}
	plan, owners := tune.Search(ctx, &problem, goal, starts, cmp.Or(t.Effort, 1), t.Seed<<8^stream)
	if plan == nil || len(t.layoutOf(plan).overloads()) > 0 { // the latter by rounding
		return Result{}
	}
	return t.named(plan, owners)
}

// predictEach returns the distinct plans that can be predicted, in order, each with its prediction. It fails if there are none.
func (t *tuner) predictEach(ctx context.Context, plans []Result) ([]finalist, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err() // whatever was found depends on when the search was cut short
	}
	var distinct []Result
	for _, r := range plans {
		if !hasPlan(distinct, r) {
			distinct = append(distinct, r)
		}
	}
	predictions, errs := make([]Prediction, len(distinct)), make([]error, len(distinct))
	sideBySide(len(distinct), func(k int) {
		predictions[k], errs[k] = Predict(t.fleet, t.job, t.asRun(distinct[k].Plan), PredictOptions{})
	})
	var finalists []finalist
	for k, r := range distinct {
		if errs[k] == nil {
			finalists = append(finalists, finalist{r, predictions[k]})
		}
	}
	if finalists == nil {
		return nil, cmp.Or(errs...)
	}
	return finalists, ctx.Err()
}

// asRun returns the plan with what decides where its ackers run.
func (t *tuner) asRun(plan model.Plan) model.Plan {
	if t.Failover {
		plan.Failover = &model.Failover{}
	}
	return plan
}

func hasPlan(plans []Result, r Result) bool {
	return slices.ContainsFunc(plans, func(other Result) bool { return reflect.DeepEqual(other.Plan, r.Plan) })
}

// sideBySide calls do for 0 to n-1, on as many cores as there are.
func sideBySide(n int, do func(k int)) {
	var all sync.WaitGroup
	for k := range n {
		all.Go(func() { do(k) })
	}
	all.Wait()
}
