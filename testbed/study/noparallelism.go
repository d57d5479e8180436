package study

import (
	"context"
	"errors"
	"fmt"
	"math"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
)

const whole = "no-parallelism"

// impossible is 1 for a proof that no plan without parallelism exists, and otherwise 0.
func impossible(a reports.Attempt) record.Figure {
	if errors.Is(a.Err, planner.ErrNeedsParallelism) {
		return 1
	}
	return 0
}

func noParallelism(ctx context.Context, l *lab) (reports.Study, error) {
	samples, err := l.plan(ctx, usual(generate.Graphs(5)...), union(l.contenders, []string{whole})...)
	if err != nil {
		return reports.Study{}, err
	}
	none := measured(impossible, whole, samples...).mean(reports.Fraction)
	outcomes := reports.StudyTable{
		Title:  "Figure 9: how the best plan without parallelism fares",
		Corner: "Against", Columns: []string{"None exists", "It is worse", "Same", "It is better"},
		Note: "Shares of the problems of all eight graphs; what is missing to 100% is failures. The paper found no such plan in most cases.",
	}
	margins := reports.StudyTable{
		Title:  "Figure 10: by how much the winner's F is lower",
		Corner: "Winner", Columns: []string{"Lower quartile", "Median", "Upper quartile"},
	}
	bars := chart.Bars{Title: "Figure 9: the best plan without parallelism", Axis: chart.Axis{Title: "% of problems"}, Parts: outcomes.Columns}
	plot := chart.Plot{Title: margins.Title, X: chart.Axis{Title: "% of its wins, sorted"}, Y: chart.Axis{Title: "% lower"}}
	for _, name := range l.contenders {
		f := relative(objective, whole, name, samples...)
		r := row(name, none, f.share(higher), f.share(same), f.share(lower))
		bar := chart.Bar{Label: "against " + name, Note: "better on " + r.Cells[3].String()}
		for _, e := range r.Cells {
			bar.Values = append(bar.Values, math.Floor(1e6*float64(e.Value))/1e4) // rounding must not carry the sum past 100
		}
		outcomes.Rows, bars.Bars = append(outcomes.Rows, r), append(bars.Bars, bar)

		for _, pair := range [][2]string{{name, whole}, {whole, name}} {
			label := pair[0] + " over " + pair[1]
			cut := relative(objective, pair[0], pair[1], samples...).where(lower).apply(func(ratio float64) float64 { return 1 - ratio })
			if len(cut) > 0 {
				plot.Series = append(plot.Series, cut.apply(func(x float64) float64 { return 100 * x }).curve(label, chart.Style(len(margins.Rows))))
			}
			margins.Rows = append(margins.Rows, row(label, cut.quantile(0.25, reports.Fraction), cut.median(reports.Fraction), cut.quantile(0.75, reports.Fraction)))
		}
	}
	// The hybrid's rows come first. The text of section 5.1.5 tells of them.
	outcomes.Rows[0].Cells[3].Published = 0.2
	for r, quartiles := range [][]record.Figure{{0.11, 0.18, 0.39}, {0.11, 0.27, 0.39}} {
		for c, published := range quartiles {
			margins.Rows[r].Cells[c].Published = published
		}
	}
	outcomes.Charts, margins.Charts = []reports.StudyChart{{Name: "outcomes", Chart: bars}}, []reports.StudyChart{{Name: "margins", Chart: plot}}
	return reports.Study{
		Lead: fmt.Sprintf("No plan without parallelism exists for %v of the problems. One beats equality on %v of all problems, and search on %v.",
			none, outcomes.Rows[0].Cells[3], outcomes.Rows[1].Cells[3]),
		Tables: []reports.StudyTable{outcomes, margins},
	}, nil
}
