package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"fogstorm/planner"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/run"
	"fogstorm/workloads/input"
)

// problemPlacements are planned for a problem file, unless others are asked for.
var problemPlacements = []string{"equal-split", "equality", "search"}

// isProblemFile goes by the file's ending or else by its start, where a scenario has no "cost".
func isProblemFile(arg string) bool {
	if arg == "-" || slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(arg))) {
		return true
	}
	if info, err := os.Stat(arg); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read twice
		return false
	}
	file, err := os.Open(arg)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(input.NewReader(file), 1<<20)) // reading it as a scenario reports the error
	return bytes.HasPrefix(bytes.TrimLeft(start, " \r\n"), []byte("{")) && bytes.Contains(start, []byte(`"cost"`))
}

// planProblems plans every line that it can, printing as it goes.
func planProblems(cmd *cobra.Command, path string, flags planFlags) error {
	if flags.problem {
		return badInput{fmt.Errorf("%s holds problems already; --problem is for a scenario", path)}
	}
	if len(flags.placements) == 0 {
		flags.placements = problemPlacements
	}
	placers, err := placer.ParseAll(flags.placements)
	if err != nil {
		return badInput{err}
	}
	in := io.NopCloser(cmd.InOrStdin())
	if path != "-" {
		if in, err = os.Open(path); err != nil {
			return badInput{err}
		}
	}
	defer in.Close()

	var lines, failed int
	for entry := range placer.ReadProblems(path, in) {
		if entry.Err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: %v\n", entry.Where, entry.Err)
		}
		for _, p := range placers {
			line, err := planOne(entry.Name, p.Name, func() (planner.Result, error) {
				if entry.Err != nil {
					return planner.Result{}, fmt.Errorf("%s: %w", entry.Where, entry.Err)
				}
				return p.Place(cmd.Context(), entry.Problem, flags.Options)
			})
			switch {
			case cmd.Context().Err() != nil:
				return run.ErrInterrupted
			case err == nil && line.TimedOut:
				fmt.Fprintln(cmd.ErrOrStderr(), "note:", line.timeNote())
			case err != nil && entry.Err == nil:
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s: %v\n", entry.Where, p.Name, err)
			}
			if lines++; err != nil {
				failed++
			}
			if err := writeProblemLine(cmd.OutOrStdout(), line, lines == 1, flags.asJSON); err != nil {
				return err
			}
		}
	}
	switch {
	case lines == 0:
		return badInput{fmt.Errorf("%s holds no problem; 'fogstorm plan diamond --problem' shows what a line looks like", path)}
	case failed > 0:
		return badInput{fmt.Errorf("%d of %d plans could not be made", failed, lines)}
	}
	return nil
}

// writeProblemLine has columns of fixed widths, since a row is shown before the next is known.
func writeProblemLine(w io.Writer, l planLine, first, asJSON bool) error {
	if asJSON {
		return writeJSON(w, l)
	}
	const row = "%-24s %-15s %13s %8s %10s %10s %8s\n"
	if first {
		fmt.Fprintf(w, row, "PROBLEM", "PLACEMENT", "MODEL LATENCY", "CHECKED", "F", "BOUND", "SECONDS")
	}
	if strings.ContainsFunc(l.Name, unicode.IsControl) {
		l.Name = strconv.Quote(l.Name)
	}
	if l.planFigures == nil {
		_, err := fmt.Fprintf(w, row, l.Name, l.Placement, "no plan", "-", "-", "-", "-")
		return err
	}
	bound := "-"
	if l.Bound != nil {
		bound = fmt.Sprintf("%.5g", *l.Bound)
	}
	_, err := fmt.Fprintf(w, row, l.Name, l.Placement, fmt.Sprintf("%.5g", l.Latency), fmt.Sprintf("%.0f%%", 100*l.DQ),
		fmt.Sprintf("%.5g", l.F), bound, fmt.Sprintf("%.3f", l.Seconds))
	return err
}
