package reports

import (
	"cmp"
	"fmt"

	"fogstorm/reports/chart"
	"fogstorm/reports/internal/document"
)

var hopParts = []string{"link", "queue", "operator"}

func (h Hop) name() string { return cmp.Or(h.From, "(sensor)") + " → " + cmp.Or(h.To, "(delivery)") }

func (h Hop) total() float64 { return h.Link + h.Queue + h.Operator }

// allHops returns the sum of a placement's hops.
func (r Result) allHops() (sum Hop) {
	for _, h := range r.Hops {
		sum.Link, sum.Queue, sum.Operator = sum.Link+h.Link, sum.Queue+h.Queue, sum.Operator+h.Operator
	}
	return sum
}

func (h Hop) bar(label string) chart.Bar {
	return chart.Bar{
		Label: label, Values: []float64{h.Link, h.Queue, h.Operator},
		Note: fmt.Sprintf("%.1f + %.1f + %.1f", h.Link, h.Queue, h.Operator),
	}
}

func (h Hop) cells(label, share string) []document.Cell {
	return document.Cells(label, share, Figure(h.Link).millis(), Figure(h.Queue).millis(), Figure(h.Operator).millis(), Figure(h.total()).millis())
}

// hopSection shows what the mean latency is made of.
func (s *Summary) hopSection() document.Section {
	section := document.Section{Title: "Where the time goes"}
	longest := 0.0
	for _, p := range s.Placements {
		for _, h := range p.Hops {
			longest = max(longest, h.total())
		}
	}
	totals := chart.Bars{Axis: chart.Axis{Title: "mean latency (ms)"}, Parts: hopParts}
	byHop := document.Block{Heading: "Hop by hop", Only: document.WithCharts}
	var tables []document.Block
	for _, p := range s.Placements {
		if len(p.Hops) == 0 {
			continue
		}
		all := p.allHops()
		total := all.bar(p.Name)
		total.Note += fmt.Sprintf(" = %.1f", all.total())
		totals.Bars = append(totals.Bars, total)

		bars := chart.Bars{Title: p.Name, Axis: chart.Axis{Title: "part of the mean latency (ms)", Span: []float64{longest}}, Parts: hopParts}
		table := &document.Table{Heading: []string{"hop", "readings", "link ms", "queue ms", "operator ms", "total ms"}, Labels: 1}
		for _, h := range p.Hops {
			bars.Bars = append(bars.Bars, h.bar(h.name()))
			table.Add(h.cells(h.name(), Figure(h.Share).percent())...)
		}
		table.Add(all.cells("mean latency", "")...)
		byHop.Panels = append(byHop.Panels, document.Panel{Chart: bars})
		tables = append(tables, document.Block{Heading: p.Name, Table: table, Only: document.WithoutCharts})
	}
	if len(tables) > 0 {
		section.Blocks = append([]document.Block{{
			Text: "Each reading is followed along the path of its last result: over a link, through the next operator's queue, and in that " +
				"operator, pauses under the CPU cap included. The parts add up to the mean latency of the readings that gave a result, " +
				"in the trials that kept up. A hop that only some readings took counts by their share.",
			Chart: totals,
		}, byHop}, tables...)
	}
	return section
}
