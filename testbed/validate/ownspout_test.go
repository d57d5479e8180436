package validate

import (
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

func TestAnOwnSpoutSetsItsOwnPace(t *testing.T) {
	s := &scenario.Scenario{
		Job:     model.Job{Operators: []model.Operator{{Name: "in", Own: true, Rate: 10, Selectivity: 1}}},
		Require: model.Requirements{P99: new(time.Second)}, Run: scenario.Run{Repeats: 4},
	}
	_, err := (&Validation{}).prepareTrial(t.Context(), &baseline{scenario: s}, dimensions[0], &record.Margin{Factor: 1.05})
	if err == nil || !strings.Contains(err.Error(), "sets its own pace") {
		t.Errorf("a trial of the margin on the rate gives %v", err)
	}
}
