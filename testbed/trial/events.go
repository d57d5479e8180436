package trial

import (
	"context"
	"slices"
	"sort"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// playEvents makes each event happen at its time after start. It records how late each took effect, and the caps
// that were then in force. Changes of rate are in the sensors' schedules already.
func playEvents(ctx context.Context, j *job, start time.Time) error {
	events, states := j.Scenario.Events, j.conditions()
	j.result.EventLags = make([]float64, len(events))
	for first, next := 0, 0; first < len(events); first = next {
		for next < len(events) && events[next].After == events[first].After {
			next++
		}
		before, after := states[first], states[next]
		due := j.after(start, events[first].After)
		if err := run.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		if err := j.Controls.Change(ctx, before, after); err != nil {
			return err
		}
		for i := first; i < next; i++ {
			j.result.EventLags[i] = model.Millis(j.since(due))
		}
		if !slices.EqualFunc(before.Fleet.Devices, after.Fleet.Devices, func(a, b model.Device) bool { return a.Cap() == b.Cap() }) {
			if err := recordCaps(ctx, j, after); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordCaps reads the caps that are in force, and adds to the record those readings that it lacks.
func recordCaps(ctx context.Context, j *job, declared model.Conditions) error {
	for _, d := range declared.Fleet.Devices {
		found, err := j.Devices.Caps(ctx, d.Name)
		if err != nil {
			return err
		}
		found.CPU = j.allowance.takeOff(d.Name, found.CPU)
		reading := record.CapReading{Device: d.Name, CPU: j.allowance.takeOff(d.Name, d.Cap()), MemoryMiB: d.Memory.MiB(), Found: found}
		if !slices.Contains(j.result.Caps, reading) {
			j.result.Caps = append(j.result.Caps, reading)
		}
	}
	return nil
}

// unreachable returns a function that tells whether one device cannot reach another, at a time from the start of measuring.
func unreachable(s *scenario.Scenario) func(from, to string, at time.Duration) bool {
	states := s.Conditions()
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
