package placement

import (
	"fmt"
	"maps"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// withSensorLinks charges a plan for the way from the sensors to spouts that are
// elsewhere, as one more edge. The cost model alone would give "on:cloud" an F of 0.
func withSensorLinks(s *scenario.Scenario, plan planner.Result) (planner.Result, error) {
	problem, shares := s.Problem(), maps.Clone(plan.Shares)
	for i, o := range s.Job.Operators {
		if o.IsSource() && !o.PinnedBy(plan.Shares[o.Name]) {
			sensors := planner.Operator{Name: "__" + o.Name, Shares: o.At} // No scenario has such a name.
			problem.Operators[i] = planner.Operator{Name: o.Name, Inputs: []string{sensors.Name}}
			problem.Operators = append(problem.Operators, sensors)
			shares[sensors.Name] = o.At
		}
	}
	if len(shares) == len(plan.Shares) {
		return plan, nil
	}
	whole, err := problem.Score(shares)
	plan.Latency, plan.F = whole.Latency, model.Objective(whole.Latency, problem.Beta, plan.DQ)
	return plan, err
}

// Violations returns the limits that a plan breaks, with the checks that it
// runs. A spout that is away from its sensors breaks none: it pays the link to them.
func Violations(s *scenario.Scenario, plan model.Plan) []string {
	problem, shares := s.Problem(), maps.Clone(plan.Shares)
	problem.Quality = nil
	for i, o := range s.Job.Operators {
		if !o.IsSource() {
			continue
		}
		source := &problem.Operators[i]
		source.Shares, source.Quality, source.Forbid = shares[o.Name], nil, nil
		for device, checked := range plan.Checked[o.Name] {
			checks := planner.Operator{Name: fmt.Sprintf("__%d %s", i, device), Shares: map[string]float64{device: 1}}
			checks.CPU = checked * shares[o.Name][device] * o.Rate * s.Job.Quality.Work.Seconds()
			problem.Operators = append(problem.Operators, checks)
			shares[checks.Name] = checks.Shares
		}
	}
	return append(problem.Violations(shares), tooSmallForStorm(s.Fleet, plan)...)
}

// tooSmallForStorm names the devices on which the plan runs a worker, though their memory does not even hold Storm.
func tooSmallForStorm(fleet model.Fleet, plan model.Plan) (broken []string) {
	workers := plan.Workers()
	for _, d := range fleet.Devices {
		if d.Memory < planner.StormMemory && slices.Contains(workers, d.Name) {
			broken = append(broken, fmt.Sprintf("%s has %.0f MiB of memory, and Storm's Supervisor and worker need %.0f",
				d.Name, d.Memory.MiB(), planner.StormMemory.MiB()))
		}
	}
	return broken
}
