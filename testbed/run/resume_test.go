package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
	"fogstorm/workloads"
)

var resumed = record.Warning{Kind: record.Resumed, Text: resumedWarning}

// stoppedRun returns a run of a plan, a draw and a plan file that was stopped after one trial.
func stoppedRun(t *testing.T) *Experiment {
	t.Helper()
	s := parse(t, smallJob, `{"shares": {"busy": {"c": 1}, "large": {"c": 1}, "told": {"c": 1}}}`)
	s.Run.Placements = []string{"equality", "one-worker", filepath.Join(s.Dir, "plan1.json")}
	e, err := Prepare(t.Context(), s, Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	e.Record.Failure, e.Record.Warnings = "interrupted", nil
	e.Record.Warn(record.HostForecast, forecast(e, Site{})...)
	if err := saveAgain(e); err != nil {
		t.Fatal(err)
	}
	if err := reports.AddTrial(e.Record, record.Trial{Placement: "equality", Repeat: 1, Status: record.OK}); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestResumeMeasuresTheStoredPlans(t *testing.T) {
	before := stoppedRun(t)
	dir := before.Record.Dir
	// No planner would find this one again.
	before.Placements[0].Plan.Shares["told"] = map[string]float64{"a": 0.123456789, "d": 0.876543211}
	if err := saveAgain(before); err != nil {
		t.Fatal(err)
	}
	// A kill came between the two files of the next trial.
	if err := before.Record.Folder().WriteFile("trials/002-one-worker.csv", nil); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		after, err := Resume(dir)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range before.Placements {
			if got := after.Placements[i]; got.Name != want.Name || got.Given != want.Given || !reflect.DeepEqual(got.Plan, want.Plan) {
				t.Errorf("placement %d is %s with %+v, want %s with %+v", i, got.Name, got.Plan, want.Name, want.Plan)
			}
		}
		r := after.Record
		if !r.Holds("equality", 1) || r.Holds("one-worker", 1) || r.Failure != "" || !r.Started.Equal(before.Record.Started) {
			t.Errorf("the record is %+v, want its one trial and its start, and no failure", r)
		}
		if !slices.Equal(r.Warnings, []record.Warning{resumed}) {
			t.Errorf("warnings = %q, want only that it was resumed", r.Warnings)
		}
		if err := saveInputs(after, "image"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestResumeRefusesWhatWouldMislead(t *testing.T) {
	slowtest.SkipUnderRace(t)
	remove := func(name string) func(*Experiment) error {
		return func(e *Experiment) error { return os.Remove(filepath.Join(e.Record.Dir, name)) }
	}
	for want, damage := range map[string]func(*Experiment) error{
		"the plan of equality is missing": remove("plans/equality.json"),
		"001-equality.json is missing":    remove("trials/001-equality.json"),
		"scenario.yaml: no such file":     remove("scenario.yaml"),
		"has changed": func(e *Experiment) error {
			e.Scenario.Run.Seed++
			return saveAgain(e)
		},
		"scenario.yaml has changed since": func(e *Experiment) error {
			e.Scenario.Fleet.Devices[0].CPU *= 2
			was, _ := os.ReadFile(filepath.Join(e.Record.Dir, "run.json"))
			return errors.Join(saveAgain(e), e.Record.Folder().WriteFile("run.json", was))
		},
		"links that were off": func(e *Experiment) error {
			e.Record.Links = []record.Link{{From: "a", To: "b", Declared: 20, Measured: 30, Probes: 30}}
			return reports.Save(e.Record)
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

func TestValueThatNeverStartedIsResumedAsItWasPrepared(t *testing.T) {
	s := parse(t, smallJob)
	s.Run.Placements = []string{"equality", "default"}
	for _, vary := range []string{"rate=7", "delay=0.37", "cpu=1.3"} {
		steps, err := s.Sweep(vary)
		if err != nil {
			t.Fatal(err)
		}
		before, err := Prepare(t.Context(), steps[0].Scenario, Options{Dir: t.TempDir(), Setting: vary})
		if err == nil {
			err = SaveInputs(before, "image")
		}
		if err != nil {
			t.Fatal(err)
		}
		after, err := Resume(before.Record.Dir)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(after.Scenario.Fleet, before.Scenario.Fleet) || !reflect.DeepEqual(after.Scenario.Job, before.Scenario.Job) {
			t.Errorf("%s is resumed as\n%s\nwant\n%s", vary, after.Scenario.Resolved(), before.Scenario.Resolved())
		}
		if r := after.Record; r.Setting != vary || !r.Started.IsZero() || !before.Record.Started.IsZero() || slices.Contains(r.Warnings, resumed) {
			t.Errorf("the record is %+v, want that of %s, not yet started", r, vary)
		}
	}
}

// obstruct puts a folder where a run's file must go, so that writing that file fails until restore is called.
func obstruct(t *testing.T, r *record.Run, file string) (restore func()) {
	t.Helper()
	path := filepath.Join(r.Dir, file)
	was, absent := os.ReadFile(path)
	if err := errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o755)); err != nil {
		t.Fatal(err)
	}
	return func() {
		err := os.Remove(path)
		if absent == nil {
			err = errors.Join(err, os.WriteFile(path, was, 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestFullDiskAtAnyFileLeavesARunToResume(t *testing.T) {
	slowtest.SkipUnderRace(t)
	const samples = "samples.part"
	for file, trials := range map[string]int{
		"run.json": 1, samples: 1, "trials/002-one-worker.json": 1, "summary.json": 2, "report.html": 2,
	} {
		r := stoppedRun(t).Record
		// Only the samples have a temporary file whose name is known, and which can therefore be made full.
		cause, restore := syscall.ENOSPC, func() {}
		if file != samples {
			cause, restore = syscall.EEXIST, obstruct(t, r, file)
		} else if err := os.Symlink("/dev/full", filepath.Join(r.Dir, samples)); err != nil {
			t.Fatal(err)
		}
		err := reports.AddTrial(r, record.Trial{Placement: "one-worker", Repeat: 1, Status: record.OK})
		if !errors.Is(err, cause) {
			t.Fatalf("with no room for %s, saving fails with %v", file, err)
		}
		restore()
		if file == samples {
			mentions(t, "the error", fmt.Sprint(blameDisk(err, r.Dir, Disks{})), "A disk is full", "free for "+r.Dir)
		}
		if loaded, err := record.Load(r.Dir); err != nil || len(loaded.Missing) > 0 {
			t.Fatalf("with no room for %s, the folder loads as %+v (%v)", file, loaded, err)
		}
		if e, err := Resume(r.Dir); err != nil || len(e.Record.Trials) != trials {
			t.Errorf("with no room for %s, Resume gives %+v (%v), want %d trials", file, e, err, trials)
		}
	}
}

func TestRunIsNotFinishedBeforeItsReportIs(t *testing.T) {
	r := stoppedRun(t).Record
	restore := obstruct(t, r, "report.html")
	r.Finished = true
	if err := reports.Save(r); err == nil || !Unfinished(r.Dir) {
		t.Errorf("saving gives %v, and unfinished = %v; want a failure, and a run to resume", err, Unfinished(r.Dir))
	}
	restore()
	if err := reports.Save(r); err != nil || Unfinished(r.Dir) {
		t.Errorf("with room, saving gives %v, and unfinished = %v", err, Unfinished(r.Dir))
	}
}

func TestRunFolderRepeatsTheRunWithoutItsInputs(t *testing.T) {
	slowtest.SkipUnderRace(t)
	s := parse(t, smallJob+"run: {placements: [plan1.json, default, equality], seed: 7}",
		`{"shares": {"busy": {"c": 0.3, "d": 0.7}, "large": {"c": 1}, "told": {"a": 1}}, "checked": {"in": {"a": 0.5}}}`)
	first, err := Prepare(t.Context(), s, Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if err := saveAgain(first); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(s.Dir); err != nil {
		t.Fatal(err)
	}
	saved, err := scenario.Load(filepath.Join(first.Record.Dir, "scenario.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	again, err := Prepare(t.Context(), saved, Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(first.Placements, again.Placements, func(a, b placement.Placement) bool { return reflect.DeepEqual(a.Plan, b.Plan) }) {
		t.Errorf("plans = %+v, want %+v", again.Placements, first.Placements)
	}
	if _, err := Prepare(t.Context(), saved, Options{Dir: first.Record.Dir}); err == nil {
		t.Error("a second run may overwrite the first")
	}
}

func TestResumePoolsOnlyOneKindOfLatency(t *testing.T) {
	const broker = "services: [{name: mqtt, image: mosquitto, at: a}]"
	earlier := record.Trial{Status: record.OK}
	current := record.Trial{Status: record.OK, Routes: map[string]map[string]map[string]int{"in": {"a": {"a": 1}}}}
	for name, c := range map[string]struct {
		state, services string
		trial           record.Trial
		refused         bool
	}{
		"a window":                {workloads.WindowState, "", earlier, true},
		"a bolt that may gather":  {"its field batch", "", earlier, true},
		"a broker":                {"", broker, earlier, true},
		"nowhere to wait":         {"", "", earlier, false},
		"a trial of this release": {"its field batch", broker, current, false},
		"a void trial":            {"its field batch", broker, record.Trial{Status: record.Void}, false},
	} {
		t.Setenv("FOGSTORM_CACHE", t.TempDir())
		dir := t.TempDir()
		job := jar.Job{Jars: []string{filepath.Join(dir, "job.jar")}, Main: "Job"}
		submission := &jar.Submission{Thrift: []byte{1}, Topology: workloads.Topology{Name: "job", Components: []workloads.Component{
			{Name: "in", Spout: true, Parallelism: 1, Streams: map[string][]string{"default": {"word"}}},
			{Name: "out", Parallelism: 1, State: c.state, Inputs: []workloads.Edge{{From: "in", Stream: "default", Grouping: workloads.ShuffleGrouping}}},
		}}}
		if err := errors.Join(os.WriteFile(job.Jars[0], []byte("jar"), 0o644), job.Remember(submission)); err != nil {
			t.Fatal(err)
		}
		s, err := scenario.Parse(filepath.Join(dir, "job.yaml"), []byte(twoAmpleDevices+
			"import: {jar: job.jar, main: Job}\noperators: [{name: in, at: a}]\nrun: {placements: [one-worker]}\n"+c.services))
		if err != nil {
			t.Fatal(err)
		}
		e, err := Prepare(t.Context(), s, Options{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		c.trial.Placement, c.trial.Repeat = "one-worker", 1
		if err := errors.Join(saveAgain(e), reports.AddTrial(e.Record, c.trial)); err != nil {
			t.Fatal(err)
		}
		_, err = Resume(e.Record.Dir)
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "of an earlier release") {
			t.Errorf("%s: Resume gives %v, want it refused: %t", name, err, c.refused)
		}
		if r, err := record.Load(e.Record.Dir); err != nil || len(r.Trials) != 1 {
			t.Errorf("%s: the folder does not open whole: %v", name, err)
		}
	}
}
