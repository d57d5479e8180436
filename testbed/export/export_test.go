package export

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

var imported = &scenario.Scenario{
	Name: "plant",
	Job: model.Job{Operators: []model.Operator{
		{Name: "keys"}, {Name: "spread", Own: true, Imported: true, Parallelism: 3},
		{Name: "join", Own: true, Imported: true}, {Name: "total", Own: true, Imported: true},
	}},
	Topology: &scenario.Topology{
		Conf: map[string]json.RawMessage{"db.password": []byte(`"secret"`)},
		Topology: workloads.Topology{Name: "counts", Components: []workloads.Component{
			{Name: "spread", Parallelism: 2, Inputs: []workloads.Edge{{From: "keys", Stream: "default", Grouping: workloads.LocalGrouping}}},
			{Name: "join", Inputs: []workloads.Edge{{From: "spread", Stream: "odd", Grouping: workloads.FieldsGrouping, Fields: []string{"key"}}}},
			{Name: "total", Inputs: []workloads.Edge{{From: "join", Stream: "default", Grouping: workloads.GlobalGrouping}}},
		}},
	},
}

var somePlan = model.Plan{
	Shares:  model.Shares{"keys": {"no": 1}, "spread": {"no": 1.0 / 3, "../a: b": 2.0 / 3}, "join": {"no": 0.7, "007": 0.3}, "total": {"007": 1}},
	Checked: model.Shares{"keys": {"no": 0.25}},
	Keys:    map[string]map[string]string{"join": {"a|b": "007"}},
}

// measured returns a saved run, in whose trials a plan took 19, 20 and 21 ms.
func measured(t *testing.T, plan model.Plan, jar []byte) *reports.Run {
	t.Helper()
	r := &reports.Run{
		Format: reports.Format, Scenario: "plant", Dir: t.TempDir(), Repeats: 3, Duration: 10, Finished: true,
		Placements: []reports.Placement{{Name: "tuned"}},
	}
	must(t, Keep(r, imported, jar))
	for repeat := 1; repeat <= r.Repeats; repeat++ {
		trial := reports.Trial{Placement: "tuned", Repeat: repeat, Status: reports.OK, Plan: plan}
		for n := range 50 {
			end := reports.Stamp{Host: "host", Clock: time.Duration(18+repeat) * time.Millisecond}
			trial.Samples.List = append(trial.Samples.List, reports.Sample{Source: "keys", Device: "gw", N: n, Outcome: reports.Done, Due: reports.Stamp{Host: "host"}, End: end})
		}
		must(t, r.AddTrial(trial))
	}
	r, err := reports.Load(r.Dir)
	must(t, err)
	return r
}

func exportOf(t *testing.T, r *reports.Run, topology string) string {
	t.Helper()
	e, err := Prepare(r, "tuned", topology)
	must(t, err)
	dir := t.TempDir()
	must(t, e.Write(dir))
	return dir
}

func TestAnExportHoldsWhatWasMeasured(t *testing.T) {
	dir := exportOf(t, measured(t, somePlan, []byte("the jar")), "")
	var plan model.Plan
	must(t, json.Unmarshal([]byte(read(t, dir, "fogstorm-plans/counts.json")), &plan))
	if jar := read(t, dir, "extlib/fogstorm-plugin.jar"); !reflect.DeepEqual(plan, somePlan) || jar != "the jar" {
		t.Errorf("plan %v, jar %q", plan, jar)
	}
	for file, device := range map[string]string{"no.yaml": "no", "007.yaml": "007", "..%2Fa:%20b.yaml": "../a: b"} {
		var lines map[string]map[string]any
		must(t, yaml.Unmarshal([]byte(read(t, dir, "supervisors", file)), &lines))
		if got := lines["supervisor.scheduler.meta"]["fogstorm.device"]; got != device {
			t.Errorf("%s names the device %#v", file, got)
		}
	}
	text := read(t, dir, Instructions)
	wantAll(t, text, digest([]byte("the jar")), "median latency: 20.0 ms (95% interval", "join: 30% on 007, 70% on no",
		"shares:\n  - keys to spread (local-or-shuffle)\n  - spread to join (fields, stream odd): each value of key",
		"as they are:\n  - join to total (global): it sends every tuple to one instance", "own code: keys.",
		"db.password, the parallelism of spread (3, where the job has 2)")
	if strings.Contains(text, "WARNING") || strings.Contains(text, "secret") {
		t.Errorf("a sound run's instructions have a warning, or a setting's value:\n%s", text)
	}
}

func TestAnExportKeepsStandbysAndFailover(t *testing.T) {
	wantAll(t, read(t, exportOf(t, measured(t, somePlan, nil), ""), Instructions), "This run had none", "run.failover: true")

	plan := somePlan
	plan.Standby = map[string][]string{"total": {"spare"}}
	plan.Failover = &model.Failover{
		Operators: []model.Movable{{Name: "total", Need: model.Resources{Cores: 0.5}, Takers: []string{"spare", "007"}, Whole: true}},
		Room:      map[string]model.Resources{"spare": {Cores: 1, MemoryMiB: 64}},
	}
	r := measured(t, plan, nil)
	r.Placements[0].Name = scenario.Adaptive
	for i := range r.Trials {
		r.Trials[i].Placement = scenario.Adaptive
	}
	e, err := Prepare(r, "", "")
	must(t, err)
	dir := t.TempDir()
	must(t, e.Write(dir))
	var got model.Plan
	must(t, json.Unmarshal([]byte(read(t, dir, "fogstorm-plans/counts.json")), &got))
	if !reflect.DeepEqual(got, plan) {
		t.Errorf("plan %+v, want %+v", got, plan)
	}
	wantAll(t, read(t, dir, "supervisors/spare.yaml"), `fogstorm.device: "spare"`)
	wantAll(t, read(t, dir, Instructions), "supervisors/spare.yaml", "total: 100% on 007, an idle standby on spare",
		"total may go to: spare, 007", "join to total (global): all tuples go to one instance", "only the first plan of adaptive")
}

func TestDoubtsAndRefusals(t *testing.T) {
	p50 := func(limit float64) func(*reports.Run) {
		return func(r *reports.Run) {
			r.Gate = &reports.Gate{Requirements: []reports.Requirement{{Name: reports.RequireP50, Limit: limit}}}
		}
	}
	write := func(file, text string) func(*reports.Run) {
		return func(r *reports.Run) { must(t, r.WriteFile(file, []byte(text))) }
	}
	resume := func(jar string) func(*reports.Run) {
		return func(r *reports.Run) { must(t, Keep(r, imported, []byte(jar))) }
	}
	for _, c := range []struct {
		change           func(*reports.Run)
		warning, refusal string
	}{
		{p50(100), "", ""},
		{p50(5), "tuned failed its validation on p50", ""},
		{p50(20), "tuned did not pass its validation on p50", ""},
		{func(r *reports.Run) { r.Finished = false }, "the run is not valid", ""},
		{func(r *reports.Run) { r.Trials[0].Status, r.Trials[1].Status = reports.Overloaded, reports.Overloaded }, "its status is overloaded", ""},
		{func(r *reports.Run) { r.Trials[0].Violations = []string{"gw lacks memory"} }, "gw lacks memory", ""},
		{resume("the jar"), "", ""},
		{resume("another jar"), "did not use this jar", ""},
		{func(r *reports.Run) { r.Placements[0].Drawn = true }, "", "has no plan to export"},
		{func(r *reports.Run) { r.Trials = nil }, "", "was never measured"},
		{func(r *reports.Run) { r.Trials[2].Plan.Keys = nil }, "", "did not all run the same plan"},
		{write(jarFile, "another jar"), "", "is not the jar that was measured"},
		{write(recordFile, "{"), "", "is damaged"},
		{func(r *reports.Run) { must(t, os.RemoveAll(filepath.Join(r.Dir, "plugin"))) }, "", "the plug-in that it ran is not known"},
	} {
		r := measured(t, somePlan, []byte("the jar"))
		c.change(r)
		e, err := Prepare(r, "", "")
		switch {
		case (err != nil) != (c.refusal != ""):
			t.Errorf("error %v, want %q", err, c.refusal)
		case err != nil:
			wantAll(t, err.Error(), c.refusal)
		case (len(e.Warnings) > 0) != (c.warning != ""):
			t.Errorf("warnings %q, want %q", e.Warnings, c.warning)
		default:
			wantAll(t, strings.Join(e.Warnings, "\n"), c.warning)
			wantAll(t, string(e.instructions()), c.warning)
		}
	}
}
