package validate

import (
	"strings"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

func TestNoMarginsWithEventsOrForAdaptive(t *testing.T) {
	for why, change := range map[string]func(*Validation){
		"has events":       func(v *Validation) { v.Record.Events = []record.Event{{After: 1}} },
		"changes its plan": func(v *Validation) { v.Placements[0].Adaptive = true },
	} {
		v := (&world{latency: always(30)}).prepare(t, pair+"require: {p50: 50ms}\n", simple)
		v.Record.Repeats = 3
		change(v)
		if err := v.Run(t.Context(), silence{}, true); err != nil {
			t.Fatal(err)
		}
		if s := analysis.Summarize(v.Record); s.Verdict != record.Pass || len(s.Margins) > 0 || !strings.Contains(strings.Join(s.MarginNotes, ""), why) {
			t.Errorf("%s: %+v", why, s.Validation)
		}
	}
}
