package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/reports/record"
	"fogstorm/testbed/run"
)

// measured returns a finished run whose readings all took 30 ms, held to a median.
func measured(repeats int, limit float64) *record.Run {
	r := &record.Run{
		Scenario: "pair", Started: time.Now(), Finished: true, Repeats: repeats, Placements: []record.Placement{{Name: "plan"}},
		Gate: &record.Gate{Requirements: []record.Requirement{{Name: record.RequireP50, Limit: limit}}},
	}
	samples := slices.Repeat([]record.Sample{{Outcome: record.Done, End: record.Stamp{Clock: 30 * time.Millisecond}}}, 100)
	for repeat := 1; repeat <= repeats; repeat++ {
		r.Trials = append(r.Trials, record.Trial{Placement: "plan", Repeat: repeat, Status: record.OK, Samples: record.Samples{List: samples}})
	}
	return r
}

func TestValidateConcludes(t *testing.T) {
	interrupted, unstarted := measured(3, 50), measured(0, 50)
	interrupted.Finished, unstarted.Finished, unstarted.Started = false, false, time.Time{}
	for _, c := range []struct {
		run            *record.Run
		failure        error
		status         int
		verdict, junit string
	}{
		{measured(3, 50), nil, 0, "pass", `failures="0" errors="0"`},
		{measured(3, 20), nil, 3, "fail", "<failure"},
		{measured(1, 50), nil, 4, "unknown", "<error"},
		{interrupted, run.ErrInterrupted, 1, "unknown", "<error"},
		{unstarted, errors.New("no engine"), 1, "", "no engine</error>"},
	} {
		var stdout bytes.Buffer
		cmd := &cobra.Command{}
		cmd.SetOut(&stdout)
		cmd.SetErr(&bytes.Buffer{})
		flags := validateFlags{runFlags: runFlags{asJSON: true}, junit: filepath.Join(t.TempDir(), "ci", "results.xml")}
		status := exitStatus(flags.conclude(cmd, c.run, c.failure))
		var printed struct{ Verdict string }
		if err := json.Unmarshal(stdout.Bytes(), &printed); err != nil && stdout.Len() > 0 {
			t.Fatalf("%v in %s", err, &stdout)
		}
		junit, _ := os.ReadFile(flags.junit)
		if status != c.status || printed.Verdict != c.verdict || !strings.Contains(string(junit), c.junit) {
			t.Errorf("exit status %d and verdict %q, want %d and %q, and %s in:\n%s", status, printed.Verdict, c.status, c.verdict, c.junit, junit)
		}
	}
}

func TestValidateFixesItsDesign(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pair.yaml")
	if err := os.WriteFile(file, []byte(pair+"require: {p99: 1s}"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args    string
		repeats int
		seconds float64
		warning string
	}{
		{"", 3, 15, ""},
		{"--repeats 10", 10, 5, ""},
		{"--duration 3s", 3, 3, "--placement equal-split --repeats 3 --duration 15s"},
		{"--repeats 1", 1, 43, "cannot pass"},
		{"--placement on:fog", 3, 15, "export would refuse on:fog: the plan runs the spout in on fog"},
	} {
		var flags validateFlags
		var stderr strings.Builder
		cmd := &cobra.Command{}
		cmd.SetContext(t.Context())
		cmd.SetErr(&stderr)
		flags.register(cmd)
		s, err := loadScenario(cmd, file)
		if err := errors.Join(err, cmd.ParseFlags(strings.Fields("--placement equal-split "+c.args))); err != nil {
			t.Fatal(err)
		}
		v, err := flags.prepare(cmd, s, file)
		if err != nil {
			t.Fatal(err)
		}
		if r := v.Record; r.Repeats != c.repeats || r.Duration != c.seconds || !strings.Contains(stderr.String(), c.warning) || (c.warning == "") == strings.Contains(stderr.String(), "warning") {
			t.Errorf("%q gives %d × %v s and warns %q; want %d × %v s and %q", c.args, r.Repeats, r.Duration, &stderr, c.repeats, c.seconds, c.warning)
		}
	}
}
