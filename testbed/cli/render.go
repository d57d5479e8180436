package cli

import (
	"errors"
	"fmt"

	"github.com/distribution/reference"
	"github.com/spf13/cobra"

	"fogstorm/docker"
	"fogstorm/fogify"
)

func renderCommand() *cobra.Command {
	opts := fogify.Options{Image: docker.Latest}
	cmd := &cobra.Command{
		Use:   "render SCENARIO",
		Short: "Write a scenario's fleet as a Fogify compose file",
		Long: "Render writes to standard output a Compose file with an x-fogify section: one service for\n" +
			"each device, and one for Nimbus and ZooKeeper.\n\n" + scenarioHelp(),
		Example: "  fogstorm render diamond > compose.yaml\n  fogstorm render plant.yaml --cpu-freq 3000",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.CPUFreq == 0 {
				return badInput{errors.New("--cpu-freq cannot be 0; give it in MHz, like 2400")}
			}
			if _, err := reference.ParseAnyReference(opts.Image); err != nil {
				return badInput{fmt.Errorf("--image %q is not the name of an image (%w); give one such as 'fogstorm image' prints", opts.Image, err)}
			}
			s, err := loadScenario(cmd, args[0])
			if err != nil {
				return err
			}
			if err := s.CheckRunnable(); err != nil {
				return badInput{err}
			}
			file, warnings, err := fogify.Render(s.Name, s.Fleet, opts)
			if err != nil {
				return badInput{err}
			}
			printWarnings(cmd, warnings)
			_, err = cmd.OutOrStdout().Write(file)
			return err
		},
	}
	cmd.Flags().IntVar(&opts.CPUFreq, "cpu-freq", fogify.DefaultCPUFreq, "CPU_FREQ of the Fogify installation, in `MHz`")
	cmd.Flags().StringVar(&opts.Image, "image", docker.Latest, "the `NAME` under which the engine that will run the file has fogstorm's image")
	return cmd
}
