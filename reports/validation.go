package reports

import (
	"bytes"
	"errors"
	"slices"
)

// What a validated run's folder has, beside any run's files.
const (
	validationFile = "validation.json"
	junitFile      = "junit.xml"
)

// A Ruling says whether requirements are met.
type Ruling string

// The rulings.
const (
	Pass       Ruling = "pass"
	Fail       Ruling = "fail"
	CannotTell Ruling = "unknown"
)

// A Finding is what a run shows of one requirement.
type Finding struct {
	Requirement
	Flow
	Verdict  Ruling    `json:"verdict"`
	Measured Figure    `json:"measured"` // in the limit's unit
	Interval *Interval `json:"interval"`
	Readings int       `json:"readings"` // on which it rests
	Reason   string    `json:"reason"`

	seconds float64 // that each trial would have to measure to settle it, if that is more
	repeats int     // likewise
}

// Title names the requirement, and the flow if it is of one.
func (f Finding) Title() string {
	if f.Flow == (Flow{}) {
		return f.Name
	}
	return f.Name + " of " + f.String()
}

// A Validation is the verdict on a run that has a Gate.
type Validation struct {
	Verdict      Ruling    `json:"verdict"`
	Requirements []Finding `json:"requirements"`     // of all readings together
	Flows        []Finding `json:"flows"`            // of each flow, if there are several or its sink has limits of its own
	Remedy       *Remedy   `json:"remedy,omitempty"` // if the verdict is unknown, and more measuring would settle it
	Margins      []Margin  `json:"margins"`          // none unless it passed
	MarginNotes  []string  `json:"margin_notes"`
}

// Findings returns those of all readings together, and then those of the flows.
func (v *Validation) Findings() []Finding { return slices.Concat(v.Requirements, v.Flows) }

// A Margin is how far one thing may change, under the same plan, before a requirement is predicted to break.
type Margin struct {
	Of         string       `json:"of"`          // rate, delay or cpu
	Factor     Figure       `json:"factor"`      // the last that holds; unknown if all do, as far as SearchedTo
	Cautious   Figure       `json:"cautious"`    // the same, if the truth is at the top of the measured intervals
	SearchedTo float64      `json:"searched_to"` // a factor
	Breaks     string       `json:"breaks"`      // first: p50, p99, Saturation, or "" for nothing
	Reason     string       `json:"reason"`
	Trial      *MarginTrial `json:"trial"` // nil unless one was asked for
}

// Saturation stands for a requirement's name where a device or a link gives out first.
const Saturation = "saturation"

// A MarginTrial is a run just inside a margin.
type MarginTrial struct {
	Factor       Figure       `json:"factor"`
	Status       Confirmation `json:"status"`
	Reason       string       `json:"reason"`
	Requirements []Finding    `json:"requirements"`
	Folder       string       `json:"folder,omitempty"` // within the run's
}

// A Confirmation says whether a trial bore a margin out.
type Confirmation string

// The confirmations.
const (
	Confirmed    Confirmation = "confirmed"
	NotConfirmed Confirmation = "not confirmed"
	Undecided    Confirmation = "cannot tell"
)

// validate returns nil unless the run has a Gate.
func (s *Summary) validate() *Validation {
	gate := s.Run.Gate
	if gate == nil {
		return nil
	}
	v := s.Judge(gate)
	if v.Verdict == Pass {
		v.Margins, v.MarginNotes = append(v.Margins, gate.Margins...), append(v.MarginNotes, gate.MarginNotes...)
	}
	return v
}

// Judge holds the run's first placement to a gate. A requirement that fails decides the verdict, whatever is unknown of the others.
func (s *Summary) Judge(gate *Gate) *Validation {
	v := &Validation{Verdict: CannotTell, Requirements: []Finding{}, Flows: []Finding{}, Margins: []Margin{}, MarginNotes: []string{}}
	j, checks := judge{s, s.subject(), gate}, gate.Checks(s.Run)
	for i, e := range j.result.evidence(s.Run, checks) {
		f := j.rule(checks[i], e)
		if f.Flow == (Flow{}) {
			v.Requirements = append(v.Requirements, f)
		} else {
			v.Flows = append(v.Flows, f)
		}
	}
	switch unknown := v.ruled(CannotTell); {
	case len(v.ruled(Fail)) > 0:
		v.Verdict = Fail
	case len(unknown) > 0:
		v.Remedy = gate.remedy(s.Run, unknown)
	case len(checks) > 0:
		v.Verdict = Pass
	}
	return v
}

// Refuted reports whether the trials so far fail the run's gate, so that the others need not run.
// A time to recover is judged by how many of all repeats miss it, so a run with events goes on.
func (r *Run) Refuted() bool {
	if r.Gate == nil || r.eventful() {
		return false
	}
	soFar := *r
	soFar.Finished = true
	s := Summarize(&soFar)
	overloads := s.subject().overloads() // a placement is overloaded if half of all its repeats are
	return s.Verdict == Fail && (overloads == 0 || 2*overloads >= r.Repeats)
}

// subject returns the placement that is judged.
func (s *Summary) subject() Result {
	if len(s.Placements) == 0 {
		return Result{Status: Void, Reason: "it has no trial"}
	}
	return s.Placements[0]
}

func (v *Validation) ruled(ruling Ruling) []Finding {
	return slices.DeleteFunc(v.Findings(), func(f Finding) bool { return f.Verdict != ruling })
}

// saveValidation writes the verdict so far, if the run has a Gate.
func (s *Summary) saveValidation() error {
	if s.Validation == nil {
		return nil
	}
	file := struct {
		Format    int    `json:"format"`
		Scenario  string `json:"scenario"`
		Placement string `json:"placement"`
		*Validation
	}{Format, s.Scenario, s.subject().Name, s.Validation}
	var junit bytes.Buffer
	if err := WriteJUnit(&junit, s); err != nil {
		return err
	}
	return errors.Join(s.Run.WriteJSON(validationFile, file), s.Run.WriteFile(junitFile, junit.Bytes()))
}
