package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"fogstorm/planner/model"
)

// A TradeOffPoint is the fastest plan found that checks one share of the readings.
type TradeOffPoint struct {
	Share float64 // checked on every device, as [model.Quality.Share] would fix it
	// Unfit is nil, or says why no plan can check that share. Then there is no plan and no prediction.
	Unfit      error
	Result     Result
	Prediction Prediction
}

// TradeOff returns the curve of predicted latency against share checked: a point
// for each of the shares, in their order. Each is planned by one of the
// searches of [Tune], so give the plan of Tune in opts.Starts.
func TradeOff(ctx context.Context, fleet model.Fleet, job model.Job, shares []float64, opts TuneOptions) ([]TradeOffPoint, error) {
	if len(job.Quality.Checks) == 0 {
		return nil, errors.New("the job has no quality checks to trade against latency")
	}
	if slices.ContainsFunc(shares, func(share float64) bool { return !isAmount(share) || share > 1 }) {
		return nil, fmt.Errorf("the shares checked are %v; each must be from 0 to 1", shares)
	}
	job.Quality.Share = nil
	if _, err := NewProblem("", fleet, job, opts.Params).compile(); err != nil {
		return nil, err
	}
	points, errs := make([]TradeOffPoint, len(shares)), make([]error, len(shares))
	sideBySide(len(shares), func(k int) { points[k], errs[k] = tradeOffAt(ctx, fleet, job, shares[k], opts) })
	return points, cmp.Or(errs...)
}

func tradeOffAt(ctx context.Context, fleet model.Fleet, job model.Job, share float64, opts TuneOptions) (TradeOffPoint, error) {
	job.Quality.Share = &share
	point := TradeOffPoint{Share: share, Unfit: NewProblem("", fleet, job, opts.Params).Fit()}
	if point.Unfit != nil {
		return point, ctx.Err()
	}
	t, err := newTuner(ctx, fleet, job, opts)
	if err != nil {
		return point, err
	}
	finalists, err := t.predictEach(ctx, []Result{t.search(ctx, tuneAttempt{caution: 1}, 0)})
	if err != nil {
		return point, err
	}
	point.Result, point.Prediction = finalists[0].Result, finalists[0].predicted
	return point, nil
}
