package adapt

import (
	"encoding/json"
	"maps"
	"os"
	"testing"

	"fogstorm/planner/model"
)

// The workers are held to the same cases, in the package rules.
func TestRowsAfterAHandoverAreThoseOfTheWorkers(t *testing.T) {
	text, err := os.ReadFile("../rules/testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases struct {
		Rows []struct {
			model.Plan
			Name string
			Down []string
			Want model.Shares // by sender
		}
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases.Rows) == 0 {
		t.Fatalf("%d cases: %v", len(cases.Rows), err)
	}
	op := model.Operator{Name: "op", Inputs: []string{"in"}}
	now := situation{Setting: Setting{Job: model.Job{Operators: []model.Operator{{Name: "in"}, op}}}}
	for _, c := range cases.Rows {
		down := map[string]bool{}
		for _, device := range c.Down {
			down[device] = true
		}
		after := now.applied(HandOver(c.Shares, c.Failover, down), c.Plan)
		for sender, want := range c.Want {
			if got := after.RouteFrom(op, sender); !maps.Equal(got, want) { // The cases' shares are exact in binary.
				t.Errorf("%s: from %s got %v, want %v", c.Name, sender, got, want)
			}
		}
	}
}
