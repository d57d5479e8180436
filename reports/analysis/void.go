package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

// A trial is void beyond any of these limits. The devices then wait for the host's
// cores, or packets for the shaper, and the latency is no longer the fleet's.
const (
	maxBusy       = 0.85
	maxSaturated  = 0.10
	maxSteal      = 0.10
	maxShaperBusy = 0.70
	maxLateP99    = 5.0   // ms
	maxEventLag   = 100.0 // ms
	maxClockError = 5.0   // ms, on several hosts
	maxRealLoss   = 0.001 // of the packets between hosts
)

// FleetFills is the share of a full host, or of a full core, from which the fleet itself is taken to have filled it.
const FleetFills = 0.70

// HostFault says why the hosts make a trial void, or returns "".
func HostFault(t record.Trial) string {
	lag := slices.Max(append([]float64{0}, t.EventLags...))
	return cmp.Or(
		swarmFault(t),
		words.If(t.Hosts == nil, loadFault(t.Host, t.Shaper, t.Harm)),
		harmFault(t.Harm),
		lateFault("the host", t.Shaper),
		words.When(lag > maxEventLag, "an event took effect %.0f ms late (the limit is %g ms)", math.Ceil(lag), maxEventLag),
	)
}

// loadFault says why the load on one host makes a trial void, or returns "". If the devices were
// shielded, other programs may fill the host, and count only by the harm that they did.
func loadFault(load record.HostLoad, shaper record.Lateness, harm *record.Harm) string {
	busy, saturated := load.Busy, load.Saturated
	if harm.Shielded() {
		saturated = load.Crowded
		if load.Fleet <= FleetFills {
			busy = load.Fleet
		}
	}
	over := func(share, limit float64, format string) string {
		return words.When(share > limit, format+" (the limit is %s)", percent(share), percent(limit))
	}
	return cmp.Or(
		over(load.Steal, maxSteal, "the hypervisor took %s of the host's CPU time"),
		over(busy, maxBusy, "the host was overloaded: its cores were %s busy"),
		over(saturated, maxSaturated, "the host, or one of its cores, was overloaded for %s of the time"),
		over(shaper.Busy, maxShaperBusy, "the links carried more than the shaper can: it was %s busy"),
	)
}

// lateFault blames a culprit if the shaper released packets too late, or returns "".
func lateFault(culprit string, shaper record.Lateness) string {
	return words.When(shaper.P99 > maxLateP99, "%s kept the shaper waiting: 1%% of packets were over %.1f ms late (the limit is %g ms)",
		culprit, shaper.P99, maxLateP99)
}

// swarmFault says why one of several hosts, or the network between them, makes a trial void, or returns "".
func swarmFault(t record.Trial) string {
	if h, found := lists.Find(t.Hosts, func(h record.HostTrial) bool { return h.Absent > 0 }); found {
		return fmt.Sprintf("the host %s dropped out for %.1f s", h.Name, h.Absent)
	}
	for _, h := range t.Hosts {
		load, late := loadFault(h.Load, h.Shaper, t.Harm), lateFault(h.Name+", or the network to it,", h.Shaper)
		switch {
		case load != "":
			return "on " + h.Name + ", " + load
		case late != "":
			return late
		case h.ClockError > maxClockError:
			return fmt.Sprintf("the clock of %s was known only to within %.1f ms (the limit is %g ms)", h.Name, h.ClockError, maxClockError)
		}
	}
	lost, arrived := t.Shaper.Lost, t.Shaper.Packets
	return words.When(float64(lost) > maxRealLoss*float64(arrived),
		"the network between the hosts lost %d of %d packets (the limit is one in %g)", lost, arrived+lost, 1/maxRealLoss)
}

// VoidRules explains to a run's reader what would have made one of its trials void.
func VoidRules(run *record.Run) string {
	rules := fmt.Sprintf("A trial is void, and is run again, if the host is over %s busy, has no idle core for over %s of the time, "+
		"loses over %s to its hypervisor (steal), or if the link shaper is over %s busy or releases 1%% of packets over %g ms late.",
		percent(maxBusy), percent(maxSaturated), percent(maxSteal), percent(maxShaperBusy), maxLateP99)
	if slices.ContainsFunc(run.Trials, func(t record.Trial) bool { return t.Harm != nil }) {
		rules += fmt.Sprintf(" Where the devices are shielded from other programs, the first two count only if the fleet itself "+
			"fills the host. A stall is a time in which a device could not have run, as another program or the hypervisor had its core. "+
			"A trial is void if stalls may have raised its median by over %v, or its p99 by over %v.", medianHarmLimit, p99HarmLimit)
	}
	return rules + words.When(run.HasEvents(), " So it is if an event takes effect over %g ms late.", maxEventLag)
}

func percent(share float64) string { return record.Figure(share).Percent() }
