package planner

import (
	"errors"
	"math"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

func flowOf(t *testing.T, p Prediction, source, sink string) FlowPrediction {
	t.Helper()
	for _, f := range p.Flows {
		if f.Source == source && f.Sink == sink {
			return f
		}
	}
	t.Fatalf("there is no flow from %s to %s", source, sink)
	return FlowPrediction{}
}

func TestRareFlowsHaveTheirOwnLatency(t *testing.T) {
	slowtest.SkipUnderRace(t)
	fleet, job, plan := threeStops()
	job.Operators[0].Rate = 0.5
	job.Operators = append(job.Operators,
		model.Operator{Name: "meter", At: on{"a": 1}, Rate: 200, Selectivity: 1},
		model.Operator{Name: "sum", Inputs: []string{"meter"}, Selectivity: 1},
		model.Operator{Name: "odd", Inputs: []string{"meter"}, Selectivity: 0.002},
		model.Operator{Name: "alarm", Inputs: []string{"odd"}, Selectivity: 1, Deliver: "c"})
	for _, name := range []string{"meter", "sum", "odd", "alarm"} {
		plan.Shares[name] = on{"a": 1}
	}
	p := predictionOfPlan(t, fleet, job, plan, 0)
	if wantWithin(t, "the p99 of all", p.P99, 0, 5); len(p.Flows) != 3 {
		t.Fatalf("there are %d flows, want 3", len(p.Flows))
	}
	for _, want := range []struct {
		source, sink string
		rate, least  float64
	}{{"in", "out", 0.5, 40}, {"meter", "sum", 200, 0}, {"meter", "alarm", 0.4, 20}} {
		f := flowOf(t, p, want.source, want.sink)
		wantWithin(t, want.sink+": the rate", f.Rate, 0.999*want.rate, 0.002*want.rate)
		wantWithin(t, want.sink+": the median", f.Percentile(0.5), want.least, 2*hopAtMost)
		wantWithin(t, want.sink+": samples", float64(len(f.latencies)), 300, math.Inf(1))
	}

	job.Operators[1].Wait = 3 * time.Second
	f := flowOf(t, predictionOfPlan(t, fleet, job, plan, 0), "in", "out")
	if f.Rate != 0.5 || !math.IsInf(f.Percentile(0.5), 1) {
		t.Errorf("a flow that cannot keep up has the rate %v and the median %v", f.Rate, f.Percentile(0.5))
	}
}

func TestAWindowCountsForEverySourceThatFeedsIt(t *testing.T) {
	fleet, job, plan := threeStops()
	in, mid, out := job.Operators[0], job.Operators[1], job.Operators[2]
	second, direct := in, in
	second.Name, direct.Name = "second", "direct"
	timed(&mid, 2*time.Second, 3)
	mid.Inputs, out.Inputs, out.Wait = []string{"in", "second"}, []string{"mid", "direct"}, 2*time.Millisecond
	job.Operators = []model.Operator{in, second, direct, mid, out}
	plan.Shares["second"], plan.Shares["direct"] = on{"a": 1}, on{"a": 1}
	p := predictionOfPlan(t, fleet, job, plan, 0)
	for _, source := range []string{"in", "second"} {
		wantWithin(t, source+": the rate", flowOf(t, p, source, "out").Rate, 0.499, 0.002)
		wantWithin(t, source+": the last of six results", flowOf(t, p, source, "out").Percentile(0.5), 40+6*2, 5)
	}
	wantWithin(t, "direct: the rate", flowOf(t, p, "direct", "out").Rate, 19.99, 0.02)
	wantWithin(t, "direct: the p99", flowOf(t, p, "direct", "out").Percentile(0.99), 22, 12)
}

func TestRelaxation(t *testing.T) {
	const ms = time.Millisecond
	poisson := model.Feed{Arrivals: model.PoissonArrivals}
	for name, c := range map[string]struct {
		change  func(f *model.Fleet, in, mid, out *model.Operator, shares model.Shares)
		seconds float64
	}{
		"steady": {func(_ *model.Fleet, _, mid, _ *model.Operator, _ model.Shares) { mid.Wait = 49500 * time.Microsecond }, 0},
		"bursts": {func(_ *model.Fleet, in, mid, _ *model.Operator, _ model.Shares) {
			in.Feed, mid.Wait = model.Feed{Arrivals: model.BurstArrivals, Burst: model.Burst{Every: time.Second, Lasts: ms}}, 45*ms
		}, 0},
		"M/D/1": {func(_ *model.Fleet, in, mid, _ *model.Operator, _ model.Shares) { in.Feed, mid.Wait = poisson, 45*ms },
			2 * 20 * 0.045 * 0.045 / 0.01},
		"batches": {func(_ *model.Fleet, in, mid, _ *model.Operator, _ model.Shares) {
			in.Feed, in.Batch, mid.Wait = poisson, 5, 45*ms
		}, 2 * 4 * 0.225 * 0.225 / 0.01},
		"a filter": {func(_ *model.Fleet, _, mid, out *model.Operator, _ model.Shares) {
			mid.Selectivity, out.Wait = 0.5, 90*ms
		}, 2 * 20 * 0.25 * 0.09 * 0.09 / 0.01},
		"two steps on one CPU": {func(_ *model.Fleet, in, mid, out *model.Operator, shares model.Shares) {
			in.Feed, in.Rate, mid.Work, out.Work, shares["out"] = poisson, 2, 200*ms, 200*ms, on{"b": 1}
		}, 2 * 2 * 0.4 * 0.4 / (0.18 * 0.18)},
		"a link": {func(f *model.Fleet, in, _, _ *model.Operator, _ model.Shares) {
			in.Feed, in.Size, f.Links[0][1].Bandwidth = poisson, 10_000, 1.853e6
		}, 2 * 20 * 0.045 * 0.045 / 0.01},
	} {
		fleet, job, plan := threeStops()
		c.change(&fleet, &job.Operators[0], &job.Operators[1], &job.Operators[2], plan.Shares)
		wantWithin(t, name, predictionOfPlan(t, fleet, job, plan, 10).Relaxation.Seconds(), 0.85*c.seconds, 0.3*c.seconds+0.01)
	}
}

// Near full load the wait of an M/D/1 queue is exponential, with a mean of ρ/(2(1-ρ)) service times.
func TestQueuesNearFullLoadAreFollowedUntilSteady(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for _, load := range []float64{0.95, 0.97, 0.98} {
		fleet, job, plan := threeStops()
		job.Operators = job.Operators[:2]
		job.Operators[0].Feed.Arrivals, job.Operators[0].Rate, job.Operators[1].Wait = model.PoissonArrivals, 5*load, 200*time.Millisecond
		plan.Shares = job.AllOn("a")
		want := 200 + 200*math.Ln2*load/(2*(1-load))
		wantWithin(t, "the median", predictionOfPlan(t, fleet, job, plan, 0).P50, 0.8*want, 0.4*want)
	}
}

func TestPredictionsAreBounded(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for name, c := range map[string]struct {
		change  func(in, mid, out *model.Operator)
		refused bool
	}{
		"a reading that becomes a billion": {func(_, mid, out *model.Operator) { mid.Selectivity, out.Selectivity = 1e5, 1e4 }, true},
		"days of work in a batch":          {func(in, mid, _ *model.Operator) { in.Batch, mid.Work = 10_000, 10*time.Minute }, true},
		"minutes of work for a reading":    {func(_, mid, _ *model.Operator) { mid.Work = 10 * time.Minute }, false},
		"a reading in a million years":     {func(in, _, _ *model.Operator) { in.Rate = 3e-14 }, false},
	} {
		fleet, job, plan := threeStops()
		job.Operators[0].Rate = 1e-4
		c.change(&job.Operators[0], &job.Operators[1], &job.Operators[2])
		if _, err := Predict(fleet, job, plan, PredictOptions{}); errors.Is(err, ErrTooLarge) != c.refused {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestAJobOfManyThreadsIsFollowedForLessTime(t *testing.T) {
	if testing.Short() {
		t.Skip("uses up all of a prediction's steps")
	}
	fleet, job, plan := ownStops()
	in, mid := &job.Operators[0], &job.Operators[1]
	fleet.Devices[1].CPU, in.Rate, mid.Parallelism, mid.Work = 512, 40_000, 512, 10*time.Millisecond
	wantWithin(t, "the median", predictionOfPlan(t, fleet, job, plan, 10_000).P50, 50, 10)
}
