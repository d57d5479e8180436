package record

import (
	"slices"

	"fogstorm/planner/model"
)

// An Operator is what reports need to know of an operator.
type Operator struct {
	Name    string             `json:"name"`
	Inputs  []string           `json:"inputs,omitempty"`
	Deliver string             `json:"deliver,omitempty"`
	At      map[string]float64 `json:"at,omitempty"` // where a source's sensors are
	Rate    float64            `json:"rate,omitempty"`
	Batch   int                `json:"batch,omitempty"`

	Kind      model.Kind `json:"kind,omitempty"`
	Window    float64    `json:"window_s,omitempty"`   // if it closes windows by time
	InputRate float64    `json:"input_rate,omitempty"` // tuples a second, as planned; only in a job with real operators
}

// SetJob records what reports need to know of the job.
func (r *Run) SetJob(job model.Job) {
	r.Checks = job.Quality.Checks
	r.Flows = nil
	for _, f := range job.Flows() {
		r.Flows = append(r.Flows, JobFlow{Flow{f.Source, f.Sink}, f.Rate()})
	}
	r.Operators = nil
	rates := job.InputRates()
	for _, o := range job.Operators {
		kept := Operator{Name: o.Name, Inputs: o.Inputs, Deliver: o.Deliver, At: o.At, Rate: o.Rate, Batch: o.Batch, Kind: o.Task.Kind}
		if job.Computes() && !o.IsSource() {
			kept.InputRate = rates[o.Name]
		}
		if o.Timed() {
			kept.Window = o.Task.Window.Time.Seconds()
		}
		r.Operators = append(r.Operators, kept)
	}
}

// A Flow is a source and a sink that it reaches. The zero Flow stands for all readings together.
type Flow struct {
	Source string `json:"source,omitempty"`
	Sink   string `json:"sink,omitempty"`
}

func (f Flow) String() string {
	if f.All() {
		return "all readings"
	}
	return f.Source + " → " + f.Sink
}

// All reports whether the flow stands for all readings together.
func (f Flow) All() bool { return f == Flow{} }

// A JobFlow is a flow with the number of latency samples a second that the job's description gives it.
type JobFlow struct {
	Flow
	Rate float64 `json:"rate"`
}

// An Import is what reports need to know of a job that came from a Flux file or a jar.
type Import struct {
	Own      []string          `json:"own,omitempty"`       // operators that ran the job's own code
	StandIns []string          `json:"stand_ins,omitempty"` // and those that did not
	Since    map[string]string `json:"since,omitempty"`     // for an own spout, the field from whose time latency counts
	Edges    []Edge            `json:"edges"`
}

// An Edge is a stream between two operators of an imported job.
type Edge struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Stream   string `json:"stream"`
	Grouping string `json:"grouping"`
	Left     string `json:"left,omitempty"` // why plans leave it as the job has it; empty if it follows their shares
}

// OwnSpouts returns the sources that ran the job's own code.
func (r *Run) OwnSpouts() []Operator {
	return slices.DeleteFunc(slices.Clone(r.Operators), func(o Operator) bool {
		return r.Import == nil || len(o.Inputs) > 0 || !slices.Contains(r.Import.Own, o.Name)
	})
}

// HasOwnSpouts reports whether any source runs the job's own code.
func (r *Run) HasOwnSpouts() bool { return len(r.OwnSpouts()) > 0 }
