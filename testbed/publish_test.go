package testbed

import (
	"slices"
	"testing"

	"fogstorm/planner"
)

func TestATrialsPlanSaysWhereWorkMayRestart(t *testing.T) {
	s := parse(t, smallJob)
	p, err := resolve(t.Context(), s, "equal-split", planner.Options{})
	if err != nil {
		t.Fatal(err)
	}
	published := renamed(withSensorsTied(p.plan.Plan, s.Job), func(device string) string { return "host-" + device })
	for i, o := range published.Reassign.Operators {
		if moves := slices.Contains(o.Takers, "host-c"); moves == (o.Name == "in") {
			t.Errorf("%s may go to %v; want every operator to move but the spout of emulated sensors", o.Name, o.Takers)
		}
		if len(p.plan.Reassign.Operators[i].Takers) == 0 {
			t.Errorf("the plan that an export gets keeps %s from moving", o.Name)
		}
	}
}
