package study

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/chart"
)

func graphs(ctx context.Context, l *lab) (reports.Study, error) {
	samples, err := l.plan(ctx, usual(generate.Graphs(5)...), union([]string{baseline}, steps, l.contenders)...)
	if err != nil {
		return reports.Study{}, err
	}
	s := l.algorithms(samples, table4)
	s.Tables = append(s.Tables, gainOverLP(samples[5:]), springWins(samples))
	return s, nil
}

func alpha(ctx context.Context, l *lab) (reports.Study, error) {
	settings := varied(usual(generate.Graphs(5)...), "alpha-fifth", func(p *planner.Problem, _ *rand.Rand) { p.Alpha *= 2 })
	samples, err := l.plan(ctx, settings, union([]string{baseline}, steps, l.contenders)...)
	if err != nil {
		return reports.Study{}, err
	}
	return l.algorithms(samples, table5), nil
}

// algorithms repeats Table 4 or 5.
func (l *lab) algorithms(samples []*sample, published publishedTable) reports.Study {
	placements := union(steps, l.contenders)
	var tables []reports.StudyTable
	for _, part := range []struct {
		name      string
		measure   measure
		published [8][8]float64
	}{{"F", objective, published.f}, {"DQ", quality, published.dq}, {"latency", latency, published.latency}} {
		for half, statistic := range []func(values, reports.Unit) reports.Estimate{values.mean, values.median} {
			title := fmt.Sprintf("%s %s over the equal split's", []string{"Mean", "Median"}[half], part.name)
			tables = append(tables, grid(title, "Graph", graphNames(samples), placements, func(r, c int) reports.Estimate {
				e := statistic(relative(part.measure, placements[c], baseline, samples[r]), reports.Ratio)
				if c < len(steps) {
					e = beside(e, part.published[r][half*len(steps)+c])
				}
				return e
			}))
		}
	}
	tables[0].Charts = []reports.StudyChart{l.againstPublished(tables[0], "ratio")}
	theirs := 0.0
	for _, means := range published.f {
		theirs += means[slices.Index(steps, "qualopt")] / float64(len(published.f))
	}
	return reports.Study{
		Lead: fmt.Sprintf("Over all eight graphs, F as a part of the equal split's is %v for qualopt (the paper: %.3f), %v for equality and %v for search.",
			normalised("qualopt", samples...), theirs, normalised(hybrid, samples...), normalised(search, samples...)),
		Tables: slices.Insert(tables, 1, l.contest(samples)),
	}
}

// gainOverLP repeats Figure 5, for the scalable graphs.
func gainOverLP(samples []*sample) reports.StudyTable {
	t := reports.StudyTable{
		Title:  "Figure 5: F of lp over that of equality, and of search",
		Corner: "Graph", Columns: []string{"equality gains", "its mean", "its largest", "search gains", "its mean", "its largest"},
		Note: "\"Gains\" is the share of problems with a lower F than lp's. The paper has more than half, and for sequential more than two thirds. " +
			"It does not name the graphs of its 2.2 and 2.31; they stand here in the order of its tables.",
	}
	plots := []chart.Plot{sortedPlot("Figure 5: equality against lp", "F of lp over equality's"), sortedPlot("search against lp", "F of lp over search's")}
	for i, s := range samples {
		r := row(s.graph.Name)
		for k, placement := range []string{hybrid, search} {
			factors := relative(objective, "lp", placement, s)
			r.Cells = append(r.Cells, factors.share(higher), factors.mean(reports.Ratio), factors.largest())
			plots[k].Series = append(plots[k].Series, factors.curve(s.graph.Name, chart.Style(i)))
			plots[1-k].Y.Span = append(plots[1-k].Y.Span, factors...) // one scale for both
		}
		r.Cells[2] = beside(r.Cells[2], []float64{2.2, 2.31, 2.56}[i])
		t.Rows = append(t.Rows, r)
	}
	t.Charts = []reports.StudyChart{{Name: "equality-against-lp", Chart: plots[0]}, {Name: "search-against-lp", Chart: plots[1]}}
	return t
}

// springWins compares spring with qualopt, which is never worse than latopt or lp.
func springWins(samples []*sample) reports.StudyTable {
	factors := relative(objective, "qualopt", "spring", samples...)
	wins := factors.where(higher)
	return reports.StudyTable{
		Title:  "When spring is the best of the paper's algorithms",
		Corner: "Graphs", Columns: []string{"How often", "Mean factor", "Largest factor"},
		Rows: []reports.StudyRow{row("all eight",
			beside(factors.share(higher), 0.059), beside(wins.mean(reports.Ratio), 1.401), beside(wins.largest(), 3.64))},
		Note: "The factor is F of qualopt over spring's. The paper does not say over which runs its figures are.",
	}
}
