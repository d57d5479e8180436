package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

// A doubt is what a reader should know even of a valid run. A list of doubts may have empty texts, which Summarize drops.
// These limits do not make a run invalid, but are remarked on.
const (
	notedSteal      = 0.02 // of the host's CPU time
	notedClockError = 0.5  // ms
	notedBusy       = 0.5  // of a host's time, if other programs also took notedOtherCores
	notedOtherCores = 0.5  // the driver itself takes about a tenth of a core
	shareTolerance  = 0.02 // between an observed share and the planned one
	rateTolerance   = 0.2  // between a real operator's input rate and the planned one, as a share
	fewWindows      = 100  // timed windows
)

// prefixed returns the texts that are not empty, each after the prefix.
func prefixed(prefix string, texts ...string) []string {
	return lists.Map(lists.NonEmpty(texts...), func(text string) string { return prefix + text })
}

func keptUp(p Result) bool { return p.Status == record.OK }

// paceDoubts names placements that kept up under another load than the others had, or than the scenario has.
func paceDoubts(s *Summary) (found []string) {
	kept := lists.Where(s.Placements, keptUp)
	for _, p := range kept {
		if lighter := cmp.Or(lists.Map(kept, func(other Result) string { return lighterLoad(p, other) })...); lighter != "" {
			found = append(found, fmt.Sprintf("%s, so %s bore a lighter load, and may look faster than it is", lighter, p.Name))
		}
		found = append(found, prefixed(p.Name+": ", paceOff(s.Run, p))...)
	}
	return found
}

// importDoubts are about a job's own bolts. Samples that arise in one are much the same
// under every placement, so only the first placement that has any is named.
func importDoubts(s *Summary) (found []string) {
	kept := lists.Where(s.Placements, keptUp)
	for _, p := range kept {
		if n, bolts := p.TimerSamples(); n > 0 {
			found = append(found, fmt.Sprintf("%d of the %d samples of %s stem from a tick, a timer or an own thread of %s; "+
				"they count from that moment, or from the newest reading that a thread anchors them to, "+
				"so the time for which readings were held there is mostly left out", n, p.Samples, p.Name, bolts))
			break
		}
	}
	ownBolts := s.Import != nil && len(s.Import.Own) > len(s.Run.OwnSpouts())+len(s.Import.Topics)
	lost := slices.ContainsFunc(kept, func(p Result) bool { return p.Lost > 0 })
	return append(found, words.If(ownBolts && lost,
		"a reading is also lost if one of the job's bolts fails its tuple, as on an error of its database; see the workers' logs"))
}

// runDoubts are about the hosts, the links and the run's design.
func runDoubts(s *Summary) []string {
	// A latency begins on one host and ends on another, so the two worst clocks bound its error.
	clocks := slices.Sorted(maps.Values(ClockErrors(s)))
	clockError := floats.Sum(clocks[max(0, len(clocks)-2):])
	lost := lists.Sum(s.Counted(), func(t TrialResult) int { return t.Shaper.Lost })
	warnings := lists.Map(s.Run.Warnings, func(w record.Warning) string { return w.Text })
	return slices.Concat(warnings, attachedDoubts(s.Run), []string{
		words.If(swarmUsable(s.Swarm), SwarmWarning(s.Swarm)),
		words.When(clockError > notedClockError, "the hosts' clocks leave a reading's latency in doubt by up to %.1f ms", clockError),
		words.When(lost > 0, "the real network between the hosts lost %s, which may have raised a p99", words.Count(lost, "packet")),
		words.If(worstLink(s.Links, linkUsable) == "", worstLink(s.Links, LinkExact)),
		words.If(s.Run.Repeats == 1, "one repeat gives no interval, and cannot tell placements apart; use three or more"),
	})
}

// ClockErrors returns the greatest error of each host's clock over the trials that count, in ms.
func ClockErrors(s *Summary) map[string]float64 {
	worst := map[string]float64{}
	for _, t := range s.Counted() {
		for _, h := range t.Hosts {
			worst[h.Name] = max(worst[h.Name], h.ClockError)
		}
	}
	return worst
}

// attachedDoubts says what could not be done from outside a stack.
func attachedDoubts(run *record.Run) []string {
	if run.Attached == nil || len(run.Attached.Caps) == 0 || Unshaped(run) {
		return nil
	}
	period := lists.Max(run.Attached.Caps, func(c record.FoundCap) float64 { return c.Period })
	return []string{
		fmt.Sprintf("the caps are the stack's own and fixed, with a period of %g ms where fogstorm and its predictions have 10 ms, "+
			"so a device that uses up its quota pauses for longer; they held during start-up and warm-up too, "+
			"and links could not be made perfect for preheating, so a JVM may still have been compiling", period),
		"the host's load is known only as a whole, not for the cores that devices share, and predictions do not allow for its speed; " +
			"neither the shaper's lateness nor any log is known; a device's traffic may include that with Nimbus",
		"the link check covers each round trip, before and after the trials; " +
			"bandwidth, loss, jitter and each direction's part of the delay are taken on trust",
		words.If(len(stackFaults(run)) == 0, words.Optional("the stack has rounded the caps: %s", capsOff(run, exactCap))),
		words.If(run.Attached.Services, "the services were not started afresh, so each trial met what earlier ones had left in them"),
	}
}

func placementDoubts(s *Summary) (found []string) {
	for _, p := range s.Placements {
		remarks := lists.If(keptUp(p), resultDoubts(s.Run, p)...)
		if counted := p.Counted(); !p.Drawn && len(counted) > 0 {
			remarks = append(remarks, words.Optional("the plan breaks limits: %s", strings.Join(counted[0].Violations, "; ")))
		}
		remarks = append(remarks, crowding(p, s.Run.Machine.Cores))
		remarks = slices.Concat(remarks, trialDoubts(p, s.Run.Machine.Cores), lists.If(s.Valid, mispredictions(p)...))
		found = append(found, prefixed(p.Name+": ", remarks...)...)
	}
	return found
}

// resultDoubts are about the figures of a placement that kept up.
func resultDoubts(run *record.Run, r Result) []string {
	return []string{
		words.If(r.Samples == 0, "no reading gave a result; raise the duration, the rate or a selectivity"),
		words.Optional("its latency may not be that of the long run, as %s", r.Unsettled),
		words.When(r.Lost > 0, "%d readings were lost, and count as infinitely late", r.Lost),
		words.When(r.LostWindows > 0, "the results of %s were lost, and count as infinitely late",
			words.Count(r.LostWindows, "timed window")),
		words.If(r.PlannedShares != nil && !r.Shifts(), widestShareGap(r)),
		words.If(!r.Shifts(), widestRouteGap(run.Operators, r)),
	}
}

// widestShareGap describes the observed share that is furthest from the planned one, or returns "" if all are within tolerance.
func widestShareGap(r Result) (text string) {
	widest := shareTolerance
	for _, o := range slices.Sorted(maps.Keys(r.ObservedShares)) {
		planned, observed := r.PlannedShares[o], r.ObservedShares[o]
		for _, d := range slices.Concat(slices.Sorted(maps.Keys(planned)), slices.Sorted(maps.Keys(observed))) {
			if gap := math.Abs(observed[d] - planned[d]); gap > widest {
				widest = gap
				text = fmt.Sprintf("%s got %s of the tuples of %s, where %s was planned", d, percent(observed[d]), o, percent(planned[d]))
			}
		}
	}
	return text
}

// trialDoubts gives each remark on a placement's trials once, with the repeats that it is true of.
func trialDoubts(r Result, cores int) []string {
	type remark struct{ text, repeat string }
	var remarks []remark
	for _, t := range r.Trials {
		texts := lists.NonEmpty(trialDoubt(r, t, cores))
		if r.Drawn && t.Status != record.Void {
			texts = append(texts, prefixed("Storm's choice broke limits: ", strings.Join(t.Violations, "; "))...)
		}
		remarks = append(remarks, lists.Map(texts, func(text string) remark { return remark{text, strconv.Itoa(t.Repeat)} })...)
	}
	return lists.Map(lists.Group(remarks, func(m remark) string { return m.text }), func(same []remark) string {
		repeats := lists.Map(same, func(m remark) string { return m.repeat })
		return fmt.Sprintf("in repeat%s %s, %s", words.If(len(same) > 1, "s"), words.List(repeats), same[0].text)
	})
}

func trialDoubt(r Result, t TrialResult, cores int) string {
	switch {
	case t.Status == record.Void && hasRepeat(r.Counted(), t.Repeat):
		return "a void trial was run again, as " + t.Reason
	case t.Status == record.Overloaded && len(t.Events) > 0:
		return cmp.Or(t.Bottleneck, t.Reason) + ", which may hold only for the time after an event"
	case t.Status == record.Overloaded || t.Status == record.Failed:
		return cmp.Or(t.Bottleneck, t.Reason)
	case t.Status != record.OK:
	case sharedHost(t.Trial, float64(cores)):
		return "other work took a good part of a busy host, which may have added a few milliseconds"
	case t.Host.Steal > notedSteal:
		return fmt.Sprintf("the hypervisor took over %s of the host's CPU time, which may have raised the latency", percent(notedSteal))
	case t.Host.Crowded > 0 || t.Host.Saturated > 0 && !t.Harm.Shielded():
		return "the host had no idle core for a moment, which may have raised the p99"
	}
	return ""
}

// sharedHost reports whether other programs took a good part of a busy host.
func sharedHost(t record.Trial, cores float64) bool {
	if t.Hosts != nil {
		return slices.ContainsFunc(t.Hosts, func(h record.HostTrial) bool { return h.Load.Busy > notedBusy && h.Other > notedOtherCores })
	}
	// Folders of the first release know the fleet's use only as that of the shaper and the devices.
	own := t.Shaper.Busy + lists.Sum(t.Devices, func(d record.DeviceLoad) float64 { return d.CPU })/float64(max(1, t.Slowdown))
	return t.Host.Busy > notedBusy && t.Host.Busy*cores-max(own, t.Host.Fleet*cores) > notedOtherCores
}

func eventDoubts(s *Summary) (found []string) {
	stops := slices.ContainsFunc(s.Run.Events, func(e record.Event) bool { return len(e.Down) > 0 })
	for _, p := range s.Placements {
		unknown := slices.ContainsFunc(p.Events, func(e EventResult) bool { return e.WorstRecovery == record.RecoveryUnknown })
		found = append(found,
			words.When(stops && p.Drawn && !s.Stock,
				"%s: its work stays on a stopped device here, as Storm's own reassignment starts only after some 30 s", p.Name),
			words.When(unknown, "%s: a recovery is unknown; %s", p.Name, unknownRecovery))
	}
	return append(found, words.If(s.Run.HasEvents() && s.Run.HasOwnSpouts(), "an own spout that an event holds back emits less, "+
		"and what it did not emit is neither late nor lost, so recovery may look quicker than it is"))
}

// jobDoubts are about real operators. They are much the same under every placement,
// so they are said once, of the first that kept up and lost nothing.
func jobDoubts(s *Summary) (found []string) {
	p, ok := lists.Find(s.Placements, func(p Result) bool { return keptUp(p) && p.Lost == 0 })
	switch {
	case s.Import != nil, p.Windows == 0: // importDoubts covers the windows of an imported job
	case p.Windows < p.Samples/2:
		found = append(found, fmt.Sprintf("each timed window gives one sample, and they are only %d of the %d of %s, "+
			"so its latency is mostly that of the job's other results", p.Windows, p.Samples, p.Name))
	case p.Windows < fewWindows:
		found = append(found, fmt.Sprintf("few windows give few samples: %s has %s in all; raise the duration, or shorten the window",
			p.Name, words.Count(p.Windows, "timed window")))
	}
	if ok && !s.Run.HasEvents() {
		found = append(found, rateOff(s.Run, p))
	}
	return found
}

// rateOff describes the first operator whose input rate is well off the one that plans and predictions assume, or returns "".
// It allows for chance, and for one timed window more or less in a trial.
func rateOff(run *record.Run, p Result) string {
	trials := p.With(record.OK)
	seconds := run.Duration * float64(len(trials))
	windows := map[string]float64{} // the longest window that each operator's output has been through
	for _, o := range run.Operators {
		before := lists.Max(o.Inputs, func(from string) float64 { return windows[from] })
		windows[o.Name] = max(before, o.Window)
		tuples := 0.0
		for _, t := range trials {
			for _, n := range t.Tuples[o.Name] {
				tuples += float64(n)
			}
		}
		planned := o.InputRate * seconds
		if planned > 0 && math.Abs(tuples-planned) > planned*(rateTolerance+before/run.Duration)+3*math.Sqrt(planned) {
			return fmt.Sprintf("%s got %.4g tuples a second under %s, where plans and predictions assume %.4g; "+
				"the trial's readings may be unlike those sampled for planning, or too few to fill a window, so try a longer duration",
				o.Name, tuples/seconds, p.Name, o.InputRate)
		}
	}
	return ""
}

// compareOutputs reports whether placements computed the same from the same readings, or nil
// if there are no two to compare. If they did not, it names the first two that differ.
func compareOutputs(s *Summary) (same *bool, difference string) {
	first := map[int]TrialResult{} // by repeat
	for _, t := range s.Counted() {
		if t.Output == nil || t.Output.Digest == "" || t.Status != record.OK || t.Lost+t.LostWindows > 0 {
			continue
		}
		other, compared := first[t.Repeat]
		switch {
		case !compared:
			first[t.Repeat] = t
		case other.Output.Digest == t.Output.Digest:
			same = new(true)
		default:
			return new(false), fmt.Sprintf("%s and %s computed different results from the same readings (repeat %d); "+
				"that is to be expected where they impute different shares, "+
				"or where an operator follows the order in which tuples arrive; compare their .results.jsonl files under %s",
				other.Placement, t.Placement, t.Repeat, record.TrialsDir)
		}
	}
	return same, ""
}
