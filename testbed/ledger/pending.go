package ledger

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// mostPending is how many readings a ledger holds. Beyond that, it gives up the oldest as lost.
const mostPending = 300_000

// An entry is a measured reading that has not been handed on.
type entry struct {
	record.Sample
	id    wire.ReadingID // of an own reading
	arose time.Duration  // likewise
	tree  *tree          // nil before its first span, and after its last
	ended bool
}

// A lane holds, in order, the entries of one sensor, of the ticks, or of the readings that arise in tasks.
type lane struct {
	entries       []*entry
	first         int // the number of the first of them
	firstMeasured int

	template record.Sample
	next     func() (workloads.Reading, error, bool)
	stop     func()
	coming   *workloads.Reading // the next of the schedule; nil after the last
}

// Pending are the readings that a ledger holds. It draws each sensor's schedule only as far as spans have come.
type pending struct {
	round   Round
	lanes   []*lane // the sensors', the ticks', and last that of own readings
	own     map[wire.ReadingID]*entry
	givenUp time.Duration // when the last own reading arose that was given up
	held    int
	unended int
	handOn  func(*entry)
	err     error
}

func newPending(r Round, handOn func(*entry)) *pending {
	p := &pending{round: r, own: map[wire.ReadingID]*entry{}, givenUp: r.from() - 1, handOn: handOn}
	for _, sensor := range r.Sensors {
		p.addLane(record.Sample{Source: sensor.Source, Device: sensor.Device}, sensor.Readings)
	}
	p.addLane(record.Sample{Window: true}, func(yield func(workloads.Reading, error) bool) {
		for n, due := range r.Ticks {
			if !yield(workloads.Reading{N: n, Due: due}, nil) {
				return
			}
		}
	})
	p.lanes = append(p.lanes, &lane{stop: func() {}})
	return p
}

func (p *pending) addLane(template record.Sample, readings iter.Seq2[workloads.Reading, error]) {
	l := &lane{template: template}
	l.next, l.stop = iter.Pull2(readings)
	for p.advance(l); l.coming != nil && l.coming.Due < p.round.Settle; p.advance(l) {
		l.first++
	}
	l.firstMeasured = l.first
	p.lanes = append(p.lanes, l)
}

// advance draws a lane's next reading.
func (p *pending) advance(l *lane) {
	r, err, more := l.next()
	l.coming = &r
	if err != nil {
		p.err = errors.Join(p.err, fmt.Errorf("source %s: %w", l.template.Source, err))
	}
	if err != nil || !more || r.Due >= p.round.Settle+p.round.Duration {
		l.coming = nil
		l.stop()
	}
}

// draw gives a lane's next reading an entry.
func (p *pending) draw(l *lane) {
	e := &entry{Sample: l.template}
	e.N, e.Injected = l.coming.N, l.coming.Faults
	p.push(l, e, p.round.Start.Clock+l.coming.Due)
	p.advance(l)
}

func (p *pending) push(l *lane, e *entry, due time.Duration) {
	e.Outcome, e.Due = record.Lost, record.Stamp{Host: p.round.Start.Host, Clock: due}
	if p.held >= mostPending {
		p.retire()
	}
	if p.held >= mostPending {
		p.pop(p.oldest())
	}
	l.entries = append(l.entries, e)
	p.held++
	p.unended++
}

func (p *pending) oldest() (oldest *lane) {
	for _, l := range p.lanes {
		if len(l.entries) > 0 && (oldest == nil || l.entries[0].Due.Clock < oldest.entries[0].Due.Clock) {
			oldest = l
		}
	}
	return oldest
}

// pop hands on a lane's first entry, whether or not it has ended.
func (p *pending) pop(l *lane) {
	e := l.entries[0]
	l.entries[0], l.entries = nil, l.entries[1:]
	l.first++
	p.held--
	delete(p.own, e.id)
	if !e.ended {
		p.unended--
	}
	if !e.ended && e.id.IsOwn() {
		p.givenUp = max(p.givenUp, e.arose)
	}
	p.handOn(e)
}

// lane returns that of a sensor's reading, or of a tick.
func (p *pending) lane(id wire.ReadingID) *lane {
	return p.lanes[min(id.Sensor(), len(p.round.Sensors))]
}

// ofSensor returns the entry of a sensor's reading or a tick, or nil if it is not measured or no longer awaited.
func (p *pending) ofSensor(id wire.ReadingID) *entry {
	l := p.lane(id)
	for l.coming != nil && l.coming.N <= id.N() {
		p.draw(l)
	}
	if i := id.N() - l.first; i >= 0 && i < len(l.entries) && !l.entries[i].ended {
		return l.entries[i]
	}
	return nil
}

// ofTask returns the entry of a measured reading that arose in a task at a time, or nil if it is no longer awaited.
func (p *pending) ofTask(id wire.ReadingID, arose time.Duration) *entry {
	if e := p.own[id]; e != nil && !e.ended {
		return e
	} else if e != nil || arose <= p.givenUp {
		return nil
	}
	l, origin, job := p.lanes[len(p.lanes)-1], p.round.Instances[id.Task()], p.round.Job
	e := &entry{id: id, arose: arose, Sample: record.Sample{
		Source: origin.Operator, Device: origin.Device, N: l.first + len(l.entries), Window: !job.Operators[job.Index(origin.Operator)].IsSource(),
	}}
	p.push(l, e, arose)
	p.own[id] = e
	return e
}

// end notes that nothing more is awaited of an entry.
func (p *pending) end(e *entry) {
	e.ended, e.tree = true, nil
	p.unended--
}

// retire hands on the entries that have ended, as far as each lane's order allows.
func (p *pending) retire() {
	for _, l := range p.lanes {
		for len(l.entries) > 0 && l.entries[0].ended {
			p.pop(l)
		}
	}
}

func (p *pending) open() int {
	open := p.unended
	for _, l := range p.lanes {
		if l.coming != nil {
			open++
		}
	}
	return open
}

// close hands on all that is left of the schedules.
func (p *pending) close() error {
	for _, l := range p.lanes {
		for len(l.entries) > 0 || l.coming != nil {
			if len(l.entries) == 0 {
				p.draw(l)
			}
			p.pop(l)
		}
	}
	return p.err
}

func (p *pending) stop() {
	for _, l := range p.lanes {
		l.stop()
	}
}
