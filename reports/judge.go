package reports

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A judge holds one placement of a run to a gate.
type judge struct {
	*Summary
	result Result
	gate   *Gate
}

func (j judge) rule(c Check, e evidence) Finding {
	f := j.result.measure(j.Run, c, e)
	f.Verdict, f.Reason = j.ruling(&f, c, e)
	return f
}

// ruling looks first for what refutes a requirement, and then for what keeps it from passing. It notes in the finding what more measuring would settle.
func (j judge) ruling(f *Finding, c Check, e evidence) (Ruling, string) {
	p := j.result
	lost, lostWindows := e.sum(func(t *scopeTally) int { return t.lost }), e.sum(func(t *scopeTally) int { return t.lostWindows })
	switch {
	case j.brokenLimit() != "":
		return Fail, j.brokenLimit()
	case !j.Valid:
		return CannotTell, "the run is " + notValid + strings.TrimPrefix(j.Caveats[0], notValid)
	case f.Name == RequireRecovery && (p.Status == OK || p.Status == Overloaded):
		return j.ruleRecovery(f)
	case p.Status == Overloaded:
		return Fail, "the placement is overloaded: " + p.Reason
	case p.Status == Failed && ownFault(p.Reason):
		return Fail, "the placement failed: " + p.Reason
	case p.Status != OK:
		return CannotTell, "it was not measured, and the placement may not be at fault: " + p.Reason
	case f.allowsNoLoss() && lost > 0:
		return Fail, fmt.Sprintf("it lost %d of %s, and may lose none", lost, count(f.Readings, "reading"))
	case f.allowsNoLoss() && lostWindows > 0:
		return Fail, fmt.Sprintf("it lost the results of %s, and may lose none", count(lostWindows, "timed window"))
	case f.outside():
		return Fail, fmt.Sprintf("%s, wholly beyond the limit of %s%s", f.Figures(), f.limitText(), j.cause(*f))
	case j.notTheJob() != "":
		return CannotTell, j.notTheJob()
	case j.outOfReach(c) != "":
		return CannotTell, j.outOfReach(c)
	case c.OnLatency() && c.Flow != Flow{} && c.Rate == 0 && f.Readings == 0:
		return CannotTell, "no reading took this flow, and the job's description expects none; feed the job data that reaches the sink"
	}
	// Each of these is asked, so that one remedy meets them all.
	wants := []string{j.fewRepeats(f), j.unsettled(f), j.fewReadings(f, c), j.overloads(f), j.unseenCause(f, c)}
	wants = slices.DeleteFunc(wants, func(text string) bool { return text == "" })
	switch {
	case len(wants) > 0:
		return CannotTell, strings.Join(wants, "; ")
	case f.allowsNoLoss():
		return Pass, fmt.Sprintf("none of %d readings was lost, which shows that under %s would be, not that none ever is", f.Readings, f.text(countInterval(0, f.Readings)[1]))
	case f.inside():
		return Pass, fmt.Sprintf("%s, within the limit of %s", f.Figures(), f.limitText())
	case p.Drawn:
		return CannotTell, fmt.Sprintf("%s, across the limit of %s; the interval holds every draw of Storm's, so validate a plan", f.Figures(), f.limitText())
	}
	f.repeats, f.seconds = 2*j.Run.Repeats, j.Run.Duration*f.narrowing()/2
	return CannotTell, fmt.Sprintf("%s, across the limit of %s", f.Figures(), f.limitText())
}

func (f Finding) inside() bool {
	return f.Interval != nil && f.keeps(f.Interval[0]) && f.keeps(f.Interval[1])
}

func (f Finding) outside() bool {
	return f.Interval != nil && !f.keeps(f.Interval[0]) && !f.keeps(f.Interval[1])
}

// mostNarrowing bounds the advice for a figure that lies next to its limit.
const mostNarrowing = 16

// narrowing returns how many times as much measuring should take the interval clear of the limit, with as much
// again to spare. An interval shrinks with the root of the measuring.
func (f Finding) narrowing() float64 {
	if f.Interval == nil || !f.Measured.Finite() {
		return mostNarrowing
	}
	end := f.Interval[1]
	if float64(f.Measured) > f.Limit {
		end = f.Interval[0]
	}
	times := 2 * math.Pow(float64(end-f.Measured)/(f.Limit-float64(f.Measured)), 2)
	if math.IsNaN(times) {
		return mostNarrowing
	}
	return min(times, mostNarrowing)
}

// brokenLimit tells of a trial whose placement broke only, forbid or a capacity, or returns "". No measurement can mend that.
func (j judge) brokenLimit() string {
	for _, t := range j.result.Trials {
		if len(t.Violations) > 0 {
			return "the placement breaks a limit of the scenario: " + strings.Join(t.Violations, "; ")
		}
	}
	return ""
}

// ownFault reports whether a trial's failure is one that the placement brings
// on itself. A worker that dies of anything else may have been the host's victim.
func ownFault(why string) bool {
	return slices.ContainsFunc([]string{"could not place the job", "(out of memory"},
		func(cause string) bool { return strings.Contains(why, cause) })
}

// cause says where the readings that broke a limit on latency spent most of their time, if the trials recorded that.
func (j judge) cause(f Finding) string {
	if !f.OnLatency() || !f.Measured.Finite() {
		return ""
	}
	var worst SlowPath
	for _, t := range j.result.counted() {
		for _, path := range t.SlowPaths {
			if (f.Flow == Flow{} || path.Flow == f.Flow) && path.Latency > worst.Latency {
				worst = path
			}
		}
	}
	if worst.Place == "" {
		return ""
	}
	return fmt.Sprintf("; the slowest reading spent %s of its %s ms %s", Figure(worst.Spent).millis(), Figure(worst.Latency).millis(), worst.Place)
}

// notTheJob says why what was measured may be quicker than the real job, however long the run, or returns "".
func (j judge) notTheJob() string {
	if len(j.gate.Unknowns) > 0 {
		return strings.Join(j.gate.Unknowns, "; ")
	}
	if n, bolts := j.result.timerSamples(); n > 0 {
		return "results that stem from a tick, a timer or an own thread of " + bolts + " count from that moment, which leaves out the wait up to it; " +
			"describe that bolt as an aggregate with its window, or replace it"
	}
	return j.Run.paceOff(j.result)
}

// outOfReach says what the predictions know that no trial of this placement would refute, or returns "".
func (j judge) outOfReach(c Check) string {
	for _, t := range j.result.counted() {
		if p := t.Prediction; p != nil && len(p.Saturated) > 0 {
			return fmt.Sprintf("it kept up, but by the prediction %s; take load off it", p.Saturated[0])
		}
	}
	const remedy = "; a rollout may get one of them, so validate a plan"
	switch d := j.result.Draws; {
	case d == nil:
	case d.Saturated > 0:
		return fmt.Sprintf("%d of %d predicted draws of Storm's cannot keep up", d.Saturated, d.Of) + remedy
	case d.Breaking > 0:
		return fmt.Sprintf("%d of %d predicted draws of Storm's break only, forbid or a capacity", d.Breaking, d.Of) + remedy
	case c.OnLatency() && c.predicted(d.Unlucky) > Figure(c.Limit):
		return fmt.Sprintf("one in twenty predicted draws of Storm's has a %s of %s or more", c.Name, c.text(c.predicted(d.Unlucky))) + remedy
	case c.OnLatency() && c.scope.sinks == nil && d.High > Figure(c.Limit):
		return fmt.Sprintf("one in twenty predicted draws of Storm's has a median of %s or more", c.text(d.High)) + remedy
	}
	return ""
}

// predicted returns a check's latency by a prediction, which has none for all readings less some sinks.
func (c Check) predicted(p *Prediction) Figure {
	if !c.OnLatency() || c.Flow == (Flow{}) && c.scope.sinks != nil {
		return Unknown
	}
	return p.at(c.Flow, c.Share())
}

// Spell returns for how many ms the readings beyond a check's percentile are predicted to come together: by how much the next
// percentile is higher. A backlog that is so much longer takes at least as long to clear.
func (c Check) Spell(p *Prediction) Figure {
	next := map[string]string{RequireP50: RequireP95, RequireP95: RequireP99, RequireP99: RequireP999}
	beyond := c
	beyond.Name = next[c.Name]
	return beyond.predicted(p) - c.predicted(p)
}

func (j judge) fewRepeats(f *Finding) string {
	if len(j.result.counted()) >= 2 {
		return ""
	}
	f.repeats = FewestRepeats
	return "one repeat does not show how repeats differ"
}

func (j judge) unsettled(f *Finding) string {
	w := j.result.unsettled(j.Run)
	f.seconds = max(f.seconds, w.seconds)
	return w.text
}

func (j judge) fewReadings(f *Finding, c Check) string {
	if f.Readings >= c.Needs() {
		return ""
	}
	readings := count(f.Readings, "reading")
	if c.OnLatency() {
		readings += " with a result"
	}
	text := fmt.Sprintf("it has %s, and needs %d", readings, c.Needs())
	// A few samples say little of their rate, so the job's description has a say, unless they refute it.
	seconds := j.Run.Duration * float64(len(j.result.counted()))
	seen := float64(f.Readings)
	rate := min(max(c.Rate, seen/seconds), (seen+3*math.Sqrt(seen)+3)/seconds)
	if seen >= fewestReadings {
		rate = seen / seconds
	}
	length := SpareFor(c.Needs()) / rate / float64(max(j.Run.Repeats, f.repeats))
	if !(length < LongestTrial.Seconds()) {
		return text + "; raise the rate or a selectivity"
	}
	f.seconds = max(f.seconds, length)
	return text
}

// SpareFor returns how many samples to expect, in order to get so many although they come at random: three standard deviations more.
func SpareFor(samples int) float64 { return float64(samples) + 3*math.Sqrt(float64(samples)) }

func (j judge) overloads(f *Finding) string {
	n := j.result.overloads()
	if n == 0 {
		return ""
	}
	f.seconds = max(f.seconds, 4*j.Run.Duration)
	return fmt.Sprintf("it could not keep up in %d of %d trials", n, len(j.result.counted()))
}

// overrules is how many times the samples that a check needs refute a prediction.
const overrules = 10

// unseenCause tells of a limit that is predicted to break, by more than the measurement and the predictor's usual error allow for.
// The measurement has the last word only once it is so long that spells as slow as the predicted latency must have shown.
func (j judge) unseenCause(f *Finding, c Check) string {
	predicted := c.predicted(j.result.Prediction)
	if f.Interval == nil || j.result.moves() > 0 || !predicted.Finite() || c.keeps(predicted) {
		return ""
	}
	if predicted <= f.Interval[1]*(1+predictionTolerance)+predictionSlack {
		return ""
	}
	text := fmt.Sprintf("%s, but %s is predicted", f.Figures(), c.text(predicted))
	if j.Run.Timing.Crossed { // an odd number of repeats all differ in how the cycles meet
		f.repeats = max(f.repeats, 4*j.Run.Repeats+1)
		return text + ", and the job's cycles may have missed the slow part of a link's trace"
	}
	measured := j.Run.Duration * float64(len(j.result.counted()))
	needed := max(SpellsIn(c.Share(), float64(predicted)), measured*overrules*float64(c.Needs())/float64(max(f.Readings, 1)))
	if measured >= needed {
		return ""
	}
	f.seconds = max(f.seconds, 1.1*needed/float64(j.Run.Repeats))
	return text + ", and the trials may have missed the cause"
}

// SpellsIn returns the seconds of measuring in which at least one slow spell of so many ms shows, with 97.5%, if such
// spells are frequent enough to move the quantile q: -ln(0.025) of them are then expected.
func SpellsIn(q, ms float64) float64 { return -math.Log(tail) * ms / 1000 / (1 - q) }
