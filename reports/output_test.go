package reports

import (
	"strings"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

func TestOutputsAreComparedInAnyOrder(t *testing.T) {
	trial := func(placement string, repeat int, results ...string) record.Trial {
		output := &record.Output{}
		for _, r := range results {
			output.Add("sink", []byte(r))
		}
		return record.Trial{Placement: placement, Repeat: repeat, Status: record.OK, Output: output}
	}
	compared := func(trials []record.Trial) (*bool, string) {
		s := analysis.Summarize(runOf(trials...))
		return s.SameResults, s.Doubts[len(s.Doubts)-1]
	}
	lossy := trial("c", 1, "1")
	lossy.Samples.List = []record.Sample{{Outcome: record.Lost}}
	trials := []record.Trial{trial("a", 1, "1", "2", "2"), trial("a", 2, "3"), lossy}
	if same, _ := compared(trials); same != nil {
		t.Errorf("with no two whole trials of one repeat, same = %v", *same)
	}
	if same, remark := compared(append(trials, trial("b", 1, "2", "1", "2"))); same == nil || !*same {
		t.Errorf("the order of results matters: %s", remark)
	}
	if same, remark := compared(append(trials, trial("b", 1, "1", "1", "1"))); same == nil || *same || !strings.HasPrefix(remark, "a and b") {
		t.Errorf("different results pass as the same: %s", remark)
	}
}
