package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fogstorm/testbed/cluster"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
)

// loadScenario reads the file or built-in that arg names, and prints its warnings.
func loadScenario(cmd *cobra.Command, arg string) (s *scenario.Scenario, err error) {
	err = loadWithJob(cmd, func() (err error) {
		s, err = scenario.Load(arg)
		return err
	})
	if err == nil {
		printWarnings(cmd, s.Warnings)
	}
	return s, err
}

// readScenario is loadScenario for a run. Before anything is run, it asks for every file outside
// the scenario's folder. The warnings wait until the run's duration is known.
func readScenario(cmd *cobra.Command, arg string) (*scenario.Scenario, error) {
	s, err := scenario.Load(arg)
	var files scenario.HostFiles
	if unseen, ok := errors.AsType[*scenario.UnseenJob](err); ok {
		files = unseen.Files
	} else if err == nil {
		files = s.Files
	}
	if err := consent(cmd, files.Outside()); err != nil {
		return nil, badInput{err}
	}
	err = loadAfterJob(cmd, err, func() (err error) {
		s, err = scenario.Load(arg)
		return err
	})
	return s, err
}

// loadWithJob calls load, which reads a scenario, for a command that runs no trial. Such a command copies
// only what an imported jar's main needs, and only if that has not been run yet.
func loadWithJob(cmd *cobra.Command, load func() error) error {
	err := load()
	if unseen, ok := errors.AsType[*scenario.UnseenJob](err); ok {
		outside := unseen.Files.Outside()
		if slices.ContainsFunc(outside, func(f scenario.HostFile) bool { return f.OfJob }) {
			if err := consent(cmd, outside); err != nil {
				return badInput{err}
			}
		}
	}
	return loadAfterJob(cmd, err, load)
}

// loadAfterJob takes the error of a first call of load. If that tells of a
// jar whose main has not been run yet, it runs the main and calls load again.
func loadAfterJob(cmd *cobra.Command, err error, load func() error) error {
	if unseen := new(jar.Unseen); errors.As(err, &unseen) {
		progress := newProgress(cmd.ErrOrStderr())
		err = unseen.Secrets.HideError(cluster.Capture(cmd.Context(), progress, unseen.Job))
		progress.clear()
		progress.release()
		if err == nil {
			err = load()
		} else if !errors.As(err, new(*jar.Failure)) {
			return err
		}
	}
	if err != nil {
		return badInput{err}
	}
	return nil
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
}

// scenarioHelp says, for a command's help, what its argument may be.
func scenarioHelp() string {
	return "SCENARIO is a scenario file, or one of the built-ins: " + strings.Join(scenario.Builtins(), ", ") + "."
}
