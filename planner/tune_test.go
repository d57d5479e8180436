package planner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// fleetOnALine returns devices d0, d1, ... of one core and 1 GiB, whose delays are their distances in ms.
func fleetOnALine(points ...float64) model.Fleet {
	var fleet model.Fleet
	for u, from := range points {
		fleet.Devices = append(fleet.Devices, model.Device{Name: fmt.Sprint("d", u), CPU: 1, Memory: model.GiB})
		links := make([]model.Link, len(points))
		for v, to := range points {
			links[v].Delay = millis(math.Abs(from - to))
		}
		fleet.Links = append(fleet.Links, links)
	}
	return fleet
}

// chainFromD0 returns a job in which 50 readings a second on d0 pass through the operators in turn.
func chainFromD0(operators ...model.Operator) model.Job {
	job := model.Job{Operators: []model.Operator{{Name: "in", At: on{"d0": 1}, Rate: 50, Batch: 1, Size: 100, Selectivity: 1}}}
	for i, o := range operators {
		o.Inputs, o.Selectivity = []string{job.Operators[i].Name}, 1
		job.Operators = append(job.Operators, o)
	}
	return job
}

// tightSetting draws a job whose operators often fit no single device, on delays of 1 to 100 ms.
func tightSetting(seed uint64, devices, movable int) (model.Fleet, model.Job) {
	rng := rand.New(rand.NewPCG(seed, 1))
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	fleet := fleetOnALine(make([]float64, devices)...)
	for u := range devices {
		fleet.Devices[u].CPU = math.Round(between(20, 40)) / 100
		for v := range u {
			fleet.Links[u][v].Delay = millis(between(1, 100))
			fleet.Links[v][u] = fleet.Links[u][v]
		}
	}
	job := chainFromD0()
	for i := 1; i <= movable; i++ {
		o := model.Operator{Name: fmt.Sprint("op", i), Inputs: []string{job.Operators[i-1].Name}, Selectivity: math.Pow(2, between(-1, 1))}
		if i > 2 && rng.IntN(3) == 0 { // a branch
			o.Inputs[0] = job.Operators[i-2].Name
		}
		job.Operators = append(job.Operators, o)
		cores := between(0.05, 0.22) * min(1, 0.7*float64(devices)/float64(movable))
		rate := job.InputRates()[o.Name]
		job.Operators[i].Work = millis(1000 * cores / rate)
		if out := rate * o.Selectivity; out < 25 || out > 100 {
			job.Operators[i].Selectivity = 1 / o.Selectivity
		}
	}
	return fleet, job
}

func mustTune(t reporter, fleet model.Fleet, job model.Job, opts TuneOptions) (Result, Prediction) {
	t.Helper()
	r, err := Tune(context.Background(), fleet, job, opts)
	if err != nil {
		t.Fatalf("Tune: %v", err)
	}
	return r, predictionOfPlan(t, fleet, job, r.Plan, 0)
}

func predictionOfPlan(t reporter, fleet model.Fleet, job model.Job, plan model.Plan, readings int) Prediction {
	t.Helper()
	p, err := Predict(fleet, job, plan, PredictOptions{Readings: readings})
	if err != nil {
		t.Fatalf("Predict: %v", err)
	}
	return p
}

// bestOnAGrid returns the lowest predicted mean of the feasible plans whose shares are multiples of 1/steps.
func bestOnAGrid(t reporter, fleet model.Fleet, job model.Job, steps int) float64 {
	problem, devices := NewProblem("", fleet, job, Params{}), fleet.Names()
	shares, best := model.Shares{"in": job.Operators[0].At}, math.Inf(1)
	var place func(i, u, left int)
	place = func(i, u, left int) {
		switch {
		case i == len(job.Operators):
			plan := model.Plan{Shares: shares}
			if len(problem.Violations(shares)) == 0 && predictionOfPlan(t, fleet, job, plan, 100).Mean < 1.1*best {
				best = min(best, predictionOfPlan(t, fleet, job, plan, 0).Mean)
			}
		case left == 0:
			place(i+1, 0, steps)
		case u < len(devices):
			name := job.Operators[i].Name
			if shares[name] == nil {
				shares[name] = on{}
			}
			for n := left; n > 0; n-- {
				shares[name][devices[u]] = float64(n) / float64(steps)
				place(i, u+1, left-n)
			}
			delete(shares[name], devices[u])
			place(i, u+1, left)
		}
	}
	place(1, 0, steps)
	return best
}

func TestTuneAgainstBruteForce(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for seed := range uint64(2) {
		fleet, job := tightSetting(seed, 3, 2)
		best := bestOnAGrid(t, fleet, job, 4)
		if _, got := mustTune(t, fleet, job, TuneOptions{Effort: 0.2}); math.IsInf(best, 1) || got.Mean > 1.05*best {
			t.Errorf("seed %d: the mean is %.1f ms, and the best on a grid %.1f", seed, got.Mean, best)
		}
	}
}

func TestTuneKeepsItsPromises(t *testing.T) {
	if testing.Short() {
		t.Skip("takes some seconds")
	}
	rapid.Check(t, func(t *rapid.T) {
		fleet, job := tightSetting(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 6).Draw(t, "devices"),
			rapid.IntRange(0, 3).Draw(t, "movable"))
		last := &job.Operators[len(job.Operators)-1]
		last.Memory = model.Bytes(rapid.IntRange(0, 700).Draw(t, "MiB")) * model.MiB
		if len(fleet.Devices) > 3 && !last.IsSource() && rapid.Bool().Draw(t, "confined") {
			last.Allowed, last.Deliver = fleet.Names()[1:], "d0"
		}
		if rapid.Bool().Draw(t, "checks") {
			job.Quality = model.Quality{
				Checks: []string{"completeness"}, Work: millis(rapid.Float64Range(0, 4).Draw(t, "check ms")), Beta: rapid.Float64Range(0,
					2).Draw(t, "beta"),
				Share: rapid.Ptr(rapid.Float64Range(0, 0.4), true).Draw(t, "share"),
			}
		}
		problem := NewProblem("", fleet, job, Params{})
		rival, err := PlaceJob(context.Background(), fleet, job, "equality", TuneOptions{})
		if err != nil {
			t.Skip(err)
		}
		tuned, got := mustTune(t, fleet, job, TuneOptions{Effort: testEffort})
		if broken := problem.Violations(tuned.Shares); len(broken) > 0 {
			t.Fatalf("the plan is not feasible: %q", broken)
		}
		scored, beta := mustScore(t, problem, tuned.Shares), job.Quality.Beta
		wantNear(t, "model latency", tuned.Latency, scored.Latency)
		wantNear(t, "DQ", tuned.DQ, tuned.Checked["in"]["d0"])
		wantNear(t, "F", tuned.F, tuned.Latency/(1+beta*tuned.DQ))
		if fixed := job.Quality.Share != nil; tuned.DQ > scored.DQ+tolerance || fixed && tuned.DQ != scored.DQ {
			t.Errorf("it checks %v, where %v fits or is fixed", tuned.DQ, scored.DQ)
		}
		want := predictionOfPlan(t, fleet, job, rival.Plan, 0)
		if even, err := PlaceJob(context.Background(), fleet, job, "equal-split", TuneOptions{}); err == nil {
			if p := predictionOfPlan(t, fleet, job, even.Plan, 0); p.Mean/(1+beta*even.DQ) < want.Mean/(1+beta*rival.DQ) {
				rival, want = even, p
			}
		}
		slack := 1.0
		if got.WAN < want.WAN { // A near tie goes to less traffic between sites.
			slack = medianSlack
		}
		if got.Mean/(1+beta*tuned.DQ) > slack*want.Mean/(1+beta*rival.DQ) || tuned.DQ <= rival.DQ && got.P50 > medianSlack*want.P50 {
			t.Errorf("mean %v and median %v at DQ %v; the better baseline has %v and %v at %v", got.Mean,
				got.P50, tuned.DQ, want.Mean, want.P50, rival.DQ)
		}
	})
}

func TestTuneCountsTheWayToTheDeliverDevice(t *testing.T) {
	job := chainFromD0(model.Operator{Name: "out", Allowed: []string{"d1", "d2"}, Deliver: "d3"})
	r, _ := mustTune(t, fleetOnALine(0, -5, 20, 40), job, TuneOptions{Effort: testEffort})
	wantShares(t, "out", r.Shares["out"], on{"d2": 1})
}

func TestTuneSpreadsWhatOneThreadOrLinkCannotCarry(t *testing.T) {
	blocked := chainFromD0(model.Operator{Name: "out", Wait: 30 * time.Millisecond}) // 1.5 threads
	bulky := chainFromD0(model.Operator{Name: "out", Allowed: []string{"d1", "d2"}})
	bulky.Operators[0].Size = 10_000 // 4 Mbit/s
	fleet := fleetOnALine(0, 5, 50)
	fleet.Links[0][1].Bandwidth, fleet.Links[0][2].Bandwidth = 3e6, 3e6
	for name, job := range map[string]model.Job{"thread": blocked, "link": bulky} {
		if r, p := mustTune(t, fleet, job, TuneOptions{Effort: 0.1}); len(p.Saturated) > 0 || p.Load > 0.97 {
			t.Errorf("%s: %v has a load of %.2f", name, r.Shares["out"], p.Load)
		}
	}
}

func TestTuneReturnsTheLeastOverloadedPlan(t *testing.T) {
	job, fleet := chainFromD0(model.Operator{Name: "out", Allowed: []string{"d1", "d2"}}), fleetOnALine(0, 5, 10)
	job.Operators[0].Size = 7200 // 3 Mbit/s with its framing, over two links of 1
	fleet.Links[0][1].Bandwidth, fleet.Links[0][2].Bandwidth = 1e6, 1e6
	if r, p := mustTune(t, fleet, job, TuneOptions{Effort: 0.1}); len(p.Saturated) == 0 || p.Load > 1.6 {
		t.Errorf("%v has a load of %.2f, want about 1.5", r.Shares["out"], p.Load)
	}
}

func TestTuneMinimisesThePercentileThatIsRequired(t *testing.T) {
	slowtest.SkipUnderRace(t)
	// Most of "out" fits at the sensors and the rest goes far, or all of it goes half as far and more.
	fleet := fleetOnALine(0, 100, -60)
	fleet.Devices[0].Memory, fleet.Devices[2].Memory = 456*model.MiB, 2*model.GiB
	fleet.Devices[1].Memory = 2 * model.GiB
	job := chainFromD0(model.Operator{Name: "out", Memory: 200 * model.MiB}, model.Operator{Name: "end", Memory: 50 * model.MiB})
	fleet.Links[0][2].Loss = 0.05 // the nearer one has the longer tail

	_, median := mustTune(t, fleet, job, TuneOptions{Effort: 0.1, Require: model.Requirements{P50: new(time.Second)}})
	_, tail := mustTune(t, fleet, job, TuneOptions{Effort: 0.1, Require: model.Requirements{P50: new(time.Second), P99: new(time.Second)}})
	_, mean := mustTune(t, fleet, job, TuneOptions{Effort: 0.1})
	if median.P50 > 5 || tail.P99 > 110 || mean.P99 <= tail.P99 || mean.Mean >= tail.Mean {
		t.Errorf("for the median, p50 is %.1f; for the tail, mean and p99 are %.1f and %.1f; for the mean, %.1f and %.1f",
			median.P50, tail.Mean, tail.P99, mean.Mean, mean.P99)
	}
}

func TestTuneWeighsChecksByBeta(t *testing.T) {
	for _, c := range []struct {
		beta        float64
		required    *float64
		least, most float64
	}{{0, nil, 0, 0}, {10, nil, 1, 1}, {0, new(0.6), 0.6, 0.7}} {
		job := chainFromD0(model.Operator{Name: "out", Allowed: []string{"d1"}})
		job.Quality = model.Quality{Checks: []string{"completeness"}, Work: 5 * time.Millisecond, Beta: c.beta}
		r, _ := mustTune(t, fleetOnALine(0, 10), job, TuneOptions{Effort: 0.1, Require: model.Requirements{Quality: c.required}})
		if r.DQ < c.least || r.DQ > c.most {
			t.Errorf("at beta %v it checks %v, want %v to %v", c.beta, r.DQ, c.least, c.most)
		}
	}
}

func TestRequiredQualityCountsReadings(t *testing.T) {
	fleet, job := fleetOnALine(0, 10), chainFromD0(model.Operator{Name: "out"})
	rare := job.Operators[0]
	rare.Name, rare.Rate = "rare", rare.Rate/9
	job.Operators = append([]model.Operator{rare}, job.Operators...)
	job.Operators[2].Inputs = append(job.Operators[2].Inputs, rare.Name)
	job.Quality = model.Quality{Checks: []string{"completeness"}, Work: millis(2)}
	r, _ := mustTune(t, fleet, job, TuneOptions{Require: model.Requirements{Quality: new(0.8)}})
	if got := 0.1*r.Checked["rare"]["d0"] + 0.9*r.Checked[job.Operators[1].Name]["d0"]; got < 0.8-1e-9 {
		t.Errorf("%v checks %v of the readings", r.Checked, got)
	}
}

func TestALowerMeanDoesNotExcuseAHigherMedian(t *testing.T) {
	timedAt := func(dq float64, latencies ...float64) finalist {
		return finalist{Result: Result{DQ: dq}, predicted: Prediction{Mean: sum(latencies) / float64(len(latencies)), latencies: latencies}}
	}
	ranker, baseline := &ranker{beta: 1}, timedAt(0, 10, 10, 10, 10, 100)
	for name, c := range map[string]struct {
		plan finalist
		want bool
	}{
		"lower in both":       {timedAt(0, 9, 9, 9, 9, 90), true},
		"a higher mean":       {timedAt(0, 9, 9, 9, 9, 200), false},
		"a higher median":     {timedAt(0, 12, 12, 12, 12, 12), false},
		"paid for by quality": {timedAt(1, 12, 12, 12, 12, 12), true},
	} {
		if got := ranker.mayReplace(c.plan, baseline); got != c.want {
			t.Errorf("%s: mayReplace = %v", name, got)
		}
	}
}

func TestTuneIsTheSameForASeed(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	fleet, job := tightSetting(1, 10, 4)
	first, _ := mustTune(t, fleet, job, TuneOptions{Seed: 7, Effort: 0.05})
	if again, _ := mustTune(t, fleet, job, TuneOptions{Seed: 7, Effort: 0.05}); !reflect.DeepEqual(first, again) {
		t.Errorf("%+v, and then %+v", first, again)
	}
}

func TestTuneFails(t *testing.T) {
	fleet, job := fleetOnALine(0), chainFromD0(model.Operator{Name: "out"})
	for want, c := range map[string]struct {
		job  model.Job
		opts TuneOptions
	}{
		"cannot fit":     {job: chainFromD0(model.Operator{Name: "out", Work: time.Second})},
		"unknown device": {job: chainFromD0(model.Operator{Name: "out", Deliver: "moon"})},
		"comes before":   {job: model.Job{Operators: []model.Operator{job.Operators[1], job.Operators[0]}}},
		"percentile":     {job, TuneOptions{Percentile: 99}},
		"effort":         {job, TuneOptions{Effort: -1}},
	} {
		if _, err := Tune(t.Context(), fleet, c.job, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Tune(ended, fleet, job, TuneOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that has ended, error = %v", err)
	}
}

func TestTradeOffRisesUntilChecksDoNotFit(t *testing.T) {
	fleet, job := fleetOnALine(0, 30), chainFromD0(model.Operator{Name: "out", Work: 6 * time.Millisecond})
	if _, err := TradeOff(t.Context(), fleet, job, []float64{0}, TuneOptions{}); err == nil {
		t.Error("a job without checks has a curve")
	}
	job.Quality = model.Quality{Checks: []string{"completeness"}, Work: 18 * time.Millisecond} // 0.9 cores for all
	curve, err := TradeOff(t.Context(), fleet, job, []float64{0, 0.25, 0.75, 1}, TuneOptions{Effort: 0.1})
	if err != nil {
		t.Fatal(err)
	}
	for k, p := range curve[:3] {
		if p.Unfit != nil || p.Result.DQ != p.Share || k > 0 && p.Prediction.Mean <= curve[k-1].Prediction.Mean {
			t.Errorf("at %v: DQ %v, mean %.1f ms, %v", p.Share, p.Result.DQ, p.Prediction.Mean, p.Unfit)
		}
	}
	if curve[0].Result.Shares["out"]["d0"] != 1 || curve[2].Result.Shares["out"]["d1"] < 0.5 {
		t.Errorf("checks do not push the operator away: %v, then %v", curve[0].Result.Shares, curve[2].Result.Shares)
	}
	if unfit := curve[3].Unfit; unfit == nil || !strings.Contains(unfit.Error(), "cannot fit") {
		t.Errorf("checking all: %v", unfit)
	}
}

// The operators do no work, so only Storm's own steps can overload a device. The rate is the highest that equal-split keeps up with.
func TestTuneKeepsUpWhereEqualSplitDoes(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	fleet, job := fleetOnALine(0, 1, 2, 3, 4, 5), chainFromD0()
	for i := range 12 {
		job.Operators = append(job.Operators, model.Operator{Name: fmt.Sprint("op", i),
			Inputs: []string{job.Operators[i].Name}, Selectivity: 1})
	}
	job.Operators[1].Selectivity = 10
	even := mustPlace(t, NewProblem("", fleet, job, Params{}), "equal-split")
	for predictionOfPlan(t, fleet, job, even.Plan, 10).Load < 0.85 {
		job.Operators[0].Rate *= 1.1
	}
	want := predictionOfPlan(t, fleet, job, even.Plan, 0)
	if r, got := mustTune(t, fleet, job, TuneOptions{Effort: 0.2}); len(want.Saturated) > 0 || !(got.Mean < 0.8*want.Mean) {
		t.Errorf("%v has a mean of %.1f ms at a load of %.2f, and equal-split %.1f ms", r.Shares, got.Mean, got.Load, want.Mean)
	}
}

func TestTuneJudgesATraceByTheFigureThatItMinimises(t *testing.T) {
	slowtest.SkipUnderRace(t)
	// The way to d1 takes 4 ms, but 300 ms for a fifth of the time. The way to d2 takes a steady 25 ms.
	fleet := fleetOnALine(0, -4, 25)
	fleet.Links[0][1].Trace = &model.DelayTrace{Period: 5 * time.Second,
		Samples: []model.DelaySample{{Delay: millis(4)}, {At: 4 * time.Second, Delay: millis(300)}}}
	job := chainFromD0(model.Operator{Name: "op", Work: millis(1), Allowed: []string{"d1", "d2"}})
	for percentile, want := range map[float64]string{0.5: "d1", 0.9: "d2", 0.99: "d2"} {
		if r, _ := mustTune(t, fleet, job, TuneOptions{Percentile: percentile}); r.Shares["op"][want] != 1 {
			t.Errorf("for the percentile %v, op is on %v, want %s", percentile, r.Shares["op"], want)
		}
	}
}

// The work fits the small device beside the sensors, but there a heartbeat pauses one reading in twenty.
func TestAHighPercentileAvoidsTheHeartbeatsOfASmallDevice(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	fleet, job := fleetOnALine(0, 3), chainFromD0(model.Operator{Name: "out", Work: millis(1.5)})
	fleet.Devices[0].CPU = 0.2
	_, mean := mustTune(t, fleet, job, TuneOptions{Effort: 0.1})
	if _, tail := mustTune(t, fleet, job, TuneOptions{Effort: 0.1, Percentile: 0.99}); tail.P99 > 0.9*mean.P99 {
		t.Errorf("the p99 is %.1f ms, and %.1f under the plan for the mean", tail.P99, mean.P99)
	}
}
