package reports

import (
	"slices"
	"strings"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

func TestPickedDrawsStandForTheTypicalOne(t *testing.T) {
	var predictions []record.Prediction
	for i := range 100 {
		predictions = append(predictions, record.Prediction{P50: record.Figure(200 - i)})
	}
	draws := analysis.DrawsOf(predictions)
	draws.Pick(3)
	if want := []record.Pick{{Draw: 84, P50: 117}, {Draw: 50, P50: 151}, {Draw: 17, P50: 184}}; !slices.Equal(draws.Picks, want) {
		t.Fatalf("picks = %v, want %v", draws.Picks, want)
	}
	r := runOf(slices.Concat(repeatsOf("base", 117, 152, 183), repeatsOf("plan", 99, 100, 101))...)
	r.Placements[0].Drawn, r.Placements[0].Draws = true, &draws
	s := analysis.Summarize(r)
	// Of 100 draws, the 40th and the 61st bound the median: 140 and 161.
	if i := s.Placements[0].P50Interval; s.Placements[0].P50 != 152 || i[0] < 135 || i[0] > 140 || i[1] < 161 || i[1] > 166 {
		t.Errorf("the typical draw is %v ms, in %v", s.Placements[0].P50, i)
	}
	wantAll(t, written(t, "text", s), "+34% (26% to 40%)", "picked evenly")
}

func TestNoAbsurdShareIsPrinted(t *testing.T) {
	for want, medians := range map[string][]float64{"375× as slow": {37.5, 37.5, 37.5}, "same": {0.076, 0.076, 0.076}} {
		r := runOf(slices.Concat(repeatsOf("base", 0.1, 0.1, 0.1), repeatsOf("plan", medians...))...)
		r.Placements[0].Prediction = &record.Prediction{P50: 0.6, P99: 40}
		text := written(t, "text", analysis.Summarize(r))
		wantAll(t, text, want, "+0.5 ms")
		if strings.Contains(text, "00%") || strings.Contains(text, "24%") {
			t.Errorf("a share of next to nothing is quoted:\n%s", text)
		}
	}
}
