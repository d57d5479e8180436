package reports

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fogstorm/reports/analysis"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

// A csvField is one cell of a CSV row, with the heading of its column.
type csvField struct{ column, text string }

// writeCSV writes a row for each run and placement.
func writeCSV(w io.Writer, runs []*analysis.Summary) error {
	placements := lists.FlatMap(runs, func(s *analysis.Summary) []analysis.Result { return s.Placements })
	adapts := slices.ContainsFunc(placements, func(p analysis.Result) bool { return p.Standby != nil || p.Moves() > 0 })
	events := lists.Max(runs, func(s *analysis.Summary) int { return len(s.Run.JoinedEvents()) })
	paced, over, dirs := slices.ContainsFunc(runs, hasOwnSpouts), baselines(runs), folders(runs)

	var rows [][]csvField
	for i, s := range runs {
		placements := s.Placements
		if len(placements) == 0 { // the run still gets a row, for its caveats
			placements = []analysis.Result{analysis.ResultOf(s.Run, record.Placement{})}
		}
		for _, p := range placements {
			row := slices.Concat([]csvField{{"run", record.EscapeCell(dirs[i])}}, resultFields(s, p), drawFields(p.Draws))
			row = append(row, lists.If(paced, csvField{"spout_rate", number(spoutRate(p))})...)
			for event := range events {
				row = append(row, eventFields(p, event)...)
			}
			row = append(row, lists.If(adapts, standbyFields(p)...)...)
			for _, name := range over {
				g := gainOver(p, name)
				row = append(row, csvField{"gain_over_" + name, number(g.Gain)}, csvField{"verdict_over_" + name, string(g.Verdict)})
			}
			rows = append(rows, append(row, csvField{"caveats", record.EscapeCell(strings.Join(s.Caveats, ". "))}))
		}
	}
	lines := [][]string{lists.Map(rows[0], func(f csvField) string { return f.column })}
	for _, row := range rows {
		lines = append(lines, lists.Map(row, func(f csvField) string { return f.text }))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func resultFields(s *analysis.Summary, p analysis.Result) []csvField {
	none := &record.Interval{record.Unknown, record.Unknown}
	p50, p99 := cmp.Or(p.P50Interval, none), cmp.Or(p.P99Interval, none)
	return []csvField{
		{"scenario", record.EscapeCell(s.Scenario)}, {"setting", record.EscapeCell(s.Setting)}, {"valid", strconv.FormatBool(s.Valid)},
		{"placement", record.EscapeCell(p.Name)}, {"status", string(p.Status)}, {"mean_ms", number(p.Mean)},
		{"p50_ms", number(p.P50)}, {"p50_low_ms", number(p50[0])}, {"p50_high_ms", number(p50[1])},
		{"p99_ms", number(p.P99)}, {"p99_low_ms", number(p99[0])}, {"p99_high_ms", number(p99[1])},
		{"p99_rough", strconv.FormatBool(p.P99Rough)}, {"batch_p50_ms", number(p.BatchP50)},
		{"samples", strconv.Itoa(p.Samples)}, {"lost", strconv.Itoa(p.Lost)}, {"dq", number(p.DQ)}, {"planned_dq", number(p.PlannedDQ)},
		{"predicted_p50_ms", number(p.PredictedP50)}, {"p50_error", number(p.P50Error)},
		{"predicted_p99_ms", number(p.PredictedP99)}, {"p99_error", number(p.P99Error)},
		{"predicted_saturated", record.EscapeCell(strings.Join(p.PredictedSaturated, "; "))},
	}
}

func drawFields(d *record.Draws) []csvField {
	d = cmp.Or(d, &record.Draws{P50: record.Unknown, P99: record.Unknown, Low: record.Unknown, High: record.Unknown})
	return []csvField{
		{"draws_p50_ms", number(d.P50)}, {"draws_p50_low_ms", number(d.Low)}, {"draws_p50_high_ms", number(d.High)},
		{"draws_p99_ms", number(d.P99)}, {"draws_saturated", number(record.Figure(d.Saturated) / record.Figure(d.Of))},
	}
}

// eventFields are empty if the placement has no figures for that event.
func eventFields(p analysis.Result, event int) []csvField {
	var e analysis.EventResult
	known := event < len(p.Events)
	if known {
		e = p.Events[event]
	}
	return lists.Map([]csvField{
		{"after_s", number(record.Figure(e.After))}, {"text", record.EscapeCell(e.Text)}, {"before_p50_ms", number(e.BeforeP50)},
		{"during_p50_ms", number(e.DuringP50)}, {"after_p50_ms", number(e.AfterP50)}, {"target_ms", number(e.Target)},
		{"recovery", string(e.Recovery)}, {"recovery_s", number(e.Seconds)}, {"worst_recovery_s", number(e.WorstSeconds)},
		{"readings", strconv.Itoa(e.Readings)}, {"lost", strconv.Itoa(e.Lost)}, {"lost_at_sensor", strconv.Itoa(e.LostAtSensor)},
		{"checked", number(e.Checked)},
	}, func(f csvField) csvField {
		return csvField{fmt.Sprintf("event%d_%s", event+1, f.column), words.If(known, f.text)}
	})
}

func standbyFields(p analysis.Result) []csvField {
	s := cmp.Or(p.Standby, &analysis.Standby{})
	return []csvField{
		{"moves", strconv.Itoa(p.Moves())},
		{"standby_instances", strconv.Itoa(s.Instances)}, {"standby_workers", strconv.Itoa(len(s.Workers))},
		{"standby_cpu", number(lists.Sum(s.Workers, func(w analysis.StandbyWorker) record.Figure { return w.CPU }))},
		{"standby_memory_mib", number(lists.Sum(s.Workers, func(w analysis.StandbyWorker) record.Figure { return w.MemoryMiB }))},
	}
}

// spoutRate returns what the job's own spouts emitted together, in tuples a second.
func spoutRate(p analysis.Result) record.Figure {
	if p.Paces == nil {
		return record.Unknown
	}
	return lists.Sum(slices.Collect(maps.Values(p.Paces)), func(pace analysis.Pace) record.Figure { return record.Figure(pace.Rate) })
}

// number prints an unknown figure as "", and an infinite one as "inf".
func number(f record.Figure) string {
	if f.Infinite() {
		return "inf"
	}
	return words.If(f.Finite(), f.Text("%.4f"))
}
