package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// The names of requirements, as in a scenario.
const (
	RequireP50      = "p50"
	RequireP95      = "p95"
	RequireP99      = "p99"
	RequireP999     = "p99.9"
	RequireLost     = "lost"
	RequireQuality  = "quality"
	RequireRecovery = "recovery"
)

// A Gate is what the one placement of a run is held to. The verdict is not
// kept in it, but follows from the trials.
type Gate struct {
	Requirements []Requirement            `json:"requirements"`
	Sinks        map[string][]Requirement `json:"sinks,omitempty"`    // a sink's own, which replace those of the same name for its flows
	Unknowns     []string                 `json:"unknowns,omitempty"` // why no run of the scenario stands for the real job, each with its remedy
	Command      string                   `json:"command,omitempty"`  // that starts the run, without its repeats and duration

	Margins     []Margin `json:"margins,omitempty"`
	MarginNotes []string `json:"margin_notes,omitempty"`
}

// A Requirement is a limit on one figure.
type Requirement struct {
	Name  string  `json:"name"`
	Limit float64 `json:"limit"` // the most ms of a latency or a recovery, the largest share lost, the least share checked
}

// NewGate holds a job to a scenario's requirements, and to its sinks' own.
func NewGate(require model.Requirements, job model.Job) *Gate {
	g := &Gate{Requirements: requirements(require), Sinks: map[string][]Requirement{}}
	for _, o := range job.Operators {
		if own := requirements(o.Require); len(own) > 0 {
			g.Sinks[o.Name] = own
		}
	}
	return g
}

func requirements(require model.Requirements) []Requirement {
	all := []Requirement{}
	addTime := func(name string, limit *time.Duration) {
		if limit != nil {
			all = append(all, Requirement{name, model.Millis(*limit)})
		}
	}
	addShare := func(name string, limit *float64) {
		if limit != nil {
			all = append(all, Requirement{name, *limit})
		}
	}
	addTime(RequireP50, require.P50)
	addTime(RequireP95, require.P95)
	addTime(RequireP99, require.P99)
	addTime(RequireP999, require.P999)
	addShare(RequireLost, require.Lost)
	addShare(RequireQuality, require.Quality)
	addTime(RequireRecovery, require.Recovery)
	return all
}

// Share returns that of the readings which must be within a limit on latency. For another limit it is zero.
func (q Requirement) Share() float64 {
	return map[string]float64{RequireP50: 0.5, RequireP95: 0.95, RequireP99: 0.99, RequireP999: 0.999}[q.Name]
}

// OnLatency reports whether the limit is a latency. Only readings with a result bear on it.
func (q Requirement) OnLatency() bool { return q.Share() > 0 }

// allowsNoLoss is the one limit that no interval can lie inside, and that a single reading refutes.
func (q Requirement) allowsNoLoss() bool { return q.Name == RequireLost && q.Limit == 0 }

// keeps reports whether a figure is on the right side of the limit, but for floating point's error.
func (q Requirement) keeps(f Figure) bool {
	if q.Name == RequireQuality {
		return float64(f) >= q.Limit-1e-9
	}
	return float64(f) <= q.Limit
}

// A Check is a requirement on one flow, or on all readings together.
type Check struct {
	Requirement
	Flow
	Rate float64 // samples a second that bear on it, by the job's description

	scope scope
}

// Checks returns what a run must show: each requirement for all readings together, and then for each flow.
// All readings together leave out each sink whose own limit is wider, and are not checked if that leaves none.
func (g *Gate) Checks(run *Run) (checks []Check) {
	for _, q := range g.Requirements {
		c := Check{Requirement: q}
		flows := slices.DeleteFunc(slices.Clone(run.Flows), func(f JobFlow) bool {
			return slices.ContainsFunc(g.Sinks[f.Sink], func(own Requirement) bool { return own.Name == q.Name && own.Limit > q.Limit })
		})
		if len(flows) < len(run.Flows) {
			c.scope = run.scopeOf(flows...)
		}
		c.Rate = run.rateOf(q, flows)
		if len(flows) > 0 || len(run.Flows) == 0 {
			checks = append(checks, c)
		}
	}
	for _, f := range run.Flows {
		limits := slices.Clone(g.Sinks[f.Sink])
		for _, q := range g.Requirements {
			replaced := slices.ContainsFunc(limits, func(own Requirement) bool { return own.Name == q.Name })
			if len(run.Flows) > 1 && !replaced && (q.OnLatency() || q.Name == RequireLost) {
				limits = append(limits, q)
			}
		}
		for _, q := range limits {
			checks = append(checks, Check{q, f.Flow, run.rateOf(q, []JobFlow{f}), run.scopeOf(f)})
		}
	}
	return checks
}

// rateOf returns the least rate of the samples of some flows that bear on a requirement. One reading may be in several flows.
func (r *Run) rateOf(q Requirement, flows []JobFlow) (rate float64) {
	for _, source := range r.Operators {
		most := 0.0
		for _, f := range flows {
			if f.Source == source.Name && q.OnLatency() {
				most = max(most, f.Rate)
			} else if f.Source == source.Name {
				most = source.Rate
			}
		}
		rate += most
	}
	return rate
}

const (
	// fewestReadings is the least on which any requirement passes.
	fewestReadings = 100
	// A percentile of all readings needs this many of them beyond it.
	beyondOfAll = 20
	// One of a flow needs this many: with 5.6, the second slowest reading bounds it, so one outlier does no harm.
	beyondOfFlow = 5.6
)

// Needs returns the fewest samples, over all repeats, on which the check can pass.
func (c Check) Needs() int {
	need := 0.0
	switch {
	case c.Name == RequireRecovery: // each event of each trial has needs of its own
		return 0
	case c.OnLatency() && c.Flow == Flow{}:
		need = math.Round(beyondOfAll / (1 - c.Share()))
	case c.OnLatency():
		need = math.Round(beyondOfFlow / (1 - c.Share()))
	case c.Name == RequireLost && c.Limit > 0: // so many that losing none would be a surprise at the limit
		need = math.Ceil(math.Log(tail) / math.Log1p(-c.Limit))
	}
	return int(min(max(fewestReadings, need), math.MaxInt32))
}

// FewestRepeats is the least that a validation has unless the user insists: with two, Student's interval is over three times as wide.
const FewestRepeats = 3

// The most that a scenario may ask for.
const (
	LongestTrial = 24 * time.Hour
	mostRepeats  = 1000
)

// A Remedy is a run that would settle a verdict.
type Remedy struct {
	Repeats  int     `json:"repeats"`
	Duration float64 `json:"duration_s"`
	Command  string  `json:"command"`
}

func (r *Remedy) text() string {
	return fmt.Sprintf("To settle it, measure for %s:", Span(float64(r.Repeats)*r.Duration))
}

// remedy returns nil if more measuring would not help, or no run could be long enough.
func (g *Gate) remedy(run *Run, unknown []Finding) *Remedy {
	repeats, seconds := run.Repeats, run.Duration
	for _, f := range unknown {
		repeats, seconds = max(repeats, f.repeats), max(seconds, f.seconds)
	}
	if repeats == run.Repeats && seconds == run.Duration {
		return nil
	}
	return g.RemedyOf(run, repeats, seconds)
}

// RemedyOf returns a run that measures at least as long as so many repeats of so many seconds, or nil if none can.
// With events it has more repeats, since longer trials would water down the readings that they hit.
func (g *Gate) RemedyOf(run *Run, repeats int, seconds float64) *Remedy {
	longest := LongestTrial.Seconds()
	if run.eventful() {
		longest = run.Duration
	}
	needed := math.Ceil(float64(repeats) * max(1, seconds/longest))
	if needed > mostRepeats {
		return nil
	}
	repeats, seconds = int(needed), min(math.Ceil(seconds), longest)
	length := time.Duration(seconds * float64(time.Second))
	if !run.eventful() {
		length = run.Timing.Cycles.Fit(repeats, length)
	}
	if length > LongestTrial {
		return nil
	}
	command := cmp.Or(g.Command, "fogstorm validate SCENARIO --placement "+ShellQuote(run.Placements[0].Name))
	return &Remedy{repeats, length.Seconds(), fmt.Sprintf("%s --repeats %d --duration %v", command, repeats, length)}
}
