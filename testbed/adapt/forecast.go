package adapt

import (
	"math"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// A move must gain this much of the cost, and this many ms. Less may be the predictor's error.
const leastGain, leastGainMs = 0.15, 2

// A forecast is what is predicted of a plan.
type forecast struct {
	cost   float64       // what tuned minimises, in ms; infinite if the plan does not keep up or cannot run
	load   float64       // of whatever is fullest, 1 being all; infinite if the plan cannot run
	median time.Duration // zero if the cost is infinite
}

var cannotRun = forecast{cost: math.Inf(1), load: math.Inf(1)}

func (f forecast) keepsUp() bool { return !math.IsInf(f.cost, 1) }
func (f forecast) runs() bool    { return !math.IsInf(f.load, 1) }

func (f forecast) beats(other forecast) bool {
	return f.cost < other.cost || f.cost == other.cost && f.load < other.load
}

// outweighs reports whether f is enough better to be worth a move.
func (f forecast) outweighs(other forecast) bool {
	if !other.keepsUp() {
		return f.keepsUp() || f.load < (1-leastGain)*other.load
	}
	return other.cost-f.cost > max(leastGain*other.cost, leastGainMs)
}

// forecast predicts a plan. If running is not nil, it gives the instances by operator and device, which no move changes.
func (now situation) forecast(plan model.Plan, running map[string]map[string]int) forecast {
	plan = now.flowing(plan)
	if running != nil {
		plan.Instances = countsFor(plan, running)
	}
	var checked, trust float64
	for _, o := range now.Job.Operators {
		if now.movable(o) && now.strands(plan, o) {
			return cannotRun
		}
		if o.IsSource() {
			trust += o.Weight()
			for _, device := range holders(plan.Shares[o.Name]) {
				checked += o.Weight() * plan.Shares[o.Name][device] * plan.Checked[o.Name][device]
			}
		}
	}
	p, err := planner.Predict(now.Fleet, now.Job, plan, planner.PredictOptions{})
	if err != nil {
		return cannotRun
	}
	latency := p.Mean
	if q := now.Tune.Target(); q > 0 {
		latency = p.Percentile(q)
	}
	if math.IsNaN(latency) || math.IsInf(latency, 1) {
		return forecast{cost: math.Inf(1), load: p.Load}
	}
	if trust > 0 {
		latency = model.Objective(latency, now.Job.Quality.Beta, checked/trust)
	}
	return forecast{cost: latency, load: p.Load, median: time.Duration(p.P50 * float64(time.Millisecond))}
}

// countsFor returns the running instances of each operator on the devices that have a share of it.
func countsFor(plan model.Plan, running map[string]map[string]int) map[string]map[string]int {
	counts := map[string]map[string]int{}
	for operator, shares := range plan.Shares {
		counts[operator] = map[string]int{}
		for _, device := range holders(shares) {
			counts[operator][device] = max(1, running[operator][device])
		}
	}
	return counts
}
