package planner

import (
	"cmp"
	"slices"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// What the estimate assumes of an ack, as round figures that only steer the search.
const (
	tuneAckBytes = 70    // with its share of a packet's
	tuneAckWork  = 0.004 // ms on its acker
)

// restateAcking returns the job's acking for package tune, and gives the operators their acks and anchors.
func restateAcking(fleet model.Fleet, job model.Job, failover bool, ops []tune.Operator) *tune.Acking {
	for i, tracking := range job.Tracking() {
		ops[i].Acks = tracking.Acks
		ops[i].Bytes += tracking.Anchors * flow.AnchorBytes
	}
	byName := make([]int, len(fleet.Devices))
	for u := range byName {
		byName[u] = u
	}
	slices.SortFunc(byName, func(u, v int) int { return cmp.Compare(fleet.Devices[u].Name, fleet.Devices[v].Name) })
	deal := func(workers, spouts []int) []int { return model.DealAckers(job, workers, spouts, failover) }
	return &tune.Acking{ByName: byName, Deal: deal, Bytes: tuneAckBytes, Work: tuneAckWork}
}

// prepareJob returns the job's problem, ready for the planners. Every worker must reach every acker, and any worker may get
// one. So a job that acks is kept to devices that can all talk with each other, if it fits on such.
func prepareJob(fleet model.Fleet, job model.Job, params Params) (*instance, error) {
	whole, err := NewProblem("", fleet, job, params).prepare()
	if err != nil || !job.Acking || whole.blocked == nil {
		return whole, err
	}
	var tried [][]string
	for first := range fleet.Devices {
		devices := connected(fleet, job, first)
		if slices.ContainsFunc(tried, func(other []string) bool { return slices.Equal(other, devices) }) {
			continue
		}
		tried = append(tried, devices)
		confined := NewProblem("", fleet, keptTo(job, devices), params)
		if confined.Fit() == nil {
			return confined.prepare()
		}
	}
	return whole, nil // few ackers may yet be within reach of all; if not, the plan is refused with the pair
}

// connected returns devices that can all talk with each other and with the sources', sorted. It takes the given
// device first, and then all others that it can in the order of the fleet. The sources' devices are always among them.
func connected(fleet model.Fleet, job model.Job, first int) (devices []string) {
	var chosen []int
	for u, d := range fleet.Devices {
		if slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return o.At[d.Name] > 0 }) {
			chosen = append(chosen, u)
		}
	}
	offer := func(u int) {
		if !slices.ContainsFunc(chosen, func(v int) bool { return u == v || !fleet.Talks(u, v) }) {
			chosen = append(chosen, u)
		}
	}
	offer(first)
	for u := range fleet.Devices {
		offer(u)
	}
	for _, u := range chosen {
		devices = append(devices, fleet.Devices[u].Name)
	}
	slices.Sort(devices)
	return devices
}

// keptTo returns the job with its operators allowed only those of their devices that are among the given.
func keptTo(job model.Job, devices []string) model.Job {
	job.Operators = slices.Clone(job.Operators)
	for i, o := range job.Operators {
		if !o.IsSource() {
			job.Operators[i].Allowed = slices.DeleteFunc(slices.Clone(devices), func(device string) bool { return !o.Allows(device) })
		}
	}
	return job
}
