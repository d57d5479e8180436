package ledger

import (
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

// closedWithout reports whether timed windows ended at a tick, whose tree lacks only the
// copies of it that could not arrive. One that lost its state with a device is not such.
func (l *Ledger) closedWithout(t *tree, due time.Duration) bool {
	r := l.round
	if r.Unreachable == nil || len(t.failed) > 0 || l.lostState(due-r.from()) {
		return false
	}
	ticked := r.Job.Ticks()
	for id, owed := range t.owed {
		if id == 0 {
			owed -= l.mutedSensors(ticked, due-r.from())
		} else if span := t.spans[id]; span.Flags&wire.Tick != 0 {
			from := r.Instances[id.Task()]
			for _, to := range r.Instances {
				reads := slices.Contains(r.Job.Operators[r.Job.Index(to.Operator)].Inputs, from.Operator)
				if reads && len(ticked[to.Operator]) > 0 && r.Unreachable(from.Device, to.Device, span.Ended-r.from()) {
					owed--
				}
			}
		}
		if owed != 0 {
			return false
		}
	}
	for _, span := range t.spans {
		if span.Flags&wire.Tick == 0 { // without a tuple, the window may as well be waiting still
			return true
		}
	}
	return t.last.Flags&wire.Result != 0
}

// mutedSensors counts those whose tick reaches no spout.
func (l *Ledger) mutedSensors(ticked map[string][]time.Duration, at time.Duration) (muted int) {
	for _, sensor := range l.round.Sensors {
		var spouts []string
		for _, in := range l.round.Instances {
			if in.Operator == sensor.Source {
				spouts = append(spouts, in.Device)
			}
		}
		if slices.Contains(spouts, sensor.Device) {
			spouts = []string{sensor.Device}
		}
		if len(ticked[sensor.Source]) > 0 && !slices.ContainsFunc(spouts, func(spout string) bool { return !l.round.Unreachable(sensor.Device, spout, at) }) {
			muted++
		}
	}
	return muted
}

// lostState reports whether a device that had taken tuples for a timed window stopped within the one that ends then.
func (l *Ledger) lostState(end time.Duration) bool {
	return slices.ContainsFunc(l.round.Job.Operators, func(o model.Operator) bool {
		for device := range l.tuples[o.Name] {
			if o.Timed() && slices.ContainsFunc(l.round.Outages[device], func(off model.Outage) bool { return end-o.Task.Window.Time < off.From && off.From <= end }) {
				return true
			}
		}
		return false
	})
}
