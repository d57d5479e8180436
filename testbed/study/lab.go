package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/planner"
	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/testbed/placer"
)

// The placements that the studies name.
const (
	baseline = "equal-split"
	hybrid   = "equality"
	search   = "search"
)

// steps are the paper's algorithms, in the order of its tables' columns.
var steps = []string{"lp", "spring", "latopt", "qualopt"}

// quietTime is the longest that progress stays silent while problems are being finished.
const quietTime = 15 * time.Second

// A lab plans the problems that studies ask for, and keeps the results for later studies.
type lab struct {
	Options
	contenders []string          // the hybrid, search and the user's placements
	commands   map[string]string // of the user's programs, by name
	samples    []*sample
	progress   Progress
	study      string   // that is running
	warnings   []string // of that study
	plans      sync.Map // of the problems that were told in place of others, by name and placement
}

// A sample is a setting, and what placements made of its problems.
type sample struct {
	setting
	placements []string
	attempts   map[string][]reports.Attempt // by placement and problem
}

func newLab(opts Options) *lab {
	return &lab{Options: opts, contenders: []string{hybrid, search}, commands: map[string]string{}}
}

// plan returns a sample for each setting with the placements' attempts, made on all cores.
func (l *lab) plan(ctx context.Context, settings []setting, placements ...string) ([]*sample, error) {
	return l.fill(ctx, settings, union(placements), false)
}

// time is plan for attempts whose times count: they are made afresh, one after the other.
func (l *lab) time(ctx context.Context, settings []setting, placements ...string) ([]*sample, error) {
	return l.fill(ctx, settings, union(placements), true)
}

func (l *lab) fill(outer context.Context, settings []setting, placements []string, timed bool) ([]*sample, error) {
	work, ctx := errgroup.WithContext(outer)
	if work.SetLimit(runtime.GOMAXPROCS(0)); timed {
		work.SetLimit(1)
	}
	var samples []*sample
	for k, set := range settings {
		s, err := l.sample(ctx, set)
		if err != nil {
			return nil, errors.Join(work.Wait(), err)
		}
		samples = append(samples, s)
		due := s.open(placements, l.Problems, timed)
		var said time.Time
		for i := 0; i < l.Problems && len(due) > 0 && ctx.Err() == nil; i++ {
			if l.progress.Trials(k*l.Problems+i, len(settings)*l.Problems); time.Since(said) > quietTime {
				l.progress.Step(fmt.Sprintf("%s: %s, problem %d of %d", l.study, s.name, i+1, l.Problems))
				said = time.Now()
			}
			work.Go(func() error { return l.solve(ctx, s, i, due) })
		}
	}
	if err := cmp.Or(work.Wait(), outer.Err()); err != nil {
		return nil, err
	}
	for _, placement := range placements {
		l.warn(samples, placement)
	}
	return samples, nil
}

// sample returns the setting's sample. The problems of a new one are saved.
func (l *lab) sample(ctx context.Context, set setting) (*sample, error) {
	if i := slices.IndexFunc(l.samples, func(s *sample) bool { return s.name == set.name }); i >= 0 {
		return l.samples[i], nil
	}
	s := &sample{setting: set, attempts: map[string][]reports.Attempt{}}
	l.samples = append(l.samples, s)
	return s, l.saveProblems(ctx, set)
}

// open makes room for the placements' attempts, and returns the placements whose attempts are due.
func (s *sample) open(placements []string, problems int, afresh bool) (due []string) {
	for _, name := range placements {
		if afresh || s.attempts[name] == nil {
			s.attempts[name], due = make([]reports.Attempt, problems), append(due, name)
		}
	}
	s.placements = union(s.placements, due)
	return due
}

// solve gives a sample's problem number i to each placement.
func (l *lab) solve(ctx context.Context, s *sample, i int, placements []string) error {
	actual, err := s.problem(l.Seed, i)
	told := actual
	if err == nil && s.told != nil {
		told, err = s.told.problem(l.Seed, i)
	}
	if err != nil {
		return err
	}
	for _, name := range placements {
		if s.attempts[name][i] = l.attempt(ctx, name, told, actual); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// attempt plans one problem, and scores the plan on another or the same.
func (l *lab) attempt(ctx context.Context, placement string, told, actual *planner.Problem) reports.Attempt {
	start := time.Now()
	place := func() (planner.Result, error) {
		return placer.Placer{Name: placement, Command: l.commands[placement]}.Place(ctx, told,
			planner.Options{Seed: l.Seed, Effort: l.Effort, TimeLimit: l.TimeLimit})
	}
	if told != actual { // every score must be of the same plan, even from a program that is random
		once, _ := l.plans.LoadOrStore([2]string{told.Name, placement}, sync.OnceValues(place))
		place = once.(func() (planner.Result, error))
	}
	r, err := place()
	a := reports.Attempt{
		Problem: actual.Name, Placement: placement, Seconds: time.Since(start).Seconds(), TimedOut: r.TimedOut,
		F: record.Unknown, Latency: record.Unknown, DQ: record.Unknown, Bound: record.Unknown,
	}
	if told != actual {
		if a.PlannedFor = told.Name; err == nil {
			r, err = actual.Score(r.Shares)
		}
	}
	if a.Err = err; err == nil {
		a.F, a.Latency, a.DQ = record.Figure(r.F), record.Figure(r.Latency), record.Figure(r.DQ)
	}
	if r.Bound != nil {
		a.Bound = record.Figure(*r.Bound)
	}
	return a
}

// warn tells of the problems on which a placement failed or ran out of time.
func (l *lab) warn(samples []*sample, placement string) {
	var failed []reports.Attempt
	late, all := 0, len(samples)*l.Problems
	for _, s := range samples {
		for _, a := range s.attempts[placement] {
			if a.TimedOut {
				late++
			}
			if a.Err != nil && !errors.Is(a.Err, planner.ErrNeedsParallelism) { // which is an answer
				failed = append(failed, a)
			}
		}
	}
	known := len(l.warnings)
	if len(failed) > 0 {
		l.warnings = append(l.warnings, fmt.Sprintf("%s failed on %d of %d problems; results.csv has each cause. The first, on %s: %.300s",
			placement, len(failed), all, failed[0].Problem, failed[0].Err))
	}
	if late > 0 {
		l.warnings = append(l.warnings, fmt.Sprintf("%s reached its time limit of %v on %d of %d problems. "+
			"Its plans for those are not proven best, and may differ from run to run.", placement, l.TimeLimit, late, all))
	}
	for _, warning := range l.warnings[known:] {
		l.progress.Note(warning)
	}
}

// attempts returns all that were made, in an order that repeats.
func (l *lab) attempts() []reports.Attempt {
	var all []reports.Attempt
	for _, s := range l.samples {
		for i := range l.Problems {
			for _, name := range s.placements {
				all = append(all, s.attempts[name][i])
			}
		}
	}
	return all
}

// uselessPrograms returns an error for each of the user's programs that never gave a plan.
func (l *lab) uselessPrograms() error {
	attempts := l.attempts()
	var errs []error
	for _, name := range l.contenders {
		planned := func(a reports.Attempt) bool { return a.Placement == name && a.Err == nil }
		if l.commands[name] != "" && !slices.ContainsFunc(attempts, planned) {
			errs = append(errs, fmt.Errorf("%s failed on every problem", name))
		}
	}
	return errors.Join(errs...)
}
