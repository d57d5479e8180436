package testbed

import (
	"math"
	"strings"
	"testing"

	"fogstorm/docker"
	"fogstorm/testbed/scenario"
)

func prepared(t *testing.T, text string) *Experiment {
	t.Helper()
	s, err := scenario.Parse("job.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	e, err := Prepare(t.Context(), s, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return e
}

const twoAmpleDevices = `
devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}]
network: {delay: 5ms}
`

func TestBuiltinsFitTwoCores(t *testing.T) {
	for _, name := range scenario.Builtins() {
		s, err := scenario.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		s.Run.Placements = []string{"equal-split", stockDefault}
		e, err := Prepare(t.Context(), s, "", t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if warnings := forecast(s, e.placements, docker.Host{Cores: 2, Memory: 8 << 30}); len(warnings) > 0 {
			t.Errorf("%s on two cores: %q", name, warnings)
		}
	}
}

func TestForecastWarns(t *testing.T) {
	for want, operators := range map[string]string{
		"cores, and this host has 2": "[{name: in, at: a, rate: 100/s}, {name: busy, inputs: [in], work: 14ms}]",
		"MiB of memory":              "[{name: in, at: a, rate: 100/s}, {name: large, inputs: [in], memory: 1200MiB}]",
		"too seldom":                 "[{name: in, at: a, rate: 100/s, batch: 200}, {name: out, inputs: [in]}]",
	} {
		e := prepared(t, twoAmpleDevices+"run: {placements: [equal-split]}\noperators: "+operators)
		warnings := forecast(e.scenario, e.placements, docker.Host{Cores: 2, Memory: 2 << 30})
		if len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("warnings = %q, want only %q", warnings, want)
		}
	}
}

// The calibration's job of this shape kept 0.99 of the host's cores busy.
func TestForecastOfAHighRate(t *testing.T) {
	e := prepared(t, twoAmpleDevices+`
operators: [{name: in, at: a, rate: 30000/s}, {name: out, inputs: [in], only: [b]}]
run: {placements: [equal-split]}`)
	if cores := hostCores(e.scenario, e.placements); math.Abs(cores-0.99) > 0.2 {
		t.Errorf("the forecast is %.2f cores", cores)
	}
}
