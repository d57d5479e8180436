package scenario

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fogstorm/docker/storm"
	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/workloads"
)

const (
	jobFleet = "devices: [{name: gw, cpu: 1, memory: 1GiB}, {name: cloud, cpu: 1, memory: 2GiB}]\nnetwork: {delay: 9ms}\n"
	ownJar   = "{jar: job.jar, main: a.Job, args: [x], conf: {topology.debug: true, ratio: 1.0}}"
	ownSpout = "{name: lines, at: gw}"

	wordsFlux = `includes:
  - {file: conf/more.yaml}
  - {file: /defaults.yaml, resource: true}
spouts: [{id: lines, className: a.Lines}]
bolts:
  - id: count
    className: a.Count
    parallelism: ${counters}
streams: [{from: lines, to: count, grouping: {type: FIELDS, args: [word]}}]
`
	moreFlux = "bolts:\n- id: ${ENV-SINK}\n  className: a.Log\nstreams: [{from: count, to: log, grouping: {type: GLOBAL}}]\n"
	fluxKeys = "flux: conf/words.yaml, properties: dev.properties, env: {SINK: log}"
)

// inProject moves to a new folder with a job's files, and an empty cache.
func inProject(t *testing.T) {
	t.Helper()
	t.Setenv("FOGSTORM_CACHE", t.TempDir())
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"job.jar": "PK", "conf/words.yaml": wordsFlux, "conf/more.yaml": moreFlux, "dev.properties": "counters = 3\r\n"} {
		saveJobFile(t, name, text)
	}
}

func saveJobFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// submitted is a job with every way of routing that matters to a plan.
func submitted() *jar.Submission {
	bolt := func(name, from string, parallelism int, state string, grouping workloads.Grouping, fields ...string) workloads.Component {
		return workloads.Component{Name: name, Parallelism: parallelism, State: state, Streams: map[string][]string{"default": {"word"}},
			Inputs: []workloads.Edge{{From: from, Stream: "default", Grouping: grouping, Fields: fields}}}
	}
	return &jar.Submission{Thrift: []byte{1}, Topology: workloads.Topology{Name: "words", Components: []workloads.Component{
		{Name: "lines", Spout: true, Parallelism: 1, Streams: map[string][]string{"default": {"line", "sent"}}},
		bolt("split", "lines", 2, "", workloads.ShuffleGrouping),
		bolt("count", "split", 1, "its field counts", workloads.FieldsGrouping, "word"),
		bolt("rank", "count", 1, "its field top", workloads.ShuffleGrouping),
		bolt("cache", "rank", 3, "", workloads.AllGrouping),
	}}}
}

func jobScenario(imports, operators string) []byte {
	return []byte("import: " + imports + "\noperators: [" + operators + "]\n" + jobFleet)
}

// parseJob reads a scenario, and stands in for the container that runs a jar's main.
func parseJob(t *testing.T, imports, operators string) (*Scenario, error) {
	t.Helper()
	return parseSubmitted(t, submitted(), imports, operators)
}

func parseSubmitted(t *testing.T, job *jar.Submission, imports, operators string) (*Scenario, error) {
	t.Helper()
	s, err := Parse("s.yaml", jobScenario(imports, operators))
	if unseen, ok := errors.AsType[*jar.Unseen](err); ok {
		if err := unseen.Job.Remember(job); err != nil {
			t.Fatal(err)
		}
		return Parse("s.yaml", jobScenario(imports, operators))
	}
	return s, err
}

func mustParseJob(t *testing.T, imports, operators string) *Scenario {
	t.Helper()
	s, err := parseJob(t, imports, operators)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func operatorNamed(s *Scenario, name string) model.Operator {
	return s.Job.Operators[s.Job.Index(name)]
}

func wantJobWarning(t *testing.T, s *Scenario, want string) {
	t.Helper()
	if all := strings.Join(s.Warnings, "\n"); !strings.Contains(all, want) {
		t.Errorf("the warnings lack %q:\n%s", want, all)
	}
}

func TestJarKeepsItsMeaning(t *testing.T) {
	inProject(t)
	s := mustParseJob(t, ownJar, ownSpout+", {name: count, single: false}")
	var got []string
	for _, e := range s.Edges() {
		got = append(got, e.To+": "+strings.Join(e.Key, ",")+e.Left)
	}
	same(t, "edges", got, []string{"split: ", "count: word",
		`rank: "rank" is not split, as its one instance may keep state`, "cache: it sends every tuple to each instance"})
	same(t, "copies for an all grouping", operatorNamed(s, "cache").Taken("rank"), 3)
	wantJobWarning(t, s, "rest on guesses")

	s = mustParseJob(t, ownJar, ownSpout+", {name: rank, single: false}, {name: split, single: true}")
	same(t, "rank", s.Unsplit(operatorNamed(s, "rank")), "")
	same(t, "split", s.Unsplit(operatorNamed(s, "split")), "the scenario says single")
}

func TestABoltWithStoredStateIsNotSplit(t *testing.T) {
	for _, c := range []struct {
		thrift, state, operators, want string
	}{
		{checkpointSpout, workloads.CheckpointedState, "", "Storm stores its state by task id"},
		{checkpointSpout, workloads.WindowState, "", "Storm stores its state by task id"},
		{checkpointSpout, workloads.CheckpointedState, ", {name: count, single: false}", ""},
		{checkpointSpout, "its field counts", "", ""},
		{"no checkpoints", workloads.WindowState, "", ""},
	} {
		inProject(t)
		job := submitted()
		job.Thrift, job.Components[2].State, job.Components[2].Parallelism = []byte(c.thrift), c.state, 3
		s, err := parseSubmitted(t, job, ownJar, ownSpout+c.operators)
		if err != nil {
			t.Fatal(err)
		}
		same(t, "checkpoints", s.Job.Checkpoints, c.thrift == checkpointSpout)
		same(t, "why a bolt with "+c.state+" is not split", s.Unsplit(s.operator("count")), c.want)
		same(t, "its instances", s.operator("count").Parallelism, 3)
	}
}

func TestFluxWithAJarIsRunByFlux(t *testing.T) {
	inProject(t)
	text := jobScenario("{jar: job.jar, "+fluxKeys+"}", ownSpout)
	_, err := Parse("s.yaml", text)
	unseen, ok := errors.AsType[*jar.Unseen](err)
	if !ok {
		t.Fatalf("got %v, want a job to run", err)
	}
	same(t, "job", unseen.Job, jar.Job{
		Storm: storm.Default,
		Jars:  []string{absolute("job.jar")}, Main: jar.FluxMain, Env: map[string]string{"SINK": "log"},
		Args: []string{"--remote", "--no-splash", "--env-filter", "--filter", "_properties/dev.properties", "_flux/words.yaml"},
		Files: map[string]string{"_flux/words.yaml": absolute("conf/words.yaml"), "conf/more.yaml": absolute("conf/more.yaml"),
			"_properties/dev.properties": absolute("dev.properties")},
	})
	mustParseJob(t, "{jar: job.jar, "+fluxKeys+"}", ownSpout)
	saveJobFile(t, "conf/more.yaml", moreFlux+"name: other\n")
	if _, err := Parse("s.yaml", text); !errors.As(err, &unseen) {
		t.Errorf("after an include has changed: got %v, want a job to run again", err)
	}
}

func TestFluxWithoutAJarHasStandIns(t *testing.T) {
	inProject(t)
	s := mustParseJob(t, "{"+fluxKeys+"}", "{name: lines, at: gw, rate: 5/s}, {name: count, work: 2ms}")
	count, log := operatorNamed(s, "count"), operatorNamed(s, "log")
	same(t, "count", []any{count.Own, count.Parallelism, count.Work, count.Key}, []any{false, 3, 2 * ms, []string{model.ReadingField}})
	same(t, "log", []any{log.Inputs, log.Single}, []any{[]string{"count"}, true})
	wantJobWarning(t, s, `the include "/defaults.yaml" was not found`)
	wantJobWarning(t, s, `no work is given for "log"`)
}

func TestJobMistakes(t *testing.T) {
	inProject(t)
	saveJobFile(t, "far/words.yaml", wordsFlux)
	saveJobFile(t, "wide.yaml", "\xff\xfea\x00")
	for _, c := range [][3]string{
		{"{jar: gone.jar, main: a.Job}", ownSpout, `s.yaml:1: cannot read "gone.jar"`},
		{"{jar: job.jar}", ownSpout, "import has no main"},
		{"{jar: job.jar, main: a.Job, args: a b}", ownSpout, "args has a space"},
		{"{jar: job.jar, main: a.Job, " + fluxKeys + "}", ownSpout, "main is for a job without a Flux file"},
		{"{flux: conf/words.yaml}", ownSpout, "s.yaml:1: conf/words.yaml:8: ${counters} has no value"},
		{"{flux: far/words.yaml, properties: dev.properties, jar: job.jar}", ownSpout, `far/words.yaml:2: the include "conf/more.yaml" was not found`},
		{"{flux: wide.yaml, jar: job.jar}", ownSpout, "UTF-16, which Flux cannot read"},
		{"{includes: {conf/mor.yaml: job.jar}, " + fluxKeys + "}", ownSpout, `did you mean "conf/more.yaml"?`},
		{"{jar: job.jar, includes: {/defaults.yaml: job.jar}, " + fluxKeys + "}", ownSpout, "Flux takes from the jar"},
		{"{" + fluxKeys + "}", ownSpout, "need a rate"},
		{ownJar, "", `the spout "lines" needs the device`},
		{ownJar, ownSpout + ", {name: cont}", `s.yaml:2: the imported job has no spout or bolt "cont"; did you mean "count"?`},
		{ownJar, "{name: lines, at: [gw, cloud]}", "has a parallelism of 1, and at names 2"},
		{ownJar, "{name: lines, at: gw, since: sen}", `did you mean "sent"?`},
		{ownJar, "{name: lines, at: gw, replace: true, rate: 5/s, types: {line: text}}", `unknown type "text"`},
		{ownJar, ownSpout + ", {name: cache, single: false}", `"cache" cannot be split`},
		{ownJar, ownSpout + ", {name: rank, parallelism: 2}", "may change its results"},
		{ownJar, ownSpout + ", {name: split, inputs: [rank]}", "inputs comes from the imported job"},
		{ownJar, ownSpout + ", {name: count, key_shares: {a: 0.5}}", "sum to 0.5"},
	} {
		if _, err := parseJob(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("import: %s, operators: [%s]\n got %v\nwant %s", c[0], c[1], err, c[2])
		}
	}
}

func TestRunFolderHoldsTheJob(t *testing.T) {
	for name, c := range map[string][2]string{
		"jar":          {ownJar, "{name: lines, at: gw, since: sent}, {name: count, work: 1ms, key_shares: {a: 0.75, b: 0.25}}"},
		"replaced":     {ownJar, "{name: lines, at: gw, replace: true, rate: 5/s, types: {line: json, sent: long}}, {name: split, replace: true, takes: {lines: 0.5}, size: 1KiB}"},
		"flux and jar": {"{jar: job.jar, " + fluxKeys + "}", ownSpout},
		"flux":         {"{" + fluxKeys + "}", "{name: lines, at: gw, rate: 5/s}"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t)
			s := mustParseJob(t, c[0], c[1])
			kept, err := s.KeepInputs("run")
			if err != nil {
				t.Fatal(err)
			}
			saveJobFile(t, "run/scenario.yaml", string(kept.Resolved()))

			// The folder is all that is left.
			project, moved := absolute("."), filepath.Join(t.TempDir(), "moved")
			t.Chdir(t.TempDir())
			t.Setenv("FOGSTORM_CACHE", t.TempDir())
			if err := errors.Join(os.Rename(filepath.Join(project, "run"), moved), os.RemoveAll(project)); err != nil {
				t.Fatal(err)
			}
			again, err := Load(filepath.Join(moved, "scenario.yaml"))
			if err != nil {
				t.Fatalf("%v\nin\n%s", err, kept.Resolved())
			}
			said := func(s *Scenario) []any {
				t := s.Topology
				return []any{s.Job, s.Warnings, t.Topology, t.Submission, t.Conf, t.Since, t.Types, s.Keys(), t.Job.Args, t.Job.Env, slices.Sorted(maps.Keys(t.Job.Files))}
			}
			same(t, "the scenario", said(again), said(s))

			// Without the private file, it can still be planned.
			if err := os.Remove(filepath.Join(moved, PrivateFile)); err != nil {
				t.Fatal(err)
			}
			shared, err := Load(filepath.Join(moved, "scenario.yaml"))
			if err != nil || shared.CheckRunnable() == nil || again.CheckRunnable() != nil {
				t.Fatalf("without its private file: got %v, want a scenario that cannot be run", err)
			}
			same(t, "the job", []any{shared.Job, shared.Topology.Topology}, []any{s.Job, s.Topology.Topology})

			saveJobFile(t, filepath.Join(moved, PrivateFile), "another run's")
			if _, err := Load(filepath.Join(moved, "scenario.yaml")); err == nil || !strings.Contains(err.Error(), "has changed since") {
				t.Errorf("after a file has changed: got %v", err)
			}
		})
	}
}
