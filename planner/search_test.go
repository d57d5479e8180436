package planner

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"fogstorm/testbed/slowtest"
)

func mustSearch(t *testing.T, p *Problem, opts Options) Result {
	t.Helper()
	r, err := Place(t.Context(), p, "search", opts)
	if err != nil {
		t.Fatal(err)
	}
	if v := p.Violations(r.Shares); len(v) > 0 {
		t.Fatalf("violations %q", v)
	}
	return r
}

// twoSources returns a tiny problem whose checks and operators compete for room.
func twoSources(seed uint64) *Problem {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := line(0, 0, 0, 0)
	p.Alpha, p.Beta, p.Quality = 0.5, 2, &Quality{Resources: Resources{CPU: 1.2}}
	for u := range p.Cost {
		p.Devices[u].CPU = 0.7 + 0.6*rng.Float64()
		for v := range p.Cost {
			if u != v {
				p.Cost[u][v] = 10 * rng.Float64() // and so not the same both ways
			}
		}
	}
	p.Operators = []Operator{
		source("a", 0.2, on{"d0": 0.6, "d1": 0.4}), source("b", 0.2, on{"d1": 0.5, "d2": 0.5}),
		step("mid", "a", 0.9), step("out", "mid", 0.8),
	}
	p.Operators[3].Inputs = []string{"mid", "b"}
	return p
}

func TestSearchReachesTheOptimumOfEachVariant(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for name, vary := range map[string]func(p *Problem){
		"plain":       func(*Problem) {},
		"no checks":   func(p *Problem) { p.Quality = nil },
		"fixed share": func(p *Problem) { p.Quality.Share = new(0.25) },
		"own need":    func(p *Problem) { p.Operators[1].Quality = &Resources{CPU: 3} },
		"trust":       func(p *Problem) { p.Operators[1].Trust = new(9.0) },
		"children":    func(p *Problem) { p.Quality.Children = true },
		"alpha 0":     func(p *Problem) { p.Alpha = 0 },
		"beta 0":      func(p *Problem) { p.Beta = 0 },
		"no need":     func(p *Problem) { p.Operators[2].CPU = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3) {
				p := twoSources(seed)
				vary(p)
				// If optimal runs out of time, its plan is still one that search must match.
				exact, err := Place(t.Context(), p, "optimal", Options{TimeLimit: 200 * time.Millisecond})
				if err != nil {
					t.Fatal(err)
				}
				if got := mustSearch(t, p, Options{Seed: seed, Effort: 0.2}).F; got > 1.001*exact.F {
					t.Errorf("problem %d: F = %v, want %v", seed, got, exact.F)
				}
			}
		})
	}
}

func TestSearchLooksAhead(t *testing.T) {
	p := line(0, 10)
	p.Operators = []Operator{source("in", 0, on{"d0": 0.5, "d1": 0.5}), step("mid", "in", 0), step("out", "mid", 0, "d0")}
	// With y of mid on d0, the edges cost 5 max(y, 1-y) and 10y. latopt only nears y = 0.
	r := mustPlace(t, p, "search")
	wantShares(t, "mid", r.Shares["mid"], on{"d1": 1})
	wantNear(t, "F", r.F, 5)
}

func TestSearchKeepsASmallShareOnlyWhereItPays(t *testing.T) {
	p := line(0, 100)
	p.Operators = []Operator{source("in", 0.001, on{"d0": 1}), step("out", "in", 1)}
	wantShares(t, "out", mustPlace(t, p, "search").Shares["out"], on{"d0": 0.999, "d1": 0.001})
	p.Alpha = 10_000 // 1% on d1 now costs next to nothing more
	wantShares(t, "out at a high alpha", mustPlace(t, p, "search").Shares["out"], on{"d0": 0.99, "d1": 0.01})
}

func TestSearchOpensNoIdleLinksOffTheSlowestPath(t *testing.T) {
	p := line(0, 1, 2, 3, 100)
	p.Operators = []Operator{source("in", 0, on{"d0": 0.5, "d3": 0.5}), step("near", "in", 0.1),
		step("far", "in", 0.1, "d0", "d1", "d2", "d3")}
	if near := mustPlace(t, p, "search").Shares["near"]; len(near) != 1 {
		t.Errorf("near = %v, want one device", near)
	}
}

func TestSeedAndEffortSteerSearch(t *testing.T) {
	slowtest.SkipUnderRace(t)
	p := paperChain(rand.New(rand.NewPCG(1, 0)), 15, 75)
	brief := mustSearch(t, p, Options{Seed: 1, Effort: 0.002})
	if reflect.DeepEqual(brief, mustSearch(t, p, Options{Seed: 2, Effort: 0.002})) {
		t.Error("seeds 1 and 2 give the same plan")
	}
	long, equality := mustSearch(t, p, Options{Seed: 1, Effort: 0.2}), mustPlace(t, p, "equality")
	if long.F >= brief.F || long.F > 0.9*equality.F {
		t.Errorf("F = %v, want less than the %v of a hundredth of the effort, and well below equality's %v", long.F, brief.F, equality.F)
	}
}

func TestSearchFails(t *testing.T) {
	p := paperChain(rand.New(rand.NewPCG(1, 0)), 5, 25)
	for _, effort := range []float64{-1, math.NaN(), math.Inf(1)} {
		if _, err := Place(t.Context(), p, "search", Options{Effort: effort}); err == nil || !strings.Contains(err.Error(), "effort") {
			t.Errorf("effort %v: error %v", effort, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if _, err := Place(ctx, p, "search", Options{Effort: 1e300}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an endless search: error %v", err)
	}
}
