package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"fogstorm/testbed"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that this host can give trustworthy figures",
		Long: "Doctor looks at the host's load, then runs a small job whose latency is known on two\n" +
			"emulated devices. It takes under a minute once the image is built.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := newProgress(cmd.ErrOrStderr())
			findings, err := testbed.Examine(cmd.Context(), progress)
			progress.clear()
			healthy := true
			for _, f := range findings {
				if f.OK {
					fmt.Fprintf(cmd.OutOrStdout(), "ok       %s\n", f.Text)
				} else {
					fmt.Fprintf(cmd.OutOrStdout(), "PROBLEM  %s; %s\n", f.Text, f.Remedy)
				}
				healthy = healthy && f.OK
			}
			if err == nil && !healthy {
				return errors.New("runs on this host may not be valid")
			}
			return err
		},
	}
}
