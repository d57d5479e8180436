package stormstudy

import (
	"slices"

	"fogstorm/reports/chart"
)

func scatter(name string, style int) chart.Series {
	return chart.Series{Name: name, Kind: chart.Scatter, Style: chart.Style(style)}
}

func addPoint(s *chart.Series, x, y float64) {
	if finite(x) && finite(y) {
		s.Points = append(s.Points, chart.Point{X: x, Y: y})
	}
}

// withDiagonal draws, behind the series, the line on which they would be right.
func withDiagonal(series ...chart.Series) []chart.Series {
	var xs []float64
	for _, s := range series {
		xs = append(xs, each(s.Points, func(p chart.Point) float64 { return p.X })...)
	}
	if len(xs) == 0 {
		return series
	}
	low, high := slices.Min(xs), slices.Max(xs)
	return append([]chart.Series{{Name: "as measured", Kind: chart.Guide, Points: []chart.Point{{X: low, Y: low}, {X: high, Y: high}}}}, series...)
}
