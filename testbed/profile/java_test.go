package profile

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fogstorm/testbed/jar/jartest"
)

// wantJava runs a class of testdata/java, and compares the lines that it prints with the prefix. Loggers print others.
func wantJava(t *testing.T, class, prefix string, want ...string) {
	t.Helper()
	home := jartest.Install(t)
	jars, _ := filepath.Glob(filepath.Join(home, "lib-worker", "*.jar")) // The pattern is well formed.
	classPath := strings.Join(append(jars, jartest.Build(t, "testdata/java", jars...)), ":")
	out, err := exec.CommandContext(t.Context(), filepath.Join(home, "jre", "bin", "java"), "-Xmx64m", "-cp", classPath, class).CombinedOutput()
	var got []string
	for line := range strings.SplitSeq(string(out), "\n") {
		if rest, found := strings.CutPrefix(line, prefix); found {
			got = append(got, rest)
		}
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%v; want %q in\n%s", err, want, out)
	}
}

func TestOnlyFieldsThatChangeAreState(t *testing.T) {
	wantJava(t, "fogstorm.measure.WatchBolts", "bolt ", "Configured [] []", "Counting [seen] []", "Batching [batch] []",
		"Remembering [last] []", "Nested [filters] []", "Shared [total] []", "Writing [] [out]")
}

// Twenty gaps take 40 ms, however late the spout is. The dry one has no data for 50 ms or more.
func TestOnlyALackOfDataMovesASpoutsSchedule(t *testing.T) {
	wantJava(t, "fogstorm.measure.PaceSpouts", "spout ",
		"flat-out 40 false", "whole-file 40 false", "skipping 40 false", "slow 40 false", "dry 90+ false")
}
