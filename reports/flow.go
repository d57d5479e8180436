package reports

import (
	"slices"
	"strconv"

	"fogstorm/reports/internal/document"
)

// A Flow is a source and a sink that it reaches. The zero Flow stands for all readings together.
type Flow struct {
	Source string `json:"source,omitempty"`
	Sink   string `json:"sink,omitempty"`
}

func (f Flow) String() string {
	if f == (Flow{}) {
		return "all readings"
	}
	return f.Source + " → " + f.Sink
}

// A JobFlow is a flow with the samples of latency that the job's description gives it in a second.
type JobFlow struct {
	Flow
	Rate float64 `json:"rate"`
}

// A graph is a job's operators, each after its inputs.
type graph []Operator

// from returns an operator and those that its tuples can reach.
func (g graph) from(name string) map[string]bool {
	reached := map[string]bool{name: true}
	for _, o := range g {
		if slices.ContainsFunc(o.Inputs, func(input string) bool { return reached[input] }) {
			reached[o.Name] = true
		}
	}
	return reached
}

// to returns an operator and those whose tuples can reach it.
func (g graph) to(name string) map[string]bool {
	leads := map[string]bool{name: true}
	for _, o := range slices.Backward(g) {
		for _, input := range o.Inputs {
			leads[input] = leads[input] || leads[o.Name]
		}
	}
	return leads
}

// A scope is some of a run's samples, with their results at some of its sinks. The zero scope is all.
type scope struct {
	origins map[string]bool // the operators in which samples arise; "" is for the ends of timed windows
	sinks   map[int]bool    // by position
	windows map[int]bool    // the timed aggregates on its way, by position
}

// scopeOf counts a timed window's end, and what a bolt emits of its own accord, for every source that feeds it.
func (r *Run) scopeOf(flows ...JobFlow) scope {
	s := scope{map[string]bool{}, map[int]bool{}, map[int]bool{}}
	for _, f := range flows {
		reached, leads := graph(r.Operators).from(f.Source), graph(r.Operators).to(f.Sink)
		for i, o := range r.Operators {
			if reached[o.Name] && leads[o.Name] {
				s.origins[o.Name] = true
				s.origins[""] = s.origins[""] || o.Window > 0
				s.windows[i] = o.Window > 0
			}
			s.sinks[i] = s.sinks[i] || o.Name == f.Sink
		}
	}
	return s
}

// view returns a sample as if the job had only the scope's sinks, or false if the sample is not of the scope.
func (sc scope) view(s Sample) (Sample, bool) {
	if sc.origins != nil && !sc.origins[s.Source] {
		return s, false
	}
	if sc.sinks == nil || s.Sinks == nil {
		return s, true
	}
	s.Outcome, s.End = Filtered, s.Due
	for _, at := range s.Sinks {
		switch {
		case !sc.sinks[at.Sink], at.Window > 0 && !sc.windows[at.Window]:
		case at.Lost:
			s.Outcome = Lost
			return s, true
		default:
			s.Outcome, s.End.Clock = Done, max(s.End.Clock, at.End)
		}
	}
	return s, true
}

// A FlowResult is what one flow measured, over all trials. It has latencies only if its placement has.
type FlowResult struct {
	Flow
	Percentiles
	Samples int `json:"samples"`
	Lost    int `json:"lost"`

	PredictedP50 Figure `json:"predicted_p50_ms"`
	PredictedP99 Figure `json:"predicted_p99_ms"`
}

// Percentiles are those of latency that a scenario can limit.
type Percentiles struct {
	P50  Figure `json:"p50_ms"`
	P95  Figure `json:"p95_ms"`
	P99  Figure `json:"p99_ms"`
	P999 Figure `json:"p99_9_ms"`
}

// PercentilesOf reads them off a distribution.
func PercentilesOf[F ~float64](quantile func(q float64) F) Percentiles {
	return Percentiles{Figure(quantile(0.5)), Figure(quantile(0.95)), Figure(quantile(0.99)), Figure(quantile(0.999))}
}

// at takes the share of one of them.
func (p Percentiles) at(q float64) Figure {
	return map[float64]Figure{0.5: p.P50, 0.95: p.P95, 0.99: p.P99, 0.999: p.P999}[q]
}

func (r Result) flows(run *Run) []FlowResult {
	flows := []FlowResult{}
	for i, flow := range run.Flows {
		f, all := FlowResult{Flow: flow.Flow}, &Distribution{}
		for _, t := range r.counted() {
			counts := &t.tally.flows[i]
			f.Samples += counts.results
			f.Lost += counts.lost
			if r.Status == OK {
				all.merge(&counts.latencies)
			}
		}
		f.Percentiles = PercentilesOf(all.Quantile)
		f.PredictedP50, f.PredictedP99 = r.Prediction.at(f.Flow, 0.5), r.Prediction.at(f.Flow, 0.99)
		flows = append(flows, f)
	}
	return flows
}

// Quantile returns that of a flow's latencies in the trial.
func (t TrialResult) Quantile(run *Run, flow Flow, q float64) Figure {
	if i := slices.IndexFunc(run.Flows, func(f JobFlow) bool { return f.Flow == flow }); i >= 0 {
		return t.tally.flows[i].latencies.Quantile(q)
	}
	return t.tally.all.latencies.Quantile(q)
}

// flowTable returns nil for a job with one flow, whose figures are the placement's.
func (s *Summary) flowTable() *document.Table {
	table := &document.Table{Heading: []string{"placement", "flow", "median ms", "p99 ms", "samples", "lost"}, Labels: 2}
	for _, p := range s.Placements {
		if p.Status != OK || len(p.Flows) < 2 {
			continue
		}
		for _, f := range p.Flows {
			row := document.Cells(p.Name, f.String(), f.P50.millis(), f.P99.millis(), strconv.Itoa(f.Samples), strconv.Itoa(f.Lost))
			if f.Samples < roughBelow && f.P99.Finite() {
				row[3].Aside = "rough"
			}
			table.Add(row...)
		}
	}
	if table.Rows == nil {
		return nil
	}
	return table
}
