package study

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"fogstorm/reports"
	"fogstorm/reports/record"
)

// values has a number for each problem: NaN where there was no plan, and
// infinite where a ratio's divisor was 0. Statistics leave out both, and say so.
type values []float64

// A measure reads one figure of an attempt.
type measure func(reports.Attempt) record.Figure

func objective(a reports.Attempt) record.Figure { return a.F }
func latency(a reports.Attempt) record.Figure   { return a.Latency }
func quality(a reports.Attempt) record.Figure   { return a.DQ }

func milliseconds(a reports.Attempt) record.Figure {
	if a.Err != nil {
		return record.Unknown
	}
	return record.Figure(1000 * a.Seconds)
}

// measured returns a placement's figures on the samples' problems, one sample after the other.
func measured(m measure, placement string, samples ...*sample) values {
	var v values
	for _, s := range samples {
		for _, a := range s.attempts[placement] {
			v = append(v, float64(m(a)))
		}
	}
	return v
}

// relative returns one placement's figures over another's, problem by problem.
func relative(m measure, placement, to string, samples ...*sample) values {
	return measured(m, placement, samples...).over(measured(m, to, samples...))
}

// over divides problem by problem. Equal values give 1, even if they are 0.
func (v values) over(divisors values) values {
	ratios := make(values, len(v))
	for i, x := range v {
		if ratios[i] = x / divisors[i]; x == divisors[i] {
			ratios[i] = 1
		}
	}
	return ratios
}

func (v values) apply(f func(float64) float64) values {
	mapped := make(values, len(v))
	for i, x := range v {
		mapped[i] = f(x)
	}
	return mapped
}

func (v values) where(keep func(float64) bool) values {
	return slices.DeleteFunc(slices.Clone(v), func(x float64) bool { return !keep(x) })
}

// tie is how near to 1 a ratio counts as no difference.
const tie = 1e-6

// What a ratio says. NaN is none of these.
func lower(ratio float64) bool  { return ratio < 1-tie }
func higher(ratio float64) bool { return ratio > 1+tie }
func same(ratio float64) bool   { return math.Abs(ratio-1) <= tie }

// sorted returns the finite values, in ascending order.
func (v values) sorted() values {
	finite := v.where(func(x float64) bool { return record.Figure(x).Finite() })
	slices.Sort(finite)
	return finite
}

// estimate applies a statistic, which returns a value and its standard error, to the sorted values.
func (v values) estimate(unit reports.Unit, statistic func(values) (float64, float64)) reports.Estimate {
	sorted := v.sorted()
	e := reports.Estimate{
		Value: record.Unknown, Error: record.Unknown, Published: record.Unknown,
		Unit: unit, Problems: len(sorted), LeftOut: len(v) - len(sorted),
	}
	if len(sorted) > 0 {
		value, standardError := statistic(sorted)
		if e.Value = record.Figure(value); len(sorted) > 1 {
			e.Error = record.Figure(standardError)
		}
	}
	return e
}

func (v values) mean(unit reports.Unit) reports.Estimate {
	return v.estimate(unit, func(sorted values) (float64, float64) {
		mean, deviation := stat.MeanStdDev(sorted, nil)
		return mean, stat.StdErr(deviation, float64(len(sorted)))
	})
}

func (v values) median(unit reports.Unit) reports.Estimate { return v.quantile(0.5, unit) }

// quantile takes its standard error from the ranks, whatever the distribution:
// the share of values below the true quantile has one of sqrt(p(1-p)/n), and
// two of those on either side span four of the quantile's.
func (v values) quantile(p float64, unit reports.Unit) reports.Estimate {
	return v.estimate(unit, func(sorted values) (float64, float64) {
		deviation := math.Sqrt(p * (1 - p) / float64(len(sorted)))
		low, high := max(p-2*deviation, 0), min(p+2*deviation, 1)
		return sorted.at(p), (sorted.at(high) - sorted.at(low)) / (high - low) * deviation
	})
}

// at interpolates sorted values: the first is at 0, and the last at 1.
func (v values) at(p float64) float64 {
	rank := p * float64(len(v)-1)
	below, above := v[int(rank)], v[int(math.Ceil(rank))]
	return below + (rank-math.Floor(rank))*(above-below)
}

// largest is the largest ratio. It has no standard error.
func (v values) largest() reports.Estimate {
	return v.estimate(reports.Ratio, func(sorted values) (float64, float64) { return sorted.at(1), math.NaN() })
}

// share is the fraction of all problems, those without a plan included, whose value passes the test.
func (v values) share(test func(float64) bool) reports.Estimate {
	return v.apply(func(x float64) float64 {
		if test(x) {
			return 1
		}
		return 0
	}).mean(reports.Fraction)
}

// beside returns the estimate with the paper's figure for it.
func beside(e reports.Estimate, published float64) reports.Estimate {
	e.Published = record.Figure(published)
	return e
}
