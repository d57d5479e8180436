package study

import (
	"context"
	"fmt"
	"math/rand/v2"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/record"
)

const optimal = "optimal"

func bound(a reports.Attempt) record.Figure { return a.Bound }

// optimum compares plans with the one of lowest latency, as the paper does. F is
// latency when beta is 0, so that plan is optimal's for the problem with beta 0.
func optimum(ctx context.Context, l *lab) (reports.Study, error) {
	chain := usual(generate.Sequential(3))
	plain, err := l.plan(ctx, chain, l.contenders...)
	if err != nil {
		return reports.Study{}, err
	}
	noBeta := varied(chain, "beta-0", func(p *planner.Problem, _ *rand.Rand) { p.Beta = 0 })
	fast, err := l.plan(ctx, noBeta, union(l.contenders, []string{optimal})...)
	if err != nil {
		return reports.Study{}, err
	}
	lowest, itsDQ := measured(latency, optimal, fast...), measured(quality, optimal, fast...)
	itsF := lowest.over(itsDQ.apply(func(dq float64) float64 { return 1 + dq })) // at the usual beta, 1

	distance := reports.StudyTable{
		Title:  "Against the plan of lowest latency, for 3 operators in a chain on 15 devices",
		Corner: "Placement", Columns: []string{"Mean latency", "Worst latency", "Within 10%", "Mean F", "Higher DQ"},
		Note: "Latency and F are over that plan's; the other columns are shares of the problems. " +
			"The placements minimise F, so they may give up latency for checks.",
	}
	aimed := reports.StudyTable{
		Title:  "Latency when beta is 0, so that each placement minimises latency alone",
		Corner: "Placement", Columns: []string{"Mean", "Worst", "Mean over the bound"},
		Note: "The first two columns are over optimal's latency. No plan is below its bound, so the true distance to the optimum is " +
			"at most the last column.",
	}
	latencies, objectives := sortedPlot("Figure 8: latency", "over the lowest latency"), sortedPlot("Figure 8: F", "over F of the fastest plan")
	for _, name := range l.contenders {
		slower, f := measured(latency, name, plain...).over(lowest), measured(objective, name, plain...).over(itsF)
		distance.Rows = append(distance.Rows, row(name, slower.mean(reports.Ratio), slower.largest(),
			slower.share(func(ratio float64) bool { return ratio <= 1.1 }), f.mean(reports.Ratio),
			measured(quality, name, plain...).over(itsDQ).share(higher)))
		latencies.Series = append(latencies.Series, slower.curve(name, l.style(name)))
		objectives.Series = append(objectives.Series, f.curve(name, l.style(name)))
	}
	for _, name := range union(l.contenders, []string{optimal}) {
		v := measured(latency, name, fast...)
		aimed.Rows = append(aimed.Rows, row(name, v.over(lowest).mean(reports.Ratio), v.over(lowest).largest(),
			v.over(measured(bound, optimal, fast...)).mean(reports.Ratio)))
	}
	cells := distance.Rows[0].Cells // the hybrid's, of which the text of section 5.1.3 tells
	cells[0].Published, cells[1].Published, cells[2].Published, cells[4].Published = 1.342, 2.51, 0.4, 0.44
	distance.Charts = []reports.StudyChart{{Name: "latency", Chart: latencies}, {Name: "f", Chart: objectives}}
	return reports.Study{
		Lead: fmt.Sprintf("Latency is %v times the lowest for equality and %v times for search; search with beta 0 reaches %v.",
			cells[0], distance.Rows[1].Cells[0], aimed.Rows[1].Cells[0]),
		Tables: []reports.StudyTable{distance, aimed},
	}, nil
}
