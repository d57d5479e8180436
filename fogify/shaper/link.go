package shaper

import (
	"math/rand/v2"
	"time"

	"fogstorm/planner/model"
)

// queueLimit is how many packets may wait for a link's bandwidth before more
// are dropped. It is netem's default, and so Fogify's.
const queueLimit = 1000

// A link decides the fate of the packets of one ordered pair. Times are on the
// shaper's clock.
type link struct {
	model.Link
	waiting []time.Duration // when each packet that waits for bandwidth will have been sent
	lastDue time.Duration
}

// admit returns when a packet that is offered now arrives, or false if it is lost.
func (l *link) admit(now time.Duration, size int, random *rand.Rand) (time.Duration, bool) {
	sent := now
	if l.Bandwidth > 0 {
		for len(l.waiting) > 0 && l.waiting[0] <= now {
			l.waiting = l.waiting[1:]
		}
		if len(l.waiting) >= queueLimit {
			return 0, false
		}
		if n := len(l.waiting); n > 0 {
			sent = l.waiting[n-1]
		}
		sent += l.Transfer(model.Bytes(size))
		l.waiting = append(l.waiting, sent)
	}
	if l.Loss > 0 && random.Float64() < l.Loss {
		return 0, false
	}
	delay := l.Delay
	if l.Jitter > 0 {
		delay = max(0, delay+time.Duration((2*random.Float64()-1)*float64(l.Jitter)))
	}
	// A packet never overtakes another: TCP would take that for loss.
	l.lastDue = max(l.lastDue, sent+delay)
	return l.lastDue, true
}

// A packet is on its way.
type packet struct {
	due    time.Duration
	serial uint64 // orders packets that are due together
	to     int
	data   []byte
}

// inFlight is a heap of packets, the next one due first.
type inFlight []*packet

func (h inFlight) Len() int      { return len(h) }
func (h inFlight) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h inFlight) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].serial < h[j].serial
}
func (h *inFlight) Push(p any) { *h = append(*h, p.(*packet)) }
func (h *inFlight) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
