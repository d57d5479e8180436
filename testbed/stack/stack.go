// Package stack starts any Fogify file, shapes its networks as Fogify would, and plays its scenarios.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
)

// shaperTime is how long the shaper has to start, or to take a new wiring after Ctrl-C.
const shaperTime = 30 * time.Second

// A Stack is a deployment that runs. It goes on when the process ends, until Down.
type Stack struct {
	Links    []Link   // as they were measured when it came up
	Warnings []string // all so far; each has also been reported through say

	engine     *docker.Engine
	deployment *fogify.Deployment
	say        func(string)
	gateway    *agent.Gateway
	mesh       agent.Mesh
	added      map[string]int // replicas that a scenario has added, by label
	starting   chan struct{}  // has a value for each container that is being started
	mounting   sync.Mutex     // The engine fills a new volume from the image, and fails if two containers have it do so at once.
	saying     sync.Mutex     // It guards Warnings and say while containers start side by side.

	mu        sync.Mutex // It guards the instances and their caps, which a recording reads.
	instances []*instance
}

// An instance is a replica of a blueprint.
type instance struct {
	*docker.Member
	blueprint fogify.Blueprint
	replica   int // from 1
	caps      docker.Caps
	rules     map[string]fogify.Rules // in force, by network
	canStress bool                    // It has been given a copy of the program.
}

func newInstance(b fogify.Blueprint, replica int) *instance {
	return &instance{blueprint: b, replica: replica, caps: docker.Caps{CPU: b.CPU, Memory: int64(b.Memory)}, rules: b.Rules}
}

func (in *instance) port(network string) shaper.Port {
	return shaper.Port{Namespace: in.Namespace(), Addr: in.Addrs[network]}
}

// Up starts a deployment, and returns when its shaping has been measured to be
// in place. After an error, it leaves nothing. It reports steps and warnings through say.
func Up(ctx context.Context, engine *docker.Engine, d *fogify.Deployment, say func(string)) (*Stack, error) {
	if size, err := engine.Stack().Size(ctx); err != nil {
		return nil, err
	} else if size > 0 {
		return nil, errors.New("a stack is already up, and only one can be; remove it with 'fogstorm down'")
	}
	s := &Stack{engine: engine, deployment: d, say: say, added: map[string]int{}, starting: make(chan struct{}, startsAtOnce)}
	if err := s.start(ctx); err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted, so nothing is up")
		}
		s.Close()
		return nil, errors.Join(err, engine.Stack().Remove())
	}
	return s, nil
}

// Down removes the stack, and returns how many of the file's containers it had.
func Down(ctx context.Context, engine *docker.Engine) (int, error) {
	size, err := engine.Stack().Size(ctx)
	return max(0, size-1), errors.Join(err, engine.Stack().Remove()) // One container is the shaper.
}

// Close lets go of the stack, which stays up.
func (s *Stack) Close() {
	if s.gateway != nil {
		s.gateway.Close()
	}
}

func (s *Stack) note(text string) {
	s.saying.Lock()
	defer s.saying.Unlock()
	s.say(text)
}

func (s *Stack) warn(format string, args ...any) {
	s.saying.Lock()
	defer s.saying.Unlock()
	text := fmt.Sprintf(format, args...)
	s.Warnings = append(s.Warnings, text)
	s.say("warning: " + text)
}

func (s *Stack) start(ctx context.Context) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	s.say("Starting the containers")
	// The shaper is first, so that the others run unshaped for as short a time as can be.
	if err := s.startShaper(ctx); err != nil {
		return err
	}
	if err := s.startInOrder(ctx); err != nil {
		return err
	}
	all := s.instances
	s.say("Measuring the shaping")
	err := s.shape(ctx)
	if err == nil {
		s.Links, err = checkLinks(ctx, s.mesh, paths(s.deployment, s.instances), s.warn)
	}
	for _, in := range all { // A container's death is the likelier cause of any error.
		restarts, died := in.Check(ctx)
		if died != nil && !s.onlyOptional(in.blueprint) {
			return died
		} else if restarts > 0 {
			s.warn("the engine has already restarted %s; 'docker logs %s' may say why", in.Name, in.DockerName)
		}
	}
	return err
}

// prepare provides the images and the networks.
func (s *Stack) prepare(ctx context.Context) error {
	host, err := s.engine.Host(ctx)
	if err != nil {
		return err
	} else if !host.CanCap {
		return docker.ErrCannotCap
	}
	for _, b := range s.deployment.Blueprints {
		if _, err := s.engine.Provide(ctx, b.Service.Image); err != nil {
			return err
		}
		if err := s.checkVolumes(ctx, b); err != nil {
			return err
		}
		if b.CPU > float64(host.Cores) {
			s.warn("%s has a cap of %v cores, and the host only %d", b.Label, b.CPU, host.Cores)
		}
	}
	if err := s.engine.Stack().Remove(); err != nil { // An "up" that was killed may have left networks.
		return err
	}
	for _, n := range s.deployment.Networks {
		if err := s.engine.Stack().CreateNetwork(ctx, n.Name, n.Internal); err != nil {
			return fmt.Errorf("creating the network %s: %w", n.Name, err)
		}
	}
	return nil
}

func (s *Stack) startShaper(ctx context.Context) error {
	c, err := s.engine.Stack().StartShaper(ctx, agent.MeshRole)
	if err != nil {
		return err
	}
	s.gateway, err = agent.StartGateway(ctx, c)
	if err != nil {
		return err
	}
	client, err := s.gateway.Connect(ctx, "the shaper", netip.MustParseAddr("127.0.0.1"), shaperTime)
	if err != nil {
		return c.WithLog(ctx, fmt.Errorf("the shaper did not start: %w", err))
	}
	s.mesh = client.Mesh()
	return nil
}

func (s *Stack) forget(gone *instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instances = where(s.instances, func(in *instance) bool { return in != gone })
}

// where returns a new slice with the instances that pass a test.
func where(all []*instance, test func(*instance) bool) []*instance {
	return slices.DeleteFunc(slices.Clone(all), func(in *instance) bool { return !test(in) })
}

// shape puts the instances' rules in force. It forgets any instance that has ended.
func (s *Stack) shape(ctx context.Context) error {
	var w shaper.Wiring
	for _, in := range s.instances {
		if running, err := in.Running(ctx); err != nil {
			return err
		} else if !running {
			s.warn("the container %s has ended", in.Name)
			s.forget(in)
			continue
		}
		for network, rules := range in.rules {
			up, down := rules.General.Up, rules.General.Down
			w.Endpoints = append(w.Endpoints, shaper.Endpoint{Port: in.port(network), Uplink: up.Bandwidth, Downlink: down.Bandwidth})
		}
	}
	for _, site := range s.deployment.Sites {
		w.Sites = append(w.Sites, site.Site)
	}
	for _, p := range paths(s.deployment, s.instances) {
		w.Ways = append(w.Ways, p.Way)
	}
	return s.mesh.Set(ctx, w)
}

// A Container is an instance as its user sees it.
type Container struct {
	Name      string                `json:"name"` // LABEL.N
	Label     string                `json:"label"`
	Docker    string                `json:"container"`  // its name in the engine
	CPU       *float64              `json:"cpu"`        // nil is no cap
	MemoryMiB *float64              `json:"memory_mib"` // nil is no cap
	Addresses map[string]netip.Addr `json:"addresses"`  // by network
	Ports     []string              `json:"ports"`
}

// Containers returns the containers that the stack has now.
func (s *Stack) Containers() []Container {
	capped := func(limit float64) *float64 {
		if limit == 0 {
			return nil
		}
		return &limit
	}
	all := []Container{}
	for _, in := range s.instances {
		memory := model.Bytes(in.caps.Memory).MiB()
		all = append(all, Container{in.Name, in.blueprint.Label, in.DockerName, capped(in.caps.CPU), capped(memory), in.Addrs, in.Ports})
	}
	return all
}
