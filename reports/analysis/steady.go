package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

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
			counts := t.tally.flows[flow.Flow]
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

const (
	// cycleSlack is a time, in seconds, that is put down to rounding.
	cycleSlack = 1e-6
	// evenWithin is the unevenness of a coverage that a design accepts.
	evenWithin = 0.02
	// wholeCyclesUpTo is the time measured, over all repeats, up to which each trial gets whole cycles. Beyond it, trials share them.
	wholeCyclesUpTo = 10 * time.Minute
)

// splitsCycle reports whether a trial holds only a part of some cycle.
func splitsCycle(run *record.Run) bool { return run.Duration < run.Timing.Cycles.Longest()-cycleSlack }

// A coverage says how evenly trials saw the parts of a cycle. Even coverage has 1, 1 and 0.
type coverage struct {
	least, most float64 // how often a part was seen, against the mean
	uneven      float64 // the share of the time measured that fell on parts which had already been seen as often as the mean
	missed      string  // if a cycle was not seen whole, this says how much of it was
}

// cover returns the coverage of a cycle by trials of one length that start at the given times.
func cover(c record.Cycle, starts []float64, length float64) coverage {
	laps, rest := math.Floor(length/c.Length), math.Mod(length, c.Length)
	if math.Abs(laps*c.Length+rest-length) > cycleSlack { // the division was rounded up to a whole lap
		laps--
	}
	edges := []float64{0, c.Length} // between two of these, every part was seen equally often
	for _, start := range starts {
		edges = append(edges, math.Mod(start, c.Length), math.Mod(start+rest, c.Length))
	}
	slices.Sort(edges)
	mean := float64(len(starts)) * length / c.Length
	found := coverage{least: 1, most: 1}
	unseen := 0.0
	for i, end := range edges[1:] {
		width := end - edges[i]
		if width < cycleSlack {
			continue
		}
		seen := laps * float64(len(starts))
		for _, start := range starts {
			if math.Mod(end-width/2-math.Mod(start, c.Length)+c.Length, c.Length) < rest {
				seen++
			}
		}
		found.least, found.most = min(found.least, seen/mean), max(found.most, seen/mean)
		found.uneven += max(0, seen/mean-1) * width / c.Length
		if seen == 0 {
			unseen += width
		}
	}
	if unseen > 0 {
		found.missed = fmt.Sprintf("the trials saw only %s of the %s cycle of %s", percent(1-unseen/c.Length), Span(c.Length), c.What)
	}
	return found
}

// coverageOf returns the coverage by a placement's counted trials. It allows for the worst that the cycles can do together.
func coverageOf(run *record.Run, r Result) coverage {
	starts := lists.Map(r.Counted(), func(t TrialResult) float64 { return float64(t.Repeat-1) * run.Timing.Stagger })
	all := coverage{least: 1, most: 1}
	for _, c := range run.Timing.Cycles {
		one := cover(c, starts, run.Duration)
		all.least *= one.least
		all.most *= one.most
		all.uneven += one.uneven
		all.missed = cmp.Or(all.missed, one.missed)
	}
	return all
}

// bracket returns two quantiles of what was measured, between which lies the quantile q of whole cycles.
// The slow samples may all be in the parts that were seen most often, or in those that were seen least.
func (c coverage) bracket(q float64) (low, high float64) {
	return max(1-(1-q)*c.most, q-c.uneven, 0), min(1-(1-q)*c.least, q+c.uneven)
}

// seenEvenly reports whether trials of that number and length see every part of each cycle about equally often.
// Their starts are spread evenly over the longest cycle.
func seenEvenly(cycles record.Cycles, repeats int, length time.Duration) bool {
	starts := make([]float64, repeats)
	for i := range starts {
		starts[i] = float64(i) * cycles.Longest() / float64(repeats)
	}
	return !slices.ContainsFunc(cycles, func(c record.Cycle) bool {
		seen := cover(c, starts, length.Seconds())
		return seen.missed != "" || seen.uneven > evenWithin
	})
}

// FitCycles returns the shortest length of a trial, but no less than least, with which the repeats see all cycles evenly.
func FitCycles(cycles record.Cycles, repeats int, least time.Duration) time.Duration {
	step := cycles.Longest()
	if step*float64(repeats) > wholeCyclesUpTo.Seconds() {
		step /= float64(repeats)
	}
	if step <= least.Seconds() && seenEvenly(cycles, repeats, least) {
		return least
	}
	// Cycles of unlike lengths even out as the trials grow: 25 laps leave each at most 1% uneven.
	for steps := max(1, math.Ceil(least.Seconds()/step)); ; steps++ {
		length := time.Duration(math.Ceil(1000*steps*step-cycleSlack)) * time.Millisecond
		if seenEvenly(cycles, repeats, length) {
			return length
		}
	}
}

// Span prints seconds in the unit that suits them.
func Span(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds < 7200:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}
