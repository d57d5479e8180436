package placement

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"fogstorm/planner"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// withKeys deals out the keys of the operators that have few. Those of an operator with a route follow that.
// Whole keys change an operator's shares a little, and so those of the operators with routes after it.
func withKeys(s *scenario.Scenario, plan planner.Result, named map[string]map[string]string) (planner.Result, error) {
	keys := maps.Clone(s.Keys())
	for _, operator := range slices.Sorted(maps.Keys(plan.Routes)) {
		if len(named[operator]) > 0 {
			return plan, fmt.Errorf(`%q has both a route and "keys", which would take no notice of it; remove one of them`, operator)
		}
		delete(keys, operator)
	}
	dealt, err := withNamedKeys(s, plan, keys, named)
	if err != nil || plan.Format() == record.Format || len(keys) == 0 {
		return dealt, err
	}
	dealt.Routes = plan.Routes
	scored, err := s.Problem().Score(s.Job.Totals(dealt.Plan))
	scored.Keys, scored.Routes, scored.Instances, scored.Ackers = dealt.Keys, plan.Routes, plan.Instances, plan.Ackers
	if err != nil {
		return scored, err
	}
	if err := planner.Runnable(s.Fleet, s.Job, scored.Plan); err != nil {
		return scored, fmt.Errorf("once the keys are dealt out whole, %w; give each device a share of at least one key", err)
	}
	return scored, nil
}

// keySlack is by how much a device's share in a file may differ from that of its keys there. Those are known from a sample.
const keySlack = 0.02

// withNamedKeys puts keys where a file names them, and deals out the others.
func withNamedKeys(s *scenario.Scenario, plan planner.Result, keys planner.Keys,
	named map[string]map[string]string) (planner.Result, error) {
	problem := s.Problem()
	dealt, err := problem.DealKeys(plan, keys)
	if err != nil || len(named) == 0 {
		return dealt, err
	}
	for _, operator := range slices.Sorted(maps.Keys(named)) {
		if maps.Equal(named[operator], dealt.Keys[operator]) {
			continue
		}
		shares := map[string]float64{}
		for _, key := range keys[operator] {
			device := named[operator][key.Text]
			shares[device] = min(1, shares[device]+key.Share)
		}
		agree := len(named[operator]) == len(keys[operator])
		for device, share := range shares {
			planned := plan.Shares[operator][device]
			agree = agree && planned > 0 && math.Abs(share-planned) <= keySlack
		}
		if !agree {
			return plan, fmt.Errorf("the keys of %q are not as its shares deal them out in this scenario; remove \"keys\" from the plan", operator)
		}
		dealt.Shares[operator], dealt.Keys[operator] = shares, named[operator]
	}
	scored, err := problem.Score(dealt.Shares)
	scored.Keys = dealt.Keys
	return scored, err
}
