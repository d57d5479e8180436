package estimate

import "math"

// hiessl is the response time of Hiessl et al. (section 2.3, equation 7): the
// largest sum, along a path, of execution times and network delays. It knows
// neither bandwidth nor queues.
//
// Our readings: availability and the costs of enactment and migration weigh
// nothing. A plan saturates if it breaks the constraint on a device's CPU (equation 4).
func hiessl(f *flow) float64 {
	if f.cpuLoad() >= 1 {
		return math.Inf(1)
	}
	t := f.plainTimes()
	t.on = func(_ *step, r route) float64 { return r.delay }
	return f.slowestPath(t)
}
