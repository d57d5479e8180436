package scenario

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSweep(t *testing.T) {
	t.Parallel()
	const file = `
devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}]
network: {delay: 10ms, jitter: 1ms}
operators:
  - {name: x, at: a, rate: 30/s}
  - {name: y, at: b, rate: 10/s}
  - {name: z, inputs: [x, y], work: 1ms}
quality: {checks: [completeness]}
`
	s, err := Parse("s.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	last := func(vary, setting string) *Scenario {
		steps, err := s.Sweep(vary)
		if err != nil || len(steps) != 2 || steps[1].Setting != setting {
			t.Fatalf("Sweep(%q) = %v, %v; want two steps that end in %s", vary, steps, err, setting)
		}
		return steps[1].Scenario
	}
	if o := last("rate=20,4800/min", "rate=80").Job.Operators; o[0].Rate != 60 || o[1].Rate != 20 {
		t.Errorf("rates = %v and %v, want 60 and 20", o[0].Rate, o[1].Rate)
	}
	if l := last("delay=0,2.5x", "delay=2.5").Fleet.Links[1][0]; l.Delay != 25*time.Millisecond || l.Jitter != 2500*time.Microsecond {
		t.Errorf("link = %+v, want 25ms ± 2.5ms", l)
	}
	if beta := last("beta=0, 3", "beta=3").Job.Quality.Beta; beta != 3 {
		t.Errorf("beta = %v, want 3", beta)
	}
	if d := last("cpu=2,0.25x", "cpu=0.25").Fleet.Devices; d[0].CPU != 0.25 || d[1].CPU != 0.25 {
		t.Errorf("devices = %+v, want a quarter of a core each", d)
	}
	if c, err := s.With(Overrides{RateFactor: new(1000.0), KeepSources: true}); err != nil || c.Job.Operators[1].Rate != 10000 {
		t.Errorf("1000 times the rate = %+v, %v; want 10000/s, though that does not fit", c, err)
	}
	if c, err := s.With(Overrides{DelayFactor: new(3.0), KeepSources: true}); err != nil || c.Fleet.Links[0][1].Delay != 30*time.Millisecond {
		t.Errorf("3 times the delay = %+v, %v; want 30ms", c, err)
	}
	if c, err := s.With(Overrides{CPUFactor: new(0.05), CPUDevices: []string{"b"}, KeepSources: true}); err != nil || c.Fleet.Devices[0].CPU != 1 || c.Fleet.Devices[1].CPU != 0.05 {
		t.Errorf("0.05 times the CPU of b = %+v, %v; want 1 and 0.05 cores", c, err)
	}
	if fresh, _ := Parse("s.yaml", []byte(file)); !reflect.DeepEqual(s, fresh) {
		t.Error("sweeping changed the scenario itself")
	}

	for vary, want := range map[string]string{
		"speed=1,2":   "cannot vary",
		"rate":        "cannot vary",
		"rate=10,,20": "is not a number",
		"delay=20ms":  "for twice as long",
		"beta=1,1.0":  "listed twice",
		"cpu=0.04":    "a would have 0.04 of a core, and Storm needs 0.05",
		"rate=5000":   "rate=5000: ",
	} {
		if _, err := s.Sweep(vary); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Sweep(%q) fails with %v, want %q", vary, err, want)
		}
	}
}

func TestOnlySensorsHaveARateToVary(t *testing.T) {
	inProject(t)
	if _, err := mustParseJob(t, ownJar, ownSpout).Sweep("rate=20"); err == nil || !strings.Contains(err.Error(), "sets its own pace") {
		t.Errorf("varying an own spout's rate gives %v", err)
	}
	if _, err := mustParseJob(t, ownJar, "{name: lines, at: gw, replace: true, rate: 5/s}").Sweep("rate=20"); err != nil {
		t.Error(err)
	}
}
