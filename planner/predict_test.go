package planner

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

// A hop between workers adds at most this to its link's delay, in ms, on a device with CPU to spare.
const hopAtMost = 1.6

// threeStops has the devices a, b and c, 20 ms apart, and a job that runs on them in turn.
func threeStops() (model.Fleet, model.Job, model.Plan) {
	link := model.Link{Delay: 20 * time.Millisecond}
	return model.Fleet{
			Devices: []model.Device{{Name: "a", CPU: 1}, {Name: "b", CPU: 1}, {Name: "c", CPU: 1}},
			Links:   [][]model.Link{{{}, link, link}, {link, {}, link}, {link, link, {}}},
		}, model.Job{Operators: []model.Operator{
			{Name: "in", At: on{"a": 1}, Rate: 20, Batch: 1, Size: 100, Selectivity: 1},
			{Name: "mid", Inputs: []string{"in"}, Selectivity: 1},
			{Name: "out", Inputs: []string{"mid"}, Selectivity: 1},
		}}, model.Plan{Shares: model.Shares{"in": {"a": 1}, "mid": {"b": 1}, "out": {"c": 1}}}
}

func wantWithin(t *testing.T, what string, got, least, slack float64) {
	t.Helper()
	if !(got >= least && got <= least+slack) {
		t.Errorf("%s = %.2f, want %.2f and at most %.2f more", what, got, least, slack)
	}
}

func TestPredictAddsUpAPath(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		change       func(*model.Fleet, *model.Job, *model.Plan)
		least, slack float64 // of the median, beside that of the hops
	}{
		"links":    {func(*model.Fleet, *model.Job, *model.Plan) {}, 40, 0},
		"work":     {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { j.Operators[1].Work = 5 * ms }, 45, 0},
		"wait":     {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { j.Operators[1].Wait = 30 * ms }, 70, 0},
		"delivery": {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { j.Operators[2].Deliver = "a" }, 60, 1},
		"a slow core stretches work, and not waiting": {func(f *model.Fleet, j *model.Job, _ *model.Plan) {
			f.Devices[1].CPU, f.Devices[1].Speed, j.Operators[1].Work, j.Operators[1].Wait = 4, 0.25, 2*ms, 5*ms
		}, 53, 0},
		// 20 ms of work take ten quotas of 2 ms, less Storm's own use. The first is there at once.
		"a cap": {func(f *model.Fleet, j *model.Job, _ *model.Plan) {
			f.Devices[1].CPU, j.Operators[1].Work, j.Operators[0].Rate = 0.2, 20*ms, 2
		}, 40 + 90, 30},
		"bandwidth": {func(f *model.Fleet, j *model.Job, _ *model.Plan) {
			f.Links[0][1].Bandwidth, j.Operators[0].Size = 4e6, 10_000
		}, 60, 1.5},
		"half a batch waits for the link": {func(f *model.Fleet, j *model.Job, _ *model.Plan) {
			f.Links[0][1].Bandwidth, j.Operators[0].Size, j.Operators[0].Batch = 8e6, 10_000, 9
		}, 90, 3},
		"checks": {func(_ *model.Fleet, j *model.Job, p *model.Plan) {
			j.Quality.Work, p.Checked = 4*ms, model.Shares{"in": {"a": 0.8}}
		}, 44, 0},
		"a spout away from its sensor": {func(_ *model.Fleet, _ *model.Job, p *model.Plan) { p.Shares["in"] = on{"c": 1} }, 60, 1},
		"the last of a reading's results": {func(_ *model.Fleet, j *model.Job, p *model.Plan) {
			j.Operators[1].Selectivity, p.Shares["out"] = 10, on{"b": 0.7, "c": 0.3}
		}, 40, 1},
		"a filter shortens no path": {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { j.Operators[1].Selectivity = 0.05 }, 40, 0},
	} {
		fleet, job, plan := threeStops()
		c.change(&fleet, &job, &plan)
		wantWithin(t, name, predictionOfPlan(t, fleet, job, plan, 500).P50, c.least+1, 2*hopAtMost+c.slack)
	}
}

func TestPredictWeighsPathsByShares(t *testing.T) {
	fleet, job, plan := threeStops()
	plan.Shares["mid"] = on{"c": 0.8, "b": 0.2} // one link or two
	p := predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "75th percentile", p.Percentile(0.75), 20, 4)
	wantWithin(t, "81st percentile", p.Percentile(0.81), 40, 4)
	wantWithin(t, "mean", p.Mean, 24, 3)
	// 24 tuples a second cross a link, with about 170 bytes of framing and acknowledgement each.
	wantWithin(t, "bytes a tuple", float64(p.Traffic)/8/24, 210, 60)
}

func TestPredictSpreadsJitterAndLoss(t *testing.T) {
	fleet, job, plan := threeStops()
	fleet.Links[0][1].Jitter = 10 * time.Millisecond
	p := predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "from the first to the third quartile", p.Percentile(0.75)-p.Percentile(0.25), 9, 2)

	fleet.Links[0][1] = model.Link{Delay: 20 * time.Millisecond, Loss: 0.03}
	p = predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "median", p.P50, 41, 2*hopAtMost)
	wantWithin(t, "p99, with the next reading and a round trip", p.P99, 40+50+40, 30)
	if len(p.Doubts) != 1 || !strings.Contains(p.Doubts[0], "from a to b loses packets") {
		t.Errorf("doubts = %q", p.Doubts)
	}
}

func TestPredictNamesWhatSaturates(t *testing.T) {
	for want, change := range map[string]func(*model.Fleet, *model.Operator){
		"device b needs 2": func(f *model.Fleet, o *model.Operator) {
			f.Devices[1].CPU,
				o.Work = 0.2, 20*time.Millisecond
		},
		"device b needs 132% of its memory": func(f *model.Fleet, o *model.Operator) {
			f.Devices[1].Memory,
				o.Memory = 400*model.MiB, 300*model.MiB
		},
		"mid on b needs 120% of its one":      func(_ *model.Fleet, o *model.Operator) { o.Wait = 60 * time.Millisecond },
		"the link from b to c needs 269% of ": func(f *model.Fleet, _ *model.Operator) { f.Links[1][2].Bandwidth = 10_000 },
		"the link from a to b lets nothing":   func(f *model.Fleet, _ *model.Operator) { f.Links[0][1].Loss = 1 },
	} {
		fleet, job, plan := threeStops()
		change(&fleet, &job.Operators[1])
		p := predictionOfPlan(t, fleet, job, plan, 0)
		if len(p.Saturated) != 1 || !strings.HasPrefix(p.Saturated[0], want) || p.Load < 1 || !math.IsInf(min(p.Mean, p.P50, p.P99), 1) {
			t.Errorf("got %+v, want %q and no latency", p, want)
		}
	}
}

func TestStormsShuffleKeepsTuplesOnTheirDevice(t *testing.T) {
	fleet, job, _ := threeStops()
	a := Assignment{Instances: map[string]map[string]int{"in": {"a": 1}, "mid": {"b": 1, "c": 1}, "out": {"b": 2, "c": 1}}}
	p, err := PredictAssignment(fleet, job, a, PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantWithin(t, "95th percentile", p.Percentile(0.95), 20, 4)

	// Of the half that reaches b, 30 points were seen to go on to c.
	a.Observed = model.Shares{"in": {"a": 1}, "mid": {"b": 0.5, "c": 0.5}, "out": {"b": 0.2, "c": 0.8}}
	if p, err = PredictAssignment(fleet, job, a, PredictOptions{}); err != nil {
		t.Fatal(err)
	}
	wantWithin(t, "65th percentile", p.Percentile(0.65), 20, 4)
	wantWithin(t, "75th percentile", p.Percentile(0.75), 40, 4)
}

func TestDevicesThatShareAHostsCoreSlowEachOther(t *testing.T) {
	fleet, job, plan := threeStops()
	job.Operators[1].Work, job.Operators[2].Work = 15*time.Millisecond, 15*time.Millisecond
	median := func(cores int) float64 {
		p, err := Predict(fleet, job, plan, PredictOptions{HostCores: cores})
		if err != nil {
			t.Fatal(err)
		}
		return p.P50
	}
	wantWithin(t, "on cores of their own", median(0), 71, 2*hopAtMost)
	wantWithin(t, "on three cores", median(3), 71, 2*hopAtMost)
	wantWithin(t, "on one", median(1), 76, 30)
}

func TestUnusedDevicesSlowNobody(t *testing.T) {
	fleet, job, plan := threeStops()
	job.Operators[1].Work, job.Operators[2].Work = 15*time.Millisecond, 15*time.Millisecond
	median := func() float64 {
		p, err := Predict(fleet, job, plan, PredictOptions{HostCores: 2})
		if err != nil {
			t.Fatal(err)
		}
		return p.P50
	}
	want := median()
	for i := range 400 {
		fleet.Devices = append(fleet.Devices, model.Device{Name: fmt.Sprint("spare-", i), CPU: 1})
		fleet.Links = append(fleet.Links, nil)
	}
	for u, row := range fleet.Links {
		fleet.Links[u] = append(row, make([]model.Link, len(fleet.Devices)-len(row))...)
	}
	if got := median(); math.Abs(got-want) > 0.2 {
		t.Errorf("the median is %.1f ms beside 400 unused devices, and %.1f ms without them", got, want)
	}
}

func TestOverheadScalesStormsCostsAndNotTheWork(t *testing.T) {
	fleet, job, plan := threeStops()
	job.Operators[1].Work = 5 * time.Millisecond // 0.1 core
	beyondWork := func(overhead float64) float64 {
		p, err := Predict(fleet, job, plan, PredictOptions{Overhead: overhead})
		if err != nil {
			t.Fatal(err)
		}
		const heartbeats = 0.016 // cores, whatever the overhead
		return p.Cores["b"] - 0.1 - heartbeats
	}
	wantWithin(t, "half against the whole", beyondWork(0.5)/beyondWork(0), 0.48, 0.04)
}

func TestPredictSeesSensorsInEveryPhase(t *testing.T) {
	fleet, job, plan := threeStops()
	in := &job.Operators[0]
	in.At, in.Rate, in.Batch, job.Operators[1].Work = on{"a": 0.5, "c": 0.5}, 100, 100, 5*time.Millisecond
	plan.Shares["in"] = in.At
	// A batch takes 500 ms, and comes every 2 s from each: they overlap half of the time.
	p := predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "median", p.P50, 320, 130)
	wantWithin(t, "p99", p.P99, 750, 300)
}

func TestPredictVoicesItsDoubts(t *testing.T) {
	for want, change := range map[string]func(*model.Fleet, *model.Operator){
		"device b uses 9":            func(f *model.Fleet, o *model.Operator) { f.Devices[1].CPU, o.Work = 0.5, 22*time.Millisecond },
		"mid on b needs 96% of":      func(_ *model.Fleet, o *model.Operator) { o.Wait = 48 * time.Millisecond },
		"the link from a to b loses": func(f *model.Fleet, _ *model.Operator) { f.Links[1][0].Loss = 0.5 },
		"only ":                      func(_ *model.Fleet, o *model.Operator) { o.Selectivity = 0.001 },
	} {
		fleet, job, plan := threeStops()
		change(&fleet, &job.Operators[1])
		if p := predictionOfPlan(t, fleet, job, plan, 200); len(p.Doubts) != 1 || !strings.HasPrefix(p.Doubts[0], want) {
			t.Errorf("doubts = %q, want %q", p.Doubts, want)
		}
	}
}

func TestPredictRefuses(t *testing.T) {
	for want, change := range map[string]func(*model.Fleet, *model.Job, model.Shares){
		`unknown operator "x"`: func(_ *model.Fleet, _ *model.Job, s model.Shares) { s["x"] = on{"a": 1} },
		`unknown device "x"`:   func(_ *model.Fleet, _ *model.Job, s model.Shares) { s["mid"] = on{"x": 1} },
		"runs nowhere":         func(_ *model.Fleet, _ *model.Job, s model.Shares) { delete(s, "mid") },
		"sum to 0.5":           func(_ *model.Fleet, _ *model.Job, s model.Shares) { s["mid"] = on{"a": 0.5} },
		"from 0 to 1":          func(_ *model.Fleet, _ *model.Job, s model.Shares) { s["mid"] = on{"a": 2, "b": -1} },
		"3 rows":               func(f *model.Fleet, _ *model.Job, _ model.Shares) { f.Links = nil },
		"after all":            func(_ *model.Fleet, j *model.Job, _ model.Shares) { j.Operators[1].Inputs = []string{"out"} },
		"needs a rate":         func(_ *model.Fleet, j *model.Job, _ model.Shares) { j.Operators[0].Rate = 0 },
	} {
		fleet, job, plan := threeStops()
		change(&fleet, &job, plan.Shares)
		if _, err := Predict(fleet, job, plan, PredictOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

// Whatever the rates and sizes, a prediction ends, repeats itself, and is no faster than the links and the work.
func TestPredictIsBoundedBelow(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		power := func(what string, low, high float64) float64 {
			return math.Pow(10, rapid.Float64Range(low, high).Draw(t, what))
		}
		fleet, job, plan := threeStops()
		in, mid := &job.Operators[0], &job.Operators[1]
		in.Rate, in.Batch, in.Size = power("rate", -4, 6), int(power("batch", 0, 4)), model.Bytes(power("size", 2, 6))
		mid.Work, mid.Selectivity = time.Duration(power("work", 3, 10)), power("selectivity", -6, 3)
		fleet.Devices[1].CPU, fleet.Devices[1].Speed = power("cpu", -1, 1), power("speed", -0.3, 0.3)

		p, err := Predict(fleet, job, plan, PredictOptions{Readings: 50})
		if errors.Is(err, ErrTooLarge) && float64(in.Batch)*max(mid.Selectivity, model.Millis(mid.Work)) > 9e5 {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if least := 40 + model.Millis(mid.Work)*fleet.Devices[1].Stretch(); p.Percentile(0) < least || p.P50 > p.P99 {
			t.Fatalf("the fastest is %v, the median %v and the p99 %v; the least possible is %v", p.Percentile(0), p.P50, p.P99, least)
		}
		if (p.Load >= 1) != (len(p.Saturated) > 0) {
			t.Fatalf("the load is %v, and saturated are %q", p.Load, p.Saturated)
		}
		if again := predictionOfPlan(t, fleet, job, plan, 50); !reflect.DeepEqual(again.latencies, p.latencies) {
			t.Fatal("a second prediction differs")
		}
	})
}
