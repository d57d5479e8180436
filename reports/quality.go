package reports

import (
	"fmt"
	"slices"
	"strconv"

	"fogstorm/planner/model"
	"fogstorm/reports/internal/document"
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
	Name        string `json:"name"`
	Injected    int    `json:"injected"`
	Checked     int    `json:"checked"`
	Caught      int    `json:"caught"`
	ShareCaught Figure `json:"share_caught"` // of all that were injected, checked or not
}

// count returns how many readings of the counted trials are of such a kind.
func (r Result) count(match func(kind) bool) (n int) {
	for _, t := range r.counted() {
		n += t.tally.count(match)
	}
	return n
}

// checksRun returns the named checks, as a set of their findings, with any other that found something.
// Readings that were checked in a run that names no check had the one for completeness.
func (r Result) checksRun(names []string) (checks model.Finding) {
	for bit, name := range model.CheckNames {
		if slices.Contains(names, name) || r.count(func(k kind) bool { return k.found&(1<<bit) != 0 }) > 0 {
			checks |= 1 << bit
		}
	}
	if names == nil && r.count(func(k kind) bool { return k.checked }) > 0 {
		checks |= model.Incomplete
	}
	return checks
}

// quality returns nil if there are no checks or no readings.
func (r Result) quality(names []string) *Quality {
	checks, readings := r.checksRun(names), r.count(func(kind) bool { return true })
	if checks == 0 || readings == 0 {
		return nil
	}
	q := &Quality{
		Readings: readings, Faults: []FaultResult{},
		Checked: r.count(func(k kind) bool { return k.checked }), Sound: r.count(func(k kind) bool { return k.checked && k.injected == 0 }),
	}
	for bit, name := range model.FaultNames {
		fault := model.Fault(1) << bit
		f := FaultResult{
			Name: name, Injected: r.count(func(k kind) bool { return k.injected&fault != 0 }),
			Checked: r.count(func(k kind) bool { return k.injected&fault != 0 && k.checked }),
			Caught:  r.count(func(k kind) bool { return k.injected&fault != 0 && k.found&catches[fault] != 0 }),
		}
		if f.Injected > 0 {
			f.ShareCaught = Figure(f.Caught) / Figure(f.Injected)
			q.Faults = append(q.Faults, f)
		}
	}
	for bit, name := range model.CheckNames {
		finding := model.Finding(1) << bit
		if checks&finding == 0 {
			continue
		}
		c := CheckResult{Name: name, Found: r.count(func(k kind) bool { return k.found&finding != 0 })}
		if len(q.Faults) > 0 {
			c.FalseAlarms = new(r.count(func(k kind) bool { return k.found&finding != 0 && k.injected == 0 }))
		}
		q.Checks = append(q.Checks, c)
	}
	return q
}

// checksMore reports whether there are checks beside completeness, which alone
// catches just the share checked. Only then do brief reports show what was found.
func (s *Summary) checksMore() bool {
	return slices.ContainsFunc(s.Placements, func(p Result) bool { return p.checksRun(s.Run.Checks)&^model.Incomplete != 0 })
}

func (s *Summary) qualitySection() document.Section {
	section := document.Section{Title: "Quality"}
	if found := s.findingsTable(); found != nil {
		block := document.Block{Table: found, Note: "Found counts readings; for imputation, those with a value filled in."}
		if slices.Contains(found.Heading, falseAlarms) {
			block.Note += " A false alarm is a finding in a reading that had no fault injected. " +
				"It may still be true: a trace has flaws of its own, and a slow path makes a reading old."
		}
		section.Blocks = append(section.Blocks, block)
	}
	if caught := s.faultsTable(); caught != nil {
		section.Blocks = append(section.Blocks, document.Block{
			Table: caught, Note: "The share caught is of all the faults that were injected, so a reading that is not checked counts as a miss.",
		})
	}
	return section
}

const falseAlarms = "false alarms"

func (s *Summary) findingsTable() *document.Table {
	table := &document.Table{Heading: []string{"placement", "check", "readings checked", "found"}, Labels: 2}
	injected := s.faultsTable() != nil
	if injected {
		table.Heading = append(table.Heading, falseAlarms)
	}
	for _, p := range s.Placements {
		if p.Quality == nil {
			continue
		}
		for _, c := range p.Quality.Checks {
			row := document.Cells(p.Name, c.Name, fmt.Sprintf("%d of %d", p.Quality.Checked, p.Quality.Readings), strconv.Itoa(c.Found))
			if c.FalseAlarms != nil {
				row = append(row, document.Cell{Text: fmt.Sprintf("%d in %d", *c.FalseAlarms, p.Quality.Sound)})
			} else if injected {
				row = append(row, document.Cell{Text: "-"})
			}
			table.Add(row...)
		}
	}
	if table.Rows == nil {
		return nil
	}
	return table
}

func (s *Summary) faultsTable() *document.Table {
	table := &document.Table{Heading: []string{"placement", "fault", "injected", "checked", "caught", "share caught"}, Labels: 2}
	for _, p := range s.Placements {
		if p.Quality == nil {
			continue
		}
		for _, f := range p.Quality.Faults {
			table.Add(document.Cells(p.Name, f.Name, strconv.Itoa(f.Injected), strconv.Itoa(f.Checked), strconv.Itoa(f.Caught), f.ShareCaught.percent())...)
		}
	}
	if table.Rows == nil {
		return nil
	}
	return table
}
