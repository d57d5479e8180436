package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/export"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
	"fogstorm/workloads"
)

// Each place that can hold a secret has a marker of its own, so that a failure names the place.
var marker = regexp.MustCompile(`MARK-[a-z-]+`)

const (
	markedMain = `import: {jar: job.jar, main: a.Job, args: [words, "1", --url, "pg://me:MARK-url@db/x", MARK-argument],
  env: {A: MARK-env, DEBUG: true}, conf: {b: MARK-conf, c: [{d: MARK-nested}], topology.acker.executors: 0}}`
	markedFlux = `import: {jar: job.jar, flux: flux.yaml, properties: dev.properties, env: {A: MARK-env}}`
	markedRest = `
devices: [{name: gw, cpu: 1, memory: 1GiB}]
services:
  - {name: db, image: redis, at: gw, port: 6379, env: {B: MARK-service-env}, files: {/db.conf: db.conf},
     command: [sh, -c, "echo MARK-command; exec redis-server"]}
operators: [{name: words, at: gw, rate: 5/s, work: 1ms}, {name: count, work: 1ms}]
require: {p99: 1s}
run: {placements: [plan.json]}
`
	markedPlan    = `{"shares": {"words": {"gw": 1}, "count": {"gw": 1}}}`
	markedProgram = `mine=exec:TOKEN=MARK-exec cat ../MARK-folder/plan.json`
)

// markedJobs has, for each way to import a job, the markers that its code and its service can print.
var markedJobs = map[string]string{
	markedMain: "MARK-url MARK-argument MARK-env MARK-conf MARK-nested " + markedAlways,
	markedFlux: "MARK-env MARK-property MARK-flux-config MARK-constructor MARK-setter MARK-include " + markedAlways,
}

const markedAlways = "MARK-submitted MARK-serialized MARK-service-env MARK-command MARK-service-file"

// markedProject writes a scenario into a folder whose name is a marker too, and returns its path. It stands
// in for the container that runs the job's main, and for an engine, which refuses every request.
func markedProject(t *testing.T, imports string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range map[string]string{
		"plant.yaml": imports + markedRest, "plan.json": markedPlan, "job.jar": "MARK-jar", "db.conf": "requirepass MARK-service-file\n",
		"dev.properties": "p = MARK-property\n", "more.yaml": "config: {g: MARK-include}\n",
		"flux.yaml": "includes: [{file: more.yaml}]\nconfig: {e: MARK-flux-config}\n" +
			"spouts: [{id: words, className: a.B, constructorArgs: [MARK-constructor], properties: [{name: f, value: MARK-setter}]}]\n",
	} {
		must(t, record.Folder(root).WriteFile("MARK-folder/"+name, []byte(text)))
	}
	must(t, os.Mkdir(filepath.Join(root, "work"), 0o755))
	t.Chdir(filepath.Join(root, "work"))
	engine := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(engine.Close)
	t.Setenv("DOCKER_HOST", "tcp://me:MARK-docker-host@"+engine.Listener.Addr().String())
	t.Setenv("FOGSTORM_CACHE", filepath.Join(root, "cache"))

	file := filepath.Join(root, "MARK-folder", "plant.yaml")
	_, err := scenario.Load(file)
	unseen, ok := errors.AsType[*jar.Unseen](err)
	if !ok {
		t.Fatal(err)
	}
	if shown := unseen.Secrets.Hide(strings.TrimSuffix(markedJobs[imports], markedAlways)); marker.MatchString(shown) {
		t.Errorf("a main that fails could show %s", shown)
	}
	must(t, unseen.Job.Remember(&jar.Submission{
		Thrift: []byte("\xac\xed\x00\x05t\x00\x0fMARK-serialized"), Conf: map[string]json.RawMessage{"h": []byte(`"MARK-submitted"`)},
		Topology: workloads.Topology{Name: "words", Components: []workloads.Component{
			{Name: "words", Spout: true, Parallelism: 1, Streams: map[string][]string{"default": {"word"}}},
			{Name: "count", Parallelism: 1, Inputs: []workloads.Edge{{From: "words", Stream: "default", Grouping: workloads.ShuffleGrouping}}},
		}},
	}))
	return file
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// discreet runs a command, and wants that status, those words and no marker in its output.
func discreet(t *testing.T, status int, want string, args ...string) {
	t.Helper()
	var out bytes.Buffer
	got := Main(args, &out, &out)
	text := out.String()
	if args[0] != "report" { // a message to the user names a file as it was given
		text = strings.ReplaceAll(text, "MARK-folder", "")
	}
	if got != status || !strings.Contains(text, want) || marker.MatchString(text) {
		t.Errorf("%q ends with %d and shows %q, want %d and %q:\n%.3000s", args, got, marker.FindAllString(text, -1), status, want, text)
	}
}

// noMarkerIn wants none in any file under dir that others may read, nor in any but a private file unless dir is the cache.
func noMarkerIn(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		private := info.Name() == scenario.PrivateFile
		text, err := os.ReadFile(path)
		if dir == os.Getenv("FOGSTORM_CACHE") { // which is not shared, and may name the user's files
			private, text = true, bytes.ReplaceAll(text, []byte("MARK-folder"), nil)
		}
		if found := marker.FindAllString(string(text), -1); found != nil && (!private || info.Mode().Perm() != 0o600) {
			t.Errorf("%s, with the mode %v, has %q", path, info.Mode(), slices.Compact(found))
		}
		return err
	}))
}

// blab records a trial of each placement as an emulation would, of a job that prints all that it was given.
func blab(t *testing.T, e *run.Experiment, said string) {
	t.Helper()
	r := e.Record
	for _, p := range r.Placements {
		trial := record.Trial{Placement: p.Name, Repeat: 1, Status: record.Failed, Reason: "count threw " + said, Log: "1 true words " + said, Output: &record.Output{}}
		must(t, json.Unmarshal([]byte(markedPlan), &trial.Plan))
		trial.Output.Add("count", []byte(`{"word":"`+said+`"}`))
		must(t, reports.AddTrial(r, trial))
	}
	r.Failure = "writing to " + r.Dir + " at " + os.Getenv("DOCKER_HOST") + ": " + said
	must(t, errors.Join(r.Folder().WriteLog("logs/gw.log", []byte(said), r.Secrets), export.Keep(r, e.Scenario, []byte("a jar")), reports.Save(r)))
}

func showsNoMarker(t *testing.T, dir string) {
	t.Helper()
	for _, format := range reports.Formats() {
		discreet(t, exitDone, "plan.json", "report", dir, dir, "--format", format)
		discreet(t, exitDone, "plan.json", "report", dir, "--format", format)
	}
	discreet(t, exitDone, "1 true words ***", "report", dir, "--format", "json")
	out := t.TempDir()
	discreet(t, exitDone, "Exported", "export", dir, "--placement", "plan.json", "--out", out, "--force")
	noMarkerIn(t, out)
}

func TestNoSecretIsShared(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for imports, said := range markedJobs {
		file := markedProject(t, imports)
		project := filepath.Dir(file)
		dir := filepath.Join(project, "run")
		discreet(t, exitDone, "words", "check", file)
		discreet(t, exitDone, "words", "check", file, "--json")
		discreet(t, exitFailed, "me:***@", "emulate", file, "--placements", project+"/plan.json,"+markedProgram, "--out", dir)
		before, err := scenario.Load(file)
		must(t, err)

		// The private file has all that a resumed run needs.
		must(t, errors.Join(os.RemoveAll(os.Getenv("FOGSTORM_CACHE")), os.Remove(filepath.Join(project, "job.jar"))))
		e, err := run.Resume(dir)
		must(t, err)
		given := func(s *scenario.Scenario) string {
			text, _ := json.Marshal([]any{s.Topology.Job.Args, s.Topology.Job.Env, s.Topology.Conf, s.Topology.Submission, s.Fleet.Services})
			return string(text)
		}
		if given(e.Scenario) != given(before) {
			t.Errorf("it is resumed with\n%s\nwant\n%s", given(e.Scenario), given(before))
		}
		blab(t, e, said)
		discreet(t, exitFailed, "does not answer", "emulate", "--resume", dir, "--yes")
		discreet(t, exitFailed, "does not answer", "emulate", filepath.Join(dir, "scenario.yaml"), "--out", "again", "--yes")
		noMarkerIn(t, dir)
		noMarkerIn(t, "again")
		noMarkerIn(t, os.Getenv("FOGSTORM_CACHE"))

		must(t, os.Remove(filepath.Join(dir, scenario.PrivateFile)))
		showsNoMarker(t, dir)
		shared := filepath.Join(dir, "scenario.yaml")
		discreet(t, exitDone, "count", "check", shared)
		discreet(t, exitDone, "count", "plan", shared, "--placements", "tuned")
		for _, args := range [][]string{{"emulate", "--resume", dir}, {"emulate", shared}, {"profile", shared}, {"render", shared}} {
			discreet(t, exitBadInput, "private.zip is missing, which has", args...)
		}
	}
}

func TestTheScenarioOfARunStaysReadable(t *testing.T) {
	discreet(t, exitFailed, "", "emulate", markedProject(t, markedMain), "--out", "run")
	discreet(t, exitFailed, "does not answer", "emulate", "--resume", "run") // and asks for nothing
	text, err := os.ReadFile("run/scenario.yaml")
	must(t, err)
	for _, want := range []string{`"1", "--url", "(private `, `"A": "(private `, `"DEBUG": "true"`, `"topology.acker.executors": 0`, `["sh", "-c", "(private `, "job/1/job.jar"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("want %s in\n%s", want, text)
		}
	}
}

func TestValidationSharesNoSecret(t *testing.T) {
	file := markedProject(t, markedMain)
	validate := []string{"validate", file, "--junit", "out/junit.xml", "--out", "out/run"}
	for _, c := range []struct {
		status int
		want   string
		flags  []string
	}{
		{exitFailed, "does not answer", []string{"--placement", markedProgram}},
		{exitBadInput, "exit status 3: ***", []string{"--placement", "mine=exec:echo MARK-exec >&2; exit 3"}},
		{exitBadInput, "needs a name", []string{"--placement", "exec:plan MARK-exec"}},
		{exitBadInput, "is not a host", []string{"--placement", "tuned", "--attach", "me:MARK-attach@localhost"}},
	} {
		discreet(t, c.status, c.want, append(validate, c.flags...)...)
		noMarkerIn(t, "out")
	}
}

func TestProgramsCommandIsASecretButNotTheWayToResume(t *testing.T) {
	file := markedProject(t, markedMain)
	discreet(t, exitFailed, "--resume plan-2027", "emulate", file, "--placements", markedProgram+" # plan-2027", "--out", "plan-2027")
	discreet(t, exitBadInput, "needs a name", "emulate", file, "--placements", "tuned,exec:plan MARK-exec,default")
	discreet(t, exitBadInput, "is not closed", "emulate", file, "--placements=a=exec:true,b=exec:plan 'MARK-exec")
}

func TestSuggestedCommandSharesNoSecret(t *testing.T) {
	for placement, want := range map[string]string{
		markedProgram + " 'MARK-quoted'":             "mine=exec:COMMAND",
		"mine=scheduler:/MARK-folder/my own.jar:a.B": "'mine=scheduler:.../my own.jar:a.B'",
	} {
		flags := validateFlags{placement: placement}
		flags.nodes = []string{"tcp://me:MARK-node@a:2375", "ssh://me@b"}
		r := &record.Run{Dir: t.TempDir(), Placements: []record.Placement{{Name: "mine"}}, Gate: &record.Gate{Command: flags.command(validateCommand(), "/MARK-folder/plant.yaml")}}
		must(t, reports.Save(r))
		noMarkerIn(t, r.Dir)
		want = "fogstorm validate .../plant.yaml --placement " + want + " --nodes 'tcp://me:***@a:2375,ssh://me@b'"
		if got := analysis.Summarize(r).Run.Gate.Command; got != want {
			t.Errorf("the command is %s, want %s", got, want)
		}
	}
}

func TestMistakesAndDraftsShowNoSecret(t *testing.T) {
	project := filepath.Dir(markedProject(t, markedFlux))
	must(t, os.WriteFile("bad.yaml", []byte(strings.Replace(markedRest, `[sh, -c, "echo MARK-command; exec redis-server"]`, `"redis --requirepass 'MARK-command'"`, 1)), 0o644))
	discreet(t, exitBadInput, "no shell reads the command", "check", "bad.yaml")

	must(t, os.WriteFile("fogify.yaml", []byte(`
services: {app: {image: a, environment: {A: MARK-fogify-env}, command: [run, MARK-fogify-command]}}
x-fogify:
  nodes: [{name: small, capabilities: {processor: {cores: 1, clock_speed: 2400}, memory: 1G}}]
  networks: [{name: net, bidirectional: {latency: {delay: 5ms}}}]
  topology: [{label: gw, service: app, node: small, replicas: 2, networks: [net]}]
`), 0o644))
	discreet(t, exitDone, "gw", "check", "fogify.yaml")
	discreet(t, exitDone, "gw", "check", "fogify.yaml", "--json")
	discreet(t, exitDone, "import", "init", filepath.Join(project, "flux.yaml"), "--set", "jar="+filepath.Join(project, "job.jar"))
	discreet(t, exitDone, "", "init", "fogify.yaml", "--out", "out/fleet.yaml")
	discreet(t, exitFailed, "does not answer", "emulate", "out/fleet.yaml", "--placements", "default", "--out", "out/run")
	noMarkerIn(t, "out")
}

// Earlier releases wrote values, commands and paths into the scenario and the record.
func TestFolderWithoutPlaceholdersResumesAndItsReportsShowNoSecret(t *testing.T) {
	file := markedProject(t, markedMain)
	plan := filepath.Join(filepath.Dir(file), "plan.json")
	discreet(t, exitFailed, "", "emulate", file, "--placements", plan+","+markedProgram, "--out", "run")
	e, err := run.Resume("run")
	must(t, err)
	r := e.Record
	r.Secrets, r.ScenarioDigest, r.Placements[0].Name = nil, "", plan
	r.Flows = nil // as in the first release
	blab(t, e, markedJobs[markedMain])
	r.Placements[1].About, r.Warnings = "planned by the program TOKEN=MARK-exec plan", []record.Warning{{Text: file + ":3: a guess"}}
	stored, err := os.ReadFile("run/plans/given-plan.json")
	must(t, errors.Join(err, r.Folder().WriteJSON("run.json", r), r.Folder().WriteFile("scenario.yaml", e.Scenario.Resolved()), os.Remove("run/"+scenario.PrivateFile),
		r.Folder().WriteFile("plans/given-plan.json", bytes.Replace(stored, []byte("plan.json"), []byte(plan), 1))))

	showsNoMarker(t, "run")
	e, err = run.Resume("run")
	must(t, err)
	must(t, run.SaveInputs(e, "image"))
	for _, name := range []string{"report.html", "summary.json", "latency.svg"} {
		noMarkerIn(t, filepath.Join("run", name))
	}
}
