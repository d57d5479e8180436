package analysis

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// An EventCost is what an event cost, from its time until the next event or the end. Events at one instant count as one.
// Medians count a lost reading as infinitely late, unless its sensor's device was down.
type EventCost struct {
	After float64 `json:"after_s"`
	Text  string  `json:"text"`

	BeforeP50 record.Figure `json:"before_p50_ms"` // since the start, or since the recovery from the last event, or else since that event
	DuringP50 record.Figure `json:"during_p50_ms"` // until the recovery; of the whole time, if none was seen
	AfterP50  record.Figure `json:"after_p50_ms"`
	Target    record.Figure `json:"target_ms"`

	Recovery record.Recovery `json:"recovery"`
	Seconds  record.Figure   `json:"recovery_s"` // 0 if undisturbed, infinite if not recovered

	Readings     int           `json:"readings"`
	Lost         int           `json:"lost"`
	LostAtSensor int           `json:"lost_at_sensor"` // those of Lost whose sensor's device was down
	Checked      record.Figure `json:"checked"`        // a share of Readings; a lost reading is not checked

	checked   int     // readings
	disturbed float64 // the seconds for which the placement was seen not to have recovered
}

// An EventResult has the medians of the repeats' figures, the sums of their counts, and the worst repeat's recovery.
type EventResult struct {
	EventCost
	WorstRecovery record.Recovery `json:"worst_recovery"`
	WorstSeconds  record.Figure   `json:"worst_recovery_s"`
}

// A phase is the time from one event to the next.
type phase struct {
	record.Event
	limits  recoveryLimits
	timings []timing

	// Readings that were due from passesOn, and were lost or held up, belong to the next phase.
	passesOn float64

	cost     EventCost // only its counts are filled in
	lastHeld float64   // when the last reading that was lost or held up was due
}

// phases start with the time before the first event.
type phases []phase

// at returns the position of the phase in which a sample was due.
func (ps phases) at(s timing) int {
	return sort.Search(len(ps)-1, func(i int) bool { return s.due < ps[i+1].After })
}

// of returns the phase that a sample is charged to.
func (ps phases) of(s timing) *phase {
	i := ps.at(s)
	for ps[i].holdsUp(s) && s.due >= ps[i].passesOn {
		i++
	}
	return &ps[i]
}

// phasesOf deals the timings to the events' phases, and also returns the median before the first event.
func phasesOf(events []record.Event, timings []timing) (ps phases, before record.Figure) {
	for _, e := range slices.Insert(events, 0, record.Event{}) {
		ps = append(ps, phase{Event: e, passesOn: infinite, lastHeld: -infinite, cost: EventCost{After: e.After, Text: e.Text}})
	}
	slowest := 0.0 // of the results that were through before the first event
	for _, s := range timings {
		p := &ps[ps.at(s)]
		p.timings = append(p.timings, s)
		if s.Outcome == record.Done && s.due+s.ms/1000 < ps[1].After {
			slowest = max(slowest, s.ms)
		}
	}
	calm := ps[0].results()
	before = medianOf(calm)
	for i := range ps {
		p := &ps[i]
		p.limits = recoveryLimits{math.NaN(), slowest + heldUp}
		if len(calm) >= fewestInSlice && before.Finite() {
			expected := before
			if p.Fresh.Finite() {
				expected = max(p.Fresh, before)
			}
			target := targetFactor*float64(expected) + targetSlack
			p.limits = recoveryLimits{target, max(target, slowest) + heldUp}
		}
		if i+1 < len(ps) {
			p.passOn(&ps[i+1])
		}
	}
	return ps, before
}

// eventCosts returns nil for a trial that measured nothing. Medians are of the timings, and counts are of all samples.
func eventCosts(run *record.Run, t record.Trial, timings []timing) (costs []EventCost) {
	if !run.HasEvents() || t.Status == record.Failed {
		return nil
	}
	ps, before := phasesOf(run.JoinedEvents(), timings)
	for sample := range t.Samples.All() {
		s := timingOf(t, sample)
		ps.of(s).count(s)
	}
	for i := 1; i < len(ps); i++ {
		end := run.Duration
		if i+1 < len(ps) {
			end = ps[i+1].After
		}
		c := ps[i].costUntil(end)
		c.BeforeP50 = before
		costs = append(costs, c)
		before = c.DuringP50
		if c.Seconds.Finite() {
			before = c.AfterP50
		}
	}
	return costs
}

// lostAtSensor reports whether a reading was lost with its own sensor's device, as it would be under any placement.
func (p *phase) lostAtSensor(s timing) bool {
	return s.Outcome == record.Lost && !s.Window && slices.Contains(p.Down, s.Device)
}

// results returns the samples that bear on a placement's latency.
func (p *phase) results() []timing {
	return lists.Where(p.timings, func(s timing) bool { return s.Outcome != record.Filtered && !p.lostAtSensor(s) })
}

// holdsUp reports whether a reading was lost or held up, other than with its own sensor.
func (p *phase) holdsUp(s timing) bool { return s.ms > p.limits.held && !p.lostAtSensor(s) }

// passOn gives the next phase the readings that were on their way at its event, and were lost or held up.
// Those are that event's doing, unless the same happened to others in the second before them.
func (p *phase) passOn(next *phase) {
	from := next.After - (p.limits.held-heldUp+maxEventLag)/1000
	var kept, caught []timing
	for _, s := range p.timings {
		switch {
		case p.holdsUp(s) && s.due >= from:
			caught = append(caught, s)
		case p.holdsUp(s) && s.due >= from-1:
			return
		default:
			kept = append(kept, s)
		}
	}
	p.timings = kept
	p.passesOn = from
	next.timings = append(caught, next.timings...)
}

func (p *phase) count(s timing) {
	if p.holdsUp(s) {
		p.lastHeld = max(p.lastHeld, s.due)
	}
	if s.Window {
		return
	}
	p.cost.Readings++
	if p.lostAtSensor(s) {
		p.cost.LostAtSensor++
	}
	if s.Outcome == record.Lost {
		p.cost.Lost++
	} else if s.Checked {
		p.cost.checked++
	}
}

func (p *phase) costUntil(end float64) EventCost {
	c, results := p.cost, p.results()
	var during int
	during, c.disturbed, c.Seconds = p.limits.recovery(results, p.After, end, p.lastHeld)
	c.DuringP50, c.AfterP50 = medianOf(results[:during]), medianOf(results[during:])
	c.Target = record.Figure(p.limits.target)
	c.Recovery = record.RecoveryOf(c.Seconds)
	c.Checked = record.Figure(c.checked) / record.Figure(c.Readings)
	return c
}

// eventResults sums up the counted trials, including those that could not keep up. A placement that failed has no figures.
func eventResults(r Result) (results []EventResult) {
	trials := r.Counted()
	if len(trials) == 0 || r.Status == record.Failed {
		return nil
	}
	for i := range trials[0].Events {
		results = append(results, eventResult(lists.Map(trials, func(t TrialResult) EventCost { return t.Events[i] })))
	}
	return results
}

// eventResult takes what one event cost in each repeat.
func eventResult(costs []EventCost) EventResult {
	e := EventResult{EventCost: EventCost{
		After: costs[0].After, Text: costs[0].Text, Seconds: record.Unknown, AfterP50: record.Unknown,
		BeforeP50: Median(figures(costs, func(c EventCost) record.Figure { return c.BeforeP50 })),
		DuringP50: Median(figures(costs, func(c EventCost) record.Figure { return c.DuringP50 })),
		Target:    Median(figures(costs, func(c EventCost) record.Figure { return c.Target })),
	}}
	for _, c := range costs {
		e.Readings += c.Readings
		e.Lost += c.Lost
		e.LostAtSensor += c.LostAtSensor
		e.checked += c.checked
	}
	e.Checked = record.Figure(e.checked) / record.Figure(e.Readings)
	seconds := func(c EventCost) record.Figure { return c.Seconds }
	if known := figures(costs, seconds); 2*len(known) > len(costs) {
		e.Seconds = Median(known)
	}
	if e.Seconds.Finite() { // otherwise a lucky repeat would speak for all
		e.AfterP50 = Median(figures(costs, func(c EventCost) record.Figure { return c.AfterP50 }))
	}
	e.WorstSeconds = longest(lists.Map(costs, seconds))
	e.Recovery, e.WorstRecovery = record.RecoveryOf(e.Seconds), record.RecoveryOf(e.WorstSeconds)
	return e
}

// longest returns the worst of some times to recover. It is unknown if any of them is, unless another is infinite.
func longest(seconds []record.Figure) record.Figure {
	switch {
	case len(seconds) == 0:
		return record.Unknown
	case slices.Contains(seconds, record.Infinity):
		return record.Infinity
	}
	return slices.Max(seconds)
}

// RecoveryTimes returns the seconds to recover from the worst event, in the median repeat and in the worst repeat.
func (r Result) RecoveryTimes() (typical, worst record.Figure) {
	typical = longest(lists.Map(r.Events, func(e EventResult) record.Figure { return e.Seconds }))
	worst = longest(lists.Map(r.Events, func(e EventResult) record.Figure { return e.WorstSeconds }))
	return typical, worst
}

// The target is targetFactor × the greater of the median before the first event and a fresh plan's, plus targetSlack.
const (
	targetFactor = 1.2
	targetSlack  = 1.0 // ms
)

const (
	showSeconds   = 2.0     // for which a recovery must be seen to last
	fewestInSlice = 10      // results; a second with fewer is widened
	heldUp        = 1000.0  // ms beyond the target and the slowest undisturbed reading, from which a reading is as bad as lost
	excusedOneIn  = 10      // of so many slices, one may be slow on its own
	mostTimings   = 100_000 // about how many of a trial's samples are held in memory to follow it over time
)

// The levels of the sign test. A stretch whose end was chosen because it looks slow needs the stricter one.
const (
	sliceLevel   = 0.01
	stretchLevel = 0.001
)

var unknownRecovery = fmt.Sprintf("it takes %d results before the first event, and %g s and %[1]d results after recovering, "+
	"with a median clear of the target; leave more time around events, or raise the rate", fewestInSlice, showSeconds)

// A timing is a sample on the trial's time line.
type timing struct {
	record.Sample
	due float64 // s from the start of measuring
	ms  float64 // as measured, even in a trial that could not keep up; infinite if lost, NaN if filtered
}

func timingOf(t record.Trial, s record.Sample) timing {
	return timing{s, s.Due.Since(t.Start).Seconds(), measuredLatency(s)}
}

// timingsOf returns a trial's timings in the order in which they were due. Of more than mostTimings it draws a seeded sample.
func timingsOf(t record.Trial) (all []timing) {
	random := rand.New(rand.NewPCG(1, 1))
	for s := range t.Samples.All() {
		if random.IntN(t.Samples.Len()) < mostTimings {
			all = append(all, timingOf(t, s))
		}
	}
	slices.SortStableFunc(all, func(a, b timing) int { return cmp.Compare(a.due, b.due) })
	return all
}

func medianOf(timings []timing) record.Figure {
	return distributionOf(figures(timings, func(t timing) record.Figure { return record.Figure(t.ms) })).Quantile(0.5)
}

// recoveryLimits are what latencies after an event are held to, in ms.
type recoveryLimits struct {
	target float64 // for medians; NaN if too little was measured before the first event
	held   float64 // for single readings
}

// recovery takes the results and losses that were due from start to end, and the time at which the last reading that was
// held up was due. It returns how many results came before the recovery, for how many seconds the placement was seen to be
// disturbed, and the time to recover, which is those seconds, or infinite, or unknown.
func (l recoveryLimits) recovery(results []timing, start, end, lastHeld float64) (during int, disturbed float64, seconds record.Figure) {
	if math.IsNaN(l.target) {
		return len(results), 0, record.Unknown
	}
	during = l.disturbed(results, lastHeld)
	rest := results[during:]
	if during > 0 {
		disturbed = end - start
		if len(rest) > 0 {
			disturbed = max(rest[0].due-start, clockTick)
		}
	}
	switch {
	case len(results) < fewestInSlice || end-start < showSeconds:
		return len(results), 0, record.Unknown
	case end-start-disturbed < showSeconds:
		return len(results), disturbed, record.Infinity
	case len(rest) < fewestInSlice || float64(medianOf(rest)) > l.target: // over, but by no more than chance
		return len(results), disturbed, record.Unknown
	}
	return during, disturbed, record.Figure(disturbed)
}

// disturbed returns how many of the results come before the earliest from which all is well.
func (l recoveryLimits) disturbed(results []timing, lastHeld float64) int {
	from := sort.Search(len(results), func(i int) bool { return results[i].due > lastHeld })
	slow, found := l.lastSlowSlice(results[from:])
	from += slow
	// The likeliest end of the disturbance is where results over the target lead the others by most.
	var lead, most, n int
	for i, r := range results[from:] {
		if r.ms > l.target {
			lead++
		} else {
			lead--
		}
		if lead > most {
			most, n = lead, i+1
		}
	}
	if found || l.slow(results[from:from+n], stretchLevel) {
		return from + n
	}
	return from
}

// lastSlowSlice returns where the last slow second starts. A slow second that follows two good ones may be
// a pause of the host, so it is excused. At least one second may be excused, and otherwise one in excusedOneIn.
func (l recoveryLimits) lastSlowSlice(results []timing) (start int, found bool) {
	bounds := append(sliceStarts(results), len(results))
	slow := func(i int) bool { return l.slow(results[bounds[i]:bounds[i+1]], sliceLevel) }
	n := len(bounds) - 1
	excuses := max(1, n/excusedOneIn)
	for i := n - 1; i >= 0; i-- {
		if !slow(i) {
			continue
		}
		if excuses == 0 || i < 2 || slow(i-1) || slow(i-2) {
			return bounds[i], true
		}
		excuses--
	}
	return 0, false
}

// sliceStarts cuts the results into seconds, each widened until it has enough results. A short remainder joins the last.
func sliceStarts(results []timing) []int {
	starts := []int{0}
	for i, r := range results {
		first := starts[len(starts)-1]
		full := i-first >= fewestInSlice && r.due-results[first].due >= 1-1e-9
		if full && len(results)-i >= fewestInSlice && results[len(results)-1].due-r.due >= 0.5 {
			starts = append(starts, i)
		}
	}
	return starts
}

// slow is the sign test. It reports whether more results are over the target than chance explains if the true median is at the target.
func (l recoveryLimits) slow(results []timing, level float64) bool {
	within := len(lists.Where(results, func(r timing) bool { return r.ms <= l.target }))
	return 2*within < len(results) && distuv.Binomial{N: float64(len(results)), P: 0.5}.CDF(float64(within)) < level
}
