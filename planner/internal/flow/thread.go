package flow

import (
	"math"
	"sort"

	"fogstorm/planner/model"
)

// A tuple is on its way to an instance's thread, or to be delivered.
type tuple struct {
	reading int32
	to      int32  // a thread or, if negative, ^to is the device that gets the result
	part    uint16 // of a split reading, or the key of a window's result
	port    int16  // which of the operator's inputs it comes from, or tick, or a kind of ack or call; of a result, the sink
}

// tick marks a tuple that only says that a window has ended.
const tick = -1

// A thread handles one tuple at a time, in order.
type thread struct {
	index  int32
	role   *role
	device *device
	queue  []tuple
	head   int     // of the queue; that tuple is being handled
	work   float64 // CPU time still to be spent on it
	asleep bool    // it sleeps before the work, and not after it
	until  float64 // the soonest that it may be finished
	idle   float64 // since when its queue has been empty
	slow   float64 // factor on the handover of what it has sent since it was woken

	// Executors only.
	operator   *operator
	checked    float64
	checksOwed float64
	fans       []*fan      // for each child
	credit     [][]float64 // for each child, what each instance in its fan is owed
	held       []tuple     // in an aggregate's windows, and not yet acked
	calling    calling
}

func (s *simulation) push(t *thread, tu tuple) {
	if tu.port == treeAck && tu.to == t.index {
		return // it wakes no spout, which takes it in between two readings
	}
	t.queue = append(t.queue, tu)
	if len(t.queue) == 1 {
		s.begin(t, true)
	}
}

// begin starts on the first tuple of the queue.
func (s *simulation) begin(t *thread, woken bool) {
	own := *t.role.cost
	sleep := s.sleepBefore(t, woken)
	tu := t.queue[t.head]
	if tu.isAck() {
		own = t.ackCost(tu)
	}
	t.work = own.tuple * s.warmOverhead()
	t.until = 0
	if woken {
		t.work += s.waking(own, s.now-t.idle)
		t.slow = s.handovers.draw(s.random)
	}
	if t.role == executor && sleep > 0 {
		t.work += s.waking(own, sleep)
	}
	t.work *= s.costs.draw(s.random) * t.device.costFactor
	switch {
	case t.role == sensorWriter && s.threads[tu.to].device != t.device: // a sensor runs outside its device's cap
		t.work = 0
	case tu.isAck():
	case t.role != executor:
		t.work += s.size(tu) * byteTime * s.warmOverhead()
	case tu.port != tick:
		work := s.workOf(t.operator)
		t.checksOwed += t.checked
		if t.checksOwed >= 1 {
			t.checksOwed--
			work += model.Millis(s.Job.Quality.Work)
		}
		t.work += work
		t.until = s.now + sleep + (work+own.tuple)*t.device.slowdown
		if len(t.operator.calls) > 0 {
			s.startCalls(t, sleep)
			return
		}
	}
	s.computeAfter(t, sleep)
}

// computeAfter starts a thread's work after a sleep, which may be zero.
func (s *simulation) computeAfter(t *thread, sleep float64) {
	t.asleep = sleep > 0
	if t.asleep {
		s.events.add(event{at: s.now + sleep, kind: awake, who: t.index})
	} else {
		s.compute(t)
	}
}

// sleepBefore returns how long a thread sleeps before it works on the first tuple of its queue.
func (s *simulation) sleepBefore(t *thread, woken bool) float64 {
	switch tu := t.queue[t.head]; {
	case t.role == executor && tu.port >= 0:
		return t.operator.sleep()
	case !woken:
		return 0
	case t.role == transfer:
		return pollTime * s.random.Float64()
	case t.role == sensorWriter && s.threads[tu.to].device == t.device:
		return timerSlack
	case t.role == sensorWriter:
		return max(timerSlack, t.idle+writeGap-s.now)
	}
	return 0
}

func (s *simulation) awake(t *thread) {
	if t.asleep {
		t.asleep = false
		s.compute(t)
	} else {
		s.finish(t)
	}
}

// computed is called when a thread's CPU time is spent. On a slow core the tuple is finished only later.
func (s *simulation) computed(t *thread) {
	if t.device.slowdown > 1 && s.now < t.until {
		s.events.add(event{at: t.until, kind: awake, who: t.index})
	} else {
		s.finish(t)
	}
}

// finish passes a tuple on, and takes the next.
func (s *simulation) finish(t *thread) {
	tu := t.queue[t.head]
	switch {
	case tu.isAck() && (t.role == executor || t.role == acker):
		s.finishAck(t, tu)
	case t.role == executor:
		s.execute(t, tu)
	case t.role != receiver:
		s.send(t, tu)
	default:
		s.push(&s.threads[tu.to], tu)
	}
	t.head++
	if t.head < len(t.queue) {
		s.begin(t, false)
	} else {
		t.queue = t.queue[:0]
		t.head = 0
		t.idle = s.now
	}
}

// size returns the bytes of a tuple, without framing.
func (s *simulation) size(tu tuple) float64 {
	if tu.port < 0 {
		return 0
	}
	if s.resized {
		if op := s.sender(tu); op != nil && op.resized {
			return op.size
		}
	}
	return s.readings[tu.reading].size
}

// framed returns the bytes of a tuple as a thread sends it.
func (s *simulation) framed(t *thread, tu tuple) float64 {
	switch tu.port {
	case treeAck:
		return treeAckBytes
	case ack, looseAck:
		return boltAckBytes
	}
	bytes := s.size(tu) + t.role.framing
	if t.role == transfer && tu.port != tick {
		bytes += s.sender(tu).tracking.Anchors * AnchorBytes
	}
	return bytes
}

// sender returns the operator that emitted a tuple, or nil if it comes from a sensor.
func (s *simulation) sender(tu tuple) *operator {
	if tu.to < 0 {
		return s.operators[tu.port]
	}
	if parents := s.threads[tu.to].operator.parents; parents != nil {
		return s.operators[parents[tu.port]]
	}
	return nil
}

// send puts a tuple on the link to its device.
func (s *simulation) send(t *thread, tu tuple) {
	from, to := t.device, ^tu.to
	if tu.to >= 0 {
		to = s.threads[tu.to].device.index
	}
	m := message{tuple: tu, handover: *t.role.handover * s.Overhead * t.slow / s.devices[to].speed}
	switch {
	case to != from.index:
		s.carry(s.link(pair{int(from.index), int(to)}), m, s.framed(t, tu))
	case t.role == sensorWriter: // a spout has its own device's readings in hand before they are due
		s.push(&s.threads[tu.to], tu)
	default:
		s.handOver(from, m, s.now)
	}
}

// handOver schedules the handover of a message that has wholly arrived at a device.
func (s *simulation) handOver(d *device, m message, at float64) {
	kind := arrival
	switch {
	case m.tuple.to < 0:
		kind = delivery
	case m.tuple.isCall():
		kind = called
	}
	s.events.add(event{at: at + m.handover, kind: kind, who: d.receiving, tuple: m.tuple})
}

// emit sends a tuple to each of an operator's children, or out of the job.
func (s *simulation) emit(t *thread, reading int32, part uint16) {
	op := t.operator
	var draw, before float64
	if op.uneven {
		draw = s.dataRandom.Float64()
	}
	for i, child := range op.children {
		copies := 1
		if op.uneven {
			copies = model.Copies(op.takes[i], before, draw)
			before += op.takes[i]
		}
		if !s.spend(copies * tupleSteps) {
			return
		}
		if op.oneTree {
			s.trees[reading].pending += int32(copies)
		}
		for range copies {
			tu := tuple{reading: reading, to: int32(s.first[child]), part: part, port: op.ports[i]}
			if k := &s.operators[child].keying; k.keyed {
				tu.to += int32(s.holder(k, t.fans[i], tu))
			} else {
				tu.to += int32(s.choose(t, i))
			}
			s.pass(t, tu)
		}
	}
	if len(op.children) == 0 && !s.spend(tupleSteps) {
		return
	}
	if op.deliver >= 0 {
		s.push(&s.threads[t.device.delivering], tuple{reading: reading, to: ^int32(op.deliver), port: int16(op.index)})
	} else if len(op.children) == 0 {
		s.conclude(reading, op.index)
	}
}

// pass gives a tuple to its instance, or to the transfer thread if that is in another worker.
func (s *simulation) pass(from *thread, tu tuple) {
	to := &s.threads[tu.to]
	if to.device != from.device {
		to = &s.threads[from.device.transferring]
	}
	s.push(to, tu)
}

// choose returns the instance of a child that gets the next tuple. Storm's shuffle draws each one
// afresh. Our grouping draws among the instances that are behind their shares.
func (s *simulation) choose(t *thread, child int) int {
	op, f := s.operators[t.operator.children[child]], t.fans[child]
	shares := f.shares
	if len(shares) == 1 {
		return f.to[0]
	}
	if t.credit[child] == nil {
		t.credit[child] = make([]float64, len(shares))
	}
	credit, owed := t.credit[child], 0.0
	if op.shuffled {
		clear(credit)
	}
	for k, share := range shares {
		credit[k] += share
		owed += max(0, credit[k])
	}
	chosen := 0
	for k, draw := 0, s.random.Float64()*owed; k < len(credit) && draw >= 0; k++ {
		if credit[k] > 0 {
			chosen = k
			draw -= credit[k]
		}
	}
	credit[chosen]--
	return f.to[chosen]
}

// holder returns the instance in a fan that owns a tuple's key.
func (s *simulation) holder(k *keying, f *fan, tu tuple) int {
	position := uniform(tu.reading, 0, k.order)
	ofWindow := s.readings[tu.reading].sensor == noSensor
	if ofWindow && k.dealt > 0 { // evenly spaced, so that each instance has just its share of them
		_, position = math.Modf(position + float64(tu.part)/float64(k.dealt))
	} else if ofWindow || k.byPart {
		position = uniform(tu.reading, tu.part, k.order)
	}
	position *= f.keys[len(f.keys)-1].to
	return f.to[sort.Search(len(f.keys)-1, func(n int) bool { return position < f.keys[n].to })]
}
