package export

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
)

func TestObjectionsToARun(t *testing.T) {
	slowtest.SkipUnderRace(t)
	validated := func(p50 float64) func(*record.Run) {
		return func(r *record.Run) {
			r.Gate = &record.Gate{Requirements: []record.Requirement{{Name: record.RequireP50, Limit: p50}}}
		}
	}
	required := func(p50 time.Duration) func(*record.Run) {
		return func(r *record.Run) {
			s := *imported
			s.Require.P50 = &p50
			must(t, Keep(r, &s, []byte("the jar")))
			r.Placements = slices.Insert(r.Placements, 0, record.Placement{Name: "first"}) // whose figures must not count
			addTrials(t, r, "first", somePlan, 1, 1, 1)
		}
	}
	beside := func(latencies ...float64) func(*record.Run) {
		return func(r *record.Run) {
			r.Placements = append(r.Placements, record.Placement{Name: "default", Baseline: true, Drawn: true})
			addTrials(t, r, "default", model.Plan{}, latencies...)
		}
	}
	write := func(file, text string) func(*record.Run) {
		return func(r *record.Run) { must(t, r.Folder().WriteFile(file, []byte(text))) }
	}
	resume := func(jar string) func(*record.Run) {
		return func(r *record.Run) { must(t, Keep(r, imported, []byte(jar))) }
	}
	unmeasured := func(r *record.Run) {
		r.Trials = nil
		must(t, r.Folder().WriteJSON("plans/tuned.json", planFile{Placement: "tuned", Plan: somePlan}))
	}
	for name, c := range map[string]struct {
		change           func(*record.Run)
		objection, fault string
	}{
		"passed":            {validated(100), "", ""},
		"failed":            {validated(5), "tuned failed its validation on p50", ""},
		"undecided":         {validated(21), "tuned did not pass its validation on p50", ""},
		"within require":    {required(21 * time.Millisecond), "", ""},
		"just over require": {required(19 * time.Millisecond), "tuned breaks the requirement on p50", ""},
		"far over require":  {required(5 * time.Millisecond), "tuned breaks the requirement on p50", ""},
		"faster":            {beside(40, 41, 42), "", ""},
		"as fast":           {beside(18.5, 19.5, 20.5), "", ""},
		"slower":            {beside(9, 10, 11), "slower than default: a median of 20.0 ms against 10.0", ""},
		"slower, unsure":    {beside(5, 10, 60), "slower than default", ""},
		"unfinished":        {func(r *record.Run) { r.Finished = false }, "the run is not valid", ""},
		"overloaded":        {func(r *record.Run) { r.Trials[0].Status, r.Trials[1].Status = record.Overloaded, record.Overloaded }, "its status is overloaded", ""},
		"over a limit":      {func(r *record.Run) { r.Trials[1].Violations = []string{"gw lacks memory"} }, "gw lacks memory", ""},
		"unmeasured":        {unmeasured, "was never measured", ""},
		"resumed":           {resume("the jar"), "", ""},
		"another plug-in":   {resume("another jar"), "did not use this jar", ""},
		"drawn":             {func(r *record.Run) { r.Placements[0].Drawn = true }, "", "has no plan to export"},
		"no plan":           {func(r *record.Run) { r.Trials = nil }, "", "was never measured"},
		"two plans":         {func(r *record.Run) { r.Trials[2].Plan.Keys = nil }, "", "did not all run the same plan"},
		"changed jar":       {write(jarFile, "another jar"), "", "is not the jar that was measured"},
		"damaged record":    {write(recordFile, "{"), "", "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			r := measured(t, somePlan, []byte("the jar"))
			c.change(r)
			e, err := FromRun(r, "tuned", "")
			switch {
			case (err != nil) != (c.fault != ""):
				t.Errorf("error %v, want %q", err, c.fault)
			case err != nil:
				wantAll(t, err.Error(), c.fault)
			case (len(e.Objections) > 0) != (c.objection != ""):
				t.Errorf("objections %q, want %q", e.Objections, c.objection)
			default:
				wantAll(t, strings.Join(e.Objections, "\n"), c.objection)
				wantAll(t, string(e.instructions()), c.objection)
			}
		})
	}
}

// Earlier releases split a bolt with one instance unasked, and wrote "single: false" into the run's scenario.
func TestARunOfAnEarlierReleaseNeedsTodaysPluginAndAddsNoInstance(t *testing.T) {
	const flux = `{name: counts, spouts: [{id: keys, className: K}], bolts: [{id: sum, className: S}], streams: [{from: keys, to: sum, grouping: {type: SHUFFLE}}]}`
	const text = `
import: {flux: job.yaml}
devices: [{name: gw, count: 2, cpu: 1, memory: 1GiB}]
operators: [{name: keys, at: gw-1, rate: 5/s}, {name: sum, single: false}]
`
	old := func(sum map[string]float64) (*Export, error) {
		r := measured(t, model.Plan{Shares: model.Shares{"keys": {"gw-1": 1}, "sum": sum}}, []byte("the old jar"))
		for file, content := range map[string]string{recordFile: `{"settings": ["a.b"]}`, "job.yaml": flux, "scenario.yaml": text} {
			must(t, r.Folder().WriteFile(file, []byte(content)))
		}
		return FromRun(r, "", "")
	}
	e, err := old(map[string]float64{"gw-2": 1})
	must(t, err)
	if e.Plugin != nil || len(e.kept.Splittable) > 0 || !slices.Equal(e.Objections, []string{errOldPlugin.Error()}) {
		t.Errorf("plug-in %q, splittable %q, objections %q", e.Plugin, e.kept.Splittable, e.Objections)
	}
	if _, err = old(map[string]float64{"gw-1": 0.5, "gw-2": 0.5}); !errors.Is(err, ErrRefused) {
		t.Fatalf("error = %v, want a refusal", err)
	}
	wantAll(t, err.Error(), "adds an instance to sum")
}

func TestOverridesAreCarriedOrObjectedTo(t *testing.T) {
	const secret = "31415926"
	s, topology := *imported, *imported.Topology
	s.Topology, s.Job.Operators = &topology, slices.Clone(s.Job.Operators)
	s.Job.Operators[1].Parallelism = 5 // spread has 3 in the job
	s.Job.Operators[2].Parallelism = 2 // join has 1, but gets 2 by the plan
	topology.Submission = &jar.Submission{}
	must(t, json.Unmarshal([]byte(`{"topology.debug": true, "topology.name": "same"}`), &topology.Submission.Conf))
	must(t, json.Unmarshal([]byte(`{"topology.max.spout.pending": 50, "topology.debug": false, "topology.name": "same", "topology.workers": 9,
		"topology.acker.executors": 0, "topology.pin": `+secret+`, "topology.stats.sample.rate": "`+secret+`"}`), &topology.Conf))

	e, err := FromScenario(&s, "tuned", somePlan, nil, "")
	must(t, err)
	want := []string{
		"import.conf sets topology.acker.executors, topology.debug, topology.pin, topology.stats.sample.rate, which an export cannot carry; have the job set that itself",
		"spread has a parallelism of 5 in the scenario, but a cluster would run it with 3; set that in the job itself",
	}
	if !slices.Equal(e.Objections[1:], want) {
		t.Errorf("objections %q, want %q after the first", e.Objections, want)
	}
	dir := t.TempDir()
	must(t, errors.Join(e.Write(dir), Keep(&record.Run{Dir: dir}, &s, nil)))
	var plan planFile
	must(t, json.Unmarshal([]byte(read(t, dir, "fogstorm-plans/counts.json")), &plan))
	if got := string(plan.Settings["topology.max.spout.pending"]); got != "50" {
		t.Errorf("topology.max.spout.pending = %q, want 50", got)
	}
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(read(t, path), secret) {
			t.Errorf("%s holds a setting that may be a secret", path)
		}
		return err
	}))
}

func TestAScenarioExportsWithoutFigures(t *testing.T) {
	s, err := scenario.Load("diamond")
	must(t, err)
	e, err := FromScenario(s, "on:cloud", model.Plan{Shares: s.Job.AllOn("cloud")}, []string{"cloud is forbidden"}, "")
	must(t, err)
	dir := t.TempDir()
	must(t, e.Write(dir))
	text := read(t, dir, Instructions)
	wantAll(t, text, "WARNING", "never measured", "breaks a limit: cloud is forbidden", "fogstorm-plans/diamond.json")
	if strings.Contains(text, "Measured in emulation") {
		t.Errorf("a plan that was never measured has figures:\n%s", text)
	}
}
