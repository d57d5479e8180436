package study

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
	"fogstorm/testbed/study/internal/figure"
)

// costErrors are the most by which a cost is wrong, with the mean relative error of F that section 5.1.1 gives for the diamond.
var costErrors = []struct{ most, published float64 }{{0.1, 0.025}, {0.5, 0.107}}

// perturb scales each link's cost, in both directions alike, by a uniform draw from 1 - most to 1 + most. Alpha stays.
func perturb(p *planner.Problem, rng *rand.Rand, most float64) {
	for u := range p.Cost {
		for v := range u {
			p.Cost[u][v] = math.Round(1e4*p.Cost[u][v]*(1+most*(2*rng.Float64()-1))) / 1e4
			p.Cost[v][u] = p.Cost[u][v]
		}
	}
}

func wrongCosts(ctx context.Context, sim *simulator) reports.Study {
	believed := varied(scalable(10), "costs-0", nil)
	settings := slices.Clone(believed)
	labels := []string{"as told"}
	for _, e := range costErrors {
		change := func(p *planner.Problem, rng *rand.Rand) { perturb(p, rng, e.most) }
		settings = append(settings, varied(scalable(10), fmt.Sprint("costs-", 100*e.most), change)...)
		labels = append(labels, fmt.Sprintf("±%g%%", 100*e.most))
	}
	for i := range settings {
		settings[i].told = &believed[i%len(believed)]
	}
	byLevel := slices.Collect(slices.Chunk(sim.plan(ctx, settings, []string{baseline}, sim.contenders), len(believed)))

	misses := figure.NewTable("Mean relative error of the estimated F", "Graph and costs", sim.contenders...)
	misses.Note = "The error is |actual - estimated| / estimated. That of latency is the same, since costs do not change DQ."
	gains := figure.NewTable("Mean actual F over the equal split's", "Graph and costs", sim.contenders...)
	var diamond []reports.Estimate // at the last level
	for level, samples := range byLevel {
		for g, s := range samples {
			label := s.graph.Name + ", " + labels[level]
			gains.AddEach(label, func(c int) reports.Estimate { return normalised(sim.contenders[c], s) })
			if level == 0 {
				continue
			}
			misses.AddEach(label, func(c int) reports.Estimate {
				ratios := over(measured(objective, sim.contenders[c], s), measured(objective, sim.contenders[c], byLevel[0][g]))
				return figure.Of(ratios, func(ratio float64) float64 { return math.Abs(ratio - 1) }).SampleMean(reports.Fraction)
			})
			if scalableNames[g] == "diamond" {
				diamond = misses.Rows[len(misses.Rows)-1].Cells
				diamond[0].Published = record.Figure(costErrors[level-1].published)
				misses.Draw(labels[level], sim.estimatedAndActual(byLevel[0][g], s, labels[level]))
			}
		}
	}
	const lead = "With each cost off by up to half, the estimated F of the diamond is off by %v for equality and by %v for search."
	return figure.Study(fmt.Sprintf(lead, diamond[0], diamond[1]), misses, gains)
}

func (sim *simulator) estimatedAndActual(believed, wrong *sample, label string) chart.Plot {
	plot := chart.Plot{Title: believed.graph.Name + ", costs " + label, X: chart.Axis{Title: "estimated F"}, Y: chart.Axis{Title: "actual F"}}
	var end float64
	for _, name := range sim.contenders {
		estimated := measured(objective, name, believed)
		plot.Series = append(plot.Series, figure.Series(name, chart.Scatter, sim.style(name), estimated, measured(objective, name, wrong)))
		end = slices.Max(append(estimated.Sorted(), end))
	}
	plot.Series = append(plot.Series, chart.Series{Kind: chart.Guide, Points: []chart.Point{{}, {X: end, Y: end}}})
	return plot
}

// optimum compares plans with the one of lowest latency, as the paper does. F is
// latency when beta is 0, so that plan is optimal's for the problem with beta 0.
func optimum(ctx context.Context, sim *simulator) reports.Study {
	chain := usual(generate.Sequential(3))
	plain := sim.plan(ctx, chain, sim.contenders)
	withOptimal := union(sim.contenders, []string{optimal})
	fast := sim.plan(ctx, varied(chain, "beta-0", func(p *planner.Problem, _ *rand.Rand) { p.Beta = 0 }), withOptimal)
	lowest, itsDQ := measured(latency, optimal, fast...), measured(quality, optimal, fast...)
	itsF := over(lowest, figure.Of(itsDQ, func(dq float64) float64 { return 1 + dq })) // The usual beta is 1.

	distance := figure.NewTable("Against the plan of lowest latency, for 3 operators in a chain on 15 devices", "Placement",
		"Mean latency", "Worst latency", "Within 10%", "Mean F", "Higher DQ")
	distance.Note = "Latency and F are over that plan's; the other columns are shares of the problems. " +
		"The placements minimise F, so they may give up latency for checks."
	latencies := sortedPlot("Figure 8: latency", "over the lowest latency")
	objectives := sortedPlot("Figure 8: F", "over F of the fastest plan")
	for _, name := range sim.contenders {
		slower := over(measured(latency, name, plain...), lowest)
		f := over(measured(objective, name, plain...), itsF)
		near := share(slower, func(ratio float64) bool { return ratio <= 1.1 })
		distance.Add(name, mean(slower), largest(slower), near, mean(f), share(over(measured(quality, name, plain...), itsDQ), higher))
		addCurve(&latencies, name, sim.style(name), slower)
		addCurve(&objectives, name, sim.style(name), f)
	}
	distance.Publish(0, 1.342, 2.51, 0.4, math.NaN(), 0.44) // The text of section 5.1.3 gives these for the hybrid.
	distance.Draw("latency", latencies)
	distance.Draw("f", objectives)

	aimed := figure.NewTable("Latency when beta is 0, so that each placement minimises latency alone", "Placement",
		"Mean", "Worst", "Mean over the bound")
	aimed.Note = "The first two columns are over optimal's latency. No plan is below its bound, so the true distance to the optimum is " +
		"at most the last column."
	for _, name := range withOptimal {
		v := measured(latency, name, fast...)
		aimed.Add(name, mean(over(v, lowest)), largest(over(v, lowest)), mean(over(v, measured(bound, optimal, fast...))))
	}
	return figure.Study(fmt.Sprintf("Latency is %v times the lowest for equality and %v times for search; search with beta 0 reaches %v.",
		distance.Rows[0].Cells[0], distance.Rows[1].Cells[0], aimed.Rows[1].Cells[0]), distance, aimed)
}

func children(ctx context.Context, sim *simulator) reports.Study {
	settings := usual(generate.Graphs(5)...)
	movable := varied(settings, "children", func(p *planner.Problem, _ *rand.Rand) { p.Quality.Children = true })
	samples := sim.plan(ctx, slices.Concat(settings, movable), sim.contenders)
	atSources, either := samples[:len(settings)], samples[len(settings):]
	t := figure.NewTable("F when checks may move to the children's devices, over F when they may not", "Placement",
		"Mean", "Better", "Same", "Worse", "Mean DQ ratio")
	t.Note = "Over the eight graphs; better, same and worse are shares of the problems. The paper gives no figures, " +
		"and found no difference. A plan can come out worse, since other scores lead an algorithm along another path."
	plot := sortedPlot("Checks on the children's devices", "F over that with checks at the sources")
	for _, name := range sim.contenders {
		f := over(measured(objective, name, either...), measured(objective, name, atSources...))
		dq := over(measured(quality, name, either...), measured(quality, name, atSources...))
		t.Add(name, mean(f), share(f, lower), share(f, same), share(f, higher), mean(dq))
		addCurve(&plot, name, sim.style(name), f)
	}
	t.Draw("f", plot)
	const lead = "Letting checks move multiplies F by %v for equality, whose F stays the same on %v of the problems, and by %v for search."
	return figure.Study(fmt.Sprintf(lead, t.Rows[0].Cells[0], t.Rows[0].Cells[2], t.Rows[1].Cells[0]), t)
}

func noParallelism(ctx context.Context, sim *simulator) reports.Study {
	samples := sim.plan(ctx, usual(generate.Graphs(5)...), sim.contenders, []string{whole})
	none := share(attemptsOf(whole, samples), impossible)
	t := figure.NewTable("Figure 9: how the best plan without parallelism fares", "Against",
		"None exists", "It is worse", "Same", "It is better")
	t.Note = "Shares of the problems of all eight graphs; what is missing to 100% is failures. The paper found no such plan in most cases."
	bars := chart.Bars{Title: "Figure 9: the best plan without parallelism", Axis: chart.Axis{Title: "% of problems"}, Parts: t.Columns}
	// The percentages are rounded down, as their sum must not pass 100.
	percent := func(e reports.Estimate) float64 { return math.Floor(1e6*float64(e.Value)) / 1e4 }
	for r, name := range sim.contenders {
		f := relative(objective, whole, name, samples...)
		better := share(f, lower)
		t.Add(name, none, share(f, higher), share(f, same), better)
		bar := chart.Bar{Label: "against " + name, Note: "better on " + better.String(), Values: figure.Of(t.Rows[r].Cells, percent)}
		bars.Bars = append(bars.Bars, bar)
	}
	t.Rows[0].Cells[3].Published = 0.2 // The text of section 5.1.5 gives this for the hybrid.
	t.Draw("outcomes", bars)
	const lead = "No plan without parallelism exists for %v of the problems. One beats equality on %v of all problems, and search on %v."
	return figure.Study(fmt.Sprintf(lead, none, t.Rows[0].Cells[3], t.Rows[1].Cells[3]), t, sim.winningMargins(samples))
}

// winningMargins compares each contender with the best plan without parallelism, both ways round.
func (sim *simulator) winningMargins(samples []*sample) *figure.Table {
	t := figure.NewTable("Figure 10: by how much the winner's F is lower", "Winner", "Lower quartile", "Median", "Upper quartile")
	plot := chart.Plot{Title: t.Title, X: chart.Axis{Title: "% of its wins, sorted"}, Y: chart.Axis{Title: "% lower"}}
	add := func(winner, loser string) {
		wins := figure.Where(relative(objective, winner, loser, samples...), lower)
		margins := figure.Of(wins, func(ratio float64) float64 { return 1 - ratio })
		if len(margins) > 0 {
			addCurve(&plot, winner+" over "+loser, len(t.Rows), margins.Times(100))
		}
		t.AddEach(winner+" over "+loser, func(c int) reports.Estimate { return margins.SampleQuantile(float64(c+1)/4, reports.Fraction) })
	}
	for _, name := range sim.contenders {
		add(name, whole)
		add(whole, name)
	}
	t.Publish(0, 0.11, 0.18, 0.39) // The text of section 5.1.5 gives these two rows for the hybrid.
	t.Publish(1, 0.11, 0.27, 0.39)
	t.Draw("margins", plot)
	return t
}
