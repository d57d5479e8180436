package reports

import (
	"slices"

	"fogstorm/planner/model"
)

// roughBelow is the number of samples under which a p99 rests on too few to be more than rough.
const roughBelow = 2000

// A Summary is what a run comes to. Its JSON is summary.json.
type Summary struct {
	Format     int      `json:"format"`
	Scenario   string   `json:"scenario"`
	Setting    string   `json:"setting,omitempty"`
	Stock      bool     `json:"stock,omitempty"` // the run's
	Valid      bool     `json:"valid"`
	Caveats    []string `json:"caveats"` // first, the reasons why it is not valid
	Seconds    Seconds  `json:"seconds"`
	Links      []Link   `json:"links"`
	Placements []Result `json:"placements"`

	Import *Import `json:"import,omitempty"` // the run's

	Swarm *Swarm `json:"swarm,omitempty"` // the run's

	SameResults *bool `json:"same_results,omitempty"` // whether real operators computed the same under every placement

	*Validation // nil unless the run has a Gate

	Run    *Run `json:"-"`
	faults int  // how many of Caveats make it not valid
}

// A Result is what one placement measured, over its trials that are not void.
// Unless its status is OK, it has no latencies.
type Result struct {
	Placement
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Log    string `json:"log,omitempty"` // of the trial that gives the reason

	Mean        Figure    `json:"mean_ms"`
	P50         Figure    `json:"p50_ms"` // the median of the trials' medians
	P95         Figure    `json:"p95_ms"` // this and the next two are over all trials' samples
	P99         Figure    `json:"p99_ms"`
	P999        Figure    `json:"p99_9_ms"`
	P50Interval *Interval `json:"p50_interval_ms"`
	P99Interval *Interval `json:"p99_interval_ms"`
	P99Rough    bool      `json:"p99_rough"`
	P50Range    *Interval `json:"p50_range_ms"`      // the lowest and highest trial's
	BatchP50    Figure    `json:"batch_p50_ms"`      // until a whole batch is through
	Samples     int       `json:"samples"`           // readings with a result, and Windows
	Lost        int       `json:"lost"`              // readings
	Windows     int       `json:"windows,omitempty"` // timed windows with a result
	LostWindows int       `json:"lost_windows,omitempty"`

	Flows     []FlowResult `json:"flows"`
	Unsettled string       `json:"unsettled,omitempty"` // why the latencies may not be those of the long run

	Paces map[string]Pace `json:"spouts,omitempty"` // of each of the job's own spouts

	DQ         Figure `json:"dq"` // share of the readings that was checked
	PlannedDQ  Figure `json:"planned_dq"`
	Incomplete int    `json:"incomplete"` // readings in which the check found a value missing

	Quality *Quality `json:"quality,omitempty"` // nil without checks

	PlannedShares  model.Shares `json:"planned_shares"`  // nil when drawn
	ObservedShares model.Shares `json:"observed_shares"` // when drawn, of all draws together

	// When drawn, these come from its trials' observed shares.
	PredictedP50       Figure   `json:"predicted_p50_ms"`
	PredictedP99       Figure   `json:"predicted_p99_ms"`
	PredictedSaturated []string `json:"predicted_saturated"` // if it is predicted not to keep up, why
	P50Error           Figure   `json:"p50_error"`           // predicted / measured - 1; with events, measured before the first
	P99Error           Figure   `json:"p99_error"`

	Events  []EventResult `json:"events,omitempty"` // whatever the status, unless it failed or has no trial that counts
	Standby *Standby      `json:"standby,omitempty"`

	Hops   []Hop         `json:"hops"` // over the trials that kept up
	Gains  []Gain        `json:"gains"`
	Trials []TrialResult `json:"trials"` // void ones too
}

// A TrialResult is a trial with its figures.
type TrialResult struct {
	Trial
	Mean           Figure       `json:"mean_ms"`
	P50            Figure       `json:"p50_ms"`
	P99            Figure       `json:"p99_ms"`
	BatchP50       Figure       `json:"batch_p50_ms"`
	Results        int          `json:"samples"`
	Lost           int          `json:"lost"`
	Windows        int          `json:"windows,omitempty"`
	LostWindows    int          `json:"lost_windows,omitempty"`
	ObservedShares model.Shares `json:"observed_shares"`

	Paces  map[string]Pace `json:"spouts,omitempty"`
	Events []EventCost     `json:"events,omitempty"`

	tally    *tally
	timeline timeline
}

// Summarize computes a run's statistics and judges whether they can be trusted. The summary may be shared.
func Summarize(r *Run) *Summary {
	r = r.redacted().withShortNames()
	s := &Summary{
		Format: Format, Scenario: r.Scenario, Setting: r.Setting, Stock: r.Stock, Seconds: r.Seconds, Import: r.Import, Swarm: r.Swarm, Run: r,
		Links: append([]Link{}, r.Links...), Placements: []Result{},
	}
	for _, p := range r.Placements {
		s.Placements = append(s.Placements, result(r, p))
	}
	for i := range s.Placements {
		ours := &s.Placements[i]
		for _, baseline := range s.Placements {
			if baseline.Baseline && baseline.Name != ours.Name && ours.P50.Finite() && baseline.P50.Finite() {
				ours.Gains = append(ours.Gains, ours.gainOver(baseline))
			}
		}
	}
	s.Caveats = s.findFaults()
	s.Valid, s.faults = len(s.Caveats) == 0, len(s.Caveats)
	s.Caveats = append(s.Caveats, slices.Concat(s.paceDoubts(), s.timerDoubts(), s.failureDoubts(), s.findDoubts(), s.eventDoubts(), s.jobDoubts())...)
	var difference string
	if s.SameResults, difference = compareOutputs(s.Placements); difference != "" {
		s.Caveats = append(s.Caveats, difference)
	}
	s.Validation = s.validate()
	return s
}

// counted returns the trials that are not void.
func (r Result) counted() []TrialResult {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t TrialResult) bool { return t.Status == Void })
}

// each returns one figure of every counted trial.
func (r Result) each(figure func(TrialResult) Figure) []float64 {
	var values []float64
	for _, t := range r.counted() {
		values = append(values, float64(figure(t)))
	}
	return values
}

func (r Result) medians() []float64 { return r.each(func(t TrialResult) Figure { return t.P50 }) }
