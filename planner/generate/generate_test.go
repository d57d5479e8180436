package generate_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"fogstorm/planner"
	"fogstorm/planner/generate"
)

func Example() {
	p, err := generate.Problem(generate.Diamond(5), 25, 1)
	if err != nil {
		panic(err)
	}
	plan, err := planner.Place(context.Background(), p, "equality", planner.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(p.Name, "has", len(plan.Shares), "operators; the last reads", p.Operators[4].Inputs)
	// Output: diamond5 has 5 operators; the last reads [op1 op2 op3]
}

func TestGraphs(t *testing.T) {
	var got []string
	for _, g := range slices.Concat(generate.Graphs(5), generate.Graphs(15)[5:]) {
		sources, edges := 0, 0
		for _, inputs := range g.Inputs {
			if edges += len(inputs); len(inputs) == 0 {
				sources++
			}
		}
		got = append(got, fmt.Sprintf("%s %d/%d/%d", g.Name, len(g.Inputs), sources, edges))
	}
	want := []string{ // operators, sources and edges
		"A 11/1/10", "B 11/1/10", "C 13/3/12", "D 14/4/14", "E 11/1/12",
		"replicated5 5/1/5", "diamond5 5/1/6", "sequential5 5/1/4",
		"replicated15 11/1/27", "diamond15 15/1/26", "sequential15 15/1/14",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func draw(t *testing.T, seed uint64) *planner.Problem {
	t.Helper()
	p, err := generate.Problem(generate.Graphs(5)[3], 70, seed)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSeedDecides(t *testing.T) {
	if !reflect.DeepEqual(draw(t, 1), draw(t, 1)) || reflect.DeepEqual(draw(t, 1), draw(t, 2)) {
		t.Error("problems must be equal exactly when their seeds are")
	}
}

func TestDraws(t *testing.T) {
	drawn := map[string][]float64{}
	add := func(name string, v float64) { drawn[name] = append(drawn[name], v) }
	for seed := range uint64(60) {
		p := draw(t, seed)
		add("alpha", p.Alpha)
		for u, d := range p.Devices {
			add("cpu", d.CPU)
			add("ram", d.RAM)
			for v := range u {
				if add("cost", p.Cost[u][v]); p.Cost[u][v] != p.Cost[v][u] {
					t.Fatalf("seed %d: the cost between %d and %d depends on the direction", seed, u, v)
				}
			}
		}
		for _, op := range p.Operators {
			if op.Inputs == nil {
				add("source's devices", float64(len(op.Shares))/70)
				continue
			}
			add("selectivity", *op.Selectivity)
			add("forbidden", float64(len(op.Forbid))/70)
		}
	}
	for name, want := range map[string]struct{ low, mean, high float64 }{
		"cost": {0.1, 5.05, 10}, "alpha": {0.48, 0.505, 0.53}, "cpu": {1, 5.5, 10}, "ram": {100, 550, 1000},
		"selectivity": {0.5, 1.25, 2}, "forbidden": {0, 0.15, 1},
		"source's devices": {0, 1.0 / 3 * 10 / 11, 1}, // one weight in eleven is 0
	} {
		values := drawn[name]
		mean, deviation := stat.MeanStdDev(values, nil)
		if low, high := slices.Min(values), slices.Max(values); low < want.low || high > want.high ||
			math.Abs(mean-want.mean) > 4*stat.StdErr(deviation, float64(len(values))) {
			t.Errorf("%s is from %g to %g with mean %g, want %+v", name, low, high, mean, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		graph   generate.Graph
		devices int
		want    string
	}{
		{generate.Sequential(3), 1, "2 devices or more"},
		{generate.Sequential(40), 4, "cannot fit"},
		{generate.Graph{Inputs: make([][]int, 40)}, 2, "does not fit on 2 devices"},
		{generate.Graph{Inputs: [][]int{nil, {7}}}, 10, "op7"},
	} {
		if _, err := generate.Problem(c.graph, c.devices, 1); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want one with %q", err, c.want)
		}
	}
}
