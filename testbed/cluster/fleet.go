// Package cluster has the back ends of a run: fogstorm's own containers, on one host or on a Docker Swarm,
// and a stack that someone else has started. It gives a trial the interfaces that it works on.
package cluster

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/run"
	"fogstorm/testbed/wire"
)

// deathNotice is how long after a call has failed the engine may still report that a container has died.
const deathNotice = 3 * time.Second

// A fleet is the running containers of a run.
type fleet struct {
	declared  model.Fleet       // as the compose file has it, and so without the devices that the run does not use
	hostnames map[string]string // of all of the scenario's devices
	devices   []*device         // in the order of the declared ones
	control   *node
	hosts     []*host // the control container's comes first
	gateway   *agent.Gateway
	slowdown  wire.Slowdown
	epoch     time.Time // when the devices' time of day was the true one
	packages  string    // the archive of those that the job needs, on this machine

	// life ends, with the cause, when a container dies.
	life context.Context
	end  context.CancelCauseFunc
}

// A node is a container and its agent.
type node struct {
	hostname  string
	addr      netip.Addr
	host      *host
	client    *agent.Client
	files     files
	container *docker.Container // nil if someone else has started it
}

// files are a container's log and file system.
type files interface {
	Log(ctx context.Context) ([]byte, error)
	// Put copies files into the container. Each key is a path there, and its value one on this machine.
	Put(ctx context.Context, files map[string]string) error
}

// A device is the node of an emulated device.
type device struct {
	*node
	index int // in the fleet
	name  string
	idle  bool  // it has no Supervisor
	cores []int // of the host, to which it was last pinned

	given    string // the digest of the job's files that it has
	unpacked string // the archive of packages that it has
}

// A host is a machine that carries some of the containers.
type host struct {
	docker.Host
	engine           *docker.Engine // nil if someone else has started them, and then there is no shaper and no sentinel
	shaper, sentinel *node
	devices          []*device
	clock            wire.Clock  // against the first host's, as last read
	gone             atomic.Bool // it has dropped out
	unshielded       string      // why its shield could not be raised, when that was last tried
}

// newFleet returns one without containers, for the devices of the stack. Those of the scenario that it lacks keep their host names.
func newFleet(all model.Fleet, stack fogify.Stack) *fleet {
	f := &fleet{declared: stack.Fleet, hostnames: map[string]string{}}
	f.life, f.end = context.WithCancelCause(context.Background())
	for i, hostname := range fogify.Hostnames(all) {
		f.hostnames[all.Devices[i].Name] = hostname
	}
	for i, service := range stack.Devices {
		f.devices = append(f.devices, &device{index: i, name: stack.Fleet.Devices[i].Name, idle: service.Idle})
	}
	return f
}

func (f *fleet) device(name string) *device { return f.devices[f.declared.Index(name)] }

// workers returns the devices that have a Supervisor.
func (f *fleet) workers() []*device {
	return slices.DeleteFunc(slices.Clone(f.devices), func(d *device) bool { return d.idle })
}

// nodes returns every container that has started.
func (f *fleet) nodes() []*node {
	all := []*node{f.control}
	for _, h := range f.hosts {
		all = append(all, h.shaper, h.sentinel)
	}
	for _, d := range f.devices {
		all = append(all, d.node)
	}
	return slices.DeleteFunc(all, func(n *node) bool { return n == nil })
}

// listens reports whether something accepts connections at a port. The gateway asks, so no link lies in the way.
func (f *fleet) listens(addr netip.Addr, port uint16) bool {
	conn, err := f.gateway.Dial(addr, port)
	return err == nil && conn.Close() == nil
}

// guard runs work until it ends or a container dies. It then gives the death as the cause of whatever went wrong.
func (f *fleet) guard(ctx context.Context, work func(context.Context) error) error {
	guarded, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	err := work(guarded)
	if err == nil || errors.Is(err, run.ErrUnfit) {
		return err
	}
	select {
	case <-ctx.Done():
		return run.ErrInterrupted
	case <-f.life.Done():
		return context.Cause(f.life)
	case <-time.After(deathNotice):
		return err
	}
}

// logs returns what each container has printed, as far as it can still be had.
func (f *fleet) logs() map[string][]byte {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second) // The run's context may have ended.
	defer cancel()
	logs := map[string][]byte{}
	for _, n := range f.nodes() {
		if n.host.gone.Load() {
			continue
		}
		if log, err := n.files.Log(ctx); err == nil {
			logs[n.hostname] = log
		}
	}
	return logs
}

// disconnect lets go of the containers, and leaves them running.
func (f *fleet) disconnect() {
	f.end(errors.New("the fleet was shut down"))
	if f.gateway != nil {
		f.gateway.Close()
	}
}

func (d *device) agent() agent.Device { return d.client.Device() }

// logTail is empty if the log cannot be read.
func (n *node) logTail(ctx context.Context) string {
	log, _ := n.files.Log(ctx)
	return docker.Tail(log, docker.TailLines)
}

func (n *node) withLog(ctx context.Context, err error) error {
	return &run.LogError{Err: err, Log: n.logTail(ctx)}
}

// each calls f for all items at once.
func each[T any](items []T, f func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return f(item) })
	}
	return group.Wait()
}
