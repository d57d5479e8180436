package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"fogstorm/testbed/scenario"
)

// writePlanText shows each plan, and then their figures side by side.
func writePlanText(out io.Writer, s *scenario.Scenario, lines []planLine) error {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l planLine) bool { return l.planFigures == nil })
	if len(lines) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintf(w, "%s, placed by %s\n", line.Name, line.Placement)
		for _, o := range s.Job.Operators {
			var parts []string
			for _, d := range s.Fleet.Devices {
				if share := line.Shares[o.Name][d.Name]; share > 0 {
					part := fmt.Sprintf("%s %.3g%%", d.Name, 100*share)
					if checked, known := line.Checked[o.Name][d.Name]; known {
						part += fmt.Sprintf(" (%.3g%% checked)", 100*checked)
					}
					parts = append(parts, part)
				}
			}
			fmt.Fprintf(w, "  %s\t%s\n", o.Name, strings.Join(parts, ", "))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "PLACEMENT\tMODEL LATENCY\tCHECKED\tF")
	for _, line := range lines {
		fmt.Fprintf(w, "%s\t%.2f\t%.3g%%\t%.2f\n", line.Placement, line.Latency, 100*line.DQ, line.F)
	}
	for _, line := range lines {
		if line.Bound != nil {
			fmt.Fprintf(w, "\n%s proved that no plan of its kind has an F below %.4g.", line.Placement, *line.Bound)
		}
	}
	fmt.Fprintln(w, "\nF = model latency / (1 + beta x share checked); lower is better. F is not milliseconds:")
	fmt.Fprintln(w, "it models the transfer of a batch. 'fogstorm emulate' measures what a reading takes.")
	return w.Flush()
}
