package reports

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fogstorm/reports/chart"
	"fogstorm/reports/internal/document"
)

// sideBySide compares several runs, or the steps of a sweep.
func sideBySide(runs []*Summary) document.Document {
	names := runNames(runs)
	c := newComparison(runs...)
	table := &document.Table{Heading: append([]string{"run"}, c.heading()...), Labels: 2}
	var answers []document.Block
	var invalid []string
	for i, s := range runs {
		for _, p := range s.Placements {
			table.Add(append(document.Cells(names[i]), c.row(p, s.Valid)...)...)
		}
		answer := document.Block{Heading: names[i], Text: s.answer()}
		if s.Validation != nil {
			answer.Text = s.ruling() + " " + answer.Text
		}
		answers = append(answers, answer, s.validity(), document.Block{Items: notes(s.doubts()).Items, Table: s.flowTable()})
		if s.Import != nil {
			answers = append(answers, document.Block{Items: s.Run.importRemarks(), Table: s.paceTable()})
		}
		answers = append(answers, s.eventSection().Blocks...)
		if s.checksMore() {
			answers = append(answers, s.qualitySection().Blocks...)
		}
		if !s.Valid {
			invalid = append(invalid, names[i])
		}
	}

	d := document.Document{Title: count(len(runs), "run"), Lead: overallAnswer(runs, names)}
	figure := document.Block{Chart: medianBars(runs, names), Only: document.WithCharts}
	if isSweep(runs) {
		first := runs[slices.IndexFunc(runs, func(s *Summary) bool { return s.Setting != "" })]
		key, _ := first.swept()
		d.Title = first.Scenario + ", by " + key
		figure.Chart = sweepPlot(runs, key)
		figure.Note = "Whiskers are 95% intervals; one without a cap goes beyond the chart. A placement has no point where it has no latency, or the run is not valid."
	}
	verdict := &document.Verdict{Good: true, Text: fmt.Sprintf("All %d runs are valid.", len(runs))}
	if len(invalid) > 0 {
		verdict = &document.Verdict{Text: fmt.Sprintf("Not valid, %d of %d runs: %s.", len(invalid), len(runs), joinWithAnd(invalid))}
	} else if slices.ContainsFunc(runs, (*Summary).withholdsPass) {
		verdict = &document.Verdict{Text: "Not every run passed; their verdicts are below."}
	}
	d.Blocks = []document.Block{{Verdict: verdict}, figure, {Table: table}, {Note: tableKey(runs...), Only: document.WithCharts}}
	if origins := latencyOrigins(runs...); origins != "" {
		d.Blocks = append(d.Blocks, document.Block{Text: origins})
	}
	d.Sections = []document.Section{predictionSection(names, runs...), {Title: "Run by run", Blocks: answers}}
	return d
}

// overallAnswer says which placement had the lowest median in which runs, and where that may be chance.
func overallAnswer(runs []*Summary, names []string) string {
	var leaders []string
	led := map[string][]string{}
	answered, unsure := 0, 0
	for i, s := range runs {
		ranked := s.ranked()
		if !s.Valid || len(ranked) == 0 {
			continue
		}
		best := ranked[0]
		if led[best.Name] == nil {
			leaders = append(leaders, best.Name)
		}
		led[best.Name] = append(led[best.Name], fmt.Sprintf("%s (%s ms)", names[i], best.P50.millis()))
		answered++
		if slices.ContainsFunc(ranked[1:], func(other Result) bool { return best.gainOver(other).Verdict != Faster }) {
			unsure++
		}
	}
	if answered == 0 {
		return "None of these runs gives an answer."
	}
	var parts []string
	for _, name := range leaders {
		parts = append(parts, name+" has the lowest median latency in "+joinWithAnd(led[name]))
	}
	if unsure > 0 {
		parts = append(parts, fmt.Sprintf("in %d of the %d runs the lowest cannot be told apart from another", unsure, len(runs)))
	}
	if answered < len(runs) {
		parts = append(parts, "there is no answer from "+count(len(runs)-answered, "run"))
	}
	if slices.ContainsFunc(runs, func(s *Summary) bool { return s.Run.eventful() }) {
		return strings.Join(parts, "; ") + ". " + mixedPhases + " Each run's recovery is below."
	}
	return strings.Join(parts, "; ") + "."
}

// runNames returns the shortest names that tell the runs apart.
func runNames(runs []*Summary) []string {
	sweep := isSweep(runs)
	names := make([]string, len(runs))
	for _, name := range []func(int, *Summary) string{
		func(_ int, s *Summary) string {
			if sweep {
				return cmp.Or(s.Setting, s.Scenario)
			}
			return s.title()
		},
		func(i int, s *Summary) string { return cmp.Or(folders(runs)[i], s.title()) },
		func(i int, s *Summary) string { return fmt.Sprintf("%s (%d)", s.title(), i+1) },
	} {
		for i, s := range runs {
			names[i] = name(i, s)
		}
		if len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(runs) {
			break
		}
	}
	return names
}

var leadingNumber = regexp.MustCompile(`^\d*\.?\d+([eE][-+]?\d+)?`)

// swept returns the key and the value of the run's setting. The value is NaN if there is none.
func (s *Summary) swept() (key string, value float64) {
	key, text, _ := strings.Cut(s.Setting, "=")
	value, err := strconv.ParseFloat(leadingNumber.FindString(text), 64)
	if err != nil {
		return key, math.NaN()
	}
	return key, value
}

// isSweep reports whether the runs are of one scenario, at distinct values of
// one key. A damaged step that has lost its setting is passed over.
func isSweep(runs []*Summary) bool {
	steps := slices.DeleteFunc(slices.Clone(runs), func(s *Summary) bool { return s.Setting == "" && len(s.Run.Devices) == 0 })
	seen := map[float64]bool{}
	for _, s := range steps {
		firstKey, _ := steps[0].swept()
		key, value := s.swept()
		if key != firstKey || s.Scenario != steps[0].Scenario || math.IsNaN(value) || seen[value] {
			return false
		}
		seen[value] = true
	}
	return len(steps) > 1
}

// placementNames returns those of all runs, in the order of their first use.
func placementNames(runs []*Summary) []string {
	var names []string
	for _, s := range runs {
		for _, p := range s.Placements {
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

var sweptTitles = map[string]string{
	"rate":  "rate (readings a second)",
	"delay": "delay (times the declared one)",
	"beta":  "beta (the weight of quality)",
}

func sweepPlot(runs []*Summary, key string) chart.Plot {
	plot := chart.Plot{X: chart.Axis{Title: cmp.Or(sweptTitles[key], key)}, Y: chart.Axis{Title: "median latency (ms)"}}
	for i, name := range placementNames(runs) {
		series := chart.Series{Name: name, Style: chart.Style(i)}
		for _, s := range runs {
			_, value := s.swept()
			point := chart.Point{X: value, Y: math.NaN()}
			if at := slices.IndexFunc(s.Placements, func(p Result) bool { return p.Name == name }); at >= 0 && s.Valid {
				p := s.Placements[at]
				if point.Y = float64(p.P50); p.P50Interval != nil {
					point.Low, point.High = float64(p.P50Interval[0]), float64(p.P50Interval[1])
				}
			}
			series.Points = append(series.Points, point)
		}
		slices.SortFunc(series.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		plot.Series = append(plot.Series, series)
	}
	return plot
}

// medianBars puts each placement's runs next to each other.
func medianBars(runs []*Summary, names []string) chart.Bars {
	bars := chart.Bars{Axis: chart.Axis{Title: "median latency (ms); a ring is one repeat"}}
	for style, placement := range placementNames(runs) {
		for i, s := range runs {
			for _, p := range s.Placements {
				label := placement + ", " + names[i]
				if p.Name == placement && s.Valid {
					bars.Bars = append(bars.Bars, p.medianBar(label, chart.Style(style)))
				} else if p.Name == placement {
					bars.Bars = append(bars.Bars, chart.Bar{Label: label, Note: "not valid"})
				}
			}
		}
	}
	return bars
}
