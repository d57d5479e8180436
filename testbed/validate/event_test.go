package validate

import (
	"strings"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

func TestNoMarginsWithEventsOrForAdaptive(t *testing.T) {
	for why, change := range map[string]func(*record.Run){
		"has events":       func(r *record.Run) { r.Events = []record.Event{{After: 1}} },
		"changes its plan": func(r *record.Run) { r.Placements[0].Name = scenario.Adaptive },
	} {
		v := (&world{latency: always(30)}).prepare(t, pair+"require: {p50: 50ms}\n", simple)
		v.Record.Repeats = 3
		change(v.Record)
		if err := v.Run(t.Context(), silence{}, true); err != nil {
			t.Fatal(err)
		}
		if s := analysis.Summarize(v.Record); s.Verdict != record.Pass || len(s.Margins) > 0 || !strings.Contains(strings.Join(s.MarginNotes, ""), why) {
			t.Errorf("%s: %+v", why, s.Validation)
		}
	}
}
