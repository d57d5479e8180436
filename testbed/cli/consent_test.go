package cli

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/testbed/slowtest"
)

// inProject makes the working directory a folder with a file of each kind that a run copies, and an empty
// folder "in" for scenarios. Its cache has no usable lock, so a command fails just before it would touch Docker.
func inProject(t *testing.T) (root string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(root)
	t.Setenv("FOGSTORM_CACHE", filepath.Join(root, "cache"))
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	_, unwritten := archive.Create("Job.class")
	err = errors.Join(err, unwritten, archive.Close(), os.MkdirAll("cache/lock", 0o755), os.Mkdir("in", 0o755), os.Symlink("..", "in/up"), os.Symlink("../db.conf", "in/db.conf"))
	for name, text := range map[string]string{
		"job.jar": jar.String(), "db.conf": "port=1\n", "job.properties": "a=1\n", "more.yaml": "config: {}\n",
		"readings.csv": "value\n1\n2\n", "in/readings.csv": "value\n1\n2\n",
		"in/job.flux": "includes: [{file: ../more.yaml}]\nspouts: [{id: in, className: I}]\nbolts: [{id: out, className: O}]\nstreams: [{from: in, to: out, grouping: {type: SHUFFLE}}]\n",
	} {
		err = errors.Join(err, os.WriteFile(name, []byte(text), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func writeScenario(t *testing.T, lines string) {
	t.Helper()
	if !strings.Contains(lines, "operators:") {
		lines += "\noperators: [{name: in, at: gw, rate: 50/s}, {name: out, inputs: [in]}]"
	}
	text := lines + "\ndevices: [{name: gw, cpu: 1, memory: 1GiB}]\nrequire: {p50: 1s}\n"
	if err := os.WriteFile("in/s.yaml", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func wantOutcome(t *testing.T, command string, status int, want string) {
	t.Helper()
	var out bytes.Buffer
	if got := Main(strings.Fields(command), &out, &out); got != status || !strings.Contains(out.String(), want) {
		t.Errorf("%s ends with %d, want %d and %q:\n%s", command, got, status, want, &out)
	}
}

func TestARunAsksForEachFileOutsideTheScenariosFolder(t *testing.T) {
	slowtest.SkipUnderRace(t)
	root := inProject(t)
	service := func(file string) string {
		return "services: [{name: db, image: db, at: gw, files: {/db.conf: " + file + "}}]"
	}
	const flux = "\noperators: [{name: in, rate: 50/s}]"
	for lines, file := range map[string]string{
		service("../db.conf"):      "db.conf",
		service(root + "/db.conf"): "db.conf",
		service("db.conf"):         "db.conf",
		service("up/db.conf"):      "db.conf",
		"run: {placements: ['mine=scheduler:../job.jar:Job']}":                                          "job.jar",
		"operators: [{name: in, at: gw, rate: 5/s, trace: ../readings.csv}, {name: out, inputs: [in]}]": "readings.csv",
		"import: {flux: job.flux}" + flux:                                                               "more.yaml",
		"import: {flux: job.flux, properties: ../job.properties}" + flux:                                "job.properties",
		"import: {flux: job.flux, includes: {../more.yaml: up/more.yaml}}" + flux:                       "more.yaml",
	} {
		writeScenario(t, lines)
		path := fmt.Sprintf("%q", filepath.Join(root, file))
		wantOutcome(t, "check in/s.yaml", exitDone, path)
		wantOutcome(t, "check in/s.yaml --json", exitDone, `"path": `+path)
		wantOutcome(t, "plan in/s.yaml --placements on:gw", exitDone, "")
		for _, command := range []string{"emulate", "validate --placement on:gw", "profile"} {
			wantOutcome(t, command+" in/s.yaml --out run", exitBadInput, "is copied from the host's "+path)
		}
	}
	if _, err := os.Stat("run"); err == nil {
		t.Error("a run was started without consent")
	}
}

func TestEveryCommandAsksBeforeItRunsAJarFromOutside(t *testing.T) {
	root := inProject(t)
	writeScenario(t, "import: {jar: ../job.jar, main: Job}\noperators: [{name: in, at: gw}]")
	asks := fmt.Sprintf("  in/s.yaml:1: a jar is copied from the host's %q\nnothing was started; to grant this, run again with --yes", root+"/job.jar")
	for _, command := range []string{"check", "plan", "render", "sensors", "emulate", "validate", "profile", "export --out out"} {
		wantOutcome(t, command+" in/s.yaml", exitBadInput, asks)
		wantOutcome(t, command+" in/s.yaml --yes", exitFailed, "cache/lock")
	}
}

func TestResumingAsksOnlyForWhatTheUserDidNotStartTheRunWith(t *testing.T) {
	inProject(t)
	writeScenario(t, "operators: [{name: in, at: gw, rate: 5/s, trace: readings.csv}, {name: out, inputs: [in]}]\nrun: {placements: ['on:gw']}")
	wantOutcome(t, "emulate in/s.yaml --out run", exitFailed, "cache/lock")
	wantOutcome(t, "emulate --resume run", exitFailed, "cache/lock")

	if err := os.CopyFS("received", os.DirFS("run")); err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, "emulate --resume received", exitBadInput, "run again with --yes")
	wantOutcome(t, "emulate --resume received --yes", exitFailed, "cache/lock")
	wantOutcome(t, "emulate --resume received", exitFailed, "cache/lock")
}
