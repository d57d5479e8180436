package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/reports"
	"fogstorm/reports/chart"
)

// grid returns a table whose cells are computed from their row's and column's numbers.
func grid(title, corner string, rows, columns []string, cell func(row, column int) reports.Estimate) reports.StudyTable {
	t := reports.StudyTable{Title: title, Corner: corner, Columns: columns}
	for r, label := range rows {
		cells := make([]reports.Estimate, len(columns))
		for c := range cells {
			cells[c] = cell(r, c)
		}
		t.Rows = append(t.Rows, reports.StudyRow{Label: label, Cells: cells})
	}
	return t
}

func row(label string, cells ...reports.Estimate) reports.StudyRow {
	return reports.StudyRow{Label: label, Cells: cells}
}

func graphNames(samples []*sample) []string {
	names := make([]string, len(samples))
	for i, s := range samples {
		names[i] = s.graph.Name
	}
	return names
}

func numberNames(numbers []float64) []string {
	names := make([]string, len(numbers))
	for i, x := range numbers {
		names[i] = fmt.Sprint(x)
	}
	return names
}

// normalised is the paper's usual figure: the mean of F over the equal split's.
func normalised(placement string, samples ...*sample) reports.Estimate {
	return relative(objective, placement, baseline, samples...).mean(reports.Ratio)
}

// contest compares each other contender with the hybrid, problem by problem.
func (l *lab) contest(samples []*sample) reports.StudyTable {
	t := reports.StudyTable{
		Title:  "F over that of equality on the same problem",
		Corner: "Placement", Columns: []string{"Mean", "Worst", "Better", "Same", "Worse", "No plan"},
		Note: "The last four columns are shares of all the problems.",
	}
	plot := sortedPlot("F against equality's", "F over that of equality")
	for _, name := range l.contenders[1:] {
		v := relative(objective, name, hybrid, samples...)
		t.Rows = append(t.Rows, row(name, v.mean(reports.Ratio), v.largest(), v.share(lower), v.share(same), v.share(higher), v.share(math.IsNaN)))
		plot.Series = append(plot.Series, v.curve(name, l.style(name)))
	}
	t.Charts = []reports.StudyChart{{Name: "against-equality", Chart: plot}}
	return t
}

// style keeps a placement's look from chart to chart.
func (l *lab) style(placement string) chart.Style {
	return chart.Style(max(0, slices.Index(union(l.contenders, steps), placement)))
}

// sortedPlot is a plot for curves of ratios, with a guide at 1.
func sortedPlot(title, ratio string) chart.Plot {
	return chart.Plot{
		Title: title, X: chart.Axis{Title: "% of problems, sorted"}, Y: chart.Axis{Title: ratio, Tight: true},
		Series: []chart.Series{{Kind: chart.Guide, Points: []chart.Point{{X: 0, Y: 1}, {X: 100, Y: 1}}}},
	}
}

// curve draws the values in ascending order. It ends early if problems are left out.
func (v values) curve(name string, style chart.Style) chart.Series {
	s := chart.Series{Name: name, Style: style}
	for i, y := range v.sorted() {
		s.Points = append(s.Points, chart.Point{X: 100 * float64(i+1) / float64(len(v)), Y: y})
	}
	return s
}

// point has a whisker of one standard error either way.
func point(x float64, e reports.Estimate) chart.Point {
	return chart.Point{X: x, Y: float64(e.Value), Low: float64(e.Value - e.Error), High: float64(e.Value + e.Error)}
}

// againstPublished plots a table's estimates against the paper's, a series for each column that has any.
func (l *lab) againstPublished(t reports.StudyTable, figure string) reports.StudyChart {
	plot := chart.Plot{Title: t.Title, X: chart.Axis{Title: "the paper's " + figure, Log: true}, Y: chart.Axis{Title: "our " + figure, Log: true}}
	equal := chart.Series{Name: "as published", Kind: chart.Guide}
	for c, name := range t.Columns {
		s := chart.Series{Name: name, Kind: chart.Scatter, Style: l.style(name)}
		for _, r := range t.Rows {
			if x := float64(r.Cells[c].Published); !math.IsNaN(x) {
				s.Points, equal.Points = append(s.Points, point(x, r.Cells[c])), append(equal.Points, chart.Point{X: x, Y: x})
			}
		}
		if len(s.Points) > 0 {
			plot.Series = append(plot.Series, s)
		}
	}
	slices.SortFunc(equal.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	plot.Series = append(plot.Series, equal)
	return reports.StudyChart{Name: "against-published", Chart: plot}
}
