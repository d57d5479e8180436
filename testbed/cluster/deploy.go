package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/trial"
	"fogstorm/testbed/wire"
)

const (
	agentTime     = time.Minute // bounds the start of a container's agent
	startedAtOnce = 4           // containers, on each host
)

// A deployment is a fleet of fogstorm's own containers, with a shaper and a sentinel beside them on each host.
type deployment struct {
	*fleet
	engines  engines
	controls *controls
	services *services
	runner   *trial.Runner
}

// stackOf renders a scenario's compose file and reads it back, so that the containers are those of the file.
func stackOf(ctx context.Context, s *scenario.Scenario, roles run.Roles, image string) (fogify.Stack, error) {
	compose, err := roles.Compose(s, image)
	if err != nil {
		return fogify.Stack{}, err
	}
	return fogify.ReadStack(ctx, compose)
}

// newDeployment returns one without containers. Its start must be followed by its close, whatever it returns.
func newDeployment(e engines, s *scenario.Scenario, stack fogify.Stack, slowdown wire.Slowdown) *deployment {
	f := newFleet(s.Fleet, stack)
	f.slowdown = slowdown
	f.epoch = time.Now()
	f.hosts = e.hosts()
	d := &deployment{fleet: f, engines: e, controls: &controls{fleet: f, seed: s.Run.Seed}}
	d.runner = newRunner(f, d.controls, ownHosts(f.hosts))
	d.services = &services{Devices: d.runner.Devices, fleet: f, engines: e, ownClock: map[string]bool{}, logs: map[string][]byte{}}
	d.runner.Devices = d.services
	return d
}

// start returns when every Supervisor has joined Nimbus.
func (d *deployment) start(ctx context.Context, stack fogify.Stack, roles run.Roles) error {
	network, err := d.engines.CreateNetwork(ctx, stack.Network)
	if err != nil {
		return fmt.Errorf("creating the network: %w", err)
	}
	var machines []docker.Host
	for _, h := range d.hosts {
		machines = append(machines, h.Host)
	}
	for i, home := range spread(stack.Fleet, roles, machines) {
		d.hosts[home].devices = append(d.hosts[home].devices, d.devices[i])
	}
	if err := each(d.hosts, func(h *host) error { return d.startOn(ctx, h, stack, network) }); err != nil {
		return err
	}
	if err := d.connectAll(ctx); err != nil {
		return err
	}
	if err := d.controls.Shape(ctx, d.declared); err != nil {
		return err
	}
	go watchHosts(d.fleet)
	return stormOf(d.fleet).await(ctx)
}

// startOn starts the containers of one host. The first host also has the control container.
func (d *deployment) startOn(ctx context.Context, h *host, stack fogify.Stack, network string) error {
	var group errgroup.Group
	group.SetLimit(startedAtOnce)
	clock := []string{fmt.Sprint(wire.SlowdownVariable, "=", d.slowdown), fmt.Sprint(wire.EpochVariable, "=", d.epoch.UnixNano())}
	start := func(n **node, service fogify.Service, role string) {
		group.Go(func() error {
			c, err := h.engine.Start(ctx, docker.Spec{
				Name: service.Hostname, Image: service.Image, Network: network, Command: service.Command,
				Env: slices.Concat(service.Env, clock), DNS: service.DNS,
				Init: service.Init, Memory: int64(service.Memory), Shaper: role == agent.ShaperRole, Cgroups: role == agent.SentinelRole,
			})
			if err != nil {
				return d.engines.blame(h, err)
			}
			*n = nodeOf(c, h)
			go d.watch(*n)
			return nil
		})
	}
	position := slices.Index(d.hosts, h)
	// The shaper and the sentinel do the job of Fogify's own agent, so the file has no service
	// for them. Their names are free, as no host name in the file begins with another.
	helper := func(role string) fogify.Service {
		name := stack.Control.Hostname + "-" + role
		if position > 0 {
			name += fmt.Sprint("-", position+1)
		}
		return fogify.Service{
			Hostname: name, Image: stack.Control.Image, DNS: stack.Control.DNS, Command: docker.AgentCommand(role),
			Env: []string{fogify.NimbusVariable + "=" + stack.Control.Hostname},
		}
	}
	if position == 0 {
		start(&d.control, stack.Control, agent.ControlRole)
	}
	for _, device := range h.devices {
		start(&device.node, stack.Devices[device.index], agent.DeviceRole)
	}
	start(&h.shaper, helper(agent.ShaperRole), agent.ShaperRole)
	start(&h.sentinel, helper(agent.SentinelRole), agent.SentinelRole)
	return group.Wait()
}

func nodeOf(c *docker.Container, h *host) *node {
	return &node{hostname: c.Name, addr: c.Addr, host: h, files: c, container: c}
}

// watch ends the fleet's life when a container dies.
func (d *deployment) watch(n *node) {
	why, err := n.container.End(d.life)
	switch {
	case d.life.Err() != nil:
	case err != nil:
		d.end(d.engines.blame(n.host, err))
	default:
		d.end(n.withLog(d.life, d.engines.blame(n.host, fmt.Errorf("container %s died (%s)", n.hostname, why))))
	}
}

// connectAll opens a gateway in the control container, and reaches every agent through it.
func (d *deployment) connectAll(ctx context.Context) (err error) {
	d.gateway, err = agent.StartGateway(ctx, d.control.container)
	if err != nil {
		return err
	}
	for _, n := range d.nodes() {
		n.client, err = d.gateway.Connect(ctx, n.hostname, n.addr, agentTime)
		if err != nil && n.host != d.hosts[0] {
			return fmt.Errorf("%s cannot be reached over the overlay network: %w; open UDP port 4789 and port 7946 between all hosts",
				n.host.Name, err)
		} else if err != nil {
			return fmt.Errorf("the agent of %s did not start: %w", n.hostname, err)
		}
	}
	return nil
}

// takeLogs stops any service that still runs, and returns what all containers have printed. The services' logs then start anew.
func (d *deployment) takeLogs() (map[string][]byte, error) {
	err := d.services.stop(context.Background())
	logs := d.logs()
	maps.Copy(logs, d.services.logs)
	clear(d.services.logs)
	return logs, err
}

func (d *deployment) close() error {
	d.disconnect()
	return errors.Join(d.services.stop(context.Background()), d.engines.Sweep())
}
