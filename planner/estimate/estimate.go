// Package estimate puts published cost models for stream processing, and
// fogstorm's own predictor, behind one interface, so that all can be held to the
// same measurements.
//
// The published models follow section 2 of the DataflowOpt project's report on
// cost models, and not their authors' papers or code. Where the report leaves a
// point open, each takes the natural reading that favours it. These hold for all:
//
//   - An operator that a plan splits is one instance on each device, with its share
//     of the tuples. The time of an operator, or of an edge, is the mean over its tuples.
//   - An imported operator may have several instances on a device, which split that share evenly.
//     A topology's own spout loads its device, but its time is no part of the latency.
//   - The way from sensors to a spout that is elsewhere is one more edge, and so is
//     the way from a sink to its deliver device.
//   - An execution time is what a profile on that device would show, with the
//     device's speed and cap, the operator's wait, and a source's quality checks.
//   - Memory, the devices that an operator may use, and Storm's own costs play no part.
package estimate

import (
	"errors"
	"math"
	"strconv"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// An Estimator is one model's opinion of a plan.
type Estimator interface {
	// Name is one word in lower case.
	Name() string
	// Unit is "ms" for a latency, and "" for a cost that only ranks the plans of one job.
	Unit() string
	// Estimate judges any plan, feasible or not. Lower is better, and +Inf says
	// that the model expects the plan to saturate.
	Estimate(fleet model.Fleet, job model.Job, plan model.Plan) (float64, error)
}

// All returns the surveyed models in the report's order, then EQUALITY's, then fogstorm's.
func All() []Estimator {
	return []Estimator{
		&estimator{"zhang", "", overFlow(zhang)},
		&estimator{"kougka", "ms", overFlow(kougka)},
		&estimator{"hiessl", "ms", overFlow(hiessl)},
		&estimator{"renart", "ms", overFlow(renart)},
		&estimator{"gounaris", "ms", overFlow(gounaris)},
		&estimator{"li", "ms", overFlow(li)},
		&estimator{"equality", "", equality},
		&estimator{"fogstorm", "ms", predictedMedian},
	}
}

type estimateFunc func(model.Fleet, model.Job, model.Plan) (float64, error)

type estimator struct {
	name, unit string
	estimate   estimateFunc
}

func (e *estimator) Name() string { return e.name }
func (e *estimator) Unit() string { return e.unit }

func (e *estimator) Estimate(fleet model.Fleet, job model.Job, plan model.Plan) (float64, error) {
	return e.estimate(fleet, job, plan)
}

// overFlow returns the estimate of a model that is a formula over a flow.
func overFlow(formula func(*flow) float64) estimateFunc {
	return func(fleet model.Fleet, job model.Job, plan model.Plan) (float64, error) {
		f, err := newFlow(fleet, job, plan)
		if err != nil {
			return 0, err
		}
		return formula(f), nil
	}
}

// equality is the latency of EQUALITY's cost model (section 3), as the planner
// computes it with the default alpha. It has no unit, and never saturates.
//
// Our reading: like every model here it pays for the way to a deliver device, which
// the planner does not count.
func equality(fleet model.Fleet, job model.Job, plan model.Plan) (float64, error) {
	f, err := newFlow(fleet, job, plan)
	if err != nil {
		return 0, err
	}
	problem := planner.NewProblem("", fleet, job, planner.Params{})
	problem.Operators, problem.Quality = nil, nil
	names, shares := map[*step]string{}, model.Shares{}
	for i, s := range f.steps {
		op := planner.Operator{Name: strconv.Itoa(i), Selectivity: new(s.selectivity), Takes: map[string]float64{}}
		names[s] = op.Name
		shares[op.Name] = map[string]float64{}
		for _, in := range s.instances {
			shares[op.Name][fleet.Devices[in.device].Name] += in.share
		}
		for _, input := range s.inputs {
			op.Inputs = append(op.Inputs, names[input])
			op.Takes[names[input]] = s.takes[input]
		}
		if len(s.inputs) == 0 {
			op.Shares = shares[op.Name]
		}
		problem.Operators = append(problem.Operators, op)
	}
	result, err := problem.Score(shares)
	return result.Latency, err
}

// predictedMedian is fogstorm's own model: the median of [planner.Predict].
func predictedMedian(fleet model.Fleet, job model.Job, plan model.Plan) (float64, error) {
	prediction, err := planner.Predict(fleet, job, plan, planner.PredictOptions{})
	if err != nil {
		return 0, err
	}
	if math.IsNaN(prediction.P50) {
		return 0, errors.New("no reading gives a result, so the job has no latency")
	}
	return prediction.P50, nil
}
