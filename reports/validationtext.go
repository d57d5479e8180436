package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"fogstorm/reports/internal/document"
)

// withVerdict puts the verdict, if there is one, at the head of a run's document.
func (s *Summary) withVerdict(d document.Document) document.Document {
	if s.Validation == nil {
		return d
	}
	table := &document.Table{Heading: []string{"requirement", "verdict", "limit", "measured", "95% interval", "readings"}, Labels: 2}
	for _, f := range s.Findings() {
		table.Add(document.Cells(f.Title(), string(f.Verdict), f.limitText(), f.text(f.Measured), f.intervalText(), strconv.Itoa(f.Readings))...)
	}
	blocks := []document.Block{{Table: table}}
	if s.Run.eventful() && s.Valid {
		blocks = append(blocks, document.Block{Text: s.answer()})
	}
	if s.Valid { // otherwise the report goes on to say why not
		blocks = append(blocks, document.Block{Items: s.reasons()})
	}
	if s.Remedy != nil {
		blocks = append(blocks, document.Block{Text: s.Remedy.text(), Code: s.Remedy.Command})
	}
	d.Lead, d.Blocks = s.ruling(), slices.Concat(blocks, s.marginBlocks(), d.Blocks)
	return d
}

// reasons gives each once, with the requirements that it is true of. A plain pass needs none.
func (v *Validation) reasons() (reasons []string) {
	names := map[string][]string{}
	for _, f := range v.Findings() {
		if f.Verdict == Pass && !f.allowsNoLoss() {
			continue
		}
		if names[f.Reason] == nil {
			reasons = append(reasons, f.Reason)
		}
		names[f.Reason] = append(names[f.Reason], f.Title())
	}
	for i, reason := range reasons {
		reasons[i] = joinWithAnd(names[reason]) + ": " + reason + "."
	}
	return reasons
}

// ruling gives the verdict in a sentence.
func (s *Summary) ruling() string {
	var names []string
	for _, f := range s.ruled(s.Verdict) {
		name := f.Title()
		if s.Verdict == Pass { // every flow has passed
			name = f.Name
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch name := s.subject().Name; {
	case s.Verdict == Pass:
		return fmt.Sprintf("PASS. %s meets what is required: %s.", name, joinWithAnd(names))
	case s.Verdict == Fail:
		return fmt.Sprintf("FAIL. %s does not meet what is required: %s.", name, joinWithAnd(names))
	case !s.Valid:
		return fmt.Sprintf("UNKNOWN. This run is not valid, so it neither passes nor fails %s.", name)
	default:
		return fmt.Sprintf("UNKNOWN. This run cannot tell whether %s meets what is required: %s.", name, joinWithAnd(names))
	}
}

func (v *Validation) marginBlocks() []document.Block {
	if len(v.Margins) == 0 {
		return []document.Block{{Items: v.MarginNotes}}
	}
	table := &document.Table{Heading: []string{"margin", "holds to", "cautiously", "then"}, Labels: 4}
	var trials []string
	for _, m := range v.Margins {
		table.Add(document.Cells(m.Of, m.factorText(m.Factor), m.factorText(m.Cautious), m.Reason)...)
		if t := m.Trial; t != nil && t.Factor.Finite() {
			trials = append(trials, fmt.Sprintf("%s at %g×: %s; %s.", m.Of, t.Factor, t.Status, t.Reason))
		} else if t != nil {
			trials = append(trials, fmt.Sprintf("%s: no trial, as %s.", m.Of, t.Reason))
		}
	}
	note := "Margins are predicted, for the same plan and one change at a time, starting from the measured figures; " +
		"the cautious ones start from the top of their intervals."
	if len(trials) == 0 {
		note += " --margins tries each."
	}
	return []document.Block{{Table: table}, {Items: slices.Concat(trials, v.MarginNotes), Note: note}}
}

func (m Margin) factorText(factor Figure) string {
	switch {
	case factor.Finite():
		return factor.format("%.2f×")
	case m.SearchedTo > 1:
		return fmt.Sprintf("%g× or more", m.SearchedTo)
	}
	return fmt.Sprintf("%g× or less", m.SearchedTo)
}

// text prints a figure in the requirement's unit. A small share keeps two digits that count.
func (q Requirement) text(f Figure) string {
	if q.Name == RequireRecovery {
		return (f / 1000).recoveryTime()
	}
	if q.OnLatency() && f.Finite() {
		return f.millis() + " ms"
	}
	decimals := 0
	if gap := float64(min(f, 1-f)); gap > 1e-9 {
		decimals = max(1, 1-int(math.Floor(math.Log10(100*gap))))
	}
	return (100 * f).format("%." + strconv.Itoa(decimals) + "f%%")
}

func (q Requirement) limitText() string {
	if q.Name == RequireRecovery {
		return fmt.Sprintf("%.10g s", q.Limit/1000)
	}
	if q.OnLatency() {
		return fmt.Sprintf("%.10g ms", q.Limit)
	}
	return fmt.Sprintf("%.10g%%", 100*q.Limit)
}

func (f Finding) intervalText() string {
	switch {
	case f.Interval == nil:
		return "-"
	case f.OnLatency():
		return f.Interval.text()
	}
	return f.text(f.Interval[0]) + " to " + f.text(f.Interval[1])
}

// Figures says what was measured, such as "measured 61.0 ms (58.2 to 66.9)".
func (f Finding) Figures() string {
	return fmt.Sprintf("measured %s (%s)", f.text(f.Measured), f.intervalText())
}
