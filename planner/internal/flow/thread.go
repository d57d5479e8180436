package flow

import "fogstorm/planner/model"

// A tuple is on its way to an instance's thread, or to be delivered.
type tuple struct {
	reading int32
	to      int32  // a thread or, if negative, ^to is the device that gets the result
	part    uint16 // of a split reading, or the key of a window's result
	port    int16  // which of the operator's inputs it comes from, or tick, or a kind of ack; of a result, the sink
}

// tick marks a tuple that only says that a window has ended.
const tick = -1

// A thread handles one tuple at a time, in order.
type thread struct {
	index  int32
	role   role
	device *device
	queue  []tuple
	head   int     // of the queue; that tuple is being handled
	work   float64 // CPU time still to be spent on it
	asleep bool    // before the work, not after it
	until  float64 // the soonest that it may be finished
	idle   float64 // since when its queue has been empty
	slow   float64 // factor on the handover of what it has sent since it was woken

	// Executors only.
	operator   *operator
	checked    float64
	checksOwed float64
	credit     [][]float64 // for each child, what each of its instances is owed
	held       []tuple     // in an aggregate's windows, and not yet acked
}

// push gives a thread a tuple.
func (s *simulation) push(t *thread, tu tuple) {
	if tu.port == treeAck && tu.to == t.index {
		return // it wakes no spout, which takes it in between two readings
	}
	if t.queue = append(t.queue, tu); len(t.queue) == 1 {
		s.begin(t, true)
	}
}

// begin starts on the first tuple of the queue.
func (s *simulation) begin(t *thread, woken bool) {
	own, sleep, tu := t.role.cost(), s.sleepBefore(t, woken), t.queue[t.head]
	if tu.isAck() {
		own = t.ackCost(tu)
	}
	t.work, t.until = own.tuple*s.warmOverhead(), 0
	if woken {
		t.work += s.waking(own, s.now-t.idle)
		t.slow = s.handovers.draw(s.random)
	}
	if t.role == executor && sleep > 0 {
		t.work += s.waking(own, sleep)
	}
	t.work *= s.costs.draw(s.random) * t.device.dearer
	switch {
	case t.role == feeder && s.threads[tu.to].device != t.device: // a sensor runs outside its device's cap
		t.work = 0
	case tu.isAck():
	case t.role != executor:
		t.work += s.size(tu) * byteTime * s.warmOverhead()
	case tu.port != tick:
		work := s.workOf(t.operator)
		if t.checksOwed += t.checked; t.checksOwed >= 1 {
			t.checksOwed--
			work += model.Millis(s.Job.Quality.Work)
		}
		t.work, t.until = t.work+work, s.now+sleep+(work+own.tuple)*t.device.stretch
	}
	if t.asleep = sleep > 0; t.asleep {
		s.agenda.add(event{at: s.now + sleep, what: awake, who: t.index})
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
	case t.role == feeder && s.threads[tu.to].device == t.device:
		return timerSlack
	case t.role == feeder:
		return max(timerSlack, t.idle+writeGap-s.now)
	default:
		return 0
	}
}

func (s *simulation) awake(t *thread) {
	if t.asleep {
		t.asleep = false
		s.compute(t)
	} else {
		s.finish(t)
	}
}

// computed follows a thread's work. On a slow core the tuple is not finished yet.
func (s *simulation) computed(t *thread) {
	if t.device.stretch > 1 && s.now < t.until {
		s.agenda.add(event{at: t.until, what: awake, who: t.index})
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
	if t.head++; t.head < len(t.queue) {
		s.begin(t, false)
	} else {
		t.queue, t.head, t.idle = t.queue[:0], 0, s.now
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
	if tu.isAck() {
		return ackBytes(tu.port)
	}
	bytes := s.size(tu) + t.role.framing()
	if t.role == transfer && tu.port != tick {
		bytes += s.sender(tu).tracking.Anchors * AnchorBytes
	}
	return bytes
}

// sender returns the operator that emitted a tuple, or nil if it comes from a sensor.
func (s *simulation) sender(tu tuple) *operator {
	if tu.to < 0 {
		return &s.operators[tu.port]
	}
	if parents := s.threads[tu.to].operator.parents; parents != nil {
		return &s.operators[parents[tu.port]]
	}
	return nil
}

// send puts a tuple on the link to its device.
func (s *simulation) send(t *thread, tu tuple) {
	from, to := t.device, ^tu.to
	if tu.to >= 0 {
		to = s.threads[tu.to].device.index
	}
	m := message{tuple: tu, handover: t.role.handover() * s.Overhead * t.slow / s.devices[to].speed}
	switch {
	case to != from.index:
		s.carry(s.link(pair{int(from.index), int(to)}), m, s.framed(t, tu))
	case t.role == feeder: // a spout has its own device's readings in hand before they are due
		s.push(&s.threads[tu.to], tu)
	default:
		s.hand(from, m, s.now)
	}
}

// hand gives a device a message that has wholly arrived at a time.
func (s *simulation) hand(d *device, m message, at float64) {
	what := arrival
	if m.tuple.to < 0 {
		what = delivery
	}
	s.agenda.add(event{at: at + m.handover, what: what, who: d.receiving, tuple: m.tuple})
}

// emit sends a tuple to each of an operator's children, or out of the job.
func (s *simulation) emit(t *thread, reading int32, part uint16) {
	op := t.operator
	var draw, before float64
	if op.uneven {
		draw = s.fates.Float64()
	}
	for i, child := range op.children {
		copies := 1
		if op.uneven {
			copies, before = model.Copies(op.takes[i], before, draw), before+op.takes[i]
		}
		if !s.spend(copies * tupleSteps) {
			return
		}
		if op.oneTree {
			s.trees[reading].pending += int32(copies)
		}
		for range copies {
			tu := tuple{reading: reading, to: int32(s.first[child]), part: part, port: op.ports[i]}
			if k := &s.operators[child].keying; k.stretches != nil {
				tu.to += int32(s.holder(k, tu))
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

// choose returns the instance of a child that gets the next tuple. Storm's
// shuffle draws each one afresh; our grouping draws among those that are owed one.
func (s *simulation) choose(t *thread, child int) int {
	op := &s.operators[t.operator.children[child]]
	shares := op.route(int(t.device.index))
	if len(shares) <= 1 {
		return 0
	}
	if t.credit[child] == nil {
		t.credit[child] = make([]float64, len(shares))
	}
	credit, owed := t.credit[child], 0.0
	if op.routes != nil {
		clear(credit)
	}
	for k, share := range shares {
		credit[k] += share
		owed += max(0, credit[k])
	}
	chosen := 0
	for k, draw := 0, s.random.Float64()*owed; k < len(credit) && draw >= 0; k++ {
		if credit[k] > 0 {
			chosen, draw = k, draw-credit[k]
		}
	}
	credit[chosen]--
	return chosen
}
