package trial

import (
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/run"
	"fogstorm/testbed/wire"
)

func TestAFileThatEndsFailsATrialOnlyWhileItIsNeeded(t *testing.T) {
	const trace = "fogstorm.measure.SpoutSchedule$OutOfData: 900 tuples, which last 9 s at its rate\n\tat fogstorm.measure.SpoutSchedule\n"
	ended := wire.Note{Kind: wire.Fault, Body: []byte(trace)}
	measured, brief := &job{measured: true}, &job{TrialSpec: run.TrialSpec{Brief: true}}
	if !new(job).isFault(ended) || measured.isFault(ended) || brief.isFault(ended) {
		t.Error("the end of the data must fail a trial until it has been measured, unless it is brief")
	}
	if !measured.isFault(wire.Note{Kind: wire.Fault, Body: []byte("java.lang.Error")}) {
		t.Error("an exception must fail a trial at any time")
	}
	const want = "lines on gw ran out of data after 900 tuples, which last 9 s at its rate, and"
	if got := taskFailure(model.Job{}, "lines", "gw", trace).Reason; !strings.HasPrefix(got, want) {
		t.Errorf("the reason is %q", got)
	}
}
