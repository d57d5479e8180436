package reports

import (
	"slices"

	"fogstorm/planner/model"
)

func result(run *Run, p Placement) Result {
	r := Result{
		Placement: p, Mean: Unknown, P50: Unknown, P95: Unknown, P99: Unknown, P999: Unknown, BatchP50: Unknown, PredictedP50: Unknown, PredictedP99: Unknown,
		PredictedSaturated: []string{}, Hops: []Hop{}, Gains: []Gain{}, Trials: []TrialResult{},
	}
	for _, t := range run.Trials {
		if t.Placement == p.Name {
			r.Trials = append(r.Trials, trialResult(run, t))
		}
	}
	decisive := r.decisive()
	r.Status, r.Reason, r.Log = decisive.Status, decisive.Reason, decisive.Log
	r.addCounts(run)
	r.Paces = run.paces(r.Trials...)
	r.Quality = r.quality(run.Checks)
	r.addEvents()
	r.Standby = r.standby()
	if r.predictable(run) {
		r.addPrediction()
	}
	if r.Status == OK {
		r.addLatencies(run)
		r.addHops()
		r.Unsettled = r.unsettled(run).text
	}
	r.Flows = r.flows(run)
	r.P50Error, r.P99Error = errorOf(r.PredictedP50, r.P50), errorOf(r.PredictedP99, r.P99)
	if len(r.Events) > 0 {
		r.P50Error, r.P99Error = errorOf(r.PredictedP50, r.Events[0].BeforeP50), Unknown
	}
	return r
}

func trialResult(run *Run, t Trial) TrialResult {
	counts := tallyOf(run, t)
	all := &counts.all.latencies
	r := TrialResult{
		Trial: t, Mean: all.Mean(), P50: all.Quantile(0.5), P99: all.Quantile(0.99), BatchP50: counts.batches.Quantile(0.5),
		Results: counts.all.results, Lost: counts.all.lost, Windows: counts.all.windows, LostWindows: counts.all.lostWindows,
		ObservedShares: SharesOf(t.Tuples), tally: counts,
	}
	r.Paces = run.paces(r)
	timings := t.timings()
	r.Events = run.eventCosts(t, timings)
	r.timeline = timelineOf(timings)
	if t.Status == Overloaded { // even if a filter left it no reading to count
		r.Mean, r.P50, r.P99 = Figure(infinite), Figure(infinite), Figure(infinite)
	}
	return r
}

// decisive returns the trial whose status is the placement's: Failed if any
// trial failed, and Overloaded if half of them or more could not keep up.
func (r Result) decisive() Trial {
	counted := r.counted()
	if len(counted) == 0 {
		if len(r.Trials) == 0 {
			return Trial{Status: Void, Reason: "it has no trial"}
		}
		return r.Trials[0].Trial
	}
	var overloads []Trial
	for _, t := range counted {
		switch t.Status {
		case Failed:
			return t.Trial
		case Overloaded:
			overloads = append(overloads, t.Trial)
		}
	}
	if 2*len(overloads) >= len(counted) {
		return overloads[0]
	}
	return Trial{Status: OK}
}

func (r *Result) addCounts(run *Run) {
	tuples := map[string]map[string]int{}
	var readings, checked, planned float64
	for _, t := range r.counted() {
		r.Samples, r.Lost = r.Samples+t.Results, r.Lost+t.Lost
		r.Windows, r.LostWindows = r.Windows+t.Windows, r.LostWindows+t.LostWindows
		if !r.Drawn && t.Plan.Shares != nil {
			r.PlannedShares = t.Plan.Shares
		}
		for operator, devices := range t.Tuples {
			if tuples[operator] == nil {
				tuples[operator] = map[string]int{}
			}
			for device, n := range devices {
				tuples[operator][device] += n
			}
		}
		readings += float64(t.tally.all.readings)
		planned += float64(t.tally.all.readings) * plannedDQ(run.Operators, t.Plan)
		checked += float64(t.checked())
		r.Incomplete += t.tally.count(func(k kind) bool { return k.found&model.Incomplete != 0 })
	}
	r.ObservedShares, r.DQ, r.PlannedDQ = SharesOf(tuples), Figure(checked/readings), Figure(planned/readings)
}

// plannedDQ returns the share of all readings that a plan checks. The paper's
// DQ differs where sources have unlike rates, as it weighs them equally.
func plannedDQ(operators []Operator, plan model.Plan) float64 {
	var rate, checked float64
	for _, o := range operators {
		rate += o.Rate
		for device, share := range plan.Checked[o.Name] {
			checked += o.Rate * plan.Shares[o.Name][device] * share
		}
	}
	return checked / rate
}

// SharesOf turns counts, by operator and device, into each operator's shares.
// An operator that handled nothing has none.
func SharesOf(tuples map[string]map[string]int) model.Shares {
	shares := model.Shares{}
	for operator, devices := range tuples {
		total := 0
		for _, n := range devices {
			total += n
		}
		shares[operator] = map[string]float64{}
		for device, n := range devices {
			if total > 0 {
				shares[operator][device] = float64(n) / float64(total)
			}
		}
	}
	return shares
}

// latencies returns those of all counted trials.
func (r Result) latencies() *Distribution {
	var parts []*Distribution
	for _, t := range r.counted() {
		parts = append(parts, &t.tally.all.latencies)
	}
	return pooled(parts...)
}

func (r *Result) addLatencies(run *Run) {
	all, medians := r.latencies(), known(r.medians())
	r.Mean, r.P50, r.P95, r.P99, r.P999 = all.Mean(), median(medians), all.Quantile(0.95), all.Quantile(0.99), all.Quantile(0.999)
	if run.splitsCycle() && !r.Drawn { // each trial's median is then of another part of the cycle
		r.P50 = all.Quantile(0.5)
	}
	r.P99Rough = r.Samples < roughBelow
	r.P50Interval = interval(medians, r.P50)
	if typical := r.typicalDraw(); typical != nil {
		r.P50Interval = typical
	}
	r.P99Interval = interval(r.each(func(t TrialResult) Figure { return t.P99 }), r.P99)
	r.BatchP50 = median(r.each(func(t TrialResult) Figure { return t.BatchP50 }))
	if len(medians) > 0 {
		r.P50Range = &Interval{Figure(slices.Min(medians)), Figure(slices.Max(medians))}
	}
}

// addHops weighs each trial's hops by its samples, so that they still add up to the mean.
func (r *Result) addHops() {
	kept := slices.DeleteFunc(r.counted(), func(t TrialResult) bool { return t.Status != OK || t.Results == 0 })
	total := 0
	for _, t := range kept {
		total += t.Results
	}
	for _, t := range kept {
		weight, next := float64(t.Results)/float64(total), 0
		for _, hop := range t.Hops {
			i := slices.IndexFunc(r.Hops, func(h Hop) bool { return h.From == hop.From && h.To == hop.To })
			if i < 0 {
				i, r.Hops = next, slices.Insert(r.Hops, next, Hop{From: hop.From, To: hop.To})
			}
			sum := &r.Hops[i]
			sum.Share += weight * hop.Share
			sum.Link += weight * hop.Link
			sum.Queue += weight * hop.Queue
			sum.Operator += weight * hop.Operator
			next = i + 1
		}
	}
}
