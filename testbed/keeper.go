package testbed

import (
	"context"
	"net/netip"
	"time"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
)

// A keeper is whoever runs a bed's containers. It does for the bed what no agent inside them can.
type keeper interface {
	// open gives the bed its gateway, its hosts and its nodes, each with its agent. It ends the bed's life when one dies.
	open(ctx context.Context, b *bed, stack fogify.Stack) error
	// adjustable reports whether limit and shape have any effect.
	adjustable() bool
	// limit is as [docker.Container.Cap].
	limit(ctx context.Context, device *node, cores float64, period time.Duration, on []int) error
	// shape applies the fleet's links, with the seed for their loss and jitter.
	shape(ctx context.Context, fleet model.Fleet, seed uint64) error
	// log returns all that a container has printed.
	log(ctx context.Context, n *node) ([]byte, error)
	// put is as [docker.Container.Put].
	put(ctx context.Context, n *node, files map[string]string) error
	// close undoes open, however far that came.
	close() error
}

// A node is a container and its agent.
type node struct {
	Name      string // its host name
	Addr      netip.Addr
	host      *host
	idle      bool // a device without a Supervisor
	agent     *agent.Client
	keeper    keeper
	container *docker.Container // in an [ownStack] only
}

// Log returns all that the container has printed.
func (n *node) Log(ctx context.Context) ([]byte, error) { return n.keeper.log(ctx, n) }

// Put copies files into the container: each key is a path there, and its value one on this machine.
func (n *node) Put(ctx context.Context, files map[string]string) error {
	return n.keeper.put(ctx, n, files)
}

// withLog returns the error with the end of the container's log, which is empty if it cannot be read.
func (n *node) withLog(ctx context.Context, cause error) error {
	log, _ := n.Log(ctx)
	return &docker.LogError{Cause: cause, Tail: docker.Tail(log, docker.TailLines)}
}
