package cli

import (
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/spf13/cobra"

	"fogstorm/testbed/doctor"
	"fogstorm/testbed/run"
	"fogstorm/testbed/speed"
)

func doctorCommand() *cobra.Command {
	var scoring bool
	var against float64
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this host can give trustworthy figures, or score a machine's speed",
		Long: "Doctor looks at the host's load, then runs a small job whose latency is known on two\n" +
			"emulated devices. It takes under a minute once the image is built.\n\n" +
			"With --speed it only scores one core, in three seconds and without Docker or root. Run that on\n" +
			"the host, then on a real device with --against the host's score, to learn the device's speed.",
		Example: "  fogstorm doctor\n  fogstorm doctor --speed\n  fogstorm doctor --speed --against 3000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			compares := cmd.Flags().Changed("against")
			switch usable := against > 0 && !math.IsInf(against, 0); {
			case compares && !scoring:
				return badInput{errors.New("--against compares speeds; add --speed")}
			case compares && !usable:
				return badInput{fmt.Errorf("--against is %v; give the score that 'fogstorm doctor --speed' printed on the host", against)}
			case scoring:
				return scoreSpeed(cmd, against)
			}
			return examine(cmd)
		},
	}
	cmd.Flags().BoolVar(&scoring, "speed", false, "score one core of this machine instead")
	cmd.Flags().Float64Var(&against, "against", 0, "the host's `SCORE`; prints the speed to give this device in a scenario")
	return cmd
}

func examine(cmd *cobra.Command) error {
	progress := newProgress(cmd.ErrOrStderr())
	findings, err := doctor.Examine(cmd.Context(), progress)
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
}

// scoreSpeed prints this machine's score and, unless the host's is zero, its speed.
func scoreSpeed(cmd *cobra.Command, host float64) error {
	result, err := speed.Measure(cmd.Context())
	if cmd.Context().Err() != nil {
		return run.ErrInterrupted
	} else if err != nil {
		return err
	}
	out, score := cmd.OutOrStdout(), result.Score()
	low, high := result.Range()
	fmt.Fprintf(out, "score: %.0f readings a millisecond, on one %s core\n", score, runtime.GOARCH)
	fmt.Fprintf(out, "spread: %.0f%%, from %.0f to %.0f over %d rounds; it had the core for %.0f%% of the time\n\n",
		100*result.Spread(), low, high, len(result), 100*result.OnCPU())
	doubts := result.Doubts()
	if host == 0 {
		fmt.Fprintf(out, "If this is the host, run this on a device to learn its speed:\n\n    fogstorm doctor --speed --against %.0f\n", score)
	} else {
		fmt.Fprintf(out, "Against a host that scores %v, write this in the device's entry of the scenario:\n\n    speed: %.2g\n", host, score/host)
		if low >= 1.05*host {
			doubts = append(doubts, "this core is faster than the host's, which cannot emulate that: the device gets a higher cap, but a tuple takes as long as on the host")
		}
	}
	for _, doubt := range doubts {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", doubt)
	}
	return nil
}
