package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"fogstorm/docker"
	"fogstorm/testbed/stack"
)

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove what up started",
		Long:  "Down removes the stack's containers, their volumes and its networks, and stops a private engine that up started.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer holdExit()()
			engine, err := docker.ConnectRunning(cmd.Context(), func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) })
			if errors.Is(err, docker.ErrNoEngine) {
				fmt.Fprintf(cmd.OutOrStdout(), "Nothing was removed, as %v\n", err)
				return nil
			} else if err != nil {
				return err
			}
			removed, err := stack.Down(cmd.Context(), engine)
			if err := errors.Join(err, engine.Close()); err != nil {
				return err
			}
			if removed == 0 {
				fmt.Fprintln(cmd.OutOrStdout(), "No stack was up.")
			} else {
				fmt.Fprintf(cmd.OutOrStdout(), "The stack is down. Containers removed: %d.\n", removed)
			}
			return nil
		},
	}
}
