package cli

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fogstorm/testbed/slowtest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// planningTime is the one figure in a plan that differs from run to run.
var planningTime = regexp.MustCompile(`"seconds":[0-9.e-]+`)

// TestGoldenOutputs holds commands to the files in testdata/golden. The release 38c769c wrote all that is in
// testdata/format1, which every later one must open whole. Only its pages and charts, which nothing reads, are left out.
func TestGoldenOutputs(t *testing.T) {
	slowtest.SkipUnderRace(t)
	commands := map[string]string{
		"diamond.compose.yaml": "render diamond",
		"diamond.plans.jsonl":  "plan diamond --json --placements equal-split,equality,tuned,on:cloud",
		"outage.plans.jsonl":   "plan outage --json --placements adaptive",
		"stored-plan.jsonl":    "plan plant.yaml --json --placements tuned.json",
		"stored-scenario.txt":  "check run/scenario.yaml",
		"validation.txt":       "report validation",
		"sweep.md":             "report sweep --format md",
		"side-by-side.csv":     "report run validation sweep --format csv",
		"run.txt":              "report run",
		"run.md":               "report run --format md",
		"run.html":             "report run --format html",
		"run.json":             "report run --format json",
	}
	golden, err := filepath.Abs("testdata/golden")
	if err != nil {
		t.Fatal(err)
	}
	stored := format1(t)
	for file, command := range commands {
		t.Run(file, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			if status := Main(strings.Fields(command), &stdout, &stderr); status != 0 {
				t.Fatalf("exit status %d: %s", status, &stderr)
			}
			got := planningTime.ReplaceAll(stdout.Bytes(), []byte(`"seconds":0`))
			got = bytes.ReplaceAll(got, []byte(stored+"/"), nil)
			path := filepath.Join(golden, file)
			if *update {
				if err := os.WriteFile(path, got, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
				t.Errorf("fogstorm %s does not print %s (%v); run this test with -update, and read the change with git diff", command, path, err)
			}
		})
	}
}

// format1 changes into a copy of the files that the first release wrote, and returns that folder.
func format1(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	return dir
}
