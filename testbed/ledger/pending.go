package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// An Instance is one Storm task.
type Instance struct{ Operator, Device string }

// name returns the text none for the zero Instance.
func (in Instance) name(none string) string {
	if in == (Instance{}) {
		return none
	}
	return in.Operator + " on " + in.Device
}

// A Round is one feeding of a job. The readings and ticks due from Start+Settle
// on are measured, and none is due later than Duration after that.
type Round struct {
	Number    int
	Job       model.Job
	Sensors   []Sensor
	Instances map[int]Instance // by task id
	Start     record.Stamp
	TimeOfDay time.Time // that a published reading bears if it is due at Start
	Settle    time.Duration
	Duration  time.Duration
	Transit   time.Duration // the most that the links' delays can add up to

	// Warming says that a reading is through once a bolt holds it, as a warm-up's bursts are shorter than most windows.
	Warming bool

	Keep func(record.Sample) // takes each sample, unless it is nil

	// Cycle is the longest time in which anything repeats, and JobCycle the longest of the windows and recordings.
	// Over a shorter time, a job that keeps up may look as if it did not.
	Cycle, JobCycle time.Duration

	Eventful bool                      // the scenario has events
	Outages  map[string][]model.Outage // by device
	Cut      bool                      // an event cuts a link, so readings may be lost with no overload
	// Unreachable reports whether an event keeps one device from reaching another, at a time from the start
	// of measuring. It is nil without failover, as windows then wait for every device.
	Unreachable func(from, to string, at time.Duration) bool

	Ticks      []time.Duration // the ends of timed windows, from Start
	TickCopies int             // that the sensors send of each, one to every spout that reads them
	// TickHops holds the pairs of a sending and a receiving task that ticks have gone between, in the warm-up too.
	// The ledger adds to it. It may be nil if the job has no timed window.
	TickHops map[[2]int]bool

	loopSinks map[string]string // as [model.Job.LoopSinks] gives them
}

// A Sensor is what one source sends from one device.
type Sensor struct {
	Source, Device string
	Readers        []string                            // the devices whose spouts read it
	Readings       iter.Seq2[workloads.Reading, error] // from number 0; it may go on beyond the round
}

// endedWhileOff reports whether a span ended a reading's path on a device that was off. Such a device's
// worker runs on for a moment behind links that are cut, so nothing else that it does can count.
func (r *Round) endedWhileOff(device string, span wire.Span) bool {
	at := span.Ended - r.from()
	return span.Children == 0 && slices.ContainsFunc(r.Outages[device], func(o model.Outage) bool { return o.From <= at && at < o.Until })
}

// sender returns the device from which a span's tuple came to the given one.
func (r *Round) sender(device string, span wire.Span) string {
	switch {
	case span.Parent != 0:
		return r.Instances[span.Parent.Task()].Device
	case span.Reading.IsOwn():
		return device
	}
	return r.Sensors[span.Reading.Sensor()].Device
}

// from returns when measuring starts.
func (r *Round) from() time.Duration { return r.Start.Clock + r.Settle }

// operator returns "" for a sensor or a delivery.
func (r *Round) operator(id wire.SpanID) string { return r.Instances[id.Task()].Operator }

func (r *Round) isSpout(task int) bool {
	i := r.Job.Index(r.Instances[task].Operator)
	return i >= 0 && r.Job.Operators[i].IsSource() && !r.Job.Operators[i].Bolt
}

// sink returns the position of the operator whose result a span is, or -1 if it is none.
func (r *Round) sink(s wire.Span) int {
	if s.Flags&wire.Result == 0 {
		return -1
	}
	operator := r.operator(cmp.Or(s.ID, s.Parent)) // A delivery has no id.
	return r.Job.Index(cmp.Or(r.loopSinks[operator], operator))
}

// sinksOf returns the positions of the sinks that each operator reaches; "" stands for the sensors.
// It is nil if there is one sink and at most one timed window, as a sample's own end is then that of each of its flows.
func sinksOf(job model.Job) map[string][]int {
	sinks, windows := map[string][]int{}, 0
	for i, o := range slices.Backward(job.Operators) {
		if o.Timed() {
			windows++
		}
		if job.IsSink(o.Name) {
			sinks[o.Name] = []int{i}
			sinks[""] = append(sinks[""], i)
		}
		for _, input := range o.Inputs {
			sinks[input] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sinks[input], sinks[o.Name]))))
		}
	}
	if len(sinks[""]) < 2 && windows < 2 {
		return nil
	}
	addSinksRoundLoops(job, sinks)
	return sinks
}

// mostPending is how many readings a ledger holds. Beyond that, it gives up the oldest as lost.
const mostPending = 300_000

// An entry is a measured reading that has not been handed on.
type entry struct {
	record.Sample
	id    wire.ReadingID // of an own reading
	arose time.Duration  // when a task made that reading
	tree  *tree          // nil before its first span, and after its last
	ended bool

	isOutput bool     // a bolt made it of tuples that it held, so it is no sample
	late     bool     // it arose in a bolt after the measuring, and matters only to the measured readings in it
	members  []member // those that wait for it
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

// A pending has the readings that a ledger holds. It draws each sensor's schedule only as far as spans have come.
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
	e.N = l.coming.N
	e.Injected = l.coming.Faults
	p.push(l, e, p.round.Start.Clock+l.coming.Due)
	p.advance(l)
}

func (p *pending) push(l *lane, e *entry, due time.Duration) {
	e.Outcome = record.Lost
	e.Due = record.Stamp{Host: p.round.Start.Host, Clock: due}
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
	l.entries[0] = nil // The array would otherwise keep it alive.
	l.entries = l.entries[1:]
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
	e.ended, e.tree = true, nil // An output may still have it as a member.
}

// lane returns the lane of a sensor's reading, or of a tick.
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
	l := p.lanes[len(p.lanes)-1]
	origin := p.round.Instances[id.Task()]
	e := &entry{id: id, arose: arose, Sample: record.Sample{Source: origin.Operator, Device: origin.Device, N: l.first + len(l.entries)}}
	e.Window = !p.round.isSpout(id.Task())
	p.push(l, e, arose)
	p.own[id] = e
	return e
}

// ofLateOutput returns the entry of a reading that arose in a bolt after the measuring. It is in no lane.
func (p *pending) ofLateOutput(id wire.ReadingID) *entry {
	if p.own[id] == nil {
		p.own[id] = &entry{id: id, late: true}
	}
	return p.own[id]
}

// end notes that nothing more is awaited of an entry.
func (p *pending) end(e *entry) {
	e.ended = true
	e.tree = nil
	if e.late {
		delete(p.own, e.id)
	} else {
		p.unended--
	}
}

// retire hands on the entries that have ended, as far as each lane's order allows.
func (p *pending) retire() {
	for _, l := range p.lanes {
		for len(l.entries) > 0 && l.entries[0].ended {
			p.pop(l)
		}
	}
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
