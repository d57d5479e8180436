package placer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/secret"
)

const (
	// programTime is how long a program may take for one problem, so that none hangs a run.
	programTime = 10 * time.Minute
	// mostOutput is far more than a plan of 1,000 operators on 1,000 devices needs.
	mostOutput = 64 << 20
)

// run gives the program the problem, and returns the shares that it answers with.
func (p Placer) run(ctx context.Context, problem *planner.Problem, seed uint64) (model.Shares, error) {
	line, err := encode(problem)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeoutCause(ctx, programTime, fmt.Errorf("it gave no plan in %v", programTime))
	defer cancel()
	var stdout, stderr cappedBuffer
	cmd := exec.CommandContext(limited, "/bin/sh", "-c", p.Command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(line, '\n')), &stdout, &stderr
	cmd.Env = append(os.Environ(), fmt.Sprintf("FOGSTORM_SEED=%d", seed))
	// In a group of its own, so that whatever the shell has started ends with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	secrets := secret.Set{}
	secrets.Add("", p.Command)
	err = cmd.Run()
	switch {
	case limited.Err() != nil:
		return nil, context.Cause(limited)
	case stdout.full:
		return nil, fmt.Errorf("it printed over %d MiB; print one plan, and the rest to standard error", mostOutput>>20)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		said := strings.Split(strings.TrimSpace(secrets.Hide(stderr.text.String())), "\n")
		return nil, fmt.Errorf("its command ended with %w: %s", err, strings.Join(said[max(0, len(said)-5):], " / "))
	}
	var plan struct {
		Shares model.Shares `json:"shares"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(stdout.text.Bytes(), []byte("\ufeff")), &plan); err != nil || len(plan.Shares) == 0 {
		return nil, fmt.Errorf(`it printed %.80q, which is no plan; print one JSON object such as {"shares": {"op": {"device": 1}}}, and the rest to standard error`,
			secrets.Hide(stdout.text.String()))
	}
	return plan.Shares, nil
}

// encode gives every source its shares, so that a program need not know our rules for one that may move.
func encode(problem *planner.Problem) ([]byte, error) {
	sources, err := problem.SourceShares()
	if err != nil {
		return nil, err
	}
	fixed := *problem
	fixed.Operators = slices.Clone(problem.Operators)
	for i, o := range fixed.Operators {
		fixed.Operators[i].Shares, fixed.Operators[i].Place = sources[o.Name], ""
	}
	return json.Marshal(&fixed)
}

// A cappedBuffer fails beyond mostOutput, which ends a program that prints for ever.
type cappedBuffer struct {
	text bytes.Buffer
	full bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.full = b.text.Len()+len(p) > mostOutput; b.full {
		return 0, errors.New("too much output")
	}
	return b.text.Write(p)
}
