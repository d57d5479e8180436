package testbed

import (
	"context"
	"errors"
	"time"
)

// ErrInterrupted is the error of a run whose context was cancelled.
var ErrInterrupted = errors.New("interrupted")

var errTimeUp = errors.New("no answer in time")

// await asks until the answer is yes or an error, or the time is up.
func await(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(limit); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return errTimeUp
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// timed runs a phase, and adds the seconds that it took to a total.
func timed(total *float64, phase func() error) error {
	start := time.Now()
	defer func() { *total += time.Since(start).Seconds() }()
	return phase()
}
