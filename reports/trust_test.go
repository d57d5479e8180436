package reports

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

func TestLinksThatAreOffSpoilARun(t *testing.T) {
	for _, c := range []struct {
		link    record.Link
		valid   bool
		caveats string
	}{
		{record.Link{Declared: 10, Measured: 10.4, Probes: 100}, true, ""},
		{record.Link{Declared: 100, Measured: 101.9, Probes: 100}, true, ""},
		{record.Link{Declared: 10, Measured: 11, Probes: 100, Jitter: 2}, true, ""},
		{record.Link{Declared: 10, Measured: 11, Probes: 100}, true, "declared 10.00 ms and measured 11.00 ms"},
		{record.Link{Declared: 10, Measured: 12.5, Probes: 100}, false, "measured 12.50 ms"},
		{record.Link{Declared: 100, Measured: 0.1, Probes: 100}, false, "measured 0.10 ms"},
		{record.Link{Declared: 10, Measured: record.Unknown}, false, "never answered"},
	} {
		run := runOf(repeatsOf("ours", 10, 11)...)
		run.Links = []record.Link{c.link}
		s := analysis.Summarize(run)
		if caveats := strings.Join(s.Caveats, "\n"); s.Valid != c.valid || !strings.Contains(caveats, c.caveats) || (caveats == "") != (c.caveats == "") {
			t.Errorf("%+v: valid = %v with %q; want %v with %q", c.link, s.Valid, caveats, c.valid, c.caveats)
		}
	}
}

func TestWhatMakesATrialVoid(t *testing.T) {
	for want, trial := range map[string]record.Trial{
		"":                     {Host: record.HostLoad{Busy: 0.8, Steal: 0.05, Saturated: 0.05}, Shaper: record.Lateness{P99: 4, Busy: 0.6}},
		"90% busy":             {Host: record.HostLoad{Busy: 0.9}},
		"hypervisor took 20%":  {Host: record.HostLoad{Busy: 0.9, Steal: 0.2}},
		"for 30% of the time":  {Host: record.HostLoad{Busy: 0.5, Saturated: 0.3}},
		"over 8.0 ms late":     {Shaper: record.Lateness{P99: 8}},
		"more than the shaper": {Shaper: record.Lateness{Busy: 0.9}},

		"on two, the host was overloaded": onTwoHosts(record.HostTrial{Load: record.HostLoad{Busy: 0.9}}),
		"two, or the network to it":       onTwoHosts(record.HostTrial{Shaper: record.Lateness{P99: 8}}),
		"two dropped out for 2.0 s":       onTwoHosts(record.HostTrial{Absent: 2, Shaper: record.Lateness{P99: 8}}),
		"only to within 6.0 ms":           onTwoHosts(record.HostTrial{ClockError: 6}),
		"lost 3 of 2003 packets":          onTwoHosts(record.HostTrial{Shaper: record.Lateness{Packets: 1000, Lost: 3}}),
	} {
		if got := analysis.HostFault(trial); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("HostFault = %q, want %q", got, want)
		}
	}
}

func TestOtherWorkOnTheHostIsRemarkedOnce(t *testing.T) {
	run := runOf(repeatsOf("ours", 10, 11, 12)...)
	run.Machine.Cores = 2
	for i, own := range []float64{0.4, 1.3, 0.4} {
		run.Trials[i].Host.Busy, run.Trials[i].Devices = 0.7, []record.DeviceLoad{{CPU: own}}
	}
	if s := analysis.Summarize(run); !s.Valid || len(s.Caveats) != 1 || !strings.HasPrefix(s.Caveats[0], "ours: in repeats 1 and 3, other work") {
		t.Errorf("valid = %v with %q; want valid, and one remark on repeats 1 and 3", s.Valid, s.Caveats)
	}
}

func onTwoHosts(second record.HostTrial) (t record.Trial) {
	second.Name = "two"
	t.SetHosts([]record.HostTrial{{Name: "one", Shaper: record.Lateness{Packets: 1000}}, second})
	return t
}

func TestWhatSeveralHostsAddToARun(t *testing.T) {
	for _, c := range []struct {
		link    record.FastLink
		second  record.HostTrial
		valid   bool
		caveats string
	}{
		{record.FastLink{}, record.HostTrial{ClockAhead: 50, ClockError: 0.1}, true, ""},
		{record.FastLink{}, record.HostTrial{ClockError: 2}, true, "in doubt by up to 2.0 ms"},
		{record.FastLink{}, record.HostTrial{Shaper: record.Lateness{Packets: 1000, Lost: 1}}, true, "lost 1 packet"},
		{record.FastLink{From: "a", To: "b", Declared: 0, Real: 0.3}, record.HostTrial{}, true, "a to b is declared 0.00 ms, and its hosts take 0.30 ms"},
		{record.FastLink{From: "a", To: "b", Declared: 1, Real: 3}, record.HostTrial{}, false, "a to b is declared 1.00 ms, and its hosts take 3.00 ms"},
	} {
		run := runOf(repeatsOf("ours", 10, 11)...)
		run.Swarm, run.Trials[0].Hosts, run.Trials[0].Shaper = &record.Swarm{}, onTwoHosts(c.second).Hosts, c.second.Shaper
		if c.link.From != "" {
			run.Swarm.TooFast = []record.FastLink{c.link}
		}
		s := analysis.Summarize(run)
		if caveats := strings.Join(s.Caveats, "\n"); s.Valid != c.valid || !strings.Contains(caveats, c.caveats) || (caveats == "") != (c.caveats == "") {
			t.Errorf("%+v: valid = %v with %q", c, s.Valid, caveats)
		}
	}
}

func TestOneBottleneckIsRemarkedOnce(t *testing.T) {
	run := runOf(repeatsOf("ours", 10, 11)...)
	for i := range run.Trials {
		trial := &run.Trials[i]
		trial.Status, trial.Bottleneck = record.Overloaded, "gw cannot keep up"
		trial.Reason = fmt.Sprintf("its wait grew by %d s", i+1)
	}
	if got, want := analysis.Summarize(run).Caveats, []string{"ours: in repeats 1 and 2, gw cannot keep up"}; !slices.Equal(got, want) {
		t.Errorf("caveats = %q, want %q", got, want)
	}
}
