package ledger

import (
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// looping returns a ledger of one reading, in a job where far leads back to near.
func looping(more ...model.Operator) book {
	r := round(1, time.Second)
	r.Job.Operators[1].Back = []string{"far"}
	r.Job.Operators[2].Inputs = []string{"near"}
	r.Job.Operators = append(r.Job.Operators, more...)
	return open(r)
}

// circle reports a reading's way through near and far, in hops of 10 ms. The last span sends that many tuples.
func (b book) circle(hops int, lastChildren int32) {
	parent := id(spout, 0)
	b.Add("a", []wire.Span{{ID: parent, Children: 1}})
	for n := range hops {
		at := time.Duration(n+1) * 10 * ms
		span := wire.Span{ID: id(near+n%2, n), Parent: parent, Sent: at, Arrived: at, Started: at, Ended: at, Children: 1, Flags: wire.Result}
		if n == hops-1 {
			span.Children = lastChildren
		}
		b.Add("a", []wire.Span{span})
		parent = span.ID
	}
}

func TestAReadingIsFollowedRoundALoopToWhereItEnds(t *testing.T) {
	l := looping()
	l.circle(5, 0)
	s := l.closed()[0]
	if slowest := l.trial.SlowPaths[0]; s.Outcome != record.Done || s.End.Since(s.Due) != 50*ms || slowest.Sink != "far" || slowest.Latency != 50 {
		t.Errorf("the reading is %s after %v, and its path %+v", s.Outcome, s.End.Since(s.Due), slowest)
	}
}

func TestAReadingThatIsStillInALoopIsLostAtEverySink(t *testing.T) {
	l := looping(model.Operator{Name: "out", Inputs: []string{"near"}})
	l.circle(4, 1)
	if operator, _ := l.Circling(-time.Second); operator != "" {
		t.Error("one lap is taken for a loop that never ends")
	}
	if s := l.closed()[0]; s.Outcome != record.Lost || len(s.Sinks) < 2 || !s.Sinks[0].Lost || !s.Sinks[1].Lost {
		t.Errorf("the reading is %s, with the sinks %+v", s.Outcome, s.Sinks)
	}
}

func TestALoopThatNeverEndsIsFound(t *testing.T) {
	l := looping()
	defer l.Stop()
	l.circle(301, 1)
	if operator, laps := l.Circling(time.Second); operator != "near" || laps != 150 {
		t.Errorf("got %q and %d laps", operator, laps)
	}
	if operator, _ := l.Circling(5 * time.Second); operator != "" {
		t.Error("a reading that was lost long ago is taken to go round")
	}
}
