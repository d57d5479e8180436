package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// errTooLong ends a run that slow motion would stretch further than its user has accepted.
var errTooLong = errors.New("to accept that, add --yes; " +
	"or shorten it with fewer placements or repeats, or with more cores, as with --swarm")

// canAsk reports whether a user sees the command's questions and can answer them.
func canAsk(cmd *cobra.Command) bool {
	shown, ok := cmd.ErrOrStderr().(*os.File)
	return ok && term.IsTerminal(int(shown.Fd())) && term.IsTerminal(int(os.Stdin.Fd()))
}

// ask reports whether the user says yes to a question. No answer is a no, and so is an interrupt.
func ask(ctx context.Context, cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		cmd.PrintErrln()
		return false
	}
}

// runProgress is the progress of a command that has --yes. It is a [fogstorm/testbed/run.Asker].
type runProgress struct {
	*progress
	cmd *cobra.Command
}

func newRunProgress(cmd *cobra.Command) runProgress {
	p := newProgress(cmd.ErrOrStderr())
	p.said = saidBy(cmd)
	return runProgress{p, cmd}
}

func (p runProgress) Ask(ctx context.Context, fact string) error {
	p.clear()
	if saidYes(p.cmd) || canAsk(p.cmd) && ask(ctx, p.cmd, fact+". Go on?") {
		return nil
	}
	return fmt.Errorf("%s; %w", fact, errTooLong)
}
