package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/gofrs/flock"
)

const (
	// LeaseRole is the agent's role in a lease's container, where it must call HoldLease.
	LeaseRole = "lease"

	leaseName   = "fogstorm-lease"
	leaseOwner  = "lease" // This is its ownerLabel, in place of the one that its image has.
	holderLabel = "fogstorm.holder"

	// A lease ends when its holder's connection closes or, as that may just vanish, when the heartbeats on it stop.
	leaseBeat, leaseSilence = 10 * time.Second, time.Minute
	// leaseStart is how long a lease may exist without running, before its holder is taken for dead.
	leaseStart = 5 * time.Second
	// restartTime is how long an engine that has gone has to come back, so that we can clean up.
	restartTime = 20 * time.Second
	// lockPoll is the pause between two tries at a lock or a lease.
	lockPoll = 250 * time.Millisecond
)

// A lease is sole use of an engine. It is a container with a fixed name, which
// the engine grants once, and which ends and removes itself when its holder does.
type lease struct {
	engine *Engine
	held   *Container // nil while we do not hold it
	stream types.HijackedResponse
	ended  *atomic.Bool // whether that stream has

	stalled      string // the id of another's lease that is not running
	stalledSince time.Time
}

// HoldLease returns when the heartbeats or the context end, or when no beat has come for a minute.
func HoldLease(ctx context.Context, beats io.Reader) {
	ctx, end := context.WithCancel(ctx)
	silence := time.AfterFunc(leaseSilence, end)
	go func() {
		defer end()
		for beat := make([]byte, 1); ; silence.Reset(leaseSilence) {
			if _, err := beats.Read(beat); err != nil {
				return
			}
		}
	}()
	<-ctx.Done()
}

// await waits until no other run uses the engine, and takes the lease.
func (l *lease) await(ctx context.Context) error {
	for told := ""; ; time.Sleep(lockPoll) {
		holder, err := l.try(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return fmt.Errorf("reserving the Docker engine at %s: %w", l.engine.Address(), err)
		case l.held != nil:
			return nil
		case holder != "" && holder != told:
			told = holder
			l.engine.say(waitingFor(holder))
		}
	}
}

// try takes the lease if it is free. If another holds it, it says who.
func (l *lease) try(ctx context.Context) (holder string, err error) {
	found, err := l.engine.api.ContainerInspect(ctx, leaseName)
	switch {
	case cerrdefs.IsNotFound(err):
		return "", l.start(ctx)
	case err != nil:
		return "", err
	case found.State.Running:
		return found.Config.Labels[holderLabel], nil
	case found.ID != l.stalled:
		l.stalled, l.stalledSince = found.ID, time.Now()
	case time.Since(l.stalledSince) > leaseStart:
		// Without force, this fails if the lease has started after all.
		err := l.engine.api.ContainerRemove(ctx, found.ID, container.RemoveOptions{})
		if !cerrdefs.IsConflict(err) && !cerrdefs.IsNotFound(err) {
			return "", err
		}
	}
	return "", nil
}

// start starts the lease's container. It is no error if another run is quicker, or removes the container before it has started.
func (l *lease) start(ctx context.Context) error {
	image, err := l.engine.ProgramImage(ctx)
	if err != nil {
		return err
	}
	var stream types.HijackedResponse
	created := false
	held, err := l.engine.start(ctx, containerSpec{
		name: leaseName, dockerName: leaseName,
		config: &container.Config{
			Image: image, Cmd: AgentCommand(LeaseRole), OpenStdin: true, StdinOnce: true, AttachStdin: true,
			Labels: map[string]string{ownerLabel: leaseOwner, holderLabel: whoWeAre()},
		},
		host: &container.HostConfig{
			AutoRemove: true, NetworkMode: "none", CapDrop: []string{"ALL"}, LogConfig: container.LogConfig{Type: "none"},
		},
		beforeStart: func(c *Container) (err error) {
			created = true
			stream, err = l.engine.api.ContainerAttach(ctx, c.id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true})
			return err
		},
	})
	if err != nil && stream.Conn != nil {
		stream.Close()
	}
	if cerrdefs.IsConflict(err) || created && cerrdefs.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	ended := new(atomic.Bool)
	*l = lease{engine: l.engine, held: held, stream: stream, ended: ended}
	go func() {
		_, _ = io.Copy(io.Discard, stream.Reader) // The container prints nothing, so this waits for its end.
		ended.Store(true)
	}()
	go func() {
		for ; !ended.Load(); time.Sleep(leaseBeat) {
			_, _ = stream.Conn.Write([]byte{0}) // If the connection is broken, the reader above ends.
		}
	}()
	return nil
}

// release returns when the engine is free, or once it is sure to be so soon.
func (l *lease) release() {
	if l.held == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), dialTime)
	defer cancel()
	removed, failed := l.engine.api.ContainerWait(ctx, l.held.id, container.WaitConditionRemoved)
	l.stream.Close()
	select {
	case <-removed:
	case <-failed: // It has gone already, or the engine has.
	}
	l.held = nil
}

// regain waits a while for an engine that is restarting. It fails if another run has the lease by then, which removes what we have left.
func (l *lease) regain() error {
	old := l.held
	l.release()
	ctx, cancel := context.WithTimeout(context.Background(), restartTime)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(lockPoll) {
		// Both calls fail while the engine is away. With live-restore, it comes back with the old lease.
		_ = old.Remove(ctx)
		if holder, _ := l.try(ctx); l.held != nil {
			return nil
		} else if holder != "" {
			return fmt.Errorf("it now serves the run of %s", holder)
		}
	}
	return fmt.Errorf("it did not come back in %v", restartTime)
}

// lockCache waits for sole use of the cache folder, and returns its path.
func lockCache(ctx context.Context, say func(string)) (string, *flock.Flock, error) {
	cache, err := CacheDir()
	if err == nil {
		err = os.MkdirAll(cache, 0o755)
	}
	if err != nil {
		return "", nil, err
	}
	held, err := lock(ctx, filepath.Join(cache, "lock"), say)
	return cache, held, err
}

// lock waits for sole use of a file, and writes in it who we are. The lock ends when it is closed, or when we do.
func lock(ctx context.Context, path string, say func(string)) (*flock.Flock, error) {
	file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	locked, err := file.TryLock()
	if err == nil && !locked {
		time.Sleep(lockPoll) // By then the holder has written its name.
		holder, _ := os.ReadFile(path)
		say(waitingFor(string(holder)))
		_, err = file.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	_ = os.WriteFile(path, []byte(whoWeAre()), 0o644) // The lock holds without it.
	return file, nil
}

// whoWeAre tells someone who waits for us where to look.
func whoWeAre() string {
	name := "user " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname() // The rest helps even without it.
	return fmt.Sprintf("%s on %s (process %d, since %s)", name, host, os.Getpid(), time.Now().Format("2 Jan 15:04 MST"))
}

func waitingFor(holder string) string {
	return "Waiting for the fogstorm run of " + cmp.Or(holder, "someone else") + " to end: two at once would disturb each other"
}
