package scenario

import (
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

func with(t *testing.T, s *Scenario, o Overrides) *Scenario {
	t.Helper()
	changed, err := s.With(o)
	if err != nil {
		t.Fatal(err)
	}
	return changed
}

func TestOverridesMeanWhatTheFileWouldSay(t *testing.T) {
	t.Parallel()
	f, err := Read("plant.yaml", []byte(plant))
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, edit(t, "equal-split, default, equality, tuned", "on:cloud", "repeats: 3", "repeats: 5", "50/s", "20/s"))
	got, err := Resolve(f, Overrides{Placements: []string{"on:cloud"}, Repeats: new(5), Rate: new(20.0)})
	same(t, "error", err, nil)
	same(t, "at once", got, want)
	same(t, "warnings of the placement", len(got.Warnings), 1)

	s, _ := Resolve(f, Overrides{})
	same(t, "the file, resolved again", s, parse(t, plant))
	first := with(t, s, Overrides{Placements: []string{"on:cloud"}, Rate: new(20.0)})
	same(t, "in two steps", with(t, first, Overrides{Repeats: new(5)}), want)
	same(t, "the original", s, parse(t, plant))
}

func TestAFixedShareOfChecksChangesWhatAFilterPasses(t *testing.T) {
	t.Parallel()
	s := parse(t, `devices: [{name: d, cpu: 1, memory: 1GiB}]
operators:
- {name: in, at: d, rate: 50/s, values: {x: {mean: 0, spread: 1}}, faults: {missing: 40%}}
- {name: it, inputs: in, kind: filter, where: {x: [null, null]}}
quality: {checks: imputation}`)
	unchecked := with(t, s, Overrides{CheckedShare: new(0.0), KeepSources: true})
	within(t, "selectivity", unchecked.operator("it").Selectivity, 0.6, 0.03)
	checkResolved(t, unchecked)
}

func TestAnUnconstrainedScenarioHoldsNothingBack(t *testing.T) {
	t.Parallel()
	s := parse(t, plant+"events: [{after: 5s, stop: fog-1}]")
	free := with(t, s, Overrides{NoEvents: true, Duration: new(3 * time.Second), Unconstrained: &model.Device{CPU: 4, Memory: model.GiB}})
	same(t, "devices", free.Fleet.Devices[4:], []model.Device{{Name: "fog-3", CPU: 4, Memory: model.GiB}, {Name: "cloud", CPU: 4, Memory: 2 * model.GiB}})
	same(t, "the rest", []any{free.Fleet.Links[0][5], free.operator("alert").Deliver, len(free.Events), free.Run.Failover}, []any{model.Link{}, "", 0, false})
	same(t, "the original", s.operator("alert").Deliver, "cloud")
}

func TestOverridesOfTheRunKeepToItsLimits(t *testing.T) {
	t.Parallel()
	_, err := parse(t, plant).With(Run{Duration: 25 * time.Hour}.Overrides())
	for _, want := range []string{"--placements is empty", "--repeats is 0; give 1 to 1000", "--duration is 25h0m0s; give 2s to 24h"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
