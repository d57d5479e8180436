package analysis

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

const (
	// exactUpTo is how many latencies a distribution holds one by one.
	exactUpTo = 1 << 16
	// binWidth is how far apart, as a share, the latencies of one bin may be. From 1 ns to a day that makes 32,000 bins.
	binWidth = 0.001
)

// A Distribution holds any number of latencies, in ms, within a megabyte or two. It is exact up to
// 65,536 of them. Beyond that, a latency may stand for others that are up to 0.1% lower.
type Distribution struct {
	bins  []bin
	count int
	sum   float64
	ranks []int // for each bin, the latencies in it and before it; nil until the bins are sorted
}

// A bin is some latencies, for which the highest of them stands.
type bin struct {
	ms    float64
	count int
}

func distributionOf(latencies []float64) *Distribution {
	d := &Distribution{}
	for _, ms := range latencies {
		d.Add(ms)
	}
	return d
}

// Add takes a latency, which may be infinite.
func (d *Distribution) Add(ms float64) {
	d.sum += ms
	d.addBin(bin{ms, 1})
}

// Merge takes all the latencies of another distribution.
func (d *Distribution) Merge(other *Distribution) {
	d.sum += other.sum
	for _, b := range other.bins {
		d.addBin(b)
	}
}

func (d *Distribution) addBin(b bin) {
	if len(d.bins) == exactUpTo {
		d.coarsen()
	}
	d.bins = append(d.bins, b)
	d.count += b.count
	d.ranks = nil
}

// coarsen joins the bins that lie within one binWidth.
func (d *Distribution) coarsen() {
	d.sort()
	joined := d.bins[:0]
	last := math.NaN()
	for _, b := range d.bins {
		place := math.Floor(math.Log(max(b.ms, clockTick)) / binWidth)
		if place == last {
			b.count += joined[len(joined)-1].count
			joined = joined[:len(joined)-1]
		}
		joined = append(joined, b)
		last = place
	}
	d.bins = joined
}

func (d *Distribution) sort() {
	if d.ranks != nil {
		return
	}
	slices.SortFunc(d.bins, func(a, b bin) int { return cmp.Compare(a.ms, b.ms) })
	d.ranks = make([]int, len(d.bins))
	total := 0
	for i, b := range d.bins {
		total += b.count
		d.ranks[i] = total
	}
}

// Count returns how many latencies there are.
func (d *Distribution) Count() int { return d.count }

// Mean is unknown if there are no latencies.
func (d *Distribution) Mean() record.Figure { return record.Figure(d.sum / float64(d.count)) }

// Quantile returns the least of the latencies that a share q of them do not exceed. It is unknown if there are none.
func (d *Distribution) Quantile(q float64) record.Figure {
	if d.count == 0 {
		return record.Unknown
	}
	return d.At(max(1, int(math.Ceil(q*float64(d.count)))))
}

// At returns the latency of a rank, counted from 1. Before the first rank it is zero, and after the last it is infinite.
func (d *Distribution) At(rank int) record.Figure {
	switch {
	case rank < 1:
		return 0
	case rank > d.count:
		return record.Infinity
	}
	d.sort()
	return record.Figure(d.bins[sort.SearchInts(d.ranks, rank)].ms)
}

// upTo returns how many of the latencies do not exceed ms.
func (d *Distribution) upTo(ms record.Figure) int {
	d.sort()
	above := sort.Search(len(d.bins), func(i int) bool { return d.bins[i].ms > float64(ms) })
	if above == 0 {
		return 0
	}
	return d.ranks[above-1]
}

// Finite returns how many of the latencies are not infinite.
func (d *Distribution) Finite() int { return d.upTo(math.MaxFloat64) }

// Series are thinned to these sizes, so that they do not grow with the number of readings.
const (
	curvePoints = 300 // of a distribution
	cloudPoints = 900 // of a placement's readings over time
	timeSlices  = 20  // of a trial, each with its median
)

// CurveRanks returns the ranks of enough of the finite latencies to draw the distribution, in ascending order.
func (d *Distribution) CurveRanks() []int {
	return lists.Map(spread(d.Finite(), curvePoints), func(before int) int { return before + 1 })
}

// spread returns at most limit of the numbers from 0 to n-1, evenly spaced, with both ends.
func spread(n, limit int) []int {
	picks := make([]int, min(n, limit))
	for i := range picks {
		picks[i] = i * (n - 1) / max(len(picks)-1, 1)
	}
	return picks
}

// A TimedLatency is a latency at a moment of a trial.
type TimedLatency struct {
	Due float64 // seconds from the start of measuring
	Ms  float64
}

// timelineOf returns a sample of the results, and their median in each slice of time. The timings must be in order.
func timelineOf(timings []timing) (cloud, medians []TimedLatency) {
	done := lists.Where(timings, func(t timing) bool { return t.Outcome == record.Done })
	points := lists.Map(done, func(t timing) TimedLatency { return TimedLatency{t.due, t.ms} })
	due := func(p TimedLatency) float64 { return p.Due }
	end := max(lists.Max(points, due), clockTick)
	for _, slice := range lists.Group(points, func(p TimedLatency) int { return min(int(max(p.Due, 0)/end*timeSlices), timeSlices-1) }) {
		ms := lists.Map(slice, func(p TimedLatency) float64 { return p.Ms })
		medians = append(medians, TimedLatency{float64(Median(lists.Map(slice, due))), float64(Median(ms))})
	}
	return Thin(points), medians
}

// Thin sorts the points by latency, and returns an evenly spaced sample of them that includes the slowest.
func Thin(points []TimedLatency) []TimedLatency {
	slices.SortFunc(points, func(a, b TimedLatency) int { return cmp.Compare(a.Ms, b.Ms) })
	return lists.Map(spread(len(points), cloudPoints), func(rank int) TimedLatency { return points[rank] })
}
