package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"fogstorm/planner"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
)

const cannotKeepUp = "cannot keep up"

// writePlanText leads with the advice and the predictions. Each plan's shares and the paper's objective follow.
func writePlanText(out io.Writer, s *scenario.Scenario, lines []planLine, curve []tradeOffPoint) error {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l planLine) bool { return l.planFigures == nil && l.draws == nil })
	if len(lines) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	plans := slices.DeleteFunc(slices.Clone(lines), func(l planLine) bool { return l.planFigures == nil })
	if len(plans) > 0 && len(s.Guesses()) == 0 {
		writeAdvice(w, s, lines)
	}
	writePredictions(w, s, lines)
	for _, line := range plans {
		writeShares(w, s, line)
	}
	writeModelScores(w, plans)
	writeTradeOff(w, s, curve)
	return w.Flush()
}

func writeShares(w io.Writer, s *scenario.Scenario, line planLine) {
	fmt.Fprintf(w, "\n%s, placed by %s\n", line.Name, line.Placement)
	for _, o := range s.Job.Operators {
		var parts []string
		for _, d := range s.Fleet.Devices {
			if share := line.Shares[o.Name][d.Name]; share > 0 {
				part := d.Name + " " + shareText(share)
				if checked, known := line.Checked[o.Name][d.Name]; known {
					part += " (" + shareText(checked) + " checked)"
				}
				parts = append(parts, part)
			}
		}
		fmt.Fprintf(w, "  %s\t%s\n", o.Name, strings.Join(parts, ", "))
	}
}

func writeModelScores(w io.Writer, plans []planLine) {
	if len(plans) == 0 {
		return
	}
	fmt.Fprintln(w, "\nPLACEMENT\tMODEL LATENCY\tCHECKED\tF")
	for _, line := range plans {
		fmt.Fprintf(w, "%s\t%.2f\t%s\t%.2f\n", line.Placement, line.Latency, shareText(line.DQ), line.F)
	}
	fmt.Fprintln(w)
	for _, line := range plans {
		if line.Bound != nil {
			fmt.Fprintf(w, "%s proved that no plan of its kind has an F below %.4g.\n", line.Placement, *line.Bound)
		}
	}
	fmt.Fprint(w, "F is the EQUALITY paper's objective: model latency / (1 + beta x share checked). Lower is better.\n"+
		"F is not milliseconds: it models the transfer of a batch.\n")
}

func writePredictions(w io.Writer, s *scenario.Scenario, lines []planLine) {
	if guesses := s.Guesses(); len(guesses) > 0 {
		fmt.Fprintf(w, "No latency is predicted, and these plans rest on guesses:\n  %s\n", strings.Join(guesses, "\n  "))
		return
	}
	var notes []string
	ofAll := planner.ImportDoubts(s.Job)
	fmt.Fprintln(w, "PREDICTED\tP50\tP99\tMEAN\tLOAD\tTRAFFIC\tDEVICE TIME")
	for _, line := range lines {
		if d := line.draws; d != nil {
			latencies := latencyCells(2*d.Saturated >= d.Of, d.P50, d.P99, record.Unknown)
			if 2*d.Saturated >= d.Of && 2*d.Blocked > d.Saturated {
				latencies = "needs a blocked link\t-\t-"
			}
			fmt.Fprintf(w, "%s\t%s\t-\t-\t-\n", line.Placement, latencies)
			notes = append(notes, drawsNote(line.Placement, *d))
			continue
		}
		fmt.Fprintf(w, "%s\t%s\n", line.Placement, line.cells())
		if len(line.Saturated) > 0 {
			notes = append(notes, fmt.Sprintf("%s %s: %s.", line.Placement, cannotKeepUp, worstOf(line.Saturated)))
		}
		if line.MeetsRequire != nil && !*line.MeetsRequire && len(line.Saturated) == 0 {
			notes = append(notes, line.Placement+" is predicted to break a limit of require.")
		}
		for _, doubt := range line.Doubts {
			if !slices.Contains(ofAll, doubt) {
				notes = append(notes, fmt.Sprintf("%s is less certain: %s.", line.Placement, doubt))
			}
		}
	}
	for _, doubt := range ofAll {
		notes = append(notes, fmt.Sprintf("Every row is less certain: %s.", doubt))
	}
	fmt.Fprintln(w)
	writeFlows(w, lines)
	for _, note := range notes {
		fmt.Fprintln(w, note)
	}
	fmt.Fprintln(w, "Load is that of the busiest CPU, thread or link. Device time is seconds of CPU for each second of the job.")
	fmt.Fprintln(w, "These are predictions; 'fogstorm emulate' measures what a reading takes.")
}

// writeFlows shows each flow of the plans that keep up, unless the job has only one.
func writeFlows(w io.Writer, lines []planLine) {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l planLine) bool { return l.planFigures == nil || len(l.Flows) < 2 || len(l.Saturated) > 0 })
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(w, "FLOW\tPLACEMENT\tP50\tP99")
	for k := range lines[0].Flows {
		for _, line := range lines {
			f := line.Flows[k]
			fmt.Fprintf(w, "%s to %s\t%s\t%s\t%s\n", f.Source, f.Sink, line.Placement, latencyText(f.P50), latencyText(f.P99))
		}
	}
	fmt.Fprintln(w)
}

func worstOf(saturated []string) string {
	const shown = 3
	if more := len(saturated) - shown; more > 0 {
		return fmt.Sprintf("%s; and %d more", strings.Join(saturated[:shown], "; "), more)
	}
	return strings.Join(saturated, "; ")
}

func drawsNote(placement string, d record.Draws) string {
	note := fmt.Sprintf("%s is decided by Storm at run time; its row is the median of %d draws.", placement, d.Of)
	if d.High.Finite() && d.Low < d.High {
		note += fmt.Sprintf(" Nine in ten have a p50 from %.1f to %.1f ms.", d.Low, d.High)
	}
	if d.Blocked > 0 {
		note += fmt.Sprintf(" Of the %d, %s.", d.Of, d.Failures())
	} else if d.Saturated > 0 {
		note += fmt.Sprintf(" %d of them %s.", d.Saturated, cannotKeepUp)
	}
	return note
}

// cells returns the six columns of a prediction.
func (f predictedFigures) cells() string {
	latencies := latencyCells(len(f.Saturated) > 0, f.P50, f.P99, f.Mean)
	if !f.Load.Finite() {
		return latencies + "\t-\t-\t-"
	}
	return fmt.Sprintf("%s\t%s\t%.2f Mbit/s\t%.2f s/s", latencies, loadText(f.Load), f.Traffic/1e6, f.DeviceTime)
}

func latencyCells(saturated bool, p50, p99, mean record.Figure) string {
	if saturated {
		return cannotKeepUp + "\t-\t-"
	}
	return latencyText(p50) + "\t" + latencyText(p99) + "\t" + latencyText(mean)
}

// latencyText takes milliseconds.
func latencyText(f record.Figure) string {
	switch {
	case !f.Finite():
		return "-"
	case f >= 100_000:
		return fmt.Sprintf("%.0f s", f/1000)
	}
	return fmt.Sprintf("%.1f ms", f)
}

// loadText writes no percentage in the thousands.
func loadText(load record.Figure) string {
	if load >= 9.995 {
		return fmt.Sprintf("%.0f times", load)
	}
	return fmt.Sprintf("%.0f%%", 100*load)
}

// shareText writes no exponent.
func shareText(share float64) string {
	if 0 < share && share < 1e-4 {
		return "<0.01%"
	}
	return fmt.Sprintf("%.3g%%", 100*share)
}

func writeTradeOff(w io.Writer, s *scenario.Scenario, curve []tradeOffPoint) {
	if len(curve) == 0 {
		return
	}
	target := "mean"
	if q := placement.TuneOptions(s, planner.Options{}).Target(); q > 0 {
		target = fmt.Sprintf("p%.4g", 100*q)
	}
	fmt.Fprintf(w, "\nWhat checks cost: the plan with the lowest %s found for each quality.share\n", target)
	fmt.Fprintln(w, "CHECKED\tP50\tP99\tMEAN\tLOAD\tTRAFFIC\tDEVICE TIME")
	for _, p := range curve {
		if p.Fits {
			fmt.Fprintf(w, "%.0f%%\t%s\n", 100*p.Checked, p.cells())
		} else {
			fmt.Fprintf(w, "%.0f%%\tdoes not fit\t-\t-\t-\t-\t-\n", 100*p.Checked)
		}
	}
}
