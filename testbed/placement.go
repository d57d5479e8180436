package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/scenario"
)

// A placement is one way of running a job: a plan, or one of Storm's schedulers.
type placement struct {
	record.Placement
	plan  *planner.Result // nil when drawn
	given bool            // by a file or a program, which a repeat of the run may not have

	scheduler *scenario.Scheduler // a user's, which draws the placement
	unguarded []string            // says whose loss failover cannot make good
}

// devices returns those on which the plan runs a worker.
func (p placement) devices() map[string]bool {
	used := map[string]bool{}
	for _, shares := range p.plan.Shares {
		for device := range shares {
			used[device] = true
		}
	}
	for _, devices := range p.plan.Standby {
		for _, device := range devices {
			used[device] = true
		}
	}
	return used
}

// Storm's own placements.
const (
	stockDefault  = "default"
	oneWorker     = "one-worker"
	resourceAware = "resource-aware"
)

// about says what each named placement is, for reports.
var about = map[string]string{
	stockDefault:      "Storm's stock scheduler and load-aware shuffle, offered a worker on every device, with another order of supervisors in each repeat",
	oneWorker:         "Storm with nothing set: the whole job in one worker, on a device drawn anew in each repeat",
	resourceAware:     "Storm's Resource Aware Scheduler, told the true needs and capacities but no delays",
	"equal-split":     "every operator spread evenly over the devices that it may use",
	"equality":        "the EQUALITY paper's hybrid: the best of its local search and its spring relaxation",
	"lp":              "the paper's first step: each operator placed as well as can be, given those before it",
	"latopt":          "the paper's local search on the slowest transfers",
	"qualopt":         "the paper's local search, continued to make room for quality checks",
	"spring":          "the paper's spring relaxation",
	"search":          "the lowest value of the paper's objective F that annealing the whole graph finds",
	planner.Tuned:     "the lowest predicted latency that a search finds, traded against the share checked by beta",
	scenario.Adaptive: "tuned at first, and planned anew among the running instances when the delays and loads that it measures make that pay",
	"no-parallelism":  "the lowest value of the paper's objective F with each operator on one device, by an exact search with a time limit",
	"optimal":         "the lowest value of the paper's objective F over any shares, by an exact search with a time limit",
}

// IsDrawn reports whether Storm decides the named placement, at run time.
func IsDrawn(name string) bool {
	return scenario.IsScheduler(name) || name == stockDefault || name == oneWorker || name == resourceAware
}

// Names checks placements as the command line gives them, and returns what each is called.
func Names(s *scenario.Scenario, specs []string) ([]string, error) {
	var names []string
	var errs []error
	for _, spec := range specs {
		name, err := nameOf(s, spec)
		if err == nil && slices.Contains(names, name) {
			err = fmt.Errorf("placement %q is listed twice; keep one", name)
		}
		names, errs = append(names, name), append(errs, err)
	}
	return names, errors.Join(errs...)
}

func nameOf(s *scenario.Scenario, spec string) (string, error) {
	if scenario.IsScheduler(spec) {
		own, err := scenario.ParseScheduler(spec, "")
		return own.Name, err
	}
	if !placer.IsProgram(spec) {
		return spec, s.CheckPlacement(spec)
	}
	program, err := placer.Parse(spec)
	if err == nil && (IsDrawn(program.Name) || strings.HasPrefix(program.Name, "on:")) {
		err = fmt.Errorf("%q is the name of one of fogstorm's placements; give your program another", program.Name)
	}
	return program.Name, err
}

// Plan returns the plan of a placement that is not drawn.
func Plan(ctx context.Context, s *scenario.Scenario, spec string, opts planner.Options) (planner.Result, error) {
	if IsDrawn(spec) {
		return planner.Result{}, fmt.Errorf("%s is decided by Storm at run time, so it has no plan; 'fogstorm emulate' measures it", spec)
	}
	p, err := resolve(ctx, s, spec, opts)
	if err != nil {
		return planner.Result{}, err
	}
	p.plan.Reassign = nil // only a trial or an export needs it
	return *p.plan, nil
}

func resolve(ctx context.Context, s *scenario.Scenario, spec string, opts planner.Options) (placement, error) {
	name, err := nameOf(s, spec)
	if err != nil {
		return placement{}, err
	}
	p := placement{Placement: record.Placement{Name: name}}
	var plan planner.Result
	planning, notPlanner := placer.Parse(spec)
	device, onDevice := strings.CutPrefix(name, "on:")
	switch {
	case scenario.IsScheduler(spec):
		own, err := scenario.ParseScheduler(spec, "")
		p.About = fmt.Sprintf("the scheduler %s from %s, with Storm's own groupings and a new random order of supervisors in each repeat", own.Class, filepath.Base(own.Jar))
		p.Drawn, p.scheduler = true, &own
		return p, err
	case IsDrawn(name):
		p.About, p.Baseline, p.Drawn = about[name], true, true
		return p, nil
	case onDevice:
		p.About, p.Baseline = "the whole job on "+device+", spouts too", true
		if slices.ContainsFunc(s.Job.Operators, model.Operator.Stays) {
			p.About = "the whole job on " + device + ", but for its own spouts"
		}
		if plan, err = s.Problem().Score(s.Job.AllOn(device)); err == nil {
			plan, err = s.Problem().DealKeys(plan, s.Keys())
		}
	case name == planner.Tuned || name == scenario.Adaptive:
		p.About = about[name]
		tuning := TuneOptions(s, opts)
		tuning.Failover = tuning.Failover || name == scenario.Adaptive
		plan, err = planner.Tune(ctx, s.Fleet, s.Job, tuning)
	case notPlanner == nil && planning.Command == "":
		p.About, p.Baseline = about[name], name == "equal-split"
		plan, err = planner.PlaceJob(ctx, s.Fleet, s.Job, name, TuneOptions(s, opts))
	case notPlanner == nil:
		p.About, p.given = record.ByProgram, true
		if plan, err = planning.Place(ctx, s.Problem(), opts); err == nil {
			plan, err = s.Problem().FitKeys(plan, s.Keys())
		}
	default:
		p.About, p.given = "the plan in that file", true
		plan, err = readPlan(s, name)
	}
	if err == nil {
		plan, err = withSensorLinks(s, plan)
	}
	if err == nil && name == scenario.Adaptive {
		plan.Plan, err = adapting(s, opts).WithStandby(ctx, plan.Plan)
	} else if err == nil && (s.Run.Failover || plan.Failover != nil) { // a file's may be for another fleet
		plan.Plan, p.unguarded, err = adapting(s, opts).WithFailover(ctx, plan.Plan)
	}
	if err == nil && s.Job.Acking { // only now is it known where the ackers run
		err = planner.Runnable(s.Fleet, s.Job, plan.Plan)
	}
	if err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	plan.Reassign = adapting(s, opts).Reassignment(plan.Plan)
	p.plan = &plan
	return p, nil
}

// TuneOptions returns how the scenario is tuned.
func TuneOptions(s *scenario.Scenario, opts planner.Options) planner.TuneOptions {
	return planner.TuneOptions{Require: s.Require, Params: s.Planner, Keys: s.Keys(), Failover: s.Run.Failover, Seed: opts.Seed, Effort: opts.Effort, TimeLimit: opts.TimeLimit}
}

// withSensorLinks charges a plan for the way from the sensors to spouts that are
// elsewhere, as one more edge. The cost model alone would give "on:cloud" an F of 0.
func withSensorLinks(s *scenario.Scenario, plan planner.Result) (planner.Result, error) {
	problem, shares := s.Problem(), maps.Clone(plan.Shares)
	for i, o := range s.Job.Operators {
		if o.IsSource() && !o.PinnedBy(plan.Shares[o.Name]) {
			sensors := planner.Operator{Name: "__" + o.Name, Shares: o.At} // no scenario has such a name
			problem.Operators[i] = planner.Operator{Name: o.Name, Inputs: []string{sensors.Name}}
			problem.Operators, shares[sensors.Name] = append(problem.Operators, sensors), o.At
		}
	}
	if len(shares) == len(plan.Shares) {
		return plan, nil
	}
	whole, err := problem.Score(shares)
	plan.Latency, plan.F = whole.Latency, whole.Latency/(1+problem.Beta*plan.DQ)
	return plan, err
}

// Violations returns the limits that a plan breaks, with the checks that it
// runs. A spout that is away from its sensors breaks none: it pays the link to them.
func Violations(s *scenario.Scenario, plan model.Plan) []string {
	problem, shares := s.Problem(), maps.Clone(plan.Shares)
	problem.Quality = nil
	for i, o := range s.Job.Operators {
		if !o.IsSource() {
			continue
		}
		problem.Operators[i].Shares, problem.Operators[i].Quality, problem.Operators[i].Forbid = shares[o.Name], nil, nil
		for device, checked := range plan.Checked[o.Name] {
			checks := planner.Operator{Name: fmt.Sprintf("__%d %s", i, device), Shares: map[string]float64{device: 1}}
			checks.CPU = checked * shares[o.Name][device] * o.Rate * s.Job.Quality.Work.Seconds()
			problem.Operators, shares[checks.Name] = append(problem.Operators, checks), checks.Shares
		}
	}
	return problem.Violations(shares)
}

const (
	usableThread  = 0.8  // of its time that an instance's one thread may be busy; the rest keeps its queue short
	mostInstances = 1000 // that an operator gets for the sake of their threads
)

// parallelism returns how many instances Storm's own schedulers get of each
// operator: those that the scenario asks for, or else the fewest of which one
// fits the smallest device and keeps up on the slowest. More than one a device
// adds no CPU or memory, only threads.
func parallelism(fleet model.Fleet, job model.Job) map[string]int {
	cores, memory := math.Inf(1), model.Bytes(math.MaxInt64)
	stretch := 1.0
	for _, d := range fleet.Devices {
		c, m := planner.Capacity(d)
		cores, memory, stretch = min(cores, c), min(memory, m), max(stretch, d.Stretch())
	}
	needs, rates, counts := planner.Needs(job), job.InputRates(), map[string]int{}
	for _, o := range job.Operators {
		n, need := 1, needs[o.Name]
		for n < len(fleet.Devices) && (need.Cores > float64(n)*cores+1e-9 || need.Memory > model.Bytes(n)*memory) {
			n++
		}
		threads := need.Cores*stretch + rates[o.Name]*o.Wait.Seconds()
		n = max(n, int(math.Ceil(min(threads/usableThread-1e-9, mostInstances))))
		if counts[o.Name] = n; o.Parallelism > 0 {
			counts[o.Name] = o.Parallelism
		} else if o.Single {
			counts[o.Name] = 1
		}
	}
	return counts
}
