package shaper

import "time"

// Lateness tells how long after they were due packets were released: the
// shaper's own error, which grows when the host is too busy.
type Lateness struct {
	Packets       int
	P50, P99, Max time.Duration
	// Busy is the share of the time in which the shaper worked. Near 1, packets
	// also wait to be taken in, which the other figures cannot show.
	Busy float64
	Lost int // packets from other hosts that the real network dropped
}

const bucketWidth = 10 * time.Microsecond

// A histogram counts lateness in buckets; the last takes all beyond 100 ms.
type histogram struct {
	buckets        [10_000]int
	count, lost    int
	max            time.Duration
	since, working time.Duration // when the counting began, and for how long the loop has worked
}

func (h *histogram) add(late time.Duration) {
	h.buckets[min(int(late/bucketWidth), len(h.buckets)-1)]++
	h.count++
	h.max = max(h.max, late)
}

func (h *histogram) summary(now time.Duration) Lateness {
	busy := float64(h.working) / float64(now-h.since)
	return Lateness{Packets: h.count, P50: h.quantile(0.5), P99: h.quantile(0.99), Max: h.max, Lost: h.lost, Busy: busy}
}

// quantile rounds up to the end of its bucket.
func (h *histogram) quantile(q float64) time.Duration {
	seen := 0
	for i, n := range h.buckets[:len(h.buckets)-1] {
		seen += n
		if float64(seen) >= q*float64(h.count) {
			return min(time.Duration(i+1)*bucketWidth, h.max)
		}
	}
	return h.max
}
