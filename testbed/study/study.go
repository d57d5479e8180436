// Package study repeats the simulations in section 5.1 of the EQUALITY paper on random problems.
package study

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/run"
)

// The placements that the studies name.
const (
	baseline = "equal-split"
	hybrid   = "equality"
	search   = "search"
	optimal  = "optimal"
	whole    = "no-parallelism"
)

// steps are the paper's algorithms, in the order of its tables' columns.
var steps = []string{"lp", "spring", "latopt", "qualopt"}

// mostProblems bounds the memory that the results take.
const mostProblems = 10000

// A Study is one of the paper's simulations.
type Study struct {
	Name    string `json:"name"`
	Repeats string `json:"repeats"` // which part of the paper
	Asks    string `json:"asks"`
	run     func(context.Context, *simulator) reports.Study
}

// All returns the studies, in the order in which they run.
func All() []Study {
	return []Study{
		{"graphs", "Table 4, Figure 5", "each algorithm against the equal split, on eight graphs", graphs},
		{"alpha", "Table 5", "the same when a link costs twice as much to open", alpha},
		{"size", "Figure 6", "larger graphs", size},
		{"beta", "Table 6", "more or less weight on quality", beta},
		{"threshold", "Table 7", "how full a device is before qualopt relieves it", threshold},
		{"wrong-costs", "Figure 7", "plans made from costs that are wrong", wrongCosts},
		{"time", "Table 8", "how long planning takes", planningTime},
		{"optimum", "Figure 8", "the distance to the lowest latency there is", optimum},
		{"children", "Section 5.1.4", "checks on the devices of a source's children", children},
		{"no-parallelism", "Figures 9 and 10", "the best plan with one device for each operator", noParallelism},
	}
}

// Options are a run's settings.
type Options struct {
	Seed       uint64
	Problems   int     // for each graph and setting
	Effort     float64 // of search
	TimeLimit  time.Duration
	Placements []string // to score beside equality and search
	Dir        string   // the folder to fill
}

// A Run is one study, or all of them, ready to start.
type Run struct {
	studies []Study
	sim     *simulator
}

// Prepare checks a study's name, or "all", and the options.
func Prepare(name string, opts Options) (*Run, error) {
	r := &Run{sim: &simulator{Options: opts, contenders: []string{hybrid, search}, commands: map[string]string{}}}
	var errs []error
	var names []string
	for _, s := range All() {
		names = append(names, s.Name)
		if name == s.Name || name == "all" {
			r.studies = append(r.studies, s)
		}
	}
	if len(r.studies) == 0 {
		errs = append(errs, fmt.Errorf("unknown study %q; use %s, all, storm or quality-overhead", name, strings.Join(names, ", ")))
	}
	if opts.Problems < 1 || opts.Problems > mostProblems {
		errs = append(errs, fmt.Errorf("--problems is %d; it must be from 1 to %d", opts.Problems, mostProblems))
	}
	if !(opts.Effort > 0) || math.IsInf(opts.Effort, 0) {
		errs = append(errs, fmt.Errorf("--effort is %g; it must be a number above 0", opts.Effort))
	}
	if opts.TimeLimit <= 0 {
		errs = append(errs, fmt.Errorf("--time-limit is %v; it must be above 0", opts.TimeLimit))
	}
	for _, spec := range opts.Placements {
		errs = append(errs, r.sim.addContender(spec))
	}
	return r, errors.Join(errs...)
}

func (sim *simulator) addContender(spec string) error {
	p, err := placer.Parse(spec)
	if err != nil {
		return err
	}
	if command, known := sim.commands[p.Name]; known && command != p.Command {
		return fmt.Errorf("two programs are named %q; give each its own name", p.Name)
	}
	sim.commands[p.Name] = p.Command
	sim.contenders = union(sim.contenders, []string{p.Name})
	return nil
}

// Do runs the studies, and saves the findings after each. With an error it still returns the findings of those that were finished.
func (r *Run) Do(ctx context.Context, progress run.Progress) (*reports.Findings, error) {
	sim := r.sim
	sim.progress = progress
	found := &reports.Findings{
		Format: record.Format, Seed: sim.Seed, Problems: sim.Problems, Effort: sim.Effort, TimeLimit: sim.TimeLimit.Seconds(),
		Placements: append([]string{}, sim.Placements...),
	}
	for _, s := range r.studies {
		sim.study = s.Name
		sim.warnings = []string{}
		result := s.run(ctx, sim)
		if ctx.Err() != nil {
			return found, fmt.Errorf("interrupted during the study %q", s.Name)
		}
		if sim.err != nil {
			return found, sim.err
		}
		result.Name = s.Name
		result.Title = fmt.Sprintf("%s (%s): %s", s.Name, s.Repeats, s.Asks)
		result.Warnings = sim.warnings
		found.Studies = append(found.Studies, result)
		if err := found.Save(sim.Dir, sim.attempts()); err != nil {
			return found, err
		}
	}
	return found, sim.uselessPrograms()
}

// union returns the names of the lists, each once, in their order.
func union(lists ...[]string) (all []string) {
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}
