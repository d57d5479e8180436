package reports

import (
	"strings"
	"testing"
)

func TestOutputsAreComparedInAnyOrder(t *testing.T) {
	trial := func(placement string, repeat int, results ...string) Trial {
		output := &Output{}
		for _, r := range results {
			output.Add("sink", []byte(r))
		}
		return Trial{Placement: placement, Repeat: repeat, Status: OK, Output: output}
	}
	compared := func(trials []Trial) (*bool, string) { return compareOutputs(Summarize(runOf(trials...)).Placements) }
	lossy := trial("c", 1, "1")
	lossy.Samples.List = []Sample{{Outcome: Lost}}
	trials := []Trial{trial("a", 1, "1", "2", "2"), trial("a", 2, "3"), lossy}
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
