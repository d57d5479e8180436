package planner

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fogstorm/testbed/slowtest"
)

// crampedChain returns a chain whose capacities are the use of a random plan,
// times a factor. Each operator is forbidden half of the other devices.
func crampedChain(operators, devices int, factor float64) *Problem {
	rng := rand.New(rand.NewPCG(1, 0))
	points := make([]float64, devices)
	for u := range points {
		points[u] = 10 * rng.Float64()
	}
	p := line(points...)
	p.Alpha = 0.5
	p.Operators = []Operator{source("op0", 0, on{"d0": 1})}
	for i := 1; i < operators; i++ {
		op := step(fmt.Sprint("op", i), fmt.Sprint("op", i-1), 1+9*rng.Float64())
		op.RAM = 100 + 900*rng.Float64()
		shares := on{}
		for u, d := range p.Devices {
			if u%(operators-1) == i-1 || rng.IntN(operators) == 0 {
				shares[d.Name] = 0.1 + rng.Float64()
			} else if rng.IntN(2) == 0 {
				op.Forbid = append(op.Forbid, d.Name)
			}
		}
		normalise(shares)
		for u, d := range p.Devices {
			if i == 1 {
				d.Resources = Resources{}
			}
			p.Devices[u].Resources = d.plus(factor*shares[d.Name], op.Resources)
		}
		p.Operators = append(p.Operators, op)
	}
	return p
}

func TestALargeFleetWithNothingToSpare(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	p := crampedChain(15, 400, 1)
	in, err := p.compile()
	if err != nil {
		t.Fatal(err)
	}
	if in.sourceLayout().placeEach(in.movable, evenSplit) {
		t.Fatal("the greedy steps find room, so this tests nothing")
	}
	r, err := Place(t.Context(), p, "search", Options{Effort: testEffort})
	if err != nil {
		t.Fatal(err)
	}
	if v := p.Violations(r.Shares); len(v) > 0 {
		t.Errorf("violations %q", v)
	}

	// The sums stay as they were, but d1's memory is of no use without CPU.
	p.Devices[0].CPU, p.Devices[1].CPU = p.Devices[0].CPU+p.Devices[1].CPU, 0
	if err := p.Fit(); err == nil || !strings.Contains(err.Error(), "the closest plan is short of") {
		t.Errorf("Fit: error %v, want what is short", err)
	}
}
