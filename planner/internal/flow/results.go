package flow

import (
	"slices"

	"fogstorm/planner/model"
)

// A Flow is a source and a sink that it reaches, with the latencies that were followed between them.
type Flow struct {
	model.Flow
	Latencies []float64 // in ms, ascending
}

// A result is what a sink gave for a reading.
type result struct {
	reading int32
	at      float64
}

// flows returns the job's, at the rates at which its sensors send.
func (g *graph) flows() (flows []Flow) {
	job := model.Job{Operators: slices.Clone(g.Job.Operators)}
	for i := range job.Operators {
		job.Operators[i].Rate = g.operators[i].Rate
	}
	for _, f := range job.Flows() {
		flows = append(flows, Flow{Flow: f})
	}
	return flows
}

// conclude notes a result that is through, at its sink or where it is delivered.
func (s *simulation) conclude(reading int32, sink int) {
	s.readings[reading].end = s.now
	s.results[sink] = append(s.results[sink], result{reading, s.now})
}

// latencies returns the time to each reading's last result at any sink, ascending.
func (s *simulation) latencies() (all []float64) {
	for _, r := range s.readings {
		if r.end > 0 && r.due >= s.span.settled {
			all = append(all, r.end-r.due)
		}
	}
	slices.Sort(all)
	return all
}

// fillFlows gives each flow the time to its readings' last results at its sink.
func (s *simulation) fillFlows(flows []Flow) {
	into := make([][]*Flow, len(s.operators))
	for i := range flows {
		sink := s.Job.Index(flows[i].Sink)
		into[sink] = append(into[sink], &flows[i])
	}
	counted := make([]int32, len(s.readings)) // one more than the last sink at which it was counted
	for sink, results := range s.results {
		for _, last := range slices.Backward(results) {
			r := s.readings[last.reading]
			if counted[last.reading] == int32(sink+1) || r.due < s.span.settled {
				continue
			}
			counted[last.reading] = int32(sink + 1)
			for _, f := range into[sink] {
				if s.belongs(r, f) {
					f.Latencies = append(f.Latencies, last.at-r.due)
				}
			}
		}
	}
	for _, f := range flows {
		slices.Sort(f.Latencies)
	}
}

// belongs reports whether a reading is of the flow's source, or is the end of a window that the source feeds.
func (s *simulation) belongs(r reading, f *Flow) bool {
	if r.sensor == noSensor {
		return f.Windows[s.windows[r.key].length] > 0
	}
	return s.operators[s.sensors[r.sensor].source].Name == f.Source
}
