package cli

import (
	"context"
	"fmt"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
)

// predictedFigures is a prediction as plan shows it. The latencies of a plan that cannot keep up are null.
type predictedFigures struct {
	P50        record.Figure `json:"predicted_p50_ms"`
	P99        record.Figure `json:"predicted_p99_ms"`
	Mean       record.Figure `json:"predicted_mean_ms"`
	Saturated  []string      `json:"saturated"` // empty if it keeps up
	Doubts     []string      `json:"doubts,omitempty"`
	Guesses    []string      `json:"guesses,omitempty"` // costs that nobody gave, which leave the figures null
	Load       record.Figure `json:"load"`
	Traffic    record.Figure `json:"traffic_bps"`
	DeviceTime record.Figure `json:"device_time"`

	Flows        []flowFigures `json:"flows,omitempty"`
	MeetsRequire *bool         `json:"meets_require"` // null if nothing that can be predicted is required
}

// flowFigures are the latencies from one source to one sink.
type flowFigures struct {
	Source string        `json:"source"`
	Sink   string        `json:"sink"`
	P50    record.Figure `json:"predicted_p50_ms"`
	P99    record.Figure `json:"predicted_p99_ms"`
}

// unpredicted is for a problem, which has no milliseconds.
var unpredicted = predictedFigures{
	P50: record.Unknown, P99: record.Unknown, Mean: record.Unknown, Load: record.Unknown, Traffic: record.Unknown, DeviceTime: record.Unknown,
}

func figuresOf(s *scenario.Scenario, plan model.Plan, p planner.Prediction) predictedFigures {
	figures := predictedFigures{
		P50: record.Figure(p.P50), P99: record.Figure(p.P99), Mean: record.Figure(p.Mean), Saturated: append([]string{}, p.Saturated...),
		Doubts: p.Doubts, Load: record.Figure(p.Load), Traffic: record.Figure(p.Traffic), DeviceTime: record.Figure(p.DeviceTime),
	}
	for _, f := range p.Flows {
		figures.Flows = append(figures.Flows, flowFigures{f.Source, f.Sink, record.Figure(f.Percentile(0.5)), record.Figure(f.Percentile(0.99))})
	}
	if meets, known := planner.Meets(s.Job, s.Require, plan, p); known {
		figures.MeetsRequire = &meets
	}
	return figures
}

// planAndPredict returns a line even if it fails. In text, Storm's own schedulers have one too.
func planAndPredict(ctx context.Context, s *scenario.Scenario, p placement.Placement, flags planFlags) (planLine, error) {
	name := p.Name
	if p.Scheduler != nil && !flags.asJSON {
		draws, err := p.Scheduler.PredictDraws(s)
		if err != nil {
			return planLine{}, fmt.Errorf("predicting %s: %w", name, err)
		}
		return planLine{Name: s.Name, Placement: name, draws: &draws}, nil
	}
	line, err := planOne(s.Name, name, func() (planner.Result, error) { return p.PlanOnly(ctx, s, flags.Options) })
	if err != nil {
		return line, err
	}
	line.violations = placement.Violations(s, line.Plan)
	prediction, err := planner.Predict(s.Fleet, s.Job, line.Plan, planner.PredictOptions{})
	if err != nil {
		return line, fmt.Errorf("predicting %s: %w", name, err)
	}
	line.predictedFigures = figuresOf(s, line.Plan, prediction)
	latency := prediction.Mean
	if percentile := placement.TuneOptions(s, flags.Options).Target(); percentile > 0 {
		latency = prediction.Percentile(percentile)
	}
	line.cost = model.Objective(latency, s.Job.Quality.Beta, line.DQ)
	if guesses := s.Guesses(); len(guesses) > 0 {
		line.predictedFigures = unpredicted
		line.Guesses = guesses
	}
	return line, nil
}

// A tradeOffPoint is what the fastest plan found costs when it checks one share.
type tradeOffPoint struct {
	Checked float64 `json:"checked"`
	Fits    bool    `json:"fits"`
	predictedFigures
}

// tradeOff returns the curve of latency against share checked, and puts it on tuned's
// line. There is none for a job without checks, or in JSON without that line.
func tradeOff(ctx context.Context, s *scenario.Scenario, lines []planLine, flags planFlags) ([]tradeOffPoint, error) {
	planned := slices.ContainsFunc(lines, func(l planLine) bool { return l.planFigures != nil })
	tuned := slices.IndexFunc(lines, func(l planLine) bool { return l.Placement == planner.Tuned && l.planFigures != nil })
	if len(s.Job.Quality.Checks) == 0 || len(s.Guesses()) > 0 || !planned || flags.asJSON && tuned < 0 {
		return nil, nil
	}
	opts := placement.TuneOptions(s, flags.Options)
	if tuned >= 0 {
		opts.Tuned = &lines[tuned].Result
	}
	points, err := planner.TradeOff(ctx, s.Fleet, s.Job, []float64{0, 0.25, 0.5, 0.75, 1}, opts)
	if err != nil {
		return nil, fmt.Errorf("the trade-off against quality: %w", err)
	}
	curve := make([]tradeOffPoint, len(points))
	for i, p := range points {
		curve[i] = tradeOffPoint{p.Share, p.Unfit == nil, unpredicted}
		if p.Unfit == nil {
			curve[i].predictedFigures = figuresOf(s, p.Result.Plan, p.Prediction)
		}
	}
	if tuned >= 0 {
		lines[tuned].TradeOff = curve
	}
	return curve, nil
}
