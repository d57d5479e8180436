package analysis

import (
	"strings"
	"testing"

	"fogstorm/reports/record"
)

func TestAnAttachedStackIsHeldToTheScenario(t *testing.T) {
	for _, c := range []struct {
		declared    float64
		measured    record.Figure
		cpu, memory float64
		leak        string
		fault, note string
	}{
		{declared: 40, measured: 40.1, cpu: 0.25, memory: 512, note: "a period of 100 ms"},
		{declared: 40, measured: 40.1, cpu: 0.2, memory: 512, note: "rounded the caps: gw has 0.2 in place of 0.25 cores"},
		{declared: 0.2, measured: 0.05, cpu: 0.25, memory: 512},
		{declared: 40, measured: 0.1, cpu: 0, memory: 512, fault: "not valid: links are not shaped"},
		{declared: 1.5, measured: 0.1, cpu: 0.25, memory: 512, fault: "not valid: links are not shaped"},
		{declared: 40, measured: 40, cpu: 0.25, memory: 512, leak: "a reached b", fault: "not valid: links are not shaped"},
		{declared: 40, measured: 80, cpu: 0.25, memory: 512, fault: "started from this scenario's file"},
		{declared: 40, measured: record.Unknown, cpu: 0.25, memory: 512, fault: "never answered"},
		{declared: 40, measured: 40, cpu: 0, memory: 512, fault: "gw has no limit in place of 0.25 cores"},
		{declared: 40, measured: 40, cpu: 0.4, memory: 512, fault: "gw has 0.4 in place of 0.25 cores"},
		{declared: 40, measured: 40, cpu: 0.25, memory: 1024, fault: "gw has 1024 in place of 512 MiB"},
	} {
		s := Summarize(&record.Run{
			Finished: true, Devices: []record.Device{{Name: "gw", CPU: 0.25, MemoryMiB: 512}},
			Links:    []record.Link{{From: "gw", To: "fog", Declared: c.declared, Measured: c.measured, Probes: 30}},
			Attached: &record.Attached{Caps: []record.FoundCap{{CPU: c.cpu, Period: 100, MemoryMiB: c.memory}}, Leak: c.leak},
		})
		if s.Valid != (c.fault == "") || !strings.Contains(s.Caveats[0], c.fault) || !strings.Contains(strings.Join(s.Caveats, "\n"), c.note) {
			t.Errorf("%+v: valid %t, caveats %q", c, s.Valid, s.Caveats)
		}
	}
}

// Export and the verdict put "not valid" before a fault themselves, so only the caveat may have it.
func TestAnUnshapedStackIsCalledNotValidOnce(t *testing.T) {
	s := Summarize(&record.Run{
		Finished: true, Attached: &record.Attached{}, Placements: []record.Placement{{Name: "tuned"}},
		Links: []record.Link{{From: "gw", To: "fog", Declared: 40, Measured: 0.1, Probes: 30}},
		Gate:  &record.Gate{Requirements: []record.Requirement{{Name: record.RequireP99, Limit: 100}}},
	})
	for _, c := range []struct{ text, start string }{
		{s.Faults[0], "links are not shaped"},
		{s.Caveats[0], "not valid: links are not shaped"},
		{s.Requirements[0].Reason, "the run is not valid: links are not shaped"},
	} {
		if !strings.HasPrefix(c.text, c.start) {
			t.Errorf("%q should start with %q", c.text, c.start)
		}
	}
}

func TestAStackThatChangesUnderTheTrialsIsNotValid(t *testing.T) {
	links := func(measured record.Figure) []record.Link {
		return []record.Link{{From: "gw", To: "fog", Declared: 40, Measured: measured, Probes: 30}}
	}
	for fault, after := range map[string]record.Attached{
		"":                        {LinksAfter: links(40.1)},
		"measured 0.10 ms":        {LinksAfter: links(0.1)},
		"measured 400.00 ms":      {LinksAfter: links(400)},
		"the caps of gw differed": {LinksAfter: links(40), Changed: "the caps of gw differed"},
	} {
		s := Summarize(&record.Run{Finished: true, Links: links(40), Attached: &after})
		if s.Valid != (fault == "") || !strings.Contains(strings.Join(s.Caveats, "\n"), fault) {
			t.Errorf("want %q: valid %t, caveats %q", fault, s.Valid, s.Caveats)
		}
	}
}
