package reports

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

// spoilt has ten readings, of which the even ones are checked, and the end of a window.
func spoilt() *record.Run {
	t := trialOf("half", 1, slices.Repeat([]float64{5}, 11)...)
	for n := range 10 {
		t.Samples.List[n].Checked = n%2 == 0
	}
	for n, fault := range []model.Fault{model.Missing, model.Missing, model.Spiking, model.Spiking, model.Spiking | model.Late, model.Spiking} {
		t.Samples.List[n].Injected = fault
	}
	t.Samples.List[0].Found, t.Samples.List[2].Found, t.Samples.List[4].Found, t.Samples.List[6].Found = model.Incomplete, model.Outlier, model.Stale, model.Outlier
	t.Samples.List[10].Window = true
	r := runOf(t)
	r.Checks = []string{"completeness", "range", "timeliness", "outliers"}
	return r
}

func TestFaultsCaughtAreAShareOfAllInjected(t *testing.T) {
	s := analysis.Summarize(spoilt())
	wantNear(t, "share checked", s.Placements[0].DQ, 0.5)
	wantNear(t, "share checked, for a validation", s.Placements[0].Trials[0].ShareChecked(), 0.5)
	wantAll(t, written(t, "text", s),
		"half completeness 5 of 10 1 0 in 2", "half range 5 of 10 0 0 in 2", "half outliers 5 of 10 2 1 in 2",
		"half missing 2 1 1 50%", "half spiking 4 2 1 25%", "half late 1 1 1 100%")
	for _, format := range []string{"html", "md"} {
		wantAll(t, written(t, format, s), "false alarms", "share caught", "25%")
	}
	wantAll(t, written(t, "json", s), `{"name":"spiking","injected":4,"checked":2,"caught":1,"share_caught":0.25}`, `{"name":"outliers","found":2,"false_alarms":1}`)
}

func TestWithoutInjectedFaultsNoAlarmIsCalledFalse(t *testing.T) {
	r := spoilt()
	for n := range r.Trials[0].Samples.List {
		r.Trials[0].Samples.List[n].Injected = 0
	}
	text := written(t, "text", analysis.Summarize(r))
	if wantAll(t, text, "half outliers 5 of 10 2"); strings.Contains(text, "false alarm") || strings.Contains(text, "caught") {
		t.Errorf("the report claims to know the truth:\n%s", text)
	}
}

func TestWindowsCountForLatencyButAreNoReadings(t *testing.T) {
	trial := trialOf("a", 1, filtered, filtered, 30, 40, lost)
	for n := 2; n < 5; n++ {
		trial.Samples.List[n].Window = true
	}
	r := runOf(trial)
	r.SetJob(model.Job{Operators: []model.Operator{{Name: "both", Task: model.Task{Kind: model.Join}}}})
	s := analysis.Summarize(r)
	p := s.Placements[0]
	if wantNear(t, "median", p.P50, 40); p.Lost != 0 || p.LostWindows != 1 || heldTo(r, record.Requirement{Name: record.RequireLost}).Requirements[0].Readings != 2 {
		t.Errorf("%d readings and %d windows were lost", p.Lost, p.LostWindows)
	}
	s.SameResults = new(true)
	for _, format := range []string{"text", "md", "html"} {
		wantAll(t, written(t, format, s), "from the reading that triggered it", "from the window", "few windows give few samples", "1 timed window were lost", sameResults)
	}
}

func TestAnInputRateOffThePlanIsNoted(t *testing.T) {
	caveats := func(passed, sums int) string {
		trial := trialOf("a", 1, 5)
		trial.Tuples = map[string]map[string]int{"hot": {"gw": 10000}, "sums": {"gw": passed}, "log": {"gw": sums}}
		r := runOf(trial)
		r.Duration = 10
		r.SetJob(model.Job{Operators: []model.Operator{
			{Name: "in", Rate: 1000, Selectivity: 1},
			{Name: "hot", Inputs: []string{"in"}, Selectivity: 0.5, Task: model.Task{Kind: model.Filter}},
			{Name: "sums", Inputs: []string{"hot"}, Selectivity: 0.5, Task: model.Task{Kind: model.Aggregate, Window: model.Window{Time: 7 * time.Second}}},
			{Name: "log", Inputs: []string{"sums"}},
		}})
		return strings.Join(analysis.Summarize(r).Caveats, "\n")
	}
	wantAll(t, caveats(2000, 1000), "sums got 200 tuples a second under a, where plans and predictions assume 500")
	if text := caveats(4600, 1750); strings.Contains(text, "assume") { // one window, where 1.4 are due
		t.Errorf("a rate near the plan is noted: %s", text)
	}
}

func TestSamplesKeepFindingsFaultsAndWindows(t *testing.T) {
	r := spoilt()
	samples := r.Trials[0].Samples.List
	samples[1].Sinks = []record.SinkEnd{{Sink: 2, End: 1500}, {Sink: 4, Lost: true}, {Sink: 5, End: 9, Window: 3}}
	dir := save(t, r, t.TempDir())
	if got := slices.Collect(r.Trials[0].Samples.All()); !reflect.DeepEqual(got, samples) {
		t.Errorf("read back as %v", got)
	}
	replace("spiking late", "spiky").apply(t, filepath.Join(dir, "trials/001-half.csv"))
	if err := r.Trials[0].Samples.Read(func(record.Sample) bool { return true }); err == nil || !strings.Contains(err.Error(), "line 6: injected") {
		t.Errorf("an unknown fault gives %v", err)
	}
}
