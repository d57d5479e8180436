package testbed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
)

// agentTime bounds the start of a container's agent.
const agentTime = time.Minute

// An ownStack is the keeper that starts the containers itself, with a shaper and a sentinel beside them on each host.
type ownStack struct {
	engine *docker.Engine
	swarm  *docker.Swarm // nil on a single host; else the engine is its manager
	cast   cast
	bed    *bed
}

func (s *ownStack) open(ctx context.Context, b *bed, stack fogify.Stack) error {
	s.bed = b
	if err := s.start(ctx, stack); err != nil {
		return err
	}
	var err error
	b.gateway, err = agent.StartGateway(ctx, b.control.container)
	if err != nil {
		return err
	}
	for _, n := range b.nodes() {
		n.agent, err = b.gateway.Connect(ctx, n.Name, n.Addr, agentTime)
		if err != nil && n.host != b.hosts[0] {
			return fmt.Errorf("%s cannot be reached over the overlay network: %w; open UDP port 4789 and port 7946 between all hosts", n.host.Name, err)
		} else if err != nil {
			return fmt.Errorf("the agent of %s did not start: %w", n.Name, err)
		}
	}
	return nil
}

// openNetwork gives the bed its hosts, and returns the name of a network among them.
func (s *ownStack) openNetwork(ctx context.Context, name string) (string, error) {
	if s.swarm != nil {
		for _, n := range s.swarm.Nodes {
			s.bed.hosts = append(s.bed.hosts, &host{Host: n.Host, engine: n.Engine})
		}
		return s.swarm.CreateNetwork(ctx, name)
	}
	machine, err := s.engine.Host(ctx)
	if err != nil {
		return "", err
	}
	s.bed.hosts = []*host{{Host: machine, engine: s.engine}}
	return s.engine.CreateNetwork(ctx, name)
}

func (s *ownStack) start(ctx context.Context, stack fogify.Stack) error {
	b := s.bed
	network, err := s.openNetwork(ctx, stack.Network)
	if err != nil {
		return fmt.Errorf("creating the network: %w", err)
	}
	var machines []docker.Host
	for _, h := range b.hosts {
		machines = append(machines, h.Host)
	}
	homes := spread(stack, s.cast, machines)
	b.devices = make([]*node, len(stack.Devices))
	return b.eachHost(func(i int, h *host) error {
		var group errgroup.Group
		group.SetLimit(4)
		start := func(n **node, service fogify.Service, role string) {
			group.Go(func() error {
				c, err := h.engine.Start(ctx, docker.Spec{
					Name: service.Hostname, Image: service.Image, Network: network, Command: service.Command, Env: service.Env, DNS: service.DNS,
					Init: service.Init, Memory: int64(service.Memory), Shaper: role == agent.ShaperRole, Cgroups: role == agent.SentinelRole,
				})
				if err != nil {
					return s.onHost(h, err)
				}
				*n = s.node(c, h)
				(*n).idle = service.Idle
				go func() {
					if err := c.Wait(b.life); b.life.Err() == nil {
						b.end(s.onHost(h, err))
					}
				}()
				return nil
			})
		}
		// The shaper and the sentinel do the job of Fogify's own agent, so the file has
		// no service for them. No label is another's prefix, so their names are free.
		startOwn := func(n **node, role string) {
			name := stack.Control.Hostname + "-" + role
			if i > 0 {
				name += fmt.Sprint("-", i+1)
			}
			start(n, fogify.Service{
				Hostname: name, Image: stack.Control.Image, DNS: stack.Control.DNS, Command: docker.AgentCommand(role),
				Env: []string{fogify.NimbusVariable + "=" + stack.Control.Hostname},
			}, role)
		}
		if i == 0 {
			start(&b.control, stack.Control, agent.ControlRole)
		}
		for k, service := range stack.Devices {
			if homes[k] == i {
				start(&b.devices[k], service, agent.DeviceRole)
			}
		}
		startOwn(&h.shaper, agent.ShaperRole)
		startOwn(&h.sentinel, agent.SentinelRole)
		err := group.Wait()
		if i == 0 {
			h.control = b.control
		}
		return err
	})
}

// onHost says on which of several hosts something went wrong.
func (s *ownStack) onHost(h *host, err error) error {
	switch {
	case s.swarm == nil:
		return err
	case errors.Is(err, docker.ErrEngineLost) && h != s.bed.hosts[0]:
		return h.dropOut(err.Error())
	}
	return fmt.Errorf("on the host %s, %w", h.Name, err)
}

func (s *ownStack) node(c *docker.Container, h *host) *node {
	return &node{Name: c.Name, Addr: c.Addr, host: h, keeper: s, container: c}
}

func (*ownStack) adjustable() bool { return true }

func (*ownStack) limit(ctx context.Context, device *node, cores float64, period time.Duration, on []int) error {
	if err := device.container.Cap(ctx, cores, period, on); err != nil || cores == 0 {
		return err
	}
	return device.host.sentinel.agent.Sentinel().SetQuota(ctx, device.container.ID(), docker.QuotaFor(cores, period).Time)
}

func (s *ownStack) shape(ctx context.Context, fleet model.Fleet, seed uint64) error {
	links := agent.NewNetwork(fleet)
	return s.bed.eachHost(func(i int, h *host) error {
		n := links
		n.Seed = seed + uint64(i)<<32
		for _, d := range s.bed.devices {
			if d.host == h {
				n.Ports = append(n.Ports, shaper.Port{Addr: d.Addr, Namespace: d.container.Namespace()})
			} else {
				n.Ports = append(n.Ports, shaper.Port{Addr: d.Addr, Via: d.host.shaper.Addr})
			}
		}
		for _, other := range s.bed.hosts {
			if other != h {
				n.Peers = append(n.Peers, other.shaper.Addr)
			}
		}
		return h.shaper.agent.Shaper().Shape(ctx, n)
	})
}

func (*ownStack) log(ctx context.Context, n *node) ([]byte, error) { return n.container.Log(ctx) }

func (*ownStack) put(ctx context.Context, n *node, files map[string]string) error {
	return n.container.Put(ctx, files)
}

// provide sees to it that a host has a user's image, and returns the TCP ports that it exposes.
func (s *ownStack) provide(ctx context.Context, h *host, image string) ([]uint16, error) {
	ports, err := s.engine.Provide(ctx, image)
	if err != nil || s.swarm == nil {
		return ports, err
	}
	return ports, s.swarm.Copy(ctx, image, h.engine)
}

func (s *ownStack) close() error {
	if s.swarm != nil {
		return s.swarm.Sweep()
	}
	return s.engine.Sweep()
}

// own returns the bed's keeper, for what only fogstorm's own can do: services.
// A scenario that needs those runs on no other.
func (b *bed) own() *ownStack { return b.keeper.(*ownStack) }
