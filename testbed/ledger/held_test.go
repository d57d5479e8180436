package ledger

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// The flags of a held tuple in a note.
const (
	joins = 1 << iota
	released
	failed
)

// windowRound has a spout on a, a window on b and a sink on c. It measures the readings that are due at 0, 100 and 200 ms.
func windowRound() Round {
	r := round(10, 300*ms)
	r.Job = model.Job{Operators: []model.Operator{
		{Name: "in", Rate: 10}, {Name: "window", Inputs: []string{"in"}}, {Name: "out", Inputs: []string{"window"}},
	}}
	r.Instances = map[int]Instance{spout: {"in", "a"}, near: {"window", "b"}, far: {"out", "c"}}
	return r
}

// A log is what one device reports, as calls in their order.
type log []func(*Ledger)

func (l *log) span(device string, s wire.Span) {
	*l = append(*l, func(to *Ledger) { to.Add(device, []wire.Span{s}) })
}

func (l *log) holds(output wire.ReadingID, what byte, readings ...int) {
	note := wire.Note{Kind: wire.Hold, Reading: output}
	for _, n := range readings {
		note.Body = binary.BigEndian.AppendUint64(note.Body, uint64(wire.NewReadingID(0, 0, n)))
		note.Body = append(binary.BigEndian.AppendUint64(note.Body, uint64(id(near, n))), what)
	}
	*l = append(*l, func(to *Ledger) { to.AddNotes([]wire.Note{note}) })
}

// heldReadings returns the logs of a, b and c when each reading has reached the window after 10 ms.
func heldReadings() []log {
	logs := make([]log, 3)
	for n := range 3 {
		reading, due := wire.NewReadingID(0, 0, n), time.Duration(n)*100*ms
		logs[0].span("a", wire.Span{Reading: reading, ID: id(spout, n), Sent: due, Arrived: due, Started: due, Ended: due, Children: 1})
		at := due + 10*ms
		logs[1].span("b", wire.Span{
			Reading: reading, ID: id(near, n), Parent: id(spout, n), Sent: due, Arrived: at, Started: at, Ended: at, Flags: wire.Held,
		})
	}
	return logs
}

// closeWindow adds an output that takes 2 ms in the window, 5 on the link and 1 in the sink.
func closeWindow(logs []log, at time.Duration, readings ...int) {
	output, span := wire.ReadingID(-(near<<40 + at.Microseconds())), id(near, int(at/ms))
	logs[1].holds(output, joins|released, readings...)
	logs[1].span("b", wire.Span{Reading: output, ID: span, Sent: at, Arrived: at, Started: at, Ended: at + 2*ms, Children: 1, Flags: wire.Tick})
	logs[2].span("c", wire.Span{
		Reading: output, ID: id(far, int(at/ms)), Parent: span,
		Sent: at + 2*ms, Arrived: at + 7*ms, Started: at + 7*ms, Ended: at + 8*ms, Flags: wire.Result,
	})
}

// replay gives a ledger the logs, each in its own order but mixed at random.
func replay(t *rapid.T, r Round, logs []log) book {
	b := open(r)
	for {
		var left []int
		for i, l := range logs {
			if len(l) > 0 {
				left = append(left, i)
			}
		}
		if left == nil {
			return b
		}
		i := rapid.SampledFrom(left).Draw(t, "device")
		logs[i][0](b.Ledger)
		logs[i] = logs[i][1:]
	}
}

func TestHeldReadingsEndWithTheirWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		logs := heldReadings()
		closeWindow(logs, 150*ms, 0, 1)
		closeWindow(logs, 160*ms)    // It has nothing new, and so is no sample.
		closeWindow(logs, 400*ms, 2) // It closes after the measuring.
		b := replay(t, windowRound(), logs)
		if b.Open() != 0 {
			t.Fatalf("%d readings are open", b.Open())
		}
		samples := b.closed()
		if len(samples) != 3 {
			t.Fatalf("the samples are %+v, want one for each reading", samples)
		}
		for n, want := range []time.Duration{158 * ms, 58 * ms, 208 * ms} {
			if s := samples[n]; s.Outcome != record.Done || s.End.Since(s.Due) != want {
				t.Fatalf("reading %d is %+v, want a latency of %v", n, s, want)
			}
		}
		var sum record.Hop
		for _, hop := range b.trial.Hops {
			sum.Add(hop, 1)
		}
		const wait = (140 + 40 + 190) / 3.0
		if held := b.trial.Held; math.Abs(sum.Total()-(wait+18))+math.Abs(sum.Held-wait)+math.Abs(held.Wait-wait)+math.Abs(held.After-8) > 1e-9 {
			t.Fatalf("the hops add up to %+v, and the held readings have %+v", sum, held)
		}
	})
}

func TestHeldReadingsThatNoOutputHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		logs := heldReadings()
		logs[1].holds(0, released, 0)
		logs[1].holds(0, released|failed, 1)
		samples := replay(t, windowRound(), logs).closed()
		for n, want := range []record.Outcome{record.Filtered, record.Lost, record.Lost} {
			if samples[n].Outcome != want {
				t.Fatalf("reading %d is %s, want %s", n, samples[n].Outcome, want)
			}
		}
	})
}

func TestAWarmUpWaitsForNoWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, logs := windowRound(), heldReadings()
		r.Warming = true
		closeWindow(logs, 150*ms, 0)
		own := wire.ReadingID(-(spout<<40 + 5000)) // A spout's own reading, which has ended by the time of the note on it.
		logs[1].span("b", wire.Span{Reading: own, ID: id(spout, 9), Flags: wire.Held})
		body := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(own)), uint64(id(spout, 9)))
		logs[1] = append(logs[1], func(to *Ledger) { to.AddNotes([]wire.Note{{Kind: wire.Hold, Body: append(body, released)}}) })
		if open := replay(t, r, logs).Open(); open != 0 {
			t.Fatalf("%d readings are open", open)
		}
	})
}
