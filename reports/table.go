package reports

import (
	"fmt"
	"slices"
	"strconv"
)

// A table is text in rows; the first is the heading.
type table [][]string

// comparison returns the table of placements that every format leads with.
func (s *Summary) comparison() table {
	batched := slices.ContainsFunc(s.Run.Operators, func(o Operator) bool { return o.Batch > 1 })
	heading := []string{"placement", "median ms", "95% interval", "p99 ms"}
	if batched {
		heading = append(heading, "batch ms")
	}
	heading = append(heading, "lost", "checked")
	var baselines []string
	for _, p := range s.Placements {
		if p.Baseline && len(s.Placements) > 1 {
			baselines, heading = append(baselines, p.Name), append(heading, "gain over "+p.Name)
		}
	}

	rows := table{heading}
	for _, p := range s.Placements {
		row := []string{p.Name, p.medianText(), p.P50Interval.text(), p.p99Text()}
		if batched {
			row = append(row, p.BatchP50.millis())
		}
		row = append(row, p.lostText(), p.DQ.percent())
		for _, baseline := range baselines {
			row = append(row, p.gainText(baseline))
		}
		rows = append(rows, row)
	}
	return rows
}

func (r Result) medianText() string {
	if r.Status != OK {
		return string(r.Status)
	}
	return r.P50.millis()
}

func (r Result) p99Text() string {
	if r.P99Rough && r.P99.Finite() {
		return r.P99.millis() + " (rough)"
	}
	return r.P99.millis()
}

func (r Result) lostText() string {
	if r.Status == Void || r.Status == Failed {
		return "-"
	}
	return strconv.Itoa(r.Lost)
}

func (r Result) gainText(baseline string) string {
	for _, g := range r.Gains {
		if g.Over == baseline && g.Verdict == CannotTellApart {
			return fmt.Sprintf("%s (%s)", (100 * g.Gain).format("%+.0f%%"), g.Verdict)
		} else if g.Over == baseline {
			return (100 * g.Gain).format("%+.0f%%")
		}
	}
	return "-"
}

func (i *Interval) text() string {
	if i == nil {
		return "-"
	}
	return i[0].millis() + " to " + i[1].millis()
}
