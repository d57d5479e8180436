package planner

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

func predictionWith(t *testing.T, fleet model.Fleet, job model.Job, plan model.Plan, opts PredictOptions) Prediction {
	t.Helper()
	p, err := Predict(fleet, job, plan, opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantDoubt(t *testing.T, p Prediction, want string) {
	t.Helper()
	if got := strings.Join(p.Doubts, "; "); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("doubts = %q, want %q", got, want)
	}
}

// A tuple of 10 kB takes 21 ms at 4 Mbit/s, with its framing, and one packet of it 3 ms.
func TestLinksShareUplinksAndDownlinks(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*model.Fleet, *model.Job, *model.Plan)
		least  float64
	}{
		"an uplink":  {func(f *model.Fleet, _ *model.Job, _ *model.Plan) { f.Devices[0].Uplink = 4e6 }, 40 + 21},
		"a downlink": {func(f *model.Fleet, _ *model.Job, _ *model.Plan) { f.Devices[1].Downlink = 4e6 }, 40 + 21},
		"each has one direction": {func(f *model.Fleet, _ *model.Job, _ *model.Plan) {
			f.Devices[0].Downlink, f.Devices[2].Uplink = 4e6, 4e6
		}, 40},
		"packets are in all three queues at once": {func(f *model.Fleet, _ *model.Job, _ *model.Plan) {
			f.Devices[0].Uplink, f.Links[0][1].Bandwidth, f.Devices[1].Downlink = 4e6, 4e6, 4e6
		}, 40 + 21 + 3 + 3},
		"two links from one device": {func(f *model.Fleet, j *model.Job, _ *model.Plan) {
			f.Devices[0].Uplink, j.Operators[2].Inputs = 4e6, []string{"in"}
		}, 20 + 2*21 - 2},
		"two links to one device": {func(f *model.Fleet, j *model.Job, p *model.Plan) {
			j.Operators[2].Inputs, p.Shares["end"] = []string{"in"}, on{"a": 1}
			j.Operators = append(j.Operators, model.Operator{Name: "end", Inputs: []string{"mid", "out"}, Selectivity: 1})
			f.Devices[0].Downlink = 4e6
		}, 40 + 2*21 - 1},
	} {
		fleet, job, plan := threeStops()
		job.Operators[0].Size = 10_000
		c.change(&fleet, &job, &plan)
		wantWithin(t, name, predictionOfPlan(t, fleet, job, plan, 500).P50, c.least+1, 2*hopAtMost+1)
	}
}

func TestAnUplinkSaturatesByTheSumOfItsLinks(t *testing.T) {
	fleet, job, plan := threeStops()
	job.Operators[0].Size, job.Operators[2].Inputs = 10_000, []string{"in"} // 1.67 Mbit/s to each
	fleet.Devices[0].Uplink, fleet.Devices[1].Downlink = 3e6, 1.6e6
	got := strings.Join(predictionOfPlan(t, fleet, job, plan, 0).Saturated, "; ")
	if want := "the uplink of a needs 111% of its bandwidth; the downlink of b needs 104% of its bandwidth"; got != want {
		t.Errorf("saturated = %q, want %q", got, want)
	}
	fleet.Devices[0].Uplink, fleet.Devices[1].Downlink, fleet.Devices[2].Uplink = 0, 0, 64e3
	wantDoubt(t, predictionOfPlan(t, fleet, job, plan, 100), "the uplink of c may be 91% full")
}

func TestPredictRefusesABlockedPair(t *testing.T) {
	for want, change := range map[string]func(*model.Job, model.Shares){
		"":                                     func(*model.Job, model.Shares) {},
		"in on a cannot reach mid on c":        func(_ *model.Job, s model.Shares) { s["mid"] = on{"b": 0.9, "c": 0.1} },
		"the sensor on a cannot reach in on c": func(_ *model.Job, s model.Shares) { s["in"] = on{"c": 1} },
		"out on c cannot reach the receiver of its results on a": func(j *model.Job, _ model.Shares) { j.Operators[2].Deliver = "a" },
	} {
		fleet, job, plan := threeStops()
		fleet.Links[0][2].Blocked = true
		change(&job, plan.Shares)
		_, err := Predict(fleet, job, plan, PredictOptions{Readings: 10})
		if errors.Is(err, ErrBlocked) != (want != "") || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}

	// Storm's shuffle would keep every tuple on a, but its worker connects all the same.
	fleet, job, _ := threeStops()
	fleet.Links[0][2].Blocked = true
	a := Assignment{Instances: map[string]map[string]int{"in": {"a": 1}, "mid": {"a": 1, "c": 1}, "out": {"b": 1}}}
	if _, err := PredictAssignment(fleet, job, a, PredictOptions{}); !errors.Is(err, ErrBlocked) {
		t.Errorf("error = %v, want %v", err, ErrBlocked)
	}
}

func TestPredictReplaysWhatATrialSeesOfATrace(t *testing.T) {
	fleet, job, plan := threeStops()
	fleet.Links[0][1].Trace = &model.DelayTrace{Period: 40 * time.Second, Samples: []model.DelaySample{
		{Delay: 10 * time.Millisecond}, {At: 7 * time.Second, Delay: 30 * time.Millisecond}, {At: 10 * time.Second,
			Delay: 50 * time.Millisecond},
	}}
	for duration, mean := range map[time.Duration]float64{5 * time.Second: 10, 10 * time.Second: 16,
		20 * time.Second: 33, 0: 41.5, 50 * time.Second: 36.4} {
		p := predictionWith(t, fleet, job, plan, PredictOptions{Duration: duration})
		wantWithin(t, "the mean over "+duration.String(), p.Mean, 21+mean, 2*hopAtMost)
		wantDoubt(t, p, "")
	}
	wantDoubt(t, predictionWith(t, fleet, job, plan, PredictOptions{Duration: time.Hour, Readings: 100}), "traces are long")

	// What sets out in the second after a spike of 1 s waits for it: a tenth of the readings, by up to all of it.
	fleet.Links[0][1].Trace = &model.DelayTrace{Period: 10 * time.Second, Samples: []model.DelaySample{
		{}, {At: 2 * time.Second, Delay: time.Second}, {At: 2100 * time.Millisecond},
	}}
	wantWithin(t, "the 94th percentile", predictionWith(t, fleet, job, plan, PredictOptions{}).Percentile(0.94), 450, 50)
	wantDoubt(t, predictionWith(t, fleet, job, plan, PredictOptions{}), "a delay that jumps")
}

// A link is slow for 30% of the time. Bursts meet that as often, even if their period is the trace's.
func TestBurstsMeetEveryPartOfATrace(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for _, every := range []time.Duration{5 * time.Second, 20 * time.Second, 40 * time.Second} {
		fleet, job, plan := threeStops()
		fleet.Links[0][1].Trace = &model.DelayTrace{Period: 20 * time.Second, Samples: []model.DelaySample{
			{}, {At: 12 * time.Second, Delay: 800 * time.Millisecond}, {At: 18 * time.Second},
		}}
		job.Operators[0].Feed = model.Feed{Arrivals: model.BurstArrivals, Burst: model.Burst{Every: every, Lasts: time.Second}}
		p := predictionOfPlan(t, fleet, job, plan, 0)
		wantWithin(t, "the 60th percentile, every "+every.String(), p.Percentile(0.6), 21, 10)
		wantWithin(t, "the 75th percentile, every "+every.String(), p.Percentile(0.75), 821, 10)
	}
}

// The mean wait of an M/D/1 queue is ρ/(2(1-ρ)) service times, and a batch is one customer.
func TestPoissonArrivalsQueueAsMD1(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for batch, want := range map[int]float64{1: 30*0.75 + 30, 4: 120*0.75 + 75} {
		fleet, job, plan := threeStops()
		job.Operators[0].Feed.Arrivals, job.Operators[0].Batch = model.PoissonArrivals, batch
		job.Operators[1].Wait = 30 * time.Millisecond // ρ = 0.6
		wantWithin(t, "the mean", predictionOfPlan(t, fleet, job, plan, 40_000).Mean-42, 0.95*want, 0.1*want)
	}
}

// Of n readings that come g apart and take s each, the i-th is through after s + i(s-g).
func TestBurstsThatClearAreNoOverload(t *testing.T) {
	gaps := []time.Duration{4505 * time.Millisecond}
	for range 99 {
		gaps = append(gaps, 5*time.Millisecond)
	}
	for _, feed := range []model.Feed{
		{Arrivals: model.BurstArrivals, Burst: model.Burst{Every: 5 * time.Second, Lasts: 500 * time.Millisecond}},
		{Arrivals: model.RecordedArrivals, Trace: &model.Trace{Gaps: gaps}},
	} {
		for _, at := range []on{{"a": 1}, {"a": 0.7, "c": 0.3}} {
			fleet, job, plan := threeStops()
			job.Operators[0].Feed, job.Operators[0].At, plan.Shares["in"] = feed, at, at
			job.Operators[1].Wait = 25 * time.Millisecond
			p := predictionOfPlan(t, fleet, job, plan, 0)
			wantWithin(t, string(feed.Arrivals)+": the mean", p.Mean, 42+25+49.5*20-20, 40)
			wantWithin(t, string(feed.Arrivals)+": the p99", p.P99, 42+25+98*20-20, 60)
			if wantDoubt(t, p, ""); math.Abs(p.Load-0.5) > 0.01 {
				t.Errorf("the load is %v, want a half", p.Load)
			}
		}
	}
}

func TestRecordedRowsAreDealtByShares(t *testing.T) {
	fleet, job, plan := threeStops()
	in := &job.Operators[0]
	in.At, in.Feed = on{"a": 0.3, "b": 0.7}, model.Feed{Arrivals: model.RecordedArrivals,
		Trace: &model.Trace{Gaps: []time.Duration{50 * time.Millisecond}}}
	plan.Shares["in"] = in.At
	p := predictionOfPlan(t, fleet, job, plan, 0)
	wantWithin(t, "the 68th percentile", p.Percentile(0.68), 20, 6)
	wantWithin(t, "the 71st percentile", p.Percentile(0.71), 40, 4)
}

func TestSensorsThatShareARecordingKeepItsOrder(t *testing.T) {
	fleet, job, plan := threeStops()
	in := &job.Operators[0]
	in.At, job.Operators[1].Wait = on{"a": 0.5, "c": 0.5}, 40*time.Millisecond
	plan.Shares["in"] = in.At
	wantWithin(t, "on their own clocks, they collide", predictionOfPlan(t, fleet, job, plan, 0).Percentile(0.95), 110, 15)
	in.Feed.Trace = &model.Trace{}
	wantWithin(t, "on one clock, they take turns", predictionOfPlan(t, fleet, job, plan, 0).Percentile(0.95), 81, 5)
}

func TestAJobWithCheckpointsNeedsLinksBetweenAllWorkers(t *testing.T) {
	fleet, job, plan := threeStops()
	fleet.Links[0][2].Blocked = true
	job.Checkpoints = true
	if err := Runnable(fleet, job, plan); !errors.Is(err, ErrBlocked) || !strings.Contains(err.Error(), "checkpoints") {
		t.Errorf("error = %v, want a blocked link for checkpoints", err)
	}

	// Without checkpoints, out is best beside its service.
	fleet.Services = []model.Service{{Name: "db", At: "c"}}
	job.Operators[2].Uses, job.Operators[2].Allowed = map[string]float64{"db": 1}, []string{"b", "c"}
	job.Operators[0].Allowed, job.Operators[1].Allowed = []string{"a"}, []string{"b"}
	for _, checkpoints := range []bool{false, true} {
		job.Checkpoints = checkpoints
		tuned, err := Tune(t.Context(), fleet, job, TuneOptions{})
		if err != nil || slices.Contains(tuned.Workers(), "c") == checkpoints {
			t.Errorf("with checkpoints %v, the workers are %v, and the error is %v", checkpoints, tuned.Workers(), err)
		}
	}
}
