package planner

import (
	"math"
	"slices"
)

// A checkSpan is how much of one source's readings may be checked on one device.
type checkSpan struct {
	source, device int
	onChildren     bool
	low, high      float64 // in shares of the source's data
	weight         float64 // in DQ
}

// boundChecks follows layout.quality with intervals in place of numbers. It sets the
// relaxation's checks and takes them from leastFree, and reports whether the sources
// can choose their devices as the box says.
func (r *relaxation) boundChecks(b *box) bool {
	copy(r.mostFree, r.start.free)
	copy(r.leastFree, r.start.free)
	for _, s := range r.spans {
		r.mostFree[s.device] = r.mostFree[s.device].plus(-s.low, r.ops[s.op].need)
		r.leastFree[s.device] = r.leastFree[s.device].plus(-s.high, r.ops[s.op].need)
	}
	r.checks, r.surelyChecked, r.freelyChecked = r.checks[:0], 0, 0
	switch {
	case r.Quality == nil:
		return true
	case r.Quality.Share != nil:
		r.surelyChecked, r.freelyChecked = *r.Quality.Share, *r.Quality.Share
		return true
	}
	total := r.totalTrust()
	for k, i := range r.sources {
		weight := r.ops[i].trust / total
		if k >= len(b.onChildren) {
			r.freelyChecked += weight
			continue
		}
		first := len(r.checks)
		r.checks = r.appendOwnChecks(r.checks, i)
		if r.checksOnChildren() {
			own, below := r.checks[first:], r.childChecks(i)
			ownLow, ownHigh := checkedRange(own)
			belowLow, belowHigh := checkedRange(below)
			if b.onChildren[k] && ownLow >= belowHigh-roundoff || !b.onChildren[k] && belowLow > ownHigh+tolerance {
				return false
			}
			if b.onChildren[k] {
				r.checks = append(r.checks[:first], below...)
			}
		}
		for m := first; m < len(r.checks); m++ {
			c := &r.checks[m]
			c.weight *= weight
			r.surelyChecked += c.weight * c.low
			r.mostFree[c.device] = r.mostFree[c.device].plus(-c.low, r.ops[i].check)
			r.leastFree[c.device] = r.leastFree[c.device].plus(-c.high, r.ops[i].check)
		}
	}
	return true
}

// checksOn bounds the checks of source i on device u, which has from low to high of its readings.
func (r *relaxation) checksOn(i, u int, low, high float64) checkSpan {
	fits := func(readings float64, free Resources) float64 {
		return readings * free.holds(Resources{}.plus(readings, r.ops[i].check))
	}
	return checkSpan{source: i, device: u, low: fits(low, r.leastFree[u]), high: fits(high, r.mostFree[u])}
}

func (r *relaxation) appendOwnChecks(checks []checkSpan, i int) []checkSpan {
	total := r.ops[i].fixed.total()
	for _, p := range r.ops[i].fixed {
		c := r.checksOn(i, p.device, p.share, p.share)
		c.weight = 1 / total
		checks = append(checks, c)
	}
	return checks
}

func (r *relaxation) childChecks(i int) []checkSpan {
	readings := make([]span, len(r.Devices))
	for _, j := range r.ops[i].children {
		for _, s := range r.spansOf(j) {
			readings[s.device].low += s.low
			readings[s.device].high += s.high
		}
	}
	var checks []checkSpan
	for u, s := range readings {
		if s.high > 0 {
			c := r.checksOn(i, u, s.low, s.high)
			c.onChildren, c.weight = true, 1/float64(len(r.ops[i].children))
			checks = append(checks, c)
		}
	}
	return checks
}

// checkedRange returns the least and the most that some checks of one source can come to, from 0 to 1.
func checkedRange(checks []checkSpan) (low, high float64) {
	for _, c := range checks {
		low, high = low+c.weight*c.low, high+c.weight*c.high
	}
	return low, min(high, 1)
}

// addChecks adds the checks' columns, and that children check no more than they receive.
// The program may share a device among the sources as it likes, which can only overstate DQ.
func (r *relaxation) addChecks() {
	for k, c := range r.checks {
		r.lp.SetColumn(r.checkColumn(k), -r.Beta*c.weight, 0, c.high)
		if !c.onChildren {
			continue
		}
		row := r.addRow(math.Inf(-1), 0)
		row[r.checkColumn(k)] = 1
		for m, s := range r.spans {
			if s.device == c.device && slices.Contains(r.ops[c.source].children, s.op) {
				row[m] = -1
			}
		}
	}
}
