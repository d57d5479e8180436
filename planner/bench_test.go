package planner

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"
)

// problemSet returns a set of problems from testdata, and the figures of reference.csv by problem and column.
func problemSet(b *testing.B, file string) ([]*Problem, map[string]map[string]float64) {
	oneCore(b)
	return readProblems(b, filepath.Join("testdata", file)), readReference(b, filepath.Join("testdata", "reference.csv"))
}

// oneCore keeps a benchmark, and its garbage collection, to one core.
func oneCore(b *testing.B) {
	cores := runtime.GOMAXPROCS(1)
	b.Cleanup(func() { runtime.GOMAXPROCS(cores) })
}

// report prints a figure, and fails the benchmark if it is above its target.
func report(b *testing.B, figure float64, unit string, target float64) {
	b.Helper()
	b.ReportMetric(figure, unit)
	if figure > target {
		b.Errorf("%s is %.4g, want at most %v", unit, figure, target)
	}
}

// BenchmarkPaper plans paper.jsonl with each of the paper's placements, and
// compares the plans with those of the authors' code.
func BenchmarkPaper(b *testing.B) {
	for _, c := range []struct{ placement, column string }{
		{"equal-split", "equal_split"},
		{"lp", "authors_lp"},
		{"latopt", "authors_latopt"},
		{"qualopt", "authors_qualopt"},
		{"spring", "authors_spring"},
		{"equality", "authors_hybrid"},
	} {
		b.Run(c.placement, func(b *testing.B) {
			problems, reference := problemSet(b, "paper.jsonl")
			f := make([]float64, len(problems))
			spent := make([]time.Duration, len(problems))
			for b.Loop() {
				for k, p := range problems {
					start := time.Now()
					f[k] = mustPlace(b, p, c.placement).F
					spent[k] += time.Since(start)
				}
			}
			var ratios, times []float64
			for k, p := range problems {
				if theirs, known := reference[p.Name][c.column]; known {
					ratios = append(ratios, f[k]/theirs)
				}
				times = append(times, spent[k].Seconds()/float64(b.N)/reference[p.Name]["authors_cpu_s"])
			}
			b.ReportMetric(sum(ratios)/float64(len(ratios)), "mean-F/authors")
			b.ReportMetric(slices.Max(ratios), "worst-F/authors")
			if c.placement == "equality" { // the authors' time is that of all steps together
				report(b, slices.Max(times), "worst-time/authors", 0.05)
				report(b, sum(ratios)/float64(len(ratios)), "mean-F/authors", 1.03)
			}
		})
	}
}

// BenchmarkChain plans chains of 15 operators on 150 devices with equality.
func BenchmarkChain(b *testing.B) {
	for seed := range uint64(5) {
		p := paperChain(rand.New(rand.NewPCG(seed, 0)), 15, 150)
		b.Run(fmt.Sprint("seed=", seed), func(b *testing.B) {
			oneCore(b)
			for b.Loop() {
				mustPlace(b, p, "equality")
			}
			report(b, b.Elapsed().Seconds()/float64(b.N), "s", 2)
		})
	}
}

// BenchmarkSearch compares search with the best values known, which for small.jsonl are the optima.
func BenchmarkSearch(b *testing.B) {
	unbounded := math.Inf(1)
	for _, c := range []struct {
		set                  string
		effort               float64
		mean, worst, seconds float64 // the targets; F is in percent above the best known
	}{
		{"paper", 1, 1, 8, 1},
		{"paper", 0.1, 5, unbounded, 0.1},
		{"small", 1, 0.1, 0.1, unbounded},
	} {
		b.Run(fmt.Sprintf("%s/effort=%v", c.set, c.effort), func(b *testing.B) {
			problems, reference := problemSet(b, c.set+".jsonl")
			var excess, overEquality, seconds []float64
			for seed := uint64(1); b.Loop(); seed++ {
				for _, p := range problems {
					r, took := timedSearch(b, p, Options{Seed: seed, Effort: c.effort})
					equality, err := Place(b.Context(), p, "equality", Options{Seed: seed})
					if err != nil {
						b.Fatal(err)
					}
					excess = append(excess, 100*(r.F/reference[p.Name]["best_known"]-1))
					overEquality, seconds = append(overEquality, r.F/equality.F), append(seconds, took)
				}
			}
			report(b, sum(excess)/float64(len(excess)), "mean-%-above-best", c.mean)
			report(b, slices.Max(excess), "worst-%-above-best", c.worst)
			report(b, slices.Max(overEquality), "worst-F/equality", 1+epsilon)
			b.ReportMetric(sum(seconds)/float64(len(seconds)), "mean-s")
			report(b, slices.Max(seconds), "slowest-s", c.seconds)
		})
	}
}

// BenchmarkSearchLarge plans 50 operators on 1,000 devices. Its memory is all
// that the process has ever taken from the system, which bounds the peak.
func BenchmarkSearchLarge(b *testing.B) {
	for _, graph := range []string{"chain", "diamond"} {
		b.Run(graph, func(b *testing.B) {
			oneCore(b)
			p := paperChain(rand.New(rand.NewPCG(1, 0)), 50, 1000)
			if graph == "diamond" {
				sink := &p.Operators[len(p.Operators)-1]
				sink.Inputs = nil
				for i := 1; i < len(p.Operators)-1; i++ {
					p.Operators[i].Inputs, sink.Inputs = []string{"op0"}, append(sink.Inputs, p.Operators[i].Name)
				}
			}
			var r Result
			var seconds float64
			for b.Loop() {
				r, seconds = timedSearch(b, p, Options{Seed: 1})
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			report(b, seconds, "s", 10)
			report(b, float64(memory.Sys)/1e6, "MB", 500)
			report(b, r.F/mustPlace(b, p, "equality").F, "F/equality", 1+epsilon)
		})
	}
}

func timedSearch(b *testing.B, p *Problem, opts Options) (r Result, seconds float64) {
	start := time.Now()
	r, err := Place(b.Context(), p, "search", opts)
	seconds = time.Since(start).Seconds()
	if err != nil {
		b.Fatalf("%s: %v", p.Name, err)
	}
	if v := p.Violations(r.Shares); len(v) > 0 {
		b.Errorf("%s: violations %q", p.Name, v)
	}
	return r, seconds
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
	p.Alpha = meanCost(p.Cost, new(instance).talks) / 10

	source := Operator{Name: "op0", Resources: resources(), Shares: map[string]float64{}}
	for _, d := range p.Devices {
		if weight := rng.IntN(11); weight > 0 && rng.IntN(3) == 0 {
			source.Shares[d.Name] = float64(weight)
		}
	}
	normalise(source.Shares)
	p.Operators = []Operator{source}
	for i := 1; i < operators; i++ {
		op := Operator{Name: fmt.Sprint("op", i), Inputs: []string{p.Operators[i-1].Name},
			Selectivity: new(between(0.5, 2)), Resources: resources()}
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
