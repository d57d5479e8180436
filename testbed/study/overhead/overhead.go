// Package overhead repeats Figure 1 of the EQUALITY paper on real Storm: what quality checks cost a reading, by the share that is checked.
package overhead

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
	"fogstorm/testbed/cluster"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/study/internal/figure"
)

// Name is the study's name on the command line.
const Name = "quality-overhead"

const (
	rate   = 500 // readings a second
	fields = 10  // of a reading, as in the paper
	faults = "missing: 3%, stuck: 3%, spiking: 3%, late: 3%, late_by: 1min"
)

// percents are the shares that are checked. The first is what the others are compared with.
var percents = []int{0, 50, 100}

// A suite is the checks of one experiment.
type suite struct{ name, quality string }

var suites = []suite{
	{"completeness", "{checks: [completeness]}"},
	{"all-five", "{checks: [completeness, range, timeliness, outliers, imputation], ranges: {" + eachField("[0, 100]") + "}, max_age: 10s}"},
}

func eachField(value string) string {
	var entries []string
	for i := range fields {
		entries = append(entries, fmt.Sprintf("v%d: %s", i+1, value))
	}
	return strings.Join(entries, ", ")
}

// scenario has no work of its own, so that a check costs what it really takes.
func (s suite) scenario() []byte {
	return fmt.Appendf(nil, `
devices: [{name: machine, cpu: 1, memory: 1GiB}]
operators:
  - {name: sensors, at: machine, rate: %d/s, size: 200B, values: {%s}, faults: {%s}}
  - {name: sink, inputs: [sensors]}
quality: %s
`, rate, eachField("{mean: 50, spread: 3}"), faults, s.quality)
}

// Options say how much to measure, and where to keep it.
type Options struct {
	Seed     uint64
	Repeats  int
	Duration time.Duration // of each trial's measuring
	Dir      string        // new or empty
}

// Defaults returns the options with which the study takes a few minutes.
func Defaults() Options { return Options{Seed: 1, Repeats: 3, Duration: 3 * time.Second} }

// A Run is the study, with an experiment for each suite.
type Run struct {
	opts        Options
	experiments []*run.Experiment
}

// Prepare checks the options and plans the experiments. It needs no Docker, and leaves no file.
func Prepare(ctx context.Context, opts Options) (*Run, error) {
	plans, err := os.MkdirTemp("", Name)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(plans) // Each experiment keeps a copy.
	// The shares are placements of one experiment, so that their repeats are interleaved.
	design := scenario.Run{Slowdown: 1, Repeats: opts.Repeats, Duration: opts.Duration, Seed: opts.Seed}
	for _, percent := range percents {
		file := filepath.Join(plans, fmt.Sprintf("check-%d.json", percent))
		plan := fmt.Appendf(nil, `{"shares": {"sink": {"machine": 1}}, "checked": {"sensors": {"machine": %g}}}`, float64(percent)/100)
		if err := os.WriteFile(file, plan, 0o644); err != nil {
			return nil, err
		}
		design.Placements = append(design.Placements, file)
	}
	if err := errors.Join(design.Check(), run.CheckFolder(opts.Dir)); err != nil {
		return nil, err
	}
	r := &Run{opts: opts}
	for _, suite := range suites {
		s, err := scenario.Parse(Name+".yaml", suite.scenario())
		if err != nil {
			return nil, err
		}
		s, err = s.With(design.Overrides())
		if err != nil {
			return nil, err
		}
		e, err := run.Prepare(ctx, s, run.Options{Dir: filepath.Join(opts.Dir, suite.name), Setting: suite.name})
		if err != nil {
			return nil, err
		}
		for i, percent := range percents {
			e.Rename(i, fmt.Sprint("check-", percent), fmt.Sprintf("the job with %d%% of its readings checked", percent))
		}
		r.experiments = append(r.experiments, e)
	}
	return r, nil
}

// Measure runs the trials, all on one cluster.
func (r *Run) Measure(ctx context.Context, progress run.Progress) error {
	return cluster.Emulate(ctx, progress, r.experiments...)
}

// Findings works out the findings from what has been measured, and saves them. Without a trial, they have no studies.
func (r *Run) Findings() (*reports.Findings, error) {
	o := r.opts
	size := &reports.Overhead{Rate: rate, Repeats: o.Repeats, Duration: o.Duration.Seconds()}
	found := &reports.Findings{Format: record.Format, Seed: o.Seed, Overhead: size}
	var runs []*analysis.Summary
	for _, e := range r.experiments {
		if len(e.Record.Trials) > 0 {
			runs = append(runs, analysis.Summarize(e.Record))
		}
	}
	if runs == nil {
		return found, nil
	}
	found.Studies = []reports.Study{study(runs)}
	return found, found.SaveWith(o.Dir, trialRows(runs))
}

// A measure is a figure of a trial, in ms.
type measure func(analysis.TrialResult) float64

func inSpout(t analysis.TrialResult) float64 {
	if i := slices.IndexFunc(t.Hops, func(h record.Hop) bool { return h.From == "" }); i >= 0 {
		return t.Hops[i].Operator
	}
	return math.NaN()
}

func throughJob(t analysis.TrialResult) float64 { return float64(t.P50) }

// byRepeat returns the figures of the trials that kept up.
func byRepeat(m measure, p analysis.Result) map[int]float64 {
	values := map[int]float64{}
	for _, t := range p.Trials {
		if t.Status == record.OK && figure.Finite(m(t)) {
			values[t.Repeat] = m(t)
		}
	}
	return values
}

func study(runs []*analysis.Summary) reports.Study {
	execute := times(runs, inSpout, "execute", "Mean time in the spout, ms a reading")
	execute.Note = "From when the spout takes a reading until it emits it, checked or not. It stands for the paper's execute latency."
	latency := times(runs, throughJob, "latency", "Median latency, ms")
	latency.Note = "From when a reading is due until it leaves the sink. " +
		"It stands for the paper's process latency; nothing is acknowledged here."
	s := figure.Study(lead(runs), execute, latency, caught(runs))
	s.Name = Name
	s.Title = Name + " (Figure 1): what checks cost, and what they catch"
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
		none := byRepeat(inSpout, run.Placements[0])
		var added figure.Values // in µs
		for repeat, with := range byRepeat(inSpout, run.Placements[len(percents)-1]) {
			if none[repeat] > 0 {
				added = append(added, 1000*(with-none[repeat]))
			}
		}
		student := distuv.StudentsT{Sigma: 1, Nu: float64(len(added) - 1)}
		switch cost := added.SampleMean(""); {
		case !run.Valid:
			costs = append(costs, run.Setting+" gives no answer, as its run is not valid")
		case len(added) > 1 && float64(cost.Value) > student.Quantile(0.975)*float64(cost.Error):
			costs = append(costs, fmt.Sprintf("%s adds %.0f±%.0f µs to a reading", run.Setting, cost.Value, cost.Error))
		default:
			costs = append(costs, "what "+run.Setting+" adds cannot be told from noise with so few repeats")
		}
	}
	return "With every reading checked, " + strings.Join(costs, "; ") + "."
}

// newTable returns a table with a column for each of the percents, which are also a run's placements.
func newTable(title, corner string) *figure.Table {
	t := figure.NewTable(title, corner)
	for _, percent := range percents {
		t.Columns = append(t.Columns, fmt.Sprintf("%d%% checked", percent))
	}
	return t
}

func times(runs []*analysis.Summary, m measure, chartName, title string) *figure.Table {
	t := newTable(title, "Checks")
	plot := chart.Plot{X: chart.Axis{Title: "readings checked (%)"}, Y: chart.Axis{Title: title, Span: []float64{0}}}
	xs := figure.Of(percents, func(percent int) float64 { return float64(percent) })
	for r, run := range runs {
		t.AddEach(run.Setting, func(c int) reports.Estimate {
			e := figure.Values(slices.Collect(maps.Values(byRepeat(m, run.Placements[c])))).SampleMean(reports.Milliseconds)
			e.LeftOut = run.Run.Repeats - e.Problems
			if e.Problems == 0 {
				e.Remark = string(run.Placements[c].Status)
			}
			return e
		})
		plot.Series = append(plot.Series, figure.Whiskers(run.Setting, chart.Line, r, xs, t.Rows[r].Cells))
	}
	t.Draw(chartName, plot)
	return t
}

func caught(runs []*analysis.Summary) *figure.Table {
	t := newTable("Share of the injected faults that was caught", "Checks and fault")
	t.Note = "Over all repeats, and of all faults: a reading that is not checked counts as a miss. " +
		"False alarms are findings in checked readings without a fault."
	for _, run := range runs {
		for _, fault := range model.FaultNames {
			t.AddEach(run.Setting+": "+fault, func(c int) reports.Estimate { return shareCaught(run.Placements[c].Quality, fault) })
		}
		t.AddEach(run.Setting+": false alarms", func(c int) reports.Estimate { return falseAlarms(run.Placements[c].Quality) })
	}
	return t
}

func shareCaught(q *analysis.Quality, fault string) reports.Estimate {
	if q != nil {
		if i := slices.IndexFunc(q.Faults, func(f analysis.FaultResult) bool { return f.Name == fault }); i >= 0 {
			return figure.AsShare(figure.Tally(q.Faults[i].Caught, q.Faults[i].Injected))
		}
	}
	return figure.Cell(reports.Fraction, math.NaN())
}

func falseAlarms(q *analysis.Quality) reports.Estimate {
	if q == nil {
		return figure.Cell(reports.Count, math.NaN())
	}
	alarms := 0
	for _, c := range q.Checks {
		if c.FalseAlarms != nil {
			alarms += *c.FalseAlarms
		}
	}
	return figure.Tally(alarms, q.Sound)
}

// trialRows returns the table of results.csv.
func trialRows(runs []*analysis.Summary) [][]string {
	rows := [][]string{{"checks", "checked_percent", "repeat", "status", "spout_ms", "p50_ms"}}
	for _, run := range runs {
		for i, p := range run.Placements {
			for _, t := range p.Trials {
				row := []string{run.Setting, strconv.Itoa(percents[i]), strconv.Itoa(t.Repeat), string(t.Status)}
				rows = append(rows, append(row, csvNumber(inSpout(t)), csvNumber(throughJob(t))))
			}
		}
	}
	return rows
}

func csvNumber(x float64) string {
	if !figure.Finite(x) {
		return ""
	}
	return fmt.Sprintf("%.6f", x)
}
