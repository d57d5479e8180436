package reports

import (
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/model"
)

const (
	// fewWindows is the number of windows under which their latencies are remarked on as few.
	fewWindows = 100
	// rateTolerance is how far, as a share, a real operator's input rate may be from the planned one without remark.
	rateTolerance = 0.2
)

// SetJob records what reports need to know of the job.
func (r *Run) SetJob(job model.Job) {
	r.Checks, r.Operators = job.Quality.Checks, nil
	r.Flows = nil
	for _, f := range job.Flows() {
		r.Flows = append(r.Flows, JobFlow{Flow{f.Source, f.Sink}, f.Rate()})
	}
	rates := job.InputRates()
	for _, o := range job.Operators {
		record := Operator{Name: o.Name, Inputs: o.Inputs, Deliver: o.Deliver, At: o.At, Rate: o.Rate, Batch: o.Batch, Kind: o.Task.Kind}
		if job.Computes() && !o.IsSource() {
			record.InputRate = rates[o.Name]
		}
		if o.Timed() {
			record.Window = o.Task.Window.Time.Seconds()
		}
		r.Operators = append(r.Operators, record)
	}
}

// latencyOrigins says where latency starts for the outputs that stem from many readings, or returns "".
func latencyOrigins(runs ...*Summary) string {
	var joins, windows bool
	for _, s := range runs {
		for _, o := range s.Run.Operators {
			joins, windows = joins || o.Kind == model.Join, windows || o.Window > 0
		}
		windows = windows || s.Import == nil && slices.ContainsFunc(s.Placements, func(p Result) bool { return p.Windows > 0 })
	}
	switch {
	case joins && windows:
		return "A join's output counts from the reading that triggered it, and a timed window's from the window's end, as one sample."
	case joins:
		return "A join's output counts from the reading that triggered it."
	case windows:
		return "A timed window's output counts from the window's end, as one sample."
	}
	return ""
}

// operatorRemarks returns the sentences that real or imported operators, and links with a trace, call for.
func (s *Summary) operatorRemarks() []string {
	remarks := slices.Concat(s.Run.importRemarks(), traceRemarks(s.Links))
	if origins := latencyOrigins(s); origins != "" {
		remarks = append(remarks, origins)
	}
	if s.SameResults != nil && *s.SameResults {
		remarks = append(remarks, sameResults)
	}
	return remarks
}

// jobDoubts returns what a reader should know of real operators. That is much the same under
// every placement, so it is said once, of the first that kept up and lost nothing.
func (s *Summary) jobDoubts() (doubts []string) {
	i := slices.IndexFunc(s.Placements, func(p Result) bool { return p.Status == OK && p.Lost == 0 })
	if i < 0 {
		return nil
	}
	p := s.Placements[i]
	switch {
	case s.Import != nil: // timerDoubts tells of its windows
	case p.Windows > 0 && p.Windows < p.Samples/2:
		doubts = append(doubts, fmt.Sprintf("each timed window gives one sample, and they are only %d of the %d of %s, so its latency is mostly that of the job's other results",
			p.Windows, p.Samples, p.Name))
	case p.Windows > 0 && p.Windows < fewWindows:
		doubts = append(doubts, fmt.Sprintf("few windows give few samples: %s has %s in all; raise the duration, or shorten the window", p.Name, count(p.Windows, "timed window")))
	}
	if off := s.Run.rateOff(p); off != "" && !s.Run.eventful() {
		doubts = append(doubts, off)
	}
	return doubts
}

// rateOff describes the first operator whose input rate is well off the one that plans and
// predictions assume, or returns "". It allows for chance, and for a timed window more or less in a trial.
func (r *Run) rateOff(p Result) string {
	trials := slices.DeleteFunc(p.counted(), func(t TrialResult) bool { return t.Status != OK })
	seconds := r.Duration * float64(len(trials))
	windows := map[string]float64{} // the longest that each operator's output has been through
	for _, o := range r.Operators {
		before, tuples := 0.0, 0
		for _, input := range o.Inputs {
			before = max(before, windows[input])
		}
		windows[o.Name] = max(before, o.Window)
		for _, t := range trials {
			for _, n := range t.Tuples[o.Name] {
				tuples += n
			}
		}
		planned := o.InputRate * seconds
		if planned > 0 && math.Abs(float64(tuples)-planned) > planned*(rateTolerance+before/r.Duration)+3*math.Sqrt(planned) {
			return fmt.Sprintf("%s got %.4g tuples a second under %s, where plans and predictions assume %.4g; "+
				"the trial's readings may be unlike those sampled for planning, or too few to fill a window, so try a longer duration",
				o.Name, float64(tuples)/seconds, p.Name, o.InputRate)
		}
	}
	return ""
}
