package reports

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"fogstorm/reports/internal/document"
)

// PaceTolerance is how far apart, as a share of the higher, two rates of a spout may be and still be the same load.
const PaceTolerance = 0.1

// A Pace is how fast one of the job's own spouts emitted. Unlike a sensor it keeps
// to no schedule, so a slow placement can hold it back, and look fast under the lighter load.
type Pace struct {
	Rate    float64 `json:"rate"`    // tuples a second
	Seconds float64 `json:"seconds"` // over which they were counted
}

// paces returns each own spout's over those of the trials that were measured, or nil.
func (r *Run) paces(trials ...TrialResult) map[string]Pace {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t TrialResult) bool { return t.Status != OK && t.Status != Overloaded })
	spouts, seconds := r.ownSpouts(), r.Duration*float64(len(trials))
	if len(spouts) == 0 || seconds <= 0 {
		return nil
	}
	emitted := map[string]float64{}
	for _, t := range trials {
		for sensor, n := range t.tally.sensors {
			emitted[sensor.source] += float64(n)
		}
	}
	paces := map[string]Pace{}
	for _, o := range spouts {
		paces[o.Name] = Pace{emitted[o.Name] / seconds, seconds}
	}
	return paces
}

// below reports whether a pace is materially lower than another: by the tolerance,
// and by three standard deviations of the difference, were arrivals random at the higher rate.
func (p Pace) below(other Pace) bool {
	return other.Rate-p.Rate > max(PaceTolerance*other.Rate, 3*math.Sqrt(other.Rate/p.Seconds+other.Rate/other.Seconds))
}

// misses reports whether a pace is materially off a rate that is exact.
func (p Pace) misses(rate float64) bool {
	exact := Pace{rate, math.Inf(1)}
	return p.below(exact) || exact.below(p)
}

func (p Pace) String() string { return fmt.Sprintf("%.1f/s", p.Rate) }

// lighterThan describes the first own spout that emitted less than under another placement, or returns "".
func (r Result) lighterThan(other Result) string {
	for _, spout := range slices.Sorted(maps.Keys(r.Paces)) {
		if theirs, known := other.Paces[spout]; known && r.Paces[spout].below(theirs) {
			return fmt.Sprintf("%s emitted %v under %s but %v under %s", spout, r.Paces[spout], r.Name, theirs, other.Name)
		}
	}
	return ""
}

// paceOff describes the first own spout that missed the scenario's rate, over all of a placement's trials or in one, or returns "".
func (r *Run) paceOff(p Result) string {
	const why = ", where the scenario has %.4g/s, on which plans and predictions rest; " +
		"a spout sets its own pace, so if the placement does not hold it back, correct its rate, or else replace it with sensors"
	for _, o := range r.ownSpouts() {
		if pace, known := p.Paces[o.Name]; known && pace.misses(o.Rate) {
			return fmt.Sprintf("%s emitted %v"+why, o.Name, pace, o.Rate)
		}
		for _, t := range p.Trials {
			if pace, known := t.Paces[o.Name]; known && t.Status == OK && pace.misses(o.Rate) {
				return fmt.Sprintf("in repeat %d, %s emitted %v"+why, t.Repeat, o.Name, pace, o.Rate)
			}
		}
	}
	return ""
}

// paceDoubts tells of placements that kept up under another load than the others, or than the scenario's.
func (s *Summary) paceDoubts() (doubts []string) {
	kept := slices.DeleteFunc(slices.Clone(s.Placements), func(p Result) bool { return p.Status != OK })
	for _, p := range kept {
		if i := slices.IndexFunc(kept, func(other Result) bool { return p.lighterThan(other) != "" }); i >= 0 {
			doubts = append(doubts, fmt.Sprintf("%s, so %s bore a lighter load, and may look faster than it is", p.lighterThan(kept[i]), p.Name))
		}
		if off := s.Run.paceOff(p); off != "" {
			doubts = append(doubts, p.Name+": "+off)
		}
	}
	return doubts
}

// paceTable returns nil unless an own spout was measured.
func (s *Summary) paceTable() *document.Table {
	table := &document.Table{Heading: []string{"placement", "own spout", "emitted /s", "scenario's /s"}, Labels: 2}
	for _, p := range s.Placements {
		for _, o := range s.Run.ownSpouts() {
			pace, known := p.Paces[o.Name]
			if !known {
				continue
			}
			row := document.Cells(p.Name, o.Name, Figure(pace.Rate).format("%.1f"), Figure(o.Rate).format("%.1f"))
			if pace.misses(o.Rate) {
				row[2].Aside = "off"
			}
			table.Add(row...)
		}
	}
	if table.Rows == nil {
		return nil
	}
	return table
}

// spoutRate returns what the own spouts emitted together, in tuples a second.
func (r Result) spoutRate() (sum Figure) {
	if r.Paces == nil {
		return Unknown
	}
	for _, pace := range r.Paces {
		sum += Figure(pace.Rate)
	}
	return sum
}
