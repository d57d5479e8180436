package reports

import (
	"encoding/json"
	"slices"
)

// A Prediction is what a placement was expected to measure on the run's host. If anything
// saturates, its figures are infinite.
type Prediction struct {
	Mean      Figure   `json:"mean_ms"`
	P50       Figure   `json:"p50_ms"`
	P95       Figure   `json:"p95_ms"`
	P99       Figure   `json:"p99_ms"`
	P999      Figure   `json:"p99_9_ms"`
	OwnCores  Figure   `json:"own_cores_p50_ms"`    // the median if devices did not share the host's cores
	Saturated []string `json:"saturated,omitempty"` // what cannot keep up, the worst first
	Blocked   bool     `json:"blocked,omitempty"`   // a draw that needs a blocked link, which Saturated then names
	Doubts    []string `json:"doubts,omitempty"`    // why the figures may be further off than usual
	Curve     []Point  `json:"curve,omitempty"`     // of a draw that keeps up, ascending

	Flows      []FlowPrediction `json:"flows,omitempty"`
	Relaxation float64          `json:"relaxation_s,omitempty"` // in which the slowest queue forgets how it started
	Slowest    float64          `json:"slowest_ms,omitempty"`   // of all readings that were followed
}

// A FlowPrediction is one flow's part of a prediction.
type FlowPrediction struct {
	Flow
	Percentiles
}

// at returns the quantile q of a flow, which is one of the Percentiles. It is unknown in a nil prediction.
func (p *Prediction) at(flow Flow, q float64) Figure {
	if p == nil {
		return Unknown
	}
	if flow == (Flow{}) {
		return Percentiles{p.P50, p.P95, p.P99, p.P999}.at(q)
	}
	for _, f := range p.Flows {
		if f.Flow == flow {
			return f.at(q)
		}
	}
	return Unknown
}

// A Point is the latency that a share of the readings do not exceed.
type Point struct {
	Share   float64 `json:"share"`
	Latency Figure  `json:"ms"`
}

// CurveOf samples a distribution, most closely where the p99 of several draws together may lie.
func CurveOf(percentile func(share float64) float64) []Point {
	var curve []Point
	for _, share := range []float64{0, 0.5, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 1} {
		curve = append(curve, Point{share, Figure(percentile(share))})
	}
	return curve
}

// UnmarshalJSON restores the infinite figures, which JSON holds as null.
func (p *Prediction) UnmarshalJSON(data []byte) error {
	type plain Prediction
	*p = Prediction{Mean: Unknown, P50: Unknown, P95: Unknown, P99: Unknown, P999: Unknown, OwnCores: Unknown}
	err := json.Unmarshal(data, (*plain)(p))
	if len(p.Saturated) > 0 {
		restoreInfinite(&p.Mean, &p.P50, &p.P95, &p.P99, &p.P999)
	}
	return err
}

func restoreInfinite(figures ...*Figure) {
	for _, f := range figures {
		if !f.Finite() {
			*f = Figure(infinite)
		}
	}
}

// predictable reports whether what was predicted ran, at least until the first event. A draw's
// prediction rests on the shares of a whole trial, which events distort; a move leaves the predicted plan.
func (r Result) predictable(run *Run) bool {
	until := infinite
	if run.eventful() {
		until = run.Events[0].After
	}
	moved := slices.ContainsFunc(r.counted(), func(t TrialResult) bool { return len(t.Moves) > 0 && t.Moves[0].After < until })
	return !moved && (!r.Drawn || !run.eventful())
}

// addPrediction takes a plan's own. For a drawn placement it combines those of
// the counted trials as their measurements are combined, and only if each has one.
func (r *Result) addPrediction() {
	if p := r.Prediction; p != nil {
		r.PredictedP50, r.PredictedP99, r.PredictedSaturated = p.P50, p.P99, append(r.PredictedSaturated, p.Saturated...)
		return
	}
	var draws []Prediction
	for _, t := range r.counted() {
		if t.Prediction == nil {
			return
		}
		draws = append(draws, *t.Prediction)
	}
	r.PredictedP50, r.PredictedP99 = DrawsOf(draws).P50, pooledP99(draws)
	if first := slices.IndexFunc(draws, func(p Prediction) bool { return len(p.Saturated) > 0 }); r.PredictedP50.infinite() && first >= 0 {
		r.PredictedSaturated = draws[first].Saturated
	}
}

// pooledP99 returns the p99 of all the draws' readings together, each draw having as many.
func pooledP99(draws []Prediction) Figure {
	if len(draws) == 0 {
		return Unknown
	}
	low, high := draws[0].P99, draws[0].P99 // it lies between the draws' own
	for _, p := range draws {
		low, high = min(low, p.P99), max(high, p.P99)
	}
	if !high.Finite() {
		return high
	}
	for range 50 {
		middle, share := (low+high)/2, 0.0
		for _, p := range draws {
			share += p.shareWithin(middle) / float64(len(draws))
		}
		if share < 0.99 {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// shareWithin reads the curve, taking it as straight between its points.
func (p Prediction) shareWithin(latency Figure) float64 {
	next := slices.IndexFunc(p.Curve, func(point Point) bool { return point.Latency > latency })
	switch next {
	case -1:
		return 1
	case 0:
		return 0
	}
	a, b := p.Curve[next-1], p.Curve[next]
	return a.Share + (b.Share-a.Share)*float64((latency-a.Latency)/(b.Latency-a.Latency))
}
