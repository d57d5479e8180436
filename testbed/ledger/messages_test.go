package ledger

import (
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// brokered returns a round whose sensor publishes, and whose spout feeds one sink.
func brokered(rate float64, duration time.Duration) Round {
	r := round(rate, duration)
	r.Job.Operators = r.Job.Operators[:2]
	r.Job.Operators[0].Own = true
	r.Job.Operators[0].Publishers = &model.Publishers{Topic: model.Topic{Service: "kafka"}}
	r.Start.Clock, r.TimeOfDay = time.Hour, time.Unix(1_800_000_000, 400_000)
	return r
}

// emit reports the nth tuple that bears the time of a reading's due, and that reaches the sink so long after that. The sink reports first.
func (b book) emit(due time.Duration, nth int64, latency time.Duration) {
	const taskShift = 40
	micros := b.round.TimeOfDay.Add(due).UnixMilli()*1000 + nth
	id, at := wire.ReadingID(-(spout<<taskShift | micros&(1<<taskShift-1))), b.round.Start.Clock+due+latency
	root := wire.SpanID(spout<<taskShift | micros&0xffffffff)
	b.Add("a", []wire.Span{
		{Reading: id, ID: root + 1<<taskShift, Parent: root, Sent: at, Arrived: at, Started: at, Ended: at, Flags: wire.Result},
		{Reading: id, ID: root, Sent: at - 7*time.Minute, Arrived: at, Started: at, Ended: at, Children: 1}, // Its time of day is wrong.
	})
}

func TestAMessageCountsFromItsSensorAndOnce(t *testing.T) {
	b := open(brokered(2000, 2*ms))
	b.emit(-5*time.Second, 1, 0) // of an earlier round
	b.emit(3*time.Second, 1, 0)  // the spout's own stamp
	if b.Heard("in") {
		t.Error("a tuple without a reading's time was taken for a reading")
	}
	b.emit(0, 1, 30*ms)
	b.emit(ms/2, 2, 40*ms)
	b.emit(ms/2, 3, 900*ms) // a replay
	b.emit(3*ms/2, 1, 50*ms)
	if !b.Heard("in") || b.Open() != 1 {
		t.Errorf("heard: %v, with %d readings open", b.Heard("in"), b.Open())
	}
	samples := b.closed()
	// The reading that was due at 1.5 ms is taken for the lost one of its millisecond.
	for i, want := range []time.Duration{30 * ms, 40 * ms, 50*ms + ms/2} {
		if s := samples[i]; s.Outcome != record.Done || s.End.Since(s.Due) != want {
			t.Errorf("reading %d is %v after %v, want %v", i, s.Outcome, s.End.Since(s.Due), want)
		}
	}
	if len(samples) != 4 || samples[3].Outcome != record.Lost {
		t.Errorf("want three results and a lost reading, got %+v", samples)
	}
}

func TestABrokerThatFallsBehindIsAnOverload(t *testing.T) {
	for want, latency := range map[string]func(due time.Duration) time.Duration{
		"":                                  func(time.Duration) time.Duration { return 30 * ms },
		"sensors on a through kafka to the": func(due time.Duration) time.Duration { return 30*ms + due/10 },
	} {
		b := open(brokered(100, 4*time.Second))
		for due := time.Duration(0); due < 4*time.Second; due += 10 * ms {
			b.emit(due, 1, latency(due))
		}
		b.closed()
		if got := b.Overload(record.DeviceLoad{}).Reason; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSurplusTuplesAreNoticedWhereReadingsShareAMillisecond(t *testing.T) {
	for name, c := range map[string]struct {
		rate   float64
		settle time.Duration
		tuples int64
		want   string
	}{
		"two readings and two tuples":   {2000, 0, 2, ""},
		"two readings and three tuples": {2000, 0, 3, "in"},
		"one reading and three tuples":  {100, 0, 3, ""},
		"before the trial measures":     {2000, time.Second, 3, ""},
	} {
		r := brokered(c.rate, 20*ms)
		r.Settle = c.settle
		b := open(r)
		for n := range c.tuples {
			b.emit(0, n+1, 30*ms)
		}
		b.closed()
		if got := b.MixedUp(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
