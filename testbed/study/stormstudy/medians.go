package stormstudy

import (
	"fmt"
	"strings"

	"fogstorm/reports"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
)

const cannotKeepUp = "cannot keep up"

// medians is the paper's Figure 12. Its lead is the whole study's.
func medians(records []settingRun) reports.Study {
	table := reports.StudyTable{
		Title: "Median latency (ms)", Corner: "Setting", Columns: placements,
		Note: "Each is the median of the trials' medians. A placement cannot keep up if half of its trials or more could not.",
	}
	for _, r := range records {
		var cells []reports.Estimate
		for _, name := range placements {
			cells = append(cells, r.medianCell(name))
		}
		table.Rows = append(table.Rows, row(r.label(), cells...))
		table.Charts = append(table.Charts, reports.StudyChart{Name: r.name, Chart: r.bars()})
	}
	return reports.Study{Name: "medians", Title: "Medians (Figure 12)", Lead: headline(records), Tables: []reports.StudyTable{table}}
}

func headline(records []settingRun) string {
	var parts []string
	for _, name := range []string{equality, tuned} {
		if gains := where(measuredGains(records, name, equalSplit), known); len(gains) > 0 {
			parts = append(parts, fmt.Sprintf("The median of %s was below the equal split's in %s settings in which both kept up, with a mean gain of %s.",
				name, count(gains, positive), statistic(reports.Fraction, gains, mean)))
		}
	}
	if len(parts) == 0 {
		return "There is no setting yet in which the equal split and a plan both kept up."
	}
	return strings.Join(parts, " ") + fmt.Sprintf(" The paper reports %.0f%% for equality.", 100*meanOverSplit)
}

func (r settingRun) medianCell(name string) reports.Estimate {
	p, e := r.result(name), figure(reports.Milliseconds, r.median(name))
	switch {
	case infinite(r.median(name)):
		e.Remark = cannotKeepUp
	case len(p.Trials) == 0:
		e.Remark = "not run"
	case p.Status != record.OK:
		e.Remark = string(p.Status)
	}
	return e
}

func (r settingRun) bars() chart.Bars {
	bars := chart.Bars{Title: r.label(), Axis: chart.Axis{Title: "median (ms); a ring is one repeat"}}
	for style, name := range placements {
		cell := r.medianCell(name)
		bar := chart.Bar{Label: name, Note: cell.String(), Style: chart.Style(style)}
		if cell.Value.Finite() {
			bar.Values = []float64{float64(cell.Value)}
			bar.Marks = where(r.trialMedians(name), finite)
		}
		bars.Bars = append(bars.Bars, bar)
	}
	return bars
}

// trialMedians returns those of a placement's trials; one that could not keep up has an infinite one.
func (r settingRun) trialMedians(name string) []float64 {
	return each(where(trialsOf(r), placed(name)), func(t trial) float64 { return float64(t.P50) })
}
