package flow

import (
	"math"

	"fogstorm/planner/model"
)

// A noise is how a sum strays from its mean by chance. It has a standard
// deviation over one millisecond for each operator whose draws are a cause.
// What one cause adds to several streams adds up in full, and separate causes
// add up by their squares. Bursts and windows are cycles, and no noise.
type noise []float64

func (n noise) add(other noise, factor float64) {
	for cause, deviation := range other {
		n[cause] += factor * deviation
	}
}

// variance returns what the sum's variance gains in a millisecond.
func (n noise) variance() (sum float64) {
	for _, deviation := range n {
		sum += deviation * deviation
	}
	return sum
}

// A stream is all the tuples into an operator, or out of it.
type stream struct {
	rate  float64
	noise noise
	// dealt is how many tuples go the same way by one draw, or zero if they take their ways in turn.
	dealt float64
}

// scatter returns the variance that dealing adds to a part of the stream with that rate.
func (s stream) scatter(rate float64) float64 { return s.dealt * rate * max(0, 1-rate/s.rate) }

// variance returns that of the number of tuples in a part of the stream with that rate.
func (s stream) variance(rate float64) float64 {
	if s.rate == 0 {
		return 0
	}
	share := rate / s.rate
	return share*share*s.noise.variance() + s.scatter(rate)
}

// connectNoise works out an operator's streams from those of its parents.
func (g *graph) connectNoise(op *operator) {
	op.in, op.out = stream{noise: make(noise, len(g.operators))}, stream{noise: make(noise, len(g.operators))}
	for _, rate := range op.rates {
		op.in.rate += rate
	}
	var own float64 // the variance of the operator's own draws
	for port, j := range op.parents {
		parent, takes := &g.operators[j], op.Taken(op.Inputs[port])
		op.in.noise.add(parent.out.noise, takes)
		own += parent.out.rate * rounding(takes)
		if op.routes != nil || op.keying.stretches != nil {
			op.in.dealt, parent.out.dealt = 1, max(1, parent.out.dealt)
		}
	}
	if op.IsSource() && op.Feed.Arrivals == model.PoissonArrivals { // each sensor draws for itself
		own, op.in.dealt, op.out.dealt = op.in.rate*op.burst, op.burst, op.burst
	}
	op.in.noise[op.index] = math.Sqrt(own)
	op.out.rate = op.in.rate * op.Selectivity
	if op.Timed() {
		return
	}
	op.out.noise.add(op.in.noise, op.Selectivity)
	if op.Task.Kind != model.Aggregate && op.Task.Kind != model.Join {
		op.out.noise[op.index] = math.Hypot(op.out.noise[op.index], math.Sqrt(op.in.rate*rounding(op.Selectivity)))
	}
}

// rounding returns the variance of a mean number of tuples that is rounded up or down at random.
func rounding(mean float64) float64 {
	_, rest := math.Modf(mean)
	return rest * (1 - rest)
}

// workVariances returns, for each device, the variance that its operators' CPU time gains in a millisecond.
func (g *graph) workVariances() []float64 {
	variances, noises := make([]float64, len(g.Fleet.Devices)), make([]noise, len(g.Fleet.Devices))
	for i := range g.operators {
		op := &g.operators[i]
		for k, in := range g.Instances[i] {
			if op.rates[k] == 0 {
				continue
			}
			if noises[in.Device] == nil {
				noises[in.Device] = make(noise, len(g.operators))
			}
			work := g.cpuTime(op, in)
			noises[in.Device].add(op.in.noise, work*op.rates[k]/op.in.rate)
			variances[in.Device] += work * work * op.in.scatter(op.rates[k])
		}
	}
	for u, n := range noises {
		variances[u] += n.variance()
	}
	return variances
}

// relaxation returns the time in which a queue forgets how it began: 2σ²/(1-ρ)².
// Its load is ρ, and σ² is the variance that the arriving work gains in a millisecond.
func relaxation(load, variance float64) float64 {
	if load >= 1 {
		return 0
	}
	return 2 * variance / ((1 - load) * (1 - load))
}
