package shaper

import (
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
)

func TestPacketsKeepOrderDelayAndBandwidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := func(name string, most int64) time.Duration {
			return time.Duration(rapid.Int64Range(0, most).Draw(t, name)) * time.Microsecond
		}
		l := link{Link: model.Link{
			Delay: micros("delay", 1e5), Jitter: micros("jitter", 1e5),
			Bandwidth: model.BitRate(rapid.SampledFrom([]float64{0, 1e4, 1e6, 1e9}).Draw(t, "bandwidth")),
		}}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var now, sent, last time.Duration
		for range 100 {
			now += micros("gap", 5000)
			size := rapid.IntRange(20, mtu).Draw(t, "size")
			sent = max(sent, now) + l.Transfer(model.Bytes(size))
			due, arrives := l.admit(now, size, random)
			if !arrives || due < last || due < sent+max(0, l.Delay-l.Jitter) || due > sent+l.Delay+l.Jitter {
				t.Fatalf("a packet sent by %v is due at %v (%v), after one due at %v", sent, due, arrives, last)
			}
			last = due
		}
	})
}

func TestFullQueueDropsUntilItDrains(t *testing.T) {
	l := link{Link: model.Link{Bandwidth: 8e6}} // 1 ms for 1,000 bytes
	taken := func(now time.Duration) (n int) {
		for range 2 * queueLimit {
			if _, arrives := l.admit(now, 1000, nil); arrives {
				n++
			}
		}
		return n
	}
	if first, then := taken(0), taken(10*time.Millisecond); first != queueLimit || then != 10 {
		t.Errorf("took %d packets, and %d more after 10 ms; want %d and 10", first, then, queueLimit)
	}
}

func TestLatenessPercentiles(t *testing.T) {
	h := histogram{since: time.Second, working: time.Second}
	for range 98 {
		h.add(25 * time.Microsecond)
	}
	h.add(995 * time.Microsecond)
	h.add(time.Second)
	if got, want := h.summary(5*time.Second), (Lateness{100, 30 * time.Microsecond, time.Millisecond, time.Second, 0.25}); got != want {
		t.Errorf("lateness = %+v, want %+v", got, want)
	}
}
