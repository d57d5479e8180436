package stormstudy

import (
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/estimate"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/chart"
	"fogstorm/testbed/placement"
)

// plan returns the trial's plan, with the observed shares if Storm drew it.
func (t trial) plan() model.Plan {
	plan := t.Plan
	if t.drawn() {
		plan.Shares = placement.ObservedOr(t.ObservedShares, plan.Shares)
	}
	return plan
}

func (t trial) drawn() bool { return t.setting.result(t.Placement).Drawn }

// A pair is two trials that had the same setting and readings, and of which the first was clearly faster.
type pair struct{ fast, slow int }

func pairsOf(trials []trial) (pairs []pair) {
	for i, a := range trials {
		for j, b := range trials {
			if a.setting.name == b.setting.name && a.Repeat == b.Repeat && b.P50 > a.P50*(1+noise) {
				pairs = append(pairs, pair{i, j})
			}
		}
	}
	return pairs
}

// credit is 1 for estimates that are in the pair's order, 0 for the opposite, and a half if they do not tell.
func (p pair) credit(estimates []float64) float64 {
	const tie = 1 + 1e-9 // rounding is no opinion
	switch fast, slow := estimates[p.fast], estimates[p.slow]; {
	case fast*tie < slow:
		return 1
	case slow*tie < fast:
		return 0
	}
	return 0.5
}

// models scores each estimator against the trials that kept up.
func models(records []settingRun, estimators []estimate.Estimator) reports.Study {
	kept := where(trialsOf(records...), trial.keptUp)
	pairs := pairsOf(kept)
	planned := where(pairs, func(p pair) bool { return !kept[p.fast].drawn() && !kept[p.slow].drawn() })
	table := reports.StudyTable{
		Title: "Each model against the trials that kept up", Corner: "Model",
		Columns: []string{"Ranks rightly", "Plans alone", "Median error", "Mean error", "Against means", "Says saturated"},
		Note: "A tie counts half, so chance scores 50%. \"Plans alone\" leaves out default and one-worker, which are estimated from their observed shares. " +
			"Errors are relative to the measured median, and only for models in ms. The mean error leaves out the trials that a model says saturate. " +
			"As most models estimate a mean, \"Against means\" is the median error relative to the measured mean. " +
			"All estimates are made now, so fogstorm's may differ from the stored predictions.",
	}
	s := reports.Study{
		Name: "models", Title: "Which model is right?",
		Lead: fmt.Sprintf("Pairs of placements that kept up in one setting and repeat, with medians more than 5%% apart: %d, of which %d are of two plans.", len(pairs), len(planned)),
	}
	bars := chart.Bars{Title: "How often a model ranks two placements rightly", Axis: chart.Axis{Title: "% of pairs", Span: []float64{100}}}
	for _, e := range estimators {
		estimates, warnings := estimatesOf(e, kept)
		ranks := func(pairs []pair) reports.Estimate {
			return statistic(reports.Fraction, each(pairs, func(p pair) float64 { return p.credit(estimates) }), mean)
		}
		all := ranks(pairs)
		cells := slices.Concat([]reports.Estimate{all, ranks(planned)}, errorsOf(e, kept, estimates), []reports.Estimate{count(estimates, infinite)})
		table.Rows, s.Warnings = append(table.Rows, row(e.Name(), cells...)), append(s.Warnings, warnings...)
		bars.Bars = append(bars.Bars, chart.Bar{Label: e.Name(), Note: all.String(), Values: []float64{100 * float64(all.Value)}})
	}
	table.Charts = []reports.StudyChart{{Name: "ranking", Chart: bars}}
	s.Tables = []reports.StudyTable{table}
	return s
}

// estimatesOf has NaN where the estimator fails, and then warns.
func estimatesOf(e estimate.Estimator, trials []trial) (estimates []float64, warnings []string) {
	var failures []error
	for _, t := range trials {
		value, err := e.Estimate(t.setting.scenario.Fleet, t.setting.scenario.Job, t.plan())
		if err != nil {
			value, failures = math.NaN(), append(failures, fmt.Errorf("%s: %w", t.name(), err))
		}
		estimates = append(estimates, value)
	}
	if len(failures) > 0 {
		warnings = []string{fmt.Sprintf("%s gave no estimate for %d of %d trials, whose pairs count half. The first is %v", e.Name(), len(failures), len(trials), failures[0])}
	}
	return estimates, warnings
}

// errorsOf returns the median and the mean error against the measured medians, and the median error against the means.
func errorsOf(e estimate.Estimator, trials []trial, estimates []float64) []reports.Estimate {
	var ofMedians, whereFinite, ofMeans []float64
	if e.Unit() == string(reports.Milliseconds) {
		for i, t := range trials {
			off := miss(estimates[i], float64(t.P50))
			ofMedians, ofMeans = append(ofMedians, off), append(ofMeans, miss(estimates[i], float64(t.Mean)))
			if infinite(off) {
				off = math.NaN()
			}
			whereFinite = append(whereFinite, off)
		}
	}
	return []reports.Estimate{
		statistic(reports.Fraction, ofMedians, median), statistic(reports.Fraction, whereFinite, mean), statistic(reports.Fraction, ofMeans, median),
	}
}
