package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

var errStarted = errors.New("the fleet was started")

// A smallHost has two cores, and ends a run as soon as that would start its fleet.
type smallHost struct{ run.Backend }

func (smallHost) Open(context.Context, run.Progress, *scenario.Scenario) (run.Site, error) {
	return run.Site{Image: "image", Machine: record.Machine{Cores: 2, MemoryMiB: 8 << 10}}, nil
}
func (smallHost) Prepare(context.Context, *run.Experiment) error { return errStarted }
func (smallHost) Logs() (map[string][]byte, error)               { return nil, nil }
func (smallHost) Disks() run.Disks                               { return run.Disks{} }
func (smallHost) Close() error                                   { return nil }

func TestALongRunNeedsYesInAScript(t *testing.T) {
	s, err := scenario.Parse("busy.yaml", []byte(`
devices: [{name: gw, count: 12, cpu: 1, memory: 512MiB}]
network: {delay: 10ms}
operators: [{name: in, at: gw, rate: 300/s}, {name: busy, inputs: [in], work: 20ms}]
run: {placements: [equal-split], duration: 5m}`))
	if err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(t.TempDir(), "run")
	start := func(flags ...string) error {
		f, cmd := emulateFlags{}, &cobra.Command{}
		f.register(cmd)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		cmd.SetContext(t.Context())
		if err := cmd.ParseFlags(append(flags, "--out", out)); err != nil {
			return err
		}
		experiments, err := f.prepare(cmd, s)
		if err != nil {
			return err
		}
		return f.start(cmd, func(ctx context.Context, progress run.Progress, all ...*run.Experiment) error {
			return run.Emulate(ctx, smallHost{}, progress, all...)
		}, experiments)
	}
	if err := start(); exitStatus(err) != exitBadInput || !strings.Contains(err.Error(), "add --yes") {
		t.Errorf("without --yes, the error is %v", err)
	}
	if err := start("--yes"); !errors.Is(err, errStarted) { // The refusal has left the folder free.
		t.Errorf("with --yes, the error is %v", err)
	}
}

func TestOnlyYesIsYes(t *testing.T) {
	cmd := &cobra.Command{}
	cmd.SetErr(io.Discard)
	for answer, want := range map[string]bool{"y\n": true, "Yes\n": true, "\n": false, "no\n": false, "": false} {
		cmd.SetIn(bytes.NewBufferString(answer))
		if ask(t.Context(), cmd, "Go on?") != want {
			t.Errorf("the answer %q does not count as %v", answer, want)
		}
	}
}

func TestAnInterruptEndsAQuestion(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	cmd := &cobra.Command{}
	cmd.SetErr(io.Discard)
	cmd.SetIn(silent)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if ask(ctx, cmd, "Go on?") {
		t.Error("an interrupt counts as a yes")
	}
}
