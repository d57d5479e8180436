package analysis

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// The target is targetFactor × the greater of the median before the first event and a fresh plan's, plus targetSlack.
const (
	targetFactor = 1.2
	targetSlack  = 1.0 // ms
)

const (
	showSeconds   = 2.0     // for which a recovery must be seen to last
	fewestInSlice = 10      // results; a second with fewer is widened
	heldUp        = 1000.0  // ms beyond the target and the slowest undisturbed reading, from which a reading is as bad as lost
	excusedOneIn  = 10      // of so many slices, one may be slow on its own
	mostTimings   = 100_000 // about how many of a trial's samples are held in memory to follow it over time
)

// The levels of the sign test. A stretch whose end was chosen because it looks slow needs the stricter one.
const (
	sliceLevel   = 0.01
	stretchLevel = 0.001
)

var unknownRecovery = fmt.Sprintf("it takes %d results before the first event, and %g s and %[1]d results after recovering, "+
	"with a median clear of the target; leave more time around events, or raise the rate", fewestInSlice, showSeconds)

// A timing is a sample on the trial's time line.
type timing struct {
	record.Sample
	due float64 // s from the start of measuring
	ms  float64 // as measured, even in a trial that could not keep up; infinite if lost, NaN if filtered
}

func timingOf(t record.Trial, s record.Sample) timing {
	return timing{s, s.Due.Since(t.Start).Seconds(), measuredLatency(s)}
}

// timingsOf returns a trial's timings in the order in which they were due. Of more than mostTimings it draws a seeded sample.
func timingsOf(t record.Trial) (all []timing) {
	random := rand.New(rand.NewPCG(1, 1))
	for s := range t.Samples.All() {
		if random.IntN(t.Samples.Len()) < mostTimings {
			all = append(all, timingOf(t, s))
		}
	}
	slices.SortStableFunc(all, func(a, b timing) int { return cmp.Compare(a.due, b.due) })
	return all
}

func medianOf(timings []timing) record.Figure {
	return distributionOf(figures(timings, func(t timing) record.Figure { return record.Figure(t.ms) })).Quantile(0.5)
}

// recoveryLimits are what latencies after an event are held to, in ms.
type recoveryLimits struct {
	target float64 // for medians; NaN if too little was measured before the first event
	held   float64 // for single readings
}

// recovery takes the results and losses that were due from start to end, and the time at which the last reading that was
// held up was due. It returns how many results came before the recovery, for how many seconds the placement was seen to be
// disturbed, and the time to recover, which is those seconds, or infinite, or unknown.
func (l recoveryLimits) recovery(results []timing, start, end, lastHeld float64) (during int, disturbed float64, seconds record.Figure) {
	if math.IsNaN(l.target) {
		return len(results), 0, record.Unknown
	}
	during = l.disturbed(results, lastHeld)
	rest := results[during:]
	if during > 0 {
		disturbed = end - start
		if len(rest) > 0 {
			disturbed = max(rest[0].due-start, clockTick)
		}
	}
	switch {
	case len(results) < fewestInSlice || end-start < showSeconds:
		return len(results), 0, record.Unknown
	case end-start-disturbed < showSeconds:
		return len(results), disturbed, record.Infinity
	case len(rest) < fewestInSlice || float64(medianOf(rest)) > l.target: // over, but by no more than chance
		return len(results), disturbed, record.Unknown
	}
	return during, disturbed, record.Figure(disturbed)
}

// disturbed returns how many of the results come before the earliest from which all is well.
func (l recoveryLimits) disturbed(results []timing, lastHeld float64) int {
	from := sort.Search(len(results), func(i int) bool { return results[i].due > lastHeld })
	slow, found := l.lastSlowSlice(results[from:])
	from += slow
	// The likeliest end of the disturbance is where results over the target lead the others by most.
	var lead, most, n int
	for i, r := range results[from:] {
		if r.ms > l.target {
			lead++
		} else {
			lead--
		}
		if lead > most {
			most, n = lead, i+1
		}
	}
	if found || l.slow(results[from:from+n], stretchLevel) {
		return from + n
	}
	return from
}

// lastSlowSlice returns where the last slow second starts. A slow second that follows two good ones may be
// a pause of the host, so it is excused. At least one second may be excused, and otherwise one in excusedOneIn.
func (l recoveryLimits) lastSlowSlice(results []timing) (start int, found bool) {
	bounds := append(sliceStarts(results), len(results))
	slow := func(i int) bool { return l.slow(results[bounds[i]:bounds[i+1]], sliceLevel) }
	n := len(bounds) - 1
	excuses := max(1, n/excusedOneIn)
	for i := n - 1; i >= 0; i-- {
		if !slow(i) {
			continue
		}
		if excuses == 0 || i < 2 || slow(i-1) || slow(i-2) {
			return bounds[i], true
		}
		excuses--
	}
	return 0, false
}

// sliceStarts cuts the results into seconds, each widened until it has enough results. A short remainder joins the last.
func sliceStarts(results []timing) []int {
	starts := []int{0}
	for i, r := range results {
		first := starts[len(starts)-1]
		full := i-first >= fewestInSlice && r.due-results[first].due >= 1-1e-9
		if full && len(results)-i >= fewestInSlice && results[len(results)-1].due-r.due >= 0.5 {
			starts = append(starts, i)
		}
	}
	return starts
}

// slow is the sign test. It reports whether more results are over the target than chance explains if the true median is at the target.
func (l recoveryLimits) slow(results []timing, level float64) bool {
	within := len(lists.Where(results, func(r timing) bool { return r.ms <= l.target }))
	return 2*within < len(results) && distuv.Binomial{N: float64(len(results)), P: 0.5}.CDF(float64(within)) < level
}
