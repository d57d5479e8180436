// Package generate draws random problems as section 5.1 of the EQUALITY paper does.
package generate

import (
	"fmt"
	"math"
	"math/rand/v2"

	"fogstorm/planner"
)

const (
	allowedChance = 0.85    // that a device may run an operator
	sourceChance  = 1.0 / 3 // that a device gets a weight in a source
	maxWeight     = 10
	maxRedraws    = 10000 // of one source's weights
)

// Problem draws a problem of the graph on a fleet of that many devices. The
// paper has five for each operator. The same arguments give the same problem.
//
// Every draw is uniform: costs from 0.1 to 10, the same in both directions;
// selectivities from 0.5 to 2; capacities and needs, that of the checks too, from
// 1 to 10 for CPU and from 100 to 1000 for RAM. An operator is allowed on 85% of
// the devices, and a source arises on about a third. Alpha is a tenth of the
// mean cost, and beta is 1.
//
// It fails if the graph is malformed or, as only a small fleet makes likely, if
// the job that was drawn cannot fit.
func Problem(g Graph, devices int, seed uint64) (*planner.Problem, error) {
	if devices < 2 {
		return nil, fmt.Errorf("a random problem needs 2 devices or more, not %d", devices)
	}
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	p := &planner.Problem{Name: g.Name, Beta: 1, Quality: &planner.Quality{Resources: d.resources()}}
	var mean float64
	p.Cost, mean = d.costs(devices)
	p.Alpha = mean / 10
	free := make([]planner.Resources, devices) // what the sources leave
	for u := range free {
		free[u] = d.resources()
		p.Devices = append(p.Devices, planner.Device{Name: deviceName(u), Resources: free[u]})
	}
	for i, inputs := range g.Inputs {
		op := planner.Operator{Name: operatorName(i), Resources: d.resources()}
		for _, parent := range inputs {
			op.Inputs = append(op.Inputs, operatorName(parent))
		}
		if len(inputs) > 0 {
			op.Selectivity, op.Forbid = new(d.between(0.5, 2)), d.forbidden(devices)
		} else if op.Shares = d.sourceShares(op.Resources, free); op.Shares == nil {
			return nil, fmt.Errorf("source %s, as drawn, does not fit on %d devices; use more, or another seed", op.Name, devices)
		}
		p.Operators = append(p.Operators, op)
	}
	if err := p.Fit(); err != nil {
		return nil, err
	}
	return p, nil
}

func deviceName(u int) string   { return fmt.Sprint("d", u) }
func operatorName(i int) string { return fmt.Sprint("op", i) }

type dice struct{ *rand.Rand }

// between draws in hundredths, which keeps a problem's JSON short.
func (d dice) between(low, high float64) float64 {
	first, last := math.Round(100*low), math.Round(100*high)
	return (first + float64(d.IntN(int(last-first)+1))) / 100
}

func (d dice) resources() planner.Resources {
	return planner.Resources{CPU: d.between(1, 10), RAM: float64(100 + d.IntN(901))}
}

// costs also returns the mean cost between two devices.
func (d dice) costs(devices int) (cost [][]float64, mean float64) {
	cost = make([][]float64, devices)
	sum := 0.0
	for u := range cost {
		cost[u] = make([]float64, devices)
		for v := range u {
			cost[u][v] = d.between(0.1, 10)
			cost[v][u] = cost[u][v]
			sum += cost[u][v]
		}
	}
	return cost, sum / float64(devices*(devices-1)/2)
}

func (d dice) forbidden(devices int) []string {
	var names []string
	for u := range devices {
		if d.Float64() >= allowedChance {
			names = append(names, deviceName(u))
		}
	}
	return names
}

// sourceShares draws shares until they fit what is free, and takes their need
// from that. It returns nil if none do.
func (d dice) sourceShares(need planner.Resources, free []planner.Resources) map[string]float64 {
	for range maxRedraws {
		weights, total := make([]float64, len(free)), 0.0
		for u := range weights {
			if d.Float64() < sourceChance {
				weights[u] = float64(d.IntN(maxWeight + 1))
				total += weights[u]
			}
		}
		fits := total > 0
		for u, weight := range weights {
			fits = fits && weight*need.CPU <= total*free[u].CPU && weight*need.RAM <= total*free[u].RAM
		}
		if !fits {
			continue
		}
		shares := map[string]float64{}
		for u, weight := range weights {
			if share := weight / total; share > 0 {
				shares[deviceName(u)] = share
				free[u].CPU -= share * need.CPU
				free[u].RAM -= share * need.RAM
			}
		}
		return shares
	}
	return nil
}
