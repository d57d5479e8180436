package reports

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
)

// writeCSV writes a row for each run and placement. A figure that is not known
// is an empty cell, and an infinite one is "inf".
func writeCSV(w io.Writer, runs []*Summary) error {
	heading := []string{
		"run", "scenario", "setting", "valid", "placement", "status",
		"mean_ms", "p50_ms", "p50_low_ms", "p50_high_ms", "p99_ms", "p99_low_ms", "p99_high_ms", "p99_rough",
		"batch_p50_ms", "samples", "lost", "dq", "planned_dq",
		"predicted_p50_ms", "p50_error", "predicted_p99_ms", "p99_error", "predicted_saturated",
		"draws_p50_ms", "draws_p50_low_ms", "draws_p50_high_ms", "draws_p99_ms", "draws_saturated",
	}
	paced := slices.ContainsFunc(runs, (*Summary).hasOwnSpouts)
	if paced {
		heading = append(heading, "spout_rate")
	}
	events, adapts := 0, false
	for _, s := range runs {
		events = max(events, len(s.Run.instants()))
		adapts = adapts || slices.ContainsFunc(s.Placements, func(p Result) bool { return p.Standby != nil || p.moves() > 0 })
	}
	for i := range events {
		for _, column := range eventColumns {
			heading = append(heading, "event"+strconv.Itoa(i+1)+"_"+column)
		}
	}
	if adapts {
		heading = append(heading, "moves", "standby_instances", "standby_workers", "standby_cpu", "standby_memory_mib")
	}
	over := baselines(runs...)
	for _, name := range over {
		heading = append(heading, "gain_over_"+name, "verdict_over_"+name)
	}
	rows := [][]string{append(heading, "caveats")}
	dirs := folders(runs)
	for i, s := range runs {
		placements := s.Placements
		if len(placements) == 0 { // the run still gets a row, for its caveats
			placements = []Result{result(s.Run, Placement{})}
		}
		for _, p := range placements {
			row := slices.Concat(
				[]string{cell(dirs[i]), cell(s.Scenario), cell(s.Setting), strconv.FormatBool(s.Valid), cell(p.Name), string(p.Status)},
				[]string{p.Mean.number(), p.P50.number()}, p.P50Interval.numbers(),
				[]string{p.P99.number()}, p.P99Interval.numbers(),
				[]string{strconv.FormatBool(p.P99Rough), p.BatchP50.number(), strconv.Itoa(p.Samples), strconv.Itoa(p.Lost)},
				[]string{p.DQ.number(), p.PlannedDQ.number()},
				[]string{p.PredictedP50.number(), p.P50Error.number(), p.PredictedP99.number(), p.P99Error.number()},
				[]string{cell(strings.Join(p.PredictedSaturated, "; "))}, p.Draws.numbers(),
			)
			if paced {
				row = append(row, p.spoutRate().number())
			}
			for i := range events {
				row = append(row, p.eventCells(i)...)
			}
			if adapts {
				row = append(append(row, strconv.Itoa(p.moves())), p.Standby.numbers()...)
			}
			for _, name := range over {
				g := p.gain(name)
				row = append(row, g.Gain.number(), string(g.Verdict))
			}
			rows = append(rows, append(row, cell(strings.Join(s.Caveats, ". "))))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// baselines returns the names of the placements that gains are quoted over.
func baselines(runs ...*Summary) []string {
	var names []string
	for _, s := range runs {
		for _, p := range s.Placements {
			if p.Baseline && len(s.Placements) > 1 && !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

// gain returns the gain over a baseline, which is unknown unless both have a median.
func (r Result) gain(baseline string) Gain {
	for _, g := range r.Gains {
		if g.Over == baseline {
			return g
		}
	}
	return Gain{Over: baseline, Gain: Unknown}
}

func (f Figure) number() string {
	switch {
	case f.infinite():
		return "inf"
	case !f.Finite():
		return ""
	}
	return strconv.FormatFloat(float64(f), 'f', 4, 64)
}

// numbers ends with the share of the draws that saturate.
func (d *Draws) numbers() []string {
	if d == nil {
		return make([]string, 5)
	}
	return []string{d.P50.number(), d.Low.number(), d.High.number(), d.P99.number(), (Figure(d.Saturated) / Figure(d.Of)).number()}
}

func (i *Interval) numbers() []string {
	if i == nil {
		return []string{"", ""}
	}
	return []string{i[0].number(), i[1].number()}
}
