package analysis

import (
	"math"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// catches holds, for each fault, the findings that count as noticing it.
var catches = map[model.Fault]model.Finding{
	model.Missing: model.Incomplete | model.Imputed,
	model.Stuck:   model.Outlier,
	model.Spiking: model.Outlier | model.OutOfRange,
	model.Late:    model.Stale,
}

// Quality is what the checks made of a placement's readings, over the trials that count.
type Quality struct {
	Readings int           `json:"readings"`
	Checked  int           `json:"checked"`
	Sound    int           `json:"checked_sound"` // checked, and without an injected fault
	Checks   []CheckResult `json:"checks"`
	Faults   []FaultResult `json:"faults"` // those that were injected
}

// A CheckResult is what one check found.
type CheckResult struct {
	Name        string `json:"name"`
	Found       int    `json:"found"`        // readings; for imputation, those with a value filled in
	FalseAlarms *int   `json:"false_alarms"` // of those, the sound ones; nil if no fault was injected, as the truth is then unknown
}

// A FaultResult is what became of the readings with one kind of injected fault.
type FaultResult struct {
	Name        string        `json:"name"`
	Injected    int           `json:"injected"`
	Checked     int           `json:"checked"`
	Caught      int           `json:"caught"`
	ShareCaught record.Figure `json:"share_caught"` // of all that were injected, checked or not
}

// countReadings returns how many readings of the counted trials are of a kind that matches.
func countReadings(r Result, match func(readingKind) bool) int {
	return lists.Sum(r.Counted(), func(t TrialResult) int { return t.tally.count(match) })
}

// ChecksRun returns the checks that the run names, and any other that found something, as a set of their findings.
// Readings that were checked in a run that names no check had the check for completeness.
func ChecksRun(run *record.Run, r Result) (checks model.Finding) {
	for bit, name := range model.CheckNames {
		if slices.Contains(run.Checks, name) || countReadings(r, func(k readingKind) bool { return k.found&(1<<bit) != 0 }) > 0 {
			checks |= 1 << bit
		}
	}
	if run.Checks == nil && countReadings(r, func(k readingKind) bool { return k.checked }) > 0 {
		checks |= model.Incomplete
	}
	return checks
}

// qualityOf returns nil if there are no checks or no readings.
func qualityOf(run *record.Run, r Result) *Quality {
	checks := ChecksRun(run, r)
	q := &Quality{
		Readings: countReadings(r, func(readingKind) bool { return true }),
		Checked:  countReadings(r, func(k readingKind) bool { return k.checked }),
		Sound:    countReadings(r, func(k readingKind) bool { return k.checked && k.injected == 0 }),
		Faults:   []FaultResult{},
	}
	if checks == 0 || q.Readings == 0 {
		return nil
	}
	for bit, name := range model.FaultNames {
		fault := model.Fault(1) << bit
		f := FaultResult{
			Name:     name,
			Injected: countReadings(r, func(k readingKind) bool { return k.injected&fault != 0 }),
			Checked:  countReadings(r, func(k readingKind) bool { return k.injected&fault != 0 && k.checked }),
			Caught:   countReadings(r, func(k readingKind) bool { return k.injected&fault != 0 && k.found&catches[fault] != 0 }),
		}
		if f.Injected > 0 {
			f.ShareCaught = record.Figure(f.Caught) / record.Figure(f.Injected)
			q.Faults = append(q.Faults, f)
		}
	}
	for bit, name := range model.CheckNames {
		finding := model.Finding(1) << bit
		if checks&finding == 0 {
			continue
		}
		c := CheckResult{Name: name, Found: countReadings(r, func(k readingKind) bool { return k.found&finding != 0 })}
		if len(q.Faults) > 0 {
			c.FalseAlarms = new(countReadings(r, func(k readingKind) bool { return k.found&finding != 0 && k.injected == 0 }))
		}
		q.Checks = append(q.Checks, c)
	}
	return q
}

// plannedDQ returns the share of all readings that a plan checks. The paper's
// DQ differs where sources have unlike rates, as it weighs them equally.
func plannedDQ(operators []record.Operator, plan model.Plan) float64 {
	var rate, checked float64
	for _, o := range operators {
		rate += o.Rate
		for device, share := range plan.Checked[o.Name] {
			checked += o.Rate * plan.Shares[o.Name][device] * share
		}
	}
	return checked / rate
}

// checkedReadings counts the readings that were checked. In a trial with events a lost reading is left out, as it is in an EventCost.
func checkedReadings(t TrialResult) int {
	return t.tally.count(func(k readingKind) bool { return k.checked && (!k.lost || len(t.Events) == 0) })
}

// ShareChecked returns the share of the trial's readings that was checked. Spouts check by count, not by chance, so a
// sensor's checks are off the planned share only by rounding to whole readings. Within that, the plan's share is the exact one.
func (t TrialResult) ShareChecked() record.Figure {
	planned := 0.0
	rounded := map[sensor]bool{} // the spouts that check some readings and not others
	for s, readings := range t.tally.sensors {
		shares := t.Plan.Checked[s.source]
		if _, runs := t.Plan.Shares[s.source][s.device]; runs && t.Draw == nil {
			shares = map[string]float64{s.device: shares[s.device]} // a pinned spout reads its own sensor
		}
		var weights, sum float64
		for device, share := range shares {
			weight := t.Plan.Shares[s.source][device]
			weights += weight
			sum += weight * share
			if share > 0 && share < 1 {
				rounded[sensor{s.source, device}] = true
			}
		}
		if weights > 0 {
			planned += float64(readings) * sum / weights
		}
	}
	checked := float64(checkedReadings(t))
	if math.Abs(checked-planned) <= float64(len(rounded)) {
		checked = planned
	}
	return record.Figure(checked / float64(t.tally.all.readings))
}
