package export

import (
	"fmt"
	"slices"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
)

// objections returns what a run holds against its placement. A run that is no validation is held to the scenario's requirements.
func (m measurement) objections(require *record.Gate) (objections []string) {
	s, p := m.summary, m.result
	for _, fault := range s.Faults {
		objections = append(objections, "the run is not valid: "+fault)
	}
	if p.Status != record.OK {
		objections = append(objections, fmt.Sprintf("%s has no latency, as its status is %s: %s", p.Name, p.Status, p.Reason))
	}
	var violations []string
	for _, t := range p.Trials {
		violations = append(violations, t.Violations...)
	}
	if objections = append(objections, brokenLimits(violations)...); len(objections) > 0 {
		return append(objections, m.lossToDefault()...) // each finding would only repeat those
	}
	if s.Validation != nil {
		objections = m.unpassed()
	} else if require != nil {
		objections = m.unmet(require)
	}
	return append(objections, m.lossToDefault()...)
}

func brokenLimits(violations []string) (objections []string) {
	for _, violation := range slices.Compact(slices.Sorted(slices.Values(violations))) {
		objections = append(objections, "the plan breaks a limit: "+violation)
	}
	return objections
}

// unpassed tells of each requirement that a validation did not pass.
func (m measurement) unpassed() (objections []string) {
	for _, f := range m.summary.Findings() {
		switch f.Verdict {
		case record.Fail:
			objections = append(objections, fmt.Sprintf("%s failed its validation on %s: %s", m.result.Name, f.Title(), f.Reason))
		case record.CannotTell:
			objections = append(objections, fmt.Sprintf("%s did not pass its validation on %s: %s", m.result.Name, f.Title(), f.Reason))
		}
	}
	return objections
}

// unmet tells of each requirement that the measured figure breaks, however wide its interval.
func (m measurement) unmet(require *record.Gate) (objections []string) {
	alone := *m.summary
	alone.Placements = []analysis.Result{m.result}
	for _, f := range analysis.Judge(&alone, require).Findings() {
		if f.Verdict == record.Fail {
			objections = append(objections, fmt.Sprintf("%s breaks the requirement on %s: %s", m.result.Name, f.Title(), f.Reason))
		} else if beyond := f.Beyond(); beyond != "" {
			objections = append(objections, fmt.Sprintf("%s breaks the requirement on %s: %s", m.result.Name, f.Title(), beyond))
		}
	}
	return objections
}

// Where the repeats cannot tell two medians apart, a plan still counts as slower if its median is higher by both of these.
const (
	noiseShare  = 0.05
	noiseMillis = 0.15
)

// lossToDefault tells if the placement measured slower than Storm's own scheduler.
func (m measurement) lossToDefault() []string {
	const stock = "default"
	p := m.result
	gain := slices.IndexFunc(p.Gains, func(g analysis.Gain) bool { return g.Over == stock })
	if gain < 0 {
		return nil
	}
	theirs := m.summary.Placements[slices.IndexFunc(m.summary.Placements, func(r analysis.Result) bool { return r.Name == stock })].P50
	verdict := p.Gains[gain].Verdict
	if verdict == analysis.Slower || verdict == analysis.CannotTellApart && p.P50-theirs > max(noiseShare*theirs, noiseMillis) {
		return []string{fmt.Sprintf("%s measured slower than %s: a median of %.1f ms against %.1f", p.Name, stock, p.P50, theirs)}
	}
	return nil
}
