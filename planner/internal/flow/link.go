package flow

import (
	"math"
	"time"

	"fogstorm/planner/model"
)

// A queue sends packets one after another, at a bandwidth.
type queue struct {
	byteTime float64 // zero if the bandwidth is unlimited
	free     float64 // when the last message will have left
}

func newQueue(bandwidth model.BitRate) queue {
	if bandwidth == 0 {
		return queue{}
	}
	return queue{byteTime: 8000 / float64(bandwidth)}
}

// A message is a tuple between two devices.
type message struct {
	tuple       tuple
	handover    float64 // at the receiver
	bytes       float64 // with all framing
	first, last float64 // when those of its packets have come this far
}

// pass takes a message through the queue. Its first packet does not wait for its last.
func (q *queue) pass(m *message) {
	start, packet := max(m.first, q.free), min(m.bytes, segment+packetFraming)*q.byteTime
	q.free = max(start+m.bytes*q.byteTime, m.last+packet)
	m.first, m.last = start+packet, q.free
}

// A link carries what one device sends to another, in order.
type link struct {
	queue
	index               int32
	from, to            *device
	delay, jitter, loss float64
	trace               *model.DelayTrace
	roundTrip           float64
	gap                 float64 // the mean time between messages

	lastSent    float64 // when the last message was offered
	lastArrival float64
	flying      []message // towards a limited downlink
}

func (s *simulation) link(p pair) *link {
	i := p.from*len(s.devices) + p.to
	if s.links[i] == nil {
		m := s.Fleet.Links[p.from][p.to]
		s.links[i] = &link{
			queue: newQueue(m.Bandwidth), index: int32(i), from: &s.devices[p.from], to: &s.devices[p.to],
			delay: model.Millis(m.Delay), jitter: model.Millis(m.Jitter), loss: m.Loss, trace: m.Trace,
			roundTrip: roundTrip(s.Fleet, p), gap: 1 / s.messages[p], lastSent: math.Inf(-1),
		}
	}
	return s.links[i]
}

// carry takes a message through the sender's uplink, the link's bandwidth, its loss and delay, and the receiver's downlink.
func (s *simulation) carry(l *link, m message, bytes float64) {
	up, down := &l.from.uplink, &l.to.downlink
	packets, spacing := math.Ceil(bytes/segment), segment*max(l.byteTime, up.byteTime)
	if s.now >= l.lastSent+sending.wake {
		s.writes++
	}
	if s.now < max(l.lastSent+sending.wake, l.free-2*spacing, down.free-l.delay-2*segment*down.byteTime) {
		packets = bytes / segment // it shares a packet with the message before it
	}
	l.lastSent, m.bytes, m.first, m.last = s.now, bytes+packets*packetFraming, s.now, s.now
	s.bytesSent, s.packetsSent = s.bytesSent+m.bytes, s.packetsSent+packets
	if s.Job.Acking {
		s.answer(l, packets)
	}
	if up.byteTime > 0 {
		up.pass(&m)
	}
	l.pass(&m)
	arrival := l.free + l.delay
	if l.trace != nil {
		at := s.span.inTrace(l.free, s.readings[m.tuple.reading].due)
		arrival = l.free + model.Millis(l.trace.Delay(time.Duration(at*float64(time.Millisecond))))
	}
	if l.jitter > 0 {
		// The greatest of n uniform draws is one draw to the power 1/n. Only
		// packets that leave within the jitter of the last can be the latest.
		draw := s.random.Float64()
		if n := min(packets, 1+l.jitter/spacing); n != 1 {
			draw = math.Pow(draw, 1/n)
		}
		arrival = max(l.free, arrival+(2*draw-1)*l.jitter)
	}
	if l.loss > 0 && s.random.Float64() > math.Pow(1-l.loss, packets) {
		arrival += s.recovery(l)
	}
	if l.lastArrival = max(l.lastArrival, arrival); down.byteTime == 0 {
		s.hand(l.to, m, l.lastArrival)
		return
	}
	// A downlink takes messages in the order of their coming, which is not that of their sending.
	m.first, m.last = m.first+l.lastArrival-m.last, l.lastArrival
	l.flying = append(l.flying, m)
	s.agenda.add(event{at: m.last, what: landing, who: l.index})
}

// answer has TCP's acknowledgements of some packets take up the queues of the way back. That matters
// in a job that acks, where many small packets go each way. It does not wait for the packets to arrive.
func (s *simulation) answer(l *link, packets float64) {
	back := s.link(pair{int(l.to.index), int(l.from.index)})
	for _, q := range [...]*queue{&l.to.uplink, &back.queue, &l.from.downlink} {
		if q.byteTime > 0 {
			q.free = max(q.free, s.now) + packets*acksPerPacket*packetFraming*q.byteTime
		}
	}
}

// land takes a link's next message through the downlink.
func (s *simulation) land(l *link) {
	m := l.flying[0]
	l.flying = l.flying[1:]
	l.to.downlink.pass(&m)
	s.hand(l.to, m, m.last)
}

// recovery returns how much later a lost packet arrives. TCP sends it again a
// round trip and a quarter after the next message shows the gap, or else when
// its timer runs out. The timer doubles each time that the packet is lost again.
func (s *simulation) recovery(l *link) (late float64) {
	for timeout := l.roundTrip + LeastTimeout; ; timeout *= 2 {
		if late += min(l.gap+1.25*l.roundTrip, timeout); s.random.Float64() >= l.loss {
			return late
		}
	}
}
