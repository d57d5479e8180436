package overhead

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
)

// A measure is a figure of a trial, in ms.
type measure struct {
	name, title, note string
	of                func(analysis.TrialResult) float64
}

var (
	inSpout = measure{
		"execute", "Mean time in the spout, ms a reading",
		"From when the spout takes a reading until it emits it, checked or not. It stands for the paper's execute latency.",
		func(t analysis.TrialResult) float64 {
			if i := slices.IndexFunc(t.Hops, func(h record.Hop) bool { return h.From == "" }); i >= 0 {
				return t.Hops[i].Operator
			}
			return math.NaN()
		},
	}
	throughJob = measure{
		"latency", "Median latency, ms",
		"From when a reading is due until it leaves the sink. It stands for the paper's process latency; nothing is acknowledged here.",
		func(t analysis.TrialResult) float64 { return float64(t.P50) },
	}
)

func study(runs []*analysis.Summary) reports.Study {
	s := reports.Study{
		Name: Name, Title: Name + " (Figure 1): what checks cost, and what they catch", Lead: lead(runs), Warnings: []string{},
		Tables: []reports.StudyTable{inSpout.table(runs), throughJob.table(runs), caught(runs)},
	}
	if len(runs) < len(suites) {
		s.Warnings = append(s.Warnings, fmt.Sprintf("The study is not finished: %d of %d sets of checks have a trial.", len(runs), len(suites)))
	}
	for _, run := range runs {
		if !run.Valid {
			s.Warnings = append(s.Warnings, run.Setting+" is not valid: "+strings.Join(run.Faults, "; ")+".")
		}
	}
	return s
}

// lead gives the cost of a check where its 95% interval, from the differences within each repeat, is above zero.
func lead(runs []*analysis.Summary) string {
	var costs []string
	for _, run := range runs {
		none, all := inSpout.byRepeat(run.Placements[0]), inSpout.byRepeat(run.Placements[len(percents)-1])
		var added []float64
		for repeat := 1; repeat <= run.Run.Repeats; repeat++ {
			if with, ok := all[repeat]; ok && none[repeat] > 0 {
				added = append(added, 1000*(with-none[repeat]))
			}
		}
		switch cost := estimate(added); {
		case !run.Valid:
			costs = append(costs, run.Setting+" gives no answer, as its run is not valid")
		case len(added) > 1 && float64(cost.Value) > studentsT(len(added))*float64(cost.Error):
			costs = append(costs, fmt.Sprintf("%s adds %.0f±%.0f µs to a reading", run.Setting, cost.Value, cost.Error))
		default:
			costs = append(costs, "what "+run.Setting+" adds cannot be told from noise with so few repeats")
		}
	}
	return "With every reading checked, " + strings.Join(costs, "; ") + "."
}

func studentsT(values int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(values - 1)}.Quantile(0.975)
}

// byRepeat returns the figures of the trials that kept up.
func (m measure) byRepeat(p analysis.Result) map[int]float64 {
	values := map[int]float64{}
	for _, t := range p.Trials {
		if value := m.of(t); t.Status == record.OK && record.Figure(value).Finite() {
			values[t.Repeat] = value
		}
	}
	return values
}

// estimate returns the values' mean, with its standard error.
func estimate(values []float64) reports.Estimate {
	slices.Sort(values) // for the same rounding in any order
	mean, deviation := stat.MeanStdDev(values, nil)
	return reports.Estimate{
		Value: record.Figure(mean), Error: record.Figure(stat.StdErr(deviation, float64(len(values)))),
		Published: record.Unknown, Unit: reports.Milliseconds, Problems: len(values),
	}
}

func columns() (names []string) {
	for _, percent := range percents {
		names = append(names, fmt.Sprintf("%d%% checked", percent))
	}
	return names
}

func (m measure) table(runs []*analysis.Summary) reports.StudyTable {
	table := reports.StudyTable{Title: m.title, Corner: "Checks", Columns: columns(), Note: m.note}
	plot := chart.Plot{X: chart.Axis{Title: "readings checked (%)"}, Y: chart.Axis{Title: m.title, Span: []float64{0}}}
	for style, run := range runs {
		row, series := reports.StudyRow{Label: run.Setting}, chart.Series{Name: run.Setting, Style: chart.Style(style)}
		for i, p := range run.Placements {
			e := estimate(slices.Collect(maps.Values(m.byRepeat(p))))
			if e.LeftOut = run.Run.Repeats - e.Problems; e.Problems == 0 {
				e.Remark = string(p.Status)
			}
			point := chart.Point{X: float64(percents[i]), Y: float64(e.Value)}
			if e.Error.Finite() {
				point.Low, point.High = float64(e.Value-e.Error), float64(e.Value+e.Error)
			}
			row.Cells, series.Points = append(row.Cells, e), append(series.Points, point)
		}
		table.Rows, plot.Series = append(table.Rows, row), append(plot.Series, series)
	}
	table.Charts = []reports.StudyChart{{Name: m.name, Chart: plot}}
	return table
}

func caught(runs []*analysis.Summary) reports.StudyTable {
	table := reports.StudyTable{
		Title: "Share of the injected faults that was caught", Corner: "Checks and fault", Columns: columns(),
		Note: "Over all repeats, and of all faults: a reading that is not checked counts as a miss. False alarms are findings in checked readings without a fault.",
	}
	for _, run := range runs {
		add := func(label string, count func(*analysis.Quality) (n, of int), unit reports.Unit) {
			row := reports.StudyRow{Label: run.Setting + ": " + label}
			for _, p := range run.Placements {
				e := reports.Estimate{Value: record.Unknown, Error: record.Unknown, Published: record.Unknown, Unit: unit}
				if p.Quality != nil {
					n, of := count(p.Quality)
					if e.Value, e.Problems = record.Figure(n), of; unit == reports.Fraction {
						e.Value /= record.Figure(of)
					}
				}
				row.Cells = append(row.Cells, e)
			}
			table.Rows = append(table.Rows, row)
		}
		for _, fault := range model.FaultNames {
			add(fault, func(q *analysis.Quality) (n, of int) {
				if i := slices.IndexFunc(q.Faults, func(f analysis.FaultResult) bool { return f.Name == fault }); i >= 0 {
					return q.Faults[i].Caught, q.Faults[i].Injected
				}
				return 0, 0
			}, reports.Fraction)
		}
		add("false alarms", func(q *analysis.Quality) (n, of int) {
			for _, c := range q.Checks {
				if c.FalseAlarms != nil {
					n += *c.FalseAlarms
				}
			}
			return n, q.Sound
		}, reports.Count)
	}
	return table
}

// trialRows returns the table of results.csv.
func trialRows(runs []*analysis.Summary) [][]string {
	rows := [][]string{{"checks", "checked_percent", "repeat", "status", "spout_ms", "p50_ms"}}
	for _, run := range runs {
		for i, p := range run.Placements {
			for _, t := range p.Trials {
				row := []string{run.Setting, strconv.Itoa(percents[i]), strconv.Itoa(t.Repeat), string(t.Status)}
				for _, m := range []measure{inSpout, throughJob} {
					if row = append(row, ""); record.Figure(m.of(t)).Finite() {
						row[len(row)-1] = fmt.Sprintf("%.6f", m.of(t))
					}
				}
				rows = append(rows, row)
			}
		}
	}
	return rows
}
