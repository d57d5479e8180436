package reports

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"fogstorm/planner/model"
)

// The target is targetFactor × the greater of the median before the first event and a fresh plan's, plus targetSlack.
const (
	targetFactor = 1.2
	targetSlack  = 1.0 // ms
)

const (
	showSeconds   = 2.0    // for which a recovery must be seen to last
	fewestInSlice = 10     // results; a second with fewer is widened
	heldUp        = 1000.0 // ms beyond the target and the slowest undisturbed reading, from which a reading is as bad as lost
	excusedOneIn  = 10     // slices that may be slow alone
)

// Levels of the sign test. A stretch whose end was chosen for looking slow needs the stricter one.
const (
	sliceLevel   = 0.01
	stretchLevel = 0.001
)

// A Recovery says how an event ended for a placement.
type Recovery string

// The ends.
const (
	Undisturbed     Recovery = "undisturbed"
	Recovered       Recovery = "recovered"
	NotRecovered    Recovery = "not recovered"
	RecoveryUnknown Recovery = "unknown"
)

// recoveryOf takes a time to recover.
func recoveryOf(seconds Figure) Recovery {
	switch {
	case seconds.infinite():
		return NotRecovered
	case !seconds.Finite():
		return RecoveryUnknown
	case seconds == 0:
		return Undisturbed
	}
	return Recovered
}

// A timing is a sample on the trial's time line.
type timing struct {
	Sample
	due float64 // s from the start of measuring
	ms  float64 // as measured, even in a trial that could not keep up; infinite if lost, NaN if filtered
}

func (t Trial) timing(s Sample) timing {
	ms := model.Millis(s.End.Since(s.Due))
	switch s.Outcome {
	case Lost:
		ms = infinite
	case Filtered:
		ms = math.NaN()
	}
	return timing{s, s.Due.Since(t.Start).Seconds(), ms}
}

// mostTimings is about how many of a trial's samples are held in memory to follow it over time.
const mostTimings = 100_000

// timings returns the trial's, in the order that they were due. Of more than mostTimings it draws a seeded sample.
func (t Trial) timings() (all []timing) {
	random := rand.New(rand.NewPCG(1, 1))
	for s := range t.Samples.All() {
		if random.IntN(t.Samples.Len()) < mostTimings {
			all = append(all, t.timing(s))
		}
	}
	slices.SortStableFunc(all, func(a, b timing) int { return cmp.Compare(a.due, b.due) })
	return all
}

func medianOf(timings []timing) Figure {
	var all []float64
	for _, t := range timings {
		all = append(all, t.ms)
	}
	return quantile(slices.Sorted(slices.Values(known(all))), 0.5)
}

// A yardstick is what latencies after an event are held to, in ms.
type yardstick struct {
	target float64 // of medians
	held   float64 // of single readings
}

// recovery takes the results and losses that were due from start to end, and when the last that was held up
// was due. It returns how many of them came before the recovery, for how many seconds it was seen to be
// disturbed, and the time to recover: that, or infinite, or unknown.
func (y yardstick) recovery(results []timing, start, end, lastHeld float64) (during int, disturbed float64, seconds Figure) {
	if math.IsNaN(y.target) {
		return len(results), 0, Unknown
	}
	during = y.disturbed(results, lastHeld)
	rest := results[during:]
	if during > 0 {
		disturbed = end - start
		if len(rest) > 0 {
			disturbed = max(rest[0].due-start, clockTick)
		}
	}
	switch {
	case len(results) < fewestInSlice || end-start < showSeconds:
		return len(results), 0, Unknown
	case end-start-disturbed < showSeconds:
		return len(results), disturbed, Figure(infinite)
	case len(rest) < fewestInSlice || float64(medianOf(rest)) > y.target: // over, but by no more than chance
		return len(results), disturbed, Unknown
	}
	return during, disturbed, Figure(disturbed)
}

// disturbed returns how many of the results come before the earliest from which all is well.
func (y yardstick) disturbed(results []timing, lastHeld float64) int {
	from := sort.Search(len(results), func(i int) bool { return results[i].due > lastHeld })
	slow, found := y.lastSlowSlice(results[from:])
	from += slow
	// The likeliest end of the disturbance is where results over the target lead the others by most.
	lead, most, n := 0, 0, 0
	for i, r := range results[from:] {
		if lead--; r.ms > y.target {
			lead += 2
		}
		if lead > most {
			most, n = lead, i+1
		}
	}
	if found || y.slow(results[from:from+n], stretchLevel) {
		return from + n
	}
	return from
}

// lastSlowSlice returns where the last slow second starts. It passes over one that
// follows two good ones, as a pause of the host's would, but only one in ten.
func (y yardstick) lastSlowSlice(results []timing) (start int, found bool) {
	starts := sliceStarts(results)
	slow := make([]bool, len(starts))
	for i, bounds := 0, append(slices.Clone(starts), len(results)); i < len(starts); i++ {
		slow[i] = y.slow(results[bounds[i]:bounds[i+1]], sliceLevel)
	}
	excuses := max(1, len(starts)/excusedOneIn)
	for i := len(starts) - 1; i >= 0; i-- {
		if !slow[i] {
			continue
		}
		if excuses == 0 || i < 2 || slow[i-1] || slow[i-2] {
			return starts[i], true
		}
		excuses--
	}
	return 0, false
}

// sliceStarts cuts the results into seconds, each widened until it has enough. A short remainder joins the last.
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

// slow is the sign test: it reports whether more results are over the target than chance explains, were the true median at it.
func (y yardstick) slow(results []timing, level float64) bool {
	within := 0
	for _, r := range results {
		if r.ms <= y.target {
			within++
		}
	}
	return 2*within < len(results) && distuv.Binomial{N: float64(len(results)), P: 0.5}.CDF(float64(within)) < level
}
