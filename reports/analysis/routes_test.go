package analysis

import (
	"testing"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
)

func TestObservedRoutesAreHeldToThePlan(t *testing.T) {
	plan := model.Plan{
		Shares: model.Shares{"sum": {"x": 0.4, "y": 0.4, "z": 0.2}}, Keys: map[string]map[string]string{"sum": {"k": "listed"}},
		Routes: map[string]model.Route{"sum": {From: map[string]map[string]float64{"a": {"x": 0.8, "y": 0.2}}}},
	}
	for name, c := range map[string]struct {
		keyed  bool
		tuples map[string]int
		want   string
	}{
		"as planned":            {false, map[string]int{"x": 8100, "y": 1900}, ""},
		"few tuples":            {false, map[string]int{"x": 5, "y": 5}, ""},
		"other shares":          {false, map[string]int{"x": 7500, "y": 2500}, "x got 7500 of the 10000 tuples that a sent to sum, where its route has 80%"},
		"hashed and named keys": {true, map[string]int{"y": 9000, "listed": 1000}, ""},
		"one tuple astray":      {true, map[string]int{"x": 999, "z": 1}, "z got 1 of the 1000 tuples that a sent to sum, where its route has 0%"},
	} {
		trial := record.Trial{Status: record.OK, Plan: plan, Routes: map[string]map[string]map[string]int{"sum": {"a": c.tuples}}}
		operators := []record.Operator{{Name: "sum", Inputs: []string{"in"}, Keyed: c.keyed}}
		if got := widestRouteGap(operators, Result{Trials: []TrialResult{{Trial: trial}}}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
