package planner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"fogstorm/testbed/slowtest"
)

// tinyProblem draws a problem with every feature of the model. It may not fit.
func tinyProblem(seed uint64, devices, movable int) *Problem {
	rng := rand.New(rand.NewPCG(seed, 0))
	// Whole numbers make ties, zeros, and capacities that are exactly full.
	upTo := func(most int) float64 { return float64(rng.IntN(most + 1)) }
	resources := func(most int) Resources { return Resources{CPU: upTo(most), RAM: 100 * upTo(most)} }
	p := &Problem{Alpha: upTo(4) / 4, Beta: upTo(3), Quality: &Quality{Resources: resources(8), Children: rng.IntN(2) == 0}}
	if rng.IntN(6) == 0 {
		p.Quality.Share = new(0.25)
	}
	for u := range devices {
		p.Devices = append(p.Devices, Device{Name: fmt.Sprint("d", u), Resources: Resources{CPU: 2, RAM: 200}.plus(1, resources(5))})
		p.Cost = append(p.Cost, make([]float64, devices))
		for v := range devices {
			if u != v || seed%3 == 0 {
				p.Cost[u][v] = upTo(10)
			}
		}
	}
	device := func() string { return p.Devices[rng.IntN(devices)].Name }
	for i := range 1 + rng.IntN(3) {
		op := Operator{Name: fmt.Sprint("in", i), Resources: resources(1), Trust: new(1 + upTo(4)), Shares: on{}}
		for range 3 {
			op.Shares[device()] += 1e-6 + upTo(2)
		}
		normalise(op.Shares)
		if rng.IntN(2) == 0 {
			op.Quality = new(resources(8))
		}
		p.Operators = append(p.Operators, op)
	}
	for i := range movable {
		op := Operator{Name: fmt.Sprint("op", i), Resources: resources(4), Selectivity: new(upTo(4) / 2)}
		for range 2 {
			op.Inputs = append(op.Inputs, p.Operators[rng.IntN(len(p.Operators))].Name)
		}
		if rng.IntN(3) == 0 {
			op.Forbid = []string{device()}
		}
		p.Operators = append(p.Operators, op)
	}
	return p
}

// bruteForce returns the lowest F of the feasible plans whose shares are multiples of 1/steps, or +Inf.
func bruteForce(in *instance, steps int) float64 {
	best := math.Inf(1)
	var deal func(l *layout, k, from, left int)
	deal = func(l *layout, k, from, left int) {
		switch {
		case k == len(in.movable):
			best = min(best, l.f())
		case left == 0:
			deal(l, k+1, 0, steps)
		default:
			i := in.movable[k]
			for u := from; u < len(in.Devices); u++ {
				for n := 1; n <= left && float64(n)/float64(steps) <= l.freeShare(i, u)+roundoff; n++ {
					next := l.clone()
					next.set(i, l.splits[i].with(u, float64(n)/float64(steps)))
					deal(next, k, u+1, left-n)
				}
			}
		}
	}
	deal(in.sourceLayout(), 0, 0, steps)
	return best
}

func mustCompile(t *testing.T, p *Problem) *instance {
	t.Helper()
	in, err := p.compile()
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestNoParallelismAgainstBruteForce(t *testing.T) {
	slowtest.SkipUnderRace(t)
	solved, refuted := 0, 0
	for seed := range uint64(1500) {
		p := tinyProblem(seed, 4, 5)
		if p.Fit() != nil {
			continue
		}
		want := bruteForce(mustCompile(t, p), 1)
		r, err := Place(t.Context(), p, "no-parallelism", Options{})
		switch {
		case math.IsInf(want, 1) && errors.Is(err, ErrNeedsParallelism):
			refuted++
		case err != nil || !near(r.F, want) || !near(*r.Bound, want) || r.TimedOut || len(p.Violations(r.Shares)) > 0:
			t.Fatalf("seed %d: %+v, error %v; want F and bound %v", seed, r, err, want)
		default:
			solved++
		}
	}
	if solved < 500 || refuted < 20 {
		t.Errorf("%d problems were solved and %d refuted, which tests too little", solved, refuted)
	}
}

// The search starts from the equal split, since a good first plan would hide a bound that is too high.
func TestOptimalAgainstBruteForce(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	tried, proven := 0, 0
	for seed := range uint64(300) {
		movable := 2 + int(seed%2)
		p := tinyProblem(seed, 3, movable)
		in := mustCompile(t, p)
		start, err := in.placeAll(evenSplit)
		if err != nil || in.shortages() != nil {
			continue
		}
		grid, s := bruteForce(in, 20-8*(movable-1)), newBoxSearch(start)
		s.raiseFloor(t.Context())
		for _, cells := range []int{0, 2_000, 20_000, 500_000} {
			if s.run(t.Context(), cells); s.bound() > grid {
				t.Fatalf("seed %d: the bound is %v, but a plan has F %v", seed, s.bound(), grid)
			}
		}
		if s.floor > grid {
			t.Fatalf("seed %d: the floor is %v, but a plan has F %v", seed, s.floor, grid)
		}
		if v := p.Violations(s.best.result().Shares); len(v) > 0 {
			t.Fatalf("seed %d: violations %q", seed, v)
		}
		if tried++; s.bound() == s.cutoff() {
			proven++
		}
	}
	if proven < 200 {
		t.Errorf("only %d of %d problems were solved to the gap", proven, tried)
	}
}

func TestOptimalBalancesItsSenders(t *testing.T) {
	// mid sends x and 3(1 − x) to out, which are equal at 3/4; reaching mid is free.
	p := line(0, 0, 0, 0)
	p.Cost[1][3], p.Cost[2][3] = 1, 3
	p.Operators = []Operator{source("in", 0, on{"d0": 1}), step("mid", "in", 0, "d0", "d3"), step("out", "mid", 0, "d0", "d1", "d2")}
	r := mustPlace(t, p, "optimal")
	if r.TimedOut || *r.Bound > 0.75 || r.F > 0.75/(1-optimalGap) || *r.Bound < r.F*(1-optimalGap)-epsilon {
		t.Errorf("F %v, bound %v, timed out %v; want both within the gap of 0.75", r.F, *r.Bound, r.TimedOut)
	}
}

func TestDustIsSweptUnlessItHelps(t *testing.T) {
	p := line(0, 0, 5)
	p.Operators = []Operator{source("in", 0, on{"d0": 1}), step("out", "in", 1/0.995)}
	l := mustCompile(t, p).sourceLayout()
	l.set(1, split{{0, 0.5}, {1, 0.496}, {2, 0.004}})
	wantShares(t, "needless dust", l.withoutTinyShares().result().Shares["out"], on{"d0": 0.504, "d1": 0.496})
	l.set(1, split{{0, 0.005}, {2, 0.995}})
	wantShares(t, "needed dust", l.withoutTinyShares().result().Shares["out"], on{"d0": 0.005, "d2": 0.995})
}

func TestExactPlacementsOutOfTime(t *testing.T) {
	p := line(0, 10, 30)
	p.Alpha = 1
	p.Operators = []Operator{source("in", 0.5, on{"d0": 0.5, "d1": 0.5}), step("mid", "in", 0.7), step("out", "mid", 0.7)}
	for _, placement := range []string{"no-parallelism", "optimal"} {
		r, err := Place(t.Context(), p, placement, Options{TimeLimit: time.Nanosecond})
		if err != nil || !r.TimedOut || len(p.Violations(r.Shares)) > 0 {
			t.Fatalf("%s: %+v, error %v; want a feasible plan that timed out", placement, r, err)
		}
		if least := mustPlace(t, p, placement).F; *r.Bound <= 0 || *r.Bound > least {
			t.Errorf("%s: the bound is %v, want above 0 and at most %v", placement, *r.Bound, least)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := Place(ctx, p, placement, Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: error %v", placement, err)
		}
	}
}

func TestNoParallelismSaysWhyItHasNoPlan(t *testing.T) {
	for want, operators := range map[string][]Operator{
		`operator "a" fits whole on no device`: {step("a", "in", 1.5)},
		"not all at once":                      {step("a", "in", 0.6), step("b", "a", 0.6), step("c", "b", 0.6)},
	} {
		p := line(0, 1)
		p.Operators = append([]Operator{source("in", 0, on{"d0": 1})}, operators...)
		if _, err := Place(t.Context(), p, "no-parallelism", Options{}); !errors.Is(err, ErrNeedsParallelism) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}

	// The nearest seat of mid is the only one of out, so the first try fails.
	p := line(0, 100)
	p.Operators = []Operator{source("in", 0, on{"d0": 1}), step("mid", "in", 1), step("out", "mid", 1, "d1")}
	if _, err := Place(t.Context(), p, "no-parallelism", Options{TimeLimit: time.Nanosecond}); err == nil ||
		errors.Is(err, ErrNeedsParallelism) {
		t.Errorf("out of time: error %v, want one that claims no proof", err)
	}
}
