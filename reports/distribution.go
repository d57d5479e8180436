package reports

import (
	"cmp"
	"math"
	"slices"
	"sort"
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

// A bin is some latencies, by the highest of them.
type bin struct {
	ms    float64
	count int
}

// Add takes a latency, which may be infinite.
func (d *Distribution) Add(ms float64) {
	d.sum += ms
	d.addBin(bin{ms, 1})
}

func (d *Distribution) merge(other *Distribution) {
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
	joined, last := d.bins[:0], math.NaN()
	for _, b := range d.bins {
		place := math.Floor(math.Log(max(b.ms, clockTick)) / binWidth)
		if place == last {
			b.count += joined[len(joined)-1].count
			joined = joined[:len(joined)-1]
		}
		joined, last = append(joined, b), place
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

// Mean is unknown if there are none.
func (d *Distribution) Mean() Figure { return Figure(d.sum / float64(d.count)) }

// Quantile returns the least of the latencies that a share q of them do not exceed. It is unknown if there are none.
func (d *Distribution) Quantile(q float64) Figure {
	if d.count == 0 {
		return Unknown
	}
	return d.at(max(1, int(math.Ceil(q*float64(d.count)))))
}

// at returns the latency of a rank, from 1. Before the first it is zero, and after the last infinite.
func (d *Distribution) at(rank int) Figure {
	switch {
	case rank < 1:
		return 0
	case rank > d.count:
		return Figure(infinite)
	}
	d.sort()
	return Figure(d.bins[sort.SearchInts(d.ranks, rank)].ms)
}

// upTo returns how many of the latencies do not exceed ms.
func (d *Distribution) upTo(ms Figure) int {
	d.sort()
	above := sort.Search(len(d.bins), func(i int) bool { return d.bins[i].ms > float64(ms) })
	if above == 0 {
		return 0
	}
	return d.ranks[above-1]
}

// finite returns how many of the latencies are not infinite.
func (d *Distribution) finite() int { return d.upTo(math.MaxFloat64) }

// pooled returns the latencies of several distributions together.
func pooled(parts ...*Distribution) *Distribution {
	all := &Distribution{}
	for _, part := range parts {
		all.merge(part)
	}
	return all
}
