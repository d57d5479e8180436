// Package figure turns the numbers of a study into the cells of its tables and the series of its charts.
package figure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
)

// Values has a number for each problem, setting or trial, and NaN for one that gave none.
// A statistic leaves out each NaN, and its cell says how many there were.
type Values []float64

// Of returns a value for each item.
func Of[T any](items []T, value func(T) float64) Values {
	values := make(Values, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// Where returns the items that pass the test.
func Where[S ~[]T, T any](items S, test func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// Known reports whether x is not NaN.
func Known(x float64) bool { return !math.IsNaN(x) }

// Infinite reports whether x is an infinity of either sign.
func Infinite(x float64) bool { return math.IsInf(x, 0) }

// Finite reports whether x is known and not infinite.
func Finite(x float64) bool { return Known(x) && !Infinite(x) }

// Times returns the values multiplied by a factor.
func (v Values) Times(factor float64) Values {
	return Of(v, func(x float64) float64 { return factor * x })
}

// Sorted returns the finite values in ascending order.
func (v Values) Sorted() Values { return slices.Sorted(slices.Values(Where(v, Finite))) }

// Bounded replaces each infinite value with NaN, so that statistics leave it out.
func (v Values) Bounded() Values {
	return Of(v, func(x float64) float64 {
		if Infinite(x) {
			return math.NaN()
		}
		return x
	})
}

// Cell returns a cell with a single value.
func Cell(unit reports.Unit, value float64) reports.Estimate {
	e := reports.Estimate{Value: record.Figure(value), Error: record.Unknown, Published: record.Unknown, Unit: unit}
	if Known(value) {
		e.Problems = 1
	}
	if Infinite(value) {
		e.Remark = "∞" // JSON would not tell it from an unknown value.
	}
	return e
}

// Tally returns a cell such as "3 of 5".
func Tally(n, of int) reports.Estimate {
	e := Cell(reports.Count, float64(n))
	e.Problems = of
	return e
}

// Count returns the tally of the items that pass the test.
func Count[T any](items []T, test func(T) bool) reports.Estimate {
	return Tally(len(Where(items, test)), len(items))
}

// AsShare turns a tally into a fraction.
func AsShare(tally reports.Estimate) reports.Estimate {
	tally.Value /= record.Figure(tally.Problems)
	tally.Unit = reports.Fraction
	return tally
}

// statistic sorts the known values before it applies f, so that the rounding does not depend on their order.
func (v Values) statistic(unit reports.Unit, f func(sorted Values) float64) reports.Estimate {
	sorted := slices.Sorted(slices.Values(Where(v, Known)))
	e := Cell(unit, math.NaN())
	if len(sorted) > 0 {
		e = Cell(unit, f(sorted))
	}
	e.Problems = len(sorted)
	e.LeftOut = len(v) - len(sorted)
	return e
}

// Mean returns the mean, without a standard error.
func (v Values) Mean(unit reports.Unit) reports.Estimate {
	return v.statistic(unit, func(sorted Values) float64 { return stat.Mean(sorted, nil) })
}

// Median returns the median, without a standard error.
func (v Values) Median(unit reports.Unit) reports.Estimate {
	return v.statistic(unit, func(sorted Values) float64 { return float64(analysis.Median(sorted)) })
}

// Min returns the least value.
func (v Values) Min(unit reports.Unit) reports.Estimate { return v.statistic(unit, slices.Min[Values]) }

// Max returns the greatest value.
func (v Values) Max(unit reports.Unit) reports.Estimate { return v.statistic(unit, slices.Max[Values]) }

// SampleMean returns the mean of the finite values, and its standard error.
func (v Values) SampleMean(unit reports.Unit) reports.Estimate {
	e := v.Bounded().Mean(unit)
	e.Error = record.Figure(stat.StdErr(stat.StdDev(v.Sorted(), nil), float64(e.Problems)))
	return e
}

// SampleQuantile returns a quantile of the finite values. Its standard error comes from the ranks, whatever the distribution:
// the share of values below the true quantile has one of sqrt(p(1-p)/n), and two of those on either side span four of the quantile's.
func (v Values) SampleQuantile(p float64, unit reports.Unit) reports.Estimate {
	e := v.Bounded().statistic(unit, func(sorted Values) float64 { return sorted.at(p) })
	if sorted := v.Sorted(); len(sorted) > 1 {
		deviation := math.Sqrt(p * (1 - p) / float64(len(sorted)))
		low, high := max(p-2*deviation, 0), min(p+2*deviation, 1)
		e.Error = record.Figure((sorted.at(high) - sorted.at(low)) / (high - low) * deviation)
	}
	return e
}

// at interpolates sorted values, of which the first is at 0 and the last at 1.
func (v Values) at(p float64) float64 {
	rank := p * float64(len(v)-1)
	below, above := v[int(rank)], v[int(math.Ceil(rank))]
	return below + (rank-math.Floor(rank))*(above-below)
}

// A Table is a study's table while it is being filled.
type Table struct{ reports.StudyTable }

// NewTable returns a table without rows. The corner says what its rows are.
func NewTable(title, corner string, columns ...string) *Table {
	return &Table{reports.StudyTable{Title: title, Corner: corner, Columns: columns}}
}

// Add appends a row.
func (t *Table) Add(label string, cells ...reports.Estimate) {
	t.Rows = append(t.Rows, reports.StudyRow{Label: label, Cells: cells})
}

// AddEach appends a row that has a cell for each column.
func (t *Table) AddEach(label string, cell func(column int) reports.Estimate) {
	cells := make([]reports.Estimate, len(t.Columns))
	for c := range cells {
		cells[c] = cell(c)
	}
	t.Add(label, cells...)
}

// Publish sets the paper's figures beside the first cells of a row. NaN stands for one that the paper does not give.
func (t *Table) Publish(row int, published ...float64) {
	for c, x := range published {
		t.Rows[row].Cells[c].Published = record.Figure(x)
	}
}

// Draw appends a chart. The name is the stem of its file's name.
func (t *Table) Draw(name string, c chart.Chart) {
	t.Charts = append(t.Charts, reports.StudyChart{Name: name, Chart: c})
}

// Study returns a study without a name. Its warnings and tables are lists in JSON, even if they are empty.
func Study(lead string, tables ...*Table) reports.Study {
	s := reports.Study{Lead: lead, Warnings: []string{}, Tables: []reports.StudyTable{}}
	for _, t := range tables {
		s.Tables = append(s.Tables, t.StudyTable)
	}
	return s
}

// Series returns the points whose coordinates are both finite.
func Series(name string, kind chart.Kind, style int, xs, ys Values) chart.Series {
	s := chart.Series{Name: name, Kind: kind, Style: chart.Style(style)}
	for i, y := range ys {
		if Finite(xs[i]) && Finite(y) {
			s.Points = append(s.Points, chart.Point{X: xs[i], Y: y})
		}
	}
	return s
}

// Whiskers returns a point for each estimate, with a whisker of one standard error either way.
func Whiskers(name string, kind chart.Kind, style int, xs Values, ys []reports.Estimate) chart.Series {
	s := chart.Series{Name: name, Kind: kind, Style: chart.Style(style)}
	for i, e := range ys {
		s.Points = append(s.Points, chart.Point{X: xs[i], Y: float64(e.Value), Low: float64(e.Value - e.Error), High: float64(e.Value + e.Error)})
	}
	return s
}
