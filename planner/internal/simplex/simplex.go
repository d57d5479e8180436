// Package simplex solves small, dense linear programs, many times over and
// without allocating, by the dual simplex method with bounded variables:
//
//	minimise cost · x,  where  low ≤ x ≤ high  and  rowLow ≤ A x ≤ rowHigh
//
// Bounds take no rows, and there is no first phase: with each variable at the
// bound that its cost prefers, the start is already dual feasible. Tolerances
// are absolute, so callers should scale their numbers to be near 1.
package simplex

import (
	"context"
	"errors"
	"math"
	"slices"
)

// The ways in which Solve fails.
var (
	ErrInfeasible = errors.New("the linear program has no solution")
	ErrUnbounded  = errors.New("a variable has no bound on the side that its cost prefers")
	ErrStalled    = errors.New("the simplex method does not converge")
)

const (
	boundSlack = 1e-11 // by how much a solution may miss a bound
	costSlack  = 1e-11 // ratios as close as this tie
	minPivot   = 1e-9
)

// A Program is a linear program and, after Solve, its solution. Call Reset
// first, and again before each further program.
type Program struct {
	rows, columns int
	added         int        // rows that AddRow has bounded
	vars          []variable // the columns, then one for the value of each row

	// The tableau gives each basic variable, and then the objective, as a
	// combination of the nonbasic ones. Before the first pivot it is A and cost.
	tableau  []float64
	basic    []int // variable of each tableau row
	nonbasic []int // variable of each tableau column
	stuck    int   // tableau row that no pivot could bring within its bounds, or -1

	// For LowerBound: the tableau and the variables before the first pivot, and a price for each row.
	given     []float64
	givenVars []variable
	prices    []float64
}

type variable struct {
	low, high, value float64
	reducedCost      float64 // set by a Solve that succeeds
}

// Reset starts a program whose coefficients, costs and bounds are all zero.
func (p *Program) Reset(rows, columns int) {
	p.rows, p.columns, p.added = rows, columns, 0
	p.vars = zeroed(p.vars, columns+rows)
	p.tableau = zeroed(p.tableau, (rows+1)*columns)
	p.basic = zeroed(p.basic, rows)
	p.nonbasic = zeroed(p.nonbasic, columns)
	for i := range p.basic {
		p.basic[i] = columns + i
	}
	for j := range p.nonbasic {
		p.nonbasic[j] = j
	}
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// Row returns row i of A, to be filled in. Solve overwrites it.
func (p *Program) Row(i int) []float64 { return p.tableau[i*p.columns : (i+1)*p.columns] }

// BoundRow bounds row i of A x. Either bound may be infinite.
func (p *Program) BoundRow(i int, low, high float64) {
	p.vars[p.columns+i] = variable{low: low, high: high}
}

// AddRow bounds the next row of A x, counting from the first, and returns its coefficients to be filled in.
func (p *Program) AddRow(low, high float64) []float64 {
	p.BoundRow(p.added, low, high)
	p.added++
	return p.Row(p.added - 1)
}

// AtMost is AddRow without a lower bound.
func (p *Program) AtMost(high float64) []float64 { return p.AddRow(math.Inf(-1), high) }

// NextRow returns the coefficients of the row that AddRow bounds next, for a caller that finds the bound as it fills them in.
func (p *Program) NextRow() []float64 { return p.Row(p.added) }

// SetColumn gives x[j] its cost and bounds. If the cost is negative, high must
// be finite; otherwise low must.
func (p *Program) SetColumn(j int, cost, low, high float64) {
	p.Row(p.rows)[j] = cost
	p.vars[j] = variable{low: low, high: high}
}

// Value returns x[j] at the optimum.
func (p *Program) Value(j int) float64 {
	v := p.vars[j]
	return max(v.low, min(v.value, v.high))
}

// ReducedCost returns the rate at which the optimum rises with x[j].
func (p *Program) ReducedCost(j int) float64 { return p.vars[j].reducedCost }

// Price returns the rate at which the optimum rises with the bound that holds
// row i, or 0 if none does.
func (p *Program) Price(i int) float64 { return p.vars[p.columns+i].reducedCost }

// Solve finds an optimum.
func (p *Program) Solve() error { return p.solve(context.Background()) }

// solve gives up with the context's error once that is done.
func (p *Program) solve(ctx context.Context) error {
	p.stuck = -1
	if err := p.start(); err != nil {
		return err
	}
	// Greedy pivots are quick but can cycle. Bland's rule is slow but cannot,
	// except through rounding.
	patience := 10 * len(p.vars)
	for pivots := range 20 * patience {
		if err := ctx.Err(); err != nil {
			return err
		}
		bland := pivots >= patience
		r, target := p.leaving(bland)
		if r < 0 {
			for j, cost := range p.Row(p.rows) {
				p.vars[p.nonbasic[j]].reducedCost = cost
			}
			return nil
		}
		c := p.entering(r, target > p.vars[p.basic[r]].value, bland)
		if c < 0 {
			p.stuck = r
			return ErrInfeasible
		}
		p.pivot(r, c, target)
	}
	return ErrStalled
}

// start puts each column at the bound that its cost prefers.
func (p *Program) start() error {
	for _, v := range p.vars {
		if v.low > v.high {
			return ErrInfeasible
		}
	}
	for j, cost := range p.Row(p.rows) {
		v := &p.vars[j]
		v.value = v.low
		if cost < 0 {
			v.value = v.high
		}
		if math.IsInf(v.value, 0) {
			return ErrUnbounded
		}
		if v.value != 0 {
			for i := range p.rows {
				p.vars[p.columns+i].value += p.Row(i)[j] * v.value
			}
		}
	}
	return nil
}

// leaving returns the tableau row whose variable is furthest out of bounds (by
// Bland's rule, the first such variable) and the bound it breaks, or -1.
func (p *Program) leaving(bland bool) (r int, target float64) {
	r = -1
	worst := 0.0
	for i, b := range p.basic {
		v := &p.vars[b]
		bound, miss := v.low, v.low-v.value
		if v.value > v.high {
			bound, miss = v.high, v.value-v.high
		}
		if miss > boundSlack && (r < 0 || (bland && b < p.basic[r]) || (!bland && miss > worst)) {
			r, target, worst = i, bound, miss
		}
	}
	return r, target
}

// entering returns the tableau column that moves row r's variable up, or down,
// at the least cost, or -1 if none can. Ties go to the largest pivot (by
// Bland's rule, to the first variable).
func (p *Program) entering(r int, up, bland bool) int {
	c, cheapest, largest := -1, math.Inf(1), 0.0
	costs := p.Row(p.rows)
	for j, a := range p.Row(r) {
		v, size := &p.vars[p.nonbasic[j]], math.Abs(a)
		blocked := v.value == v.low
		if (a > 0) == up {
			blocked = v.value == v.high
		}
		if blocked || size < minPivot {
			continue
		}
		ratio := math.Abs(costs[j]) / size
		if ratio > cheapest+costSlack {
			continue
		}
		if ratio < cheapest-costSlack || (bland && p.nonbasic[j] < p.nonbasic[c]) || (!bland && size > largest) {
			c, cheapest, largest = j, ratio, size
		}
	}
	return c
}

// pivot moves column c's variable until row r's reaches target, and swaps the two.
func (p *Program) pivot(r, c int, target float64) {
	row := p.Row(r)
	leaves := &p.vars[p.basic[r]]
	step := (target - leaves.value) / row[c]
	for i, b := range p.basic {
		p.vars[b].value += p.Row(i)[c] * step
	}
	p.vars[p.nonbasic[c]].value += step
	leaves.value = target
	p.basic[r], p.nonbasic[c] = p.nonbasic[c], p.basic[r]

	inverse := 1 / row[c]
	for j := range row {
		row[j] *= -inverse
	}
	row[c] = inverse
	for i := range p.rows + 1 {
		other := p.Row(i)[:len(row)]
		factor := other[c]
		if i == r || factor == 0 {
			continue
		}
		other[c] = 0
		for j, a := range row {
			other[j] += factor * a
		}
	}
}

const (
	// rowMargin is the amount by which a point may miss its rows and still be covered by LowerBound.
	rowMargin = 1e-9
	// closeEnough is the largest gap between the optimum found and a proven bound that needs no second try.
	closeEnough = 1e-6
)

// LowerBound is Solve for callers that must not be misled by rounding. It returns a bound on the optimum that weak
// duality proves from the program as it was given, whatever the pivots did, and it returns ErrInfeasible only with
// such a proof. Any x costs at least the bound, plus each ReducedCost times the distance of x[j] from the end
// of its range that this cost prefers. Every column needs finite bounds.
//
// A program that is only just feasible has huge prices, which prove little. It is
// solved again with its rows widened, so a Value may miss a row by 1e-8.
func (p *Program) LowerBound(ctx context.Context) (float64, error) {
	p.given = append(p.given[:0], p.tableau...)
	p.givenVars = append(p.givenVars[:0], p.vars...)
	for retry := false; ; retry = true {
		switch err := p.solve(ctx); {
		case err == nil:
			p.prices = zeroed(p.prices, p.rows)
			for i := range p.prices {
				p.prices[i] = p.Price(i)
			}
			if bound := p.dualBound(1); p.givenCost()-bound < closeEnough || retry && !math.IsNaN(bound) {
				return bound, nil
			}
		case errors.Is(err, ErrInfeasible):
			if p.provenInfeasible() {
				return 0, err
			}
		case !errors.Is(err, ErrStalled):
			return 0, err
		}
		if retry {
			return 0, ErrStalled
		}
		p.Reset(p.rows, p.columns)
		copy(p.tableau, p.given)
		copy(p.vars, p.givenVars)
		for i, row := range p.givenVars[p.columns:] {
			p.BoundRow(i, row.low-10*rowMargin, row.high+10*rowMargin)
		}
	}
}

func (p *Program) givenRow(i int) []float64 { return p.given[i*p.columns : (i+1)*p.columns] }

func (p *Program) givenCost() float64 {
	sum := 0.0
	for j, cost := range p.givenRow(p.rows) {
		sum += cost * p.Value(j)
	}
	return sum
}

// dualBound returns the least of weight · cost · x − prices · (A x − r) over all x and r
// within their bounds, and sets the columns' reduced costs to match.
func (p *Program) dualBound(weight float64) float64 {
	columns := p.vars[:p.columns]
	for j, cost := range p.givenRow(p.rows) {
		columns[j].reducedCost = weight * cost
	}
	bound := 0.0
	for i, price := range p.prices {
		row := p.givenVars[p.columns+i]
		end := row.low - rowMargin
		if price < 0 {
			end = row.high + rowMargin
		}
		if price == 0 || math.IsInf(end, 0) {
			continue
		}
		bound += price * end
		for j, a := range p.givenRow(i) {
			columns[j].reducedCost -= price * a
		}
	}
	for _, v := range columns {
		bound += min(v.reducedCost*v.low, v.reducedCost*v.high)
	}
	return bound
}

// provenInfeasible looks for a Farkas certificate. It takes as prices the combination of rows at which the
// last solve stopped. If they prove a bound above zero for a cost of zero, there is no x.
func (p *Program) provenInfeasible() bool {
	if p.stuck < 0 {
		return true // a variable's bounds cross
	}
	p.prices = zeroed(p.prices, p.rows)
	basic, sign := p.basic[p.stuck], 1.0
	if v := p.vars[basic]; v.value > v.high {
		sign = -1
	}
	if basic >= p.columns {
		p.prices[basic-p.columns] = sign
	}
	for j, a := range p.Row(p.stuck) {
		if i := p.nonbasic[j] - p.columns; i >= 0 {
			p.prices[i] = -sign * a
		}
	}
	return p.dualBound(0) > 0
}
