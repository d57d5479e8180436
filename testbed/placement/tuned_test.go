package placement

import (
	"context"
	"math"
	"strings"
	"testing"

	"fogstorm/planner"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/scenario/fleettest"
	"fogstorm/testbed/slowtest"
)

// latencies are the predictions of one placement, in ms.
type latencies struct {
	placement      string
	target, median float64 // the target is the figure that tuned minimises
}

// predicted returns a placement's latencies, which are infinite if it has no plan or breaks a limit.
func predicted(tb testing.TB, s *scenario.Scenario, placement string) latencies {
	tb.Helper()
	plan, err := Plan(context.Background(), s, placement, planner.Options{Seed: s.Run.Seed})
	if err != nil || len(Violations(s, plan.Plan)) > 0 {
		return latencies{placement, math.Inf(1), math.Inf(1)}
	}
	p, err := planner.Predict(s.Fleet, s.Job, plan.Plan, planner.PredictOptions{})
	if err != nil {
		tb.Fatalf("%s on %s: %v", placement, s.Name, err)
	}
	if s.Require.P99 != nil {
		return latencies{placement, p.P99, p.P50}
	}
	return latencies{placement, p.Mean, p.P50}
}

// rivals returns the latencies of every placement that tuned must not be worse than.
func rivals(tb testing.TB, s *scenario.Scenario) (all []latencies) {
	tb.Helper()
	for _, placement := range strings.Fields("edge nearest equality equal-split on:" + strings.Join(s.Fleet.Names(), " on:")) {
		all = append(all, predicted(tb, s, placement))
	}
	draws, err := stormSchedulers["default"].PredictDraws(s)
	if err != nil {
		tb.Fatal(err)
	}
	typical := latencies{"default", math.Inf(1), float64(draws.P50)} // Draws have no mean.
	if s.Require.P99 != nil {
		typical.target = float64(draws.P99)
	}
	return append(all, typical)
}

func TestTunedIsNoWorseThanItsRivals(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for _, seed := range []uint64{0, 4} {
		s := parseWhole(t, fleettest.Random(seed))
		tuned := predicted(t, s, planner.Tuned)
		for _, rival := range rivals(t, s) {
			if !(tuned.target <= 1.01*rival.target && tuned.median <= 1.01*rival.median) || math.IsInf(tuned.target, 1) {
				t.Errorf("seed %d: %v loses to %v", seed, tuned, rival)
			}
		}
	}
}

func TestAJobMayFitOnlyWithRoutesOrMovedSpouts(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"gateways that cannot reach each other": `
devices: [{name: gw, count: 3, cpu: 0.5, memory: 512MiB}]
network: {links: [{between: [gw, gw], blocked: true}]}
acking: true
operators: [{name: in, at: gw, rate: 30/s}, {name: out, inputs: [in], work: 1ms}]`,
		"a gateway too small for its spout": `
devices: [{name: gw, cpu: 0.1, memory: 256MiB}, {name: server, cpu: 1, memory: 1GiB}]
operators: [{name: in, at: gw, rate: 100/s, work: 2ms}, {name: out, inputs: [in]}]`,
	} {
		for _, placement := range []string{planner.Edge, planner.Tuned} {
			if got := predicted(t, parseWhole(t, text), placement); got.median > 5 {
				t.Errorf("%s: %v", name, got)
			}
		}
	}
}

func TestAProgramMayBeNamedLikeAPlainPlacement(t *testing.T) {
	s := parse(t, smallJob)
	for name, allowed := range map[string]bool{"nearest": true, "default": false} {
		if _, err := Parse(s, name+"=exec:true"); (err == nil) != allowed {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// BenchmarkRandomFleets compares tuned's predictions with the best of its rivals', on 200 random fleets with sites.
func BenchmarkRandomFleets(b *testing.B) {
	const fleets, slack = 200, 1.01
	for b.Loop() {
		var gain, medianGain, worst, worstMedian, losses, medianLosses float64
		for seed := range uint64(fleets) {
			s := parseWhole(b, fleettest.Random(seed))
			tuned, best, bestMedian := predicted(b, s, planner.Tuned), math.Inf(1), math.Inf(1)
			for _, rival := range rivals(b, s) {
				best = min(best, rival.target)
				bestMedian = min(bestMedian, rival.median)
				if tuned.target > slack*rival.target || tuned.median > slack*rival.median {
					b.Logf("seed %d: %.2v loses to %.2v", seed, tuned, rival)
				}
			}
			gain += (1 - tuned.target/best) / fleets
			medianGain += (1 - tuned.median/bestMedian) / fleets
			worst = max(worst, tuned.target/best)
			worstMedian = max(worstMedian, tuned.median/bestMedian)
			if tuned.target > slack*best {
				losses++
			}
			if tuned.median > slack*bestMedian {
				medianLosses++
			}
		}
		b.ReportMetric(100*gain, "mean-gain-%")
		b.ReportMetric(100*medianGain, "mean-gain-in-median-%")
		b.ReportMetric(worst, "worst-over-best")
		b.ReportMetric(worstMedian, "worst-median-over-best")
		b.ReportMetric(medianLosses, "fleets-with-higher-median")
		if losses > 0 {
			b.Errorf("tuned is more than 1%% worse than a rival on %v fleets", losses)
		}
	}
}
