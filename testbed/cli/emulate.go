package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/reports"
	"fogstorm/testbed"
	"fogstorm/testbed/scenario"
)

// runFlags override a scenario's "run".
type runFlags struct {
	scenario.Run
	out    string
	asJSON bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.Placements, "placements", nil, "placements to compare (default: the scenario's)")
	cmd.Flags().IntVar(&f.Repeats, "repeats", 0, "trials of each placement (default: the scenario's)")
	cmd.Flags().DurationVar(&f.Duration, "duration", 0, "how long each trial measures, such as 10s (default: the scenario's)")
	cmd.Flags().Uint64Var(&f.Seed, "seed", 0, "seed of the readings, the draws and the planner (default: the scenario's)")
	cmd.Flags().StringVar(&f.out, "out", "", "the run's folder, new or empty (default: under runs/)")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the summary as JSON")
}

func (f *runFlags) apply(cmd *cobra.Command, s *scenario.Scenario) error {
	changed := cmd.Flags().Changed
	if changed("placements") {
		s.Run.Placements = f.Placements
	}
	if changed("repeats") {
		s.Run.Repeats = f.Repeats
	}
	if changed("duration") {
		s.Run.Duration = f.Duration
	}
	if changed("seed") {
		s.Run.Seed = f.Seed
	}
	if f.out == "" {
		f.out = filepath.Join("runs", reports.FileName(s.Name)+time.Now().Format("-20060102-150405"))
	}
	return s.Run.Check()
}

func emulateCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "emulate SCENARIO",
		Short: "Run placements on real Storm in an emulated fleet, and compare their latency",
		Long: "Emulate starts the fleet as capped containers with delayed links, runs each placement on\n" +
			"Apache Storm there, and prints what it measured. It needs Docker, a JDK and Maven.\n\n" + scenarioHelp(),
		Example: "  fogstorm emulate diamond\n  fogstorm emulate plant.yaml --placements equality,on:cloud,my-plan.json --repeats 5",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := loadScenario(cmd, args[0])
			if err != nil {
				return err
			}
			if err := flags.apply(cmd, s); err != nil {
				return badInput{err}
			}
			e, err := testbed.Prepare(cmd.Context(), s, "", flags.out)
			if err != nil {
				return badInput{err}
			}
			progress := newProgress(cmd.ErrOrStderr())
			err = testbed.Emulate(cmd.Context(), progress, e)
			progress.clear()
			if e.Record.Started.IsZero() {
				return err
			}
			return errors.Join(err, showRun(cmd, reports.Summarize(e.Record), flags.asJSON))
		},
	}
	flags.register(cmd)
	return cmd
}

// showRun prints a summary, and returns an error if a placement failed.
func showRun(cmd *cobra.Command, s *reports.Summary, asJSON bool) error {
	var errs []error
	if asJSON {
		errs = append(errs, json.NewEncoder(cmd.OutOrStdout()).Encode(s))
		fmt.Fprintln(cmd.ErrOrStderr(), "The run is in", s.Run.Dir)
	} else {
		errs = append(errs, reports.WriteText(cmd.OutOrStdout(), s))
		fmt.Fprintln(cmd.OutOrStdout(), "\nThe run is in", s.Run.Dir)
	}
	for _, p := range s.Placements {
		if p.Status == reports.Failed {
			errs = append(errs, fmt.Errorf("%s failed: %s", p.Name, p.Reason))
		}
	}
	return errors.Join(errs...)
}
