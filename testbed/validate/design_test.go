package validate

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"fogstorm/testbed/design"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
)

var mayAll = design.Choice{Repeats: true, Duration: true}

func parse(t testing.TB, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("s.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestResultChances(t *testing.T) {
	s := parse(t, `
devices: [{name: a, cpu: 1, memory: 1GiB}]
operators:
  - {name: in, at: a, rate: 10/s}
  - {name: split, inputs: [in], selectivity: 1.5}
  - {name: left, inputs: [split], selectivity: 0.5}
  - {name: right, inputs: [split], selectivity: 0.2}
  - {name: out, inputs: [left, right]}
`)
	// One tuple out of split is barren with a chance of 0.5 × 0.8; there are one or two.
	if got, want := s.Job.ResultChances()["in"], 1-(0.4+0.4*0.4)/2; math.Abs(got-want) > 1e-9 {
		t.Errorf("a reading has a result with a chance of %v, want %v", got, want)
	}
}

func TestDesign(t *testing.T) {
	slowtest.SkipUnderRace(t)
	const out = "{name: out, inputs: [in]}"
	const filter = "{name: out, inputs: [in], selectivity: 0.1}"
	const means = "{name: means, inputs: [in], kind: aggregate, key: sensor, window: %s}"
	for _, c := range []struct {
		bolts, rest string
		repeats     int
		seconds     float64
		says        string
	}{
		{out, "require: {p50: 1s}", 3, 10, ""},
		{out, "require: {p99: 1s}", 3, 15, "2000 samples"}, // 2000 and 134 to spare ÷ 3 ÷ 50
		{out, "require: {p99.9: 1s}", 3, 137, "20000 samples"},
		{filter, "require: {p99: 1s}", 3, 143, ""},
		{filter, "require: {lost: 0%}", 3, 10, ""},
		{filter, "require: {lost: 0.01%}", 3, 250, ""}, // 36,887 readings, with a result or not
		{out, "require: {p99: 1s}\nrun: {repeats: 1, duration: 2s}", 3, 15, ""},
		{out, "require: {p99: 1s}\nrun: {repeats: 10, duration: 2s}", 10, 5, ""},
		{out + ", {name: rare, inputs: [in], selectivity: 0.02}", "require: {p99: 1s}", 3, 211, "p99 of in → rare (560 samples)"},
		{out + ", {name: rare, inputs: [in], selectivity: 0.002}", "require: {p99: 1s}", 3, 15, "that takes 105 min: run --repeats 3 --duration 35m4s"},
		{fmt.Sprintf(means, "500ms"), "require: {p50: 1s}", 3, 22, ""}, // 100 windows and 30 to spare ÷ 3 ÷ 2 a second
		{fmt.Sprintf(means, "25s"), "require: {lost: 0%}", 3, 25, "whole cycles of the windows of means"},
		{fmt.Sprintf(means, "600s"), "require: {lost: 0%}", 3, 200, "10 min cycle"}, // the trials share it
		{out, "require: {p99: 1s}\nevents: [{after: 2s, rate: {source: in, rate: 60/s}}]\nrun: {duration: 7s}", 7, 7, ""},
		{"{name: out, inputs: [in], selectivity: 0.000001}", "require: {p99: 1s}", 0, 0, ""}, // no duration would do
		{out, "require: {lost: 0.0000001%}", 0, 0, ""},
	} {
		s := parse(t, "devices: [{name: a, cpu: 1, memory: 1GiB}]\noperators: [{name: in, at: a, rate: 50/s}, "+c.bolts+"]\n"+c.rest)
		s.Run.Placements = []string{"on:a"}
		v, err := Prepare(t.Context(), s, t.TempDir(), "run", mayAll)
		if err != nil || c.repeats == 0 {
			if err == nil || c.repeats > 0 {
				t.Errorf("%s, %q: %v", c.bolts, c.rest, err)
			}
			continue
		}
		d := v.Design
		if d.Repeats != c.repeats || d.Duration.Seconds() != c.seconds || !strings.Contains(d.Reason+d.Shortfall, c.says) || v.Scenario.Run.Duration != d.Duration {
			t.Errorf("%s, %q: %+v, want %d × %g s and %q", c.bolts, c.rest, d, c.repeats, c.seconds, c.says)
		}
	}
}
