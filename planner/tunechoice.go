package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// medianSlack is the factor by which tuned's median may exceed equality's: about the predictor's own noise.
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

// unmet counts the requirements that a plan is predicted to break.
func (t *tuner) unmet(f finalist) (count int) {
	above := func(latency float64, limit *time.Duration) bool {
		return limit != nil && latency > model.Millis(*limit)
	}
	for _, broken := range []bool{
		above(f.predicted.P50, t.Require.P50),
		above(f.predicted.P99, t.Require.P99),
		t.Require.Quality != nil && t.readingsChecked(f.Plan) < *t.Require.Quality-epsilon,
	} {
		if broken {
			count++
		}
	}
	return count
}

// readingsChecked returns the share of all readings that a plan checks, as a run measures it. DQ weighs sources by trust instead.
func (t *tuner) readingsChecked(plan model.Plan) float64 {
	var checked, all float64
	for _, o := range t.job.Operators {
		for _, d := range t.fleet.Devices {
			checked += o.Rate * plan.Shares[o.Name][d.Name] * plan.Checked[o.Name][d.Name]
		}
		all += o.Rate
	}
	return checked / all
}

// mayReplace reports whether a plan keeps the promises that Tune makes about equality's.
func (t *tuner) mayReplace(f, rival finalist) bool {
	switch {
	case !f.timed() || !rival.timed():
		return f.timed() || !rival.timed()
	case t.unmet(f) < t.unmet(rival):
		return true
	case t.in.objective(t.latency(f), f.DQ) > t.in.objective(t.latency(rival), rival.DQ):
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

// bestOf returns the first of the best.
func (t *tuner) bestOf(finalists []finalist) finalist {
	return slices.MinFunc(finalists, func(a, b finalist) int {
		if !a.timed() || !b.timed() {
			return cmp.Or(cmp.Compare(min(1, len(a.predicted.Saturated)), min(1, len(b.predicted.Saturated))), cmp.Compare(a.predicted.Load, b.predicted.Load))
		}
		return cmp.Or(cmp.Compare(t.unmet(a), t.unmet(b)), cmp.Compare(t.score(a), t.score(b)))
	})
}

// score is the logarithm of the objective, with what settles near ties: a lower
// median, more headroom, fewer parts and more checks.
func (t *tuner) score(f finalist) float64 {
	latency := t.latency(f) + 0.1*f.predicted.Percentile(0.5+tune.MedianMargin)
	score := math.Log(t.in.objective(latency+epsilon, f.DQ)) + tune.Strain(f.predicted.Load) - tune.CheckBonus*f.DQ
	for _, o := range t.job.Operators {
		for _, d := range t.fleet.Devices {
			if share := f.Shares[o.Name][d.Name]; share > 0 {
				score += tune.Clutter(share)
			}
		}
	}
	return score
}
