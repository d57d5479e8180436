package chart

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestTicksAreRoundAndSpanTheData(t *testing.T) {
	for _, c := range []struct {
		axis         Axis
		values, want []float64
	}{
		{Axis{}, []float64{12, 87}, []float64{0, 20, 40, 60, 80, 100}},
		{Axis{}, []float64{-3, 6}, []float64{-4, -2, 0, 2, 4, 6}},
		{Axis{Span: []float64{10}}, []float64{1, math.Inf(1), math.NaN(), 1e308}, []float64{0, 2, 4, 6, 8, 10}},
		{Axis{Log: true}, []float64{0, 3, 40}, []float64{2, 5, 10, 20, 50}},
		{Axis{Log: true}, []float64{3, 4000}, []float64{1, 10, 100, 1000, 10000}},
		{Axis{Log: true}, nil, []float64{1, 2}},
	} {
		if got := c.axis.scale(c.values, 5).ticks; !slices.Equal(got, c.want) {
			t.Errorf("%+v over %v has ticks %v, want %v", c.axis, c.values, got, c.want)
		}
	}
}

func TestAScalePlacesValues(t *testing.T) {
	linear, log := scale{ticks: []float64{0, 100}, from: 200, to: 0}, scale{Axis: Axis{Log: true}, ticks: []float64{1, 100}, to: 200}
	if a, b, c := linear.at(25), linear.at(math.Inf(1)), log.at(10); a != 150 || b != 0 || math.Abs(c-100) > 1e-9 {
		t.Errorf("pixels = %v, %v and %v; want 150, 0 and 100", a, b, c)
	}
}

func TestALineBreaksAtAnUnknownPoint(t *testing.T) {
	c, pixels := newCanvas(100), scale{ticks: []float64{0, 10}, to: 10}
	c.series(Series{Points: []Point{{X: 1, Y: 1}, {X: 2, Y: 2}, {X: 3, Y: math.NaN()}, {X: 4, Y: 4}}}, pixels, pixels)
	if want := `d="M1.0 1.0L2.0 2.0M4.0 4.0"`; !strings.Contains(c.body.String(), want) {
		t.Errorf("no %s in %s", want, c.body.String())
	}
}

func TestStylesDifferWithoutColour(t *testing.T) {
	seen := map[string]Style{}
	for s := range Style(30) {
		if other, ok := seen[s.dash()+s.marker()]; ok {
			t.Errorf("styles %d and %d differ only by colour", other, s)
		}
		seen[s.dash()+s.marker()] = s
	}
}

func TestShorteningKeepsBothEnds(t *testing.T) {
	got := shorten("gateway-in-the-north-hall-17", 90)
	if !strings.HasPrefix(got, "gat") || !strings.HasSuffix(got, "-17") || textWidth(got) > 90 {
		t.Errorf("got %q, %.0f px wide", got, textWidth(got))
	}
}

func TestEveryChartIsWellFormedWhateverItIsGiven(t *testing.T) {
	const name = "</text><a href=\"x\">&\x00\xff"
	odd := []float64{0, -1, math.NaN(), math.Inf(1), 1e308, 5e-324}
	plot := Plot{Title: name, X: Axis{Title: name, Log: true}, Y: Axis{Title: name}}
	for kind := Line; kind <= Guide; kind++ {
		series := Series{Name: name, Kind: kind}
		for _, v := range odd {
			series.Points = append(series.Points, Point{X: v, Y: 1}, Point{X: 1, Y: v, Low: v, High: math.Inf(1)})
		}
		plot.Series = append(plot.Series, series)
	}
	for _, chart := range []Chart{
		Plot{}, Bars{}, Flow{}, plot,
		Bars{Title: name, Parts: []string{name}, Bars: []Bar{{Label: name, Note: name, Values: odd, Marks: odd}}},
		Flow{Rows: []Row{{name, name}}, Columns: []string{name}, Nodes: []Node{{Text: name, Note: name, Weight: math.NaN()}}, Edges: []Edge{{Weight: -1}}},
	} {
		svg := chart.SVG(320)
		if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "<a ") || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Errorf("error %v in %s", err, svg)
		}
	}
}
