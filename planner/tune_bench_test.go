package planner

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkTune compares tuned's predictions with equality's, and with those of
// five times the effort, on 20 tight settings of four operators on ten devices.
func BenchmarkTune(b *testing.B) {
	const settings = 20
	for b.Loop() {
		var gain, worstMedian, gap, worstGap, seconds float64
		for seed := range uint64(settings) {
			fleet, job := tightSetting(seed, 10, 4)
			start := time.Now()
			_, tuned := mustTune(b, fleet, job, TuneOptions{Seed: 1})
			seconds += time.Since(start).Seconds() / settings
			_, longer := mustTune(b, fleet, job, TuneOptions{Seed: 2, Effort: 5})
			rival := predictionOfPlan(b, fleet, job, mustPlace(b, NewProblem("", fleet, job, Params{}), "equality").Plan, 0)
			gain, worstMedian = gain+tuned.Mean/rival.Mean/settings, max(worstMedian, tuned.P50/rival.P50)
			gap, worstGap = gap+(tuned.Mean/longer.Mean-1)/settings, max(worstGap, tuned.Mean/longer.Mean-1)
		}
		report(b, gain, "mean-over-equality", 1)
		report(b, worstMedian, "worst-median-over-equality", medianSlack)
		report(b, 100*gap, "mean-above-longer-search-%", 2)
		b.ReportMetric(100*worstGap, "worst-above-longer-search-%")
		report(b, seconds, "s/setting", 0.5)
	}
}

// BenchmarkTuneBruteForce compares tuned with every plan whose shares are tenths, for two operators on three devices.
func BenchmarkTuneBruteForce(b *testing.B) {
	const settings = 10
	for b.Loop() {
		var mean, worst float64
		for seed := range uint64(settings) {
			fleet, job := tightSetting(seed, 3, 2)
			_, tuned := mustTune(b, fleet, job, TuneOptions{Seed: 1})
			ratio := tuned.Mean / bestOnAGrid(b, fleet, job, 10)
			mean, worst = mean+ratio/settings, max(worst, ratio)
		}
		report(b, mean, "mean-over-grid", 1.01)
		b.ReportMetric(worst, "worst-over-grid")
	}
}

func BenchmarkTuneLarge(b *testing.B) {
	for _, c := range []struct{ devices, operators int }{{250, 4}, {20, 50}, {250, 50}} {
		b.Run(fmt.Sprintf("devices=%d/operators=%d", c.devices, c.operators), func(b *testing.B) {
			fleet, job := tightSetting(1, c.devices, c.operators)
			rival := predictionOfPlan(b, fleet, job, mustPlace(b, NewProblem("", fleet, job, Params{}), "equality").Plan, 0)
			for b.Loop() {
				start := time.Now()
				_, tuned := mustTune(b, fleet, job, TuneOptions{Seed: 1})
				report(b, time.Since(start).Seconds(), "s", 10)
				report(b, tuned.Mean/rival.Mean, "mean-over-equality", 1)
			}
		})
	}
}
