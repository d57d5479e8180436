package reports

import (
	"strings"
	"testing"

	"fogstorm/reports/analysis"
)

func TestReportsSayTheSlowdownOnce(t *testing.T) {
	for slowdown, want := range map[int]int{1: 0, 4: 1} {
		r := cast{"plant", []string{"gw"}, []string{"sensors"}, []string{"on:gw"}}.run()
		r.Slowdown = slowdown
		for i := range r.Trials {
			r.Trials[i].Slowdown = slowdown
		}
		for _, format := range []string{"text", "md", "html"} {
			var out strings.Builder
			must(t, Write(&out, format, analysis.Summarize(r)))
			if got := strings.Count(out.String(), "in slow motion, at a slowdown of "); got != want {
				t.Errorf("at a slowdown of %d, the %s report names it %d times:\n%s", slowdown, format, got, &out)
			}
		}
	}
}
