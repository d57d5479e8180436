package flow

import (
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// A device shares a quota of CPU time among its running threads. When the quota
// is used up all of them pause, and what they overdrew is taken from the next.
type device struct {
	index      int32
	period     float64
	quota      float64 // in each period
	cores      float64 // threads that run at once
	speed      float64 // of each, 1 unless it waits for other devices on the host
	costFactor float64 // on Storm's own costs, 1 unless the device shares the host's cores
	timers     float64 // cores used in the background, unless paused
	slowdown   float64 // see [model.Device.Stretch]

	at        float64 // the time up to which the fields below are valid
	left      float64 // of the quota
	periodEnd float64
	nextChore float64
	nextBeat  float64
	beating   float64 // CPU time that heartbeats still need
	running   []*thread
	serial    int32
	used      float64 // CPU time for tuples
	spared    float64 // CPU time that timers did not use, because of pauses

	uplink, downlink queue

	// These are the indexes of the device's threads that run no operator.
	sensing, transferring, delivering, receiving int32
}

// tiny is a CPU time, in ms, that is only rounding error.
const tiny = 1e-7

// idlePeriods is the number of idle periods that can still matter to a device's quota.
const idlePeriods = 40

// pace returns the cores that each running thread gets.
func (d *device) pace() float64 { return d.busy() / float64(len(d.running)) }

// busy returns the cores that all running threads get together.
func (d *device) busy() float64 { return d.speed * min(d.cores, float64(len(d.running))) }

// advance brings the device up to the present. No thread finishes on the way, because that would have been an event.
func (s *simulation) advance(d *device) {
	if idle := math.Floor((s.now - d.periodEnd) / d.period); len(d.running) == 0 && idle > idlePeriods {
		d.periodEnd += (idle - idlePeriods) * d.period
		d.at, d.left = d.periodEnd, 0
		if d.nextChore < d.at {
			d.nextChore = d.at + s.choreGap()
		}
		if d.nextBeat < d.at {
			d.nextBeat = d.at + s.beatGap()*s.jvmRandom.Float64()
			d.beating = 0
		}
	}
	for s.spend(len(d.running) / tupleSteps) {
		until := min(s.now, d.periodEnd)
		d.spared += d.timers * (until - d.at - d.run(until-d.at))
		d.at = until
		if until < d.periodEnd {
			return
		}
		if d.left <= tiny {
			d.left -= resuming * s.Overhead
			d.spared -= resuming * s.Overhead
		}
		d.left = min(d.left, carryOver) + d.quota
		d.periodEnd += d.period
		for ; d.nextChore < d.periodEnd; d.nextChore += s.choreGap() {
			d.left -= s.Overhead * choreMedian * math.Exp(choreSpread*s.jvmRandom.NormFloat64())
		}
		s.beat(d)
	}
}

// beat gives heartbeats their part of a new period's quota. On a small device a heartbeat takes
// several periods, and shares the quota of each with the running threads.
func (s *simulation) beat(d *device) {
	for ; d.nextBeat < d.periodEnd; d.nextBeat += s.beatGap() {
		d.beating += beatTime * s.Overhead
	}
	taken := min(d.beating, max(0, d.left)/float64(1+len(d.running)))
	d.beating -= taken
	d.left -= taken
}

// beatGap draws the time to a device's next heartbeat, of either process. It varies, so that readings meet every phase of them.
func (s *simulation) beatGap() float64 { return beatPeriod * s.jvmRandom.Float64() }

func (s *simulation) choreGap() float64 { return s.jvmRandom.ExpFloat64() * 1000 / choreRate }

// run lets time pass within one period, and returns for how much of it the quota lasted.
func (d *device) run(time float64) float64 {
	busy := d.busy()
	if d.left <= tiny || busy+d.timers == 0 {
		return 0
	}
	time = min(time, d.left/(busy+d.timers))
	d.left -= time * (busy + d.timers)
	for _, t := range d.running {
		t.work -= time * d.pace()
	}
	return time
}

// replan schedules the device's next change, and makes any earlier such event out of date.
func (s *simulation) replan(d *device) {
	d.serial++
	if len(d.running) == 0 {
		return
	}
	least := math.Inf(1)
	for _, t := range d.running {
		least = min(least, t.work)
	}
	at := d.periodEnd
	if time := max(0, least) / d.pace(); least <= tiny || time*(d.busy()+d.timers) <= d.left {
		at = min(at, s.now+time)
	}
	s.events.add(event{at: at, kind: progress, who: d.index, serial: d.serial})
}

// compute starts a thread's work.
func (s *simulation) compute(t *thread) {
	d := t.device
	s.advance(d)
	d.running = append(d.running, t)
	d.used += t.work
	s.replan(d)
}

// progress finishes a thread whose work is done, if there is one.
func (s *simulation) progress(d *device) {
	s.advance(d)
	for i, t := range d.running {
		// Late in a long run, the clock is too coarse for a smaller step.
		if t.work <= tiny+s.now*1e-14 {
			d.running = slices.Delete(d.running, i, i+1)
			s.replan(d)
			s.computed(t)
			return
		}
	}
	s.replan(d)
}

// neighbours returns, for each device, the share of its host cores' time that other devices use.
func (g *graph) neighbours(use []float64) []float64 {
	others := make([]float64, len(use))
	if g.HostCores == 0 {
		return others
	}
	seats, load := model.Seats(g.Fleet.Devices, use, g.HostCores)
	for u, cores := range seats {
		for _, core := range cores {
			others[u] += min(1, load[core]-min(use[u], g.Fleet.Devices[u].Cap())/float64(len(cores))) / float64(len(cores))
		}
	}
	return others
}

// A queue sends packets one after another, at a bandwidth.
type queue struct {
	byteTime float64 // zero if the bandwidth is unlimited
	free     float64 // when the last message will have left
}

// ByteTime returns the milliseconds that a byte takes at a bandwidth, or 0 if that is unlimited.
func ByteTime(bandwidth model.BitRate) float64 {
	if bandwidth <= 0 {
		return 0
	}
	return 8000 / float64(bandwidth)
}

// A message is a tuple between two devices.
type message struct {
	tuple       tuple
	handover    float64 // at the receiver
	bytes       float64 // with all framing
	first, last float64 // when its first and its last packet have come this far
}

// pass takes a message through the queue. Its first packet does not wait for its last.
func (q *queue) pass(m *message) {
	start, packet := max(m.first, q.free), min(m.bytes, segment+model.PacketFraming)*q.byteTime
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
			queue: queue{byteTime: ByteTime(m.Bandwidth)}, index: int32(i), from: &s.devices[p.from], to: &s.devices[p.to],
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
	l.lastSent = s.now
	m.bytes = bytes + packets*model.PacketFraming
	m.first, m.last = s.now, s.now
	s.bytesSent += m.bytes
	s.packetsSent += packets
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
	l.lastArrival = max(l.lastArrival, arrival)
	if down.byteTime == 0 {
		s.handOver(l.to, m, l.lastArrival)
		return
	}
	// A downlink takes messages in the order of their coming, which is not that of their sending.
	m.first = m.first + l.lastArrival - m.last
	m.last = l.lastArrival
	l.flying = append(l.flying, m)
	s.events.add(event{at: m.last, kind: landing, who: l.index})
}

// answer charges the queues of the way back with TCP's acknowledgements of some packets, without waiting for those
// to arrive. That matters in a job that acks, where many small packets go each way.
func (s *simulation) answer(l *link, packets float64) {
	back := s.link(pair{int(l.to.index), int(l.from.index)})
	for _, q := range [...]*queue{&l.to.uplink, &back.queue, &l.from.downlink} {
		if q.byteTime > 0 {
			q.free = max(q.free, s.now) + packets*acksPerPacket*model.PacketFraming*q.byteTime
		}
	}
}

// land takes a link's next message through the downlink.
func (s *simulation) land(l *link) {
	m := l.flying[0]
	l.flying = l.flying[1:]
	l.to.downlink.pass(&m)
	s.handOver(l.to, m, m.last)
}

// recovery returns how much later a lost packet arrives. TCP sends it again a
// round trip and a quarter after the next message shows the gap, or else when
// its timer runs out. The timer doubles each time that the packet is lost again.
func (s *simulation) recovery(l *link) (late float64) {
	for timeout := l.roundTrip + LeastTimeout; ; timeout *= 2 {
		late += min(l.gap+1.25*l.roundTrip, timeout)
		if s.random.Float64() >= l.loss {
			return late
		}
	}
}
