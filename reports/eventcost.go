package reports

import (
	"math"
	"slices"
)

// An EventCost is what an event cost, from its time until the next one's or the end. Events at one instant count as one.
// Medians count a lost reading as infinitely late, unless its sensor's device was down.
type EventCost struct {
	After float64 `json:"after_s"`
	Text  string  `json:"text"`

	BeforeP50 Figure `json:"before_p50_ms"` // since the start, or since it recovered from the last event, or else since that event
	DuringP50 Figure `json:"during_p50_ms"` // until it recovered; of the whole time, if it was not seen to
	AfterP50  Figure `json:"after_p50_ms"`
	Target    Figure `json:"target_ms"`

	Recovery Recovery `json:"recovery"`
	Seconds  Figure   `json:"recovery_s"` // 0 if undisturbed, infinite if not recovered

	Readings     int    `json:"readings"`
	Lost         int    `json:"lost"`
	LostAtSensor int    `json:"lost_at_sensor"` // those of Lost whose sensor's device was down
	Checked      Figure `json:"checked"`        // share of Readings; a lost one is not checked

	disturbed float64 // s for which it was seen not to have recovered
}

// An EventResult has the medians of the repeats' figures, the sums of their counts, and the worst repeat's recovery.
type EventResult struct {
	EventCost
	WorstRecovery Recovery `json:"worst_recovery"`
	WorstSeconds  Figure   `json:"worst_recovery_s"`
}

// instants returns the run's events, with those at one time joined. The last of them gives the conditions.
func (r *Run) instants() (instants []Event) {
	for _, e := range r.Events {
		if n := len(instants); n > 0 && instants[n-1].After == e.After {
			e.Text, instants = instants[n-1].Text+"; "+e.Text, instants[:n-1]
		}
		instants = append(instants, e)
	}
	return instants
}

// lastEvent returns its time in seconds, or zero if there is none.
func (r *Run) lastEvent() float64 {
	if !r.eventful() {
		return 0
	}
	return r.Events[len(r.Events)-1].After
}

// A phase is the time from one event to the next.
type phase struct {
	Event
	stick   yardstick
	timings []timing

	// Readings that were due from passesOn, and were lost or held up, belong to the next phase.
	passesOn float64

	cost     EventCost // its counts
	checked  int
	lastHeld float64 // when the last reading that was lost or held up was due
}

// phases start with the time before the first event, which has its own yardstick.
type phases []phase

// at returns the place of the phase in which a sample was due.
func (ps phases) at(s timing) int {
	i := 0
	for i+1 < len(ps) && s.due >= ps[i+1].After {
		i++
	}
	return i
}

// of returns the phase that is to answer for a sample.
func (ps phases) of(s timing) *phase {
	i := ps.at(s)
	for ps[i].strands(s) && s.due >= ps[i].passesOn {
		i++
	}
	return &ps[i]
}

// phasesOf deals the timings to the events' phases, and also returns the median before the first event.
func phasesOf(events []Event, timings []timing) (ps phases, before Figure) {
	for _, e := range slices.Insert(events, 0, Event{}) {
		ps = append(ps, phase{Event: e, passesOn: infinite, lastHeld: -infinite, cost: EventCost{After: e.After, Text: e.Text}})
	}
	slowest := 0.0
	for _, s := range timings {
		p := &ps[ps.at(s)]
		p.timings = append(p.timings, s)
		if s.Outcome == Done && s.due+s.ms/1000 < ps[1].After {
			slowest = max(slowest, s.ms)
		}
	}
	calm := ps[0].results(ps[0].timings)
	before = medianOf(calm)
	for i := range ps {
		p := &ps[i]
		p.stick = yardstick{math.NaN(), slowest + heldUp}
		if len(calm) >= fewestInSlice && before.Finite() {
			target := targetFactor*float64(p.freshOr(before)) + targetSlack
			p.stick = yardstick{target, max(target, slowest) + heldUp}
		}
		if i+1 < len(ps) {
			p.passOn(&ps[i+1])
		}
	}
	return ps, before
}

// eventCosts returns nil for a trial that measured nothing. Medians are of the timings, and counts of all samples.
func (r *Run) eventCosts(t Trial, timings []timing) (costs []EventCost) {
	if !r.eventful() || t.Status == Failed {
		return nil
	}
	ps, before := phasesOf(r.instants(), timings)
	for sample := range t.Samples.All() {
		s := t.timing(sample)
		ps.of(s).count(s)
	}
	for i := 1; i < len(ps); i++ {
		end := r.Duration
		if i+1 < len(ps) {
			end = ps[i+1].After
		}
		c := ps[i].costUntil(end)
		c.BeforeP50, before = before, c.DuringP50
		if c.Seconds.Finite() {
			before = c.AfterP50
		}
		costs = append(costs, c)
	}
	return costs
}

// freshOr returns the greater of a median and a fresh plan's.
func (e Event) freshOr(median Figure) Figure {
	if e.Fresh.Finite() {
		return max(e.Fresh, median)
	}
	return median
}

// silences reports whether a reading was lost with its own sensor's device, as it would be under any placement.
func (e Event) silences(s timing) bool {
	return s.Outcome == Lost && !s.Window && slices.Contains(e.Down, s.Device)
}

// results returns the samples that bear on a placement's latency.
func (e Event) results(phase []timing) []timing {
	return slices.DeleteFunc(slices.Clone(phase), func(s timing) bool { return s.Outcome == Filtered || e.silences(s) })
}

// strands reports whether a reading was lost or held up, other than with its own sensor.
func (p *phase) strands(s timing) bool { return s.ms > p.stick.held && !p.silences(s) }

// passOn gives the next phase the readings that were on their way at its event, and were lost
// or held up: those are that event's doing, unless the same befell others in the second before them.
func (p *phase) passOn(next *phase) {
	from := next.After - (p.stick.held-heldUp+maxEventLag)/1000
	var kept, caught []timing
	for _, s := range p.timings {
		switch {
		case p.strands(s) && s.due >= from:
			caught = append(caught, s)
		case p.strands(s) && s.due >= from-1:
			return
		default:
			kept = append(kept, s)
		}
	}
	p.timings, p.passesOn = kept, from
	next.timings = append(caught, next.timings...)
}

func (p *phase) count(s timing) {
	if p.strands(s) {
		p.lastHeld = max(p.lastHeld, s.due)
	}
	if s.Window {
		return
	}
	p.cost.Readings++
	if p.silences(s) {
		p.cost.LostAtSensor++
	}
	if s.Outcome == Lost {
		p.cost.Lost++
	} else if s.Checked {
		p.checked++
	}
}

func (p *phase) costUntil(end float64) EventCost {
	c, results := p.cost, p.results(p.timings)
	var during int
	during, c.disturbed, c.Seconds = p.stick.recovery(results, p.After, end, p.lastHeld)
	c.DuringP50, c.AfterP50, c.Target = medianOf(results[:during]), medianOf(results[during:]), Figure(p.stick.target)
	c.Recovery, c.Checked = recoveryOf(c.Seconds), Figure(p.checked)/Figure(c.Readings)
	return c
}

// addEvents sums up the counted trials, those that could not keep up too. A placement that failed has no figures.
func (r *Result) addEvents() {
	trials := r.counted()
	if len(trials) == 0 || r.Status == Failed {
		return
	}
	for i, first := range trials[0].Events {
		each := func(figure func(EventCost) Figure) []float64 {
			return r.each(func(t TrialResult) Figure { return figure(t.Events[i]) })
		}
		e := EventResult{EventCost: EventCost{
			After: first.After, Text: first.Text,
			BeforeP50: median(each(func(c EventCost) Figure { return c.BeforeP50 })),
			DuringP50: median(each(func(c EventCost) Figure { return c.DuringP50 })),
			AfterP50:  median(each(func(c EventCost) Figure { return c.AfterP50 })),
			Target:    median(each(func(c EventCost) Figure { return c.Target })),
		}}
		for _, t := range trials {
			c := t.Events[i]
			e.Readings, e.Lost, e.LostAtSensor = e.Readings+c.Readings, e.Lost+c.Lost, e.LostAtSensor+c.LostAtSensor
			if c.Readings > 0 {
				e.Checked += c.Checked * Figure(c.Readings)
			}
		}
		e.Checked /= Figure(e.Readings)
		seconds := each(func(c EventCost) Figure { return c.Seconds })
		if e.Seconds, e.WorstSeconds = median(seconds), longest(seconds); 2*len(known(seconds)) <= len(seconds) {
			e.Seconds = Unknown
		}
		if !e.Seconds.Finite() { // or a lucky repeat would speak for all
			e.AfterP50 = Unknown
		}
		e.Recovery, e.WorstRecovery = recoveryOf(e.Seconds), recoveryOf(e.WorstSeconds)
		r.Events = append(r.Events, e)
	}
}

// longest returns the worst of some times to recover. It is unknown if any is, unless another is infinite.
func longest(seconds []float64) Figure {
	switch {
	case len(seconds) == 0:
		return Unknown
	case slices.Contains(seconds, infinite):
		return Figure(infinite)
	}
	return Figure(slices.Max(seconds))
}

// recoveryTimes returns the time to recover from the worst event, in the median repeat and in the worst.
func (r Result) recoveryTimes() (typical, worst Figure) {
	var medians, worsts []float64
	for _, e := range r.Events {
		medians, worsts = append(medians, float64(e.Seconds)), append(worsts, float64(e.WorstSeconds))
	}
	return longest(medians), longest(worsts)
}

// checked counts the readings that were checked. It keeps a whole trial's share in step with its events': there, a lost reading is not.
func (t TrialResult) checked() int {
	return t.tally.count(func(k kind) bool { return k.checked && (!k.lost || len(t.Events) == 0) })
}
