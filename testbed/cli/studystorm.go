package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"fogstorm/testbed/run"
	"fogstorm/testbed/study/stormstudy"
)

// The flags of study that do not apply to every study.
var (
	simulationFlags = []string{"problems", "effort", "time-limit", "placements"}
	stormFlags      = []string{"settings", "unit", "retry-void", "show"}
	trialFlags      = []string{"repeats", "duration"}
)

func registerStormFlags(cmd *cobra.Command, opts *stormstudy.Options) {
	flags := cmd.Flags()
	flags.IntVar(&opts.Settings, "settings", opts.Settings, "storm: random settings of each of the three jobs")
	flags.DurationVar(&opts.Unit, "unit", opts.Unit, "storm: the one-way delay that a cost of 1 stands for")
	flags.IntVar(&opts.Repeats, "repeats", opts.Repeats, "storm: trials of each placement in each setting; quality-overhead: of each share, by default 3")
	flags.DurationVar(&opts.Duration, "duration", opts.Duration, "storm: how long each trial measures; quality-overhead: the same, by default 3s")
	flags.BoolVar(&opts.RetryVoid, "retry-void", false, "storm: also run again the void repeats of finished settings")
	flags.BoolVar(&opts.Show, "show", false, "storm: measure nothing, and show the findings of --out so far")
}

func studyStorm(cmd *cobra.Command, opts stormstudy.Options, asJSON bool) error {
	if err := refuseFlags(cmd, simulationFlags, "does not apply to the study storm"); err != nil {
		return badInput{err}
	}
	ctx, progress := cmd.Context(), newProgress(cmd.ErrOrStderr())
	prepared, err := stormstudy.Prepare(ctx, opts, progress)
	if err == nil {
		err = prepared.Measure(ctx, progress)
	}
	progress.clear()
	switch {
	case prepared == nil && ctx.Err() != nil:
		return run.ErrInterrupted
	case prepared == nil:
		return badInput{err}
	case err != nil:
		err = fmt.Errorf("%w\nWhat was measured is kept. To go on, run the same command with --out %s", err, opts.Dir)
	}
	found, unsaved := prepared.Findings()
	if len(found.Studies) == 0 && err == nil && unsaved == nil {
		return fmt.Errorf("%s has no trial yet; run the study without --show", opts.Dir)
	}
	return errors.Join(unsaved, showFindings(cmd, found, opts.Dir, asJSON), err)
}
