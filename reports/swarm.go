package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"fogstorm/reports/internal/document"
)

// A Swarm is the hosts of a run that has several.
type Swarm struct {
	Hosts   []Host     `json:"hosts"` // the manager first
	TooFast []FastLink `json:"too_fast,omitempty"`
}

// A Host is one machine of a Swarm.
type Host struct {
	Name       string             `json:"name"`
	Cores      int                `json:"cores"`
	MemoryMiB  float64            `json:"memory_mib"`
	Kernel     string             `json:"kernel"`
	Docker     string             `json:"docker"`
	Devices    []string           `json:"devices"`
	RoundTrips map[string]float64 `json:"rtt_ms"` // to each other host, on the real network
}

// A FastLink is declared faster than its devices' hosts allow. Both delays are one way.
type FastLink struct {
	From     string  `json:"from"`
	To       string  `json:"to"`
	Declared float64 `json:"declared_ms"` // the least, with jitter, traces and events
	Real     float64 `json:"real_ms"`
}

// A HostTrial is one host's part in a trial.
type HostTrial struct {
	Name       string   `json:"name"`
	Load       HostLoad `json:"load"`
	Other      float64  `json:"other_cores"` // that went to none of the run's containers
	Shaper     Lateness `json:"shaper"`
	ClockAhead float64  `json:"clock_ahead_ms"` // of the first host's, at the end; its times are corrected for that
	ClockError float64  `json:"clock_error_ms"` // the most that a correction can have been off
	Absent     float64  `json:"absent_s"`       // for how long it was out of reach
}

// A trial on several hosts is void beyond these.
const (
	maxClockError = 5.0   // ms
	maxRealLoss   = 0.001 // of the packets
)

// notedClockError is the error that does not void a trial, but is remarked on, in ms.
const notedClockError = 0.5

// SetHosts records each host's part, and the worst of each figure as the trial's own.
func (t *Trial) SetHosts(hosts []HostTrial) {
	for _, h := range hosts {
		t.Host = HostLoad{
			Busy: max(t.Host.Busy, h.Load.Busy), Steal: max(t.Host.Steal, h.Load.Steal), Saturated: max(t.Host.Saturated, h.Load.Saturated),
			Fleet: max(t.Host.Fleet, h.Load.Fleet), Crowded: max(t.Host.Crowded, h.Load.Crowded),
		}
		s := t.Shaper
		t.Shaper = Lateness{
			Packets: s.Packets + h.Shaper.Packets, Lost: s.Lost + h.Shaper.Lost,
			P50: max(s.P50, h.Shaper.P50), P99: max(s.P99, h.Shaper.P99), Max: max(s.Max, h.Shaper.Max), Busy: max(s.Busy, h.Shaper.Busy),
		}
	}
	if len(hosts) > 1 {
		t.Hosts = hosts
	}
}

// swarmFault says why one of several hosts, or the network between them, makes the trial void, or returns "".
func (t Trial) swarmFault() string {
	for _, h := range t.Hosts {
		if h.Absent > 0 {
			return fmt.Sprintf("the host %s dropped out for %.1f s", h.Name, h.Absent)
		}
	}
	for _, h := range t.Hosts {
		alone := t.loadFault(h.Load, h.Shaper.Busy)
		switch {
		case alone != "":
			return "on " + h.Name + ", " + alone
		case h.Shaper.P99 > maxLateP99:
			return fmt.Sprintf("%s, or the network to it, kept the shaper waiting: 1%% of packets were over %.1f ms late (the limit is %g ms)", h.Name, h.Shaper.P99, maxLateP99)
		case h.ClockError > maxClockError:
			return fmt.Sprintf("the clock of %s was known only to within %.1f ms (the limit is %g ms)", h.Name, h.ClockError, maxClockError)
		}
	}
	if float64(t.Shaper.Lost) > maxRealLoss*float64(t.Shaper.Packets) {
		return fmt.Sprintf("the network between the hosts lost %d of %d packets (the limit is one in %g)", t.Shaper.Lost, t.Shaper.Packets+t.Shaper.Lost, 1/maxRealLoss)
	}
	return ""
}

// Warnings says which links cannot be as fast as declared. A nil Swarm has none.
func (s *Swarm) Warnings() []string {
	if s == nil || len(s.TooFast) == 0 {
		return nil
	}
	l := s.worstLink()
	return []string{fmt.Sprintf("the hosts are too far apart for %s; at worst, %s to %s is declared %.2f ms, and its hosts take %.2f ms",
		count(len(s.TooFast), "link"), l.From, l.To, l.Declared, l.Real)}
}

func (s *Swarm) worstLink() FastLink {
	return slices.MaxFunc(s.TooFast, func(a, b FastLink) int { return cmp.Compare(a.Real-a.Declared, b.Real-b.Declared) })
}

// unusable reports whether a link is so much too fast that the run is not valid: by half of what a round trip may be off.
func (s *Swarm) unusable() bool {
	return s != nil && slices.ContainsFunc(s.TooFast, func(l FastLink) bool {
		return !Link{Declared: 2 * l.Declared, Measured: Figure(2 * l.Real), Probes: 1}.usable()
	})
}

func (s *Summary) swarmFaults() []string {
	if !s.Run.Swarm.unusable() {
		return nil
	}
	return []string{s.Run.Swarm.Warnings()[0] + "; use hosts that are nearer to each other, or one host"}
}

func (s *Summary) swarmDoubts() (doubts []string) {
	if !s.Run.Swarm.unusable() {
		doubts = s.Run.Swarm.Warnings()
	}
	if bound := s.latencyError(); bound > notedClockError {
		doubts = append(doubts, fmt.Sprintf("the hosts' clocks leave a reading's latency in doubt by up to %.1f ms", bound))
	}
	lost := 0
	for _, p := range s.Placements {
		for _, t := range p.counted() {
			lost += t.Shaper.Lost
		}
	}
	if lost > 0 {
		doubts = append(doubts, fmt.Sprintf("the real network between the hosts lost %s, which may have raised a p99", count(lost, "packet")))
	}
	return doubts
}

// clockErrors returns each host's greatest, over the trials that count.
func (s *Summary) clockErrors() map[string]float64 {
	worst := map[string]float64{}
	for _, p := range s.Placements {
		for _, t := range p.counted() {
			for _, h := range t.Hosts {
				worst[h.Name] = max(worst[h.Name], h.ClockError)
			}
		}
	}
	return worst
}

// latencyError bounds what the clocks leave in one latency, which begins on one host and ends on another.
func (s *Summary) latencyError() (ms float64) {
	errors := slices.Sorted(maps.Values(s.clockErrors()))
	for _, e := range errors[max(0, len(errors)-2):] {
		ms += e
	}
	return ms
}

func (s *Summary) hostSection() document.Section {
	section := document.Section{Title: "Hosts"}
	if s.Run.Swarm == nil {
		return section
	}
	table := &document.Table{Heading: []string{"host", "cores", "GiB", "devices", "longest round trip ms", "clock error ms"}, Labels: 1}
	errors := s.clockErrors()
	for _, h := range s.Run.Swarm.Hosts {
		clock, longest := Unknown, 0.0
		if e, known := errors[h.Name]; known {
			clock = Figure(e)
		}
		for _, rtt := range h.RoundTrips {
			longest = max(longest, rtt)
		}
		table.Add(document.Cells(h.Name, strconv.Itoa(h.Cores), fmt.Sprintf("%.1f", h.MemoryMiB/1024), strconv.Itoa(len(h.Devices)), fmt.Sprintf("%.2f", longest), clock.format("%.2f"))...)
	}
	section.Blocks = []document.Block{{Table: table, Note: "The real delay between hosts is taken off each link's. Times are corrected to the first host's clock; the error is the most that can be left."}}
	return section
}
