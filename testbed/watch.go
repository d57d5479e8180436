package testbed

import (
	"context"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

const (
	watchEvery = 500 * time.Millisecond

	// saturatedAbove is the load at which a host, or one of its cores, keeps devices waiting.
	saturatedAbove = 0.95
)

// A hostWatch follows one host through a trial's measuring.
type hostWatch struct {
	first, previous, last wire.HostTimes
	saturated, crowded    time.Duration
	clockError            time.Duration // the greatest
}

// watch collects spans until the end, and records the load on the hosts, their shapers and the devices.
func (t *trial) watch(ctx context.Context, end time.Time) error {
	b := t.bed
	if err := t.poll(ctx); err != nil {
		return err
	}
	hosts := make([]hostWatch, len(b.hosts))
	err := b.eachHost(func(i int, h *host) (err error) {
		if _, err = h.lateness(ctx); err == nil { // forget what came before
			hosts[i].first, err = h.times(ctx)
		}
		hosts[i].last = hosts[i].first
		return err
	})
	if err != nil {
		return err
	}
	if t.lookout != nil {
		t.lookout.reset() // that poll brought the spans of the settling
	}
	before, memory := slices.Clone(t.usage), make([]model.Bytes, len(t.usage))
	for left := int(max(time.Until(end)+watchEvery/2, watchEvery) / watchEvery); left > 0; left-- {
		if err := sleep(ctx, time.Until(end)/time.Duration(left)); err != nil {
			return err
		}
		if err := t.look(ctx, hosts); err != nil {
			return err
		}
		for i, u := range t.usage {
			memory[i] = max(memory[i], u.Memory)
		}
	}
	for i, d := range b.fleet.Devices {
		t.record.Devices = append(t.record.Devices, deviceLoad(d.Name, before[i], t.usage[i], memory[i]))
	}
	return t.recordHosts(ctx, hosts)
}

// look reads the hosts and the devices once.
func (t *trial) look(ctx context.Context, hosts []hostWatch) error {
	b, earlier := t.bed, slices.Clone(t.usage)
	err := b.eachHost(func(i int, h *host) (err error) {
		hosts[i].previous = hosts[i].last
		hosts[i].last, err = h.times(ctx)
		return err
	})
	if err == nil {
		err = t.poll(ctx)
	}
	if err != nil {
		return err
	}
	if t.lookout != nil {
		t.lookout.hand(t.scenario.Job, hosts[0].last.At-hosts[0].first.At)
	}
	for i, h := range b.hosts {
		var seats [][]int
		var use []float64
		for _, d := range b.on(h) {
			if b.seats != nil {
				seats, use = append(seats, b.seats[d]), append(use, deviceLoad("", earlier[d], t.usage[d], 0).CPU)
			}
		}
		w := &hosts[i]
		saturated, crowded := fullness(w.previous, w.last, seats, use)
		if saturated {
			w.saturated += w.last.At - w.previous.At
		}
		if crowded {
			w.crowded += w.last.At - w.previous.At
		}
		w.clockError = max(w.clockError, h.clock.Error)
	}
	return nil
}

func (t *trial) recordHosts(ctx context.Context, hosts []hostWatch) error {
	var all []record.HostTrial
	for i, h := range t.bed.hosts {
		late, err := h.lateness(ctx)
		if err != nil {
			return err
		}
		w := hosts[i]
		part := record.HostTrial{Name: h.Name, Shaper: late, ClockAhead: model.Millis(h.clock.Ahead), ClockError: model.Millis(w.clockError)}
		part.Load.Busy, part.Load.Steal = w.last.Since(w.first)
		part.Load.Saturated = float64(w.saturated) / float64(w.last.At-w.first.At)
		part.Load.Crowded = float64(w.crowded) / float64(w.last.At-w.first.At)
		own := late.Busy
		for _, d := range pick(t.record.Devices, t.bed.on(h)) {
			own += d.CPU
		}
		cores := float64(w.last.Cores)
		part.Load.Fleet = max(w.last.FleetSince(w.first), own/cores)
		part.Load.Busy = min(max(part.Load.Busy, part.Load.Fleet), 1)
		part.Other = (part.Load.Busy - part.Load.Fleet) * cores
		all = append(all, part)
	}
	t.record.SetHosts(all)
	return nil
}

func deviceLoad(name string, before, after wire.Usage, memory model.Bytes) record.DeviceLoad {
	seconds := (after.At - before.At).Seconds()
	return record.DeviceLoad{
		Device:    name,
		CPU:       (after.CPU - before.CPU).Seconds() / seconds,
		Throttled: float64(after.Throttled-before.Throttled) / float64(max(1, after.Periods-before.Periods)),
		MemoryMiB: memory.MiB(),
		Sent:      8 * float64(after.Sent-before.Sent) / seconds,
		Received:  8 * float64(after.Received-before.Received) / seconds,
	}
}
