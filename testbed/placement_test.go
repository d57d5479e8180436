package testbed

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/docker"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

const smallJob = `
network: {delay: 10ms}
operators:
  - {name: in, at: {a: 0.75, b: 0.25}, rate: 100/s}
  - {name: busy, inputs: [in], work: 3ms}
  - {name: large, inputs: [busy], memory: 200MiB}
  - {name: told, inputs: [large], parallelism: 4}
quality: {checks: [completeness], beta: 2}
`

func TestParallelismFitsTheSmallestDevice(t *testing.T) {
	s := parse(t, smallJob)
	// The smallest device has 0.104 core and 128 MiB to give.
	want := map[string]int{"in": 1, "busy": 3, "large": 2, "told": 4}
	if got := parallelism(s.Fleet, s.Job); !maps.Equal(got, want) {
		t.Errorf("parallelism = %v, want %v", got, want)
	}
}

func TestParallelismGivesEnoughThreads(t *testing.T) {
	fleet := model.Fleet{Devices: []model.Device{{CPU: 8, Memory: model.GiB}, {CPU: 8, Memory: model.GiB, Speed: 0.25}}}
	job := model.Job{Operators: []model.Operator{
		{Name: "in", Rate: 100, Selectivity: 1},
		{Name: "slow", Inputs: []string{"in"}, Work: 3 * time.Millisecond},     // 1.2 threads on the slow device
		{Name: "blocked", Inputs: []string{"in"}, Wait: 40 * time.Millisecond}, // 4 threads anywhere
	}}
	want := map[string]int{"in": 1, "slow": 2, "blocked": 5}
	if got := parallelism(fleet, job); !maps.Equal(got, want) {
		t.Errorf("parallelism = %v, want %v", got, want)
	}
}

func TestNeedsAddUpAlikeInAnyOrder(t *testing.T) {
	a, b, c := stormAmount(0.1), stormAmount(0.2), stormAmount(0.3)
	if (a+b)+c != a+(b+c) || stormAmount(0) == 0 || math.Abs(a-0.1) > 0.001 {
		t.Errorf("amounts = %v, %v, %v and, for nothing, %v", a, b, c, stormAmount(0))
	}
}

func TestPlanFiles(t *testing.T) {
	const rest = `"busy": {"c": 1, "d": 0}, "large": {"c": 1}, "told": {"c": 1}`
	read := func(text string) (model.Plan, float64, error) {
		s := parse(t, smallJob, text)
		plan, err := Plan(t.Context(), s, filepath.Join(s.Dir, "plan1.json"), planner.Options{})
		return plan.Plan, plan.DQ, err
	}

	want := model.Plan{
		Shares:  model.Shares{"in": {"a": 0.75, "b": 0.25}, "busy": {"c": 1}, "large": {"c": 1}, "told": {"c": 1}},
		Checked: model.Shares{"in": {"a": 0.2, "b": 1}},
	}
	good := `{"shares": {` + rest + `},` + "\r\n" + `"checked": {"in": {"a": 0.2}}, "seconds": 1}`
	utf16 := "\xff\xfe" + strings.Join(strings.Split(good, ""), "\x00") + "\x00"
	for _, text := range []string{good, "\ufeff" + good, utf16} {
		if plan, dq, err := read(text); err != nil || !reflect.DeepEqual(plan, want) || math.Abs(dq-0.4) > 1e-9 {
			t.Errorf("%q reads as %v with DQ %v, %v; want %v with 0.4", text, plan, dq, err, want)
		}
	}

	for text, want := range map[string]string{
		``:                                   "empty",
		"{\n\"shares\": {,}}":                "line 2",
		"{\"shares\":\n\n{\"busy\": \"c\"}}": "line 3: a string",
		`{"name": "x"}`:                      `no "shares"`,
		good + "\n" + good:                   "line 3: more follows",
		`{"format": 2, "shares": {}}`:        "format 2",
		`{"shares": {"busy": {"c": 1}}}`:     "large",
		`{"shares": {"in": {"c": 0.5, "d": 0.5}, ` + rest + `}}`:         "not those of its sensors",
		`{"shares": {` + rest + `}, "checked": {"in": {"c": 1}}}`:        "runs no such source",
		`{"shares": {` + rest + `}, "checked": {"in": {"a": 50}}}`:       "from 0 to 1",
		`{"shares": {` + strings.Replace(rest, `"d"`, `"e"`, 1) + `}}`:   `"e"`,
		`{"shares": {` + strings.Replace(rest, `: 0}`, `: 1}`, 1) + `}}`: "sum",
	} {
		if _, _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "plan1.json") {
			t.Errorf("%q fails with %v, want the file's name and %q", text, err, want)
		}
	}
}

func TestAPlanFilesChecksAreWeighedByTrust(t *testing.T) {
	s := parse(t, `
operators:
  - {name: x, at: a, rate: 10/s, trust: 3}
  - {name: y, at: b, rate: 10/s}
  - {name: z, inputs: [x, y]}
quality: {checks: [completeness]}
`, `{"shares": {"z": {"c": 1}}, "checked": {"x": {"a": 0.2}}}`)
	plan, err := readPlan(s, filepath.Join(s.Dir, "plan1.json"))
	if want := (3*0.2 + 1) / 4; err != nil || math.Abs(plan.DQ-want) > 1e-9 {
		t.Errorf("DQ = %v, %v; want %v", plan.DQ, err, want)
	}
}

func TestRunFolderRepeatsTheRunWithoutItsInputs(t *testing.T) {
	s := parse(t, smallJob+"run: {placements: [plan1.json, default, equality], seed: 7}",
		`{"shares": {"busy": {"c": 0.3, "d": 0.7}, "large": {"c": 1}, "told": {"a": 1}}, "checked": {"in": {"a": 0.5}}}`)
	first, err := Prepare(t.Context(), s, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := first.saveInputs(cast{}, docker.Latest); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(s.Dir); err != nil {
		t.Fatal(err)
	}
	saved, err := scenario.Load(filepath.Join(first.Record.Dir, "scenario.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	again, err := Prepare(t.Context(), saved, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(first.placements, again.placements, func(a, b placement) bool { return reflect.DeepEqual(a.plan, b.plan) }) {
		t.Errorf("plans = %+v, want %+v", again.placements, first.placements)
	}
	if _, err := Prepare(t.Context(), saved, "", first.Record.Dir); err == nil {
		t.Error("a second run may overwrite the first")
	}
}
