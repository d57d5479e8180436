package reports

import (
	"encoding/csv"
	"math"
	"slices"
	"strings"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/slowtest"
)

// evenly predicts latencies that are spread evenly between two bounds.
func evenly(low, high float64) *record.Prediction {
	at := func(share float64) float64 { return low + share*(high-low) }
	return &record.Prediction{Mean: record.Figure(at(0.5)), P50: record.Figure(at(0.5)), P99: record.Figure(at(0.99)), Curve: record.CurveOf(at)}
}

func saturating() *record.Prediction {
	never := record.Infinity
	return &record.Prediction{Mean: never, P50: never, P99: never, Saturated: []string{"device fog needs 130% of its CPU"}}
}

// predicted has a plan for each way in which a prediction can be right or wrong, and then a drawn placement.
func predicted() *record.Run {
	r := runOf(trialOf("right", 1, 100), trialOf("low", 1, 100), trialOf("gloomy", 1, 100), withStatus(trialOf("rosy", 1, 100), record.Overloaded),
		withStatus(trialOf("doomed", 1, 100), record.Overloaded), trialOf("default", 1, 50), trialOf("default", 2, 100), trialOf("default", 3, 100))
	for i, p := range []*record.Prediction{evenly(104, 104), evenly(80, 80), saturating(), evenly(90, 90), saturating()} {
		r.Placements[i].Prediction = p
	}
	r.Placements[5].Drawn, r.Placements[5].Draws = true, &record.Draws{P50: 97, P99: 140, Low: 40, High: record.Infinity, Saturated: 7, Of: 100}
	r.Trials[5].Prediction, r.Trials[6].Prediction, r.Trials[7].Prediction = evenly(40, 60), evenly(90, 106), evenly(100, 200)
	return r
}

func TestPredictionsStandBesideMeasurements(t *testing.T) {
	slowtest.SkipUnderRace(t)
	r := predicted()
	r.Dir = t.TempDir()
	trials := r.Trials
	r.Trials = nil
	for _, trial := range trials {
		must(t, AddTrial(r, trial))
	}
	loaded, err := record.Load(r.Dir)
	must(t, err)
	s := analysis.Summarize(loaded)

	remarks := []string{
		"low: the predicted median, 80.0 ms, is off the measured 100.0 ms (-20%)",
		"gloomy: it kept up, against the prediction that device fog needs 130% of its CPU",
		"rosy: it was predicted to keep up, and did not",
		"default: in repeat 3, the predicted median, 150.0 ms, is off the measured 100.0 ms",
	}
	for _, format := range Formats() {
		wantAll(t, written(t, format, s), remarks...)
	}
	if n := strings.Count(strings.Join(s.Caveats, ""), "predict"); n != len(remarks) {
		t.Errorf("caveats = %q, want %d on predictions", s.Caveats, len(remarks))
	}
	wantAll(t, written(t, "text", s), "right 100.0 104.0 +4% 100.0 (rough) 104.0 +4%", "doomed overloaded overloaded - - - -", "default 100.0 98.0 -2%",
		"Predicted over 100 draws: a median of 97.0 ms, and the best twentieth 40.0 or less; 7 cannot keep up.")
	wantAll(t, written(t, "md", s), "| low | 100.0 | 80.0 | -20% |", "| default, draw 3 | 100.0 ms | 150.0 ms |")
	wantAll(t, written(t, "html", s), "Prediction", "104.0")
	wantAll(t, written(t, "text", s, s), "(2) low 100.0 80.0 -20%")
	wantAll(t, written(t, "json", s), `"predicted_p50_ms":80,"predicted_p99_ms":80,"predicted_saturated":[],"p50_error":-0.2`,
		`"predicted_p50_ms":null,"predicted_p99_ms":null,"predicted_saturated":["device fog`, `"p50_high_ms":null,"saturated":7,"of":100`)

	rows, err := csv.NewReader(strings.NewReader(written(t, "csv", s))).ReadAll()
	must(t, err)
	for _, want := range []struct {
		row          int
		column, text string
	}{
		{1, "predicted_p50_ms", "104.0000"}, {2, "p50_error", "-0.2000"}, {3, "predicted_p99_ms", "inf"}, {3, "p99_error", ""},
		{1, "draws_p50_ms", ""}, {6, "draws_p50_high_ms", "inf"}, {6, "draws_saturated", "0.0700"},
	} {
		if got := rows[want.row][slices.Index(rows[0], want.column)]; got != want.text {
			t.Errorf("%s in row %d is %q, want %q", want.column, want.row, got, want.text)
		}
	}
}

func TestDrawsArePredictedTogetherAsTheyAreMeasured(t *testing.T) {
	r := predicted()
	drawn := func() analysis.Result { return analysis.Summarize(r).Placements[5] }
	wantNear(t, "median", drawn().PredictedP50, 98)
	wantNear(t, "p99", drawn().PredictedP99, 197) // the slowest 1% of all are the slowest 3% of one draw

	r.Trials[5].Prediction = saturating()
	wantNear(t, "median with one draw saturated", drawn().PredictedP50, 150)
	wantNear(t, "p99 with one draw saturated", drawn().PredictedP99, infinite)

	r.Trials[6].Prediction = saturating()
	if d := drawn(); !d.PredictedP50.Infinite() || len(d.PredictedSaturated) != 1 {
		t.Errorf("two saturated draws of three gave %v, %q", d.PredictedP50, d.PredictedSaturated)
	}

	r.Trials[6].Prediction = nil
	if p50 := drawn().PredictedP50; !math.IsNaN(float64(p50)) {
		t.Errorf("a draw has no prediction, and the placement has %v", p50)
	}
}

func TestDrawsOfCountsSaturatedOnesAsLatest(t *testing.T) {
	var all []record.Prediction
	for i := range 97 {
		all = append(all, record.Prediction{P50: record.Figure(i + 1), P99: record.Figure(2 * (i + 1))})
	}
	got := analysis.DrawsOf(append(all, *saturating(), *saturating(), *saturating()))
	if got.P50 != 50.5 || got.P99 != 101 || got.Low != 5 || got.High != 95 || got.Saturated != 3 || got.Of != 100 {
		t.Errorf("draws = %+v", got)
	}
	wantAll(t, predictedDraws(&got, false), "a median of 50.5 ms, and nine in ten from 5.0 to 95.0; 3 cannot keep up.")
}

func TestACrowdedHostIsRemarkedOn(t *testing.T) {
	r := predicted()
	r.Trials[0].Prediction, r.Trials[1].Prediction = evenly(104, 104), evenly(80, 80)
	r.Trials[0].Prediction.OwnCores, r.Trials[1].Prediction.OwnCores = 90, 78
	caveats := strings.Join(analysis.Summarize(r).Caveats, "\n")
	if wantAll(t, caveats, "104.0 ms here, and 90.0 ms on cores of their own"); strings.Count(caveats, "slow each other") != 1 {
		t.Errorf("caveats = %s", caveats)
	}
}

func TestNoErrorIsQuotedWithoutBothSides(t *testing.T) {
	r := predicted()
	r.Finished = false
	if text := written(t, "text", analysis.Summarize(r)); strings.Contains(text, "20%") {
		t.Errorf("a run that is not valid judges the prediction:\n%s", text)
	}
	for _, format := range []string{"text", "md", "html"} {
		if out := written(t, format, analysis.Summarize(ordinary.run())); strings.Contains(strings.ToLower(out), "predict") {
			t.Errorf("a run without predictions speaks of them as %s", format)
		}
	}
}
