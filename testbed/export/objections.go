package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// objections tells of what the trials had, but a cluster with this plan would not.
func (k keptJob) objections(plan model.Plan) (objections []string) {
	if left := k.Overrides.Left; len(left) > 0 {
		objections = append(objections, "import.conf sets "+strings.Join(left, ", ")+
			", which an export cannot carry; have the job set that itself")
	}
	for _, operator := range slices.Sorted(maps.Keys(k.Overrides.Parallelism)) {
		// Without counts, an operator has its parallelism, or an instance on each device with a share if that is more.
		given, least := k.Overrides.Parallelism[operator], leastInstances(plan, operator)
		devices := len(plan.Shares[operator])
		planned, shipped := max(devices, given.Scenario), max(devices, given.Job)
		switch counted := plan.Instances[operator] != nil; {
		case counted && !k.mayResize(operator, given.Job, least):
			objections = append(objections, fmt.Sprintf("the plan gives %s %d instances, which the plug-in refuses while the job has %d; "+
				"set that in the job itself", operator, least, given.Job))
		case !counted && planned != shipped:
			objections = append(objections, fmt.Sprintf("%s has a parallelism of %d in the scenario, but a cluster would run it with %d; "+
				"set that in the job itself", operator, planned, shipped))
		}
	}
	for _, spout := range k.Staying {
		if len(farSensors(plan, spout)) > 0 {
			objections = append(objections, "the plan runs the spout "+spout+" away from its sensors, and nothing says that the job's own "+
				"spout can read them from there; if it can, say where with only or forbid, and measure again")
		}
	}
	return objections
}

// mayResize reports whether the Java class TopologyRewriter would give an operator that many instances in place of the job's own.
func (k keptJob) mayResize(operator string, own, planned int) bool {
	byTasks := []workloads.Grouping{workloads.AllGrouping, workloads.DirectGrouping, workloads.CustomGrouping}
	spout := slices.Contains(k.Spouts, operator)
	switch {
	case slices.ContainsFunc(k.Edges, func(e edge) bool { return e.To == operator && slices.Contains(byTasks, e.Grouping) }):
		return planned == own
	case planned > own && (spout || own == 1):
		return slices.Contains(k.Splittable, operator)
	}
	return !spout || planned == own
}
