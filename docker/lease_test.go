package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLeaseEndsWithItsBeats(t *testing.T) {
	for closes, want := range map[bool]time.Duration{true: time.Hour, false: time.Hour + leaseSilence} {
		synctest.Test(t, func(t *testing.T) {
			beats, holder := io.Pipe()
			defer holder.Close()
			go func() {
				for range time.Hour / leaseBeat {
					time.Sleep(leaseBeat)
					_, _ = holder.Write([]byte{0}) // it fails only if the lease has ended early
				}
				if closes {
					holder.Close()
				}
			}()
			start := time.Now()
			HoldLease(t.Context(), beats)
			if time.Since(start) != want {
				t.Errorf("with a connection that closes = %v, the lease lasted %v, want %v", closes, time.Since(start), want)
			}
		})
	}
}

func TestLockSaysWhoHoldsIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, err := lock(t.Context(), path, func(text string) { t.Errorf("the first says %q", text) })
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := lock(ctx, path, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted wait ends with %v", err)
	}
	var said string
	second, err := lock(t.Context(), path, func(text string) { said, _ = text, first.Close() })
	if err != nil || !strings.Contains(said, fmt.Sprintf("process %d,", os.Getpid())) {
		t.Fatalf("the second says %q, and fails with %v", said, err)
	}
	second.Close()
}
