package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/reports"
	"fogstorm/testbed"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/study"
)

func studyCommand() *cobra.Command {
	var opts study.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "study [NAME]",
		Short: "Repeat the paper's simulations on random problems, beside its published figures",
		Long: "Study draws random problems as the EQUALITY paper does, plans them, and prints the results\n" +
			"beside the published ones. It needs no Docker. Without a name, it lists the studies.",
		Example: "  fogstorm study graphs\n  fogstorm study all --problems 10 --seed 7\n" +
			"  fogstorm study graphs --placements 'mine=exec:python3 mine.py'",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listStudies(cmd.OutOrStdout(), asJSON)
			}
			if opts.Dir == "" {
				opts.Dir = filepath.Join("runs", "study-"+reports.FileName(args[0])+time.Now().Format("-20060102-150405"))
			}
			run, err := study.Prepare(args[0], opts)
			if err := errors.Join(err, testbed.CheckFolder(opts.Dir)); err != nil {
				return badInput{err}
			}
			progress := newProgress(cmd.ErrOrStderr())
			found, err := run.Do(cmd.Context(), progress)
			progress.clear()
			return errors.Join(err, showFindings(cmd, found, opts.Dir, asJSON))
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&opts.Seed, "seed", 1, "seed of the problems and the planner")
	flags.IntVar(&opts.Problems, "problems", 50, "problems for each graph and setting")
	flags.Float64Var(&opts.Effort, "effort", 0.1, "steps of search, as a multiple of those that plan takes by default")
	flags.DurationVar(&opts.TimeLimit, "time-limit", 10*time.Second, "how long an exact placement may take for one problem")
	flags.Var((*placer.List)(&opts.Placements), "placements", "more placements to score: the planner's, or NAME=exec:COMMAND")
	flags.StringVar(&opts.Dir, "out", "", "the study's folder, new or empty (default: under runs/)")
	flags.BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

func listStudies(out io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(study.All())
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, s := range study.All() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Name, s.Repeats, s.Asks)
	}
	fmt.Fprintln(table, "all\t\teach of these in turn")
	return table.Flush()
}

func showFindings(cmd *cobra.Command, found *reports.Findings, dir string, asJSON bool) error {
	if len(found.Studies) == 0 {
		return nil
	}
	var err error
	out := cmd.OutOrStdout()
	if asJSON {
		err, out = json.NewEncoder(out).Encode(found), cmd.ErrOrStderr()
	} else {
		err = found.WriteText(out)
	}
	fmt.Fprintf(out, "\nThe study is in %s; open report.html there.\n", dir)
	return err
}
