package shaper

import (
	"math/rand/v2"
	"time"

	"fogstorm/planner/model"
)

// queueLimit is how many packets may wait for a bandwidth before more are
// dropped. It is netem's default, and so Fogify's.
const queueLimit = 1000

// A queue sends packets one after another, at its rate. Times are on the shaper's clock.
type queue struct {
	rate    model.BitRate   // zero is unlimited
	waiting []time.Duration // when each packet in it will have been sent
}

// send returns when a packet that is offered now has been sent, or false if the queue is full. A nil queue is unlimited.
func (q *queue) send(now time.Duration, size int) (time.Duration, bool) {
	if q == nil || q.rate == 0 {
		return now, true
	}
	for len(q.waiting) > 0 && q.waiting[0] <= now {
		q.waiting = q.waiting[1:]
	}
	if len(q.waiting) >= queueLimit {
		return 0, false
	}
	if n := len(q.waiting); n > 0 {
		now = q.waiting[n-1]
	}
	sent := now + model.Link{Bandwidth: q.rate}.Transfer(model.Bytes(size))
	q.waiting = append(q.waiting, sent)
	return sent, true
}

// A link decides the fate of the packets of one ordered pair.
type link struct {
	model.Link
	shared    *queue // A packet first crosses this queue, which the endpoint's other links use too.
	own       queue
	replaying bool          // Until it is set, a link with a trace keeps its Delay.
	origin    time.Duration // of the trace
	lastDue   time.Duration
}

func newLink(quality model.Link, shared *queue) link {
	return link{Link: quality, shared: shared, own: queue{rate: quality.Bandwidth}}
}

// admit returns when a packet that is offered now has crossed the link, or false if it is lost.
func (l *link) admit(now time.Duration, size int, random *rand.Rand) (time.Duration, bool) {
	if l.Blocked {
		return 0, false
	}
	sent, queued := l.shared.send(now, size)
	if queued {
		sent, queued = l.own.send(sent, size)
	}
	if !queued || l.Loss > 0 && random.Float64() < l.Loss {
		return 0, false
	}
	delay := l.Delay
	if l.replaying {
		delay = l.Trace.Delay(sent - l.origin)
	}
	if l.Jitter > 0 {
		delay = max(0, delay+time.Duration((2*random.Float64()-1)*float64(l.Jitter)))
	}
	// A packet never overtakes another: TCP would take that for loss.
	l.lastDue = max(l.lastDue, sent+delay)
	return l.lastDue, true
}
