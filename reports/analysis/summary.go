// Package analysis computes a run's statistics, and judges whether they are valid and whether they meet the requirements.
package analysis

import (
	"cmp"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// A Summary is what a run comes to. Its JSON is summary.json.
type Summary struct {
	Format     int            `json:"format"`
	Scenario   string         `json:"scenario"`
	Setting    string         `json:"setting,omitempty"`
	Stock      bool           `json:"stock,omitempty"`
	Valid      bool           `json:"valid"`
	Caveats    []string       `json:"caveats"` // Faults, and then Doubts
	Seconds    record.Seconds `json:"seconds"`
	Links      []record.Link  `json:"links"`
	Placements []Result       `json:"placements"`

	Import      *record.Import `json:"import,omitempty"`
	Swarm       *record.Swarm  `json:"swarm,omitempty"`
	SameResults *bool          `json:"same_results,omitempty"` // whether real operators computed the same under every placement

	*Validation // nil unless the run has a Gate

	Run    *record.Run `json:"-"`
	Faults []string    `json:"-"` // the reasons why the run is not valid
	Doubts []string    `json:"-"` // what else a reader should know
}

// Summarize computes a run's statistics and judges whether they can be trusted. The summary holds no secret.
func Summarize(r *record.Run) *Summary {
	r = r.Shareable()
	s := &Summary{
		Format: record.Format, Scenario: r.Scenario, Setting: r.Setting, Stock: r.Stock, Seconds: r.Seconds,
		Import: r.Import, Swarm: r.Swarm, Run: r, Links: append([]record.Link{}, r.Links...),
		Placements: lists.Map(r.Placements, func(p record.Placement) Result { return ResultOf(r, p) }),
	}
	for i, ours := range s.Placements {
		for _, baseline := range s.Placements {
			if baseline.Baseline && baseline.Name != ours.Name && ours.P50.Finite() && baseline.P50.Finite() {
				s.Placements[i].Gains = append(s.Placements[i].Gains, ours.GainOver(baseline))
			}
		}
	}
	s.Faults = faults(s)
	s.Valid = len(s.Faults) == 0
	same, difference := compareOutputs(s)
	s.SameResults = same
	doubts := slices.Concat(paceDoubts(s), importDoubts(s), runDoubts(s), placementDoubts(s), eventDoubts(s), jobDoubts(s))
	s.Doubts = lists.NonEmpty(append(doubts, difference)...)
	s.Caveats = append([]string{}, slices.Concat(s.Faults, s.Doubts)...) // JSON must have a list
	if Unshaped(r) {
		s.Caveats[0] = notValid + s.Caveats[0]
	}
	if r.Gate != nil {
		s.Validation = Judge(s, r.Gate)
		if s.Verdict == record.Pass {
			s.Margins = append(s.Margins, r.Gate.Margins...)
			s.MarginNotes = append(s.MarginNotes, r.Gate.MarginNotes...)
		}
	}
	return s
}

// Ranked returns the placements that have a median, the lowest first.
func (s *Summary) Ranked() []Result {
	ranked := lists.Where(s.Placements, func(r Result) bool { return r.P50.Finite() })
	slices.SortStableFunc(ranked, func(a, b Result) int { return cmp.Compare(a.P50, b.P50) })
	return ranked
}

// Subject returns the placement that a validation judges.
func (s *Summary) Subject() Result {
	if len(s.Placements) == 0 {
		return Result{Status: record.Void, Reason: noTrial}
	}
	return s.Placements[0]
}

// Counted returns the trials of all placements that are not void.
func (s *Summary) Counted() []TrialResult { return lists.FlatMap(s.Placements, Result.Counted) }

// A TrialResult is a trial with its figures.
type TrialResult struct {
	record.Trial
	Mean           record.Figure `json:"mean_ms"`
	P50            record.Figure `json:"p50_ms"`
	P99            record.Figure `json:"p99_ms"`
	BatchP50       record.Figure `json:"batch_p50_ms"`
	Results        int           `json:"samples"`
	Lost           int           `json:"lost"`
	Windows        int           `json:"windows,omitempty"`
	LostWindows    int           `json:"lost_windows,omitempty"`
	ObservedShares model.Shares  `json:"observed_shares"`

	Paces  map[string]Pace `json:"spouts,omitempty"`
	Events []EventCost     `json:"events,omitempty"`

	// These show the latency over time, as it was measured, even if the trial could not keep up.
	Cloud         []TimedLatency `json:"-"`
	RunningMedian []TimedLatency `json:"-"`

	tally *tally
}

func trialResult(run *record.Run, t record.Trial) TrialResult {
	counts, timings := tallyOf(run, t), timingsOf(t)
	all := &counts.all.latencies
	r := TrialResult{
		Trial: t, Mean: all.Mean(), P50: all.Quantile(0.5), P99: all.Quantile(0.99), BatchP50: counts.batches.Quantile(0.5),
		Results: counts.all.results, Lost: counts.all.lost, Windows: counts.all.windows, LostWindows: counts.all.lostWindows,
		ObservedShares: record.SharesOf(t.Tuples), Events: eventCosts(run, t, timings), tally: counts,
	}
	r.Cloud, r.RunningMedian = timelineOf(timings)
	r.Paces = paces(run, r)
	if t.Status == record.Overloaded { // even if a filter left it no reading to count
		r.Mean, r.P50, r.P99 = record.Infinity, record.Infinity, record.Infinity
	}
	return r
}

// Quantile returns the quantile q of a flow's latencies in the trial, or of all of them if the run has no such flow.
func (t TrialResult) Quantile(_ *record.Run, flow record.Flow, q float64) record.Figure {
	return cmp.Or(t.tally.flows[flow], &t.tally.all).latencies.Quantile(q)
}

// Outline says in a few words how a trial went.
func Outline(t record.Trial) string {
	if t.Status != record.OK {
		return string(t.Status) + ": " + t.Reason
	}
	return "median " + tallyOf(&record.Run{}, t).all.latencies.Quantile(0.5).MillisWithUnit()
}
