// Package overhead repeats Figure 1 of the EQUALITY paper on real Storm: what
// quality checks cost a reading, by the share that is checked. It is not a
// library: only fogstorm/planner keeps its API between releases.
package overhead

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/cluster"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// Name is the study's name on the command line.
const Name = "quality-overhead"

const (
	rate   = 500 // readings a second
	fields = 10  // of a reading, as in the paper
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
  - {name: sensors, at: machine, rate: %d/s, size: 200B, values: {%s}, faults: {missing: 3%%, stuck: 3%%, spiking: 3%%, late: 3%%, late_by: 1min}}
  - {name: sink, inputs: [sensors]}
quality: %s
`, rate, eachField("{mean: 50, spread: 3}"), s.quality)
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
	defer os.RemoveAll(plans) // each experiment keeps a copy
	// The shares are placements of one experiment, so that their repeats are interleaved.
	design := scenario.Run{Repeats: opts.Repeats, Duration: opts.Duration, Seed: opts.Seed}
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
	found := &reports.Findings{Format: record.Format, Seed: o.Seed, Overhead: &reports.Overhead{Rate: rate, Repeats: o.Repeats, Duration: o.Duration.Seconds()}}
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
