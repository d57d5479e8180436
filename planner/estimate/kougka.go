package estimate

import (
	"math"
	"slices"
)

// kougka is the response time of Kougka et al. (section 2.2):
//
//	RT = Σ z·w·c + Σ z·w·cc
//
// where z leaves out the tasks c and transfers cc that others overlap. Tasks that
// share m cores take at least Σc / m. The model has no rates, so it never saturates.
//
// Our readings: the input is one reading. Branches overlap and the tasks along a
// path do not, so z picks the slowest path. The overheads w are 1. Though the model
// takes machines to be alike, c is the time on the device itself, and m is that
// device's cores, rounded up. A transfer includes the link's delay.
func kougka(f *flow) float64 {
	shared := make([]float64, len(f.fleet.Devices)) // Σc / m
	for _, s := range f.steps {
		for _, in := range s.instances {
			if in.rate > 0 {
				cores := max(1, math.Ceil(f.fleet.Devices[in.device].CPU))
				shared[in.device] += in.rate / f.readings * (f.execution(in) - in.wait) / cores
			}
		}
	}
	return max(f.slowestPath(f.plainTimes()), slices.Max(shared))
}
