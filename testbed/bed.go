// Package testbed runs a scenario's placements on real Storm, in capped
// containers with shaped links, and records what it measures. It is not a
// library: only fogstorm/planner keeps its API between releases.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker/storm"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/nimbus"
)

// startTime bounds the start of Storm's daemons, and of a trial's workers.
const startTime = 4 * time.Minute

// A bed is a running fleet with a Storm cluster on it.
type bed struct {
	keeper  keeper
	fleet   model.Fleet // as the compose file has it, and so without the devices that the run does not use
	devices []*node     // in the order of the fleet
	control *node
	hosts   []*host // the control container's first
	gateway *agent.Gateway
	nimbus  nimbus.Client
	seed    uint64 // of the links' loss and jitter
	trials  int    // submitted so far
	rounds  int    // of feeding, so far

	jvm       workerJVM       // of the job that was loaded last
	preheated map[string]bool // devices whose worker JVM is warm
	seats     [][]int         // the host's cores that each device is kept to, while it is capped
	overhead  float64         // as in [reports.Machine]
	gauged    time.Time       // when that was measured

	services    []*service        // that are running
	serviceLogs map[string][]byte // of those that have been stopped, by name

	// life ends, with the cause, when a container dies.
	life context.Context
	end  context.CancelCauseFunc
}

func newBed(k keeper) *bed {
	b := &bed{keeper: k, preheated: map[string]bool{}, serviceLogs: map[string][]byte{}}
	b.life, b.end = context.WithCancelCause(context.Background())
	return b
}

// deploy starts a compose file, and returns when every Supervisor has joined.
// Whatever it returns, close must follow.
func (b *bed) deploy(ctx context.Context, compose []byte, seed uint64) error {
	stack, err := fogify.ReadStack(ctx, compose)
	if err != nil {
		return err
	}
	return b.guard(ctx, func(ctx context.Context) error {
		if err := b.keeper.open(ctx, b, stack); err != nil {
			return err
		}
		b.nimbus.Dial = func() (net.Conn, error) { return b.gateway.Dial(b.control.Addr, storm.NimbusPort) }
		b.seed = seed
		if err := b.shape(ctx, stack.Fleet); err != nil {
			return err
		}
		if len(b.hosts) > 1 {
			go b.watchHosts()
		}
		return b.awaitStorm(ctx)
	})
}

// shape applies the fleet's links, from now on. One with a trace keeps its median until startTraces.
func (b *bed) shape(ctx context.Context, fleet model.Fleet) error {
	b.fleet = fleet
	return b.keeper.shape(ctx, fleet, b.seed)
}

func (b *bed) awaitStorm(ctx context.Context) error {
	var cluster nimbus.Cluster
	waiting := slices.DeleteFunc(slices.Clone(b.devices), func(d *node) bool { return d.idle })
	supervisors := len(waiting)
	limit := startTime + time.Duration(supervisors)*5*time.Second
	err := await(ctx, limit, func() (bool, error) {
		cluster, _ = b.nimbus.Cluster(ctx) // it refuses calls until it has started
		if cluster.HasLeader && cluster.Supervisors == supervisors {
			waiting = slices.DeleteFunc(waiting, b.listens)
		}
		return len(waiting) == 0, nil
	})
	if errors.Is(err, errTimeUp) {
		return b.control.withLog(ctx, fmt.Errorf("only %d of %d Supervisors joined Nimbus in %v", cluster.Supervisors, supervisors, limit))
	}
	return err
}

// listens reports whether a device's Supervisor would hear of an assignment: it joins before it does.
func (b *bed) listens(d *node) bool {
	conn, err := b.gateway.Dial(d.Addr, storm.SupervisorPort)
	return err == nil && conn.Close() == nil
}

// nodes returns every container that has started.
func (b *bed) nodes() []*node {
	all := []*node{b.control}
	for _, h := range b.hosts {
		all = append(all, h.shaper, h.sentinel)
	}
	return slices.DeleteFunc(append(all, b.devices...), func(n *node) bool { return n == nil })
}

// guard runs work until it ends or a container dies, and then gives the death
// as the cause of whatever went wrong.
func (b *bed) guard(ctx context.Context, work func(context.Context) error) error {
	guarded, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	err := work(guarded)
	if err == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return ErrInterrupted
	case <-b.life.Done():
		return context.Cause(b.life)
	case <-time.After(3 * time.Second): // a call fails sooner than the engine reports the death
		return err
	}
}

// eachDevice calls f for all devices at once.
func (b *bed) eachDevice(f func(i int, d *node) error) error {
	var group errgroup.Group
	for i, d := range b.devices {
		group.Go(func() error { return f(i, d) })
	}
	return group.Wait()
}

// hostname returns the name by which Storm knows a device.
func (b *bed) hostname(device string) string { return b.device(device).Name }

func (b *bed) device(name string) *node { return b.devices[b.fleet.Index(name)] }

// close lets go of the containers.
func (b *bed) close() error {
	b.end(errors.New("the fleet was shut down"))
	if b.gateway != nil {
		defer b.gateway.Close()
	}
	return errors.Join(b.stopServices(context.Background()), b.keeper.close())
}
