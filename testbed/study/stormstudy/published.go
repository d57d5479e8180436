package stormstudy

import "math"

// A reduction is the paper's gain of its hybrid over the equal split, in percent.
type reduction struct{ estimated, actual float64 }

// table9 has each job's five settings.
var table9 = map[string][]reduction{
	"sequential":  {{48.54, 95.18}, {39.14, 89.14}, {48.08, 90.66}, {48.94, 91.74}, {40.95, 45.36}},
	"diamond":     {{25.85, 87.72}, {38.52, 92.88}, {36.46, 79.72}, {33.37, 90.17}, {38.96, 58.70}},
	"two-sources": {{4.88, 34.74}, {44.07, 67.30}, {38.73, 47.45}, {42.76, 65.75}, {25.67, 16.57}},
}

// What the text of section 5.2 says of the hybrid, in 15 settings. Its "default" is our one-worker.
const (
	fasterThanSplit   = 15
	meanOverSplit     = 0.70
	bestOverSplit     = 0.952
	fasterThanDefault = 13
	meanOverDefault   = 0.525 // of those 13
	bestOverDefault   = 0.879
)

// published returns the row of Table 9 that has a setting's job and number.
func (r settingRun) published() reduction {
	if rows := table9[r.job]; r.number <= len(rows) {
		return rows[r.number-1]
	}
	return reduction{math.NaN(), math.NaN()}
}

// publishedMisses returns by how many points each estimate in Table 9 missed.
func publishedMisses() (misses []float64) {
	for _, j := range jobs {
		misses = append(misses, each(table9[j.Name], func(r reduction) float64 { return math.Abs(r.actual - r.estimated) })...)
	}
	return misses
}

// departures are how this set-up differs from the paper's.
var departures = []string{
	"The settings are other draws than the authors', from the same distributions. Only their averages can be compared.",
	"The authors' sources emitted a fixed number of tuples as fast as they could, so their latencies likely include a backlog. " +
		"Ours emit at a steady rate of at most 50 readings a second, and a placement that cannot keep up is counted apart.",
	"The paper gives its costs and capacities no units. Here a unit of cost is the one-way delay given above, " +
		"and a unit of CPU is 0.015 core, which operators really use under real caps. Sources need no CPU, and nothing needs memory.",
	"Latency runs from when a reading was due at its sensor until its last result, so a spout that Storm puts on another device pays the link to the sensor. " +
		"Under the authors' default, the data crossed no link at all. They did not publish how they read latency.",
	"An operator has an instance only where it has a share. The authors ran one on every device.",
}
