package planner

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// BenchmarkPaper plans paper.jsonl with each placement, and compares the plans
// with those of the authors' code in reference.csv. FOGSTORM_PROBLEMS names the
// folder of both files.
func BenchmarkPaper(b *testing.B) {
	dir := os.Getenv("FOGSTORM_PROBLEMS")
	if dir == "" {
		b.Skip("set FOGSTORM_PROBLEMS to the folder of paper.jsonl and reference.csv")
	}
	problems := readProblems(b, filepath.Join(dir, "paper.jsonl"))
	reference := readReference(b, filepath.Join(dir, "reference.csv"))
	for _, c := range []struct{ placement, column string }{
		{"equal-split", "equal_split"},
		{"lp", "authors_lp"},
		{"latopt", "authors_latopt"},
		{"qualopt", "authors_qualopt"},
		{"spring", "authors_spring"},
		{"equality", "authors_hybrid"},
	} {
		b.Run(c.placement, func(b *testing.B) {
			f := make([]float64, len(problems))
			spent := make([]time.Duration, len(problems))
			for b.Loop() {
				for k, p := range problems {
					start := time.Now()
					f[k] = mustPlace(b, p, c.placement).F
					spent[k] += time.Since(start)
				}
			}
			var ratios, speedups []float64
			for k, p := range problems {
				if theirs, known := reference[p.Name][c.column]; known {
					ratios = append(ratios, f[k]/theirs)
				}
				speedups = append(speedups, reference[p.Name]["authors_cpu_s"]*float64(b.N)/spent[k].Seconds())
			}
			b.ReportMetric(sum(ratios)/float64(len(ratios)), "mean-F/authors")
			b.ReportMetric(slices.Max(ratios), "worst-F/authors")
			if c.placement == "equality" { // the authors' time is that of all steps together
				b.ReportMetric(slices.Min(speedups), "least-speedup")
			}
		})
	}
}

// BenchmarkChain plans chains of 15 operators on 150 devices.
func BenchmarkChain(b *testing.B) {
	for seed := range uint64(5) {
		p := paperChain(rand.New(rand.NewPCG(seed, 0)), 15, 150)
		b.Run(fmt.Sprint("seed=", seed), func(b *testing.B) {
			for b.Loop() {
				mustPlace(b, p, "equality")
			}
		})
	}
}

// paperChain draws a chain as section 5.1 of the paper does, again until it fits.
func paperChain(rng *rand.Rand, operators, devices int) *Problem {
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	resources := func() Resources { return Resources{CPU: between(1, 10), RAM: between(100, 1000)} }
	p := &Problem{Beta: 1, Quality: &Quality{Resources: resources()}}
	for u := range devices {
		p.Devices = append(p.Devices, Device{Name: fmt.Sprint("d", u), Resources: resources()})
		p.Cost = append(p.Cost, make([]float64, devices))
		for v := range u {
			p.Cost[u][v] = between(0.1, 10)
			p.Cost[v][u] = p.Cost[u][v]
		}
	}
	p.Alpha = meanCost(p.Cost) / 10

	source := Operator{Name: "op0", Resources: resources(), Shares: map[string]float64{}}
	for _, d := range p.Devices {
		if weight := rng.IntN(11); weight > 0 && rng.IntN(3) == 0 {
			source.Shares[d.Name] = float64(weight)
		}
	}
	normalise(source.Shares)
	p.Operators = []Operator{source}
	for i := 1; i < operators; i++ {
		op := Operator{Name: fmt.Sprint("op", i), Inputs: []string{p.Operators[i-1].Name}, Selectivity: new(between(0.5, 2)), Resources: resources()}
		for _, d := range p.Devices {
			if rng.Float64() > 0.85 {
				op.Forbid = append(op.Forbid, d.Name)
			}
		}
		p.Operators = append(p.Operators, op)
	}
	if p.Fit() != nil {
		return paperChain(rng, operators, devices)
	}
	return p
}

func readProblems(b *testing.B, path string) []*Problem {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	var problems []*Problem
	for lines := json.NewDecoder(file); lines.More(); {
		p := new(Problem)
		if err := lines.Decode(p); err != nil {
			b.Fatal(err)
		}
		problems = append(problems, p)
	}
	return problems
}

// readReference returns the figures by problem and column, without the empty cells.
func readReference(b *testing.B, path string) map[string]map[string]float64 {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		b.Fatal(err)
	}
	reference := map[string]map[string]float64{}
	for _, row := range rows[1:] {
		reference[row[0]] = map[string]float64{}
		for c, cell := range row {
			if x, err := strconv.ParseFloat(cell, 64); err == nil {
				reference[row[0]][rows[0][c]] = x
			}
		}
	}
	return reference
}
