package testbed

import (
	"cmp"
	"context"
	"slices"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

// raiseShield has a host's capped devices win its cores against other programs, and starts to watch those cores.
func (b *bed) raiseShield(ctx context.Context, h *host) (err error) {
	devices := b.on(h)
	for _, d := range pick(b.devices, devices) {
		if err := d.uncapAgent(ctx); err != nil {
			return err
		}
	}
	cores := slices.Concat(pick(b.seats, devices)...)
	slices.Sort(cores)
	h.unshielded, err = h.sentinel.agent.Sentinel().RaiseShield(ctx, slices.Compact(cores))
	return err
}

// lowerShield undoes raiseShield, but for the agents.
func (h *host) lowerShield(ctx context.Context) error {
	return h.sentinel.agent.Sentinel().Reset(ctx)
}

// shielded does work behind the hosts' shields, for which the devices must be idle: they have no caps.
func (b *bed) shielded(ctx context.Context, work func() error) error {
	if !b.keeper.adjustable() {
		return work()
	}
	err := b.eachHost(func(_ int, h *host) error {
		_, err := h.sentinel.agent.Sentinel().RaiseShield(ctx, []int{})
		return err
	})
	if err == nil {
		err = work()
	}
	return cmp.Or(err, b.eachHost(func(_ int, h *host) error { return h.lowerShield(ctx) }))
}

// uncapAgent takes a device's agent out of the device's cap, where its host allows that.
func (n *node) uncapAgent(ctx context.Context) error {
	if n.host.sentinel == nil {
		return nil
	}
	return n.host.sentinel.agent.Sentinel().UncapAgent(ctx, n.container.ID())
}

// setLoad has other work take that many cores of a device. Its agent does that work, and so goes back under the cap.
func (n *node) setLoad(ctx context.Context, cores float64) error {
	if n.host.sentinel != nil {
		if err := n.host.sentinel.agent.Sentinel().CapAgent(ctx, n.container.ID()); err != nil {
			return err
		}
	}
	return n.agent.Device().SetLoad(ctx, cores)
}

// recordHarm ends the watch on the hosts' cores, and records what their stalls did to the trial's samples.
func (t *trial) recordHarm(ctx context.Context) error {
	var stalls []record.Stall
	var unshielded string
	for _, h := range t.bed.hosts {
		if h.sentinel == nil {
			return nil
		}
		seen, err := h.sentinel.agent.Sentinel().Stalls(ctx)
		if err != nil {
			return err
		}
		for _, s := range seen {
			stalls = append(stalls, record.Stall{Start: s.Start - h.clock.Ahead, End: s.End - h.clock.Ahead, Waited: s.Waited, Late: s.Late})
		}
		unshielded = max(unshielded, h.unshielded)
	}
	t.record.Harm = analysis.AssessHarm(t.record.Samples.All(), stalls, t.record.Start.Clock)
	t.record.Harm.Unshielded = unshielded
	return nil
}
