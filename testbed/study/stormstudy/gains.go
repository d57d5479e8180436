package stormstudy

import (
	"fmt"
	"math"

	"fogstorm/reports"
	"fogstorm/reports/chart"
)

// measuredGain is NaN unless both placements kept up.
func (r settingRun) measuredGain(name, over string) float64 {
	if ours, theirs := r.median(name), r.median(over); finite(ours) && finite(theirs) {
		return gain(ours, theirs)
	}
	return math.NaN()
}

func measuredGains(records []settingRun, name, over string) []float64 {
	return each(records, func(r settingRun) float64 { return r.measuredGain(name, over) })
}

// A forecast is a way to tell a plan's gain over the equal split without running either.
type forecast func(r settingRun, name string) float64

func byObjective(r settingRun, name string) float64 {
	return gain(r.objective(name), r.objective(equalSplit))
}

func byPrediction(r settingRun, name string) float64 {
	return gain(float64(r.result(name).PredictedP50), float64(r.result(equalSplit).PredictedP50))
}

// misses returns, in points, how far the forecast is from each setting's measured gain.
func (f forecast) misses(records []settingRun, name string) []float64 {
	return each(records, func(r settingRun) float64 { return 100 * math.Abs(f(r, name)-r.measuredGain(name, equalSplit)) })
}

// gains sets the measured gains beside the forecasts and the paper's.
func gains(records []settingRun) reports.Study {
	meanMiss := func(f forecast) reports.Estimate { return statistic(reports.Points, f.misses(records, equality), mean) }
	return reports.Study{
		Name: "gains", Title: "Gains (Table 9)",
		Lead: fmt.Sprintf("The mean miss of equality's gain over the equal split, in points, is %s for the paper's F and %s for fogstorm's prediction. In Table 9 it is %s.",
			meanMiss(byObjective), meanMiss(byPrediction), statistic(reports.Points, publishedMisses(), mean)),
		Tables: []reports.StudyTable{overBaselines(records), gainsBySetting(records), forecastMisses(records)},
	}
}

func overBaselines(records []settingRun) reports.StudyTable {
	t := reports.StudyTable{
		Title: "Measured gains", Corner: "Placement",
		Columns: []string{"Faster", "Mean", "Where faster", "Best", "Worst", "Baseline behind", "Itself behind"},
		Note: "A gain is 1 - its median / the baseline's. The first five columns are over the settings in which both kept up; the paper's are over 15. " +
			"The last two count apart the settings in which one could not keep up; these are never wins.",
	}
	behind := func(name string) reports.Estimate {
		return count(where(each(records, func(r settingRun) float64 { return r.median(name) }), known), infinite)
	}
	none := math.NaN()
	published := map[string][]float64{
		equalSplit: {fasterThanSplit, meanOverSplit, meanOverSplit, bestOverSplit},
		oneWorker:  {fasterThanDefault, none, meanOverDefault, bestOverDefault},
	}
	for _, name := range []string{equality, tuned} {
		for _, baseline := range []string{equalSplit, oneWorker, stock} {
			gains := where(measuredGains(records, name, baseline), known)
			cells := []reports.Estimate{
				count(gains, positive), statistic(reports.Fraction, gains, mean), statistic(reports.Fraction, where(gains, positive), mean),
				statistic(reports.Fraction, gains, highest), statistic(reports.Fraction, gains, lowest), behind(baseline), behind(name),
			}
			if name == equality {
				for i, figure := range published[baseline] {
					cells[i] = beside(cells[i], figure)
				}
			}
			t.Rows = append(t.Rows, row(name+" over "+baseline, cells...))
		}
	}
	return t
}

func gainsBySetting(records []settingRun) reports.StudyTable {
	t := reports.StudyTable{
		Title: "Gain over the equal split", Corner: "Setting",
		Columns: []string{"equality: by F", "equality: predicted", "equality: measured", "tuned: predicted", "tuned: measured"},
		Note:    "The paper's figures are Table 9's estimated and actual gains for the setting of that number, which was another draw: compare the columns, not the rows.",
	}
	plot := chart.Plot{Title: "equality's gain over the equal split", X: chart.Axis{Title: "measured gain (%)"}, Y: chart.Axis{Title: "expected gain (%)"}}
	byF, predicted, paper := scatter("by F", 1), scatter("predicted", 0), scatter("the paper's Table 9", 2)
	for _, r := range records {
		predictedGain := func(name string) float64 {
			if !r.result(equalSplit).PredictedP50.Finite() { // no gain is quoted over what cannot keep up
				return math.NaN()
			}
			return byPrediction(r, name)
		}
		f, prediction, measured := byObjective(r, equality), predictedGain(equality), r.measuredGain(equality, equalSplit)
		t.Rows = append(t.Rows, row(r.label(),
			beside(figure(reports.Fraction, f), r.published().estimated/100), figure(reports.Fraction, prediction),
			beside(figure(reports.Fraction, measured), r.published().actual/100),
			figure(reports.Fraction, predictedGain(tuned)), figure(reports.Fraction, r.measuredGain(tuned, equalSplit))))
		addPoint(&byF, 100*measured, 100*f)
		addPoint(&predicted, 100*measured, 100*prediction)
	}
	for _, j := range jobs {
		for _, r := range table9[j.Name] {
			addPoint(&paper, r.actual, r.estimated)
		}
	}
	plot.Series = withDiagonal(paper, byF, predicted)
	t.Charts = []reports.StudyChart{{Name: "expected-against-measured", Chart: plot}}
	return t
}

func forecastMisses(records []settingRun) reports.StudyTable {
	summary := func(misses []float64) []reports.Estimate {
		return []reports.Estimate{statistic(reports.Points, misses, mean), statistic(reports.Points, misses, lowest), statistic(reports.Points, misses, highest)}
	}
	byF := summary(forecast(byObjective).misses(records, equality))
	for i, e := range summary(publishedMisses()) {
		byF[i] = beside(byF[i], float64(e.Value))
	}
	return reports.StudyTable{
		Title: "Miss of the gain over the equal split (points)", Corner: "Gain of", Columns: []string{"Mean", "Least", "Most"},
		Rows: []reports.StudyRow{
			row("equality, by F", byF...),
			row("equality, predicted", summary(forecast(byPrediction).misses(records, equality))...),
			row("tuned, predicted", summary(forecast(byPrediction).misses(records, tuned))...),
		},
	}
}
