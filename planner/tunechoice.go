package planner

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/tune"
)

// medianSlack is the factor by which tuned's median may exceed a baseline's: about the predictor's own noise.
const medianSlack = 1.01

// A finalist is a plan that the predictor has judged.
type finalist struct {
	Result
	predicted Prediction
}

// timed reports whether the plan has a latency: it keeps up, and gives results.
func (f finalist) timed() bool { return isAmount(f.predicted.Mean) }

// latency returns the figure that is minimised, for a plan that is timed.
func (t *tuner) latency(f finalist) float64 {
	if q := t.Target(); q > 0 {
		return f.predicted.Percentile(q)
	}
	return f.predicted.Mean
}

// unmet counts the requirements that a plan is predicted to break. A limit counts once for each flow, however rare.
func (t *tuner) unmet(f finalist) (count int) {
	for _, used := range limitsUsed(t.job, t.Require, f.predicted) {
		if used > 1 {
			count++
		}
	}
	if checksTooFew(t.job, t.Require, f.Plan) {
		count++
	}
	return count
}

// tightest returns the largest share of a limit on latency that a plan uses, or 0 if there is no limit.
func (t *tuner) tightest(f finalist) (most float64) {
	for _, used := range limitsUsed(t.job, t.Require, f.predicted) {
		if used > most { // and so not NaN
			most = used
		}
	}
	return most
}

// choose returns the best of the finalists that keep Tune's promises about the rivals, which are among them.
// Where no plan keeps those about both, the better rival's count.
func (t *tuner) choose(finalists, rivals []finalist) finalist {
	strongest := slices.MinFunc(rivals, func(a, b finalist) int { return t.compare(a, b, t.objective) })
	allowed := t.replacing(finalists, strongest)
	for _, rival := range rivals {
		if fewer := t.replacing(allowed, rival); len(fewer) > 0 {
			allowed = fewer
		}
	}
	return slices.MinFunc(allowed, func(a, b finalist) int { return t.compare(a, b, t.score) })
}

func (t *tuner) replacing(finalists []finalist, rival finalist) []finalist {
	return slices.DeleteFunc(slices.Clone(finalists), func(f finalist) bool { return !t.mayReplace(f, rival) })
}

// objective is what Tune minimises, for a plan that is timed.
func (t *tuner) objective(f finalist) float64 { return t.in.objective(t.latency(f), f.DQ) }

// mayReplace reports whether a plan keeps the promises that Tune makes about a baseline's.
func (t *tuner) mayReplace(f, rival finalist) bool {
	switch {
	case !f.timed() || !rival.timed():
		return f.timed() || !rival.timed()
	case t.unmet(f) < t.unmet(rival):
		return true
	case t.objective(f) > t.objective(rival):
		return false
	case t.Target() > 0:
		return true
	}
	// A lower mean can hide a higher median: most readings a little slower, a few much faster.
	for _, q := range []float64{0.5 - tune.MedianMargin, 0.5, 0.5 + tune.MedianMargin} {
		limit := tune.Rival{Median: rival.predicted.Percentile(q), Checked: rival.DQ}.Limit(t.in.Beta, f.DQ)
		if f.predicted.Percentile(q) > medianSlack*limit {
			return false
		}
	}
	return true
}

// compare puts first the plans that keep up, then those that keep more requirements, and then those with the lower figure.
func (t *tuner) compare(a, b finalist, figure func(finalist) float64) int {
	if a.timed() && b.timed() {
		return cmp.Or(cmp.Compare(t.unmet(a), t.unmet(b)), cmp.Compare(figure(a), figure(b)))
	}
	trouble := func(f finalist) int {
		switch {
		case f.timed():
			return 0
		case len(f.predicted.Saturated) == 0: // it gives no results
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(trouble(a), trouble(b)), cmp.Compare(a.predicted.Load, b.predicted.Load))
}

// clearlyBetter reports whether a plan beats another by more than the predictor's own noise.
func (t *tuner) clearlyBetter(f, other finalist) bool {
	switch {
	case !f.timed() || !other.timed():
		return f.timed()
	case t.unmet(f) != t.unmet(other):
		return t.unmet(f) < t.unmet(other)
	}
	// The mean shows a gain that the target percentile may not see, as that of a flow beside a slower one.
	return medianSlack*t.latency(f) < t.latency(other) || t.latency(f) <= medianSlack*t.latency(other) && medianSlack*f.predicted.Mean < other.predicted.Mean
}

// score is the logarithm of the objective, with what settles near ties: a lower
// median, more headroom in loads and below limits, fewer parts and more checks.
func (t *tuner) score(f finalist) float64 {
	latency := t.latency(f) + 0.1*f.predicted.Percentile(0.5+tune.MedianMargin)
	score := math.Log(t.in.objective(latency+epsilon, f.DQ)) + tune.Strain(f.predicted.Load) - tune.CheckBonus*f.DQ
	score += 0.5 * max(0, min(1, t.tightest(f))-tune.Roomy)
	for _, o := range t.job.Operators {
		for _, d := range t.in.Devices {
			if share := f.Shares[o.Name][d.Name]; share > 0 {
				score += tune.Clutter(share)
			}
		}
	}
	return score
}
