package planner

import (
	"math"
	"strconv"
	"strings"
)

// plus returns r + share × need.
func (r Resources) plus(share float64, need Resources) Resources {
	return Resources{CPU: r.CPU + share*need.CPU, RAM: r.RAM + share*need.RAM}
}

// holds returns how much of need fits into r, from 0 to 1. A resource that is
// not needed sets no limit.
func (r Resources) holds(need Resources) float64 {
	share := 1.0
	if need.CPU > 0 {
		share = min(share, r.CPU/need.CPU)
	}
	if need.RAM > 0 {
		share = min(share, r.RAM/need.RAM)
	}
	switch {
	case share < epsilon:
		return 0
	case share > 1-roundoff:
		return 1
	}
	return share
}

func (r Resources) valid() bool { return isAmount(r.CPU) && isAmount(r.RAM) }

// isAmount reports whether x is finite and not negative.
func isAmount(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }

// A resource is CPU or memory, for the checks and messages that treat both alike.
type resource struct {
	name, unit string
	of         func(Resources) float64
}

func (u Units) resources() []resource {
	return []resource{
		{"CPU", u.CPU, func(r Resources) float64 { return r.CPU }},
		{"memory", u.RAM, func(r Resources) float64 { return r.RAM }},
	}
}

// amount writes x with its unit, as in "0.25 cores".
func (r resource) amount(x float64) string { return strings.TrimSpace(number(x) + " " + r.unit) }

func percent(share float64) string { return number(100*share) + "%" }

// number writes x to four significant digits, without an exponent.
func number(x float64) string {
	if math.Abs(x) >= 1000 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 3, 64), 64) // always parses
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
