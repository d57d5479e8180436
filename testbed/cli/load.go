package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"fogstorm/testbed"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
)

// loadScenario reads the file or built-in that arg names, and prints its warnings.
func loadScenario(cmd *cobra.Command, arg string) (*scenario.Scenario, error) {
	s, err := readScenario(cmd, arg)
	if err == nil {
		printWarnings(cmd, s.Warnings)
	}
	return s, err
}

// readScenario is loadScenario for a run, whose warnings wait until its duration is known.
func readScenario(cmd *cobra.Command, arg string) (s *scenario.Scenario, err error) {
	err = loadWithJob(cmd, func() (err error) {
		s, err = scenario.Load(arg)
		return err
	})
	return s, err
}

// loadWithJob calls load, which reads a scenario. If that imports a jar whose
// main has not been run yet, it runs the main and calls load again.
func loadWithJob(cmd *cobra.Command, load func() error) error {
	err := load()
	if unseen := new(jar.Unseen); errors.As(err, &unseen) {
		progress := newProgress(cmd.ErrOrStderr())
		err = testbed.Capture(cmd.Context(), progress, unseen.Job)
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
