package simplex

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
)

func TestTextbookProgram(t *testing.T) {
	// Maximise 3x + 5y, where x ≤ 4, y ≤ 6 and 3x + 2y ≤ 18.
	var p Program
	p.Reset(1, 2)
	p.SetColumn(0, -3, 0, 4)
	p.SetColumn(1, -5, 0, 6)
	copy(p.Row(0), []float64{3, 2})
	p.BoundRow(0, math.Inf(-1), 18)
	if err := p.Solve(); err != nil {
		t.Fatal(err)
	}
	got := [...]float64{p.Value(0), p.Value(1), p.Price(0), p.ReducedCost(0), p.ReducedCost(1)}
	for k, want := range [...]float64{2, 6, -1, 0, -3} {
		if math.Abs(got[k]-want) > 1e-12 {
			t.Fatalf("x, y, price and reduced costs = %v; entry %d should be %v", got, k, want)
		}
	}
}

func TestFailures(t *testing.T) {
	var p Program
	p.Reset(1, 1)
	p.SetColumn(0, 1, 0, 1)
	p.Row(0)[0] = 1
	p.BoundRow(0, 2, 3)
	if err := p.Solve(); !errors.Is(err, ErrInfeasible) {
		t.Errorf("x ≤ 1 and x ≥ 2: error %v", err)
	}
	p.Reset(0, 1)
	p.SetColumn(0, -1, 0, math.Inf(1))
	if err := p.Solve(); !errors.Is(err, ErrUnbounded) {
		t.Errorf("maximising an unbounded x: error %v", err)
	}
}

// A minimax is the planner's kind of program: minimise the largest entry of
// cost × y, where y sums to 1 and 0 ≤ y ≤ room.
type minimax struct {
	cost [][]float64
	room []float64
}

func randomMinimax(rng *rand.Rand, rows, columns int) minimax {
	m := minimax{cost: make([][]float64, rows)}
	for range columns {
		m.room = append(m.room, 1/float64(columns)+0.5*rng.Float64())
		for i := range rows {
			m.cost[i] = append(m.cost[i], rng.Float64())
		}
	}
	return m
}

func (m minimax) solve(p *Program) (float64, error) {
	m.state(p, math.Inf(1))
	err := p.Solve()
	return p.Value(len(m.room)), err
}

// state sets up the program, with a limit on the largest entry.
func (m minimax) state(p *Program, most float64) {
	rows, n := len(m.cost), len(m.room)
	p.Reset(rows+1, n+1)
	for i, cost := range m.cost {
		copy(p.Row(i), cost)
		p.Row(i)[n] = -1
		p.BoundRow(i, math.Inf(-1), 0)
	}
	for j, room := range m.room {
		p.Row(rows)[j] = 1
		p.SetColumn(j, 0, 0, room)
	}
	p.BoundRow(rows, 1, 1)
	p.SetColumn(n, 1, 0, most)
}

// solveByGonum uses the standard form, with a slack column for each inequality.
func (m minimax) solveByGonum() (float64, error) {
	rows, n := len(m.cost), len(m.room)
	limits := rows + n
	a := mat.NewDense(limits+1, n+1+limits, nil)
	b, c := make([]float64, limits+1), make([]float64, n+1+limits)
	for i := range limits {
		a.Set(i, n+1+i, 1)
	}
	for j, room := range m.room {
		for i, cost := range m.cost {
			a.Set(i, j, cost[j])
			a.Set(i, n, -1)
		}
		a.Set(rows+j, j, 1)
		a.Set(limits, j, 1)
		b[rows+j] = room
	}
	b[limits], c[n] = 1, 1
	optimum, _, err := lp.Simplex(c, a, b, 1e-10, nil)
	return optimum, err
}

func TestAgreesWithGonum(t *testing.T) {
	var p Program
	rng := rand.New(rand.NewPCG(1, 0))
	for trial := range 200 {
		m := randomMinimax(rng, 1+rng.IntN(8), 2+rng.IntN(10))
		got, err := m.solve(&p)
		want, gonumErr := m.solveByGonum()
		if err != nil || gonumErr != nil || math.Abs(got-want) > 1e-9 {
			t.Errorf("program %d: optimum %v, %v; gonum gives %v, %v", trial, got, err, want, gonumErr)
		}
	}
}

func TestLowerBound(t *testing.T) {
	var p Program
	rng := rand.New(rand.NewPCG(2, 0))
	for trial := range 200 {
		m := randomMinimax(rng, 1+rng.IntN(8), 2+rng.IntN(10))
		want, err := m.solveByGonum()
		if err != nil {
			t.Fatal(err)
		}
		for _, most := range []float64{1, want, want - 1e-10} {
			m.state(&p, most)
			if got, err := p.LowerBound(t.Context()); err != nil || got > want || got < want-1e-6 {
				t.Errorf("program %d, up to %v: bound %v, %v; the optimum is %v", trial, most, got, err, want)
			}
		}
		m.state(&p, want-1e-4)
		if _, err := p.LowerBound(t.Context()); !errors.Is(err, ErrInfeasible) {
			t.Errorf("program %d, held below its optimum: error %v", trial, err)
		}
	}
}

// BenchmarkMinimax times the relaxation for 8 senders and 25 devices.
func BenchmarkMinimax(b *testing.B) {
	m := randomMinimax(rand.New(rand.NewPCG(1, 0)), 8, 25)
	var p Program
	run := func(name string, solve func() (float64, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := solve(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("ours", func() (float64, error) { return m.solve(&p) })
	run("gonum", m.solveByGonum)
}
