package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"fogstorm/reports/analysis"
)

func TestACommandSaysEachWarningOnce(t *testing.T) {
	var stderr strings.Builder
	cmd := &cobra.Command{}
	cmd.SetErr(&stderr)
	cmd.SetContext(rememberingWarnings(t.Context()))
	printWarnings(cmd, "no delay", "no delay", "")
	shown := &progress{out: &stderr, said: saidBy(cmd)}
	for _, note := range []string{"warning: no delay", "warning: a timer", "warning: a timer", "measuring", "measuring"} {
		shown.Note(note)
	}
	for text, want := range map[string]int{"no delay": 1, "a timer": 1, "measuring": 2, "warning:": 2} {
		if got := strings.Count(stderr.String(), text); got != want {
			t.Errorf("%q is said %d times, want %d:\n%s", text, got, want, &stderr)
		}
	}
	s := &analysis.Summary{Doubts: []string{"no delay", "one repeat", "a timer"}}
	if got := withoutSaid(cmd, []*analysis.Summary{s})[0].Doubts; !slices.Equal(got, []string{"one repeat"}) || len(s.Doubts) != 3 {
		t.Errorf("the notes at the end are %q, and the summary keeps %q", got, s.Doubts)
	}
}
