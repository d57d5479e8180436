package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"fogstorm/docker"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/nimbus"
	"fogstorm/testbed/profile"
	"fogstorm/testbed/scenario"
)

// ampleMemory is the least that a device has while a job is profiled, as one then runs nearly all of it.
const ampleMemory = 4 * model.GiB

// CheckProfile returns an error unless the scenario has something to profile.
func CheckProfile(s *scenario.Scenario) error {
	switch {
	case !hasJar(s):
		return errors.New("profile measures the code of a job with a jar, and this scenario has none, so its operators use what it says; add import: {jar: FILE, main: CLASS}")
	case !s.Job.RunsOwnCode():
		return errors.New("every spout and bolt is replaced, so none of the job's code would run; remove replace from those that you want measured")
	}
	return s.CheckRunnable()
}

// Profile runs a job's own code once, for the scenario's duration, and returns what
// it used. However it ends, it leaves no container, network or process behind.
func Profile(ctx context.Context, progress Progress, s *scenario.Scenario) (found *profile.Profile, err error) {
	if err := CheckProfile(s); err != nil {
		return nil, err
	}
	m := &emulator{progress: progress}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = ErrInterrupted
		}
		err = s.Secrets.HideError(errors.Join(err, m.close()))
	}()
	if err := m.open(ctx); err != nil {
		return nil, err
	}
	unconstrained, err := ample(s, m.host.Cores, ampleMemory)
	if err != nil {
		return nil, err
	}
	s = unconstrained
	p, err := besideSource(ctx, s)
	if err != nil {
		return nil, err
	}
	m.cast = castOf(&Experiment{scenario: s, placements: []placement{p}})
	return m.profile(ctx, s)
}

// besideSource returns the placement that runs all that can move beside the first source.
func besideSource(ctx context.Context, s *scenario.Scenario) (placement, error) {
	return resolve(ctx, s, "on:"+slices.Min(slices.Collect(maps.Keys(s.Job.Operators[0].At))), planner.Options{})
}

// ample returns the scenario on a fleet that holds nothing back: its devices have
// the host's cores and at least so much memory, and its links are perfect.
func ample(s *scenario.Scenario, cores int, memory model.Bytes) (*scenario.Scenario, error) {
	return s.With(scenario.Overrides{Unconstrained: &model.Device{CPU: float64(cores), Memory: memory}, NoEvents: true, KeepSources: true})
}

// profile is Profile of an ample scenario, on an open emulator.
func (m *emulator) profile(ctx context.Context, s *scenario.Scenario) (*profile.Profile, error) {
	p, err := besideSource(ctx, s)
	if err != nil {
		return nil, err
	}
	compose, err := m.cast.render(s, m.image.Tag)
	if err != nil {
		return nil, err
	}
	if err := m.deploy(ctx, compose, s.Run.Seed); err != nil {
		return nil, err
	}
	t := &trial{
		bed: m.bed, scenario: s, placement: p, repeat: 1, seconds: &record.Seconds{}, profiling: true,
		step: func(step string) { m.progress.Step("Profiling: " + step) },
	}
	var measured record.Trial
	err = m.bed.guard(ctx, func(ctx context.Context) (err error) {
		measured, err = m.attempt(ctx, t)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case measured.Status == record.Failed && measured.Log != "":
		return nil, &docker.LogError{Cause: fmt.Errorf("the job failed: %s", measured.Reason), Tail: measured.Log}
	case measured.Status == record.Failed:
		return nil, fmt.Errorf("the job failed: %s", measured.Reason)
	}
	submitted, err := t.userTopology()
	if err != nil {
		return nil, err
	}
	states := map[string]string{}
	for _, c := range s.Topology.Components {
		states[c.Name] = c.State
	}
	return profile.Of(profile.Trial{
		Job: s.Job, Duration: s.Run.Duration, Instances: t.instances, Notes: t.ledger.Profile(), Record: measured,
		MaxPending: maxPending(submitted, userSettings(s.Topology)), States: states,
	})
}

// maxPending returns the limit on each component's unacknowledged tuples. Its own settings overrule the topology's.
func maxPending(topology nimbus.Topology, conf settings) map[string]int {
	limits := map[string]int{}
	for _, c := range topology.Components {
		own := maps.Clone(conf)
		if c.Conf != "" {
			own.add(json.RawMessage(c.Conf))
		}
		var limit float64
		_ = json.Unmarshal(own["topology.max.spout.pending"], &limit) // unset, there is none
		limits[c.Name] = int(limit)
	}
	return limits
}
