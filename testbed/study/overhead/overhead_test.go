package overhead

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
)

func TestFindingsGiveTheCostOfACheckOnlyWhereItStandsOut(t *testing.T) {
	opts := Defaults()
	opts.Dir = t.TempDir()
	r, err := Prepare(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if found, err := r.Findings(); err != nil || found.Studies != nil {
		t.Errorf("without a trial, the findings are %v, %v", found.Studies, err)
	}
	if name := r.experiments[1].Record.Placements[1].Name; name != "check-50" {
		t.Errorf("a placement is named %q", name)
	}
	costs := [][]float64{{0.02, -0.01, 0.005}, {0.039, 0.04, 0.041}} // ms a check, by suite and repeat
	for i, e := range r.experiments {
		e.Record.Finished = true
		for repeat, cost := range costs[i] {
			for j, p := range e.Record.Placements {
				trial := record.Trial{
					Placement: p.Name, Repeat: repeat + 1, Status: record.OK,
					Hops: []record.Hop{{To: "sensors", Operator: 0.1 + cost*float64(percents[j])/100}, {From: "sensors", To: "sink", Operator: 9}},
				}
				for n := range 2 {
					s := record.Sample{Outcome: record.Done, End: record.Stamp{Clock: time.Millisecond}, Injected: model.Missing}
					if n < j {
						s.Checked, s.Found = true, model.Incomplete
					}
					trial.Samples.List = append(trial.Samples.List, s)
				}
				e.Record.Trials = append(e.Record.Trials, trial)
			}
		}
	}
	found, err := r.Findings()
	var text strings.Builder
	if err != nil || found.WriteText(&text) != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"what completeness adds cannot be told from noise", "all-five adds 40±1 µs", "all-five 0.100 0.120±0.000 0.140±0.001", "all-five: missing 0.0% 50.0% 100.0%",
	} {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("%q is not in:\n%s", want, &text)
		}
	}
	if rows, err := os.ReadFile(filepath.Join(opts.Dir, "results.csv")); !strings.Contains(string(rows), "all-five,100,2,ok,0.140000,1.000000\n") {
		t.Errorf("results.csv is %s, %v", rows, err)
	}
}
