package stormstudy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

func finite(x float64) bool   { return record.Figure(x).Finite() }
func infinite(x float64) bool { return math.IsInf(x, 0) }
func known(x float64) bool    { return !math.IsNaN(x) }
func positive(x float64) bool { return x > 0 }

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func each[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// gain is the share by which ours is below theirs.
func gain(ours, theirs float64) float64 { return 1 - ours/theirs }

// miss is an estimate's error, as a share of what was measured.
func miss(estimate, measured float64) float64 { return math.Abs(estimate-measured) / measured }

// figure returns a cell with a single value.
func figure(unit reports.Unit, value float64) reports.Estimate {
	e := reports.Estimate{Value: record.Figure(value), Error: record.Unknown, Published: record.Unknown, Unit: unit}
	if known(value) {
		e.Problems = 1
	}
	if infinite(value) {
		e.Remark = "∞" // which JSON would not tell from an unknown value
	}
	return e
}

func beside(e reports.Estimate, published float64) reports.Estimate {
	e.Published = record.Figure(published)
	return e
}

// count returns how many of the items pass the test.
func count[T any](items []T, test func(T) bool) reports.Estimate {
	return tally(len(where(items, test)), len(items))
}

func tally(n, of int) reports.Estimate {
	e := figure(reports.Count, float64(n))
	e.Problems = of
	return e
}

// shareOf turns a count into a fraction.
func shareOf(count reports.Estimate) reports.Estimate {
	count.Value, count.Unit = count.Value/record.Figure(count.Problems), reports.Fraction
	return count
}

// statistic applies f to the known values in ascending order, and counts the others as left out.
func statistic(unit reports.Unit, values []float64, f func(sorted []float64) float64) reports.Estimate {
	sorted := slices.Sorted(slices.Values(where(values, known)))
	e := figure(unit, math.NaN())
	if len(sorted) > 0 {
		e = figure(unit, f(sorted))
	}
	e.Problems, e.LeftOut = len(sorted), len(values)-len(sorted)
	return e
}

func mean(sorted []float64) float64    { return stat.Mean(sorted, nil) }
func median(sorted []float64) float64  { return float64(analysis.Median(sorted)) }
func lowest(sorted []float64) float64  { return sorted[0] }
func highest(sorted []float64) float64 { return sorted[len(sorted)-1] }

func row(label string, cells ...reports.Estimate) reports.StudyRow {
	return reports.StudyRow{Label: label, Cells: cells}
}
