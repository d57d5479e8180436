package stack

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/compose-spec/compose-go/v2/types"
	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/fogify"
)

// startsAtOnce is how many containers the engine is asked to start together.
const startsAtOnce = 4

// A group is the replicas of a label.
type group struct {
	instances []*instance
	started   chan struct{} // closed once they all have been
}

// startInOrder starts each label's replicas as soon as its depends_on allows.
func (s *Stack) startInOrder(ctx context.Context) error {
	groups := map[string]group{}
	var all []*instance
	for _, b := range s.deployment.Blueprints {
		g := group{started: make(chan struct{})}
		for n := range b.Replicas {
			g.instances = append(g.instances, newInstance(b, n+1))
		}
		groups[b.Label] = g
		all = append(all, g.instances...)
	}
	starts, ctx := errgroup.WithContext(ctx)
	for _, b := range s.deployment.Blueprints {
		starts.Go(func() error {
			if err := s.awaitNeeds(ctx, b, groups); err != nil {
				return err
			}
			if err := s.startAll(ctx, groups[b.Label].instances); err != nil {
				return err
			}
			close(groups[b.Label].started)
			return nil
		})
	}
	defer s.enter(all)
	return starts.Wait()
}

// awaitNeeds blocks until the labels on which a blueprint depends meet their conditions.
func (s *Stack) awaitNeeds(ctx context.Context, b fogify.Blueprint, groups map[string]group) error {
	for _, need := range b.Needs {
		select {
		case <-groups[need.Label].started:
		case <-ctx.Done():
			return ctx.Err()
		}
		if need.Condition != types.ServiceConditionStarted {
			s.note(fmt.Sprintf("%s waits for %s (%s)", b.Label, need.Label, need.Condition))
		}
		for _, in := range groups[need.Label].instances {
			if err := in.Await(ctx, need.Condition); err != nil && (need.Required || ctx.Err() != nil) {
				return fmt.Errorf("%s depends on %s, but %w", b.Label, need.Label, err)
			} else if err != nil {
				s.warn("%s starts without %s, as %v", b.Label, need.Label, err)
			}
		}
	}
	return nil
}

// onlyOptional reports whether some labels depend on a blueprint, and none of them requires it.
func (s *Stack) onlyOptional(b fogify.Blueprint) (optional bool) {
	for _, other := range s.deployment.Blueprints {
		for _, need := range other.Needs {
			if need.Label == b.Label && need.Required {
				return false
			}
			optional = optional || need.Label == b.Label
		}
	}
	return optional
}

// add starts further instances. They are unshaped until the next call of shape.
func (s *Stack) add(ctx context.Context, more []*instance) error {
	defer s.enter(more)
	return s.startAll(ctx, more)
}

func (s *Stack) startAll(ctx context.Context, instances []*instance) error {
	starts, ctx := errgroup.WithContext(ctx)
	for _, in := range instances {
		starts.Go(func() error { return s.startOne(ctx, in) })
	}
	return starts.Wait()
}

func (s *Stack) startOne(ctx context.Context, in *instance) (err error) {
	b := in.blueprint
	if namedVolumes(b) != nil {
		s.mounting.Lock()
		defer s.mounting.Unlock()
	}
	s.starting <- struct{}{}
	defer func() { <-s.starting }()
	in.Member, err = s.engine.Stack().Start(ctx, docker.MemberSpec{
		Name: b.Label + "." + strconv.Itoa(in.replica), Alias: b.Label, Service: b.Service, Networks: slices.Sorted(maps.Keys(b.Rules)),
		Caps: in.caps, AnyPort: in.replica > 1, Ends: b.Ends, External: s.deployment.External,
	})
	return err
}

// enter makes those of the instances that have started part of the stack.
func (s *Stack) enter(more []*instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range where(more, func(in *instance) bool { return in.Member != nil }) {
		s.instances = append(s.instances, in)
		if len(in.blueprint.Service.Ports) > 0 && len(in.Ports) == 0 {
			s.warn("the engine publishes no port of %s, whose networks are internal", in.Name)
		}
	}
}

func namedVolumes(b fogify.Blueprint) (names []string) {
	for _, v := range b.Service.Volumes {
		if v.Type == types.VolumeTypeVolume && v.Source != "" {
			names = append(names, v.Source)
		}
	}
	return names
}

// checkVolumes fails unless the engine has the external volumes that a blueprint mounts.
func (s *Stack) checkVolumes(ctx context.Context, b fogify.Blueprint) error {
	for _, volume := range namedVolumes(b) {
		if name := s.deployment.External[volume]; name != "" {
			if err := s.engine.Stack().CheckVolume(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}
