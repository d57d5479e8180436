package reports

import (
	"slices"
	"strconv"

	"fogstorm/reports/internal/document"
)

// A comparison is the table of placements that every format leads with.
type comparison struct {
	batched   bool
	baselines []string
}

func newComparison(runs ...*Summary) comparison {
	return comparison{batched: slices.ContainsFunc(runs, (*Summary).batched), baselines: baselines(runs...)}
}

func (s *Summary) batched() bool {
	return slices.ContainsFunc(s.Run.Operators, func(o Operator) bool { return o.Batch > 1 })
}

func (s *Summary) comparison() *document.Table {
	if len(s.Placements) == 0 {
		return nil
	}
	c := newComparison(s)
	table := &document.Table{Heading: c.heading(), Labels: 1}
	for _, p := range s.Placements {
		table.Add(c.row(p, s.Valid)...)
	}
	return table
}

func (c comparison) heading() []string {
	heading := []string{"placement", "median ms", "95% interval", "p99 ms"}
	if c.batched {
		heading = append(heading, "batch ms")
	}
	heading = append(heading, "lost", "checked")
	for _, name := range c.baselines {
		heading = append(heading, "gain over "+name)
	}
	return heading
}

// row quotes no gain from a run that is not valid.
func (c comparison) row(p Result, valid bool) []document.Cell {
	median, p99 := p.latencyCells(valid)
	row := []document.Cell{{Text: p.Name}, median, {Text: p.P50Interval.text()}, p99}
	if c.batched {
		row = append(row, document.Cell{Text: p.BatchP50.millis()})
	}
	row = append(row, document.Cells(p.lostText(), p.DQ.percent())...)
	for _, baseline := range c.baselines {
		g := p.gain(baseline)
		if !valid {
			g = Gain{Gain: Unknown}
		}
		row = append(row, g.cell())
	}
	return row
}

// latencyCells marks a p99 that is rough, and the median of a run that is not valid.
func (r Result) latencyCells(valid bool) (median, p99 document.Cell) {
	median.Text, p99.Text = r.medianText(), r.P99.millis()
	if !valid && r.P50.Finite() {
		median.Aside = "not valid"
	} else if r.Unsettled != "" {
		median.Aside = "not settled"
	}
	if r.P99Rough && r.P99.Finite() {
		p99.Aside = "rough"
	}
	return median, p99
}

func (r Result) medianText() string {
	switch {
	case len(r.Trials) == 0:
		return "no trial"
	case r.Status != OK:
		return string(r.Status)
	}
	return r.P50.millis()
}

func (r Result) lostText() string {
	if r.Status == Void || r.Status == Failed {
		return "-"
	}
	return strconv.Itoa(r.Lost)
}

func (i *Interval) text() string {
	if i == nil {
		return "-"
	}
	return i[0].millis() + " to " + i[1].millis()
}
