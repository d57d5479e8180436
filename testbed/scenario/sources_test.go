package scenario

import (
	"maps"
	"math"
	"reflect"
	"strings"
	"testing"
)

// Each gateway offers 0.4 cores, and the source needs 1 ms of them a reading.
const roaming = `
devices: [{name: gw, count: 2, cpu: 0.57, memory: 1GiB}, {name: cloud, cpu: 1, memory: 1GiB}]
network: {delay: 10ms, links: [{between: [gw-2, cloud], delay: 30ms}]}
operators:
  - {name: x, at: gw, place: inverse-cost, trust: 3, rate: 100/s, work: 1ms}
  - {name: z, inputs: [x], only: cloud}
`

func TestMovingSource(t *testing.T) {
	t.Parallel()
	wantAt := func(s *Scenario, first float64) {
		t.Helper()
		got, want := s.Job.Operators[0].At, map[string]float64{"gw-1": first, "gw-2": 1 - first}
		if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("at = %v, want %v", got, want)
		}
		if again := parse(t, string(s.Resolved())); !reflect.DeepEqual(again.Problem().Operators, s.Problem().Operators) {
			t.Errorf("the resolved scenario states another job:\n%s", s.Resolved())
		}
	}
	s := parse(t, roaming)
	steps, err := s.Sweep("rate=640")
	if err != nil {
		t.Fatal(err)
	}
	wantAt(s, 0.75)
	wantAt(steps[0].Scenario, 0.4/0.64)
	wantAt(parse(t, strings.Replace(roaming, "inverse-cost", "uniform", 1)), 0.5)
	if trust := s.Problem().Operators[0].Trust; trust == nil || *trust != 3 {
		t.Errorf("the planner is not told the trust of 3")
	}
}

func TestMistakesInSources(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{"inverse-cost", "nearest", `:5: unknown place "nearest"`},
		{"at: gw", "at: {gw: 1}", ":5: place chooses the shares"},
		{"trust: 3", "trust: 0", ":5: every source has a trust of 0"},
		{"trust: 3", "trust: -1", ":5: trust"},
		{"only: cloud", "trust: 1", ":6: trust is for sources"},
		{"100/s", "900/s", "gw-1 is short of CPU by 0.05"},
	} {
		_, err := Parse("s.yaml", []byte(strings.Replace(roaming, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: the error is %v, want %q", c.new, err, c.want)
		}
	}
}
