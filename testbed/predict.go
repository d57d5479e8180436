package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"

	"fogstorm/fogify"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/stock"
)

const (
	predictedDraws = 100
	// drawReadings are shared among the distinct draws. Draws differ far more
	// than a few hundred readings leave one draw's median in doubt.
	drawReadings = 20_000
)

// PredictDraws predicts one of Storm's own placements over 100 orders of the
// supervisors, from which a run picks those that it measures.
func PredictDraws(s *scenario.Scenario, placement string) (record.Draws, error) {
	if !IsDrawn(placement) {
		return record.Draws{}, fmt.Errorf("%s is a plan, and has no draws", placement)
	} else if !isModelled(placement) {
		return record.Draws{}, errors.New("only Storm's own schedulers are modelled; 'fogstorm emulate' measures yours, and predicts each of its trials")
	}
	schedule := stockScheduler(s, placement)
	var keys []string
	distinct := map[string]planner.Assignment{}
	for repeat := 1; repeat <= predictedDraws; repeat++ {
		assignment, err := schedule(drawOrder(s.Fleet, s.Run.Seed, repeat))
		if err != nil {
			return record.Draws{}, err
		}
		key := fmt.Sprintf("%#v", assignment) // which sorts the maps
		keys, distinct[key] = append(keys, key), assignment
	}

	problem, opts := s.Problem(), planner.PredictOptions{}
	if len(distinct) > 5 { // fewer can each have the usual number
		opts.Readings = drawReadings / len(distinct)
	}
	predicted := map[string]record.Prediction{}
	breaks := map[string]bool{}
	var all []record.Prediction
	breaking := 0
	for _, key := range keys {
		if _, done := predicted[key]; !done {
			assignment := distinct[key]
			scored, err := problem.Score(record.SharesOf(assignment.Instances)) // for the paper's rule on checks, as in a trial
			if err != nil {
				return record.Draws{}, err
			}
			assignment.Checked = scored.Checked
			p, err := planner.PredictAssignment(s.Fleet, s.Job, assignment, opts)
			blocked := errors.Is(err, planner.ErrBlocked)
			if blocked { // Storm's schedulers know nothing of that, so the draw never runs
				never := math.Inf(1)
				p = planner.Prediction{Mean: never, P50: never, P99: never, Saturated: []string{err.Error()}}
			} else if err != nil {
				return record.Draws{}, err
			}
			kept := recorded(p)
			kept.Blocked = blocked
			predicted[key], breaks[key] = *kept, len(Violations(s, scored.Plan)) > 0
		}
		all = append(all, predicted[key])
		if breaks[key] {
			breaking++
		}
	}
	draws := analysis.DrawsOf(all)
	draws.Breaking = breaking
	return draws, nil
}

// isModelled reports whether package stock knows what a drawn placement's scheduler does.
func isModelled(placement string) bool {
	return placement == stockDefault || placement == oneWorker || placement == resourceAware
}

// stockScheduler returns a model of what Nimbus assigns in a trial of a drawn placement, for an order of the devices.
func stockScheduler(s *scenario.Scenario, placement string) func(draw []string) (planner.Assignment, error) {
	instances, needs := parallelism(s.Fleet, s.Job), planner.Needs(s.Job)
	var components []stock.Component
	for _, o := range s.Job.Operators {
		c := stock.Component{Name: o.Name, Inputs: o.Inputs, Instances: instances[o.Name]}
		if o.Stays() {
			c.Instances, c.Pinned = 0, o.Instances(o.At)
			for _, n := range c.Pinned {
				c.Instances += n
			}
		}
		c.Need = stock.Resources(needOfOne(needs[o.Name], c.Instances))
		components = append(components, c)
	}
	hosts := fogify.Hostnames(s.Fleet)
	inOrder := func(draw []string) (supervisors []stock.Supervisor) {
		for _, name := range draw {
			i := s.Fleet.Index(name)
			cores, memory := planner.Capacity(s.Fleet.Devices[i])
			supervisors = append(supervisors, stock.Supervisor{Device: name, Host: hosts[i], Resources: stock.Resources{CPU: 100 * cores, Memory: memory.MiB()}})
		}
		return supervisors
	}
	workers := len(hosts)
	if placement == oneWorker || placement == resourceAware {
		workers = 1
	}
	if s.Job.Acking {
		components = append(components, stock.Component{Name: stock.Acker, Instances: cmp.Or(s.Job.Ackers, workers), Need: stock.Resources(ackerNeed)})
	}
	if placement == resourceAware { // which takes no notice of the order
		assignment, err := stock.ResourceAware(inOrder(s.Fleet.Names()), components)
		return func([]string) (planner.Assignment, error) { return withAckersApart(assignment), err }
	}
	return func(draw []string) (planner.Assignment, error) {
		return withAckersApart(stock.Even(inOrder(draw), components, workers)), nil
	}
}

// withAckersApart returns an assignment as the predictor takes it.
func withAckersApart(all stock.Assignment) planner.Assignment {
	operators := maps.Clone(all)
	delete(operators, stock.Acker)
	return planner.Assignment{Instances: operators, Ackers: all[stock.Acker]}
}

// assignmentOf returns what Storm's scheduler did in a trial.
func assignmentOf(t record.Trial) planner.Assignment {
	return planner.Assignment{Instances: t.Instances, Ackers: t.Ackers, Checked: t.Plan.Checked}
}

// PredictTrial predicts a trial from its plan or, if Storm drew it, from its
// instances, its checks and the shares that were observed. It reads no latency.
// Each device has cores of its own.
func PredictTrial(s *scenario.Scenario, drawn bool, t record.Trial) (planner.Prediction, error) {
	return predictTrial(s, drawn, t, planner.PredictOptions{})
}

func predictTrial(s *scenario.Scenario, drawn bool, t record.Trial, opts planner.PredictOptions) (planner.Prediction, error) {
	switch {
	case t.Plan.Shares == nil:
		return planner.Prediction{}, errors.New("the trial was never placed")
	case !drawn:
		return planner.Predict(s.Fleet, s.Job, t.Plan, opts)
	}
	assignment := assignmentOf(t)
	if t.Tuples != nil {
		assignment.Observed = ObservedOr(record.SharesOf(t.Tuples), record.SharesOf(t.Instances))
	}
	return planner.PredictAssignment(s.Fleet, s.Job, assignment, opts)
}

// ObservedOr returns the observed shares, and the planned ones for an operator that handled nothing.
func ObservedOr(observed, planned model.Shares) model.Shares {
	shares := maps.Clone(planned)
	for operator := range planned {
		if len(observed[operator]) > 0 {
			shares[operator] = observed[operator]
		}
	}
	return shares
}

// PredictPlan predicts a plan in the long run. Each device has cores of its own.
func PredictPlan(s *scenario.Scenario, plan model.Plan) (planner.Prediction, error) {
	return PredictTrial(s, false, record.Trial{Plan: plan})
}

// recorded returns what a run keeps of a prediction.
func recorded(p planner.Prediction) *record.Prediction {
	all := record.PercentilesOf(p.Percentile)
	kept := &record.Prediction{
		Mean: record.Figure(p.Mean), P50: record.Figure(p.P50), P95: all.P95, P99: record.Figure(p.P99), P999: all.P999, OwnCores: record.Figure(p.P50),
		Saturated: p.Saturated, Doubts: p.Doubts, Relaxation: p.Relaxation.Seconds(),
	}
	for _, f := range p.Flows {
		kept.Flows = append(kept.Flows, record.FlowPrediction{Flow: record.Flow{Source: f.Source, Sink: f.Sink}, Percentiles: record.PercentilesOf(f.Percentile)})
		if slowest := record.Figure(f.Percentile(1)); slowest.Finite() {
			kept.Slowest = max(kept.Slowest, float64(slowest))
		}
	}
	return kept
}

// predict gives a placement the prediction that can be made before any trial.
func (p *placement) predict(s *scenario.Scenario) error {
	if p.Drawn && !isModelled(p.Name) {
		return nil
	}
	if p.Drawn {
		draws, err := PredictDraws(s, p.Name)
		if err == nil {
			p.Draws = &draws
		}
		return err
	}
	prediction, err := PredictPlan(s, p.plan.Plan)
	if err == nil {
		p.Prediction = recorded(prediction)
	}
	return err
}

// predictOnHost makes the plans' predictions allow for the run's machine.
func (e *Experiment) predictOnHost() {
	for i := range e.placements {
		if p := &e.placements[i]; p.Prediction != nil {
			p.Prediction = onHost(e.scenario, false, record.Trial{Plan: p.plan.Plan}, e.Record.Machine)
			e.Record.Placements[i].Prediction = p.Prediction
		}
	}
}

// predictionOf returns the prediction for one of the placement's trials, or nil if there can be none.
func (p placement) predictionOf(s *scenario.Scenario, t record.Trial, host record.Machine) *record.Prediction {
	if !p.Drawn {
		return p.Prediction
	}
	return onHost(s, true, t, host)
}

func onHost(s *scenario.Scenario, drawn bool, t record.Trial, host record.Machine) *record.Prediction {
	alone, err := predictTrial(s, drawn, t, planner.PredictOptions{Overhead: host.Overhead})
	if err != nil {
		return nil
	}
	shared, _ := predictTrial(s, drawn, t, planner.PredictOptions{Overhead: host.Overhead, HostCores: host.Cores}) // it fails as the first does
	kept := recorded(shared)
	if kept.OwnCores = record.Figure(alone.P50); drawn && kept.P50.Finite() {
		kept.Curve = record.CurveOf(shared.Percentile)
	}
	return kept
}
