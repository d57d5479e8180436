package placement

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"fogstorm/planner"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/scenario/fleettest"
	"fogstorm/testbed/slowtest"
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

func TestFewKeysStayAtHome(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for name, c := range map[string]struct {
		keys            int
		scope, work     string
		failover, spill bool
	}{
		"keys of a site":                  {180, "site", "3ms", false, false},
		"four keys a site":                {12, "site", "0.5ms", false, false},
		"keys that spill over":            {180, "device", "6ms", false, true},
		"keys of a device under failover": {180, "device", "0.5ms", true, false},
		"keys of a site under failover":   {180, "site", "3ms", true, false},
	} {
		server := ""
		if c.spill {
			server = "- {name: server, site: f, cpu: 1, memory: 1GiB}"
		}
		s := parseWhole(t, fmt.Sprintf(`
sites: [{name: f, count: 3, delay: 0.5ms}]
devices:
  - {name: gw, count: 4, site: f, cpu: 0.4, memory: 1GiB}
  - {name: cloud, cpu: 16, memory: 64GiB}
  %s
network: {delay: 30ms}
operators:
  - {name: in, at: gw, rate: 600/s, keys: %d}
  - {name: parse, inputs: [in], work: 0.1ms}
  - {name: sum, inputs: [parse], key: sensor, key_scope: %s, work: %s}
run: {failover: %t}`, server, c.keys, c.scope, c.work, c.failover))
		for _, placement := range []string{planner.Edge, planner.Tuned} {
			if p, got := quickly(t, s, placement); got.WAN > 0 || got.P50 > 15 {
				t.Errorf("%s, %s: %.1f ms and %.0f bit/s between sites; %q", name, placement, got.P50, got.WAN, p.Warnings)
			}
		}
	}
}

// A route that failover must drop would leave shares that were not planned for all senders.
func TestFailoverKeepsTheKeyedRoutesThatWerePlannedForIt(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	routed := 0
	for seed := range uint64(80) {
		text := fleettest.Random(seed)
		if !strings.Contains(text, "key: sensor") {
			continue
		}
		s := parseWhole(t, text+"run: {failover: true}")
		for _, placement := range []string{planner.Edge, planner.Tuned} {
			p, _ := quickly(t, s, placement)
			if err := s.Job.CheckKeys(s.Fleet, p.Plan.Plan); err != nil || strings.Contains(fmt.Sprint(p.Warnings), "two instances") {
				t.Errorf("seed %d, %s: %v, %q", seed, placement, err, p.Warnings)
			}
			for _, o := range s.Job.Operators[2:] {
				if _, has := p.Plan.Routes[o.Name]; has && o.Key != nil {
					routed++
				}
			}
		}
	}
	if routed == 0 {
		t.Error("no keyed operator behind a bolt has a route")
	}
}

func TestOneAckerRunsWhereAllCanReachIt(t *testing.T) {
	t.Parallel()
	const text = `
devices:
  - {name: gw, count: 2, cpu: 0.5, memory: 512MiB}
  - {name: fog, count: 2, cpu: 1, memory: 1GiB}
  - {name: cloud, cpu: 4, memory: 4GiB}
network:
  delay: 10ms
  links: [{between: [gw, cloud], blocked: true}, {between: [gw, gw], blocked: true}, {between: [gw, fog-2], blocked: true}%s]
acking: true
operators:
  - {name: in, at: gw, rate: 60/s, only: [gw]}
  - {name: parse, inputs: [in], work: 0.3ms}
  - {name: mid, inputs: [parse], work: 0.3ms}
  - {name: store, inputs: [mid], work: 0.3ms, only: [cloud]}
run: {failover: %t}`
	for _, placement := range []string{planner.Edge, planner.Nearest, planner.Tuned} {
		for _, failover := range []bool{false, true} {
			if p, _ := quickly(t, parseWhole(t, fmt.Sprintf(text, "", failover)), placement); fmt.Sprint(p.Plan.Ackers) != "[fog-1]" {
				t.Errorf("%s has its ackers on %v", placement, p.Plan.Ackers)
			}
		}
		s := parseWhole(t, fmt.Sprintf(text, ", {between: [fog-1, cloud], blocked: true}", false))
		_, err := Plan(t.Context(), s, placement, planner.Options{Effort: 0.1})
		if !errors.Is(err, planner.ErrBlocked) || !strings.Contains(err.Error(), "one acker for all") {
			t.Errorf("%s, with no device that all can reach: %v", placement, err)
		}
	}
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

func TestTheSitesServersWinANearTieWithTheCloud(t *testing.T) {
	t.Parallel()
	s := parseWhole(t, `
sites: [{name: f, count: 3, uplink: 50Mbit, delay: 0.3ms}]
devices:
  - {name: gw, count: 4, site: f, cpu: 1, speed: 0.1, memory: 1GiB}
  - {name: server, site: f, cpu: 4, speed: 0.9, memory: 8GiB}
  - {name: cloud, cpu: 16, memory: 64GiB}
network: {delay: 40ms}
operators:
  - {name: in, at: gw, rate: 600/s, size: 400B}
  - {name: parse, inputs: [in], work: 0.3ms}
  - {name: score, inputs: [parse], work: 1ms, selectivity: 0.05}
  - {name: alert, inputs: [score], work: 0.05ms, deliver: cloud}`)
	_, cloud := quickly(t, s, "on:cloud")
	if _, got := quickly(t, s, planner.Tuned); got.WAN > cloud.WAN/10 || got.Mean > 1.01*cloud.Mean {
		t.Errorf("%.2f ms and %.0f bit/s, against %.2f ms and %.0f bit/s in the cloud", got.Mean, got.WAN, cloud.Mean, cloud.WAN)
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
