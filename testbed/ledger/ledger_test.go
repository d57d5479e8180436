package ledger

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/slowtest"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

const ms = time.Millisecond

// The tasks of a job in which the spout feeds two sinks, one of which delivers.
const (
	spout = iota + 1
	near
	far
)

func round(rate float64, duration time.Duration) Round {
	sensor := Sensor{Source: "in", Device: "a", Readings: func(yield func(workloads.Reading, error) bool) {
		for n := 0; rate > 0 && yield(workloads.Reading{N: n, Due: time.Duration(float64(n) / rate * float64(time.Second))}, nil); n++ {
			continue
		}
	}}
	return Round{
		Job:       model.Job{Operators: []model.Operator{{Name: "in", Rate: rate}, {Name: "near", Inputs: []string{"in"}}, {Name: "far", Inputs: []string{"in"}}}},
		Sensors:   []Sensor{sensor},
		Instances: map[int]Instance{spout: {"in", "a"}, near: {"near", "a"}, far: {"far", "b"}},
		Duration:  duration,
		TickHops:  map[[2]int]bool{},
	}
}

// A book is a ledger with the record that it fills.
type book struct {
	*Ledger
	trial *record.Trial
}

func open(r Round) book {
	b := book{trial: &record.Trial{}}
	r.Keep = b.trial.Samples.Add
	b.Ledger = New(r)
	return b
}

// closed returns the samples.
func (b book) closed() []record.Sample {
	if err := b.Close(b.trial); err != nil {
		panic(err)
	}
	return b.trial.Samples.List
}

func id(task, n int) wire.SpanID { return wire.SpanID(task<<40 + n + 1) }

type report struct {
	device string
	span   wire.Span
}

// oneReading is due at 0, and its last result is delivered at 50 ms.
var oneReading = []report{
	{"a", wire.Span{ID: id(spout, 0), Arrived: 1 * ms, Started: 3 * ms, Ended: 7 * ms, Children: 2, Flags: wire.Checked}},
	{"a", wire.Span{ID: id(near, 0), Parent: id(spout, 0), Sent: 6 * ms, Arrived: 6 * ms, Started: 7 * ms, Ended: 90 * ms}}, // drops it
	{"b", wire.Span{ID: id(far, 0), Parent: id(spout, 0), Sent: 6 * ms, Arrived: 26 * ms, Started: 30 * ms, Ended: 36 * ms, Children: 1}},
	{"a", wire.Span{Parent: id(far, 0), Sent: 35 * ms, Arrived: 50 * ms, Started: 50 * ms, Ended: 50 * ms, Flags: wire.Result}},
}

func TestTuplesAreCountedByTheDeviceOfTheirSender(t *testing.T) {
	r := round(1, time.Second)
	r.Sensors[0].Device = "gateway"
	l := open(r)
	for _, r := range oneReading {
		l.Add(r.device, []wire.Span{r.span})
	}
	l.closed()
	want := map[string]map[string]map[string]int{"in": {"gateway": {"a": 1}}, "near": {"a": {"a": 1}}, "far": {"a": {"b": 1}}}
	if !reflect.DeepEqual(l.trial.Routes, want) {
		t.Errorf("routes = %v, want %v", l.trial.Routes, want)
	}
}

func TestAReadingWhoseTupleABoltFailsIsLostAndNotAwaited(t *testing.T) {
	l := open(round(1, time.Second))
	for _, r := range oneReading {
		if r.span.ID == id(near, 0) {
			r.span.Flags |= wire.Failed
		}
		l.Add(r.device, []wire.Span{r.span})
	}
	if awaited, s := l.Open(), l.closed()[0]; s.Outcome != record.Lost || awaited != 0 || len(l.trial.Hops) != 0 {
		t.Errorf("the reading is %s, with %d open and the hops %v", s.Outcome, l.Open(), l.trial.Hops)
	}
}

func TestReadingIsDoneOnlyWithItsLastSpanWhateverTheClocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := open(round(1, time.Second))
		hours := rapid.Map(rapid.IntRange(-1000, 1000), func(n int) time.Duration { return time.Duration(n) * time.Hour })
		ahead := map[string]time.Duration{"a": hours.Draw(t, "a's clock"), "b": hours.Draw(t, "b's clock")}
		l.SetClocks(ahead)
		for _, r := range rapid.Permutation(oneReading).Draw(t, "order") {
			own, sender := ahead[r.device], ahead["a"]
			if r.span.Parent.Task() == far {
				sender = ahead["b"]
			}
			r.span.Sent, r.span.Arrived, r.span.Started, r.span.Ended = r.span.Sent+sender, r.span.Arrived+own, r.span.Started+own, r.span.Ended+own
			if l.Open() != 1 || l.trial.Samples.Len() > 0 {
				t.Fatalf("with spans still to come, the reading has ended as %+v", l.trial.Samples.List)
			}
			l.Add(r.device, []wire.Span{r.span})
		}
		if s := l.closed()[0]; l.Open() != 0 || s.Outcome != record.Done || s.End.Since(s.Due) != 50*ms || !s.Checked {
			t.Fatalf("sample = %+v, want done and checked after 50 ms", s)
		}
		want := []record.Hop{
			{To: "in", Share: 1, Link: 1, Queue: 2, Operator: 3},
			{From: "in", To: "far", Share: 1, Link: 20, Queue: 4, Operator: 5},
			{From: "far", Share: 1, Link: 15},
		}
		if got := l.trial.Hops; len(got) != 3 || [3]record.Hop(got) != [3]record.Hop(want) {
			t.Fatalf("hops = %+v, want %+v", got, want)
		}
	})
}

func TestFilteredAndForeignReadings(t *testing.T) {
	r := round(1, 2*time.Second)
	r.Settle = time.Second
	l := open(r)
	l.Add("a", []wire.Span{
		{Reading: wire.NewReadingID(0, 0, 0), ID: id(spout, 0), Flags: wire.Result}, // while settling
		{Reading: wire.NewReadingID(0, 0, 1), ID: id(spout, 1)},
		{Reading: wire.NewReadingID(5, 0, 2), ID: id(spout, 2), Flags: wire.Result}, // of a warm-up
	})
	if s := l.closed(); len(s) != 2 || s[0].N != 1 || s[0].Outcome != record.Filtered || s[1].Outcome != record.Lost {
		t.Errorf("samples = %+v, want reading 1 filtered and reading 2 lost", s)
	}
	if n := l.Tuples()["in"]["a"]; n != 1 {
		t.Errorf("the spout handled %d measured tuples, want 1", n)
	}
}

func TestAWindowCountsFromItsEndUntilItsLastResult(t *testing.T) {
	r := round(0, 3*time.Second)
	r.Ticks, r.TickCopies = []time.Duration{1000 * ms, 2000 * ms}, 2
	l := open(r)
	full, empty := wire.NewTickID(0, 0), wire.NewTickID(0, 1)
	l.Add("a", []wire.Span{
		{Reading: full, ID: id(spout, 0), Sent: 1000 * ms, Ended: 1001 * ms, Flags: wire.Tick}, // it waits for the other sensor's
		{Reading: empty, ID: id(spout, 2), Flags: wire.Tick},
		{Reading: empty, ID: id(spout, 3), Flags: wire.Tick},
	})
	if l.Open() != 1 {
		t.Fatalf("%d windows are open, want the one whose second tick has not come", l.Open())
	}
	l.Add("a", []wire.Span{
		{Reading: full, ID: id(spout, 1), Sent: 1000 * ms, Ended: 1030 * ms, Children: 1, Flags: wire.Tick},
		{Reading: full, ID: id(near, 0), Parent: id(spout, 1), Sent: 1030 * ms, Ended: 1042 * ms, Flags: wire.Tick | wire.Result},
	})
	if s := l.closed(); len(s) != 1 || !s[0].Window || s[0].End.Since(s[0].Due) != 42*ms || len(l.Tuples()) > 0 {
		t.Errorf("samples = %+v and tuples = %v, want one window of 42 ms, and ticks not counted", s, l.Tuples())
	}
}

func TestOverload(t *testing.T) {
	none := func(time.Duration) time.Duration { return 0 }
	growing := func(due time.Duration) time.Duration { return due / 20 }
	never := func(time.Duration) time.Duration { return math.MaxInt32 * ms }
	for name, c := range map[string]struct {
		link, queue func(due time.Duration) time.Duration
		want        string
		rate        float64
	}{
		"idle":                    {none, none, "", 0},
		"long but level":          {func(time.Duration) time.Duration { return 900 * ms }, none, "", 0},
		"bursts":                  {none, func(due time.Duration) time.Duration { return due % time.Second * (1 + due/time.Second) / 12 }, "", 0},
		"one step up":             {none, func(due time.Duration) time.Duration { return due / (5 * time.Second) * 300 * ms }, "", 0},
		"5% over a device":        {none, growing, "device b cannot keep up with far", 0},
		"5% over a link":          {growing, none, "the link from a to b cannot keep up", 0},
		"nothing through":         {none, never, "the busiest device was b", 0},
		"longer than the drain":   {func(time.Duration) time.Duration { return 12 * time.Second }, none, "", 0},
		"a slow stream, 60% over": {func(due time.Duration) time.Duration { return 1600*ms + due*6/10 }, none, "the link from a to b", 1},
		"five times over":         {none, func(due time.Duration) time.Duration { return 4 * due }, "device b cannot keep up with far", 0},
	} {
		r := round(cmp.Or(c.rate, 50), 10*time.Second)
		r.Transit = c.link(0)
		l := open(r)
		for next := range r.Sensors[0].Readings {
			n, due, reading := next.N, next.Due, wire.NewReadingID(0, 0, next.N)
			if due >= r.Duration {
				break
			}
			l.Add("a", []wire.Span{{Reading: reading, ID: id(spout, n), Sent: due, Arrived: due, Started: due, Ended: due, Children: 1}})
			arrived := due + c.link(due)
			if started := arrived + c.queue(due); started < 20*time.Second {
				l.Add("b", []wire.Span{{Reading: reading, ID: id(far, n), Parent: id(spout, n), Sent: due, Arrived: arrived, Started: started, Ended: started}})
			}
		}
		l.closed()
		if got := l.Overload(record.DeviceLoad{Device: "b"}).Reason; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: Overload = %q, want %q", name, got, c.want)
		}
	}
}

func TestABacklogThatWandersOnAFullDeviceIsAnOverload(t *testing.T) {
	r := round(50, 10*time.Second)
	r.Eventful = true // so that no thread's load is known
	l := open(r)
	for next := range r.Sensors[0].Readings {
		n, due, reading := next.N, next.Due, wire.NewReadingID(0, 0, next.N)
		if due >= r.Duration {
			break
		}
		ended := due + due*7/10 // the time goes while the operator is paused, and not in its queue
		l.Add("a", []wire.Span{{Reading: reading, ID: id(spout, n), Sent: due, Arrived: due, Started: due, Ended: due, Children: 1}})
		l.Add("b", []wire.Span{{Reading: reading, ID: id(far, n), Parent: id(spout, n), Sent: due, Arrived: due, Started: due, Ended: ended}})
	}
	l.closed()
	if got := l.Overload(record.DeviceLoad{Device: "b", Throttled: 1}).Reason; l.Open() > 0 || !strings.Contains(got, "busiest device was b") {
		t.Errorf("with %d readings open, the overload is %q", l.Open(), got)
	}
}

func TestEachSinkHasItsOwnEnd(t *testing.T) {
	for name, c := range map[string]struct {
		spans []report
		want  []record.SinkEnd
	}{
		"both":                    {oneReading, []record.SinkEnd{{Sink: 1, End: 90 * ms}, {Sink: 2, End: 50 * ms}}},
		"the delivery is lost":    {oneReading[:3], []record.SinkEnd{{Sink: 2, Lost: true}, {Sink: 1, End: 90 * ms}}},
		"a spout's tuple is lost": {oneReading[:2], []record.SinkEnd{{Sink: 1, Lost: true}, {Sink: 2, Lost: true}}},
	} {
		l := open(round(1, time.Second))
		for _, r := range c.spans {
			if r.span.ID == id(near, 0) {
				r.span.Flags |= wire.Result
			}
			l.Add(r.device, []wire.Span{r.span})
		}
		if got := l.closed()[0].Sinks; !slices.Equal(got, c.want) {
			t.Errorf("%s: the sinks have %+v, want %+v", name, got, c.want)
		}
	}
}

func TestALedgerHoldsABoundedNumberOfReadings(t *testing.T) {
	slowtest.SkipUnderRace(t)
	const readings = 2 * mostPending
	r, outcomes := round(readings/1000, 1000*time.Second), map[record.Outcome]int{}
	r.Keep = func(s record.Sample) { outcomes[s.Outcome]++ }
	l, most := New(r), 0
	if l.pending.held > 0 {
		t.Errorf("it starts with %d readings", l.pending.held)
	}
	for n := 1; n < readings; n++ { // the first is never seen
		l.Add("a", []wire.Span{{Reading: wire.NewReadingID(0, 0, n), ID: id(spout, n), Flags: wire.Result}})
		most = max(most, l.pending.held)
	}
	if most > mostPending || l.pending.held > 0 || outcomes[record.Lost] != 1 || outcomes[record.Done] != readings-1 {
		t.Errorf("it held up to %d readings and at last %d, and handed on %v", most, l.pending.held, outcomes)
	}
}
