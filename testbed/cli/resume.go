package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"fogstorm/docker"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// fixedFlags are those that a run's folder has settled.
var fixedFlags = []string{"placements", "repeats", "duration", "seed", "stock", "vary", "out"}

// scenarioUnlessResuming is emulate's rule for its arguments.
func scenarioUnlessResuming(cmd *cobra.Command, args []string) error {
	if !cmd.Flags().Changed("resume") {
		return cobra.ExactArgs(1)(cmd, args)
	}
	if len(args) > 0 {
		return fmt.Errorf("--resume takes the scenario from the run's folder; leave out %s", args[0])
	}
	return nil
}

// claim keeps other commands out of a new run's folder, until release.
func claim(dir string) (release func(), err error) {
	holdExit() // an interrupt must leave a folder that can be resumed
	release, err = run.Claim(dir)
	if err != nil {
		return nil, badInput{err}
	}
	return release, nil
}

// start runs new experiments. It saves their inputs first, so that from then on they can be resumed.
func start(cmd *cobra.Command, experiments []*run.Experiment, flags runFlags) error {
	release, err := claim(flags.out)
	if err != nil {
		return err
	}
	defer release()
	isSweep := experiments[0].Record.Dir != flags.out
	for _, e := range experiments {
		if isSweep {
			release, err := claim(e.Record.Dir)
			if err != nil {
				return err
			}
			defer release()
		}
		rememberGrants(e)
		err = run.SaveInputs(e, docker.Latest)
		if err != nil {
			break
		}
	}
	if err == nil && isSweep {
		err = run.SaveSweep(flags.out, experiments)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe run's inputs could not be saved, and nothing was measured; remove %s, and make room there or give --out another folder", err, flags.out)
	}
	return finish(cmd, experiments, experiments, flags)
}

// resume runs the trials that a run's folder, or a sweep's, lacks.
func resume(cmd *cobra.Command, dir string, flags runFlags) error {
	if err := refuseFlags(cmd, fixedFlags, "cannot go with --resume, which keeps to what the run's folder says"); err != nil {
		return badInput{err}
	}
	flags.out = dir
	release, err := record.Folder(dir).Lock()
	if err != nil {
		return badInput{fmt.Errorf("--resume: %w", err)}
	}
	defer release()
	folders, err := run.Folders(dir)
	if err != nil {
		return badInput{err}
	}
	var all, pending []*run.Experiment
	for _, folder := range folders {
		if folder != dir {
			release, err := record.Folder(folder).Lock()
			if err != nil {
				return badInput{fmt.Errorf("--resume: %w", err)}
			}
			defer release()
		}
		e, err := reopen(cmd, folder, flags)
		if err != nil {
			return badInput{err}
		}
		if all = append(all, e); !e.Record.Finished {
			pending = append(pending, e)
		}
	}
	page := filepath.Join(dir, record.PageFile)
	if len(pending) == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s is finished, so there is nothing to resume; 'fogstorm report %s' shows it.\n", dir, shellescape.Quote(dir))
		if _, err := os.Stat(page); errors.Is(err, os.ErrNotExist) && folders[0] != dir { // it was killed while it cleaned up
			var runs []*analysis.Summary
			for _, e := range all {
				runs = append(runs, analysis.Summarize(e.Record))
			}
			return reports.SavePage(record.Folder(dir), runs...)
		}
		return nil
	}
	if err := run.CheckDisk(dir, pending...); err != nil {
		return badInput{err}
	}
	if folders[0] != dir { // it would be out of date, were this killed too
		if err := os.RemoveAll(page); err != nil {
			return err
		}
	}
	return finish(cmd, all, pending, flags)
}

// reopen returns a folder's experiment. That of a finished run has only its record.
func reopen(cmd *cobra.Command, dir string, flags runFlags) (*run.Experiment, error) {
	r, err := record.Load(dir)
	switch {
	case err != nil:
		return nil, err
	case r.Gate != nil:
		return nil, fmt.Errorf("%s is a validation, whose verdict must rest on one unbroken run; run 'fogstorm validate' again, in a new folder", dir)
	case r.Finished && len(r.Missing) == 0:
		r.Secrets = scenario.SecretsIn(filepath.Join(dir, "scenario.yaml")) // for a sweep's report
		return &run.Experiment{Record: r}, nil
	case len(r.Trials) > 0 && r.Attached == nil && cmd.Flags().Changed("attach"):
		return nil, fmt.Errorf("the trials in %s ran on fogstorm's own containers, and so must the rest; leave out --attach", dir)
	case len(r.Trials) > 0 && r.Attached != nil && !cmd.Flags().Changed("attach"):
		return nil, fmt.Errorf("the trials in %s ran on a stack that someone else started, and so must the rest; add --attach %s", dir, r.Attached.Address)
	}
	e, err := run.Resume(dir)
	if err != nil {
		return nil, err
	}
	if err := flags.checkSite(cmd, e.Scenario, e.Record.Setting); err != nil {
		return nil, err
	}
	return e, consentToResume(cmd, e)
}

// finish runs the pending experiments and shows all. If it gets no further, its last words say how to go on.
func finish(cmd *cobra.Command, all, pending []*run.Experiment, flags runFlags) error {
	progress := newProgress(cmd.ErrOrStderr())
	failure := flags.emulation()(cmd.Context(), progress, pending...)
	progress.clear()
	shown := showRuns(cmd, all, flags)
	if failure != nil && errors.Is(shown, errNotValid) { // the failure decides the exit status
		shown = nil
	}
	err := errors.Join(failure, shown)
	if failure != nil && run.Unfinished(pending[len(pending)-1].Record.Dir) {
		err = errors.Join(err, errors.New("To run the trials that are missing: fogstorm emulate --resume "+shellescape.Quote(flags.out)+flags.words()))
	}
	return err
}
