package study

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"fogstorm/reports"
	"fogstorm/testbed/study/internal/figure"
)

func TestEstimatesSayWhatTheyLeaveOut(t *testing.T) {
	v := over(figure.Values{1, 4, 3, math.NaN(), 5, 0}, figure.Values{2, 2, 2, 2, 0, 0}) // 0.5, 2, 1.5, no plan, no ratio, 1
	for _, c := range []struct {
		got  reports.Estimate
		want string
	}{
		{mean(v), "1.250±0.323 (4 of 6)"},
		{largest(v), "2.000 (4 of 6)"},
		{share(v, lower), "16.7±16.7%"},
		{share(v, higher), "50.0±22.4%"},
		{figure.Values{12.34}.SampleQuantile(0.5, reports.Milliseconds), "12.3"},
		{median(figure.Values{math.NaN()}), "- (0 of 1)"},
	} {
		if c.got.String() != c.want {
			t.Errorf("got %v, want %s", c.got, c.want)
		}
	}
}

func TestAQuantilesErrorIsItsSpreadOverRuns(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for _, p := range []float64{0.25, 0.5, 0.75} {
		var estimates, errors []float64
		for range 2000 {
			e := figure.Of(make([]int, 50), func(int) float64 { return dice.ExpFloat64() }).SampleQuantile(p, reports.Ratio)
			estimates, errors = append(estimates, float64(e.Value)), append(errors, float64(e.Error))
		}
		mean, spread := stat.MeanStdDev(estimates, nil)
		if want := -math.Log(1 - p); math.Abs(mean-want) > spread/3 {
			t.Errorf("quantile %g is %g on average, want %g", p, mean, want)
		}
		if claimed := stat.Mean(errors, nil); math.Abs(claimed/spread-1) > 0.15 {
			t.Errorf("quantile %g claims an error of %g, but varies by %g", p, claimed, spread)
		}
	}
}
