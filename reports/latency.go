package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"fogstorm/reports/chart"
	"fogstorm/reports/internal/document"
)

// Charts are thinned, so that a page's size does not grow with its readings.
const (
	curvePoints = 300 // of a distribution
	cloudPoints = 900 // of a placement's readings over time
	timeSlices  = 20  // of a trial, each with its median
)

// logAbove is how many times the median the slowest reading must be, for an axis to be logarithmic.
const logAbove = 12

// medianChart shows each placement's median with its repeats, which for Storm's own schedulers are the draws.
func (s *Summary) medianChart() document.Block {
	if !slices.ContainsFunc(s.Placements, func(p Result) bool { return p.P50.Finite() }) {
		return document.Block{}
	}
	bars := chart.Bars{Axis: chart.Axis{Title: "median latency (ms); a ring is one repeat"}}
	if !s.Valid {
		bars.Title = "Not valid"
	}
	for i, p := range s.Placements {
		bars.Bars = append(bars.Bars, p.medianBar(p.Name, chart.Style(i)))
	}
	return document.Block{Chart: bars}
}

func (r Result) medianBar(label string, style chart.Style) chart.Bar {
	if !r.P50.Finite() {
		return chart.Bar{Label: label, Note: r.whyNoLatency()}
	}
	bar := chart.Bar{Label: label, Note: r.P50.format("%.1f ms"), Values: []float64{float64(r.P50)}, Marks: r.medians(), Style: style}
	if r.Drawn && len(bar.Marks) > 1 {
		bar.Note += ", draws " + r.P50Range.text()
	}
	return bar
}

func (s *Summary) latencySection() document.Section {
	section := document.Section{Title: "Latency"}
	if plot := s.distributions(); len(plot.Series) > 0 {
		note := "Further left is faster. All repeats are pooled; a curve that stops short of 100% has readings that count as infinitely late."
		if left := s.withoutCurve(); left != "" {
			note += " Not drawn: " + left + "."
		}
		section.Blocks = append(section.Blocks, document.Block{Heading: "Distribution", Chart: plot, Note: note, Only: document.WithCharts})
	}
	if panels := s.timelines(); len(panels) > 0 {
		note := "Grey dots are a sample of the readings, the slowest among them. Lines are each repeat's running median; one that keeps rising is a backlog."
		if slices.ContainsFunc(s.Placements, Result.shifts) {
			note += " Numbered lines are events, and pins on the time axis are a repeat's moves."
		}
		section.Blocks = append(section.Blocks, document.Block{Heading: "Over time", Panels: panels, Only: document.WithCharts, Note: note})
	}
	return section
}

func (r Result) hasCurve() bool { return r.Status == OK && r.Samples > 0 }

func (s *Summary) withoutCurve() string {
	var parts []string
	for _, p := range s.Placements {
		if !p.hasCurve() {
			parts = append(parts, p.Name+" "+p.whyNoLatency())
		}
	}
	return joinWithAnd(parts)
}

// distributions plots, for each placement, the share of its readings that took no longer than a given time.
func (s *Summary) distributions() chart.Plot {
	plot := chart.Plot{X: chart.Axis{Title: "latency (ms)"}, Y: chart.Axis{Title: "readings done within that time (%)", Span: []float64{100}}}
	if !s.Valid {
		plot.Title = "Not valid"
	}
	var drawn []*Distribution
	for i, p := range s.Placements {
		if !p.hasCurve() {
			continue
		}
		all := p.latencies()
		series := chart.Series{Name: p.Name, Kind: chart.Steps, Style: chart.Style(i)}
		for _, before := range spread(all.finite(), curvePoints) {
			ms := float64(all.at(before + 1))
			if before == 0 {
				series.Points = append(series.Points, chart.Point{X: ms})
			}
			series.Points = append(series.Points, chart.Point{X: ms, Y: 100 * float64(before+1) / float64(all.Count())})
		}
		plot.Series = append(plot.Series, series)
		drawn = append(drawn, all)
	}
	plot.X.Log = longTailed(pooled(drawn...))
	return plot
}

// spread returns at most limit of the numbers from 0 to n-1, evenly spaced, with both ends.
func spread(n, limit int) []int {
	picks := make([]int, min(n, limit))
	for i := range picks {
		picks[i] = i * (n - 1) / max(len(picks)-1, 1)
	}
	return picks
}

func longTailed(d *Distribution) bool {
	n := d.finite()
	return n > 0 && d.at(1) > 0 && d.at(n) > logAbove*d.at((n+1)/2)
}

// timelines has a panel for each placement. Those that kept up share a scale.
func (s *Summary) timelines() []document.Panel {
	shared := &Distribution{}
	for _, p := range s.Placements {
		if p.Status == OK {
			shared.merge(p.latencies())
		}
	}
	y := chart.Axis{Title: "latency (ms)", Log: longTailed(shared)}
	if n := shared.finite(); n > 0 {
		y.Span = []float64{float64(shared.at(1)), float64(shared.at(n))}
	}
	var panels []document.Panel
	for _, p := range s.Placements {
		if p.Status == Failed || p.Samples == 0 {
			continue
		}
		plot := chart.Plot{Title: p.Name, X: chart.Axis{Title: "time into the trial (s)"}, Y: y, Series: p.timeline(), Marks: s.Run.timeMarks(p)}
		var caption string
		if p.overloads() > 0 {
			plot.Y = chart.Axis{Title: y.Title}
			caption = fmt.Sprintf("It could not keep up in %d of %d trials, so it has a scale of its own. ", p.overloads(), len(p.counted()))
		}
		if p.Lost > 0 {
			caption += "Not drawn: " + count(p.Lost, "lost reading") + "."
		}
		panels = append(panels, document.Panel{Chart: plot, Caption: caption})
	}
	return panels
}

// A timeline is what a chart shows of a trial over time.
type timeline struct{ cloud, medians []chart.Point }

// timelineOf takes the times as they were measured, even in a trial that could not keep up.
func timelineOf(timings []timing) timeline {
	var points []chart.Point
	for _, s := range timings {
		if s.Outcome == Done {
			points = append(points, chart.Point{X: s.due, Y: s.ms})
		}
	}
	return timeline{medians: runningMedian(points), cloud: thinCloud(points)}
}

// thinCloud keeps points that are evenly spaced by their latency, the slowest among them.
func thinCloud(points []chart.Point) (cloud []chart.Point) {
	slices.SortFunc(points, func(a, b chart.Point) int { return cmp.Compare(a.Y, b.Y) })
	for _, rank := range spread(len(points), cloudPoints) {
		cloud = append(cloud, points[rank])
	}
	return cloud
}

func (r Result) timeline() []chart.Series {
	var all []chart.Point
	var lines []chart.Series
	for i, t := range r.counted() {
		all = append(all, t.timeline.cloud...)
		lines = append(lines, chart.Series{Name: fmt.Sprintf("%s %d", r.repeatWord(), t.Repeat), Style: chart.Style(i), Points: t.timeline.medians})
	}
	return append([]chart.Series{{Kind: chart.Cloud, Points: thinCloud(all)}}, lines...)
}

func (p Placement) repeatWord() string {
	if p.Drawn {
		return "draw"
	}
	return "repeat"
}

// runningMedian returns the median point of each slice of time.
func runningMedian(points []chart.Point) []chart.Point {
	end := clockTick
	for _, p := range points {
		end = max(end, p.X)
	}
	xs, ys := map[int][]float64{}, map[int][]float64{}
	for _, p := range points {
		slice := min(int(max(p.X, 0)/end*timeSlices), timeSlices-1)
		xs[slice], ys[slice] = append(xs[slice], p.X), append(ys[slice], p.Y)
	}
	var medians []chart.Point
	for _, slice := range slices.Sorted(maps.Keys(xs)) {
		medians = append(medians, chart.Point{X: float64(median(xs[slice])), Y: float64(median(ys[slice]))})
	}
	return medians
}
