package estimate

import (
	"errors"
	"math"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// predictor is fogstorm's own model: the median of [planner.Predict].
type predictor struct{}

func (predictor) Name() string { return "fogstorm" }
func (predictor) Unit() string { return "ms" }

func (predictor) Estimate(fleet model.Fleet, job model.Job, plan model.Plan) (float64, error) {
	prediction, err := planner.Predict(fleet, job, plan, planner.PredictOptions{})
	if err != nil {
		return 0, err
	}
	if math.IsNaN(prediction.P50) {
		return 0, errors.New("no reading gives a result, so the job has no latency")
	}
	return prediction.P50, nil
}
