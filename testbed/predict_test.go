package testbed

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

func modelAgrees(s *scenario.Scenario, trial analysis.TrialResult) bool {
	modelled, err := stockScheduler(s, trial.Placement)(trial.Draw)
	return err == nil && reflect.DeepEqual(modelled.Instances, trial.Instances) && maps.Equal(modelled.Ackers, trial.Ackers)
}

func TestStockModelAssignsAsNimbusDoes(t *testing.T) {
	for _, rest := range []string{`
operators:
  - {name: in, at: a, rate: 20/s}
  - {name: Upper, inputs: [in], parallelism: 2}
  - {name: "ü", inputs: [in]}
  - {name: end, inputs: [Upper, "ü"], parallelism: 3}
run: {placements: [default], repeats: 1, duration: 2s}`, `
operators: # more than one device holds
  - {name: in, at: a, rate: 20/s}
  - {name: left, inputs: [in], memory: 500MiB, parallelism: 2}
  - {name: right, inputs: [in], memory: 300MiB, parallelism: 1}
  - {name: end, inputs: [left, right], memory: 240MiB, parallelism: 3}
run: {placements: [resource-aware], repeats: 1, duration: 2s}`,
	} {
		s := parse(t, rest)
		summary, err := attempt(t, s, nil) // a busy host changes no assignment
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range summary.Placements {
			trial := last(r)
			if !modelAgrees(s, trial) {
				t.Errorf("%s, in the order %q: Nimbus assigned %v, and the model does not", r.Name, trial.Draw, trial.Instances)
			}
			if r.Draws == nil || trial.Prediction == nil || !trial.Prediction.P50.Finite() {
				t.Errorf("%s has the predicted draws %v, and its trial the prediction %v", r.Name, r.Draws, trial.Prediction)
			}
		}
	}
}

// farSensor has a sensor 100 ms from every other device, and an operator that is too much for the tiny one.
const farSensor = `
network: {delay: 1ms, links: [{between: [a, [b, c, d, "Küche $1"]], delay: 100ms}]}
operators:
  - {name: in, at: a, rate: 50/s}
  - {name: out, inputs: [in], work: 6ms, parallelism: 1, single: false}
run: {placements: [one-worker, resource-aware, "on:b", "on:Küche $1"]}
`

func TestPrepareKeepsPredictionsAndWarnsOfOverloads(t *testing.T) {
	e, err := Prepare(t.Context(), parse(t, farSensor), "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	placements := e.Record.Placements

	// The one worker is on a, on the tiny device, or three times in five elsewhere.
	draws := placements[0].Draws
	between(t, "draws", draws.Of, 100, 100)
	between(t, "draws that saturate", draws.Saturated, 10, 30)
	between(t, "the best draws", draws.Low, 6, 30)
	between(t, "the median draw", draws.P50, 106, 130)
	if draws.High.Finite() || draws.P99 < draws.P50 {
		t.Errorf("draws = %+v, want the worst infinite, and a p99 above the median", draws)
	}
	if draws := placements[1].Draws; draws.Low != draws.High || draws.Saturated > 0 {
		t.Errorf("resource-aware has the draws %+v, want all alike", draws)
	}
	between(t, "the median on:b", placements[2].Prediction.P50, 106, 130)

	warnings := e.overloads()
	between(t, "warnings", len(warnings), 2, 2)
	mentions(t, "the warnings", strings.Join(warnings, "\n"), "one-worker is predicted not to keep up in", "on:"+tiny+" is predicted not to keep up: ")
}

func TestPredictTrialFollowsTheObservedShares(t *testing.T) {
	s := parse(t, farSensor)
	trial := record.Trial{Instances: map[string]map[string]int{"in": {"a": 1}, "out": {"a": 1, "b": 1}}}
	if _, err := PredictTrial(s, true, trial); err == nil {
		t.Error("a trial that has no plan was predicted")
	}
	trial.Plan = model.Plan{Shares: record.SharesOf(trial.Instances)}
	for away, least := range map[int]record.Figure{10: 6, 90: 106} {
		trial.Tuples = map[string]map[string]int{"in": {"a": 100}, "out": {"a": 100 - away, "b": away}}
		p := placement{Placement: record.Placement{Drawn: true}}.predictionOf(s, trial, record.Machine{Cores: 2})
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
	for _, placement := range []string{stockDefault, oneWorker, resourceAware} {
		b.Run(placement, func(b *testing.B) {
			for b.Loop() {
				if _, err := PredictDraws(s, placement); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestADrawThatNeedsABlockedLinkNeverRuns(t *testing.T) {
	s := parse(t, strings.Replace(farSensor, "work: 6ms, ", "", 1))
	s.Fleet.Links[s.Fleet.Index("a")][s.Fleet.Index("b")].Blocked = true
	draws, err := PredictDraws(s, oneWorker)
	if err != nil {
		t.Fatal(err)
	}
	between(t, "draws with the worker on b, of five devices", draws.Saturated, 10, 30)
	if draws.High.Finite() || !draws.P50.Finite() || draws.Blocked != draws.Saturated {
		t.Errorf("draws = %+v, want only the worst infinite, and all of those blocked", draws)
	}

	s.Job.Operators[1].Work = 6 * time.Millisecond // too much for the tiny device
	both, err := PredictDraws(s, oneWorker)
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
	for _, placement := range []string{stockDefault, oneWorker, resourceAware} {
		got, err := stockScheduler(s, placement)([]string{"b", "c", "d", "a", tiny})
		if err != nil || !maps.Equal(got.Instances["in"], map[string]int{"a": 2}) {
			t.Errorf("%s assigns %v, %v", placement, got, err)
		}
		if want, fixed := map[string]string{stockDefault: "d", oneWorker: "b"}[placement]; fixed && got.Instances["out"][want] != 1 {
			t.Errorf("%s puts out on %v, want it on %s, as if the spout had not moved", placement, got.Instances["out"], want)
		}
		if draws, err := PredictDraws(s, placement); err != nil || !draws.P50.Finite() {
			t.Errorf("%s has the draws %+v, %v", placement, draws, err)
		}
	}
}

func TestPredictionsCoverTheWholeOfATrace(t *testing.T) {
	s := parse(t, farSensor)
	s.Fleet.Links[s.Fleet.Index("a")][s.Fleet.Index("b")].Trace = &model.DelayTrace{
		Period: time.Hour, Samples: []model.DelaySample{{Delay: 30 * time.Millisecond}, {At: s.Run.Duration, Delay: 100 * time.Millisecond}},
	}
	p, err := PredictPlan(s, model.Plan{Shares: model.Shares{"in": {"a": 1}, "out": {"b": 1}}})
	if err != nil {
		t.Fatal(err)
	}
	between(t, "the median", p.P50, 106, 130)
}

func TestAckersTakeTheirTurnInEveryDraw(t *testing.T) {
	s := parse(t, strings.Replace(farSensor, "work: 6ms, ", "", 1)+"acking: true\n")
	order := []string{"b", "c", "d", "a", tiny}
	for placement, want := range map[string]int{stockDefault: len(order), oneWorker: 1, resourceAware: 1} {
		got, err := stockScheduler(s, placement)(order)
		if err != nil || len(got.Ackers) != want || len(got.Instances) != len(s.Job.Operators) {
			t.Errorf("%s assigns %+v, %v; want ackers on %d devices", placement, got, err, want)
		}
	}
	s.Job.Ackers = 2
	if got, _ := stockScheduler(s, stockDefault)(order); got.Instances["in"]["d"] != 1 {
		t.Errorf("default assigns %+v, want the spout on the device after those of the two ackers", got)
	}
}
