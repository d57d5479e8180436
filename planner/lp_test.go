package planner

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"fogstorm/planner/internal/simplex"
	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

// randomJoin returns two sources, with no needs, that feed one operator. As both
// of its edges are whole paths, the latency is what Algorithm 1 minimises.
func randomJoin(rng *rand.Rand, devices int) *Problem {
	p := line(make([]float64, devices)...)
	p.Alpha = float64(rng.IntN(4)) * rng.Float64()
	for u := range p.Devices {
		p.Devices[u].CPU = 1/float64(devices) + 1.1*rng.Float64()*rng.Float64()
		for v := range p.Devices {
			if u != v {
				p.Cost[u][v] = 10 * rng.Float64()
			}
		}
	}
	for _, name := range []string{"a", "b"} {
		shares := on{}
		for range 1 + rng.IntN(devices) {
			shares[fmt.Sprint("d", rng.IntN(devices))] = 0.1 + rng.Float64()
		}
		normalise(shares)
		p.Operators = append(p.Operators, Operator{Name: name, Shares: shares, Selectivity: new(2 * rng.Float64())})
	}
	p.Operators = append(p.Operators, Operator{Name: "join", Inputs: []string{"a", "b"}, Resources: Resources{CPU: 1}})
	return p
}

func TestLPBeatsEverySplitOnAGrid(t *testing.T) {
	slowtest.SkipUnderRace(t)
	const steps = 20
	for seed := range uint64(40) {
		p := randomJoin(rand.New(rand.NewPCG(seed, 0)), 3)
		got := mustPlace(t, p, "lp")
		for a := 0; a <= steps; a++ {
			for b := 0; a+b <= steps; b++ {
				join := on{"d0": float64(a) / steps, "d1": float64(b) / steps, "d2": float64(steps-a-b) / steps}
				shares := model.Shares{"a": p.Operators[0].Shares, "b": p.Operators[1].Shares, "join": join}
				if r := mustScore(t, p, shares); r.Latency < got.Latency-1e-7 && len(p.Violations(shares)) == 0 {
					t.Fatalf("seed %d: lp gives %v at %v, but %v gives %v", seed, got.Latency, got.Shares["join"], join, r.Latency)
				}
			}
		}
	}
}

func TestLPEqualsTheBestOfEverySetOfDevices(t *testing.T) {
	const devices = 7
	for seed := range uint64(200) {
		p := randomJoin(rand.New(rand.NewPCG(seed, 1)), devices)
		want := math.Inf(1)
		for set := uint(1); set < 1<<devices; set++ {
			want = min(want, leastLatencyOn(p, set))
		}
		wantNear(t, fmt.Sprint("latency for seed ", seed), mustPlace(t, p, "lp").Latency, want)
	}
}

// leastLatencyOn returns the least latency of a randomJoin that uses all of a set of devices.
func leastLatencyOn(p *Problem, set uint) float64 {
	n := len(p.Devices)
	var lp simplex.Program
	lp.Reset(2*n+1, n+1)
	for u, d := range p.Devices {
		if set>>u&1 == 1 {
			lp.SetColumn(u, 0, minShare, d.CPU)
		}
		lp.Row(2 * n)[u] = 1
		for i, parent := range p.Operators[:2] {
			if share := parent.Shares[d.Name]; share > 0 {
				row := lp.Row(i*n + u)
				for v, cost := range p.Cost[u] {
					row[v] = share * *parent.Selectivity * cost
				}
				row[n] = -1
				lp.BoundRow(i*n+u, math.Inf(-1), -p.Alpha*float64(bits.OnesCount(set&^(1<<u))))
			}
		}
	}
	lp.BoundRow(2*n, 1, 1)
	lp.SetColumn(n, 1, 0, math.Inf(1))
	if lp.Solve() != nil {
		return math.Inf(1)
	}
	return lp.Value(n)
}
