package flow

import (
	"slices"

	"fogstorm/planner/model"
)

// The ports of the tuples that go to and from ackers.
const (
	// ack begins a reading's tree, or says that a tuple of it has been handled.
	ack = tick - 1 - iota
	// looseAck is an ack that is not traced to its tree, such as one for a window's result. It only takes CPU time and bandwidth.
	looseAck
	// treeAck tells a spout that a reading's tree is complete.
	treeAck
)

func (tu tuple) isAck() bool { return tu.port < tick }

// A tree is what an acker knows of a reading.
type tree struct {
	spout   int32 // its thread
	pending int32 // acks that are still to come
}

// ackBytes returns the size of a tuple with such a port between workers, with Storm's framing.
func ackBytes(port int16) float64 {
	if port == treeAck {
		return treeAckBytes
	}
	return boltAckBytes
}

// AckWork returns the least CPU time, in ms, that acking adds to an operator's own thread for a tuple in.
func AckWork(o model.Operator, t model.Tracking) float64 {
	if o.IsSource() {
		return t.Acks * (ackSending + acking.tuple)
	}
	return t.Acks * ackSending
}

// connectAcks gives each operator its part in the trees.
func (g *graph) connectAcks() {
	for i, t := range g.Job.Tracking() {
		op := &g.operators[i]
		op.tracking = t
		op.oneTree = t.Anchors > 0 && op.Task.Kind != model.Aggregate && (op.Anchors == nil || *op.Anchors == 1) &&
			!slices.ContainsFunc(op.parents, func(j int) bool { return !g.operators[j].oneTree })
	}
}

// unacked returns the memory of the tuples that an instance holds at the end of a timed window.
func (o *operator) unacked(instance int) model.Bytes {
	if !o.Timed() || o.tracking.Acks == 0 {
		return 0
	}
	return model.Bytes(o.rates[instance] * model.Millis(o.Task.Window.Time) * (o.size + heldBytes))
}

// bookAcks adds what acks cost. A tree's id is random, and so every acker gets an equal part of them.
func (b *budget) bookAcks() {
	ackers := make([]float64, len(b.Fleet.Devices)) // the share of them on each device
	for _, u := range b.Ackers {
		ackers[u] += 1 / float64(len(b.Ackers))
		b.hasChore[u] = true
	}
	for i := range b.operators {
		op := &b.operators[i]
		for k, in := range b.Instances[i] {
			rate := op.rates[k] * op.tracking.Acks
			b.acks += rate
			for u, share := range ackers {
				if share == 0 {
					continue
				}
				b.work[u] += rate * share * acking.tuple * b.warmOverhead()
				b.bookAck(pair{in.Device, u}, rate*share, boltAckBytes)
				if op.IsSource() {
					b.work[u] += rate * share * ackSending * b.warmOverhead()
					b.bookAck(pair{u, in.Device}, rate*share, treeAckBytes)
				}
			}
		}
	}
}

// bookAck books acks between two workers. Those keep a connection even if they send none.
func (b *budget) bookAck(p pair, rate, bytes float64) {
	if p.from == p.to {
		return
	}
	b.transfers[p.from] = true
	if rate == 0 {
		return
	}
	b.work[p.from] += rate * (sending.tuple + ackCoding) * b.warmOverhead()
	b.work[p.to] += rate * (receiving.tuple + ackCoding) * b.warmOverhead()
	b.messages[p] += min(rate, max(0, transfer.mostWrites()-b.messages[p]))
	b.bytes[p] += rate * bytes
	b.variance[p] += rate * bytes * bytes
}

// ackTuple has an executor send the acks for a tuple that it has handled. An aggregate holds its tuples until their window is out.
func (s *simulation) ackTuple(t *thread, tu tuple) {
	switch op := t.operator; {
	case op.tracking.Acks == 0:
	case op.Task.Kind == model.Aggregate:
		t.held = append(t.held, tu)
	default:
		s.sendAcks(t, tu)
	}
}

// release acks the oldest of the tuples that a thread holds.
func (s *simulation) release(t *thread, tuples int) {
	tuples = min(tuples, len(t.held))
	for _, tu := range t.held[:tuples] {
		s.sendAcks(t, tu)
	}
	t.held = t.held[tuples:]
}

// sendAcks puts a tuple's acks in the thread's own queue, as it takes the thread some work to send them.
func (s *simulation) sendAcks(t *thread, tu tuple) {
	from := s.sender(tu)
	if from == nil {
		from = t.operator
	}
	if from.oneTree {
		s.queueAck(t, tuple{reading: tu.reading, port: ack}, uniform(tu.reading, 0, len(s.operators)))
		return
	}
	for left := int(from.tracking.Anchors + s.random.Float64()); left > 0 && s.stepsLeft >= 0; left-- {
		s.queueAck(t, tuple{reading: tu.reading, port: looseAck}, s.random.Float64())
	}
}

// queueAck takes the place of the tree's acker among all, from 0 to below 1.
func (s *simulation) queueAck(t *thread, tu tuple, place float64) {
	s.spend(tupleSteps)
	tu.to = s.firstAcker + int32(place*float64(len(s.Ackers)))
	s.push(t, tu)
}

// beginTree notes the spout of a reading, which owes its acker the first ack.
func (s *simulation) beginTree(spout *thread, reading int32) {
	if missing := int(reading) + 1 - len(s.trees); missing > 0 {
		s.trees = append(s.trees, make([]tree, missing)...)
	}
	s.trees[reading] = tree{spout: spout.index, pending: 1}
}

// ackCost returns what an ack costs the thread that makes it, carries it or gets it.
func (t *thread) ackCost(tu tuple) cost {
	switch {
	case tu.to == t.index:
		return acking
	case t.role == executor && t.operator.IsSource(): // it will also be told of the tree's end
		return cost{tuple: ackSending + acking.tuple}
	case t.role == executor || t.role == acker:
		return cost{tuple: ackSending}
	}
	carrying := t.role.cost()
	carrying.tuple += ackCoding
	return carrying
}

// finishAck follows an ack that an executor or an acker has handled.
func (s *simulation) finishAck(t *thread, tu tuple) {
	switch {
	case tu.to != t.index:
		s.pass(t, tu)
	case tu.port == ack:
		tree := &s.trees[tu.reading]
		if tree.pending--; tree.pending == 0 {
			s.push(t, tuple{reading: tu.reading, to: tree.spout, port: treeAck})
		}
	}
}
