package study

import (
	"context"
	"fmt"

	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/chart"
)

func planningTime(ctx context.Context, l *lab) (reports.Study, error) {
	settings := usual(generate.Graphs(10)...)
	for _, n := range sizes {
		g := generate.Sequential(int(n))
		settings = append(settings, setting{name: fmt.Sprint(g.Name, "-on-", 10*n), graph: g, devices: 10 * int(n)})
	}
	placements := union(steps, l.contenders)
	samples, err := l.time(ctx, settings, placements...)
	if err != nil {
		return reports.Study{}, err
	}
	graphs, chains := samples[:len(table8)], samples[len(table8):]

	byGraph := grid("Median milliseconds to plan", "Graph", graphNames(graphs), placements, func(r, c int) reports.Estimate {
		e := measured(milliseconds, placements[c], graphs[r]).median(reports.Milliseconds)
		if c < len(steps) {
			e = beside(e, 1000*table8[r][c])
		}
		return e
	})
	byGraph.Note = "One problem at a time, on this machine; the paper's times are from an AMD FX-6300. Our latopt includes lp, and our qualopt " +
		"includes both, where the paper times each step alone. A program's time includes its start."
	byGraph.Charts = []reports.StudyChart{l.againstPublished(byGraph, "ms")}

	byLength := grid("Median milliseconds for a chain of n operators on 10n devices", "n", numberNames(sizes), placements, func(r, c int) reports.Estimate {
		e := measured(milliseconds, placements[c], chains[r]).median(reports.Milliseconds)
		if seconds, ok := chainSeconds[placements[c]]; ok {
			e = beside(e, 1000*seconds[r])
		}
		return e
	})
	byLength.Charts = []reports.StudyChart{l.chainChart(byLength)}

	longest := chains[len(chains)-1]
	return reports.Study{
		Lead: fmt.Sprintf("A chain of %d operators on %d devices takes equality %v ms and search %v ms; the paper's latOpt alone took %g s.",
			len(longest.graph.Inputs), longest.devices, measured(milliseconds, hybrid, longest).median(reports.Milliseconds),
			measured(milliseconds, search, longest).median(reports.Milliseconds), chainSeconds["latopt"][len(chains)-1]),
		Tables: []reports.StudyTable{byGraph, byLength},
	}, nil
}

func (l *lab) chainChart(t reports.StudyTable) reports.StudyChart {
	plot := chart.Plot{Title: t.Title, X: chart.Axis{Title: "n", Tight: true}, Y: chart.Axis{Title: "ms", Log: true}}
	for c, name := range t.Columns {
		ours, theirs := chart.Series{Name: name, Style: l.style(name)}, chart.Series{Name: name + ", paper", Kind: chart.Scatter, Style: l.style(name)}
		for r, n := range sizes {
			e := t.Rows[r].Cells[c]
			ours.Points, theirs.Points = append(ours.Points, point(n, e)), append(theirs.Points, chart.Point{X: n, Y: float64(e.Published)})
		}
		if plot.Series = append(plot.Series, ours); t.Rows[0].Cells[c].Published.Finite() {
			plot.Series = append(plot.Series, theirs)
		}
	}
	return reports.StudyChart{Name: "chains", Chart: plot}
}
