package ledger

import (
	"iter"
	"slices"
	"time"

	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// The messages find the sensor's reading behind each tuple of a spout that reads a broker.
//
// The job's messages can carry no id of ours. But each bears the time of day at which it was due, in whole milliseconds, and the
// Java class ReadingStart puts that time into the tuple's id. A tuple is taken for the first reading of its source and millisecond
// that no other has been taken for. So a replay is no reading, and two readings of one millisecond may be swapped.
// If a millisecond has several readings and yet more tuples, a second tuple of one may have been taken for another.
type messages struct {
	round    Round
	sensors  []*published
	expected map[millisecond][]message
	order    []millisecond   // in which they were drawn
	heard    map[string]bool // the sources of which a message has been emitted
	mixedUp  string          // a source of which measured readings may have been mistaken in that way
}

// A millisecond is a source, and a Unix time.
type millisecond struct {
	source string
	unix   int64
}

// A message is a reading that a sensor publishes.
type message struct {
	reading wire.ReadingID
	due     time.Duration  // on the round's clock
	tuple   wire.ReadingID // zero until a spout has emitted it
}

// A published is the schedule of a sensor that publishes. It is drawn only as far as tuples have come.
type published struct {
	position int // among the round's sensors
	next     func() (workloads.Reading, error, bool)
	stop     func()
	drawn    int64 // the Unix time, in ms, of the last reading that was drawn
}

func newMessages(r Round) *messages {
	m := &messages{round: r, expected: map[millisecond][]message{}, heard: map[string]bool{}}
	for i, sensor := range r.Sensors {
		if r.readsBroker(sensor.Source) {
			p := &published{position: i}
			p.next, p.stop = iter.Pull2(sensor.Readings)
			m.sensors = append(m.sensors, p)
		}
	}
	return m
}

// readsBroker reports whether an operator is a spout whose sensors publish.
func (r *Round) readsBroker(operator string) bool {
	i := r.Job.Index(operator)
	return i >= 0 && r.Job.Operators[i].Publishers != nil
}

// broker returns the service through which a span's tuple came, or "".
func (r *Round) broker(s wire.Span) string {
	if source := r.operator(s.ID); s.Parent == 0 && r.readsBroker(source) {
		return r.Job.Operators[r.Job.Index(source)].Publishers.Topic.Service
	}
	return ""
}

// find returns the message that an id stands for, and whether the id is a tuple's of a spout that reads a broker.
// The message is zero if the tuple is none of this round's readings.
func (m *messages) find(id wire.ReadingID) (_ message, fromBroker bool) {
	if m.sensors == nil || !id.IsOwn() {
		return message{}, false
	}
	source := m.round.Instances[id.Task()].Operator
	if !m.round.readsBroker(source) {
		return message{}, false
	}
	at := millisecond{source, id.Time(time.Duration(m.round.TimeOfDay.UnixNano())).Milliseconds()}
	if at.unix > m.round.TimeOfDay.Add(m.round.Settle+m.round.Duration).UnixMilli() {
		return message{}, true
	}
	m.drawUpTo(at.unix)
	candidates := m.expected[at]
	i := slices.IndexFunc(candidates, func(c message) bool { return c.tuple == id || c.tuple == 0 })
	if i < 0 {
		if len(candidates) > 1 && candidates[len(candidates)-1].due >= m.round.from() {
			m.mixedUp = source
		}
		return message{}, true
	}
	candidates[i].tuple = id
	m.heard[source] = true
	return candidates[i], true
}

// drawUpTo enters every reading that is due in or before a millisecond. It forgets those that the ledger would have given up.
func (m *messages) drawUpTo(unix int64) {
	r := &m.round
	for _, p := range m.sensors {
		for p.drawn <= unix {
			reading, err, more := p.next()
			if err != nil || !more || reading.Due >= r.Settle+r.Duration { // The sensor's lane reports an error.
				p.stop()
				break
			}
			p.drawn = r.TimeOfDay.Add(reading.Due).UnixMilli()
			at := millisecond{r.Sensors[p.position].Source, p.drawn}
			if m.expected[at] == nil {
				m.order = append(m.order, at)
			}
			next := message{reading: wire.NewReadingID(r.Number, p.position, reading.N), due: r.Start.Clock + reading.Due}
			m.expected[at] = append(m.expected[at], next)
		}
	}
	for ; len(m.order) > mostPending; m.order = m.order[1:] {
		delete(m.expected, m.order[0])
	}
}

// readingOf returns the sensor's reading that an id stands for. Any other id stays as it is.
// It returns false for a tuple from a broker that is none of this round's readings.
func (m *messages) readingOf(id wire.ReadingID) (wire.ReadingID, bool) {
	if found, fromBroker := m.find(id); fromBroker {
		return found.reading, found.tuple != 0
	}
	return id, true
}

// fromSensor is readingOf for a span. The spout's span then says that it was sent when its reading was due.
func (m *messages) fromSensor(s wire.Span) (wire.Span, bool) {
	found, fromBroker := m.find(s.Reading)
	if !fromBroker {
		return s, true
	}
	s.Reading = found.reading
	if s.Parent == 0 {
		s.Sent = found.due
	}
	return s, found.tuple != 0
}

func (m *messages) stop() {
	for _, p := range m.sensors {
		p.stop()
	}
}

// Heard reports whether a spout has emitted any of the readings that its sensors published in this round.
func (l *Ledger) Heard(source string) bool { return l.messages.heard[source] }

// MixedUp returns a spout that emitted more tuples than there were readings of one millisecond, where those were several, or "".
// Its latencies may then be too low, and its losses hidden.
func (l *Ledger) MixedUp() string { return l.messages.mixedUp }
