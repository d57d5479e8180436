package stormstudy

import (
	"cmp"
	"fmt"
	"slices"

	"fogstorm/reports"
	"fogstorm/reports/chart"
)

// near is the largest miss of a prediction that counts as right.
const near = 0.10

// miss is infinite if the trial was predicted to saturate, and NaN if it has no prediction.
func (t trial) miss() float64 { return miss(t.predicted(), float64(t.P50)) }

func (t trial) nearPrediction() bool { return t.miss() <= near }

// accuracy judges the predictions that the runs stored.
func accuracy(records []settingRun) reports.Study {
	trials := trialsOf(records...)
	kept := where(trials, trial.keptUp)
	s := reports.Study{
		Name: "accuracy", Title: "How right the predictions were",
		Lead:   fmt.Sprintf("The predicted median was within 10%% of the measured one in %s trials that kept up.", count(kept, trial.nearPrediction)),
		Tables: []reports.StudyTable{medianMisses(kept), saturation(trials)},
	}
	s.Lead += fmt.Sprintf(" Without allowing for the host's shared cores, it was in %s.", count(kept, func(t trial) bool {
		return t.Prediction != nil && miss(float64(t.Prediction.OwnCores), float64(t.P50)) <= near
	}))
	if judged := where(kept, func(t trial) bool { return finite(t.miss()) }); len(judged) > 0 {
		worst := slices.MaxFunc(judged, func(a, b trial) int { return cmp.Compare(a.miss(), b.miss()) })
		s.Lead += fmt.Sprintf(" The worst miss of a latency was %s, for %s in repeat %d: %.1f ms predicted and %.1f measured.",
			figure(reports.Fraction, worst.miss()), worst.name(), worst.Repeat, worst.predicted(), worst.P50)
	}
	if n := len(where(trials, func(t trial) bool { return !known(t.predicted()) })); n > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("Trials without a prediction, which count as wrong: %d of %d.", n, len(trials)))
	}
	for _, t := range trials {
		if t.keptUp() && infinite(t.predicted()) {
			s.Remarks = append(s.Remarks, fmt.Sprintf("%s kept up in repeat %d, at %.1f ms, but was predicted to saturate", t.name(), t.Repeat, t.P50))
		} else if !t.keptUp() && finite(t.predicted()) {
			s.Remarks = append(s.Remarks, fmt.Sprintf("%s could not keep up in repeat %d, but was predicted at %.1f ms", t.name(), t.Repeat, t.predicted()))
		}
	}
	return s
}

func medianMisses(kept []trial) reports.StudyTable {
	table := reports.StudyTable{
		Title: "Predicted against measured median, in trials that kept up", Corner: "Placement",
		Columns: []string{"Within 10%", "Share", "Median miss", "Worst miss", "Median bias"},
		Note: "A plan was predicted before it ran. A draw of default or one-worker was predicted from its instances and observed shares, and from no latency. " +
			"A trial that was predicted to saturate has an infinite miss. A bias above 0 means that predictions were too high.",
	}
	add := func(label string, trials []trial) {
		right, misses := count(trials, trial.nearPrediction), each(trials, trial.miss)
		bias := each(trials, func(t trial) float64 { return t.predicted()/float64(t.P50) - 1 })
		table.Rows = append(table.Rows, row(label, right, shareOf(right),
			statistic(reports.Fraction, misses, median), statistic(reports.Fraction, misses, highest), statistic(reports.Fraction, bias, median)))
	}
	add("all", kept)
	var series []chart.Series
	for style, name := range placements {
		trials, points := where(kept, placed(name)), scatter(name, style)
		add(name, trials)
		for _, t := range trials {
			addPoint(&points, float64(t.P50), t.predicted())
		}
		series = append(series, points)
	}
	table.Charts = []reports.StudyChart{{Name: "predicted-against-measured", Chart: chart.Plot{
		Title: "Each trial that kept up", Series: withDiagonal(series...),
		X: chart.Axis{Title: "measured median (ms)", Log: true}, Y: chart.Axis{Title: "predicted median (ms)", Log: true},
	}}}
	return table
}

func saturation(trials []trial) reports.StudyTable {
	outcome := func(label string, keptUp bool) reports.StudyRow {
		predicted := each(where(trials, func(t trial) bool { return t.keptUp() == keptUp }), trial.predicted)
		return row(label, count(predicted, finite), count(predicted, infinite))
	}
	return reports.StudyTable{
		Title: "Saturation", Corner: "Trials that", Columns: []string{"Predicted to keep up", "Predicted to saturate"},
		Rows: []reports.StudyRow{outcome("kept up", true), outcome("could not keep up", false)},
	}
}
