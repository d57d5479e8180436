package study

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/chart"
)

// A sweep plans some graphs at each level of one parameter.
type sweep struct {
	parameter string
	levels    []float64
	graphs    []string
	settings  func(level float64) []setting  // one for each graph
	published func(graph, level int) float64 // of the hybrid; NaN if the paper has none
}

var scalableNames = []string{"replicated", "diamond", "sequential"}

var sizes = []float64{5, 10, 15}

func size(ctx context.Context, l *lab) (reports.Study, error) {
	s, err := l.sweep(ctx, sweep{
		parameter: "n", levels: sizes, graphs: scalableNames,
		settings: func(n float64) []setting { return usual(scalable(int(n))...) },
		published: func(graph, level int) float64 {
			if level > 0 {
				return math.NaN()
			}
			return table6[5+graph][slices.Index(betas, 1)]
		},
	})
	if err == nil {
		s.Tables[0].Note = "The paper's text says only that the ratio falls as n grows. Its figures for n = 5 are from Table 6, at beta 1. " +
			"The replicated graph has 5, 8 and 11 operators."
	}
	return s, err
}

func beta(ctx context.Context, l *lab) (reports.Study, error) {
	return l.sweep(ctx, sweep{
		parameter: "beta", levels: betas, graphs: append([]string{"A", "B", "C", "D", "E"}, scalableNames...),
		settings:  setTo(generate.Graphs(5), "beta", 1, func(p *planner.Problem, level float64) { p.Beta = level }),
		published: func(graph, level int) float64 { return table6[graph][level] },
	})
}

func threshold(ctx context.Context, l *lab) (reports.Study, error) {
	return l.sweep(ctx, sweep{
		parameter: "threshold", levels: thresholds, graphs: scalableNames,
		settings:  setTo(scalable(5), "threshold", 0.9, func(p *planner.Problem, level float64) { p.Threshold = level }),
		published: func(graph, level int) float64 { return table7[graph][level] },
	})
}

// setTo returns the settings of a sweep over one of the problem's parameters.
func setTo(graphs []generate.Graph, parameter string, usualLevel float64, set func(*planner.Problem, float64)) func(float64) []setting {
	return func(level float64) []setting {
		if level == usualLevel {
			return usual(graphs...)
		}
		return varied(usual(graphs...), fmt.Sprint(parameter, "-", level), func(p *planner.Problem, _ *rand.Rand) { set(p, level) })
	}
}

// sweep returns a table for each contender, and a chart for each graph.
func (l *lab) sweep(ctx context.Context, w sweep) (reports.Study, error) {
	var settings []setting
	for _, level := range w.levels {
		settings = append(settings, w.settings(level)...)
	}
	samples, err := l.plan(ctx, settings, union([]string{baseline}, l.contenders)...)
	if err != nil {
		return reports.Study{}, err
	}
	byLevel := slices.Collect(slices.Chunk(samples, len(w.graphs)))
	var s reports.Study
	var changes []string
	for _, name := range l.contenders {
		title := fmt.Sprintf("Mean F of %s over the equal split's, by %s", name, w.parameter)
		s.Tables = append(s.Tables, grid(title, "Graph", w.graphs, numberNames(w.levels), func(graph, level int) reports.Estimate {
			e := normalised(name, byLevel[level][graph])
			if name == hybrid {
				e = beside(e, w.published(graph, level))
			}
			return e
		}))
		changes = append(changes, fmt.Sprintf("from %v to %v for %s", normalised(name, byLevel[0]...), normalised(name, byLevel[len(byLevel)-1]...), name))
	}
	s.Lead = fmt.Sprintf("As %s goes from %g to %g, F as a part of the equal split's goes %s, over all these graphs.",
		w.parameter, w.levels[0], w.levels[len(w.levels)-1], strings.Join(changes, " and "))
	s.Tables[len(s.Tables)-1].Charts = l.sweepCharts(w, s.Tables)
	return s, nil
}

func (l *lab) sweepCharts(w sweep, tables []reports.StudyTable) []reports.StudyChart {
	var charts []reports.StudyChart
	for graph, name := range w.graphs {
		plot := chart.Plot{Title: name, X: chart.Axis{Title: w.parameter, Tight: true}, Y: chart.Axis{Title: "mean F over the equal split's"}}
		paper := chart.Series{Name: "paper", Kind: chart.Scatter, Style: chart.Style(len(l.contenders))}
		for k, contender := range l.contenders {
			series := chart.Series{Name: contender, Style: l.style(contender)}
			for level, e := range tables[k].Rows[graph].Cells {
				if series.Points = append(series.Points, point(w.levels[level], e)); e.Published.Finite() {
					paper.Points = append(paper.Points, chart.Point{X: w.levels[level], Y: float64(e.Published)})
				}
			}
			plot.Series = append(plot.Series, series)
		}
		plot.Series = append(plot.Series, paper)
		charts = append(charts, reports.StudyChart{Name: name, Chart: plot})
	}
	return charts
}
