// Package anneal minimises the planner's F over the whole graph at once. It
// anneals the devices and shares of every operator, and polishes the shares of
// its best plans by linear programs. Operators and devices are indexes.
//
// The chances, temperatures and shares of work in this package only steer the search. No value of them makes a plan
// infeasible, and BenchmarkSearch in the planner shows what a change does to F.
package anneal

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
)

// Resources is a need or a capacity.
type Resources struct{ CPU, RAM float64 }

// plus returns r + share × need.
func (r Resources) plus(share float64, need Resources) Resources {
	return Resources{r.CPU + share*need.CPU, r.RAM + share*need.RAM}
}

// holds returns the share of need that fits into r, at most 1. It is negative if r is.
func (r Resources) holds(need Resources) float64 {
	share := 1.0
	if r.CPU < need.CPU && need.CPU > 0 {
		share = r.CPU / need.CPU
	}
	if r.RAM < share*need.RAM && need.RAM > 0 {
		share = r.RAM / need.RAM
	}
	return share
}

// A Part is one device's share of an operator. It is above zero.
type Part struct {
	Device int
	Share  float64
}

// A Plan is the parts of each operator, in any order.
type Plan [][]Part

func (p Plan) clone() Plan { return slicex.Map(p, slices.Clone) }

// An Operator is a step of the job.
type Operator struct {
	Source  bool // it stays where it starts
	Need    Resources
	Allowed []bool // by device
	Single  bool   // it has one part
}

// An Edge leads from an operator to one of its children.
type Edge struct {
	From, To int
	Sent     float64 // tuples, for each tuple into From
}

// A Check is the quality check of one source. It fills what the operators, and
// the checks before it, leave of the source's devices.
type Check struct {
	Source   int
	Children []int     // if any, it runs on their devices instead where that checks more
	Need     Resources // of checking all of the data
	Weight   float64   // in DQ; the weights sum to 1
}

// A Problem is what Search needs to know of the cost model.
type Problem struct {
	Cost        [][]float64
	Blocked     [][]bool // by device and device, both ways, or nil: no edge may join such a pair
	Alpha, Beta float64
	Capacity    []Resources // by device
	Operators   []Operator
	Movable     []int   // the operators that have parents, each after them
	Edges       []Edge  // ordered by To, as in Movable
	Checks      []Check // none if no plan changes DQ
}

// nearest is how many of a device's cheapest links are tried more often than the others.
const nearest = 12

// A graph is a Problem and the tables that moves look up.
type graph struct {
	*Problem
	incident   [][]int // by operator: its edges
	neighbours [][]int // by operator: its parents and children
	sinks      []int
	depth      int     // edges on the longest path
	near       [][]int // by device: the others that are cheapest to talk to, cheapest first
	onChildren bool    // some check may run on children
}

func newGraph(p *Problem) *graph {
	m := len(p.Operators)
	g := &graph{Problem: p, incident: make([][]int, m), neighbours: make([][]int, m)}
	depth, feeds := make([]int, m), make([]bool, m)
	for e, edge := range p.Edges {
		i, j := edge.From, edge.To
		g.incident[i] = append(g.incident[i], e)
		g.incident[j] = append(g.incident[j], e)
		g.neighbours[i] = append(g.neighbours[i], j)
		g.neighbours[j] = append(g.neighbours[j], i)
		depth[j] = max(depth[j], depth[i]+1)
		feeds[i] = true
	}
	g.depth = slices.Max(depth)
	g.sinks = slicex.Filter(p.Movable, func(i int) bool { return !feeds[i] })
	g.near = slicex.Times(len(p.Cost), func(u int) []int { return nearestTo(p.Cost, u) })
	g.onChildren = slices.ContainsFunc(p.Checks, func(c Check) bool { return len(c.Children) > 0 })
	return g
}

func (g *graph) isSource(i int) bool { return g.Operators[i].Source }

func nearestTo(cost [][]float64, u int) []int {
	both := func(v int) float64 { return cost[u][v] + cost[v][u] }
	var near []int
	limit := math.Inf(1)
	for v := range cost {
		if v == u || both(v) >= limit {
			continue
		}
		at, _ := slices.BinarySearchFunc(near, v, func(a, b int) int { return cmp.Compare(both(a), both(b)) })
		near = slices.Insert(near, at, v)
		if len(near) > nearest {
			near = near[:nearest]
			limit = both(near[nearest-1])
		}
	}
	return near
}
