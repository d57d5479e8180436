package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/testbed/agent"
)

const (
	stressProgram = "/.fogstorm/fogstorm"  // A container that is to be stressed gets a copy of this program here.
	launchTime    = 200 * time.Millisecond // A command is watched this long for a failure to start.
	maxReplicas   = 1000                   // A label may scale up this far, which is as many as a file may have in all.
	leastCPU      = 0.01                   // The kernel has no smaller quota, in cores.
)

// Play plays the deployment's scenario, and records it in a folder until the last stress is over.
// As under Fogify, a step that fails is skipped. The error at the end counts those.
func (s *Stack) Play(ctx context.Context, dir string) (err error) {
	steps := s.deployment.Scenario
	for _, step := range steps {
		if _, stresses := step.Action.(fogify.Stress); stresses { // Copying takes time. If it fails, the step tries again and says so.
			_ = each(s.picked(step), func(in *instance) error { return in.prepareStress(ctx) })
		}
	}
	r, err := startRecorder(ctx, s, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	failed := 0
	stressEnd := time.Now()
	for _, step := range steps {
		if err := pause(ctx, step.Wait); err != nil {
			return err
		}
		start := time.Now()
		picked := s.picked(step)
		outcome := "done"
		if err := s.act(ctx, step, picked); err != nil && ctx.Err() != nil {
			outcome = "interrupted"
		} else if err != nil {
			outcome = "failed: " + err.Error()
			failed++
		} else if stress, is := step.Action.(fogify.Stress); is && time.Until(stressEnd) < stress.Duration {
			stressEnd = time.Now().Add(stress.Duration)
		}
		var names []string
		for _, in := range picked {
			names = append(names, in.Name)
		}
		title := strings.Join(append([]string{cmp.Or(step.Type, "unknown")}, names...), " ")
		s.say(fmt.Sprintf("Step %d, %s: %s", step.Position, title, outcome))
		r.step(start, step, names, outcome)
	}
	if err := pause(ctx, time.Until(stressEnd)); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%d of the scenario's %d steps failed", failed, len(steps))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return errors.New("the scenario was interrupted")
	}
	return nil
}

func (s *Stack) picked(step fogify.Step) []*instance {
	return where(s.instances, func(in *instance) bool {
		return step.Action != nil && step.Target != "" && step.Picks(in.blueprint.Label, in.replica)
	})
}

func each(instances []*instance, f func(*instance) error) error {
	var group errgroup.Group
	for _, in := range instances {
		group.Go(func() error {
			if err := f(in); err != nil {
				return fmt.Errorf("%s: %w", in.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *Stack) act(ctx context.Context, step fogify.Step, picked []*instance) error {
	switch action := step.Action.(type) {
	case nil:
		return nil
	case fogify.Fault:
		return errors.New(string(action))
	case fogify.Scaling:
		return s.scale(ctx, step, picked, int(action))
	}
	if len(picked) == 0 {
		return fmt.Errorf("no container's name contains %q", step.Target)
	}
	switch action := step.Action.(type) {
	case fogify.Reshaping:
		return s.reshape(ctx, picked, action)
	case fogify.Stress:
		host, err := s.engine.Host(ctx)
		if err != nil {
			return err
		}
		return each(picked, func(in *instance) error { return in.stress(ctx, action, host.Cores) })
	case fogify.Command:
		return each(picked, func(in *instance) error { return in.launch(ctx, action, nil) })
	case fogify.Resizing:
		return each(picked, func(in *instance) error { return s.resize(ctx, in, action) })
	}
	return fmt.Errorf("a step of the type %s cannot be played", step.Type)
}

func (s *Stack) reshape(ctx context.Context, picked []*instance, change fogify.Reshaping) error {
	if !slices.ContainsFunc(picked, func(in *instance) bool { return in.Addrs[change.Network].IsValid() }) {
		return fmt.Errorf("none of these containers is on the network %s", change.Network)
	}
	if !slices.ContainsFunc(picked, func(in *instance) bool { return change.Reaches(in.blueprint.Label) }) {
		return errors.New("none of the links starts at these containers; name a from_node in instance_type")
	}
	for _, in := range picked {
		in.rules = change.Apply(in.blueprint)
	}
	return s.shape(ctx)
}

// launch starts a command, and waits just long enough to see it fail at once.
func (in *instance) launch(ctx context.Context, command, env []string) error {
	status, err := in.Launch(ctx, command, env)
	if err != nil {
		return err
	}
	time.Sleep(launchTime)
	code, err := status(ctx)
	if code != 0 {
		return fmt.Errorf("%s ended with the exit status %d", command[0], code)
	}
	return err
}

func (in *instance) prepareStress(ctx context.Context) error {
	if in.canStress {
		return nil
	}
	if err := in.Put(ctx, map[string]string{stressProgram: docker.Program}); err != nil {
		return fmt.Errorf("a stress needs to write %s, so the container cannot be read_only: %w", stressProgram, err)
	}
	in.canStress = true
	return nil
}

func (in *instance) stress(ctx context.Context, stress fogify.Stress, hostCores int) error {
	limit := cmp.Or(in.caps.CPU, float64(hostCores))
	load, err := json.Marshal(agent.Stress{Stress: stress, Cores: stress.Share * limit, Workers: int(math.Ceil(limit))})
	if err := errors.Join(err, in.prepareStress(ctx)); err != nil {
		return err
	}
	return in.launch(ctx, []string{stressProgram, "agent", agent.StressRole}, []string{agent.StressVariable + "=" + string(load)})
}

func (s *Stack) resize(ctx context.Context, in *instance, change fogify.Resizing) error {
	caps := docker.Caps{CPU: in.caps.CPU, Memory: cmp.Or(int64(change.Memory), in.caps.Memory)}
	if change.CPUFactor != 0 {
		if caps.CPU == 0 {
			return errors.New("it has no CPU cap to change")
		}
		caps.CPU = max(leastCPU, math.Round(caps.CPU*change.CPUFactor*1000)/1000)
	}
	if err := in.SetCaps(ctx, caps); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	in.caps = caps
	return nil
}

// scale adds replicas to each label that the step picks, or removes its last ones.
func (s *Stack) scale(ctx context.Context, step fogify.Step, picked []*instance, change int) error {
	var errs []error
	for _, b := range s.deployment.Blueprints {
		isReplica := func(in *instance) bool { return in.blueprint.Label == b.Label }
		if step.Picks(b.Label, 1) || slices.ContainsFunc(picked, isReplica) {
			errs = append(errs, s.scaleLabel(ctx, b, where(s.instances, isReplica), change))
		}
	}
	if len(errs) == 0 {
		return fmt.Errorf("no container's name contains %q", step.Target)
	}
	// This goes on after Ctrl-C, since the stack stays up, and a new replica must not stay in it unshaped.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shaperTime)
	defer cancel()
	return errors.Join(append(errs, s.shape(ctx))...)
}

func (s *Stack) scaleLabel(ctx context.Context, b fogify.Blueprint, replicas []*instance, change int) error {
	if len(replicas)+change > maxReplicas {
		return fmt.Errorf("%s would have more than %d replicas", b.Label, maxReplicas)
	}
	if change < 0 {
		return each(replicas[max(0, len(replicas)+change):], func(in *instance) error {
			s.forget(in)
			return in.Remove(ctx)
		})
	}
	var more []*instance
	for range change {
		s.added[b.Label]++ // No number is used twice, so that a recording tells the replicas apart.
		more = append(more, newInstance(b, b.Replicas+s.added[b.Label]))
	}
	return s.add(ctx, more)
}
