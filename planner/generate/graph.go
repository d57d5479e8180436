package generate

import "fmt"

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
	widths := make([]int, max(n, 2))
	for i := range widths {
		widths[i] = 1
	}
	return fromLayers(fmt.Sprint("sequential", n), widths...)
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
	start := 0 // of the layer before
	for _, width := range widths {
		end := len(g.Inputs)
		for range width {
			var inputs []int
			for i := start; i < end; i++ {
				inputs = append(inputs, i)
			}
			g.Inputs = append(g.Inputs, inputs)
		}
		start = end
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
