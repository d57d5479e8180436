package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// overrides are what a scenario changes in an imported topology.
type overrides struct {
	Carried     map[string]json.RawMessage `json:"carried,omitempty"`     // settings that the plan file brings to a cluster
	Left        []string                   `json:"left,omitempty"`        // the names of the others, whose values may be secrets
	Parallelism map[string]parallelism     `json:"parallelism,omitempty"` // by operator, where the two differ
}

type parallelism struct {
	Job      int `json:"job"`
	Scenario int `json:"scenario"`
}

// tuning lists Storm's settings that change how fast a job runs, but not what it computes.
var tuning = []string{
	"topology.backpressure.check.millis", "topology.batch.flush.interval.millis", "topology.builtin.metrics.bucket.size.secs",
	"topology.debug", "topology.disable.loadaware.messaging", "topology.executor.receive.buffer.size",
	"topology.max.spout.pending", "topology.producer.batch.size", "topology.spout.recvq.skips",
	"topology.stats.sample.rate", "topology.transfer.batch.size", "topology.transfer.buffer.size",
}

func overridesOf(s *scenario.Scenario) overrides {
	t := s.Topology
	found := overrides{Carried: map[string]json.RawMessage{}, Parallelism: map[string]parallelism{}}
	var own map[string]json.RawMessage
	if t.Submission != nil {
		own = t.Submission.Conf
	}
	for _, name := range slices.Sorted(maps.Keys(t.Conf)) {
		value := t.Conf[name]
		ownValue, jobSetsIt := own[name]
		switch {
		case bytes.Equal(value, ownValue):
		case name == "topology.workers": // a plan decides that, in both places
		case !jobSetsIt && isTuning(name, value): // the plug-in never replaces a job's own setting
			found.Carried[name] = value
		default:
			found.Left = append(found.Left, name)
		}
	}
	for _, c := range t.Components {
		if i := s.Job.Index(c.Name); i >= 0 && s.Job.Operators[i].Parallelism != c.Parallelism {
			found.Parallelism[c.Name] = parallelism{Job: c.Parallelism, Scenario: s.Job.Operators[i].Parallelism}
		}
	}
	return found
}

// isTuning reports whether a setting is safe in an export. Text never is, as it may be a secret.
func isTuning(name string, value json.RawMessage) bool {
	number, err := strconv.ParseFloat(string(value), 64)
	if name == "topology.acker.executors" { // with none, the job would replay nothing
		return number >= 1
	}
	return slices.Contains(tuning, name) && (err == nil || slices.Contains([]string{"true", "false", "null"}, string(value)))
}

// objections tells of the overrides that a cluster with this plan would not have.
func (o overrides) objections(plan model.Plan) (objections []string) {
	if len(o.Left) > 0 {
		objections = append(objections, "import.conf sets "+strings.Join(o.Left, ", ")+", which an export cannot carry; have the job set that itself")
	}
	for _, operator := range slices.Sorted(maps.Keys(o.Parallelism)) {
		// An operator has its parallelism, or an instance on each device with a share if that is more.
		devices := len(plan.Shares[operator])
		planned, shipped := max(devices, o.Parallelism[operator].Scenario), max(devices, o.Parallelism[operator].Job)
		if planned != shipped {
			objections = append(objections, fmt.Sprintf("%s has a parallelism of %d in the scenario, but a cluster would run it with %d; set that in the job itself", operator, planned, shipped))
		}
	}
	return objections
}
