package flow

import (
	"math"

	"fogstorm/planner/model"
)

// A link carries what one device sends to another, in order.
type link struct {
	delay, jitter, loss float64
	byteTime            float64 // zero if the bandwidth is unlimited
	roundTrip           float64
	gap                 float64 // the mean time between messages

	lastSent    float64 // when the last message was offered
	free        float64 // when it will have left
	lastArrival float64
}

func (s *simulation) link(p pair) *link {
	i := p.from*len(s.devices) + p.to
	if s.links[i] == nil {
		m := s.Fleet.Links[p.from][p.to]
		s.links[i] = &link{
			delay: model.Millis(m.Delay), jitter: model.Millis(m.Jitter), loss: m.Loss,
			roundTrip: roundTrip(s.Fleet, p), gap: 1 / s.messages[p], lastSent: math.Inf(-1),
		}
		if m.Bandwidth > 0 {
			s.links[i].byteTime = 8000 / float64(m.Bandwidth)
		}
	}
	return s.links[i]
}

// carry returns when a message that is sent now has wholly arrived.
func (s *simulation) carry(l *link, bytes float64) float64 {
	packets := math.Ceil(bytes / segment)
	if s.now < max(l.lastSent+socket.wake, l.free-2*segment*l.byteTime) {
		packets = bytes / segment // it shares a packet with the message before it
	}
	l.lastSent, l.free = s.now, max(s.now, l.free)+(bytes+packets*packetFraming)*l.byteTime
	arrival := l.free + l.delay
	if l.jitter > 0 {
		// The greatest of n uniform draws is one draw to the power 1/n. Only
		// packets that leave within the jitter of the last can be the latest.
		draw := s.random.Float64()
		if n := min(packets, 1+l.jitter/(segment*l.byteTime)); n != 1 {
			draw = math.Pow(draw, 1/n)
		}
		arrival = max(l.free, arrival+(2*draw-1)*l.jitter)
	}
	if l.loss > 0 && s.random.Float64() > math.Pow(1-l.loss, packets) {
		arrival += s.recovery(l)
	}
	l.lastArrival = max(l.lastArrival, arrival)
	return l.lastArrival
}

// recovery returns how much later a lost packet arrives. TCP sends it again a
// round trip and a quarter after the next message shows the gap, or else when
// its timer runs out. The timer doubles each time that the packet is lost again.
func (s *simulation) recovery(l *link) (late float64) {
	for timeout := l.roundTrip + leastTimeout; ; timeout *= 2 {
		if late += min(l.gap+1.25*l.roundTrip, timeout); s.random.Float64() >= l.loss {
			return late
		}
	}
}
