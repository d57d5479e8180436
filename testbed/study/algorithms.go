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
	"fogstorm/reports/record"
	"fogstorm/testbed/study/internal/figure"
)

// The paper has five fixed graphs, followed by three that come in any size.
var (
	fixedNames    = []string{"A", "B", "C", "D", "E"}
	scalableNames = []string{"replicated", "diamond", "sequential"}
	sizes         = []float64{5, 10, 15}
)

func graphs(ctx context.Context, sim *simulator) reports.Study {
	samples := sim.plan(ctx, usual(generate.Graphs(5)...), []string{baseline}, steps, sim.contenders)
	return sim.algorithms(samples, table4, gainOverLP(samples[len(fixedNames):]), springWins(samples))
}

func alpha(ctx context.Context, sim *simulator) reports.Study {
	settings := varied(usual(generate.Graphs(5)...), "alpha-fifth", func(p *planner.Problem, _ *rand.Rand) { p.Alpha *= 2 })
	return sim.algorithms(sim.plan(ctx, settings, []string{baseline}, steps, sim.contenders), table5)
}

// algorithms repeats Table 4 or 5, and puts more tables after it.
func (sim *simulator) algorithms(samples []*sample, paper publishedTable, more ...*figure.Table) reports.Study {
	var tables []*figure.Table
	add := func(title string, m measure, theirs [8][8]float64) {
		for half, statistic := range []func(figure.Values) reports.Estimate{mean, median} {
			title := fmt.Sprintf("%s %s over the equal split's", []string{"Mean", "Median"}[half], title)
			t := figure.NewTable(title, "Graph", union(steps, sim.contenders)...)
			for r, s := range samples {
				t.AddEach(s.graph.Name, func(c int) reports.Estimate { return statistic(relative(m, t.Columns[c], baseline, s)) })
				t.Publish(r, theirs[r][half*len(steps):][:len(steps)]...)
			}
			tables = append(tables, t)
		}
	}
	add("F", objective, paper.f)
	add("DQ", quality, paper.dq)
	add("latency", latency, paper.latency)
	sim.drawAgainstPublished(tables[0], "ratio")
	theirs := 0.0
	for _, means := range paper.f {
		theirs += means[slices.Index(steps, "qualopt")] / float64(len(paper.f))
	}
	lead := fmt.Sprintf("Over all eight graphs, F as a part of the equal split's is %v for qualopt (the paper: %.3f), "+
		"%v for equality and %v for search.",
		normalised("qualopt", samples...), theirs, normalised(hybrid, samples...), normalised(search, samples...))
	return figure.Study(lead, append(slices.Insert(tables, 1, sim.contest(samples)), more...)...)
}

// gainOverLP repeats Figure 5, for the scalable graphs.
func gainOverLP(samples []*sample) *figure.Table {
	t := figure.NewTable("Figure 5: F of lp over that of equality, and of search", "Graph",
		"equality gains", "its mean", "its largest", "search gains", "its mean", "its largest")
	t.Note = "\"Gains\" is the share of problems with a lower F than lp's. " +
		"The paper has more than half, and for sequential more than two thirds. " +
		"It does not name the graphs of its 2.2 and 2.31; they stand here in the order of its tables."
	hybridPlot := sortedPlot("Figure 5: equality against lp", "F of lp over equality's")
	searchPlot := sortedPlot("search against lp", "F of lp over search's")
	for i, s := range samples {
		h, f := relative(objective, "lp", hybrid, s), relative(objective, "lp", search, s)
		t.Add(s.graph.Name, share(h, higher), mean(h), largest(h), share(f, higher), mean(f), largest(f))
		t.Rows[i].Cells[2].Published = []record.Figure{2.2, 2.31, 2.56}[i]
		addCurve(&hybridPlot, s.graph.Name, i, h)
		addCurve(&searchPlot, s.graph.Name, i, f)
	}
	// Each plot spans the other's values, so that both have one scale.
	hybridPlot.Y.Span = relative(objective, "lp", search, samples...)
	searchPlot.Y.Span = relative(objective, "lp", hybrid, samples...)
	t.Draw("equality-against-lp", hybridPlot)
	t.Draw("search-against-lp", searchPlot)
	return t
}

// springWins compares spring with qualopt, which is never worse than latopt or lp.
func springWins(samples []*sample) *figure.Table {
	t := figure.NewTable("When spring is the best of the paper's algorithms", "Graphs", "How often", "Mean factor", "Largest factor")
	t.Note = "The factor is F of qualopt over spring's. The paper does not say over which runs its figures are."
	factors := relative(objective, "qualopt", "spring", samples...)
	wins := figure.Where(factors, higher)
	t.Add("all eight", share(factors, higher), mean(wins), largest(wins))
	t.Publish(0, 0.059, 1.401, 3.64)
	return t
}

// A sweep plans some graphs at each level of one parameter.
type sweep struct {
	parameter string
	levels    []float64
	graphs    []string
	settings  func(level float64) []setting // returns one for each graph
	published [][]float64                   // the hybrid's figures by graph and level, for as many levels as the paper has
}

func size(ctx context.Context, sim *simulator) reports.Study {
	w := sweep{parameter: "n", levels: sizes, graphs: scalableNames, settings: func(n float64) []setting { return scalable(int(n)) }}
	for _, row := range table6[len(fixedNames):] {
		w.published = append(w.published, []float64{row[slices.Index(betas, 1)]})
	}
	s := w.run(ctx, sim)
	s.Tables[0].Note = "The paper's text says only that the ratio falls as n grows. Its figures for n = 5 are from Table 6, at beta 1. " +
		"The replicated graph has 5, 8 and 11 operators."
	return s
}

func beta(ctx context.Context, sim *simulator) reports.Study {
	settings := setTo(usual(generate.Graphs(5)...), "beta", 1, func(p *planner.Problem, level float64) { p.Beta = level })
	return sweep{"beta", betas, slices.Concat(fixedNames, scalableNames), settings, table6}.run(ctx, sim)
}

func threshold(ctx context.Context, sim *simulator) reports.Study {
	settings := setTo(scalable(5), "threshold", 0.9, func(p *planner.Problem, level float64) { p.Threshold = level })
	return sweep{"threshold", thresholds, scalableNames, settings, table7}.run(ctx, sim)
}

// setTo returns the settings of a sweep over one of the problem's parameters. At its usual level they are shared with other studies.
func setTo(settings []setting, parameter string, usualLevel float64, set func(*planner.Problem, float64)) func(float64) []setting {
	return func(level float64) []setting {
		if level == usualLevel {
			return settings
		}
		return varied(settings, fmt.Sprint(parameter, "-", level), func(p *planner.Problem, _ *rand.Rand) { set(p, level) })
	}
}

// run returns a table for each contender, and a chart for each graph.
func (w sweep) run(ctx context.Context, sim *simulator) reports.Study {
	var settings []setting
	var columns, changes []string
	for _, level := range w.levels {
		settings = append(settings, w.settings(level)...)
		columns = append(columns, fmt.Sprint(level))
	}
	byLevel := slices.Collect(slices.Chunk(sim.plan(ctx, settings, []string{baseline}, sim.contenders), len(w.graphs)))
	last := len(w.levels) - 1
	var tables []*figure.Table
	for _, name := range sim.contenders {
		t := figure.NewTable(fmt.Sprintf("Mean F of %s over the equal split's, by %s", name, w.parameter), "Graph", columns...)
		for g, graph := range w.graphs {
			t.AddEach(graph, func(level int) reports.Estimate { return normalised(name, byLevel[level][g]) })
		}
		tables = append(tables, t)
		changes = append(changes, fmt.Sprintf("from %v to %v for %s", normalised(name, byLevel[0]...), normalised(name, byLevel[last]...), name))
	}
	for g, graph := range w.graphs {
		tables[0].Publish(g, w.published[g]...)
		plot := chart.Plot{Title: graph, X: chart.Axis{Title: w.parameter, Tight: true}, Y: chart.Axis{Title: "mean F over the equal split's"}}
		for k, name := range sim.contenders {
			plot.Series = append(plot.Series, figure.Whiskers(name, chart.Line, sim.style(name), w.levels, tables[k].Rows[g].Cells))
		}
		plot.Series = append(plot.Series, figure.Series("paper", chart.Scatter, len(sim.contenders), w.levels, w.published[g]))
		tables[len(tables)-1].Draw(graph, plot)
	}
	return figure.Study(fmt.Sprintf("As %s goes from %g to %g, F as a part of the equal split's goes %s, over all these graphs.",
		w.parameter, w.levels[0], w.levels[last], strings.Join(changes, " and ")), tables...)
}

func planningTime(ctx context.Context, sim *simulator) reports.Study {
	settings := usual(generate.Graphs(10)...)
	for _, n := range sizes {
		g := generate.Sequential(int(n))
		settings = append(settings, setting{name: fmt.Sprint(g.Name, "-on-", 10*n), graph: g, devices: 10 * int(n)})
	}
	placements := union(steps, sim.contenders)
	samples := sim.fill(ctx, settings, placements, true)
	graphs, chains := samples[:len(table8)], samples[len(table8):]

	byGraph := figure.NewTable("Median milliseconds to plan", "Graph", placements...)
	byGraph.Note = "One problem at a time, on this machine; the paper's times are from an AMD FX-6300. " +
		"Our latopt includes lp, and our qualopt includes both, where the paper times each step alone. A program's time includes its start."
	for r, s := range graphs {
		byGraph.AddEach(s.graph.Name, func(c int) reports.Estimate { return medianTime(placements[c], s) })
		byGraph.Publish(r, figure.Values(table8[r]).Times(1000)...)
	}
	sim.drawAgainstPublished(byGraph, "ms")

	byLength := figure.NewTable("Median milliseconds for a chain of n operators on 10n devices", "n", placements...)
	for r, s := range chains {
		byLength.AddEach(fmt.Sprint(sizes[r]), func(c int) reports.Estimate { return medianTime(placements[c], s) })
	}
	plot := chart.Plot{Title: byLength.Title, X: chart.Axis{Title: "n", Tight: true}, Y: chart.Axis{Title: "ms", Log: true}}
	for c, name := range placements {
		plot.Series = append(plot.Series, figure.Whiskers(name, chart.Line, sim.style(name), sizes, column(byLength, c)))
		theirs := figure.Values(chainSeconds[name]).Times(1000)
		for r, ms := range theirs {
			byLength.Rows[r].Cells[c].Published = record.Figure(ms)
		}
		if len(theirs) > 0 {
			plot.Series = append(plot.Series, figure.Series(name+", paper", chart.Scatter, sim.style(name), sizes, theirs))
		}
	}
	byLength.Draw("chains", plot)

	last := len(chains) - 1
	lead := fmt.Sprintf("A chain of %g operators on %d devices takes equality %v ms and search %v ms; the paper's latOpt alone took %g s.",
		sizes[last], chains[last].devices, medianTime(hybrid, chains[last]), medianTime(search, chains[last]), chainSeconds["latopt"][last])
	return figure.Study(lead, byGraph, byLength)
}

// medianTime is over the problems for which the placement gave a plan.
func medianTime(placement string, s *sample) reports.Estimate {
	return measured(func(a reports.Attempt) float64 {
		if a.Err != nil {
			return math.NaN()
		}
		return 1000 * a.Seconds
	}, placement, s).SampleQuantile(0.5, reports.Milliseconds)
}
