package scenario

import (
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

func TestWhatAnOwnBoltIsExpectedToHold(t *testing.T) {
	window := workloads.Component{State: workloads.WindowState, Closing: workloads.Closing{Count: 10, Lag: 500}}
	ticked := workloads.Component{State: "its field top", Ticks: true, Closing: workloads.Closing{Every: 3000}}
	plain := workloads.Component{State: "its field top"}
	for _, c := range []struct {
		bolt            workloads.Component
		keys            string
		want            model.Hold
		hidden, guessed bool
	}{
		{bolt: window, want: model.Hold{Count: 10, Lag: 500 * time.Millisecond}},
		{bolt: ticked, want: model.Hold{Every: 3 * time.Second}, hidden: true},
		{bolt: ticked, keys: "holds: true", want: model.Hold{Every: 3 * time.Second}},
		{bolt: ticked, keys: "holds: false"},
		{bolt: ticked, keys: "keeps_state: false", want: model.Hold{Every: 3 * time.Second}, hidden: true},
		{bolt: ticked, keys: "keeps_state: false, holds: false"},
		{bolt: ticked, keys: "held: 0ms", hidden: true},
		{bolt: ticked, keys: "held: 80ms", want: model.Hold{Lag: 80 * time.Millisecond}},
		{bolt: plain},
		{bolt: plain, keys: "holds: true", guessed: true},
		{bolt: window, keys: "replace: true", hidden: true},
	} {
		inProject(t)
		job := submitted()
		rank := &job.Components[3]
		rank.State, rank.Ticks, rank.Closing = c.bolt.State, c.bolt.Ticks, c.bolt.Closing
		s, err := parseSubmitted(t, job, ownJar, ownSpout+", {name: rank, "+c.keys+"}")
		if err != nil {
			t.Fatal(err)
		}
		s = resolvedAlike(t, s)
		what := c.bolt.State + " with " + c.keys
		same(t, what+": its hold", s.operator("rank").Hold, c.want)
		same(t, what+": a wait may be hidden", s.HiddenWaits() != nil, c.hidden)
		same(t, what+": its wait is a guess", s.guessesHold(s.operator("rank")), c.guessed)
	}
}
