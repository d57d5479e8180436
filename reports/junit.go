package reports

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"fogstorm/reports/secret"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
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
	Type    Ruling `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"` // some CI systems show only this, and others only the message
}

// WriteJUnit writes a validated run as a test case for each requirement and flow. One
// that cannot be told is an error, since CI would show a skipped one as green.
func WriteJUnit(w io.Writer, s *Summary) error {
	if s.Validation == nil {
		return errors.New("the run was not held to any requirement")
	}
	var text strings.Builder
	if err := WriteText(&text, s); err != nil {
		return err
	}
	suite := junitSuite{
		Name: s.Scenario + " " + s.subject().Name, Seconds: fmt.Sprintf("%.3f", s.Seconds.Total), Output: text.String(),
		Tests: len(s.Findings()), Failures: len(s.ruled(Fail)), Errors: len(s.ruled(CannotTell)),
	}
	for _, f := range s.Findings() {
		if f.Verdict == CannotTell && s.Remedy != nil {
			f.Reason += ". " + s.Remedy.text() + " " + s.Remedy.Command
		}
		c, problem := junitCase{Name: f.Title(), Class: suite.Name}, &junitProblem{f.Verdict, f.Reason, f.Reason}
		switch f.Verdict {
		case Pass:
			c.Output = f.Reason
		case Fail:
			c.Failure = problem
		default:
			c.Error = problem
		}
		suite.Cases = append(suite.Cases, c)
	}
	return suite.write(w)
}

func (suite junitSuite) write(w io.Writer) error {
	content, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, content)
	return err
}

// WriteJUnitError writes a file that is not green, for a validation that has no run yet or could not start one.
func WriteJUnitError(w io.Writer, why string) error {
	why = secret.HidePaths(why)
	problem := &junitProblem{CannotTell, why, why}
	return junitSuite{Name: "fogstorm", Tests: 1, Errors: 1, Seconds: "0", Cases: []junitCase{{Name: "validate", Class: "fogstorm", Error: problem}}}.write(w)
}
