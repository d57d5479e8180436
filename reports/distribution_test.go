package reports

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestADistributionIsExactAndThenBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n, allowed := range map[int]float64{1: 0, 1000: 0, exactUpTo: 0, 5 * exactUpTo: 1.001 * binWidth} {
		var halves [2]Distribution
		values := make([]float64, n)
		for i := range values {
			values[i] = math.Exp(4 * random.NormFloat64())
			if i%500 == 499 {
				values[i] = infinite
			}
			halves[i%2].Add(values[i])
		}
		slices.Sort(values)
		d := pooled(&halves[0], &halves[1])
		for _, q := range []float64{0.01, 0.5, 0.99, 0.999, 1} {
			if got, want := d.Quantile(q), quantile(values, q); got < want || got > want*Figure(1+allowed) {
				t.Errorf("of %d values, quantile %v is %v, want %v", n, q, got, want)
			}
		}
		if d.Count() != n || d.finite() != n-n/500 || len(d.bins) > exactUpTo {
			t.Errorf("%d values are counted as %d, %d of them finite, in %d bins", n, d.Count(), d.finite(), len(d.bins))
		}
	}
}
