package testbed

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fogstorm/docker"
	"fogstorm/reports"
)

// stoppedRun returns a run of a plan, a draw and a plan file that was stopped after one trial.
func stoppedRun(t *testing.T) *Experiment {
	t.Helper()
	s := parse(t, smallJob, `{"shares": {"busy": {"c": 1}, "large": {"c": 1}, "told": {"c": 1}}}`)
	s.Run.Placements = []string{"equality", "one-worker", filepath.Join(s.Dir, "plan1.json")}
	e, err := Prepare(t.Context(), s, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	e.Record.Failure, e.Record.Warnings = "interrupted", forecast(s, docker.Host{})
	if err := e.saveInputs(nil); err != nil {
		t.Fatal(err)
	}
	if err := e.Record.AddTrial(reports.Trial{Placement: "equality", Repeat: 1, Status: reports.OK}); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestResumeMeasuresTheStoredPlans(t *testing.T) {
	before := stoppedRun(t)
	dir := before.Record.Dir
	// No planner would find this one again.
	before.placements[0].plan.Shares["told"] = map[string]float64{"a": 0.123456789, "d": 0.876543211}
	if err := before.saveInputs(nil); err != nil {
		t.Fatal(err)
	}
	// A kill came between the two files of the next trial.
	if err := before.Record.WriteFile("trials/002-one-worker.csv", nil); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		after, err := Resume(dir)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range before.placements {
			if got := after.placements[i]; got.Name != want.Name || got.given != want.given || !reflect.DeepEqual(got.plan, want.plan) {
				t.Errorf("placement %d is %s with %+v, want %s with %+v", i, got.Name, got.plan, want.Name, want.plan)
			}
		}
		r := after.Record
		if !r.Holds("equality", 1) || r.Holds("one-worker", 1) || r.Failure != "" || !r.Started.Equal(before.Record.Started) {
			t.Errorf("the record is %+v, want its one trial and its start, and no failure", r)
		}
		if !slices.Equal(r.Warnings, []string{resumedWarning}) {
			t.Errorf("warnings = %q, want only that it was resumed", r.Warnings)
		}
		if err := after.saveInputs(nil); err != nil {
			t.Fatal(err)
		}
	}
}

func TestResumeRefusesWhatWouldMislead(t *testing.T) {
	remove := func(name string) func(*Experiment) error {
		return func(e *Experiment) error { return os.Remove(filepath.Join(e.Record.Dir, name)) }
	}
	for want, damage := range map[string]func(*Experiment) error{
		"the plan of equality is missing": remove("plans/equality.json"),
		"001-equality.json is missing":    remove("trials/001-equality.json"),
		"scenario.yaml: no such file":     remove("scenario.yaml"),
		"has changed": func(e *Experiment) error {
			e.scenario.Run.Seed++
			return e.saveInputs(nil)
		},
		"links that were off": func(e *Experiment) error {
			e.Record.Links = []reports.Link{{From: "a", To: "b", Declared: 20, Measured: 30, Probes: 30}}
			return e.Record.Save()
		},
	} {
		e := stoppedRun(t)
		if err := damage(e); err != nil {
			t.Fatal(err)
		}
		if _, err := Resume(e.Record.Dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Resume fails with %v, want %q", err, want)
		}
	}
}
