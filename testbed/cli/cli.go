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
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := cmd.ValidateRequiredFlags()
			started = err == nil
			return err
		},
	}
	root.AddCommand(commands()...)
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

func commands() []*cobra.Command {
	return append(
		addConsentFlag(checkCommand(), emulateCommand(), exportCommand(), planCommand(), profileCommand(), renderCommand(), sensorsCommand(), validateCommand()),
		agentCommand(), doctorCommand(), downCommand(), imageCommand(), initCommand(), reportCommand(), schemaCommand(), studyCommand(), upCommand(), versionCommand(),
	)
}
