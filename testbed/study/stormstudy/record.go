package stormstudy

import (
	"math"
	"path/filepath"
	"slices"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// A settingRun is what a setting's folder holds.
type settingRun struct {
	name     string
	job      string
	number   int
	scenario *scenario.Scenario
	*analysis.Summary
}

// load reads the settings that have a trial, and says why any other that was started cannot be read.
func (o Options) load() (records []settingRun, damage []string) {
	for _, j := range jobs {
		for number := 1; number <= o.Settings; number++ {
			r := settingRun{name: j.settingName(number), job: j.Name, number: number}
			dir := filepath.Join(o.Dir, r.name)
			if !started(dir) {
				continue
			}
			run, err := record.Load(dir)
			if err == nil {
				r.scenario, err = scenario.Load(filepath.Join(dir, "scenario.yaml"))
			}
			if err != nil {
				damage = append(damage, r.name+" is left out: "+err.Error())
			} else if len(run.Trials)+len(run.Missing) > 0 {
				r.Summary = analysis.Summarize(run)
				records = append(records, r)
			}
		}
	}
	return records, damage
}

// label names the setting in a table.
func (r settingRun) label() string {
	if !r.Valid {
		return r.name + " (not valid)"
	}
	return r.name
}

// result returns what a placement measured.
func (r settingRun) result(name string) analysis.Result {
	if i := slices.IndexFunc(r.Placements, func(p analysis.Result) bool { return p.Name == name }); i >= 0 {
		return r.Placements[i]
	}
	return analysis.Result{Status: record.Void, P50: record.Unknown, PredictedP50: record.Unknown}
}

// median returns a placement's measured median: infinite if it cannot keep up, and NaN if it is not known.
func (r settingRun) median(name string) float64 {
	p := r.result(name)
	if p.Status == record.Overloaded {
		return math.Inf(1)
	}
	return float64(p.P50)
}

// objective returns the paper's F of a planned placement.
func (r settingRun) objective(name string) float64 {
	scored, err := r.scenario.Problem().Score(r.result(name).PlannedShares)
	if err != nil { // it has no trial
		return math.NaN()
	}
	return scored.F
}

// A trial is one that shows what its placement does: it is neither void nor failed.
type trial struct {
	analysis.TrialResult
	setting settingRun
}

func trialsOf(records ...settingRun) []trial {
	var trials []trial
	for _, r := range records {
		for _, p := range r.Placements {
			for _, t := range p.Trials {
				if t.Status == record.Overloaded || t.Status == record.OK && !math.IsNaN(float64(t.P50)) {
					trials = append(trials, trial{t, r})
				}
			}
		}
	}
	return trials
}

// keptUp is false too for a trial that lost most of its readings.
func (t trial) keptUp() bool { return t.P50.Finite() }

func (t trial) name() string { return t.setting.name + " " + t.Placement }

// predicted returns the median that is stored with the trial: infinite for saturation, and NaN if there is none.
func (t trial) predicted() float64 {
	if t.Prediction == nil {
		return math.NaN()
	}
	return float64(t.Prediction.P50)
}

func placed(name string) func(trial) bool {
	return func(t trial) bool { return t.Placement == name }
}
