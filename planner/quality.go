package planner

import "slices"

// quality returns DQ, the mean over the sources, weighted by trust, of the share
// that is checked. Unless that share is fixed, each source in turn fills with
// checks what is left of its devices, or of its children's if that is allowed
// and checks more. If record is not nil, it is told the fraction checked of the
// readings on each device, and whether those are the children's devices.
func (l *layout) quality(record func(source, device int, fraction float64, children bool)) float64 {
	if l.Quality == nil {
		return 0
	}
	free := slices.Clone(l.free)
	sum, weights := 0.0, 0.0
	for _, i := range l.sources {
		op := &l.ops[i]
		readings, children := l.splits[i], false
		checked := l.checkable(i, readings, free)
		if l.checksOnChildren() && len(op.children) > 0 {
			below := l.childReadings(i)
			if more := l.checkable(i, below, free); improves(checked, more) {
				readings, children, checked = below, true, more
			}
		}
		for _, p := range readings {
			fraction := l.fractionChecked(i, p, free)
			if l.Quality.Share == nil { // a fixed share's need is part of the source's own
				free[p.device] = free[p.device].plus(-fraction*p.share, op.check)
			}
			if record != nil {
				record(i, p.device, fraction, children)
			}
		}
		sum, weights = sum+op.trust*checked, weights+op.trust
	}
	return sum / weights
}

// checksOnChildren reports whether a source's checks may move to its children's devices.
func (in *instance) checksOnChildren() bool {
	return in.Quality != nil && in.Quality.Children && in.Quality.Share == nil
}

// childReadings returns how much of source i's data its children receive on each
// device. Every child gets all of it, so the total is the number of children.
func (l *layout) childReadings(i int) split {
	var readings split
	for _, j := range l.ops[i].children {
		for _, p := range l.splits[j] {
			readings = readings.with(p.device, readings.on(p.device)+p.share)
		}
	}
	return readings
}

// checkable returns the share of some readings of source i that can be checked where they are.
func (l *layout) checkable(i int, readings split, free []Resources) float64 {
	if len(readings) == 0 {
		return 0
	}
	checked := 0.0
	for _, p := range readings {
		checked += l.fractionChecked(i, p, free) * p.share
	}
	return checked / readings.total()
}

func (in *instance) fractionChecked(i int, readings part, free []Resources) float64 {
	if in.Quality.Share != nil {
		return *in.Quality.Share
	}
	return free[readings.device].holds(Resources{}.plus(readings.share, in.ops[i].check))
}
