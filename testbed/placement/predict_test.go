package placement

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
)

// farSensor has a sensor 100 ms from every other device, and an operator that is too much for the tiny one.
const farSensor = `
network: {delay: 1ms, links: [{between: [a, [b, c, d, "Küche $1"]], delay: 100ms}]}
operators:
  - {name: in, at: a, rate: 50/s}
  - {name: out, inputs: [in], work: 6ms, parallelism: 1, single: false}
run: {placements: [one-worker, resource-aware, "on:b", "on:Küche $1"]}
`

func TestPredictTrialFollowsTheObservedShares(t *testing.T) {
	s := parse(t, farSensor)
	trial := record.Trial{Instances: map[string]map[string]int{"in": {"a": 1}, "out": {"a": 1, "b": 1}}}
	if _, err := PredictTrial(s, true, trial, planner.PredictOptions{}); err == nil {
		t.Error("a trial that has no plan was predicted")
	}
	trial.Plan = model.Plan{Shares: record.SharesOf(trial.Instances)}
	for away, least := range map[int]record.Figure{10: 6, 90: 106} {
		trial.Tuples = map[string]map[string]int{"in": {"a": 100}, "out": {"a": 100 - away, "b": away}}
		p := PredictOn(record.Machine{Cores: 2}, s, true, trial)
		if p == nil || len(p.Curve) == 0 {
			t.Fatalf("prediction = %+v, want one with a curve", p)
		}
		between(t, "the median", p.P50, least, least+25)
		between(t, "the p99", p.P99, 106, 150)
	}
}

func BenchmarkPredictDraws(b *testing.B) {
	s, err := scenario.Load("diamond")
	if err != nil {
		b.Fatal(err)
	}
	for _, placement := range []string{"default", "one-worker", "resource-aware"} {
		b.Run(placement, func(b *testing.B) {
			for b.Loop() {
				if _, err := stormSchedulers[placement].PredictDraws(s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestADrawThatNeedsABlockedLinkNeverRuns(t *testing.T) {
	s := parse(t, strings.Replace(farSensor, "work: 6ms, ", "", 1))
	s.Fleet.Links[s.Fleet.Index("a")][s.Fleet.Index("b")].Blocked = true
	draws, err := stormSchedulers["one-worker"].PredictDraws(s)
	if err != nil {
		t.Fatal(err)
	}
	between(t, "draws with the worker on b, of five devices", draws.Saturated, 10, 30)
	if draws.High.Finite() || !draws.P50.Finite() || draws.Blocked != draws.Saturated {
		t.Errorf("draws = %+v, want only the worst infinite, and all of those blocked", draws)
	}

	s.Job.Operators[1].Work = 6 * time.Millisecond // too much for the tiny device
	both, err := stormSchedulers["one-worker"].PredictDraws(s)
	if err != nil {
		t.Fatal(err)
	}
	between(t, "draws that only cannot keep up", both.Saturated-both.Blocked, 10, 30)
	mentions(t, "the failures", both.Failures(), fmt.Sprintf("%d need a blocked link, and %d cannot keep up", draws.Blocked, both.Saturated-draws.Blocked))
}

func TestATopologysOwnSpoutStaysInEveryDraw(t *testing.T) {
	s := parse(t, strings.Replace(farSensor, "work: 6ms, ", "", 1))
	spout := &s.Job.Operators[0]
	spout.Imported, spout.Own, spout.Parallelism = true, true, 2
	for _, placement := range []string{"default", "one-worker", "resource-aware"} {
		got, err := stormSchedulers[placement].Model(s)([]string{"b", "c", "d", "a", tiny})
		if err != nil || !maps.Equal(got.Instances["in"], map[string]int{"a": 2}) {
			t.Errorf("%s assigns %v, %v", placement, got, err)
		}
		if want, fixed := map[string]string{"default": "d", "one-worker": "b"}[placement]; fixed && got.Instances["out"][want] != 1 {
			t.Errorf("%s puts out on %v, want it on %s, as if the spout had not moved", placement, got.Instances["out"], want)
		}
		if draws, err := stormSchedulers[placement].PredictDraws(s); err != nil || !draws.P50.Finite() {
			t.Errorf("%s has the draws %+v, %v", placement, draws, err)
		}
	}
}

func TestPredictionsCoverTheWholeOfATrace(t *testing.T) {
	slowtest.SkipUnderRace(t)
	s := parse(t, farSensor)
	s.Fleet.Links[s.Fleet.Index("a")][s.Fleet.Index("b")].Trace = &model.DelayTrace{
		Period: time.Hour, Samples: []model.DelaySample{{Delay: 30 * time.Millisecond}, {At: s.Run.Duration, Delay: 100 * time.Millisecond}},
	}
	p, err := PredictTrial(s, false, record.Trial{Plan: model.Plan{Shares: model.Shares{"in": {"a": 1}, "out": {"b": 1}}}}, planner.PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	between(t, "the median", p.P50, 106, 130)
}

func TestAckersTakeTheirTurnInEveryDraw(t *testing.T) {
	s := parse(t, strings.Replace(farSensor, "work: 6ms, ", "", 1)+"acking: true\n")
	order := []string{"b", "c", "d", "a", tiny}
	for placement, want := range map[string]int{"default": len(order), "one-worker": 1, "resource-aware": 1} {
		got, err := stormSchedulers[placement].Model(s)(order)
		if err != nil || len(got.Ackers) != want || len(got.Instances) != len(s.Job.Operators) {
			t.Errorf("%s assigns %+v, %v; want ackers on %d devices", placement, got, err, want)
		}
	}
	s.Job.Ackers = 2
	if got, _ := stormSchedulers["default"].Model(s)(order); got.Instances["in"]["d"] != 1 {
		t.Errorf("default assigns %+v, want the spout on the device after those of the two ackers", got)
	}
}

func TestALargeFleetIsPredictedOverFewerDraws(t *testing.T) {
	t.Parallel()
	s := parseWhole(t, `
devices: [{name: gw, count: 400, cpu: 1, memory: 1GiB}]
operators: [{name: in, at: gw-1, rate: 10/s}, {name: out, inputs: [in]}]`)
	draws, err := stormSchedulers["default"].PredictDraws(s)
	if err != nil || draws.Of != 50 || !draws.P50.Finite() {
		t.Errorf("%d draws with a median of %v ms: %v", draws.Of, draws.P50, err)
	}
}
