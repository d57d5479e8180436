package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

const (
	// Relaxations is how many of a queue's relaxation times a trial must last.
	// The queue's empty start then lowers its mean wait by about 5% at most.
	Relaxations = 5
	// floorShare is the quantile that is taken as the floor of some latencies. A growing backlog raises it, and bursts do not.
	floorShare = 0.1
	// retryFactor is how many times as long trials should be, if they leave open whether a placement keeps up.
	retryFactor = 4
)

// A rise of the floor counts if Student's test over the repeats finds it at trendLevel,
// and it exceeds both leastRise and leastRiseShare of the floor.
const (
	trendLevel     = 0.01
	leastRise      = 0.5 // ms
	leastRiseShare = 0.02
)

// relaxation returns the seconds in which a thread's queue forgets how it started. A queue near
// its limit moves like Brownian motion with a drift of Load - 1, whose relaxation time is 2σ² / (1 - Load)².
func relaxation(t record.ThreadLoad) float64 {
	if t.Load >= 1 {
		return infinite
	}
	return 2 * t.Variance / ((1 - t.Load) * (1 - t.Load))
}

// A shortfall says why trials do not show the long run, and for how long each would have to measure. The zero value is none.
type shortfall struct {
	text    string
	seconds float64
}

// longestShortfall returns the first of those that need the longest trials.
func longestShortfall(all ...shortfall) shortfall {
	return slices.MaxFunc(all, func(a, b shortfall) int { return cmp.Compare(a.seconds, b.seconds) })
}

// unsettled says why a placement's latencies may not be those of the long run.
func unsettled(run *record.Run, r Result) shortfall {
	cycles := shortfall{text: coverageOf(run, r).missed}
	if cycles.text != "" {
		cycles.seconds = run.Timing.Cycles.Longest() / float64(run.Repeats)
	}
	rise := trend(run, r)
	switch {
	case !run.HasEvents():
		return longestShortfall(cycles, slowQueue(run, r), rise)
	case rise.text != "": // the trials are steady only after the last event, and longer ones would not end this rise
		return shortfall{text: "after the last event " + rise.text}
	}
	return cycles
}

// slowQueue describes the queue that takes longest to reach its steady length, if the trials are too short for it.
func slowQueue(run *record.Run, r Result) (slowest shortfall) {
	note := func(relaxation float64, queue string) {
		if needed := Relaxations * relaxation; needed > run.Duration {
			text := fmt.Sprintf("%s takes some %s to reach its steady length", queue, Span(relaxation))
			slowest = longestShortfall(slowest, shortfall{text, 2 * needed})
		}
	}
	for _, t := range r.Counted() {
		if t.Prediction != nil {
			note(t.Prediction.Relaxation, "a queue is predicted to be so near its limit that it")
		}
	}
	for _, t := range threadLoads(r) {
		busy := fmt.Sprintf("%s on %s is %.1f%% busy", t.Operator, t.Device, 100*t.Load)
		if t.Load >= 1 {
			return shortfall{busy + ", and chance may hide that it cannot keep up", retryFactor * run.Duration}
		}
		note(relaxation(t), busy+", and its queue")
	}
	return slowest
}

// unseenWait returns a check's percentile, in ms, of the wait at a thread whose long queues are so rare that the trials may
// hold none. Near its limit the wait is exponential with the mean σ² / 2(1 - Load), and a long queue lasts a quarter of the
// relaxation time. It returns zero if there is no such thread.
func unseenWait(run *record.Run, r Result, c Check) (ms record.Figure) {
	for _, t := range threadLoads(r) {
		onItsWay := c.scope.origins == nil || c.scope.origins[t.Operator]
		if onItsWay && t.Load < 1 && SpellsIn(c.Share(), 1000*relaxation(t)/4) > secondsMeasured(run, r) {
			ms = max(ms, record.Figure(-1000*math.Log(1-c.Share())*t.Variance/(2*(1-t.Load))))
		}
	}
	return ms
}

func secondsMeasured(run *record.Run, r Result) float64 {
	return run.Duration * float64(len(r.Counted()))
}

// threadLoads returns the loads of a plan's threads as means over its trials, and those of draws as they are.
func threadLoads(r Result) []record.ThreadLoad {
	all := lists.FlatMap(r.Counted(), func(t TrialResult) []record.ThreadLoad { return t.Threads })
	if r.Drawn {
		return all
	}
	threads := lists.Group(all, func(t record.ThreadLoad) [2]string { return [2]string{t.Operator, t.Device} })
	return lists.Map(threads, func(seen []record.ThreadLoad) record.ThreadLoad {
		mean := record.ThreadLoad{Operator: seen[0].Operator, Device: seen[0].Device}
		for _, t := range seen {
			mean.Load += t.Load / float64(len(seen))
			mean.Variance += t.Variance / float64(len(seen))
		}
		return mean
	})
}

// trend describes a flow whose latency rose from the first third of the trials to the last.
func trend(run *record.Run, r Result) shortfall {
	for _, flow := range append([]record.JobFlow{{}}, run.Flows...) {
		var floors, rises []float64
		for _, t := range r.Counted() {
			counts := t.tally.of(run, flow.Flow)
			early, late := counts.early.Quantile(floorShare), counts.late.Quantile(floorShare)
			if early.Finite() && late.Finite() {
				floors = append(floors, float64(early))
				rises = append(rises, float64(late-early))
			}
		}
		if rise := mean(rises); surelyPositive(rises, trendLevel) && rise > max(leastRise, leastRiseShare*mean(floors)) {
			text := fmt.Sprintf("the latency of %v rose by about %s ms within each trial", flow.Flow, rise.Millis())
			return shortfall{text, retryFactor * run.Duration}
		}
	}
	return shortfall{}
}
