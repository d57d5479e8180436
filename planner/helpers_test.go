package planner

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
)

// reporter is what testing.T, testing.B and rapid.T have in common.
type reporter interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// testEffort keeps search to milliseconds.
const testEffort = 0.01

// on is one operator's shares.
type on = map[string]float64

// line returns a problem whose devices d0, d1, ... stand at the given points of
// a line, cost their distance, and have 1 of CPU and 100 of RAM each.
func line(points ...float64) *Problem {
	p := &Problem{Name: "line"}
	for u, from := range points {
		p.Devices = append(p.Devices, Device{Name: fmt.Sprint("d", u), Resources: Resources{CPU: 1, RAM: 100}})
		var row []float64
		for _, to := range points {
			row = append(row, math.Abs(from-to))
		}
		p.Cost = append(p.Cost, row)
	}
	return p
}

func source(name string, cpu float64, shares on) Operator {
	return Operator{Name: name, Resources: Resources{CPU: cpu}, Shares: shares}
}

func step(name, input string, cpu float64, forbid ...string) Operator {
	return Operator{Name: name, Inputs: []string{input}, Resources: Resources{CPU: cpu}, Forbid: forbid}
}

func mustPlace(t reporter, p *Problem, placement string) Result {
	t.Helper()
	r, err := Place(context.Background(), p, placement, Options{Seed: 1, Effort: testEffort})
	if err != nil {
		t.Fatalf("%s: %v", placement, err)
	}
	return r
}

func mustScore(t reporter, p *Problem, shares model.Shares) Result {
	t.Helper()
	r, err := p.Score(shares)
	if err != nil {
		t.Fatalf("Score: %v", err)
	}
	return r
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-7*max(1, math.Abs(b)) }

func wantNear(t reporter, what string, got, want float64) {
	t.Helper()
	if !near(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantShares(t reporter, what string, got, want on) {
	t.Helper()
	if !maps.EqualFunc(got, want, near) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func sum(xs []float64) float64 {
	total := 0.0
	for _, x := range xs {
		total += x
	}
	return total
}

func normalise(weights on) {
	total := sum(slices.Sorted(maps.Values(weights)))
	for name := range weights {
		weights[name] /= total
	}
}
