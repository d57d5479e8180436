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
	"fogstorm/reports/record"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/run"
	"fogstorm/testbed/study"
	"fogstorm/testbed/study/overhead"
	"fogstorm/testbed/study/stormstudy"
)

func studyCommand() *cobra.Command {
	var opts study.Options
	storm := stormstudy.Options{Design: stormstudy.Paper()}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "study [NAME]",
		Short: "Repeat the paper's experiments on random problems, beside its published figures",
		Long: "Study draws random problems as the EQUALITY paper does, plans them, and prints the results\n" +
			"beside the published ones. Without a name, it lists the studies.\n\n" +
			"Two need Docker. quality-overhead takes a few minutes. storm runs the plans on Apache Storm, for hours\n" +
			"unless --repeats or --settings is lowered. If it is stopped, the same command with the same --out goes on.",
		Example: "  fogstorm study graphs\n  fogstorm study all --problems 10 --seed 7\n" +
			"  fogstorm study graphs --placements 'mine=exec:python3 mine.py'\n  fogstorm study storm --repeats 1 --out runs/storm",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listStudies(cmd.OutOrStdout(), asJSON)
			}
			if opts.Dir == "" {
				opts.Dir = filepath.Join("runs", "study-"+record.FileName(args[0])+time.Now().Format("-20060102-150405"))
			}
			storm.Seed, storm.Dir = opts.Seed, opts.Dir
			switch args[0] {
			case stormstudy.Name:
				return studyStorm(cmd, storm, asJSON)
			case overhead.Name:
				return studyOverhead(cmd, storm, asJSON)
			}
			prepared, err := study.Prepare(args[0], opts)
			err = errors.Join(err, refuseFlags(cmd, stormFlags, "applies only to the study storm"),
				refuseFlags(cmd, trialFlags, "applies only to the studies storm and "+overhead.Name))
			if err := errors.Join(err, run.CheckFolder(opts.Dir)); err != nil {
				return badInput{err}
			}
			progress := newProgress(cmd.ErrOrStderr())
			found, err := prepared.Do(cmd.Context(), progress)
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
	flags.StringVar(&opts.Dir, "out", "", "the study's folder: new, empty, or one of storm to go on with (default: under runs/)")
	registerStormFlags(cmd, &storm)
	flags.BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

// refuseFlags returns an error for each of the flags that was given.
func refuseFlags(cmd *cobra.Command, flags []string, why string) error {
	var errs []error
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			errs = append(errs, fmt.Errorf("--%s %s; leave it out", flag, why))
		}
	}
	return errors.Join(errs...)
}

func listStudies(out io.Writer, asJSON bool) error {
	onStorm := []study.Study{
		{Name: stormstudy.Name, Repeats: "Table 9, Figure 12", Asks: "plans, baselines and predictions on real Storm; needs Docker"},
		{Name: overhead.Name, Repeats: "Figure 1", Asks: "what quality checks cost a reading, and what they catch; needs Docker"},
	}
	if asJSON {
		return json.NewEncoder(out).Encode(append(study.All(), onStorm...))
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, s := range study.All() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Name, s.Repeats, s.Asks)
	}
	fmt.Fprintln(table, "all\t\teach of the above in turn")
	for _, s := range onStorm {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Name, s.Repeats, s.Asks)
	}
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
