package trial

import (
	"context"
	"errors"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/wire"
)

const (
	watchEvery = 500 * time.Millisecond

	// saturatedAbove is the load at which a host, or one of its cores, keeps devices waiting.
	saturatedAbove = 0.95
	// activeAbove is the use of a core, from 0 to 1, that tells a device with a worker from an idle one.
	activeAbove = 0.015
	// ownCoreAbove is the use at which one device accounts for a full core.
	ownCoreAbove = 0.85

	// A trial that may be run again more slowly ends once the fleet has taken over fullAbove of a host, in a mean over at least fullFor.
	fullAbove = 0.9
	fullFor   = 3 * time.Second
)

var errHostFull = errors.New("the fleet fills a host")

// watch collects spans until the end, and records the load on the hosts, their shapers and the devices.
// It hands each snapshot to observe, with the one before it.
func watch(ctx context.Context, j *job, end time.Time, observe func(before, after Snapshot)) error {
	if err := j.poll(ctx); err != nil {
		return err
	}
	if _, err := j.Hosts.Lateness(ctx); err != nil { // This forgets what came before.
		return err
	}
	if _, err := j.Hosts.Traffic(ctx); err != nil { // So does this.
		return err
	}
	hosts, err := j.Hosts.Read(ctx)
	if err != nil {
		return err
	}
	loads := make([]hostLoad, len(hosts))
	for i, h := range hosts {
		loads[i] = hostLoad{first: h.Times, last: h}
	}
	first, peakMemory := j.last, map[string]model.Bytes{}
	full := false
	every := j.Slowdown.Wall(watchEvery)
	for left := max(time.Until(end)+every/2, every) / every; left > 0 && !full; left-- {
		if err := run.Sleep(ctx, time.Until(end)/left); err != nil {
			return err
		}
		hosts, err := j.Hosts.Read(ctx)
		if err != nil {
			return err
		}
		before := j.last
		if err := j.poll(ctx); err != nil {
			return err
		}
		observe(before, j.last)
		use := coresUsed(before, j.last)
		for i, h := range hosts {
			loads[i].add(h, use)
			full = full || j.MaySlow && left > 1 && loads[i].full()
		}
		for _, d := range j.last.Devices {
			peakMemory[d.Name] = max(peakMemory[d.Name], d.Usage.Memory)
		}
	}

	for i, d := range j.last.Devices {
		load := deviceLoad(d.Name, first.Devices[i].Usage, d.Usage, peakMemory[d.Name])
		load.CPU = j.allowance.takeOff(d.Name, load.CPU)
		load.Allowance = j.allowance[d.Name]
		j.result.Devices = append(j.result.Devices, load)
	}
	lateness, err := j.Hosts.Lateness(ctx)
	if err != nil {
		return err
	}
	var records []record.HostTrial
	for i, load := range loads {
		records = append(records, load.record(lateness[i], coresUsed(first, j.last)))
	}
	j.result.SetHosts(records)
	if full {
		return errHostFull
	}
	return recordTraffic(ctx, j)
}

// coresUsed returns each device's mean use between two snapshots.
func coresUsed(before, after Snapshot) map[string]float64 {
	use := map[string]float64{}
	for i, d := range after.Devices {
		use[d.Name] = deviceLoad(d.Name, before.Devices[i].Usage, d.Usage, 0).CPU
	}
	return use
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

// A hostLoad follows one host through a trial's measuring.
type hostLoad struct {
	first              wire.HostTimes
	last               Host
	saturated, crowded time.Duration
	clockError         time.Duration // the greatest
}

// add takes a new reading of the host, and each device's use since the last, in cores.
func (l *hostLoad) add(h Host, use map[string]float64) {
	saturated, crowded := saturation(l.last.Times, h, use)
	passed := h.Times.At - l.last.Times.At
	if saturated {
		l.saturated += passed
	}
	if crowded {
		l.crowded += passed
	}
	l.clockError = max(l.clockError, h.Clock.Error)
	l.last = h
}

// full reports whether the fleet has so far taken so much of the host that the trial will be void.
func (l *hostLoad) full() bool {
	return l.last.Times.At-l.first.At >= fullFor && l.last.Times.FleetSince(l.first) > fullAbove
}

// record sums up the host's load. It takes each device's use over the whole time, in cores.
func (l *hostLoad) record(late record.Lateness, use map[string]float64) record.HostTrial {
	h, times := l.last, l.last.Times
	own := late.Busy
	for device := range h.Cores {
		own += use[device] / times.Slowdown.Factor()
	}
	cores, passed := float64(times.Cores), float64(times.At-l.first.At)
	r := record.HostTrial{Name: h.Name, Shaper: late, ClockAhead: model.Millis(h.Clock.Ahead), ClockError: model.Millis(l.clockError)}
	r.Load.Busy, r.Load.Steal = times.Since(l.first)
	r.Load.Saturated = float64(l.saturated) / passed
	r.Load.Crowded = float64(l.crowded) / passed
	r.Load.Fleet = max(times.FleetSince(l.first), own/cores)
	r.Load.Busy = min(max(r.Load.Busy, r.Load.Fleet), 1)
	r.Other = (r.Load.Busy - r.Load.Fleet) * cores
	return r
}

// saturation tells whether, since an earlier reading, a host had no idle core or a shared core was never idle.
// The host is crowded if the fleet itself took most of what was full. A core that one device
// fills alone does not count, since in the field it would be as full.
func saturation(before wire.HostTimes, h Host, use map[string]float64) (saturated, crowded bool) {
	note := func(busy, fleet float64) {
		if max(busy, fleet) > saturatedAbove {
			saturated = true
			crowded = crowded || fleet > analysis.FleetFills
		}
	}
	after := h.Times
	busy, _ := after.Since(before)
	note(busy, after.FleetSince(before))

	active, busiest, fleet := map[int]int{}, map[int]float64{}, map[int]float64{}
	for device, cores := range h.Cores {
		for _, core := range cores {
			if each := use[device] / float64(len(cores)); each > activeAbove {
				active[core]++
				busiest[core] = max(busiest[core], use[device]/after.Slowdown.Factor())
				fleet[core] += each / after.Slowdown.Factor()
			}
		}
	}
	for core, devices := range active {
		if devices > 1 || busiest[core] < ownCoreAbove {
			note(after.CoreSince(before, core), fleet[core])
		}
	}
	return saturated, crowded
}
