package simplex

import (
	"context"
	"errors"
	"math"
)

const (
	// rowMargin is by how much a point may miss its rows and still be covered by LowerBound.
	rowMargin = 1e-9
	// closeEnough is how far below the optimum found a proven bound may be.
	closeEnough = 1e-6
)

// LowerBound is Solve for callers that must not be misled by rounding. It returns
// a bound on the optimum that weak duality proves from the program as it was
// given, however the pivots went, and ErrInfeasible only with such a proof. Any x
// costs at least the bound, plus each ReducedCost times how far x[j] is from the
// end that this cost prefers. Every column needs finite bounds.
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

// provenInfeasible takes as prices the combination of rows at which the last solve stopped.
// If they bound a cost of nothing above zero, there is no x.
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
