package planner

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// baselines returns the plans that the result must not be worse than, and some optional ones, with their predictions. The best is first.
func (t *tuner) baselines(ctx context.Context) ([]finalist, error) {
	var plans []Result
	var failure error
	offer := func(plan Result, err error) {
		if err == nil {
			plans = append(plans, plan)
		}
		failure = cmp.Or(failure, err)
	}
	offer(t.placeGreedily(ctx, Edge))
	offer(t.placeGreedily(ctx, Nearest))
	counted := t.onOneDevice()
	plans = append(plans, slicex.Map(counted, t.withSharesOnly)...)
	if folding := t.problem.Folding; plans == nil || folding == nil || !folding.Suffices {
		plans = append(plans, t.papers(ctx, len(plans) == 0)...)
	}
	if plans == nil {
		return nil, cmp.Or(ctx.Err(), failure)
	}
	baselines, err := t.predictPromising(ctx, slices.Concat(counted, plans))
	if errors.Is(err, ErrBlocked) && errors.Is(failure, errNoAcker) {
		return nil, failure
	}
	for k, f := range baselines {
		baselines[k].optional = !slices.ContainsFunc(plans, f.samePlan)
	}
	slices.SortStableFunc(baselines, func(a, b finalist) int { return t.compare(a, b, t.objective) })
	return baselines, err
}

// farBehind is the factor on latency beyond which the estimate is trusted to tell a worse plan.
const farBehind = 1.3

// predictPromising is predictEach for the plans that are not far behind the one that the estimate finds best. That one
// must keep up and keep the limits. The others are given the benefit of the doubt: their estimates leave out all queues.
func (t *tuner) predictPromising(ctx context.Context, plans []Result) ([]finalist, error) {
	type estimate struct{ objective, median float64 }
	judge, hopeful := t.judge(), tune.NewJudge(t.problem, tune.Goal{})
	costs := slicex.Map(plans, func(r Result) float64 { return judge.Cost(t.indexed(r.Plan)) })
	estimates := slicex.Map(plans, func(r Result) estimate {
		latency, median := hopeful.Latency(t.indexed(r.Plan), t.Target())
		return estimate{model.Objective(latency, t.beta, r.DQ), median}
	})
	first := slices.Index(costs, slices.Min(costs))
	leader, err := t.predictEach(ctx, plans[first:first+1])
	if err != nil || !leader[0].timed() || t.unmet(leader[0]) > 0 {
		return t.predictEach(ctx, plans)
	}
	bar := estimate{max(estimates[first].objective, t.objective(leader[0])), max(estimates[first].median, leader[0].predicted.P50)}
	var promising []Result
	for k, e := range estimates {
		near := e.objective < farBehind*bar.objective || t.Target() == 0 && e.median < farBehind*bar.median
		if near && !plans[k].samePlan(plans[first]) {
			promising = append(promising, plans[k])
		}
	}
	others, _ := t.predictEach(ctx, promising) // If none of them can be predicted, the leader remains.
	return append(leader, others...), ctx.Err()
}

// papers returns the plans of equality and of equal-split, as far as there are any. Those know nothing of the memory that Storm needs,
// nor of the services that an operator uses. A plan that is wrong for that reason is left out, unless it is the last resort.
func (t *tuner) papers(ctx context.Context, lastResort bool) (plans []Result) {
	paper, err := t.sharesOnly()
	if err != nil {
		return nil
	}
	for _, placement := range []string{equalityName, equalSplitName} {
		plan, err := paper.placeQuickest(ctx, placement)
		if err == nil && (lastResort || t.allows(t.indexed(plan.Plan))) {
			plans = append(plans, t.asRunning(plan))
		}
	}
	return plans
}

// mostOnOne bounds the devices that are tried for the whole job. The estimate chooses them.
const mostOnOne = 6

// onOneDevice returns the promising plans that have the whole job on one device.
func (t *tuner) onOneDevice() (plans []Result) {
	judge := t.judge()
	costs := slicex.Times(len(t.problem.Devices), func(u int) float64 {
		if plan, fits := tune.AllOn(t.problem, u); fits {
			return judge.Cost(plan)
		}
		return math.Inf(1)
	})
	order := slicex.Order(len(costs), func(u, v int) int { return cmp.Compare(costs[u], costs[v]) })
	for _, u := range order[:min(mostOnOne, len(order))] {
		if !math.IsInf(costs[u], 1) {
			plan, _ := tune.AllOn(t.problem, u)
			outcome, _ := judge.Outcome(plan)
			plans = append(plans, t.asRunning(t.named(outcome)))
		}
	}
	return plans
}

// onSiteServers returns the plans that keep the job on the server of each site, unless they are among the baselines. They are
// not always the quickest, so a search may pass them by, but they may win a near tie by their traffic.
func (t *tuner) onSiteServers(ctx context.Context, baselines []finalist) []finalist {
	var plans []Result
	for _, plan := range tune.OnSiteServers(t.problem) {
		r, fits := t.finish(plan)
		if fits && !slices.ContainsFunc(baselines, func(f finalist) bool { return f.samePlan(r) }) {
			plans = append(plans, r)
		}
	}
	finalists, _ := t.predictEach(ctx, plans) // The baselines remain if none can be predicted.
	return finalists
}

// withSharesOnly returns a plan without its instances and ackers, as on:DEVICE has it. Those are not always an improvement.
func (t *tuner) withSharesOnly(plan Result) Result {
	plan.Instances, plan.Ackers = nil, nil
	return t.asRunning(plan)
}
