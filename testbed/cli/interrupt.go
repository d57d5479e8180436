package cli

import (
	"context"
	"sync/atomic"
	"time"

	"fogstorm/testbed/run"
)

// grace is how long an interrupted command has to end by itself: to flush its
// output, or to stop a program that it runs.
const grace = 200 * time.Millisecond

// holds counts the reasons to wait for an interrupted command. Like the signals, it belongs to the process.
var holds atomic.Int32

// holdExit has an interrupt wait for the command, which is about to start something that
// it must clean up or save. That lasts until release is called, or else to the command's end.
func holdExit() (release func()) {
	holds.Add(1)
	return func() { holds.Add(-1) }
}

// interruptibly returns the error of run. Once ctx has ended, it gives up on run unless that
// holds the exit. So code that only computes or reads need not look at the context.
func interruptibly(ctx context.Context, command func() error) error {
	done := make(chan error, 1)
	go func() { done <- command() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(grace):
			if holds.Load() == 0 {
				return run.ErrInterrupted
			}
		}
	}
}
