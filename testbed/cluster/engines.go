package cluster

import (
	"context"
	"errors"
	"fmt"

	"fogstorm/docker"
	"fogstorm/testbed/run"
)

// engines are the Docker engines on which fogstorm starts its own containers: one, or those of a Swarm.
type engines interface {
	// hosts returns one for each engine, without containers. The first is the manager.
	hosts() []*host
	CreateNetwork(ctx context.Context, name string) (string, error)
	// provide sees to it that a host has a user's image, and returns the TCP ports that the image exposes.
	provide(ctx context.Context, image string, h *host) ([]uint16, error)
	// blame adds to an error the host on which it arose, if there are several.
	blame(h *host, err error) error
	// Sweep removes the run's containers and networks.
	Sweep() error
	// release lets go of all engines but the first.
	release() error
}

type oneEngine struct {
	*docker.Engine
	machine docker.Host
}

func (e oneEngine) hosts() []*host { return []*host{{Host: e.machine, engine: e.Engine}} }

func (e oneEngine) provide(ctx context.Context, image string, _ *host) ([]uint16, error) {
	return e.Provide(ctx, image)
}

func (oneEngine) blame(_ *host, err error) error { return err }

func (oneEngine) release() error { return nil }

type swarmEngines struct{ *docker.Swarm }

func (s swarmEngines) hosts() (hosts []*host) {
	for _, n := range s.Nodes {
		hosts = append(hosts, &host{Host: n.Host, engine: n.Engine})
	}
	return hosts
}

func (s swarmEngines) provide(ctx context.Context, image string, h *host) ([]uint16, error) {
	ports, err := s.Nodes[0].Engine.Provide(ctx, image)
	if err != nil {
		return nil, err
	}
	return ports, s.Copy(ctx, image, h.engine)
}

func (s swarmEngines) blame(h *host, err error) error {
	if errors.Is(err, docker.ErrEngineLost) && h.engine != s.Nodes[0].Engine {
		return h.dropOut(err.Error())
	}
	return fmt.Errorf("on the host %s, %w", h.Name, err)
}

func (s swarmEngines) release() error { return s.Close() }

// withEngine connects to an engine for as long as the work takes.
func withEngine(ctx context.Context, progress run.Progress, work func(*docker.Engine) error) error {
	engine, err := docker.Connect(ctx, progress.Step)
	if err != nil {
		return run.Interrupted(ctx, err)
	}
	err = run.Interrupted(ctx, work(engine))
	progress.Step("Cleaning up")
	return errors.Join(err, engine.Close())
}

// checkEngine returns the engine's host, unless that cannot emulate a device.
func checkEngine(ctx context.Context, engine *docker.Engine) (oneEngine, error) {
	machine, err := engine.Host(ctx)
	if err == nil && !machine.CanCap {
		err = docker.ErrCannotCap
	}
	return oneEngine{engine, machine}, err
}
