package profile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/trial"
)

// ampleMemory is the least that a device has while a job is profiled, as one device then runs nearly all of it.
const ampleMemory = 4 * model.GiB

// A Cluster runs the one trial of a profile.
type Cluster interface {
	Open(ctx context.Context, progress run.Progress, s *scenario.Scenario) (run.Site, error)
	Deploy(ctx context.Context, s *scenario.Scenario, roles run.Roles) error
	Run(ctx context.Context, spec run.TrialSpec) (trial.Result, error)
	Close() error
}

// Check returns an error unless the scenario has something to profile.
func Check(s *scenario.Scenario) error {
	switch {
	case !s.HasJar():
		return errors.New("profile measures the code of a job with a jar, and this scenario has none, so its operators use what it says; " +
			"add import: {jar: FILE, main: CLASS}")
	case !s.Job.RunsOwnCode():
		return errors.New("every spout and bolt is replaced, so none of the job's code would run; " +
			"remove replace from those that you want measured")
	}
	return s.CheckRunnable()
}

// Run runs a job's own code once, for the scenario's duration, and returns what it used. It closes the cluster.
// The fleet holds nothing back: its devices have the host's cores, and all that can move runs beside the first source.
func Run(ctx context.Context, c Cluster, progress run.Progress, s *scenario.Scenario) (_ *Profile, err error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	secrets := s.Secrets
	defer func() { err = secrets.HideError(errors.Join(run.Interrupted(ctx, err), c.Close())) }()
	site, err := c.Open(ctx, progress, s)
	if err != nil {
		return nil, err
	}
	ample := model.Device{CPU: float64(site.Machine.Cores), Memory: ampleMemory}
	s, err = s.With(scenario.Overrides{Unconstrained: &ample, NoEvents: true, KeepSources: true})
	if err != nil {
		return nil, err
	}
	p, err := placement.Parse(s, "on:"+slices.Min(slices.Collect(maps.Keys(s.Job.Operators[0].At))))
	if err != nil {
		return nil, err
	}
	p, err = p.Resolve(ctx, s, planner.Options{})
	if err != nil {
		return nil, err
	}
	if err := c.Deploy(ctx, s, run.RolesOf(&run.Experiment{Scenario: s, Placements: []placement.Placement{p}})); err != nil {
		return nil, err
	}
	result, err := c.Run(ctx, run.TrialSpec{
		Scenario: s, Placement: p, Repeat: 1, Profile: true, Seconds: &record.Seconds{},
		Step: func(step string) { progress.Step("Profiling: " + step) },
	})
	switch {
	case err != nil:
		return nil, err
	case result.Status == record.Failed && result.Log != "":
		return nil, &run.LogError{Err: errors.New("the job failed: " + result.Reason), Log: result.Log}
	case result.Status == record.Failed:
		return nil, fmt.Errorf("the job failed: %s", result.Reason)
	}
	states := map[string]string{}
	for _, component := range s.Topology.Components {
		states[component.Name] = component.State
	}
	return Of(Trial{
		Job: s.Job, Duration: s.Run.Duration, Instances: result.Tasks, Notes: result.Profile, Record: result.Trial,
		MaxPending: result.Topology.MaxPending(), States: states,
	})
}
