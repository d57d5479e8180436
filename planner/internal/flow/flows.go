package flow

import (
	"slices"

	"fogstorm/planner/internal/slicex"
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

// flows returns the job's flows, at the rates at which its sensors send.
func (g *graph) flows() []Flow {
	job := model.Job{Operators: slices.Clone(g.Job.Operators)}
	for i, op := range g.operators {
		job.Operators[i].Rate = op.Rate
	}
	return slicex.Map(job.Flows(), func(f model.Flow) Flow { return Flow{Flow: f} })
}

// conclude records a result that has reached its sink, or the device that it is delivered to.
func (s *simulation) conclude(d *device, tu tuple) {
	r := &s.readings[tu.reading]
	at := s.now + float64(tu.ahead) - (s.now-r.due)*(1-1/d.dilation)
	r.end = max(r.end, at)
	s.results[tu.port] = append(s.results[tu.port], result{tu.reading, at})
}

// latencies returns the time to each reading's last result at any sink, ascending.
func (s *simulation) latencies() (all []float64) {
	heaviest := s.heaviest("")
	for i, r := range s.readings {
		if r.end > 0 && s.counts(int32(i), heaviest) {
			all = append(all, r.end-r.due)
		}
	}
	slices.Sort(all)
	return all
}

// fillFlows sets each flow's latencies, which run to each reading's last result at the flow's sink.
func (s *simulation) fillFlows(flows []Flow) {
	last := make([]float64, len(s.readings)) // at one sink
	for sink, results := range s.results {
		for _, r := range results {
			last[r.reading] = max(last[r.reading], r.at)
		}
		into := slicex.Where(flows, func(f Flow) bool { return f.Sink == s.operators[sink].Name })
		heaviest := slicex.Map(into, func(k int) float64 { return s.heaviest(flows[k].Source) })
		for _, result := range results {
			r, end := s.readings[result.reading], last[result.reading]
			last[result.reading] = 0
			for n, k := range into {
				if f := &flows[k]; end > 0 && s.counts(result.reading, heaviest[n]) && s.belongs(r, f) {
					f.Latencies = append(f.Latencies, end-r.due)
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
