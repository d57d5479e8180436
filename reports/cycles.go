package reports

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Timing says when a run's trials measure. Times are in seconds.
type Timing struct {
	Cycles  Cycles  `json:"cycles,omitempty"`
	Stagger float64 `json:"stagger_s"` // how much further into the cycles each repeat starts than the one before
	Settle  float64 `json:"settle_s"`  // for which queues and windows must fill before a trial measures
	Backlog float64 `json:"backlog_s"` // that is added to the drain, for a backlog that is predicted to clear

	// Crossed says that both the job and a link have cycles. In the field they meet in any way, and each repeat sees one.
	Crossed bool `json:"crossed,omitempty"`
}

// A Cycle is something that repeats, and on which latency may depend: a link's trace, a recording, bursts or windows.
type Cycle struct {
	What   string  `json:"what"` // such as "the bursts of upload"
	Length float64 `json:"length_s"`
}

// Cycles are those of one run.
type Cycles []Cycle

// Longest returns the length of the longest, in seconds, or zero.
func (cs Cycles) Longest() (length float64) {
	for _, c := range cs {
		length = max(length, c.Length)
	}
	return length
}

// splitsCycle reports whether a trial holds only a part of some cycle.
func (r *Run) splitsCycle() bool { return r.Duration < r.Timing.Cycles.Longest()-cycleSlack }

// cycleSlack is a time, in seconds, that is only rounding.
const cycleSlack = 1e-6

// A coverage says how evenly trials saw the parts of a cycle. Even coverage has 1, 1 and 0.
type coverage struct {
	least, most float64 // how often a part was seen, against the mean
	uneven      float64 // the share of the time measured that fell on parts beyond their due
	missed      string  // says of a cycle that was not seen whole how much was
}

// evenWithin is the coverage's unevenness that a design accepts.
const evenWithin = 0.02

// cover takes the times at which trials started, and their length.
func (c Cycle) cover(starts []float64, length float64) coverage {
	laps, rest := math.Floor(length/c.Length), math.Mod(length, c.Length)
	if math.Abs(laps*c.Length+rest-length) > cycleSlack { // the division was rounded up to a whole lap
		laps--
	}
	edges := []float64{0, c.Length} // between two of these, every part was seen equally often
	for _, start := range starts {
		edges = append(edges, math.Mod(start, c.Length), math.Mod(start+rest, c.Length))
	}
	slices.Sort(edges)
	mean, unseen := float64(len(starts))*length/c.Length, 0.0
	found := coverage{least: 1, most: 1}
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
		found.missed = fmt.Sprintf("the trials saw only %s of the %s cycle of %s", Figure(1-unseen/c.Length).percent(), Span(c.Length), c.What)
	}
	return found
}

// cover allows for the worst that the cycles can do together.
func (cs Cycles) cover(starts []float64, length float64) coverage {
	all := coverage{least: 1, most: 1}
	for _, c := range cs {
		one := c.cover(starts, length)
		all.least *= one.least
		all.most *= one.most
		all.uneven += one.uneven
		if all.missed == "" {
			all.missed = one.missed
		}
	}
	return all
}

// bracket returns two quantiles of what was measured, between which lies the quantile q of whole cycles.
// The slow samples may all be in the parts that were seen most often, or in those that were seen least.
func (c coverage) bracket(q float64) (low, high float64) {
	return max(1-(1-q)*c.most, q-c.uneven, 0), min(1-(1-q)*c.least, q+c.uneven)
}

// coverage is that of the placement's counted trials.
func (r Result) coverage(run *Run) coverage {
	var starts []float64
	for _, t := range r.counted() {
		starts = append(starts, float64(t.Repeat-1)*run.Timing.Stagger)
	}
	return run.Timing.Cycles.cover(starts, run.Duration)
}

// SeenBy reports whether so many trials of that length, which start evenly spread over the longest cycle, see every part of each about equally often.
func (cs Cycles) SeenBy(repeats int, length time.Duration) bool {
	starts := make([]float64, repeats)
	for i := range starts {
		starts[i] = float64(i) * cs.Longest() / float64(repeats)
	}
	return !slices.ContainsFunc(cs, func(c Cycle) bool {
		seen := c.cover(starts, length.Seconds())
		return seen.missed != "" || seen.uneven > evenWithin
	})
}

// wholeCyclesUpTo is the measuring, over all repeats, up to which each trial gets whole cycles. Beyond it, the trials share them.
const wholeCyclesUpTo = 10 * time.Minute

// Fit returns the shortest length of a trial, from the least on, with which the repeats see all cycles evenly.
func (cs Cycles) Fit(repeats int, least time.Duration) time.Duration {
	step := cs.Longest()
	if step*float64(repeats) > wholeCyclesUpTo.Seconds() {
		step /= float64(repeats)
	}
	if step <= least.Seconds() && cs.SeenBy(repeats, least) {
		return least
	}
	// Cycles of unlike lengths even out as the trials grow: 25 laps leave each at most 1% uneven.
	for steps := max(1, math.Ceil(least.Seconds()/step)); ; steps++ {
		length := time.Duration(math.Ceil(1000*steps*step-cycleSlack)) * time.Millisecond
		if cs.SeenBy(repeats, length) {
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
