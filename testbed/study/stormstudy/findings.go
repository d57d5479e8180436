package stormstudy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fogstorm/planner/estimate"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/record"
)

// Findings works out the findings from the folder alone, and saves them there.
// They have no studies if the folder has no trial.
func (r *Run) Findings() (*reports.Findings, error) {
	o := r.opts
	found := &reports.Findings{
		Format: record.Format, Seed: o.Seed,
		OnStorm: &reports.OnStorm{Settings: o.Settings, Unit: model.Millis(o.Unit), Repeats: o.Repeats, Duration: o.Duration.Seconds()},
	}
	records, damage := o.load()
	if len(records) == 0 && len(damage) > 0 {
		return found, fmt.Errorf("%s has nothing to show: %s", o.Dir, strings.Join(damage, "; "))
	} else if len(records) == 0 {
		return found, nil
	}
	found.Studies = []reports.Study{
		medians(records), gains(records), accuracy(records), tunedStudy(records), models(records, estimate.All()), trust(records),
		{
			Name: "set-up", Title: "How the set-up differs from the paper's", Tables: []reports.StudyTable{},
			Lead: "These figures test the paper's claim, but cannot be expected to match its numbers.", Remarks: departures,
		},
	}
	found.Studies[0].Warnings = slices.Concat(damage, o.warnings(records))
	for i, s := range found.Studies {
		found.Studies[i].Warnings = append([]string{}, s.Warnings...) // a list in JSON, even if empty
	}
	return found, found.SaveWith(o.Dir, trialRows(records))
}

// warnings are what a reader must know before any figure.
func (o Options) warnings(records []settingRun) (warnings []string) {
	all := len(jobs) * o.Settings
	if done := len(where(records, func(r settingRun) bool { return r.Run.Finished })); done < all {
		warnings = append(warnings, fmt.Sprintf("The study is not finished: %d of %d settings are.", done, all))
	}
	if n := len(where(records, func(r settingRun) bool { return !r.Valid })); n > 0 {
		warnings = append(warnings, fmt.Sprintf("Runs that are not valid: %d of %d; the causes are under \"The trials\". "+
			"Their trials count in every figure, but for the void and failed ones.", n, len(records)))
	}
	if o.Repeats == 1 {
		warnings = append(warnings, "With one repeat, each median is of a single trial, and default and one-worker have a single draw.")
	}
	return warnings
}

// trust counts the trials by their outcome, and lists what went wrong.
func trust(records []settingRun) reports.Study {
	statuses := []record.Status{record.OK, record.Overloaded, record.Failed, record.Void}
	table := reports.StudyTable{
		Title: "Trials by outcome", Corner: "Placement", Columns: []string{"Kept up", "Cannot keep up", "Failed", "Void", "Broke only or forbid"},
		Note: "The host, not the placement, shaped a void trial; it is run once more, and --retry-void tries again. " +
			"Storm's own schedulers know nothing of only and forbid. Their trials count all the same.",
	}
	s := reports.Study{Name: "trials", Title: "The trials"}
	s.Lead = fmt.Sprintf("Runs that are valid: %d of %d. Each setting's folder has a report of its own.", len(where(records, func(r settingRun) bool { return r.Valid })), len(records))
	for _, r := range records {
		for _, fault := range r.Faults {
			s.Remarks = append(s.Remarks, r.name+" is not valid: "+fault)
		}
	}
	for _, name := range placements {
		var all []trial
		for _, r := range records {
			for _, t := range r.result(name).Trials {
				all = append(all, trial{t, r})
			}
		}
		var cells []reports.Estimate
		for _, status := range statuses {
			cells = append(cells, count(all, func(t trial) bool { return t.Status == status }))
		}
		counted := where(all, func(t trial) bool { return t.Status != record.Void })
		table.Rows = append(table.Rows, row(name, append(cells, count(counted, func(t trial) bool { return t.trespasses() != nil }))...))
		for _, t := range counted {
			if t.Status == record.Failed {
				s.Remarks = append(s.Remarks, fmt.Sprintf("%s failed in repeat %d: %s", t.name(), t.Repeat, t.Reason))
			}
			if instances := t.trespasses(); instances != nil {
				s.Remarks = append(s.Remarks, fmt.Sprintf("%s broke only or forbid in repeat %d: %s", t.name(), t.Repeat, strings.Join(instances, ", ")))
			}
		}
	}
	s.Tables = []reports.StudyTable{table}
	return s
}

// trespasses returns the instances that ran where their operator is not allowed.
func (t trial) trespasses() (found []string) {
	for _, o := range t.setting.scenario.Job.Operators {
		for _, device := range slices.Sorted(maps.Keys(t.Instances[o.Name])) {
			if !o.Allows(device) {
				found = append(found, o.Name+" on "+device)
			}
		}
	}
	return found
}

// trialRows has a row for every trial. A latency is "inf" if it cannot keep up, or is predicted not to.
func trialRows(records []settingRun) [][]string {
	rows := [][]string{{"setting", "valid", "placement", "repeat", "status", "samples", "mean_ms", "p50_ms", "p99_ms", "predicted_mean_ms", "predicted_p50_ms", "predicted_p99_ms"}}
	for _, r := range records {
		for _, name := range placements {
			for _, t := range r.result(name).Trials {
				cells := []string{r.name, strconv.FormatBool(r.Valid), name, strconv.Itoa(t.Repeat), string(t.Status), strconv.Itoa(t.Results)}
				p := record.Prediction{Mean: record.Unknown, P50: record.Unknown, P99: record.Unknown}
				if t.Prediction != nil {
					p = *t.Prediction
				}
				for _, f := range []record.Figure{t.Mean, t.P50, t.P99, p.Mean, p.P50, p.P99} {
					cells = append(cells, csvNumber(float64(f)))
				}
				rows = append(rows, cells)
			}
		}
	}
	return rows
}

func csvNumber(x float64) string {
	switch {
	case infinite(x):
		return "inf"
	case !known(x):
		return ""
	}
	return fmt.Sprintf("%.3f", x)
}
