package run

import (
	"context"
	"errors"
	"syscall"
	"time"
)

// pollEvery is how often Await asks.
const pollEvery = 100 * time.Millisecond

var (
	// ErrInterrupted is the error of work whose context was cancelled.
	ErrInterrupted = errors.New("interrupted")
	// ErrTimeUp is the error of an Await that got no yes.
	ErrTimeUp = errors.New("no answer in time")
)

// Interrupted returns ErrInterrupted in place of an error that followed the end of the context.
// It keeps the error if that is a full disk, which the user must hear of.
func Interrupted(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(err, syscall.ENOSPC):
		return errors.Join(ErrInterrupted, err)
	}
	return ErrInterrupted
}

// Await asks until the answer is yes or an error, or the time is up.
func Await(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(limit); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return ErrTimeUp
		}
		if err := Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// Sleep waits for that long, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Timed runs a phase, and adds the seconds that it took to a total.
func Timed(total *float64, phase func() error) error {
	start := time.Now()
	defer func() { *total += time.Since(start).Seconds() }()
	return phase()
}
