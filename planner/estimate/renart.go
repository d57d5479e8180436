package estimate

import "math"

// renart is the end-to-end latency of Renart et al. (section 2.3), where each
// operator and each stream on a link is an M/M/1 queue:
//
//	stime = 1 / (μ − λ)
//	ctime = 1 / (bandwidth/size − λ) + delay
//
// Our readings: μ is one over the execution time. The model sums its paths; we take
// their mean, which ranks alike and is a latency. WAN traffic and messaging cost
// weigh nothing. A plan saturates if it breaks a constraint on rates, CPU or bandwidth.
func renart(f *flow) float64 {
	if f.load() >= 1 {
		return math.Inf(1)
	}
	return f.meanPath(times{
		at: func(_ *step, in instance) float64 { return mm1(in.rate, f.execution(in)) },
		on: func(_ *step, r route) float64 { return mm1(r.rate, r.transfer) + r.delay },
	})
}

// mm1 is 1 / (μ − λ), in a form that allows a service time of 0.
func mm1(rate, service float64) float64 { return service / (1 - rate*service) }
