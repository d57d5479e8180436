package flow

import (
	"errors"
	"fmt"

	"fogstorm/planner/model"
)

// A prediction's effort is counted in steps, which are events or work of a like size.
const (
	// mostTuples bounds what is planned, as a multiple of the readings asked for.
	mostTuples = 250
	// tupleSteps is what a tuple counts for beyond its events, as it also takes memory.
	tupleSteps = 8
	// largestBatch is the most tuples that one batch of readings may become. A batch is followed whole or not at all.
	largestBatch = 2e6
	// longestBatch is the most work that it may take, in hours. Every period of a busy device is an event.
	longestBatch = 5
	// longestSpan is about 30 years, in ms. Beyond it the clock would be too coarse.
	longestSpan = 1e12
	// stepsAllowed ends a simulation that takes far more than was planned.
	stepsAllowed = 20 * largestBatch
)

// ErrTooLarge says that a job has more tuples at once than a prediction can follow.
var ErrTooLarge = errors.New("the job is too large to predict")

// simulate follows the job for a span that gives that many results, as far as the effort allows.
// If the steps run out, as with hundreds of threads at once on a device, it tries half of the time that it reached.
func (b *budget) simulate(expected Outcome, results int) (*simulation, error) {
	if err := b.checkBatches(); err != nil {
		return nil, err
	}
	most := min(mostTuples*float64(results)/b.tuples(), longestSpan)
	for range 2 {
		s := newSimulation(b, expected.Cores)
		s.span = b.newSpan(results, expected, most)
		s.stepsLeft = max(stepsAllowed, 5*tupleSteps*mostTuples*results)
		s.run()
		if s.stepsLeft >= 0 {
			return s, nil
		}
		most = min(s.now, most) / 2
	}
	return nil, fmt.Errorf("%w: its readings take too many steps to follow; lower the largest batch, selectivity or work", ErrTooLarge)
}

// tuples returns the rate of all that are handled. Periods in which a device computes take time to follow too, and count as half a tuple.
func (b *budget) tuples() (rate float64) {
	rate = b.acks
	for i := range b.operators {
		op := &b.operators[i]
		if rate += op.in.rate; len(op.children) == 0 {
			rate += op.out.rate
		}
	}
	for _, w := range b.windows {
		b.eachTick(w, func(int, bool, int, int) { rate += 1 / model.Millis(w.length) })
	}
	for u, d := range b.Fleet.Devices {
		rate += min(1, b.work[u]/min(1, d.Cap())) / model.Millis(model.CapPeriod(u)) / 2
	}
	return rate
}

// checkBatches refuses a job in which a single batch takes too long to follow.
func (g *graph) checkBatches() error {
	// What one tuple into each operator leads to, with itself.
	tuples, work := make([]float64, len(g.operators)), make([]float64, len(g.operators))
	for i := len(g.operators) - 1; i >= 0; i-- {
		op := &g.operators[i]
		tuples[i], work[i] = 1+op.tracking.Acks, op.Work.Hours()
		if len(op.children) == 0 {
			tuples[i] += op.Selectivity
		}
		for n, child := range op.children {
			tuples[i] += op.Selectivity * op.takes[n] * tuples[child]
			work[i] += op.Selectivity * op.takes[n] * work[child]
		}
		switch {
		case !op.IsSource():
		case tuples[i]*op.burst > largestBatch:
			return fmt.Errorf("%w: one batch of %s becomes %.0f tuples, and at most %.0f can be followed; lower its batch, or the selectivities after it",
				ErrTooLarge, op.Name, tuples[i]*op.burst, largestBatch)
		case work[i]*op.burst > longestBatch:
			return fmt.Errorf("%w: one batch of %s takes %.1f hours of work, and at most %d can be followed; lower its batch, or the work after it",
				ErrTooLarge, op.Name, work[i]*op.burst, longestBatch)
		}
	}
	return nil
}

// spend counts steps, and reports whether the simulation may go on.
func (s *simulation) spend(steps int) bool {
	s.stepsLeft -= steps
	return s.stepsLeft >= 0
}
