package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed"
	"fogstorm/testbed/scenario"
)

// A sweepRecord lists a sweep's folders. It is written once each of them has its inputs.
type sweepRecord struct {
	Format  int      `json:"format"`
	Folders []string `json:"folders"`
}

const sweepFile = "sweep.json"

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
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, badInput{fmt.Errorf("%w; give --out a folder that you can write to", err)}
	}
	if release, err = record.Folder(dir).Lock(); err != nil {
		return nil, badInput{fmt.Errorf("%w; give --out a new folder", err)}
	}
	if err := testbed.CheckFolder(dir); err != nil { // another may have been quicker
		release()
		return nil, badInput{err}
	}
	return release, nil
}

// start runs new experiments. It saves their inputs first, so that from then on they can be resumed.
func start(cmd *cobra.Command, experiments []*testbed.Experiment, flags runFlags) error {
	release, err := claim(flags.out)
	if err != nil {
		return err
	}
	defer release()
	sweep := sweepRecord{Format: record.Format}
	for _, e := range experiments {
		if e.Record.Dir != flags.out {
			release, err := claim(e.Record.Dir)
			if err != nil {
				return err
			}
			defer release()
			sweep.Folders = append(sweep.Folders, filepath.Base(e.Record.Dir))
		}
		rememberGrants(e)
		if err = e.SaveInputs(); err != nil {
			break
		}
	}
	if err == nil && sweep.Folders != nil {
		err = record.Folder(flags.out).WriteJSON(sweepFile, sweep)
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
	folders, err := runFolders(dir)
	if err != nil {
		return badInput{err}
	}
	var all, pending []*testbed.Experiment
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
	if err := testbed.CheckDisk(dir, pending...); err != nil {
		return badInput{err}
	}
	if folders[0] != dir { // it would be out of date, were this killed too
		if err := os.RemoveAll(page); err != nil {
			return err
		}
	}
	return finish(cmd, all, pending, flags)
}

// runFolders returns a run's folder, or those in a sweep's.
func runFolders(dir string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(dir, sweepFile))
	if errors.Is(err, os.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, "run.json")); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%s has no run.json or %s: it is not a folder of emulate's, or its run was cut off before it had saved its inputs; start the run anew, in a new folder", dir, sweepFile)
		}
		return []string{dir}, nil
	} else if err != nil {
		return nil, err
	}
	var sweep sweepRecord
	if json.Unmarshal(content, &sweep) != nil || sweep.Format != record.Format || len(sweep.Folders) == 0 {
		return nil, fmt.Errorf("%s is damaged, or of another release; resume each of the folders beside it", filepath.Join(dir, sweepFile))
	}
	for i, name := range sweep.Folders {
		sweep.Folders[i] = filepath.Join(dir, filepath.Base(name))
	}
	return sweep.Folders, nil
}

// reopen returns a folder's experiment. That of a finished run has only its record.
func reopen(cmd *cobra.Command, dir string, flags runFlags) (*testbed.Experiment, error) {
	r, err := record.Load(dir)
	switch {
	case err != nil:
		return nil, err
	case r.Gate != nil:
		return nil, fmt.Errorf("%s is a validation, whose verdict must rest on one unbroken run; run 'fogstorm validate' again, in a new folder", dir)
	case r.Finished && len(r.Missing) == 0:
		r.Secrets = scenario.SecretsIn(filepath.Join(dir, "scenario.yaml")) // for a sweep's report
		return &testbed.Experiment{Record: r}, nil
	case len(r.Trials) > 0 && r.Attached == nil && cmd.Flags().Changed("attach"):
		return nil, fmt.Errorf("the trials in %s ran on fogstorm's own containers, and so must the rest; leave out --attach", dir)
	case len(r.Trials) > 0 && r.Attached != nil && !cmd.Flags().Changed("attach"):
		return nil, fmt.Errorf("the trials in %s ran on a stack that someone else started, and so must the rest; add --attach %s", dir, r.Attached.Address)
	}
	e, err := testbed.Resume(dir)
	if err != nil {
		return nil, err
	}
	if err := flags.checkSite(cmd, e.Scenario(), e.Record.Setting); err != nil {
		return nil, err
	}
	return e, consentToResume(cmd, e)
}

// finish runs the pending experiments and shows all. If it gets no further, its last words say how to go on.
func finish(cmd *cobra.Command, all, pending []*testbed.Experiment, flags runFlags) error {
	progress := newProgress(cmd.ErrOrStderr())
	failure := flags.emulation()(cmd.Context(), progress, pending...)
	progress.clear()
	shown := showRuns(cmd, all, flags)
	if failure != nil && errors.Is(shown, errNotValid) { // the failure decides the exit status
		shown = nil
	}
	err := errors.Join(failure, shown)
	if failure != nil && testbed.Unfinished(pending[len(pending)-1].Record.Dir) {
		err = errors.Join(err, errors.New("To run the trials that are missing: fogstorm emulate --resume "+shellescape.Quote(flags.out)+flags.words()))
	}
	return err
}
