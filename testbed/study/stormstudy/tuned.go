package stormstudy

import (
	"fmt"
	"math"

	"fogstorm/reports"
)

// noise is the share by which two medians must differ to be told apart.
const noise = 0.05

// typicalDraw returns the median of default's predicted draws: infinite if half of them saturate.
func (r settingRun) typicalDraw() float64 {
	if draws := r.result(stock).Draws; draws != nil {
		return float64(draws.P50)
	}
	return math.NaN()
}

// overEquality returns tuned's median over equality's. It is infinite if tuned
// cannot keep up, and NaN if equality cannot, which is no win.
func (r settingRun) overEquality() float64 {
	if !finite(r.median(equality)) {
		return math.NaN()
	}
	return r.median(tuned) / r.median(equality)
}

// tunedStudy holds tuned against Storm's luck and against the paper's hybrid.
func tunedStudy(records []settingRun) reports.Study {
	table := reports.StudyTable{
		Title: "Median latency (ms) of tuned and of default's draws", Corner: "Setting",
		Columns: []string{"tuned", "Predicted draws", "Saturate", "Measured draws", "Best", "Beaten", "tuned / equality"},
		Note: "\"Predicted draws\" is the median over 100 orders of the supervisors, and \"Measured draws\" that over the repeats. " +
			"\"Beaten\" counts the measured draws that kept up and were slower than tuned.",
	}
	var beaten, draws int
	for _, r := range records {
		saturate := figure(reports.Count, math.NaN())
		if predicted := r.result(stock).Draws; predicted != nil {
			saturate = tally(predicted.Saturated, predicted.Of)
		}
		kept := where(r.trialMedians(stock), finite)
		slower := figure(reports.Count, math.NaN())
		if known(r.median(tuned)) {
			slower = count(kept, func(draw float64) bool { return draw > r.median(tuned) })
			beaten, draws = beaten+int(slower.Value), draws+slower.Problems
		}
		table.Rows = append(table.Rows, row(r.label(), r.medianCell(tuned), figure(reports.Milliseconds, r.typicalDraw()), saturate,
			r.medianCell(stock), statistic(reports.Milliseconds, kept, lowest), slower, figure(reports.Ratio, r.overEquality())))
	}

	measured := where(records, func(r settingRun) bool { return known(r.median(tuned)) })
	judged := where(measured, func(r settingRun) bool { return finite(r.typicalDraw()) })
	below := count(judged, func(r settingRun) bool { return r.median(tuned) < r.typicalDraw() })
	ratios := where(each(records, settingRun.overEquality), known)
	above, worst := count(ratios, func(ratio float64) bool { return ratio > 1+noise }), statistic(reports.Ratio, ratios, highest)
	summary := reports.StudyTable{Title: "In all", Corner: "tuned", Columns: []string{"Figure"}, Rows: []reports.StudyRow{
		row("settings below the median of default's predicted draws", below),
		row("settings apart, as that median saturates", count(measured, func(r settingRun) bool { return infinite(r.typicalDraw()) })),
		row("measured draws of default beaten", tally(beaten, draws)),
		row("settings more than 5% above equality", above),
		row("median over equality's: mean", statistic(reports.Ratio, ratios, mean)),
		row("median over equality's: worst", worst),
	}}
	return reports.Study{
		Name: "tuned", Title: "tuned against default and equality",
		Lead: fmt.Sprintf("tuned measured below the median of default's predicted draws in %s settings, and more than 5%% above equality in %s. "+
			"Its worst ratio to equality was %s.", below, above, worst),
		Tables: []reports.StudyTable{summary, table},
	}
}
