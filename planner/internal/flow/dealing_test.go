package flow

import (
	"math"
	"math/rand/v2"
	"testing"

	"fogstorm/planner/internal/slicex"
)

// Both ways to draw keep every instance close to its share, and are as regular as each other. The shares sum to a little below 1.
func TestAWideFanIsDealtAsANarrowOneIs(t *testing.T) {
	const instances, tuples = 100, 200_000
	shares := slicex.Times(instances, func(k int) float64 { return 0.9999 * float64(2*k+1) / (instances * instances) })
	f, random := newFan(make([]int, instances), shares), rand.New(rand.NewPCG(1, 1))
	// straying returns the root mean square of how many tuples an instance is off its share when it gets one.
	straying := func(draw func(*account) int) float64 {
		a, counts, squares := &account{credit: make([]float64, instances)}, make([]float64, instances), 0.0
		for n := range tuples {
			k := draw(a)
			off := counts[k] - float64(n+1)*shares[k]/f.total()
			squares += off * off
			counts[k]++
		}
		return math.Sqrt(squares / tuples)
	}
	exact := slicex.Map(shares, func(share float64) float64 { return share / f.total() })
	want := straying(func(a *account) int { return a.draw(exact, random) })
	if got := straying(func(a *account) int { return a.drawByTrial(f, random) }); math.Abs(got/want-1) > 0.02 || want > 1 {
		t.Errorf("instances are %.3f tuples off their shares, want %.3f", got, want)
	}
}
