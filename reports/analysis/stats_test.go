package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"fogstorm/reports/record"
	"fogstorm/testbed/slowtest"
)

func TestADistributionIsExactAndThenBounded(t *testing.T) {
	slowtest.SkipUnderRace(t)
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
		d := &Distribution{}
		d.Merge(&halves[0])
		d.Merge(&halves[1])
		for _, q := range []float64{0.01, 0.5, 0.99, 0.999, 1} {
			if got, want := d.Quantile(q), record.Figure(stat.Quantile(q, stat.Empirical, values, nil)); got < want || got > want*record.Figure(1+allowed) {
				t.Errorf("of %d values, quantile %v is %v, want %v", n, q, got, want)
			}
		}
		if d.Count() != n || d.Finite() != n-n/500 || len(d.bins) > exactUpTo {
			t.Errorf("%d values are counted as %d, %d of them finite, in %d bins", n, d.Count(), d.Finite(), len(d.bins))
		}
	}
}

func TestRankInterval(t *testing.T) {
	ranks := func(n int) *Distribution {
		values := &Distribution{}
		for i := range n {
			values.Add(float64(i + 1))
		}
		return values
	}
	for _, c := range []struct {
		n    int
		q    float64
		want record.Interval
	}{
		{100, 0.5, record.Interval{40, 61}}, // as in the tables of the sign test
		{5, 0.5, record.Interval{0, record.Infinity}},
		{6, 0.5, record.Interval{1, 6}},
		{0, 0.99, record.Interval{0, record.Infinity}},
	} {
		if got := rankInterval(ranks(c.n), c.q, c.q); got != c.want {
			t.Errorf("quantile %v of %d values lies in %v, want %v", c.q, c.n, got, c.want)
		}
	}
	// 0.99 to the power of 368 is the first below 2.5%.
	if rankInterval(ranks(367), 0.99, 0.99)[1].Finite() || rankInterval(ranks(368), 0.99, 0.99)[1] != 368 {
		t.Error("a p99 should have an upper bound from 368 values on")
	}
}
