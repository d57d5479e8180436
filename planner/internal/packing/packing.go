// Package packing solves the linear program that packs operators into devices:
//
//	maximise value · x,  where x ≥ 0,  each device's use of two resources is within
//	its limits, and each operator's sum is at most 1
//
// by the revised simplex method, from x = 0. A column touches one device and one
// operator at most, so a pivot takes time in proportion to the columns, and not
// to the square of the devices. Tolerances are absolute, so callers should scale
// their numbers to be near 1.
package packing

import (
	"errors"
	"math"
	"slices"
)

// The ways in which Solve fails.
var (
	ErrUnbounded = errors.New("the linear program has no maximum")
	ErrStalled   = errors.New("the simplex method does not converge")
)

const (
	minGain    = 1e-10 // for each unit of a column that enters
	minPivot   = 1e-8
	limitSlack = 1e-14 // by how much a pivot may overstep a limit, if that makes it a larger one
	maxWeight  = 1e6   // beyond which Devex starts afresh
)

// None is the Device or Operator of a column that touches none.
const None = -1

// A Pair is an amount of each resource.
type Pair [2]float64

// A Column is a variable. Each unit of it takes Use of its device, and adds 1 to its operator's sum.
type Column struct {
	Device, Operator int
	Use              Pair
	Value            float64
}

type solver struct {
	*basis
	x       []float64 // by column
	weights []float64 // by column: Devex's estimate of the squared length of its step
}

// Solve returns an optimal x, which is a vertex: on average a device has little
// more than two columns above zero. The limits are by device, and not negative.
func Solve(limits []Pair, operators int, columns []Column) ([]float64, error) {
	s := &solver{basis: slackBasis(len(limits), operators, columns)}
	s.x, s.weights = make([]float64, len(s.columns)), slices.Repeat([]float64{1}, len(s.columns))
	whole, entering := newRows(len(limits), operators), newRows(len(limits), operators)
	copy(whole.devices, limits)
	for i := range whole.operators {
		whole.operators[i] = 1
	}
	prices, change := newRows(len(limits), operators), make([]float64, len(s.columns))

	stuck := 0 // pivots since the value last rose
	for range 100 * len(s.columns) {
		if !s.factorise() {
			break
		}
		s.express(whole, s.x)
		s.price(func(j int) float64 { return s.columns[j].Value }, prices)
		bland := stuck > 10*len(s.members) // greedy pivots are quick but can cycle; Bland's rule cannot
		in := s.entering(prices, bland)
		if in == None {
			return s.solution()[:len(columns)], nil
		}
		entering.set(s.columns[in])
		s.express(entering, change)
		out := s.leaving(change, bland)
		if out == None {
			return nil, ErrUnbounded
		}
		if stuck++; s.x[out] > limitSlack {
			stuck = 0
		}
		s.reweigh(in, out, change[out], prices)
		s.exchange(in, out)
	}
	return nil, ErrStalled
}

// entering returns the column that gains most for its weight (by Bland's rule,
// the first that gains), or None if none gains.
func (s *solver) entering(prices rows, bland bool) int {
	in, steepest := None, 0.0
	for j := range s.columns {
		c := &s.columns[j]
		if gain := c.Value - prices.times(c); gain > minGain && gain*gain > steepest*s.weights[j] && !s.isBasic[j] {
			if in, steepest = j, gain*gain/s.weights[j]; bland {
				break
			}
		}
	}
	return in
}

// leaving returns the basic column that reaches zero first, or None. Ties go to
// the largest pivot (by Bland's rule, to the first column).
func (s *solver) leaving(change []float64, bland bool) int {
	step := math.Inf(1)
	for _, j := range s.members {
		if change[j] > minPivot {
			step = min(step, (max(0, s.x[j])+limitSlack)/change[j])
		}
	}
	out := None
	for _, j := range s.members {
		if change[j] <= minPivot || s.x[j]/change[j] > step {
			continue
		}
		if out == None || (bland && j < out) || (!bland && change[j] > change[out]) {
			out = j
		}
	}
	return out
}

// reweigh updates the weights for a pivot. It overwrites scratch.
func (s *solver) reweigh(in, out int, pivot float64, scratch rows) {
	weight := s.weights[in] / (pivot * pivot)
	if weight > maxWeight {
		for j := range s.weights {
			s.weights[j] = 1
		}
		return
	}
	s.price(func(j int) float64 {
		if j == out {
			return 1
		}
		return 0
	}, scratch)
	s.weights[out] = 1
	for j := range s.columns {
		if a := scratch.times(&s.columns[j]); a*a*weight > s.weights[j] {
			s.weights[j] = a * a * weight
		}
	}
}

func (s *solver) solution() []float64 {
	x := make([]float64, len(s.columns))
	for _, j := range s.members {
		x[j] = max(0, s.x[j])
	}
	return x
}
