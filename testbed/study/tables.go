package study

import (
	"math"
	"slices"

	"fogstorm/reports"
	"fogstorm/reports/chart"
	"fogstorm/testbed/study/internal/figure"
)

// A measure reads one figure of an attempt. It is NaN if there was no plan.
type measure = func(reports.Attempt) float64

func objective(a reports.Attempt) float64 { return float64(a.F) }
func latency(a reports.Attempt) float64   { return float64(a.Latency) }
func quality(a reports.Attempt) float64   { return float64(a.DQ) }
func bound(a reports.Attempt) float64     { return float64(a.Bound) }

// measured returns a placement's figure on each problem of the samples.
func measured(m measure, placement string, samples ...*sample) figure.Values {
	return figure.Of(attemptsOf(placement, samples), m)
}

// relative returns one placement's figures over another's, problem by problem.
func relative(m measure, placement, to string, samples ...*sample) figure.Values {
	return over(measured(m, placement, samples...), measured(m, to, samples...))
}

// over divides problem by problem. Equal values give 1, even if they are 0. Any other divisor of 0 gives an infinite ratio.
func over(values, divisors figure.Values) figure.Values {
	ratios := slices.Repeat(figure.Values{1}, len(values))
	for i, x := range values {
		if x != divisors[i] {
			ratios[i] = x / divisors[i]
		}
	}
	return ratios
}

// tie is how near to 1 a ratio counts as no difference. A ratio of NaN is neither lower, higher nor the same.
const tie = 1e-6

func lower(ratio float64) bool  { return ratio < 1-tie }
func higher(ratio float64) bool { return ratio > 1+tie }
func same(ratio float64) bool   { return math.Abs(ratio-1) <= tie }

func mean(ratios figure.Values) reports.Estimate    { return ratios.SampleMean(reports.Ratio) }
func median(ratios figure.Values) reports.Estimate  { return ratios.SampleQuantile(0.5, reports.Ratio) }
func largest(ratios figure.Values) reports.Estimate { return ratios.Bounded().Max(reports.Ratio) }

// share is the fraction of all problems, those without a plan included, that pass the test.
func share[T any](problems []T, test func(T) bool) reports.Estimate {
	return figure.Of(problems, func(p T) float64 {
		if test(p) {
			return 1
		}
		return 0
	}).SampleMean(reports.Fraction)
}

// normalised is the paper's usual figure: the mean of F over the equal split's.
func normalised(placement string, samples ...*sample) reports.Estimate {
	return mean(relative(objective, placement, baseline, samples...))
}

func published(e reports.Estimate) float64 { return float64(e.Published) }

func column(t *figure.Table, c int) (cells []reports.Estimate) {
	for _, row := range t.Rows {
		cells = append(cells, row.Cells[c])
	}
	return cells
}

// style keeps a placement's look from chart to chart.
func (sim *simulator) style(placement string) int {
	return max(0, slices.Index(union(sim.contenders, steps), placement))
}

// sortedPlot returns a plot for curves of ratios, with a guide at 1.
func sortedPlot(title, ratio string) chart.Plot {
	return chart.Plot{
		Title: title, X: chart.Axis{Title: "% of problems, sorted"}, Y: chart.Axis{Title: ratio, Tight: true},
		Series: []chart.Series{{Kind: chart.Guide, Points: []chart.Point{{X: 0, Y: 1}, {X: 100, Y: 1}}}},
	}
}

// addCurve draws the values in ascending order. The curve ends early if problems are left out.
func addCurve(plot *chart.Plot, name string, style int, values figure.Values) {
	s := chart.Series{Name: name, Style: chart.Style(style)}
	for i, y := range values.Sorted() {
		s.Points = append(s.Points, chart.Point{X: 100 * float64(i+1) / float64(len(values)), Y: y})
	}
	plot.Series = append(plot.Series, s)
}

// drawAgainstPublished plots a table's estimates against the paper's, with a series for each column that has any.
func (sim *simulator) drawAgainstPublished(t *figure.Table, what string) {
	plot := chart.Plot{Title: t.Title, X: chart.Axis{Title: "the paper's " + what, Log: true}, Y: chart.Axis{Title: "our " + what, Log: true}}
	var all figure.Values
	for c, name := range t.Columns {
		cells := column(t, c)
		if theirs := figure.Of(cells, published); figure.Known(theirs[0]) {
			plot.Series = append(plot.Series, figure.Whiskers(name, chart.Scatter, sim.style(name), theirs, cells))
			all = append(all, theirs...)
		}
	}
	plot.Series = append(plot.Series, figure.Series("as published", chart.Guide, 0, all.Sorted(), all.Sorted()))
	t.Draw("against-published", plot)
}

// contest compares each other contender with the hybrid, problem by problem.
func (sim *simulator) contest(samples []*sample) *figure.Table {
	t := figure.NewTable("F over that of equality on the same problem", "Placement", "Mean", "Worst", "Better", "Same", "Worse", "No plan")
	t.Note = "The last four columns are shares of all the problems."
	plot := sortedPlot("F against equality's", "F over that of equality")
	for _, name := range sim.contenders[1:] {
		f := relative(objective, name, hybrid, samples...)
		t.Add(name, mean(f), largest(f), share(f, lower), share(f, same), share(f, higher), share(f, math.IsNaN))
		addCurve(&plot, name, sim.style(name), f)
	}
	t.Draw("against-equality", plot)
	return t
}
