package ledger

import (
	"slices"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

func TestWindowsCloseWithoutAStoppedDevice(t *testing.T) {
	const stop = 1500 * ms
	outcomes := func(failover bool, sent int32) (got []record.Outcome) {
		r := round(1, 4*time.Second)
		r.Job.Operators = []model.Operator{{Name: "in"}, {Name: "sum", Inputs: []string{"in"}, Task: model.Task{Kind: model.Aggregate, Window: model.Window{Time: time.Second}}}}
		r.Instances = map[int]Instance{spout: {"in", "a"}, near: {"sum", "a"}, far: {"sum", "b"}}
		r.Ticks, r.TickCopies, r.Outages = []time.Duration{2 * time.Second, 3 * time.Second}, 1, map[string][]model.Outage{"b": {{From: stop, Until: time.Hour}}}
		r.Instances[far+1] = Instance{"sum", "b"} // No route leads from the spout to this one.
		r.TickHops = map[[2]int]bool{{spout, far}: true}
		if failover {
			r.Unreachable = func(from, to string, at time.Duration) bool { return at >= stop && (from == "b" || to == "b") }
		}
		l := open(r)
		l.Add("b", []wire.Span{{Reading: wire.NewReadingID(0, 0, 1), ID: id(far, 0), Parent: id(spout, 9), Ended: time.Second}})
		for n, due := range r.Ticks {
			tick := wire.NewTickID(0, n)
			l.Add("a", []wire.Span{
				{Reading: tick, ID: id(spout, n), Sent: due, Ended: due + ms, Children: sent, Flags: wire.Tick},
				{Reading: tick, ID: id(near, n), Parent: id(spout, n), Ended: due + 5*ms, Flags: wire.Tick | wire.Result},
			})
		}
		for _, s := range l.closed() {
			if s.Window {
				got = append(got, s.Outcome)
			}
		}
		return got
	}
	lost := []record.Outcome{record.Lost, record.Lost}
	if got := outcomes(true, 2); !slices.Equal(got, []record.Outcome{record.Lost, record.Done}) {
		t.Errorf("windows = %v, want the one whose state died lost, and the next done", got)
	}
	if got := outcomes(true, 3); !slices.Equal(got, lost) {
		t.Errorf("with one more tuple missing, windows = %v, want both lost", got)
	}
	if got := outcomes(false, 2); !slices.Equal(got, lost) {
		t.Errorf("without failover, windows = %v, want both lost", got)
	}
}

func TestAReadingIsDueOnItsOriginsClock(t *testing.T) {
	const ahead = 72 * time.Hour
	l := open(round(0, time.Second))
	l.SetClocks(map[string]time.Duration{"b": ahead})
	// A thread of the bolt on b emits at 300 ms, anchored to a tuple that was due at the spout at 100 ms.
	own := -wire.ReadingID(far<<40 | (ahead + 300*ms).Microseconds())
	l.Add("b", []wire.Span{{Reading: own, ID: id(far, 0), Sent: 100 * ms, Ended: ahead + 300*ms, Flags: wire.Tick | wire.Result | spout<<17}})
	if s := l.closed(); len(s) != 1 || s[0].End.Since(s[0].Due) != 200*ms {
		t.Errorf("samples = %+v, want one of 200 ms", s)
	}
}
