package flow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// A noise describes how a sum strays from its mean by chance. It holds a standard deviation over one millisecond for each
// operator whose random draws are a cause. Deviations from one cause add up in full, and those from separate causes
// add up by their squares. Bursts and windows are cycles, and do not count as noise.
type noise []float64

// variance returns what the sum's variance gains in a millisecond.
func (n noise) variance() float64 {
	return slicex.Sum(n, func(deviation float64) float64 { return deviation * deviation })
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

// variance returns the variance of the number of tuples in a part of the stream with that rate.
func (s stream) variance(rate float64) float64 {
	if s.rate == 0 {
		return 0
	}
	share := rate / s.rate
	return share*share*s.noise.variance() + s.scatter(rate)
}

// keepApart is for a stream whose parts follow routes. They do not take turns, so each keeps the noise of its own senders.
func (s *stream) keepApart() {
	if s.rate > 0 {
		s.dealt = max(s.dealt, s.noise.variance()/s.rate)
	}
}

// spreads reports whether any sender has several of the operator's instances to choose from.
func (o *operator) spreads() bool {
	return slices.ContainsFunc(o.senders, func(u int) bool { return len(o.route(u).to) > 1 })
}

// connectNoise works out the operator's streams from those of its parents, which are among the operators before it.
func (o *operator) connectNoise(before []*operator, causes int) {
	o.in = stream{noise: make(noise, causes), rate: slicex.Sum(o.rates, func(rate float64) float64 { return rate })}
	o.out = stream{noise: make(noise, causes)}
	var own float64 // the variance of the operator's own draws
	for port, j := range o.parents {
		parent, takes := before[j], o.Taken(o.Inputs[port])
		floats.AddScaled(o.in.noise, takes, parent.out.noise)
		own += parent.out.rate * rounding(takes)
		if o.shuffled || o.keying.keyed && (!o.routed || o.spreads()) {
			o.in.dealt = 1
			parent.out.dealt = max(1, parent.out.dealt)
		}
		if o.routed {
			parent.out.keepApart()
		}
	}
	if o.IsSource() && o.Feed.Arrivals == model.PoissonArrivals { // each sensor draws for itself
		own = o.in.rate * o.burst
		o.in.dealt, o.out.dealt = o.burst, o.burst
	}
	o.in.noise[o.index] = math.Sqrt(own)
	if o.routed {
		o.in.keepApart()
	}
	o.out.rate = o.in.rate * o.Selectivity
	if o.Timed() {
		return
	}
	floats.AddScaled(o.out.noise, o.Selectivity, o.in.noise)
	if o.Task.Kind != model.Aggregate && o.Task.Kind != model.Join {
		o.out.noise[o.index] = math.Hypot(o.out.noise[o.index], math.Sqrt(o.in.rate*rounding(o.Selectivity)))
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
	for op, in := range g.instances {
		if in.rate == 0 {
			continue
		}
		if noises[in.Device] == nil {
			noises[in.Device] = make(noise, len(g.operators))
		}
		work := g.cpuTime(op, in.Instance)
		floats.AddScaled(noises[in.Device], work*in.rate/op.in.rate, op.in.noise)
		variances[in.Device] += work * work * op.in.scatter(in.rate)
	}
	for u, n := range noises {
		variances[u] += n.variance()
	}
	return variances
}
