package packing

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"fogstorm/planner/internal/simplex"
)

// Small whole numbers make many of the programs degenerate.
func TestAgreesWithTheDenseSolver(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	pair := func() Pair { return Pair{float64(rng.IntN(4)), float64(rng.IntN(4))} }
	for program := range 500 {
		limits, operators, columns := make([]Pair, 1+rng.IntN(6)), 1+rng.IntN(10), make([]Column, 1+rng.IntN(40))
		var dense simplex.Program
		dense.Reset(operators+2*len(limits), len(columns))
		for i := range operators {
			dense.BoundRow(i, math.Inf(-1), 1)
		}
		for u := range limits {
			limits[u] = pair()
			dense.BoundRow(operators+2*u, math.Inf(-1), limits[u][0])
			dense.BoundRow(operators+2*u+1, math.Inf(-1), limits[u][1])
		}
		for j := range columns {
			c := Column{rng.IntN(len(limits)), rng.IntN(operators), pair(), float64(rng.IntN(6) - 1)}
			columns[j] = c
			dense.SetColumn(j, -c.Value, 0, 1)
			dense.Row(c.Operator)[j], dense.Row(operators + 2*c.Device)[j], dense.Row(operators + 2*c.Device + 1)[j] = 1, c.Use[0], c.Use[1]
		}
		x, err := Solve(limits, operators, columns)
		if err := errors.Join(err, dense.Solve()); err != nil {
			t.Fatalf("program %d: %v", program, err)
		}
		var got, want float64
		sums := make([]float64, operators)
		for j, c := range columns {
			got, want = got+c.Value*x[j], want+c.Value*dense.Value(j)
			left := &limits[c.Device]
			left[0], left[1] = left[0]-c.Use[0]*x[j], left[1]-c.Use[1]*x[j]
			if sums[c.Operator] += x[j]; min(left[0], left[1], 1-sums[c.Operator]) < -1e-9 {
				t.Fatalf("program %d: column %d goes over a limit", program, j)
			}
		}
		if math.Abs(got-want) > 1e-8 {
			t.Errorf("program %d: value %v, want %v", program, got, want)
		}
	}
}

func TestUnbounded(t *testing.T) {
	if _, err := Solve([]Pair{{1, 1}}, 1, []Column{{0, None, Pair{-1, 0}, 1}}); !errors.Is(err, ErrUnbounded) {
		t.Errorf("error %v, want %v", err, ErrUnbounded)
	}
}
