package study

import (
	"context"
	"fmt"
	"math/rand/v2"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
)

func children(ctx context.Context, l *lab) (reports.Study, error) {
	settings := usual(generate.Graphs(5)...)
	n := len(settings)
	settings = append(settings, varied(settings, "children", func(p *planner.Problem, _ *rand.Rand) { p.Quality.Children = true })...)
	samples, err := l.plan(ctx, settings, l.contenders...)
	if err != nil {
		return reports.Study{}, err
	}
	atSources, either := samples[:n], samples[n:]
	t := reports.StudyTable{
		Title:  "F when checks may move to the children's devices, over F when they may not",
		Corner: "Placement", Columns: []string{"Mean", "Better", "Same", "Worse", "Mean DQ ratio"},
		Note: "Over the eight graphs; better, same and worse are shares of the problems. The paper gives no figures, and found no difference. " +
			"A plan can come out worse, since other scores lead an algorithm along another path.",
	}
	plot := sortedPlot("Checks on the children's devices", "F over that with checks at the sources")
	for _, name := range l.contenders {
		f := measured(objective, name, either...).over(measured(objective, name, atSources...))
		dq := measured(quality, name, either...).over(measured(quality, name, atSources...))
		t.Rows = append(t.Rows, row(name, f.mean(reports.Ratio), f.share(lower), f.share(same), f.share(higher), dq.mean(reports.Ratio)))
		plot.Series = append(plot.Series, f.curve(name, l.style(name)))
	}
	t.Charts = []reports.StudyChart{{Name: "f", Chart: plot}}
	return reports.Study{
		Lead: fmt.Sprintf("Letting checks move multiplies F by %v for equality, whose F stays the same on %v of the problems, and by %v for search.",
			t.Rows[0].Cells[0], t.Rows[0].Cells[2], t.Rows[1].Cells[0]),
		Tables: []reports.StudyTable{t},
	}, nil
}
