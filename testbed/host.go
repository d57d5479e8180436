package testbed

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// A host is a machine that carries some of a bed's containers.
type host struct {
	docker.Host
	engine   *docker.Engine // nil in an [attachedStack], as are shaper and sentinel
	shaper   *node
	sentinel *node
	control  *node       // nil but on the first
	clock    wire.Clock  // against the first host's, as last read
	gone     atomic.Bool // it has dropped out

	unshielded string // why its shield could not be raised, when that was last tried
}

// times reads the host's clock and CPU times.
func (h *host) times(ctx context.Context) (wire.HostTimes, error) {
	if h.sentinel == nil {
		return h.control.agent.Control().Host(ctx)
	}
	return h.sentinel.agent.Sentinel().Host(ctx)
}

// cores returns the numbers of those on which containers may run.
func (h *host) cores(ctx context.Context) ([]int, error) {
	times, err := h.times(ctx)
	return slices.Sorted(maps.Keys(times.CoreIdle)), err
}

// lateness returns the shaper's since the last call.
func (h *host) lateness(ctx context.Context) (record.Lateness, error) {
	if h.shaper == nil {
		return record.Lateness{}, nil
	}
	late, err := h.shaper.agent.Shaper().Lateness(ctx)
	return record.Lateness{
		Packets: late.Packets, P50: model.Millis(late.P50), P99: model.Millis(late.P99), Max: model.Millis(late.Max), Busy: late.Busy, Lost: late.Lost,
	}, err
}

// eachHost calls f for all hosts at once.
func (b *bed) eachHost(f func(i int, h *host) error) error {
	var group errgroup.Group
	for i, h := range b.hosts {
		group.Go(func() error { return f(i, h) })
	}
	return group.Wait()
}

// on returns the positions of a host's devices.
func (b *bed) on(h *host) (devices []int) {
	for i, d := range b.devices {
		if d.host == h {
			devices = append(devices, i)
		}
	}
	return devices
}

// pick returns the items at those positions.
func pick[T any](items []T, positions []int) (picked []T) {
	for _, i := range positions {
		picked = append(picked, items[i])
	}
	return picked
}
