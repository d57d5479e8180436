package placement

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// ring returns a job whose readings make four laps of first, second and third on average, and then reach store.
func ring(t *testing.T, backGrouping, rest string, plans ...string) *scenario.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ring.yaml")
	flux := `config: {topology.acker.executors: 0}
spouts: [{id: in, className: a.In}, {id: unread, className: a.In}]
bolts: [{id: first, className: a.A, parallelism: 2}, {id: second, className: a.B}, {id: third, className: a.C}, {id: store, className: a.D}]
streams:
  - {from: in, to: first, grouping: {type: SHUFFLE}}
  - {from: first, to: second, grouping: {type: SHUFFLE}}
  - {from: second, to: third, grouping: {type: SHUFFLE}}
  - {from: third, to: first, grouping: ` + backGrouping + `}
  - {from: third, to: store, grouping: {type: SHUFFLE, streamId: done}}
`
	if err := os.WriteFile(path, []byte(flux), 0o644); err != nil {
		t.Fatal(err)
	}
	return parse(t, fmt.Sprintf("import: {flux: %q}\n", path)+rest, plans...)
}

const (
	shuffled  = "{type: SHUFFLE}"
	ringCosts = `operators:
  - {name: in, at: a, rate: 10/s}
  - {name: unread, at: a, rate: 100/s}
  - {name: first, work: 1ms, takes: {third: 0.75}}
  - {name: second, work: 1ms}
  - {name: third, work: 1ms}
  - {name: store, work: 1ms, takes: {third: 0.25}}
`
	roundTheFleet = `{"shares": {"in": {"a": 1}, "unread": {"a": 1}, "first": {"a": 1}, "second": {"b": 1}, "third": {"c": 1}, "store": {"c": 1}}}`
)

func TestAPredictionFollowsReadingsRoundALoop(t *testing.T) {
	s := ring(t, shuffled, ringCosts+"network: {delay: 20ms}\nrequire: {p99: 1ms}", roundTheFleet)
	plan, err := Plan(t.Context(), s, filepath.Join(s.Dir, "plan1.json"), planner.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := planner.Predict(s.Fleet, s.Job, plan.Plan, planner.PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	between(t, "the mean of 11 links and 13 ms of work", p.Mean, 225, 260)
	between(t, "flows", len(p.Flows), 1, 1)
	between(t, "readings with a result, a second", p.Flows[0].Rate, 9.99, 10.01)
	mentions(t, "the doubts", strings.Join(p.Doubts, "\n"), "loop")
	if _, known := planner.Meets(s.Job, s.Require, plan.Plan, p); known {
		t.Error("a p99 that depends on the laps is taken for known")
	}
}

func TestPlansKeepTheWayBackOpen(t *testing.T) {
	costs := strings.NewReplacer("first,", "first, only: a,", "second,", "second, only: b,", "third,", "third, only: [c, d],").Replace(ringCosts)
	s := ring(t, shuffled, costs+`network:
  delay: 20ms
  links: [{between: [a, c], blocked: true}, {between: [b, c], delay: 1ms}]`, roundTheFleet)
	if _, err := Plan(t.Context(), s, filepath.Join(s.Dir, "plan1.json"), planner.Options{}); !errors.Is(err, planner.ErrBlocked) {
		t.Errorf("a plan whose way back is blocked gives %v", err)
	}
	for _, name := range []string{"tuned", "equality", "equal-split", "edge", "nearest"} {
		plan, err := Plan(t.Context(), s, name, planner.Options{Effort: 0.2})
		if err != nil || plan.Shares["third"]["d"] != 1 {
			t.Errorf("%s has third on %v (%v), want d", name, plan.Shares["third"], err)
		}
	}
}

func TestTunedCrossesALinkOutsideALoop(t *testing.T) {
	s := ring(t, shuffled, strings.Replace(ringCosts, "second,", "second, only: b,", 1)+"network: {delay: 20ms}")
	plan, err := Plan(t.Context(), s, "tuned", planner.Options{Effort: 0.2})
	if err != nil || plan.Shares["first"]["b"] != 1 || plan.Shares["third"]["b"] != 1 {
		t.Errorf("tuned gives %v (%v), want the whole loop on b", plan.Shares, err)
	}
}

func TestARouteMustNotSplitAKeyThatComesBack(t *testing.T) {
	const routed = `{"format": 2, "shares": {"in": {"a": 1}, "unread": {"a": 1}, "second": {"b": 1}, "third": {"c": 1}, "store": {"c": 1}},
		"routes": {"first": {"a": {"a": 0.5, "b": 0.5}, "c": {"b": 1}}}}`
	s := ring(t, "{type: FIELDS, args: [sensor]}", ringCosts, routed)
	if _, err := Plan(t.Context(), s, filepath.Join(s.Dir, "plan1.json"), planner.Options{}); !errors.Is(err, model.ErrSplitKey) {
		t.Errorf("got %v, want a split key", err)
	}
}
