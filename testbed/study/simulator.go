package study

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/run"
	"fogstorm/testbed/study/internal/figure"
)

// quietTime is the longest that progress stays silent while problems are being finished.
const quietTime = 15 * time.Second

// A setting is a kind of random problem. Those of one graph and fleet size start
// from the same draws, so that a difference between them is due to their change.
type setting struct {
	name    string // tells settings apart, and is part of a file's name
	graph   generate.Graph
	devices int
	change  func(*planner.Problem, *rand.Rand) // nil for the paper's usual problem
	// told is what the placements are given instead, if not nil. Their plans are still scored on this setting.
	told *setting
}

// usual returns the settings of the paper's Table 4, which have five devices for each operator.
func usual(graphs ...generate.Graph) (settings []setting) {
	for _, g := range graphs {
		settings = append(settings, setting{name: g.Name, graph: g, devices: 5 * len(g.Inputs)})
	}
	return settings
}

// scalable returns the usual settings of the graphs that come in any size.
func scalable(n int) []setting {
	return usual(generate.Replicated(n), generate.Diamond(n), generate.Sequential(n))
}

// varied returns usual settings with a change.
func varied(settings []setting, name string, change func(*planner.Problem, *rand.Rand)) (changed []setting) {
	for _, s := range settings {
		changed = append(changed, setting{name: s.name + "-" + name, graph: s.graph, devices: s.devices, change: change})
	}
	return changed
}

// problem draws the setting's problem number i, which does not depend on how many are drawn.
func (s setting) problem(seed uint64, i int) (*planner.Problem, error) {
	name := fmt.Sprintf("%s-%03d", s.name, i+1)
	hash := fnv.New64a()
	fmt.Fprintln(hash, seed, s.graph.Name, s.devices, i)
	rng := rand.New(rand.NewPCG(hash.Sum64(), 1))
	p, err := generate.Problem(s.graph, s.devices, rng.Uint64())
	if err != nil { // Very rarely, one of the smallest fleets cannot hold the job.
		p, err = generate.Problem(s.graph, s.devices, rng.Uint64())
	}
	if err != nil {
		return nil, fmt.Errorf("drawing %s: %w", name, err)
	}
	p.Name = name
	if s.change != nil {
		s.change(p, rng)
	}
	return p, nil
}

// A sample is a setting, and what placements made of its problems.
type sample struct {
	setting
	placements []string
	attempts   map[string][]reports.Attempt // by placement and problem
}

// A simulator plans the problems that studies ask for, and keeps the results for later studies.
type simulator struct {
	Options
	contenders []string          // the hybrid, search and the user's placements, in that order
	commands   map[string]string // of the user's programs, by name
	samples    []*sample
	progress   run.Progress
	study      string   // the one that is running
	warnings   []string // of that study
	plans      sync.Map // of the problems that were told in place of others, by name and placement
	// err is the first failure. From then on attempts stay empty, and the running study's result is dropped.
	err error
}

// plan returns a sample for each setting, with the placements' attempts. Those are made on all cores.
func (sim *simulator) plan(ctx context.Context, settings []setting, placements ...[]string) []*sample {
	return sim.fill(ctx, settings, union(placements...), false)
}

// fill makes the attempts that the settings lack. If they are timed, it makes all of them anew, one after the other.
func (sim *simulator) fill(outer context.Context, settings []setting, placements []string, timed bool) (samples []*sample) {
	work, ctx := errgroup.WithContext(outer)
	work.SetLimit(runtime.GOMAXPROCS(0))
	if timed {
		work.SetLimit(1)
	}
	for k, set := range settings {
		s := sim.sample(ctx, set)
		samples = append(samples, s)
		due := figure.Where(placements, func(name string) bool { return timed || s.attempts[name] == nil })
		for _, name := range due {
			s.attempts[name] = make([]reports.Attempt, sim.Problems)
		}
		s.placements = union(s.placements, due)
		var said time.Time
		for i := 0; i < sim.Problems && len(due) > 0 && cmp.Or(sim.err, ctx.Err()) == nil; i++ {
			sim.progress.Trials(k*sim.Problems+i, len(settings)*sim.Problems)
			if time.Since(said) > quietTime {
				sim.progress.Step(fmt.Sprintf("%s: %s, problem %d of %d", sim.study, s.name, i+1, sim.Problems))
				said = time.Now()
			}
			work.Go(func() error { return sim.solve(ctx, s, i, due) })
		}
	}
	sim.err = cmp.Or(work.Wait(), sim.err, outer.Err())
	if sim.err == nil {
		sim.warn(samples, placements)
	}
	return samples
}

// sample returns the setting's sample. It saves the problems of a new one.
func (sim *simulator) sample(ctx context.Context, set setting) *sample {
	if i := slices.IndexFunc(sim.samples, func(s *sample) bool { return s.name == set.name }); i >= 0 {
		return sim.samples[i]
	}
	s := &sample{setting: set, attempts: map[string][]reports.Attempt{}}
	sim.samples = append(sim.samples, s)
	if sim.err == nil {
		sim.err = sim.saveProblems(ctx, set)
	}
	return s
}

// saveProblems writes a setting's problems into the run's folder, one a line.
func (sim *simulator) saveProblems(ctx context.Context, s setting) (err error) {
	dir := filepath.Join(sim.Dir, "problems")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, s.name+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	defer func() { err = errors.Join(err, out.Flush(), file.Close()) }()
	for i := 0; i < sim.Problems && ctx.Err() == nil; i++ {
		p, err := s.problem(sim.Seed, i)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(out).Encode(p); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// solve gives a sample's problem number i to each placement.
func (sim *simulator) solve(ctx context.Context, s *sample, i int, placements []string) error {
	actual, err := s.problem(sim.Seed, i)
	told := actual
	if err == nil && s.told != nil {
		told, err = s.told.problem(sim.Seed, i)
	}
	for _, name := range placements {
		if err == nil && ctx.Err() == nil {
			s.attempts[name][i] = sim.attempt(ctx, name, told, actual)
		}
	}
	return err
}

// attempt plans the problem that is told, and scores the plan on the actual one.
func (sim *simulator) attempt(ctx context.Context, placement string, told, actual *planner.Problem) reports.Attempt {
	start := time.Now()
	place := func() (planner.Result, error) {
		return placer.Placer{Name: placement, Command: sim.commands[placement]}.Place(ctx, told,
			planner.Options{Seed: sim.Seed, Effort: sim.Effort, TimeLimit: sim.TimeLimit})
	}
	if told != actual { // Every score must be of the same plan, even from a program that is random.
		once, _ := sim.plans.LoadOrStore([2]string{told.Name, placement}, sync.OnceValues(place))
		place = once.(func() (planner.Result, error))
	}
	r, err := place()
	a := reports.Attempt{
		Problem: actual.Name, Placement: placement, Seconds: time.Since(start).Seconds(), TimedOut: r.TimedOut, Err: err,
		F: record.Unknown, Latency: record.Unknown, DQ: record.Unknown, Bound: record.Unknown,
	}
	if told != actual {
		a.PlannedFor = told.Name
		if err == nil {
			r, a.Err = actual.Score(r.Shares)
		}
	}
	if a.Err == nil {
		a.F, a.Latency, a.DQ = record.Figure(r.F), record.Figure(r.Latency), record.Figure(r.DQ)
	}
	if r.Bound != nil {
		a.Bound = record.Figure(*r.Bound)
	}
	return a
}

// warn tells of the problems on which a placement failed or ran out of time. A proof that parallelism is needed is no failure.
func (sim *simulator) warn(samples []*sample, placements []string) {
	warn := func(format string, args ...any) {
		warning := fmt.Sprintf(format, args...)
		sim.warnings = append(sim.warnings, warning)
		sim.progress.Note(warning)
	}
	for _, name := range placements {
		all := attemptsOf(name, samples)
		failed := figure.Where(all, func(a reports.Attempt) bool { return a.Err != nil && !impossible(a) })
		if len(failed) > 0 {
			warn("%s failed on %d of %d problems; results.csv has each cause. The first, on %s: %.300s",
				name, len(failed), len(all), failed[0].Problem, failed[0].Err)
		}
		if late := figure.Where(all, func(a reports.Attempt) bool { return a.TimedOut }); len(late) > 0 {
			warn("%s reached its time limit of %v on %d of %d problems. "+
				"Its plans for those are not proven best, and may differ from run to run.", name, sim.TimeLimit, len(late), len(all))
		}
	}
}

// impossible reports whether an attempt proved that no plan without parallelism exists.
func impossible(a reports.Attempt) bool { return errors.Is(a.Err, planner.ErrNeedsParallelism) }

// attemptsOf returns a placement's attempts, one sample after the other.
func attemptsOf(placement string, samples []*sample) (all []reports.Attempt) {
	for _, s := range samples {
		all = append(all, s.attempts[placement]...)
	}
	return all
}

// attempts returns all that were made, in an order that is the same in every run.
func (sim *simulator) attempts() (all []reports.Attempt) {
	for _, s := range sim.samples {
		for i := range sim.Problems {
			for _, name := range s.placements {
				all = append(all, s.attempts[name][i])
			}
		}
	}
	return all
}

// uselessPrograms returns an error for each of the user's programs that never gave a plan.
func (sim *simulator) uselessPrograms() error {
	var errs []error
	for _, name := range sim.contenders {
		planned := slices.ContainsFunc(attemptsOf(name, sim.samples), func(a reports.Attempt) bool { return a.Err == nil })
		if sim.commands[name] != "" && !planned {
			errs = append(errs, fmt.Errorf("%s failed on every problem", name))
		}
	}
	return errors.Join(errs...)
}
