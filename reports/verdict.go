package reports

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"fogstorm/reports/analysis"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
	"fogstorm/reports/secret"
)

// ruling gives a validation's verdict in a sentence. For another run it is "".
func ruling(s *analysis.Summary) string {
	if s.Validation == nil {
		return ""
	}
	name := record.Finding.Title
	if s.Verdict == record.Pass { // every flow has passed, so none is named
		name = func(f record.Finding) string { return f.Name }
	}
	placement, requirements := s.Subject().Name, words.List(lists.Distinct(lists.Map(s.Ruled(s.Verdict), name)))
	switch {
	case s.Verdict == record.Pass:
		return fmt.Sprintf("PASS. %s meets what is required: %s.", placement, requirements)
	case s.Verdict == record.Fail:
		return fmt.Sprintf("FAIL. %s does not meet what is required: %s.", placement, requirements)
	case !s.Valid:
		return fmt.Sprintf("UNKNOWN. This run is not valid, so it neither passes nor fails %s.", placement)
	}
	return fmt.Sprintf("UNKNOWN. This run cannot tell whether %s meets what is required: %s.", placement, requirements)
}

// verdictBlocks shows a validation's findings, its remedy and its margins.
func verdictBlocks(s *analysis.Summary) []document.Block {
	if s.Validation == nil {
		return nil
	}
	table := document.NewTable(2, "requirement", "verdict", "limit", "measured", "95% interval", "readings")
	for _, f := range s.Findings() {
		table.Add(f.Title(), string(f.Verdict), f.LimitText(), f.Text(f.Measured), f.IntervalText(), strconv.Itoa(f.Readings))
	}
	blocks := []document.Block{{Table: table}}
	if s.Run.HasEvents() && s.Valid {
		blocks = append(blocks, document.Block{Text: answer(s)})
	}
	if s.Valid { // otherwise the report goes on to say why it is not
		blocks = append(blocks, document.Block{Items: reasons(s.Findings())})
	}
	if s.Remedy != nil {
		blocks = append(blocks, document.Block{Text: remedyText(s.Remedy), Code: s.Remedy.Command})
	}
	return append(blocks, marginBlocks(s.Validation)...)
}

// reasons gives each reason once, with the requirements that it is true of. A plain pass needs none.
func reasons(findings []record.Finding) []string {
	findings = lists.Where(findings, func(f record.Finding) bool { return f.Verdict != record.Pass || f.AllowsNoLoss() })
	return lists.Map(lists.Group(findings, func(f record.Finding) string { return f.Reason }), func(same []record.Finding) string {
		return words.List(lists.Map(same, record.Finding.Title)) + ": " + same[0].Reason + "."
	})
}

func remedyText(r *analysis.Remedy) string {
	return fmt.Sprintf("To settle it, measure for %s:", analysis.Span(float64(r.Repeats)*r.Duration))
}

func marginBlocks(v *analysis.Validation) []document.Block {
	if len(v.Margins) == 0 {
		return []document.Block{{Items: v.MarginNotes}}
	}
	table := document.NewTable(4, "margin", "holds to", "cautiously", "then")
	var trials []string
	for _, m := range v.Margins {
		table.Add(m.Of, factorText(m, m.Factor), factorText(m, m.Cautious), m.Reason)
		if t := m.Trial; t != nil && t.Factor.Finite() {
			trials = append(trials, fmt.Sprintf("%s at %g×: %s; %s.", m.Of, t.Factor, t.Status, t.Reason))
		} else if t != nil {
			trials = append(trials, fmt.Sprintf("%s: no trial, as %s.", m.Of, t.Reason))
		}
	}
	note := "Margins are predicted, for the same plan and one change at a time, starting from the measured figures; " +
		"the cautious ones start from the top of their intervals." + words.If(len(trials) == 0, " --margins tries each.")
	return []document.Block{{Table: table}, {Items: slices.Concat(trials, v.MarginNotes), Note: note}}
}

func factorText(m record.Margin, factor record.Figure) string {
	switch {
	case factor.Finite():
		return factor.Text("%.2f×")
	case m.SearchedTo > 1:
		return fmt.Sprintf("%g× or more", m.SearchedTo)
	}
	return fmt.Sprintf("%g× or less", m.SearchedTo)
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Seconds  string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    record.Ruling `xml:"type,attr"`
	Message string        `xml:"message,attr"`
	Text    string        `xml:",chardata"` // some CI systems show only this, and others only the message
}

// WriteJUnit writes a validated run as a test case for each requirement and flow. A case
// whose verdict is unknown is an error, since CI would show a skipped one as green.
func WriteJUnit(w io.Writer, s *analysis.Summary) error {
	if s.Validation == nil {
		return errors.New("the run was not held to any requirement")
	}
	var text strings.Builder
	if err := WriteText(&text, s); err != nil {
		return err
	}
	suite := junitSuite{
		Name: s.Scenario + " " + s.Subject().Name, Seconds: fmt.Sprintf("%.3f", s.Seconds.Total), Output: text.String(),
		Tests: len(s.Findings()), Failures: len(s.Ruled(record.Fail)), Errors: len(s.Ruled(record.CannotTell)),
	}
	for _, f := range s.Findings() {
		if f.Verdict == record.CannotTell && s.Remedy != nil {
			f.Reason += ". " + remedyText(s.Remedy) + " " + s.Remedy.Command
		}
		c := junitCase{Name: f.Title(), Class: suite.Name}
		switch problem := (&junitProblem{f.Verdict, f.Reason, f.Reason}); f.Verdict {
		case record.Pass:
			c.Output = f.Reason
		case record.Fail:
			c.Failure = problem
		default:
			c.Error = problem
		}
		suite.Cases = append(suite.Cases, c)
	}
	return suite.write(w)
}

// WriteJUnitError writes a file that is not green, for a validation that has no run yet or could not start one.
func WriteJUnitError(w io.Writer, why string) error {
	why = secret.HidePaths(why)
	c := junitCase{Name: "validate", Class: "fogstorm", Error: &junitProblem{record.CannotTell, why, why}}
	return junitSuite{Name: "fogstorm", Tests: 1, Errors: 1, Seconds: "0", Cases: []junitCase{c}}.write(w)
}

func (suite junitSuite) write(w io.Writer) error {
	type testsuites struct { // the type names the root element
		Suite junitSuite `xml:"testsuite"`
	}
	content, err := xml.MarshalIndent(testsuites{suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, content)
	return err
}
