package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"fogstorm/testbed/scenario"
)

// loadScenario reads the file or built-in that arg names, and prints its warnings.
func loadScenario(cmd *cobra.Command, arg string) (*scenario.Scenario, error) {
	s, err := scenario.Load(arg)
	if err != nil {
		return nil, badInput{err}
	}
	printWarnings(cmd, s.Warnings)
	return s, nil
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
