package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"fogstorm/testbed/run"
)

// Reading a scenario never looks at the context, and from a pipe that stays open it never ends.
func TestASignalEndsACommandThatIgnoresItsContext(t *testing.T) {
	for command, signal := range map[string]syscall.Signal{"check": syscall.SIGINT, "plan": syscall.SIGTERM, "emulate": syscall.SIGHUP} {
		path := filepath.Join(t.TempDir(), "endless.yaml")
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, "fogstorm", command, path)
		cmd.Stderr = &stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0) // returns when the command has opened its end
		if err != nil {
			t.Fatal(err)
		}
		defer pipe.Close()
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitFailed || stderr.String() != "interrupted\n" {
			t.Errorf("after %v, %s ends with %v and says %q", signal, command, err, &stderr)
		}
	}
}

func TestAnInterruptWaitsForCleaningUp(t *testing.T) {
	before := holds.Swap(0)
	defer holds.Store(before)
	ctx, interrupt := context.WithCancel(t.Context())
	cleaned := errors.New("cleaned up")
	err := interruptibly(ctx, func() error {
		defer newProgress(io.Discard).release()
		interrupt()
		time.Sleep(3 * grace)
		return cleaned
	})
	if !errors.Is(err, cleaned) {
		t.Errorf("a command that shows progress ends with %v", err)
	}
	err = interruptibly(ctx, func() error {
		<-t.Context().Done()
		return nil
	})
	if !errors.Is(err, run.ErrInterrupted) {
		t.Errorf("after the release, a command ends with %v", err)
	}
}
