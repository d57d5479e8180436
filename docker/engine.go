// Package docker finds or starts a Docker engine, assembles fogstorm's image, and runs containers that it can
// always find again to remove.
package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

const (
	// ownerLabel marks all that we create. Its value stands for the machine and the cache folder.
	ownerLabel = "fogstorm.owner"
	// cleanupTime bounds a clean-up, which runs on after Ctrl-C.
	cleanupTime = time.Minute
	// pollTime is the pause between two looks at something that should be ready soon.
	pollTime = 100 * time.Millisecond
)

var (
	// ErrNoEngine is the error of ConnectRunning where no engine runs.
	ErrNoEngine = errors.New("no Docker engine answers")
	// ErrEngineLost is the error of a container whose engine stops answering.
	ErrEngineLost = errors.New("lost the Docker engine")
	// ErrCannotCap is the error for a Host without CanCap.
	ErrCannotCap = errors.New("this Docker engine cannot cap CPU and memory; " +
		"use one that runs as root, on a kernel with the cpu, cpuset and memory cgroups")
)

// An Engine is a connection to Docker, with sole use of it and of a cache folder.
type Engine struct {
	api       *client.Client
	address   string // as for withAddress
	cache     string
	owner     string
	say       func(string)
	dataDir   string
	private   *privateEngine // nil when the engine is not ours
	shield    shieldUse
	abandoned bool // The engine went away, and another run must clean up.

	// Other runs are kept off a private engine by the machine's lock, and off any other by the lease.
	cacheLock, machineLock *flock.Flock
	lease                  *lease
}

// CacheDir returns where fogstorm keeps Storm, the Java runtime and a private
// engine's data: $FOGSTORM_CACHE, or fogstorm in the user's cache folder.
func CacheDir() (string, error) {
	if dir := os.Getenv("FOGSTORM_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set FOGSTORM_CACHE to a folder", err)
	}
	return filepath.Join(dir, "fogstorm"), nil
}

// A purpose decides whether a private engine is started, and how long it lasts.
type purpose int

const (
	forRun     purpose = iota // It ends with us, even if we are killed.
	forStack                  // It stays for as long as a stack is up.
	forRemoval                // It is started only if one has ended with a stack in it.
)

// Connect uses the engine that the environment names. If it names none, none listens at the usual socket and we are root, it
// starts a private one. It waits for any other run to end, and removes what a killed one left. It reports slow steps through say.
func Connect(ctx context.Context, say func(string)) (*Engine, error) {
	return connect(ctx, say, forRun)
}

// ConnectForStack is Connect, but a private engine outlives Close for as long as it has a stack.
func ConnectForStack(ctx context.Context, say func(string)) (*Engine, error) {
	return connect(ctx, say, forStack)
}

// ConnectRunning is Connect, but starts a private engine only if one has ended with a stack in it.
func ConnectRunning(ctx context.Context, say func(string)) (*Engine, error) {
	return connect(ctx, say, forRemoval)
}

func connect(ctx context.Context, say func(string), p purpose) (*Engine, error) {
	cache, held, err := lockCache(ctx, say)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // It only tells apart machines that share an engine.
	sum := sha256.Sum256([]byte(host + ":" + cache))
	e := &Engine{cache: cache, owner: fmt.Sprintf("%x", sum[:4]), say: say, cacheLock: held}
	err = e.find(ctx, p)
	if err == nil {
		err = e.reserve(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.release())
	}
	if p == forRun && e.hasStack(ctx) {
		say("warning: a stack is up on this engine, and its load can disturb a run; 'fogstorm down' removes it")
	}
	return e, nil
}

// find connects to the user's engine, to a private one that was left running for a stack, or to a new private one.
func (e *Engine) find(ctx context.Context, p purpose) (err error) {
	private := newPrivate(e.cache, e.owner)
	e.api, err = dial(ctx, withAddress(""))
	if err != nil {
		wanted, _ := locate("") // If this fails, unreachable says why.
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !wanted.absent():
			return unreachable(err)
		case p == forRemoval && !private.startedForStack():
			return fmt.Errorf("%w: %w", ErrNoEngine, err)
		case wanted.named && wanted.Host != private.socket(): // "up" prints that socket, and a shell may still name it after "down".
			return unreachable(err)
		}
	}
	pid := private.runningPID()
	leftRunning := pid != 0 && private.startedForStack()
	if e.api == nil && leftRunning {
		e.api, _ = dial(ctx, client.WithHost(private.socket())) // If it does not answer, it is replaced below.
	}
	switch {
	case e.api == nil && os.Geteuid() != 0:
		return fmt.Errorf("no Docker engine answers: %w\n"+
			"Start one and join the docker group, set DOCKER_HOST, or run as root to get a private engine", err)
	case e.api == nil:
		return e.startPrivate(ctx, private, p == forStack)
	case e.api.DaemonHost() == private.socket() && leftRunning:
		private.adopt(pid)
		e.private = private
	}
	return nil
}

func (e *Engine) startPrivate(ctx context.Context, private *privateEngine, lasting bool) (err error) {
	e.machineLock, err = lock(ctx, machineLock, e.say)
	if err != nil {
		return err
	}
	e.say("Starting a private Docker engine")
	e.api, err = private.start(ctx, lasting)
	if err != nil {
		return err
	}
	e.private = private
	// A stack does not survive its engine, so this removes only its remains.
	if err := errors.Join(e.Stack().Remove(), os.RemoveAll(private.stackMark())); err != nil || !lasting {
		return err
	}
	return os.WriteFile(private.stackMark(), nil, 0o644)
}

// reserve refuses an engine that cannot serve, waits for any other run on it to end, and removes what killed ones left.
func (e *Engine) reserve(ctx context.Context) (err error) {
	if err := checkVersion(ctx, e.api, e.Address()); err != nil {
		return err
	}
	if info, err := e.api.Info(ctx); err == nil && strings.HasPrefix(e.Address(), "unix:") {
		e.dataDir = info.DockerRootDir
	}
	if !isPrivate(e.Address()) {
		e.lease = &lease{engine: e}
		err = e.lease.await(ctx)
	} else if e.machineLock == nil {
		e.machineLock, err = lock(ctx, machineLock, e.say)
	}
	if err != nil {
		return err
	}
	return e.sweep(isRun)
}

// isRun reports whether an owner is a run, of any machine and cache folder.
func isRun(owner string) bool { return owner != leaseOwner && !strings.HasSuffix(owner, stackSuffix) }

// hasStack reports whether the engine answers, and has a stack.
func (e *Engine) hasStack(ctx context.Context) bool {
	size, _ := e.Stack().Size(ctx)
	return size > 0
}

// Private reports whether the engine is one that fogstorm started.
func (e *Engine) Private() bool { return e.private != nil }

// DataDir returns the folder in which the engine keeps images and containers, or "" if it is on another machine.
func (e *Engine) DataDir() string { return e.dataDir }

// Host describes the machine that an engine runs on.
type Host struct {
	Name   string
	Cores  int
	Memory int64 // bytes
	Kernel string
	Docker string // version
	CanCap bool   // whether it enforces CPU quotas, sets of cores and memory limits
}

// Host asks the engine about its machine.
func (e *Engine) Host(ctx context.Context) (Host, error) {
	info, err := e.api.Info(ctx)
	return hostOf(info), err
}

func hostOf(info system.Info) Host {
	return Host{
		Name: info.Name, Cores: info.NCPU, Memory: info.MemTotal, Kernel: info.KernelVersion, Docker: info.ServerVersion,
		CanCap: info.CPUCfsQuota && info.CPUSet && info.MemoryLimit,
	}
}

// Close removes our containers and networks, and stops a private engine that has no stack.
func (e *Engine) Close() error { return errors.Join(e.Sweep(), e.release()) }

// release lets go of the engine and the locks, however far connecting has come.
func (e *Engine) release() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	var errs []error
	if e.lease != nil {
		e.lease.release()
		e.lease = nil
	}
	if e.private != nil && (!e.private.startedForStack() || !e.hasStack(ctx)) {
		errs = append(errs, e.private.stop(), os.RemoveAll(e.private.stackMark()))
	}
	if e.api != nil {
		errs = append(errs, e.api.Close())
	}
	for _, held := range []*flock.Flock{e.machineLock, e.cacheLock} {
		if held != nil {
			errs = append(errs, held.Close())
		}
	}
	return errors.Join(errs...)
}

func (e *Engine) name(name string) string { return "fogstorm-" + e.owner + "-" + name }

func (e *Engine) labels() map[string]string { return map[string]string{ownerLabel: e.owner} }

// labelled selects what has a label, given as a key or as key=value.
func labelled(label string) filters.Args { return filters.NewArgs(filters.Arg("label", label)) }

// Sweep removes every container and network of ours, and our shield. If the engine has stopped
// or restarted since the last call, it does what it can, and returns an error that says so.
func (e *Engine) Sweep() error {
	if e.abandoned {
		return nil
	}
	var lost error
	if !e.intact() {
		var err error
		lost, err = e.regain()
		if err != nil {
			e.abandoned = true
			return errors.Join(lost, fmt.Errorf("the next run on that engine cleans up after this one, as %w", err))
		}
	}
	defer e.shield.remove(e)
	return errors.Join(lost, e.sweep(func(owner string) bool { return owner == e.owner }))
}

// intact reports whether the engine still answers, and is still ours alone.
func (e *Engine) intact() bool {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	if e.lease != nil && e.lease.ended.Load() {
		return false
	}
	_ = e.api.Close() // This drops idle connections, on which an engine that is stopping still answers.
	_, err := e.api.Ping(ctx)
	return err == nil
}

// regain tries to get back an engine that is not intact. It returns what has happened to the engine, and whether it failed.
func (e *Engine) regain() (lost, err error) {
	if old := e.private; old != nil { // Its containers and bridges may have outlived it.
		lost = fmt.Errorf("the private Docker engine stopped; %s may say why", old.keepLog())
		e.private = nil
		again := newPrivate(e.cache, e.owner)
		api, err := again.start(context.Background(), false)
		if err != nil {
			return lost, err
		}
		e.private = again
		return lost, errors.Join(api.Close(), e.Stack().Remove()) // A stack does not survive its engine.
	}
	lost = fmt.Errorf("the Docker engine at %s stopped or restarted, or its container %s was removed; "+
		"see that it stays up ('journalctl -u docker' may say why it did not)", e.Address(), leaseName)
	if e.lease == nil {
		return lost, errors.New("it does not answer")
	}
	return lost, e.lease.regain()
}

// sweep removes the containers and networks of some owners.
func (e *Engine) sweep(chosen func(owner string) bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled(ownerLabel)})
	if err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	ctx, cancel = context.WithTimeout(context.Background(), cleanupTime+time.Duration(len(containers))*time.Second)
	defer cancel()
	var removals errgroup.Group
	removals.SetLimit(4) // With many more, Docker 20.10 loses count of a network's endpoints.
	for _, c := range containers {
		if chosen(c.Labels[ownerLabel]) {
			removals.Go(func() error { return (&Container{engine: e, id: c.ID}).Remove(ctx) })
		}
	}
	errs := []error{removals.Wait()}
	networks, err := e.api.NetworkList(ctx, network.ListOptions{Filters: labelled(ownerLabel)})
	for _, n := range networks {
		if !chosen(n.Labels[ownerLabel]) {
			continue
		}
		if err := e.api.NetworkRemove(ctx, n.ID); err != nil && strings.Contains(err.Error(), "active endpoints") {
			e.say("The engine holds the network " + n.Name + " to be in use; " +
				"if nothing is on it, the first run after a restart of the engine removes it")
		} else {
			errs = append(errs, err)
		}
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	return nil
}
