package placement

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
)

// countingJob loads a Flux job whose spout and bolts each have one instance, with these entries under operators.
func countingJob(t *testing.T, operators string) (*scenario.Scenario, error) {
	t.Helper()
	const flux = `{name: job, spouts: [{id: in, className: In}], bolts: [{id: clean, className: Clean}, {id: count, className: Count}],
  streams: [{from: in, to: clean, grouping: {type: SHUFFLE}}, {from: clean, to: count, grouping: {type: SHUFFLE}}]}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "job.yaml"), []byte(flux), 0o644); err != nil {
		t.Fatal(err)
	}
	return scenario.Parse(filepath.Join(dir, "s.yaml"), fmt.Appendf(nil, `import: {flux: job.yaml}
devices: [{name: gw, count: 2, cpu: 0.1, memory: 512MiB}, {name: fog, count: 2, cpu: 0.5, memory: 512MiB}]
network: {delay: 5ms}
run: {failover: true}
operators: [%s]
`, operators))
}

func TestNoPlacementAddsAnInstanceUnlessTheScenarioAllowsIt(t *testing.T) {
	slowtest.SkipUnderRace(t)
	const operators = "{name: in, at: gw-1, rate: 100/s}, {name: clean, work: 1ms, single: false}, {name: count, work: 2ms%s}"
	s, err := countingJob(t, fmt.Sprintf(operators, ""))
	if err != nil {
		t.Fatal(err)
	}
	opts := planner.Options{Seed: 1, Effort: 0.02}
	program := `mine=exec:echo '{"shares": {"in": {"gw-1": 1, "gw-2": 0}, "clean": {"fog-1": 1}, "count": {"fog-1": 1, "fog-2": 0}}}'`
	for _, name := range append(slices.DeleteFunc(scenario.NamedPlacements(), IsDrawn), program) {
		plan, err := Plan(t.Context(), s, name, opts)
		if err != nil {
			t.Fatal(err)
		}
		for _, operator := range []string{"in", "count"} { // the plug-in puts an idle instance where a share is 0
			if len(plan.Shares[operator]) != 1 || len(plan.Standby[operator]) > 0 {
				t.Errorf("%s gives %s the shares %v and the standbys %v", name, operator, plan.Shares[operator], plan.Standby[operator])
			}
		}
	}
	for text, want := range map[string]string{
		`{"shares": {"clean": {"fog-1": 1}, "count": {"fog-1": 0.5, "fog-2": 0.5}}}`:                   "count",
		`{"shares": {"clean": {"fog-1": 1}, "count": {"fog-1": 1}}, "standby": {"count": ["fog-2"]}}`:  "standby: true",
		`{"shares": {"in": {"gw-1": 0.5, "gw-2": 0.5}, "clean": {"fog-1": 1}, "count": {"fog-1": 1}}}`: "not those of its sensors",
	} {
		file := filepath.Join(t.TempDir(), "plan.json")
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Plan(t.Context(), s, file, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want one with %q", text, err, want)
		}
	}

	if s, err = countingJob(t, fmt.Sprintf(operators, ", standby: true")); err != nil {
		t.Fatal(err)
	}
	if plan, err := Plan(t.Context(), s, planner.Tuned, opts); err != nil || len(plan.Shares["count"]) != 1 || len(plan.Standby["count"]) == 0 {
		t.Errorf("with standby: true, count has %v and the standbys %v (%v)", plan.Shares["count"], plan.Standby["count"], err)
	}
}

func TestWhatAScenarioSaysMayBeSplit(t *testing.T) {
	slowtest.SkipUnderRace(t)
	check := func(s *scenario.Scenario, err error, want string) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		again, err := scenario.Parse("resolved.yaml", s.Resolved())
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(s.Splittable(), " "); got != want || !slices.Equal(again.Splittable(), s.Splittable()) {
			t.Errorf("splittable = %q, and %q once resolved; want %q", got, again.Splittable(), want)
		}
	}
	for operators, want := range map[string]string{
		"{name: in, at: gw-1, rate: 5/s}":                                                              "",
		"{name: in, at: gw, rate: 5/s, parallelism: 2}":                                                "in",
		"{name: in, at: gw, rate: 5/s, single: false}":                                                 "in",
		"{name: in, at: gw-1, rate: 5/s}, {name: clean, parallelism: 2}, {name: count, standby: true}": "clean count",
	} {
		s, err := countingJob(t, operators)
		check(s, err, want)
	}
	s, err := scenario.Parse("described.yaml", []byte(`devices: [{name: gw, count: 2, cpu: 1, memory: 1GiB}]
operators:
  - {name: both, at: gw, rate: 5/s}
  - {name: lone, at: gw-1, rate: 5/s}
  - {name: plain, inputs: [both, lone]}
  - {name: total, inputs: [both], kind: aggregate, window: 1s}
  - {name: one, inputs: [both], parallelism: 1}
  - {name: free, inputs: [both], parallelism: 1, single: false}
  - {name: spare, inputs: [both], single: true, standby: true}
`))
	check(s, err, "both plain free spare")

	for _, spout := range []string{"at: gw", "at: [gw, fog], parallelism: 3", "at: gw, place: uniform"} {
		_, err := countingJob(t, "{name: in, rate: 5/s, "+spout+"}")
		if err == nil || !strings.Contains(err.Error(), `s.yaml:5: the spout "in" has a parallelism of`) || !strings.Contains(err.Error(), "add parallelism:") {
			t.Errorf("%s: error = %v, want the line and a remedy", spout, err)
		}
	}
}
