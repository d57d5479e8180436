package planner

import (
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

func TestPredictAddsTheWaitInAHold(t *testing.T) {
	const links = 42 // ms, with Storm's own hops
	for name, c := range map[string]struct {
		mid, out          model.Hold
		rate, selectivity float64
		median, p99       float64 // of the wait, in ms
	}{
		"a timed window":          {mid: model.Hold{Every: 2 * time.Second}, rate: 20, selectivity: 0.025, median: 1000, p99: 1980},
		"one too long to follow":  {mid: model.Hold{Every: time.Hour}, rate: 1000, selectivity: 1 / 3.6e6, median: 1.8e6, p99: 3.564e6},
		"a watermark's lag":       {mid: model.Hold{Every: time.Second, Lag: time.Second}, rate: 20, selectivity: 0.05, median: 1500, p99: 1990},
		"eleven tuples":           {mid: model.Hold{Count: 11}, rate: 20, selectivity: 1.0 / 11, median: 250, p99: 500},
		"a million tuples":        {mid: model.Hold{Count: 1e6}, rate: 1000, selectivity: 1e-6, median: 5e5, p99: 9.9e5},
		"a delay":                 {mid: model.Hold{Lag: 100 * time.Millisecond}, rate: 20, selectivity: 1, median: 100, p99: 105},
		"a sink that holds":       {out: model.Hold{Every: time.Second}, rate: 20, selectivity: 1, median: 500, p99: 990},
		"a window of two windows": {mid: model.Hold{Count: 7}, out: model.Hold{Count: 3}, rate: 10, selectivity: 1.0 / 7, median: 1000, p99: 2000},
	} {
		fleet, job, plan := ownStops()
		job.Operators[0].Rate = c.rate
		job.Operators[1].Hold, job.Operators[1].Selectivity, job.Operators[2].Hold = c.mid, c.selectivity, c.out
		p := predictionOfPlan(t, fleet, job, plan, 5000)
		wantWithin(t, name+": median", p.P50, 0.94*(c.median+links), 0.12*(c.median+links))
		wantWithin(t, name+": p99", p.P99, 0.94*(c.p99+links), 0.12*(c.p99+links))
	}
}

func TestAFilterThatHoldsTuplesStillFilters(t *testing.T) {
	fleet, job, plan := ownStops()
	job.Operators[1].Hold.Lag, job.Operators[1].Selectivity, job.Operators[2].Work = 100*time.Millisecond, 0.6, 60*time.Millisecond
	// The sink is 72% busy, and would not keep up with every tuple.
	wantWithin(t, "the p99", predictionOfPlan(t, fleet, job, plan, 500).P99, 200, 50)
}

func TestPredictDoubtsThePhaseOfTwoTimers(t *testing.T) {
	fleet, job, plan := ownStops()
	for _, i := range []int{2, 1} {
		job.Operators[i].Hold.Every = time.Second
		doubts := strings.Join(predictionOfPlan(t, fleet, job, plan, 500).Doubts, "\n")
		if strings.Contains(doubts, "how its timer meets") != (i == 1) {
			t.Errorf("with timers from operator %d on, the doubts are %q", i, doubts)
		}
	}
}
