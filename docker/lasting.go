package docker

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/docker/docker/client"
)

// ErrNoEngine is the error of ConnectRunning where no engine runs.
var ErrNoEngine = errors.New("no Docker engine answers")

// A need is what a command asks of a private engine.
type need int

const (
	forRun   need = iota // it ends with us, even if we are killed
	forStack             // it stays for as long as a stack is up
	ifAny                // none is started
)

// ConnectForStack is Connect, but a private engine outlives Close for as long as it has a stack.
func ConnectForStack(ctx context.Context, say func(string)) (*Engine, error) {
	return connect(ctx, say, forStack)
}

// ConnectRunning is Connect, but starts a private engine only if one has ended with a stack in it.
func ConnectRunning(ctx context.Context, say func(string)) (*Engine, error) {
	return connect(ctx, say, ifAny)
}

// Private reports whether the engine is one that fogstorm started.
func (e *Engine) Private() bool { return e.private != nil }

// stackMark names a file in the cache, which is there from when a private engine is started for a stack until it has none.
const stackMark = "stack"

func (e *Engine) marked() bool {
	_, err := os.Stat(filepath.Join(e.cache, stackMark))
	return err == nil
}

// adopt takes over the private engine that was left running for a stack, unless
// the environment names another. It reports whether there is an engine now.
func (e *Engine) adopt(ctx context.Context) bool {
	p := newPrivate(e.owner)
	if !e.marked() || e.api != nil && e.api.DaemonHost() != p.socket() || !p.alive() {
		return e.api != nil
	}
	text, _ := os.ReadFile(p.pidFile()) // alive has just read it
	pid, err := strconv.Atoi(string(bytes.TrimSpace(text)))
	if err == nil && e.api == nil {
		e.api, err = dial(ctx, client.WithHost(p.socket()))
	}
	if err != nil {
		return e.api != nil
	}
	p.process, _ = os.FindProcess(pid) // cannot fail on Linux
	go func() {
		for p.alive() {
			time.Sleep(50 * time.Millisecond)
		}
		close(p.exited)
	}()
	e.private = p
	return true
}

// leavePrivate stops the private engine, unless a stack needs it.
func (e *Engine) leavePrivate() error {
	if e.marked() {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
		defer cancel()
		if size, err := e.Stack().Size(ctx); err == nil && size > 0 {
			return nil
		}
	}
	return errors.Join(e.private.stop(), os.RemoveAll(filepath.Join(e.cache, stackMark)))
}
