// Package cli is fogstorm's command line, one file a command. It is not a
// library: only fogstorm/planner keeps its API between releases.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"fogstorm/testbed/export"
)

// Exit statuses.
const (
	exitDone       = 0
	exitFailed     = 1
	exitBadInput   = 2
	exitNotMet     = 3
	exitCannotTell = 4
)

// The verdicts of validate that are not a pass.
var (
	errNotMet     = errors.New("a requirement is not met")
	errCannotTell = errors.New("this run cannot tell whether the requirements are met")
)

// errNotValid ends an emulation whose figures cannot be trusted.
var errNotValid = errors.New("the run is not valid")

// badInput marks an error that the user mends by changing a file or a flag.
type badInput struct{ error }

func (b badInput) Unwrap() error { return b.error }

// Main runs one command and returns its exit status. Results go to stdout;
// progress, warnings and errors to stderr. After a signal the command may still be
// computing, so the caller must exit.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	err := interruptibly(ctx, func() error { return execute(ctx, args, stdout, stderr) })
	if err != nil {
		fmt.Fprintln(stderr, err)
	}
	return exitStatus(err)
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	started := false // until a command starts, an error is one of usage
	root := &cobra.Command{
		Use:           "fogstorm",
		Short:         "Plan and measure placements of an Apache Storm job on a fleet of edge devices",
		Long:          rootHelp,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := cmd.ValidateRequiredFlags()
			started = err == nil
			return err
		},
	}
	addCommands(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addVersionFlag(root)
	addCompletions(root)
	addCompletionCommand(root) // after SetOut, as cobra's scripts keep the writer that they find

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		hint := fmt.Sprintf("See '%s --help'.", cmd.CommandPath())
		err = badInput{errors.Join(err, errors.New(hint))}
	}
	err = secretsIn(args).HideError(err)
	if exitStatus(err) == exitBadInput {
		return errors.Join(err, voidJUnit(junitFlag(args), err.Error()))
	}
	return err
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, &badInput{}):
		return exitBadInput
	case errors.Is(err, errNotMet), errors.Is(err, export.ErrRefused):
		return exitNotMet
	case errors.Is(err, errCannotTell), errors.Is(err, errNotValid):
		return exitCannotTell
	}
	return exitFailed
}

const rootHelp = `fogstorm tells you what latency an Apache Storm job will have on a fleet of edge devices,
and where to place it.

Start here:
  fogstorm plan diamond                    see advice for a built-in scenario, in a second
  fogstorm init diamond --out plant.yaml   copy it, to describe your own fleet and job
  fogstorm emulate plant.yaml              measure the placements on real Storm, in Docker`

// addCommands adds them in groups, in the order of a user's work.
func addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	check, profile, sensors, plan := checkCommand(), profileCommand(), sensorsCommand(), planCommand()
	emulate, validate, export, render := emulateCommand(), validateCommand(), exportCommand(), renderCommand()
	addConsentFlag(check, profile, sensors, plan, emulate, validate, export, render)
	group("Describe a fleet and a job:", initCommand(), check, profile, sensors, schemaCommand())
	group("Plan, measure and ship a placement:", plan, emulate, validate, reportCommand(), export)
	group("Work with Fogify files:", render, upCommand(), downCommand())
	group("Set up this host:", doctorCommand(), imageCommand())
	root.AddCommand(studyCommand(), versionCommand(), agentCommand())
}
