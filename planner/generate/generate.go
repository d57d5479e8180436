// Package generate draws random problems as section 5.1 of the EQUALITY paper does.
package generate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/internal/slicex"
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
	d := sampler{rand.New(rand.NewPCG(seed, 0))}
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
		op := planner.Operator{Name: operatorName(i), Resources: d.resources(), Inputs: slicex.Map(inputs, operatorName)}
		if len(inputs) > 0 {
			op.Selectivity = new(d.between(0.5, 2))
			op.Forbid = slicex.Filter(slicex.Times(devices, deviceName), func(string) bool { return d.Float64() >= allowedChance })
		} else {
			op.Shares = d.sourceShares(op.Resources, free)
			if op.Shares == nil {
				return nil, fmt.Errorf("source %s, as drawn, does not fit on %d devices; use more, or another seed", op.Name, devices)
			}
		}
		p.Operators = append(p.Operators, op)
	}
	if err := p.Fit(); err != nil {
		return nil, err
	}
	return p, nil
}

func deviceName(u int) string { return fmt.Sprint("d", u) }

func operatorName(i int) string { return fmt.Sprint("op", i) }

// A sampler makes the paper's random draws.
type sampler struct{ *rand.Rand }

// between draws in hundredths, which keeps a problem's JSON short.
func (d sampler) between(low, high float64) float64 {
	first, last := math.Round(100*low), math.Round(100*high)
	return (first + float64(d.IntN(int(last-first)+1))) / 100
}

func (d sampler) resources() planner.Resources {
	return planner.Resources{CPU: d.between(1, 10), RAM: float64(100 + d.IntN(901))}
}

// costs returns a symmetric matrix of costs, and the mean cost between two devices.
func (d sampler) costs(devices int) (cost [][]float64, mean float64) {
	cost = slicex.Grid[float64](devices, devices)
	sum := 0.0
	for u := range cost {
		for v := range u {
			cost[u][v] = d.between(0.1, 10)
			cost[v][u] = cost[u][v]
			sum += cost[u][v]
		}
	}
	return cost, sum / float64(devices*(devices-1)/2)
}

// sourceShares draws shares until they fit the free capacity, and subtracts their need from it. It returns nil if no draw fits.
func (d sampler) sourceShares(need planner.Resources, free []planner.Resources) map[string]float64 {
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

// A Graph is the shape of a job. Its operators are numbered from 0.
type Graph struct {
	Name   string
	Inputs [][]int // for each operator, those that feed it; none for a source
}

// Graphs returns the eight graphs of the paper's Table 4: the five of its
// Figure 3, named A to E, and then [Replicated], [Diamond] and [Sequential] of n.
// The table has n = 5.
func Graphs(n int) []Graph {
	return []Graph{
		fromPaths("A", [][]int{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}}),
		fromPaths("B", [][]int{{0, 1, 2, 3, 4}, {3, 5}, {0, 6, 7, 8}, {6, 9}, {7, 10}}),
		fromPaths("C", [][]int{{0, 1, 2, 6}, {3, 4, 5, 6, 7, 8, 12}, {9, 10, 11, 12}}),
		fromPaths("D", [][]int{{0, 1, 2, 7}, {3, 4, 7}, {5, 6, 7, 8, 13}, {7, 9, 10, 13}, {11, 12, 13}}),
		fromPaths("E", [][]int{{0, 1, 3}, {0, 2, 3, 4, 5, 6, 7}, {5, 9}, {2, 8, 9, 10}}),
		Replicated(n), Diamond(n), Sequential(n),
	}
}

// Sequential returns a chain of n operators, and at least two.
func Sequential(n int) Graph {
	return fromLayers(fmt.Sprint("sequential", n), slices.Repeat([]int{1}, max(n, 2))...)
}

// Diamond returns a source and a sink with n - 2 operators, and at least one,
// side by side between them.
func Diamond(n int) Graph { return fromLayers(fmt.Sprint("diamond", n), 1, max(n-2, 1), 1) }

// Replicated returns a source, a layer of 2k operators, a layer of k and a
// sink, where k is n / 5 and at least 1. The paper's n of 5, 10 and 15 thus
// give 5, 8 and 11 operators.
func Replicated(n int) Graph {
	k := max(n/5, 1)
	return fromLayers(fmt.Sprint("replicated", n), 1, 2*k, k, 1)
}

// fromLayers feeds each operator from all of the layer before its own.
func fromLayers(name string, widths ...int) Graph {
	g := Graph{Name: name}
	var layer []int
	for _, width := range widths {
		before := layer
		layer = slicex.Times(width, func(k int) int { return len(g.Inputs) + k })
		for range width {
			g.Inputs = append(g.Inputs, slices.Clone(before))
		}
	}
	return g
}

// fromPaths joins paths that have no edge in common.
func fromPaths(name string, paths [][]int) Graph {
	g := Graph{Name: name}
	for _, path := range paths {
		for k, i := range path {
			for len(g.Inputs) <= i {
				g.Inputs = append(g.Inputs, nil)
			}
			if k > 0 {
				g.Inputs[i] = append(g.Inputs[i], path[k-1])
			}
		}
	}
	return g
}
