package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

const (
	// notValid starts a caveat that must say so wherever it is quoted.
	notValid  = "not valid: "
	notShaped = "links are not shaped"

	// UnshapedNotice is the brief news of a run for which Unshaped is true.
	UnshapedNotice = notValid + notShaped
)

// faults returns the reasons why a run's figures cannot be trusted.
func faults(s *Summary) []string {
	run := s.Run
	off := worstLink(run.Links, linkUsable)
	found := lists.NonEmpty(
		words.If(!swarmUsable(run.Swarm), SwarmWarning(run.Swarm)+"; use a greater --slowdown, hosts that are nearer, or one host"),
		words.If(!run.Finished, "the run did not finish: "+cmp.Or(run.Failure, "it was cut off, or is still running")),
		words.If(off != "" && run.Attached == nil, off+"; stop other work on the host, or use a greater --slowdown"),
		words.If(off != "" && run.Attached != nil && !Unshaped(run),
			off+"; see that the stack was started from this scenario's file, and that its host has no other work"),
	)
	ofTrials := lists.FlatMap(s.Placements, func(p Result) []string { return trialFaults(run, p) })
	return slices.Concat(stackFaults(run), run.Missing, found, ofTrials)
}

// trialFaults names the trials whose samples cannot be read, and the repeats that never had a trial that counts.
func trialFaults(run *record.Run, p Result) (found []string) {
	var void []TrialResult // the last attempts of such repeats
	for i, t := range p.Trials {
		if t.tally.unread != nil {
			found = append(found, fmt.Sprintf("the readings of %s, repeat %d, cannot be read: %v", p.Name, t.Repeat, t.tally.unread))
		}
		if t.Status == record.Void && !hasRepeat(p.Trials[i+1:], t.Repeat) {
			void = append(void, t)
		}
	}
	found = append(found, lists.NonEmpty(slowFault(p))...)
	if len(void) == 0 {
		return found
	}
	remedy := voidRemedy(run, void[0].Trial)
	return append(found, fmt.Sprintf("%s: %d of %d repeats void, as %s; %s", p.Name, len(void), run.Repeats, void[0].Reason, remedy))
}

func hasRepeat(trials []TrialResult, repeat int) bool {
	return slices.ContainsFunc(trials, func(t TrialResult) bool { return t.Repeat == repeat })
}

// stackFaults returns why the containers did not stand for the scenario's fleet. The fault of an unshaped stack comes first.
func stackFaults(run *record.Run) []string {
	if run.Attached == nil {
		return lists.NonEmpty(words.Optional("the devices' caps were not the scenario's: %s; "+
			"see that nothing else changes the containers, and that the engine runs as root", capsOff(run, exactCap)))
	}
	change := run.Attached.Changed
	if change == "" && worstLink(run.Links, linkUsable) == "" {
		change = worstLink(run.Attached.LinksAfter, linkUsable)
	}
	return lists.NonEmpty(
		words.Optional(notShaped+", so no trial was run: %s; start the stack from this scenario's file with Fogify or 'fogstorm up', "+
			"as Compose alone ignores x-fogify", unshapedLink(run)),
		words.Optional("the stack was not the same after the trials: %s; "+
			"play no scenario on it during a run, and see that its host has no other work", change),
		words.Optional("the stack's caps are not the scenario's: %s; "+
			"render the file again, with the --cpu-freq of that Fogify, and start the stack from it", capsOff(run, fogifyCap)),
	)
}

// Unshaped reports whether a run attached to a stack whose links are far faster than declared.
func Unshaped(run *record.Run) bool { return run.Attached != nil && unshapedLink(run) != "" }

// unshapedLink describes a link of an attached stack that is not shaped, or returns "".
func unshapedLink(run *record.Run) string {
	shaped := func(l record.Link) bool { return LinkExact(l) || !(float64(l.Measured) < l.Declared/2) }
	return cmp.Or(run.Attached.Leak, worstLink(run.Links, shaped))
}

// allowedError returns by how many ms a round trip may be off: the larger of an amount and a share. Jitter
// moves the median of n probes by about jitter / √n at most, and three times that is allowed too.
func allowedError(l record.Link, ms, share float64) float64 {
	return max(ms, share*l.Declared) + 3*l.Jitter/math.Sqrt(float64(l.Probes))
}

// usableError returns by how many ms a round trip may be off in a valid run.
func usableError(l record.Link) float64 { return allowedError(l, 2, 0.05) }

// LinkExact reports whether a link is as true as it is on a quiet host.
func LinkExact(l record.Link) bool {
	return math.Abs(float64(l.Excess())) <= allowedError(l, 0.5, 0.02)
}

// linkUsable reports whether a link is true enough for the run to be valid.
func linkUsable(l record.Link) bool { return math.Abs(float64(l.Excess())) <= usableError(l) }

// LinksUsable reports whether a run's links, and the real ones between its hosts, are true enough for it to be valid.
func LinksUsable(run *record.Run) bool {
	return worstLink(run.Links, linkUsable) == "" && swarmUsable(run.Swarm)
}

// WorstFirst orders links by how far they are off. A link that never answered comes first, since NaN sorts lowest.
func WorstFirst(a, b record.Link) int {
	return cmp.Compare(-math.Abs(float64(a.Excess())), -math.Abs(float64(b.Excess())))
}

// worstLink describes the links that fail a test, or returns "".
func worstLink(links []record.Link, passes func(record.Link) bool) string {
	failing := slices.DeleteFunc(slices.Clone(links), passes)
	if len(failing) == 0 {
		return ""
	}
	l := slices.MinFunc(failing, WorstFirst)
	measured := "measured " + l.Measured.Text("%.2f ms")
	if !l.Measured.Finite() {
		measured = "never answered"
	}
	return fmt.Sprintf("%d of %d links are off their declared round trip; the worst, %s to %s, is declared %.2f ms and %s",
		len(failing), len(links), l.From, l.To, l.Declared, measured)
}

// SwarmWarning says which links cannot be as fast as declared, or returns "". The Swarm may be nil.
func SwarmWarning(s *record.Swarm) string {
	if s == nil || len(s.TooFast) == 0 {
		return ""
	}
	l := slices.MaxFunc(s.TooFast, func(a, b record.FastLink) int { return cmp.Compare(a.Real-a.Declared, b.Real-b.Declared) })
	return fmt.Sprintf("the hosts are too far apart for %s; at worst, %s to %s is declared %.2f ms, and its hosts take %.2f ms",
		words.Count(len(s.TooFast), "link"), l.From, l.To, l.Declared, l.Real)
}

// swarmUsable holds the real round trips between hosts to the tolerance of a link.
func swarmUsable(s *record.Swarm) bool { return worstLink(hostLinks(s), linkUsable) == "" }

// hostLinks returns the links that are declared faster than their hosts allow, as if they had been checked. The Swarm may be nil.
func hostLinks(s *record.Swarm) []record.Link {
	if s == nil {
		return nil
	}
	return lists.Map(s.TooFast, func(l record.FastLink) record.Link {
		return record.Link{Declared: 2 * l.Declared, Measured: record.Figure(2 * l.Real), Probes: 1}
	})
}

const (
	capSlack    = 0.001 // cores by which a cap may be off, since the compose file holds it to a thousandth
	memorySlack = 1     // MiB
	mostCaps    = 4     // how many wrong caps are named
)

func exactCap(float64) float64 { return capSlack }

// fogifyCap allows for Fogify, which rounds a cap to a tenth of a core, and never to zero.
func fogifyCap(want float64) float64 { return max(0.05, 0.1-want) + capSlack }

// capsOff describes the caps that were wrong on attaching or in a trial, or returns "". allowed gives the tolerance in cores.
func capsOff(run *record.Run, allowed func(want float64) float64) string {
	var readings []record.CapReading
	if run.Attached != nil && len(run.Attached.Caps) == len(run.Devices) {
		for i, d := range run.Devices {
			readings = append(readings, record.CapReading{Device: d.Name, CPU: d.CPU, MemoryMiB: d.MemoryMiB, Found: run.Attached.Caps[i]})
		}
	}
	readings = append(readings, lists.FlatMap(run.Trials, func(t record.Trial) []record.CapReading { return t.Caps })...)

	var off []string
	note := func(device string, found, want float64, format, unit string) {
		had := "no limit"
		if found != 0 {
			had = fmt.Sprintf(format, found)
		}
		off = append(off, fmt.Sprintf("%s has %s in place of "+format+" %s", device, had, want, unit))
	}
	for _, c := range readings {
		if c.Found.CPU == 0 || math.Abs(c.Found.CPU-c.CPU) > allowed(c.CPU) {
			note(c.Device, math.Round(c.Found.CPU*1000)/1000, c.CPU, "%.5g", "cores")
		}
		if math.Abs(c.Found.MemoryMiB-c.MemoryMiB) > memorySlack {
			note(c.Device, c.Found.MemoryMiB, c.MemoryMiB, "%.0f", "MiB")
		}
	}
	off = lists.Distinct(off)
	if len(off) > mostCaps {
		off = append(off[:mostCaps], fmt.Sprintf("%d more differ", len(off)-mostCaps))
	}
	return strings.Join(off, ", ")
}
