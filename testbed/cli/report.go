package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/testbed/run"
)

func reportCommand() *cobra.Command {
	var format string
	formats := strings.Join(reports.Formats(), ", ")
	cmd := &cobra.Command{
		Use:   "report RUN...",
		Short: "Show saved runs again, or put several side by side",
		Long: "Report computes a run's results again from its folder, and writes them to standard output.\n" +
			"It needs no Docker. RUN is a run's folder, its summary.json, or a sweep's folder.\n" +
			"Of a damaged or half-written folder it shows what is there, and says what is missing.",
		Example: "  fogstorm report runs/before --format md\n  fogstorm report runs/before runs/after --format html > both.html",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var errs []error
			if !slices.Contains(reports.Formats(), format) {
				errs = append(errs, fmt.Errorf("--format %q is unknown; use one of %s", format, formats))
			}
			var summaries []*analysis.Summary
			for _, path := range paths {
				runs, err := run.Load(path)
				errs = append(errs, err)
				for _, r := range runs {
					summaries = append(summaries, analysis.Summarize(r))
					for _, missing := range r.Missing {
						fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s: %s\n", r.Dir, missing)
					}
				}
			}
			if err := errors.Join(errs...); err != nil {
				return badInput{err}
			}
			return reports.Write(cmd.OutOrStdout(), format, summaries...)
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "one of "+formats)
	return cmd
}
