package planner

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

var (
	bySensor  = []string{model.SensorField}
	byReading = []string{model.ReadingField}
	byType    = []string{model.SensorField, model.TypeField}
)

// timed makes an operator an aggregate of so many keys, at threeStops' rate.
func timed(o *model.Operator, window time.Duration, keys float64) {
	o.Task, o.Key, o.Selectivity = model.Task{Kind: model.Aggregate, Window: model.Window{Time: window}}, bySensor, keys/20/window.Seconds()
}

// wantSamples compares a prediction's with the readings that it asks for, which the model's own count of results sets.
func wantSamples(t *testing.T, p Prediction, want int) {
	t.Helper()
	wantWithin(t, "samples", float64(len(p.latencies)), 0.9*float64(want), 0.2*float64(want))
}

func TestGatherWaitsForTheLastPart(t *testing.T) {
	fleet, job, plan := threeStops()
	mid, out := &job.Operators[1], &job.Operators[2]
	mid.Task, mid.Selectivity = model.Task{Kind: model.Parse, Split: true}, 4
	out.Task, out.Key, out.Selectivity, out.Wait = model.Task{Kind: model.Join}, byReading, 0.25, 5*time.Millisecond
	p := predictionOfPlan(t, fleet, job, plan, 500)
	wantWithin(t, "the fastest", p.Percentile(0), 40+4*5, 2*hopAtMost)
	wantWithin(t, "the median", p.P50, 41+4*5, 2*hopAtMost)
	wantSamples(t, p, 500)
	wantDoubt(t, p, "")
}

func TestJoinsOfTwoBranches(t *testing.T) {
	// The join on a gets a reading at once, and half of them again from b, 40 ms later.
	for name, c := range map[string]struct {
		inputs, key []string
		selectivity float64
		least       float64
		doubt       string
	}{
		"meet":                      {[]string{"in", "mid"}, byReading, 0.5 / 1.5, 40, ""},
		"meet, with a hidden cause": {[]string{"in", "mid"}, byReading, 0.1, 40, "out was followed at 3"},
		"enrich the near one":       {[]string{"in", "mid"}, bySensor, 1 / 1.5, 0, ""},
		"enrich the far one":        {[]string{"mid", "in"}, bySensor, 0.5 / 1.5, 40, ""},
	} {
		t.Run(name, func(t *testing.T) {
			fleet, job, plan := threeStops()
			job.Operators[1].Selectivity, plan.Shares["out"] = 0.5, on{"a": 1}
			job.Operators[2] = model.Operator{Name: "out", Inputs: c.inputs, Key: c.key, Selectivity: c.selectivity,
				Task: model.Task{Kind: model.Join}}
			p := predictionOfPlan(t, fleet, job, plan, 1000)
			wantWithin(t, "the fastest", p.Percentile(0), c.least, 2*hopAtMost)
			wantWithin(t, "the 90th percentile", p.Percentile(0.9), c.least, 5)
			if wantDoubt(t, p, c.doubt); c.doubt == "" {
				wantSamples(t, p, 1000)
			}
		})
	}
}

func TestCountWindowsEmitInTurn(t *testing.T) {
	fleet, job, plan := threeStops()
	mid := &job.Operators[1]
	mid.Task, mid.Selectivity = model.Task{Kind: model.Aggregate, Window: model.Window{Count: 10}}, 0.1
	job.Operators[2].Wait = 400 * time.Millisecond // results 500 ms apart never queue, as random ones would
	p := predictionOfPlan(t, fleet, job, plan, 300)
	wantWithin(t, "the 95th percentile", p.Percentile(0.95), 441, 8)
	wantSamples(t, p, 300)

	// One reading completes the windows of all its parts.
	split := model.Operator{Name: "split", Inputs: []string{"in"}, Selectivity: 3, Task: model.Task{Kind: model.Parse, Split: true}}
	mid.Inputs, mid.Key, job.Operators[2].Wait, plan.Shares["split"] = []string{"split"}, byType, 100*time.Millisecond, on{"a": 1}
	job.Operators = slices.Insert(job.Operators, 1, split)
	p = predictionOfPlan(t, fleet, job, plan, 300)
	wantWithin(t, "the median of three results", p.P50, 341, 2*hopAtMost)
	wantSamples(t, p, 300)
}

func TestTimedWindowsCountFromTheirEnd(t *testing.T) {
	slowtest.SkipUnderRace(t)
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		change func(*model.Fleet, *model.Job, *model.Plan)
		least  float64
	}{
		"a tick's way and a result's": {func(*model.Fleet, *model.Job, *model.Plan) {}, 40},
		"the last of five keys":       {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { j.Operators[2].Wait = 10 * ms }, 90},
		"a tick does no work": {func(_ *model.Fleet, j *model.Job, _ *model.Plan) {
			j.Operators[1].Wait, j.Operators[0].Work = 4*ms, 4*ms
		}, 40},
		// 40 ms of every 50 are taken, so half of the ticks wait 15 ms or more.
		"a tick queues behind tuples": {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { j.Operators[1].Wait = 40 * ms }, 55},
		"the farthest sensor": {func(f *model.Fleet, j *model.Job, p *model.Plan) {
			j.Operators[0].At, p.Shares["in"], f.Links[2][1].Delay = on{"a": 0.9, "c": 0.1}, on{"a": 0.9, "c": 0.1}, 70*ms
		}, 90},
		"a spout away from its sensor": {func(_ *model.Fleet, _ *model.Job, p *model.Plan) { p.Shares["in"] = on{"a": 0.5, "c": 0.5} },
			60.5},
		"an instance that gets next to nothing": {func(_ *model.Fleet, j *model.Job, p *model.Plan) {
			j.Operators[1] = model.Operator{Name: "mid", Inputs: []string{"in"}, Selectivity: 1}
			timed(&j.Operators[2], time.Second, 5)
			p.Shares["mid"] = on{"a": 0.999, "b": 0.001}
		}, 40},
		"a window of windows": {func(_ *model.Fleet, j *model.Job, _ *model.Plan) { timed(&j.Operators[2], 3*time.Second, 4) }, 40},
	} {
		fleet, job, plan := threeStops()
		timed(&job.Operators[1], time.Second, 5)
		c.change(&fleet, &job, &plan)
		p := predictionOfPlan(t, fleet, job, plan, 0)
		wantWithin(t, name, p.P50, c.least+1, 2*hopAtMost)
		wantWithin(t, name+": samples", float64(len(p.latencies)), 200, 1500)
	}
}

func TestKeysThatAPlanDealsOutAreSplitExactly(t *testing.T) {
	fleet, job, plan := threeStops()
	timed(&job.Operators[1], time.Second, 4)
	job.Operators[2].Key, job.Operators[2].Wait = bySensor, 10*time.Millisecond
	plan.Shares["mid"], plan.Shares["out"] = on{"b": 0.5, "c": 0.5}, on{"b": 0.5, "c": 0.5}
	p := predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "by a hash, most often three on one device", p.P50, 21+30, hopAtMost+1)
	wantDoubt(t, p, "mid has only about 4 keys")

	keys := map[string]string{"0": "b", "1": "b", "2": "c", "3": "c"}
	plan.Keys = map[string]map[string]string{"mid": keys, "out": keys}
	p = predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "two on each", p.Percentile(0.9), 21+20, 5)
	wantDoubt(t, p, "")
}

func TestWindowsAndReadingsArePooled(t *testing.T) {
	fleet, job, plan := threeStops()
	timed(&job.Operators[1], 200*time.Millisecond, 2)
	job.Operators, plan.Shares["near"] = append(job.Operators,
		model.Operator{Name: "near", Inputs: []string{"in"}, Selectivity: 1}), on{"a": 1}
	p := predictionOfPlan(t, fleet, job, plan, 0) // 20 readings a second, and 5 windows
	wantWithin(t, "the 78th percentile", p.Percentile(0.78), 0, 4)
	wantWithin(t, "the 81st percentile", p.Percentile(0.81), 40, 4)
	wantWithin(t, "windows a second", job.WindowRate(), 5, 1e-9)

	timed(&job.Operators[1], time.Hour, 2)
	job.Operators[3].Inputs = []string{"mid"}
	wantDoubt(t, predictionOfPlan(t, fleet, job, plan, 100), "no window gave a result")
}

func TestEqualKeysKeepATupleOnItsDevice(t *testing.T) {
	for name, c := range map[string]struct {
		key     []string
		shares  on
		crosses float64
	}{
		"the same key and shares": {byReading, on{"b": 0.5, "c": 0.5}, 0},
		"other shares":            {byReading, on{"b": 0.7, "c": 0.3}, 0.2},
		"another key":             {[]string{"street"}, on{"b": 0.5, "c": 0.5}, 0.5},
	} {
		fleet, job, plan := threeStops()
		job.Operators[1].Key, job.Operators[2].Key = byReading, c.key
		plan.Shares["mid"], plan.Shares["out"] = on{"b": 0.5, "c": 0.5}, c.shares
		p := predictionOfPlan(t, fleet, job, plan, 0)
		wantWithin(t, name+": the mean", p.Mean, 20.5+20*c.crosses, 2)
		wantWithin(t, name+": tuples on links", float64(p.Traffic)/8/20/266, 1+c.crosses-0.01, 0.02)
		wantDoubt(t, p, "")
	}
}

func TestPartsHaveKeysOfTheirOwn(t *testing.T) {
	for name, c := range map[string]struct {
		key  []string
		near float64 // the share of readings that stay on a whole
	}{"by sensor": {bySensor, 0.5}, "by type": {byType, 0.125}} {
		fleet, job, plan := threeStops()
		job.Operators[1].Task, job.Operators[1].Selectivity, job.Operators[2].Key = model.Task{Kind: model.Parse, Split: true}, 3, c.key
		plan.Shares["mid"], plan.Shares["out"] = on{"a": 1}, on{"a": 0.5, "c": 0.5}
		p := predictionOfPlan(t, fleet, job, plan, 0)
		wantWithin(t, name+": just below", p.Percentile(c.near-0.03), 0, 5)
		wantWithin(t, name+": just above", p.Percentile(c.near+0.03), 20, 2)
		wantDoubt(t, p, "out has only about")
	}
}

func TestFieldsGroupingKnowsNoLocality(t *testing.T) {
	fleet, job, _ := threeStops()
	job.Operators[1].Key, job.Operators[2].Key = byReading, byReading
	a := Assignment{Instances: map[string]map[string]int{"in": {"a": 1}, "mid": {"a": 1, "b": 1}, "out": {"a": 1, "b": 1}}}
	mean := func() float64 {
		p, err := PredictAssignment(fleet, job, a, PredictOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return p.Mean
	}
	wantWithin(t, "evenly", mean(), 20*(0.5+0.5), 2.5)
	a.Observed = model.Shares{"in": {"a": 1}, "mid": {"a": 0.9, "b": 0.1}, "out": {"a": 0.9, "b": 0.1}}
	wantWithin(t, "as observed", mean(), 20*(0.1+0.18), 1.5)

	job.Operators[2].Single = true
	if _, err := PredictAssignment(fleet, job, a, PredictOptions{}); err == nil || !strings.Contains(err.Error(), "cannot be split") {
		t.Errorf("error = %v, want that out cannot be split", err)
	}
}

// Whatever the features, a prediction ends, and has samples that are no faster than the links.
func TestPredictOfRealOperatorsIsBoundedBelow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fleet, job, plan := threeStops()
		span := func(what string) time.Duration {
			return time.Duration(rapid.IntRange(1, 3000).Draw(t, what)) * time.Millisecond
		}
		job.Operators[0].Feed = model.Feed{
			Arrivals: rapid.SampledFrom([]model.Arrivals{model.SteadyArrivals, model.PoissonArrivals,
				model.BurstArrivals, model.RecordedArrivals}).Draw(t, "arrivals"),
			Burst: model.Burst{Every: span("every"),
				Lasts: time.Millisecond}, Trace: &model.Trace{Gaps: []time.Duration{0, span("gap")}},
		}
		fleet.Devices[1].Uplink, fleet.Devices[1].Downlink = 1e8, 1e8
		fleet.Links[0][1].Trace = &model.DelayTrace{Period: span("period"), Samples: []model.DelaySample{{Delay: 20 * time.Millisecond}}}
		plan.Shares["mid"] = on{"b": 0.5, "c": 0.5}
		if rapid.Bool().Draw(t, "timed") {
			timed(&job.Operators[1], span("window"), 3)
			job.Operators[1].Selectivity = max(job.Operators[1].Selectivity, 1)
		}
		p := predictionOfPlan(t, fleet, job, plan, 50)
		if least := p.Percentile(0); least < 20 || math.IsNaN(least) && len(p.Doubts) == 0 {
			t.Fatalf("the fastest is %v, with the doubts %q", least, p.Doubts)
		}
	})
}

func BenchmarkPredictWindows(b *testing.B) {
	for _, window := range []time.Duration{0, time.Second, 10 * time.Second} {
		b.Run(window.String(), func(b *testing.B) {
			fleet, job, plan := threeStops()
			if job.Operators[0].Rate = 200; window > 0 {
				timed(&job.Operators[1], window, 2)
			}
			for b.Loop() {
				predictionOfPlan(b, fleet, job, plan, 0)
			}
		})
	}
}
