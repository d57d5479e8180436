package reports

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A trial is void beyond any of these: then the devices wait for the host's
// cores, or packets for the shaper, and the latency is no longer the fleet's.
const (
	maxBusy       = 0.85
	maxSaturated  = 0.10
	maxSteal      = 0.10
	maxShaperBusy = 0.70
	maxLateP99    = 5.0   // ms
	maxEventLag   = 100.0 // ms
)

// notedSteal is the steal that does not void a trial, but is remarked on.
const notedSteal = 0.02

// shareTolerance is how far an observed share may be from the planned one before it is remarked on.
const shareTolerance = 0.02

// HostFault says why the host's load makes the trial void, or returns "".
func (t Trial) HostFault() string {
	fault := t.swarmFault()
	if t.Hosts == nil {
		fault = cmp.Or(fault, t.loadFault(t.Host, t.Shaper.Busy))
	}
	fault = cmp.Or(fault, t.Harm.fault())
	switch {
	case fault != "":
		return fault
	case t.Shaper.P99 > maxLateP99:
		return fmt.Sprintf("the host kept the shaper waiting: 1%% of packets were over %.1f ms late (the limit is %g ms)", t.Shaper.P99, maxLateP99)
	case len(t.EventLags) > 0 && slices.Max(t.EventLags) > maxEventLag:
		return fmt.Sprintf("an event took effect %.0f ms late (the limit is %g ms)", math.Ceil(slices.Max(t.EventLags)), maxEventLag)
	}
	return ""
}

// FleetFills is the share of a full host, or of a full core, from which the fleet itself is taken to have filled it.
const FleetFills = 0.70

// loadFault says why the load on one host makes the trial void, or returns "". Behind a
// shield, other programs may fill the host: they count only by the harm that they did.
func (t Trial) loadFault(load HostLoad, shaperBusy float64) string {
	busy, saturated := load.Busy, load.Saturated
	if t.Harm.shielded() {
		saturated = load.Crowded
		if load.Fleet <= FleetFills {
			busy = load.Fleet
		}
	}
	switch {
	case load.Steal > maxSteal:
		return fmt.Sprintf("the hypervisor took %s of the host's CPU time (the limit is %s)", Figure(load.Steal).percent(), Figure(maxSteal).percent())
	case busy > maxBusy:
		return fmt.Sprintf("the host was overloaded: its cores were %s busy (the limit is %s)", Figure(busy).percent(), Figure(maxBusy).percent())
	case saturated > maxSaturated:
		return fmt.Sprintf("the host, or one of its cores, was overloaded for %s of the time (the limit is %s)", Figure(saturated).percent(), Figure(maxSaturated).percent())
	case shaperBusy > maxShaperBusy:
		return fmt.Sprintf("the links carried more than the shaper can: it was %s busy (the limit is %s)", Figure(shaperBusy).percent(), Figure(maxShaperBusy).percent())
	}
	return ""
}

// sharedHost reports whether the host was over half busy, with over half a core going to other programs. The driver takes a tenth.
func (t Trial) sharedHost(cores int) bool {
	if t.Hosts != nil {
		return slices.ContainsFunc(t.Hosts, func(h HostTrial) bool { return h.Load.Busy > 0.5 && h.Other > 0.5 })
	}
	own := t.Shaper.Busy // older folders have no more of the fleet's use than this and the devices'
	for _, d := range t.Devices {
		own += d.CPU
	}
	return t.Host.Busy > 0.5 && t.Host.Busy*float64(cores)-max(own, t.Host.Fleet*float64(cores)) > 0.5
}

// Excess returns how much longer the round trip measured than declared, in ms.
func (l Link) Excess() Figure { return l.Measured - Figure(l.Declared) }

// within allows the larger of an amount and a share of the round trip. Jitter
// moves the median of n probes by about jitter / √n at most; it gets three times that.
func (l Link) within(ms, share float64) bool {
	return math.Abs(float64(l.Excess())) <= max(ms, share*l.Declared)+3*l.Jitter/math.Sqrt(float64(l.Probes))
}

// Exact reports whether the link is as true as it is on a quiet host.
func (l Link) Exact() bool { return l.within(0.5, 0.02) }

// usable reports whether the link is true enough for the run to be valid.
func (l Link) usable() bool { return l.within(2, 0.05) }

// worstLink describes the links that fail a test, or returns "".
func worstLink(links []Link, passes func(Link) bool) string {
	failing := slices.DeleteFunc(slices.Clone(links), passes)
	if len(failing) == 0 {
		return ""
	}
	// NaN, for a link that never answered, is the least of all.
	l := slices.MinFunc(failing, func(a, b Link) int {
		return cmp.Compare(-math.Abs(float64(a.Excess())), -math.Abs(float64(b.Excess())))
	})
	measured := "measured " + l.Measured.format("%.2f ms")
	if !l.Measured.Finite() {
		measured = "never answered"
	}
	return fmt.Sprintf("%d of %d links are off their declared round trip; the worst, %s to %s, is declared %.2f ms and %s",
		len(failing), len(links), l.From, l.To, l.Declared, measured)
}

const hostRemedy = "stop other work on the host, lower the scenario's rate or work, or use a host with more cores"

// findFaults returns the reasons why the run's figures cannot be trusted.
func (s *Summary) findFaults() []string {
	faults := append([]string{}, slices.Concat(s.Run.attachedFaults(), s.Run.capFaults(), s.Run.Missing, s.swarmFaults())...) // JSON must have a list
	if !s.Run.Finished {
		faults = append(faults, "the run did not finish: "+cmp.Or(s.Run.Failure, "it was cut off, or is still running"))
	}
	if off := worstLink(s.Links, Link.usable); off != "" && s.Run.Attached == nil {
		faults = append(faults, off+"; stop other work on the host, and run again")
	} else if off != "" && s.Run.Unshaped() == "" {
		faults = append(faults, off+"; see that the stack was started from this scenario's file, and that its host has no other work")
	}
	for _, p := range s.Placements {
		var void []TrialResult // the last attempts of repeats that never counted
		for i, t := range p.Trials {
			if t.tally.unread != nil {
				faults = append(faults, fmt.Sprintf("the readings of %s, repeat %d, cannot be read: %v", p.Name, t.Repeat, t.tally.unread))
			}
			again := slices.ContainsFunc(p.Trials[i+1:], func(later TrialResult) bool { return later.Repeat == t.Repeat })
			if t.Status == Void && !again {
				void = append(void, t)
			}
		}
		if len(void) > 0 {
			remedy := hostRemedy
			if s.Run.Swarm != nil {
				remedy = "see that the hosts are up and near each other and have no other work, or add hosts"
			}
			faults = append(faults, fmt.Sprintf("%s: %d of %d repeats void, as %s; %s", p.Name, len(void), s.Run.Repeats, void[0].Reason, remedy))
		}
	}
	return faults
}

// findDoubts returns what a reader should know, though the run is valid.
func (s *Summary) findDoubts() []string {
	doubts := slices.Concat(s.Run.Warnings, s.Run.attachedDoubts(), s.swarmDoubts())
	if off := worstLink(s.Links, Link.Exact); off != "" && worstLink(s.Links, Link.usable) == "" {
		doubts = append(doubts, off)
	}
	if s.Run.Repeats == 1 {
		doubts = append(doubts, "one repeat gives no interval, and cannot tell placements apart; use three or more")
	}
	for _, p := range s.Placements {
		remarks := p.doubts(s.Run.Machine.Cores)
		if s.Valid {
			remarks = append(remarks, p.mispredictions()...)
		}
		for _, doubt := range remarks {
			doubts = append(doubts, p.Name+": "+doubt)
		}
	}
	return doubts
}

func (r Result) doubts(cores int) []string {
	var doubts []string
	if r.Status == OK && r.Samples == 0 {
		doubts = append(doubts, "no reading gave a result; raise the duration, the rate or a selectivity")
	}
	if r.Unsettled != "" {
		doubts = append(doubts, "its latency may not be that of the long run, as "+r.Unsettled)
	}
	if r.Status == OK && r.Lost > 0 {
		doubts = append(doubts, fmt.Sprintf("%d readings were lost, and count as infinitely late", r.Lost))
	}
	if r.Status == OK && r.LostWindows > 0 {
		doubts = append(doubts, fmt.Sprintf("the results of %s were lost, and count as infinitely late", count(r.LostWindows, "timed window")))
	}
	if r.Status == OK && r.PlannedShares != nil && !r.shifts() {
		if gap, operator, device := r.widestShareGap(); gap > shareTolerance {
			doubts = append(doubts, fmt.Sprintf("%s got %s of the tuples of %s, where %s was planned", device,
				Figure(r.ObservedShares[operator][device]).percent(), operator, Figure(r.PlannedShares[operator][device]).percent()))
		}
	}
	if counted := r.counted(); !r.Drawn && len(counted) > 0 && len(counted[0].Violations) > 0 {
		doubts = append(doubts, "the plan breaks limits: "+strings.Join(counted[0].Violations, "; "))
	}
	return slices.Concat(doubts, r.crowding(cores), r.trialDoubts(cores))
}

// trialDoubts gives each remark once, with the repeats that it is true of.
func (r Result) trialDoubts(cores int) []string {
	var remarks []string
	repeats := map[string][]string{}
	for _, t := range r.Trials {
		note := func(remark string) {
			if repeats[remark] == nil {
				remarks = append(remarks, remark)
			}
			repeats[remark] = append(repeats[remark], strconv.Itoa(t.Repeat))
		}
		switch {
		case t.Status == Void && slices.ContainsFunc(r.counted(), func(again TrialResult) bool { return again.Repeat == t.Repeat }):
			note("a void trial was run again, as " + t.Reason)
		case t.Status == Overloaded || t.Status == Failed:
			reason, _, _ := strings.Cut(t.Reason, ": the wait there")
			if t.Status == Overloaded && len(t.Events) > 0 {
				reason += ", which may hold only for the time after an event"
			}
			note(reason)
		case t.Status == OK && t.sharedHost(cores):
			note("other work took a good part of a busy host, which may have added a few milliseconds")
		case t.Status == OK && t.Host.Steal > notedSteal:
			note(fmt.Sprintf("the hypervisor took over %s of the host's CPU time, which may have raised the latency", Figure(notedSteal).percent()))
		case t.Status == OK && (t.Host.Crowded > 0 || t.Host.Saturated > 0 && !t.Harm.shielded()):
			note("the host had no idle core for a moment, which may have raised the p99")
		}
		if len(t.Violations) > 0 && r.Drawn && t.Status != Void {
			note("Storm's choice broke limits: " + strings.Join(t.Violations, "; "))
		}
	}
	for i, remark := range remarks {
		word := "repeat"
		if len(repeats[remark]) > 1 {
			word = "repeats"
		}
		remarks[i] = fmt.Sprintf("in %s %s, %s", word, joinWithAnd(repeats[remark]), remark)
	}
	return remarks
}

// shifts reports whether events or moves may have changed the shares in mid-trial.
func (r Result) shifts() bool { return len(r.Events) > 0 || r.moves() > 0 }

// widestShareGap returns the largest difference between a planned and an observed share, and where it is.
func (r Result) widestShareGap() (gap float64, operator, device string) {
	for _, o := range slices.Sorted(maps.Keys(r.ObservedShares)) {
		planned, observed := r.PlannedShares[o], r.ObservedShares[o]
		for _, d := range slices.Concat(slices.Sorted(maps.Keys(planned)), slices.Sorted(maps.Keys(observed))) {
			if g := math.Abs(observed[d] - planned[d]); g > gap {
				gap, operator, device = g, o, d
			}
		}
	}
	return gap, operator, device
}
