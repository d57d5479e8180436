package study

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/planner"
	"fogstorm/reports"
	"fogstorm/reports/chart"
)

// costErrors are the most by which a cost is wrong, with the mean relative error
// of F that the text of section 5.1.1 gives for the diamond.
var costErrors = []struct{ most, published float64 }{{0.1, 0.025}, {0.5, 0.107}}

// perturb scales each link's cost, in both directions alike, by a uniform draw
// from 1 - most to 1 + most. Alpha stays.
func perturb(p *planner.Problem, dice *rand.Rand, most float64) {
	for u := range p.Cost {
		for v := range u {
			p.Cost[u][v] = math.Round(1e4*p.Cost[u][v]*(1+most*(2*dice.Float64()-1))) / 1e4
			p.Cost[v][u] = p.Cost[u][v]
		}
	}
}

func wrongCosts(ctx context.Context, l *lab) (reports.Study, error) {
	const diamond = 1 // its place among the scalable graphs
	graphs := usual(scalable(10)...)
	believed := varied(graphs, "costs-0", nil)
	settings, labels := slices.Clone(believed), []string{"as told"}
	for _, e := range costErrors {
		wrong := varied(graphs, fmt.Sprint("costs-", 100*e.most), func(p *planner.Problem, dice *rand.Rand) { perturb(p, dice, e.most) })
		settings, labels = append(settings, wrong...), append(labels, fmt.Sprintf("±%g%%", 100*e.most))
	}
	for i := range settings {
		settings[i].told = &believed[i%len(believed)]
	}
	samples, err := l.plan(ctx, settings, union([]string{baseline}, l.contenders)...)
	if err != nil {
		return reports.Study{}, err
	}
	var rows []string
	n := len(believed)
	for i, s := range samples {
		rows = append(rows, s.graph.Name+", "+labels[i/n])
	}
	misses := grid("Mean relative error of the estimated F", "Graph and costs", rows[n:], l.contenders, func(r, c int) reports.Estimate {
		actual, estimated := measured(objective, l.contenders[c], samples[n+r]), measured(objective, l.contenders[c], samples[r%n])
		e := actual.over(estimated).apply(func(ratio float64) float64 { return math.Abs(ratio - 1) }).mean(reports.Fraction)
		if r%n == diamond && l.contenders[c] == hybrid {
			e = beside(e, costErrors[r/n].published)
		}
		return e
	})
	misses.Note = "The error is |actual - estimated| / estimated. That of latency is the same, since costs do not change DQ."
	for k := range costErrors {
		misses.Charts = append(misses.Charts, l.estimatedAndActual(samples[diamond], samples[(k+1)*n+diamond], labels[k+1]))
	}
	gains := grid("Mean actual F over the equal split's", "Graph and costs", rows, l.contenders, func(r, c int) reports.Estimate {
		return normalised(l.contenders[c], samples[r])
	})
	worst := misses.Rows[len(misses.Rows)-n+diamond].Cells
	return reports.Study{
		Lead: fmt.Sprintf("With each cost off by up to half, the estimated F of the diamond is off by %v for equality and by %v for search.",
			worst[0], worst[1]),
		Tables: []reports.StudyTable{misses, gains},
	}, nil
}

func (l *lab) estimatedAndActual(believed, wrong *sample, label string) reports.StudyChart {
	plot := chart.Plot{Title: believed.graph.Name + ", costs " + label, X: chart.Axis{Title: "estimated F"}, Y: chart.Axis{Title: "actual F"}}
	var end float64
	for _, name := range l.contenders {
		series, actual := chart.Series{Name: name, Kind: chart.Scatter, Style: l.style(name)}, measured(objective, name, wrong)
		for i, estimated := range measured(objective, name, believed) {
			if series.Points = append(series.Points, chart.Point{X: estimated, Y: actual[i]}); estimated > end {
				end = estimated
			}
		}
		plot.Series = append(plot.Series, series)
	}
	plot.Series = append(plot.Series, chart.Series{Kind: chart.Guide, Points: []chart.Point{{}, {X: end, Y: end}}})
	return reports.StudyChart{Name: label, Chart: plot}
}
