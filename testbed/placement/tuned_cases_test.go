package placement

import (
	"fmt"
	"testing"

	"fogstorm/planner"
	"fogstorm/testbed/scenario"
)

// quickly returns a placement that was resolved with little effort, and its prediction.
func quickly(t *testing.T, s *scenario.Scenario, name string) (Placement, planner.Prediction) {
	t.Helper()
	p, err := Parse(s, name)
	if err == nil {
		p, err = p.withPlan(t.Context(), s, planner.Options{Seed: 1, Effort: 0.1})
	}
	if err != nil {
		t.Fatal(err)
	}
	prediction, err := planner.Predict(s.Fleet, s.Job, p.Plan.Plan, planner.PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return p, prediction
}

func TestAnOperatorThatWaitsGetsInstancesForItsBursts(t *testing.T) {
	t.Parallel()
	for _, bursts := range []string{"arrivals: {burst: 200ms, every: 2s}", "batch: 25"} {
		s := parseWhole(t, `
devices: [{name: gw, cpu: 2, memory: 1GiB}]
operators:
  - {name: in, at: gw, rate: 50/s, `+bursts+`}
  - {name: parse, inputs: [in], work: 0.1ms}
  - {name: call, inputs: [parse], work: 0.1ms, wait: 20ms}`)
		if p, got := quickly(t, s, planner.Tuned); got.P99 > 45 {
			t.Errorf("%s: p99 is %.0f ms with %v", bursts, got.P99, p.Plan.Instances)
		}
	}
}

// Tuples of 100 bytes would fill 81% of the uplink in full packets, and need 103% in packets of their own.
func TestASiteThatSendsMoreThanItsUplinkCannotKeepUp(t *testing.T) {
	t.Parallel()
	s := parseWhole(t, `
sites: [{name: f, uplink: 1Mbit}]
devices: [{name: gw, count: 4, site: f, cpu: 1, memory: 1GiB}, {name: cloud, cpu: 16, memory: 64GiB}]
network: {delay: 40ms}
operators: [{name: in, at: gw, rate: 600/s, size: 100B}, {name: out, inputs: [in], only: [cloud]}]`)
	_, edge := quickly(t, s, planner.Edge)
	mentions(t, "edge", fmt.Sprint(edge.Saturated), "the uplink of site f needs 103% of its bandwidth")
	if _, tuned := quickly(t, s, planner.Tuned); tuned.Saturated != nil || tuned.Sites[0].Up > 1e6 {
		t.Errorf("tuned sends %v; %q", tuned.Sites, tuned.Saturated)
	}
}
