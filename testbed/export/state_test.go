package export

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// checkpointed returns a job with two workers, whose tasks Storm numbers in the order __acker, clean, in, sum, write.
func checkpointed() *scenario.Scenario {
	return &scenario.Scenario{
		Job: model.Job{Acking: true, Checkpoints: true},
		Topology: &scenario.Topology{
			Submission: &jar.Submission{Thrift: []byte("$checkpointspout"), Conf: map[string]json.RawMessage{"topology.workers": []byte("2")}},
			Topology: workloads.Topology{Components: []workloads.Component{
				{Name: "in", Spout: true, Parallelism: 1, Tasks: 2},
				{Name: "clean", Parallelism: 2, Tasks: 4},
				{Name: "sum", Parallelism: 2, State: workloads.CheckpointedState},
				{Name: "write", Parallelism: 1},
			}},
		},
	}
}

func TestObjectionsToAPlanThatPartsABoltFromItsState(t *testing.T) {
	const renumbered, resized = "change the task ids of sum", "changes the tasks of sum"
	type counts = map[string]map[string]int
	halves := map[string]float64{"a": 0.5, "b": 0.5}
	for name, c := range map[string]struct {
		plan model.Plan
		want []string
	}{
		"as many workers as before":     {model.Plan{}, nil},
		"as many ackers as before":      {model.Plan{Ackers: []string{"a", "a"}}, nil},
		"more of a later bolt":          {model.Plan{Instances: counts{"write": {"b": 5}}}, nil},
		"a spout keeps its tasks":       {model.Plan{Shares: model.Shares{"in": halves}}, nil},
		"as many instances as tasks":    {model.Plan{Instances: counts{"clean": {"a": 4}}}, nil},
		"fewer ackers":                  {model.Plan{Ackers: []string{"a"}}, []string{renumbered}},
		"an acker for a third worker":   {model.Plan{Shares: model.Shares{"write": {"c": 1}}}, []string{renumbered}},
		"more of an earlier bolt":       {model.Plan{Instances: counts{"clean": {"a": 5}}}, []string{renumbered}},
		"a split that drops tasks":      {model.Plan{Shares: model.Shares{"clean": halves}}, []string{renumbered}},
		"the watch of failover":         {model.Plan{Failover: &model.Failover{}}, []string{renumbered}},
		"the same tasks on two devices": {model.Plan{Shares: model.Shares{"sum": halves}}, []string{resized}},
		"fewer tasks":                   {model.Plan{Instances: counts{"sum": {"b": 1}}}, []string{resized}},
	} {
		shares := model.Shares{"in": {"a": 1}, "clean": {"a": 1}, "sum": {"b": 1}, "write": {"b": 1}}
		maps.Copy(shares, c.plan.Shares)
		c.plan.Shares = shares
		s := checkpointed()
		if got := recordOf(s).objections(c.plan); !slices.EqualFunc(got, c.want, strings.Contains) {
			t.Errorf("%s: objections %q, want %q", name, got, c.want)
		}
		s.Job.Checkpoints = false
		if got := recordOf(s).objections(c.plan); len(got) > 0 {
			t.Errorf("%s, without checkpoints: objections %q", name, got)
		}
	}
}
