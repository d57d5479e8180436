package testbed

import (
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// conditions returns those at the start of a trial, and then those after each event.
func conditions(s *scenario.Scenario) []model.Conditions {
	all := []model.Conditions{{Fleet: s.Fleet, Job: s.Job}}
	for i, e := range s.Events {
		all = append(all, all[i].After(e))
	}
	return all
}

// present returns the conditions of the devices that are started.
func (b *bed) present(states []model.Conditions) []model.Conditions {
	absent := map[string]bool{}
	for _, device := range states[0].Fleet.Names() {
		absent[device] = b.fleet.Index(device) < 0
	}
	for i := range states {
		states[i].Fleet = states[i].Fleet.Without(absent)
	}
	return states
}

// play makes each event happen at its time after start, and returns how late each had taken effect, in ms.
// Changes of rate are in the sensors' schedules already.
func (t *trial) play(ctx context.Context, start time.Time) ([]float64, error) {
	events, states := t.scenario.Events, t.bed.present(conditions(t.scenario))
	lags := make([]float64, len(events))
	for first, next := 0, 0; first < len(events); first = next {
		for next < len(events) && events[next].After == events[first].After {
			next++
		}
		due, changes := start.Add(events[first].After), linkChanges(states[first], states[next])
		if err := sleep(ctx, time.Until(due)); err != nil {
			return nil, err
		}
		if err := t.change(ctx, states[first], states[next], changes); err != nil {
			return nil, err
		}
		for i := first; i < next; i++ {
			lags[i] = model.Millis(time.Since(due))
		}
		if after := states[next].Fleet.Devices; !slices.EqualFunc(states[first].Fleet.Devices, after, sameCap) {
			if err := recordCaps(ctx, t.bed, after, &t.record); err != nil {
				return nil, err
			}
		}
	}
	return lags, nil
}

// linkChanges returns the links that differ. A device that is down has all of its own cut.
func linkChanges(before, after model.Conditions) (changes []shaper.Change) {
	link := func(c model.Conditions, u, v int) model.Link {
		l := c.Fleet.Links[u][v]
		l.Blocked = l.Blocked || c.Down[c.Fleet.Devices[u].Name] || c.Down[c.Fleet.Devices[v].Name]
		return l
	}
	for u := range after.Fleet.Devices {
		for v := range after.Fleet.Devices {
			if l := link(after, u, v); u != v && l != link(before, u, v) {
				change := shaper.Change{From: u, To: v, Link: l, Traced: l.Trace != nil}
				change.Link.Trace = nil
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// change takes the fleet from one set of conditions to the next.
func (t *trial) change(ctx context.Context, before, after model.Conditions, links []shaper.Change) error {
	var group errgroup.Group
	if len(links) > 0 {
		group.Go(func() error { return t.bed.changeLinks(ctx, links) })
	}
	for i, device := range after.Fleet.Devices {
		d, name := t.bed.devices[i], device.Name
		if after.Down[name] != before.Down[name] {
			group.Go(func() error { return d.agent.Device().SetPower(ctx, !after.Down[name]) })
		}
		if cores := otherWork(after, i); cores != otherWork(before, i) {
			group.Go(func() error { return d.setLoad(ctx, cores) })
		}
		if device.Cap() != before.Fleet.Devices[i].Cap() {
			group.Go(func() error { return t.bed.keeper.limit(ctx, d, device.Cap(), model.CapPeriod(i), t.bed.seats[i]) })
		}
	}
	return group.Wait()
}

// otherWork returns the host's cores that a load event takes on a device.
func otherWork(c model.Conditions, device int) float64 {
	d := c.Fleet.Devices[device]
	if c.Down[d.Name] {
		return 0
	}
	return c.Loads[d.Name] * d.Cap() / d.CPU
}

// undoEvents ends the loads, and switches on what is off, however far the events have come.
// Stopping the trial restores the links and the caps.
func (t *trial) undoEvents(ctx context.Context) error {
	if len(t.scenario.Events) == 0 {
		return nil
	}
	for device := range outages(t.scenario) {
		delete(t.bed.preheated, device)
	}
	return t.bed.eachDevice(func(_ int, d *node) error {
		if err := d.agent.Device().SetLoad(ctx, 0); err != nil {
			return err
		}
		return d.agent.Device().SetPower(ctx, true)
	})
}

// outages returns when each device is off.
func outages(s *scenario.Scenario) map[string][]ledger.Outage {
	all := map[string][]ledger.Outage{}
	for _, e := range s.Events {
		for _, device := range e.Stop {
			all[device] = append(all[device], ledger.Outage{From: e.After, Until: math.MaxInt64})
		}
		for _, device := range e.Start {
			all[device][len(all[device])-1].Until = e.After
		}
	}
	return all
}

// cuts reports whether an event stops a device or cuts a link.
func cuts(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Events, func(e model.Event) bool {
		return len(e.Stop) > 0 || slices.ContainsFunc(e.Links, func(c model.LinkChange) bool { return c.Link.Blocked })
	})
}

// apart returns whether one device cannot reach another, at a time from the start of measuring.
func apart(s *scenario.Scenario) func(from, to string, at time.Duration) bool {
	states := conditions(s)
	return func(from, to string, at time.Duration) bool {
		c := states[sort.Search(len(s.Events), func(i int) bool { return s.Events[i].After > at })]
		return c.Down[from] || c.Down[to] || !c.Fleet.Talks(c.Fleet.Index(from), c.Fleet.Index(to))
	}
}

// paced returns the sensors with the events' changes of rate, for a feed that settles for that long.
func paced(s *scenario.Scenario, sensors []workloads.Sensor, settle time.Duration) []workloads.Sensor {
	sensors = slices.Clone(sensors)
	for i, sensor := range sensors {
		source := s.Job.Operators[sensor.Source]
		var changes []workloads.Pace
		for _, e := range s.Events {
			if rate, changed := e.Rates[source.Name]; changed {
				changes = append(changes, workloads.Pace{At: settle + e.After, Times: rate / source.Rate})
			}
		}
		if changes != nil {
			sensors[i] = sensor.Paced(changes)
		}
	}
	return sensors
}

// largest returns the devices, each with the most CPU that it has under any of the conditions.
func largest(states []model.Conditions) []model.Device {
	devices := slices.Clone(states[0].Fleet.Devices)
	for _, c := range states {
		for i, d := range c.Fleet.Devices {
			devices[i].CPU = max(devices[i].CPU, d.CPU)
		}
	}
	return devices
}
