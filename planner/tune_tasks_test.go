package planner

import (
	"math"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

// taskJobs returns jobs whose results do not follow from selectivities. In each, "heavy" fits no single device.
func taskJobs() map[string]model.Job {
	heavy := model.Operator{Name: "heavy", Memory: 900 * model.MiB}
	out := model.Operator{Name: "out", Deliver: "d0"}
	join := func(key string) model.Operator {
		return model.Operator{Name: "join", Task: model.Task{Kind: model.Join}, Key: []string{key}}
	}

	timed := chainFromD0(heavy, model.Operator{
		Name: "sum", Key: []string{model.SensorField}, Task: model.Task{Kind: model.Aggregate, Window: model.Window{Time: time.Second}},
	}, out)
	timed.Operators[0].Feed.Keys, timed.Operators[2].Selectivity = 20, 0.4

	meet := chainFromD0(heavy, model.Operator{Name: "light"}, join(model.ReadingField), out)
	meet.Operators[2].Inputs = []string{"in"}
	meet.Operators[3].Inputs, meet.Operators[3].Selectivity = []string{"light", "heavy"}, 0.5

	enrich := chainFromD0(heavy, model.Operator{Name: "light"}, join(model.SensorField), out)
	enrich.Operators[0].Feed.Keys, enrich.Operators[2].Inputs = 100, []string{"in"}
	enrich.Operators[3].Inputs, enrich.Operators[3].Selectivity = []string{"light", "heavy"}, 0.5

	gather := chainFromD0(model.Operator{Name: "parse", Task: model.Task{Kind: model.Parse, Split: true}},
		heavy, join(model.ReadingField), out)
	gather.Operators[1].Selectivity, gather.Operators[3].Selectivity = 5, 0.2

	return map[string]model.Job{"timed": timed, "meet": meet, "enrich": enrich, "gather": gather}
}

func TestTheEstimateFollowsWindowsAndJoins(t *testing.T) {
	slowtest.SkipUnderRace(t)
	fleet := fleetOnALine(0, 10, 100)
	for name, job := range taskJobs() {
		tuner, err := newTuner(fleet, job, TuneOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, far := range []float64{0, 0.2, 0.8} {
			shares := model.Shares{}
			for _, o := range job.Operators {
				shares[o.Name] = on{"d0": 1}
			}
			shares["heavy"] = on{"d1": 1 - far, "d2": far}
			want := predictionOfPlan(t, fleet, job, model.Plan{Shares: shares}, 0).P50
			got := tuner.judge().Median(tuner.indexed(model.Plan{Shares: shares}))
			if math.Abs(got-want) > 0.1*want+5 {
				t.Errorf("%s with %v far away: the estimate is %.1f ms, and the prediction %.1f", name, far, got, want)
			}
		}
	}
}

func TestTuneAgainstBruteForceWithWindowsAndJoins(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for name, job := range taskJobs() {
		fleet, _ := tightSetting(3, 3, 0)
		for i := range job.Operators {
			if o := &job.Operators[i]; o.Name != "heavy" && o.Name != "join" && o.Name != "sum" {
				o.Allowed = []string{"d0"}
			}
		}
		best := bestOnAGrid(t, fleet, job, 3)
		if r, got := mustTune(t, fleet, job, TuneOptions{Effort: 0.2}); math.IsInf(best, 1) || got.Mean > max(1.05*best, best+0.1) {
			t.Errorf("%s: the mean is %.1f ms with %v, and the best on a grid %.1f", name, got.Mean, r.Shares, best)
		}
	}
}

func TestTuneSparesASharedLink(t *testing.T) {
	slowtest.SkipUnderRace(t)
	// Each of two copies of the readings takes 70% of the link, so they must part beyond it.
	for _, side := range []string{"uplink", "downlink"} {
		fleet := fleetOnALine(0, 1, 2, 30)
		job := chainFromD0(model.Operator{Name: "copy"}, model.Operator{Name: "a", Allowed: []string{"d1"}},
			model.Operator{Name: "b", Allowed: []string{"d2"}})
		job.Operators[0].Size, job.Operators[3].Inputs = 1650, []string{"copy"}
		job.Operators[1].Allowed = []string{"d0", "d3"}
		if fleet.Devices[0].Uplink = 1e6; side == "downlink" { // both come to d1, and b may stay away
			fleet.Devices[0].Uplink, fleet.Devices[1].Downlink = 0, 1e6
			job.Operators[3].Allowed = []string{"d1", "d3"}
		}
		if r, p := mustTune(t, fleet, job, TuneOptions{Effort: 0.2}); len(p.Saturated) > 0 || p.Load > 0.95 {
			t.Errorf("%s: %v has a load of %.2f: %v", side, r.Shares, p.Load, p.Saturated)
		}
	}
}
