package scenario

import (
	"slices"
	"time"

	"fogstorm/planner/model"
)

// A Cycle is something in a job that repeats. A measurement stands for the job only if it covers all of each.
type Cycle struct {
	What   string // such as "the bursts of upload"
	Length time.Duration
	Kind   CycleKind
	Source string // the operator that bursts, or replays the recording; empty for windows
}

// A CycleKind is what repeats.
type CycleKind int

// The kinds of cycles.
const (
	BurstCycle     CycleKind = iota // from the start of one burst to the next
	WindowCycle                     // in which each key's window closes once
	RecordingCycle                  // one lap of the whole file, as it is replayed
)

// longestCycle keeps a length far from overflowing.
const longestCycle = 100 * 365 * 24 * time.Hour

// Cycles returns all that repeats in the job, in the order of its operators.
func (s *Scenario) Cycles() (cycles []Cycle) {
	rates := s.Job.InputRates()
	for _, o := range s.Job.Operators {
		if o.Feed.Arrivals == model.BurstArrivals {
			cycles = append(cycles, Cycle{"the bursts of " + o.Name, o.Feed.Burst.Every, BurstCycle, o.Name})
		}
		if o.Feed.Trace != nil && s.recordingMatters(o) {
			cycles = append(cycles, Cycle{"the recording of " + o.Name, timeFor(float64(o.Feed.Trace.Rows), o.Rate), RecordingCycle, o.Name})
		}
		if o.Task.Kind == model.Aggregate {
			length := o.Task.Window.Time
			if !o.Timed() { // keys that get tuples in turn fill their windows together
				length = timeFor(float64(o.Task.Window.Count)*s.keyCounts[o.Name], rates[o.Name])
			}
			cycles = append(cycles, Cycle{What: "the windows of " + o.Name, Length: length, Kind: WindowCycle})
		}
	}
	return cycles
}

// timeFor returns how long that many tuples take at a rate a second.
func timeFor(tuples, rate float64) time.Duration {
	return time.Duration(min(tuples/rate*float64(time.Second), float64(longestCycle))).Round(time.Microsecond)
}

// recordingMatters reports whether a source's pace, or anything that is done with its readings, depends on its rows.
func (s *Scenario) recordingMatters(source model.Operator) bool {
	if source.Feed.Arrivals == model.RecordedArrivals || len(s.Job.Quality.Checks) > 0 {
		return true
	}
	reached := map[string]bool{source.Name: true}
	for _, o := range s.Job.Operators {
		if !slices.ContainsFunc(o.Inputs, func(input string) bool { return reached[input] }) {
			continue
		}
		if o.Own || o.Key != nil || o.Task.Kind != model.StandIn {
			return true
		}
		reached[o.Name] = true
	}
	return false
}
