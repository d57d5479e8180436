package analysis

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

const (
	confidence = 0.95                 // the level of every interval and comparison
	tail       = (1 - confidence) / 2 // the chance that an interval leaves out on each side
	clockTick  = 1e-6                 // in ms; it stands for a latency of zero, which has no logarithm
)

var infinite = math.Inf(1)

// figures returns a figure of each item, and leaves out the unknown ones.
func figures[T any](items []T, figure func(T) record.Figure) []float64 {
	return slices.DeleteFunc(lists.Map(items, func(item T) float64 { return float64(figure(item)) }), math.IsNaN)
}

// Median returns the middle value, or the mean of the two in the middle. It is unknown if there are none.
func Median(values []float64) record.Figure {
	if len(values) == 0 {
		return record.Unknown
	}
	sorted := slices.Sorted(slices.Values(values))
	return record.Figure(sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2]) / 2
}

// mean is unknown if there are no values.
func mean(values []float64) record.Figure { return record.Figure(stat.Mean(values, nil)) }

// extent returns the least and the greatest of some values.
func extent(values []float64) record.Interval {
	return record.Interval{record.Figure(slices.Min(values)), record.Figure(slices.Max(values))}
}

func union(a, b record.Interval) record.Interval {
	return record.Interval{min(a[0], b[0]), max(a[1], b[1])}
}

// logMoments returns the mean of the values' logarithms, and the variance of that mean.
// Logarithms suit repeats, which differ by factors more than by amounts, and are never negative.
func logMoments(values []float64) (mean, variance float64) {
	mean, variance = stat.MeanVariance(lists.Map(values, func(v float64) float64 { return math.Log(max(v, clockTick)) }), nil)
	return mean, variance / float64(len(values))
}

func studentsT(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
}

// interval returns Student's interval for a figure that each repeat measured once, widened to hold the estimate.
// It returns nil for one repeat.
func interval(repeats []float64, estimate record.Figure) *record.Interval {
	if len(repeats) < 2 || !estimate.Finite() {
		return nil
	}
	bounds := extent(repeats)
	if !bounds[1].Infinite() {
		mean, variance := logMoments(repeats)
		half := studentsT(float64(len(repeats)-1)) * math.Sqrt(variance)
		bounds = record.Interval{record.Figure(math.Exp(mean - half)), record.Figure(math.Exp(mean + half))}
	}
	return new(union(bounds, record.Interval{estimate, estimate}))
}

// shareInterval returns Student's interval of the repeats' shares.
func shareInterval(repeats []float64) record.Interval {
	if len(repeats) < 2 {
		return record.Interval{0, 1}
	}
	mean, variance := stat.MeanVariance(repeats, nil)
	half := studentsT(float64(len(repeats)-1)) * math.Sqrt(variance/float64(len(repeats)))
	return record.Interval{record.Figure(max(0, mean-half)), record.Figure(min(1, mean+half))}
}

// countInterval returns Clopper and Pearson's interval for the chance of what happened k times in n.
func countInterval(k, n int) record.Interval {
	bounds := record.Interval{0, 1}
	if k > 0 {
		bounds[0] = record.Figure(distuv.Beta{Alpha: float64(k), Beta: float64(n - k + 1)}.Quantile(tail))
	}
	if k < n {
		bounds[1] = record.Figure(distuv.Beta{Alpha: float64(k + 1), Beta: float64(n - k)}.Quantile(1 - tail))
	}
	return bounds
}

// rankInterval returns a lower bound on the true quantile low, and an upper bound on the quantile high, whatever the
// distribution, if the latencies are independent: the number below a quantile is binomial. Too few leave an end open.
func rankInterval(d *Distribution, low, high float64) record.Interval {
	n := d.Count()
	below := func(q float64, k int) float64 { return distuv.Binomial{N: float64(n), P: q}.CDF(float64(k)) }
	first := sort.Search(n, func(k int) bool { return below(low, k) > tail })
	last := sort.Search(n, func(k int) bool { return below(high, k) >= 1-tail })
	return record.Interval{d.At(first), d.At(last + 1)}
}

// surelyBelow reports whether Welch's test finds the repeats of a lower than those of b.
func surelyBelow(a, b []float64) bool {
	finite := slices.DeleteFunc(slices.Clone(b), func(v float64) bool { return v == infinite })
	if len(a) < 2 || len(finite) < 2 || slices.Max(a) == infinite {
		return false
	}
	for len(finite) < len(b) { // an infinite repeat is at least as slow as the slowest other
		finite = append(finite, slices.Max(finite))
	}
	meanA, varA := logMoments(a)
	meanB, varB := logMoments(finite)
	if varA+varB == 0 {
		return meanA < meanB
	}
	freedom := (varA + varB) * (varA + varB) / (varA*varA/float64(len(a)-1) + varB*varB/float64(len(b)-1))
	return meanB-meanA > studentsT(freedom)*math.Sqrt(varA+varB)
}

// surelyPositive is Student's one-sided test that the mean of the values is above zero.
func surelyPositive(values []float64, level float64) bool {
	if len(values) < 2 {
		return false
	}
	n := float64(len(values))
	mean, variance := stat.MeanVariance(values, nil)
	return mean > distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-level)*math.Sqrt(variance/n)
}
