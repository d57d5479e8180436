package reports

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// confidence is the level of every interval and comparison.
const confidence = 0.95

// clockTick, in ms, stands for a latency of zero, which has no logarithm.
const clockTick = 1e-6

var infinite = math.Inf(1)

// quantile returns the least of the sorted values that a share q of them do not exceed.
func quantile(sorted []float64, q float64) Figure {
	if len(sorted) == 0 {
		return Unknown
	}
	return Figure(stat.Quantile(q, stat.Empirical, sorted, nil))
}

// median takes the middle of two values if need be, and passes over unknown ones.
func median(values []float64) Figure {
	sorted := slices.Sorted(slices.Values(known(values)))
	if len(sorted) == 0 {
		return Unknown
	}
	return Figure(sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2]) / 2
}

func known(values []float64) []float64 { return slices.DeleteFunc(slices.Clone(values), math.IsNaN) }

func mean(values []float64) Figure {
	if len(values) == 0 {
		return Unknown
	}
	return Figure(stat.Mean(values, nil))
}

// logMoments returns the mean of the values' logarithms, and its variance.
// Repeats differ by factors more than by amounts, and a latency is never negative.
func logMoments(values []float64) (mean, variance float64) {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(max(v, clockTick))
	}
	mean, variance = stat.MeanVariance(logs, nil)
	return mean, variance / float64(len(logs))
}

func studentsT(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
}

// An Interval is a low and a high bound.
type Interval [2]Figure

// interval returns Student's interval for a figure that each repeat measured
// once, widened to hold the estimate. One repeat gives none.
func interval(repeats []float64, estimate Figure) *Interval {
	repeats = known(repeats)
	if len(repeats) < 2 || !estimate.Finite() {
		return nil
	}
	if slices.Max(repeats) == infinite {
		return &Interval{min(Figure(slices.Min(repeats)), estimate), Figure(infinite)}
	}
	mean, variance := logMoments(repeats)
	half := studentsT(float64(len(repeats)-1)) * math.Sqrt(variance)
	return &Interval{min(Figure(math.Exp(mean-half)), estimate), max(Figure(math.Exp(mean+half)), estimate)}
}

// surelyBelow reports whether Welch's test finds the repeats of a lower than those of b.
func surelyBelow(a, b []float64) bool {
	a, b = known(a), known(b)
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
