package reports

import (
	"strings"
	"testing"
)

func TestLinksThatAreOffSpoilARun(t *testing.T) {
	for _, c := range []struct {
		link    Link
		valid   bool
		caveats string
	}{
		{Link{Declared: 10, Measured: 10.4, Probes: 100}, true, ""},
		{Link{Declared: 100, Measured: 101.9, Probes: 100}, true, ""},
		{Link{Declared: 10, Measured: 11, Probes: 100, Jitter: 2}, true, ""},
		{Link{Declared: 10, Measured: 11, Probes: 100}, true, "declared 10.00 ms and measured 11.00 ms"},
		{Link{Declared: 10, Measured: 12.5, Probes: 100}, false, "measured 12.50 ms"},
		{Link{Declared: 100, Measured: 0.1, Probes: 100}, false, "measured 0.10 ms"},
		{Link{Declared: 10, Measured: Unknown}, false, "never answered"},
	} {
		run := runOf(repeatsOf("ours", 10, 11)...)
		run.Links = []Link{c.link}
		s := Summarize(run)
		if caveats := strings.Join(s.Caveats, "\n"); s.Valid != c.valid || !strings.Contains(caveats, c.caveats) || (caveats == "") != (c.caveats == "") {
			t.Errorf("%+v: valid = %v with %q; want %v with %q", c.link, s.Valid, caveats, c.valid, c.caveats)
		}
	}
}

func TestWhatMakesATrialVoid(t *testing.T) {
	for want, trial := range map[string]Trial{
		"":                     {Host: HostLoad{Busy: 0.8, Steal: 0.05, Saturated: 0.05}, Shaper: Lateness{P99: 4, Busy: 0.6}},
		"90% busy":             {Host: HostLoad{Busy: 0.9}},
		"hypervisor took 20%":  {Host: HostLoad{Busy: 0.9, Steal: 0.2}},
		"for 30% of the time":  {Host: HostLoad{Busy: 0.5, Saturated: 0.3}},
		"over 8.0 ms late":     {Shaper: Lateness{P99: 8}},
		"more than the shaper": {Shaper: Lateness{Busy: 0.9}},
	} {
		if got := trial.HostFault(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("HostFault = %q, want %q", got, want)
		}
	}
}

func TestOtherWorkOnTheHostIsRemarkedOnce(t *testing.T) {
	run := runOf(repeatsOf("ours", 10, 11, 12)...)
	run.Machine.Cores = 2
	for i, own := range []float64{0.4, 1.3, 0.4} {
		run.Trials[i].Host.Busy, run.Trials[i].Devices = 0.7, []DeviceLoad{{CPU: own}}
	}
	if s := Summarize(run); !s.Valid || len(s.Caveats) != 1 || !strings.HasPrefix(s.Caveats[0], "ours: in repeats 1 and 3, other work") {
		t.Errorf("valid = %v with %q; want valid, and one remark on repeats 1 and 3", s.Valid, s.Caveats)
	}
}
