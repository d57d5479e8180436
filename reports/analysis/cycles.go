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

// SeenEvenly reports whether trials of that number and length see every part of each cycle about equally often.
// Their starts are spread evenly over the longest cycle.
func SeenEvenly(cycles record.Cycles, repeats int, length time.Duration) bool {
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
	if step <= least.Seconds() && SeenEvenly(cycles, repeats, least) {
		return least
	}
	// Cycles of unlike lengths even out as the trials grow: 25 laps leave each at most 1% uneven.
	for steps := max(1, math.Ceil(least.Seconds()/step)); ; steps++ {
		length := time.Duration(math.Ceil(1000*steps*step-cycleSlack)) * time.Millisecond
		if SeenEvenly(cycles, repeats, length) {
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
