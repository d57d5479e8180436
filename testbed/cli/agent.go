package cli

import (
	"github.com/spf13/cobra"

	"fogstorm/testbed/agent"
)

func agentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "agent ROLE",
		Short:  "Play a role inside one of fogstorm's containers",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			defer holdExit()()
			return agent.Run(cmd.Context(), args[0])
		},
	}
}
