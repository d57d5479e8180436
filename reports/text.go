package reports

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// WriteText shows a run's result in a terminal.
func WriteText(w io.Writer, s *Summary) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n\n", s.Scenario, s.answer())
	columns := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	for _, row := range s.comparison() {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(&b)
	for _, line := range append(s.draws(), s.trust()) {
		fmt.Fprintln(&b, line)
	}
	for _, doubt := range s.doubts() {
		fmt.Fprintf(&b, "Note: %s.\n", doubt)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
