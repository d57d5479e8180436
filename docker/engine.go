// Package docker finds or starts a Docker engine, assembles fogstorm's image,
// and runs containers that it can always find again to remove. It is not a
// library: only fogstorm/planner keeps its API between releases.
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

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"
)

// ownerLabel marks all that we create. Its value stands for the machine and the cache folder.
const ownerLabel = "fogstorm.owner"

// cleanupTime bounds a clean-up, which runs on after Ctrl-C.
const cleanupTime = time.Minute

// dialTime is how long an engine has to answer.
var dialTime = 10 * time.Second

// restartTime is how long an engine that has gone has to come back, so that we can clean up.
const restartTime = 20 * time.Second

// An Engine is a connection to Docker, with sole use of it and of a cache folder.
type Engine struct {
	api     *client.Client
	address string // as for reach
	cache   string
	owner   string
	lock    *os.File
	private *privateEngine // nil when the engine is not ours
	say     func(string)
	shield  shieldUse

	// One of these keeps other runs off: the lock for a private engine, the lease for any other.
	machineLock *os.File
	lease       *lease

	idle      string // the id of another's lease that is not running
	idleSince time.Time
	data      string // the engine's folder, if that is on this machine
	abandoned bool   // it went away, and another run must clean up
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

// Connect uses the engine that the environment names. If it names none, none listens at the usual
// socket and we are root, it starts a private one. It waits for any other run to end, and
// removes what a killed one left. It reports slow steps through say.
func Connect(ctx context.Context, say func(string)) (*Engine, error) {
	e, err := connect(ctx, say, forRun)
	if err != nil {
		return nil, err
	}
	if size, _ := e.Stack().Size(ctx); size > 0 { // an engine that fails will do so again
		say("warning: a stack is up on this engine, and its load can disturb a run; 'fogstorm down' removes it")
	}
	return e, nil
}

func connect(ctx context.Context, say func(string), n need) (_ *Engine, err error) {
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only tells apart machines that share an engine
	sum := sha256.Sum256([]byte(host + ":" + cache))
	e := &Engine{cache: cache, owner: fmt.Sprintf("%x", sum[:4]), say: say}
	if e.lock, err = lock(ctx, filepath.Join(cache, "lock"), say); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.release())
		}
	}()

	e.api, err = dial(ctx, reach(""))
	if err != nil {
		wanted, _ := locate("") // unreachable reports a failure
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !wanted.absent():
			return nil, unreachable(err)
		case n == ifAny && !e.marked():
			return nil, fmt.Errorf("%w: %w", ErrNoEngine, err)
		case wanted.named && wanted.Host != newPrivate(e.owner).socket(): // which "up" prints, and a shell may keep after "down"
			return nil, unreachable(err)
		}
	}
	if !e.adopt(ctx) {
		if os.Geteuid() != 0 {
			return nil, fmt.Errorf("no Docker engine answers: %w\nStart one and join the docker group, set DOCKER_HOST, or run as root to get a private engine", err)
		}
		if e.machineLock, err = lock(ctx, machineLock, say); err != nil {
			return nil, err
		}
		say("Starting a private Docker engine")
		if e.private, e.api, err = startPrivate(ctx, cache, e.owner, n == forStack); err != nil {
			return nil, err
		}
		// A stack does not survive its engine, so this removes only remains.
		if err := errors.Join(e.Stack().Remove(), os.RemoveAll(filepath.Join(cache, stackMark))); err != nil {
			return nil, err
		}
		if n == forStack {
			if err := os.WriteFile(filepath.Join(cache, stackMark), nil, 0o644); err != nil {
				return nil, err
			}
		}
	}
	if err := admit(ctx, e.api, e.Address()); err != nil {
		return nil, err
	}
	return e, e.reserve(ctx)
}

// reserve waits for any other run to end, and removes what killed ones left.
func (e *Engine) reserve(ctx context.Context) (err error) {
	if info, err := e.api.Info(ctx); err == nil && strings.HasPrefix(e.Address(), "unix:") {
		e.data = info.DockerRootDir
	}
	if !isPrivate(e.Address()) {
		return e.Lease(ctx, "")
	}
	if e.machineLock == nil {
		if e.machineLock, err = lock(ctx, machineLock, e.say); err != nil {
			return err
		}
	}
	return e.sweepRuns(ctx)
}

// DataDir returns the folder in which the engine keeps images and containers, or "" if it is on another machine.
func (e *Engine) DataDir() string { return e.data }

func dial(ctx context.Context, where client.Opt) (*client.Client, error) {
	api, err := client.NewClientWithOpts(where, client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	if _, err := api.Ping(ctx); err != nil {
		return nil, errors.Join(err, api.Close())
	}
	return api, nil
}

// Close removes our containers and networks, and stops a private engine that has no stack.
func (e *Engine) Close() error {
	return errors.Join(e.Sweep(), e.release())
}

func (e *Engine) release() error {
	var errs []error
	if e.lease != nil {
		e.endLease()
	}
	if e.private != nil {
		errs = append(errs, e.leavePrivate())
	}
	if e.api != nil {
		errs = append(errs, e.api.Close())
	}
	for _, file := range []*os.File{e.machineLock, e.lock} {
		if file != nil {
			errs = append(errs, file.Close())
		}
	}
	return errors.Join(errs...)
}

func (e *Engine) labels() map[string]string { return map[string]string{ownerLabel: e.owner} }

func (e *Engine) ours() filters.Args {
	return filters.NewArgs(filters.Arg("label", ownerLabel+"="+e.owner))
}

// Sweep removes every container and network of ours, and our shield. If the engine has stopped
// or restarted since the last call, it does what it can, and fails to say so.
func (e *Engine) Sweep() error {
	if e.abandoned {
		return nil
	}
	if e.intact() {
		return e.sweepOurs()
	}
	lost := fmt.Errorf("the Docker engine at %s stopped or restarted, or its container %s was removed; see that it stays up ('journalctl -u docker' may say why it did not)", e.Address(), leaseName)
	var err error
	switch {
	case e.private != nil:
		lost = fmt.Errorf("the private Docker engine stopped; %s may say why", filepath.Join(e.cache, stoppedLog))
		err = e.revivePrivate()
	case e.lease != nil:
		err = e.regainLease()
	default:
		err = errors.New("it does not answer")
	}
	if e.abandoned = err != nil; e.abandoned {
		return errors.Join(lost, fmt.Errorf("the next run on that engine cleans up after this one, as %w", err))
	}
	return errors.Join(lost, e.sweepOurs())
}

func (e *Engine) sweepOurs() error {
	defer e.removeShield()
	return e.sweep(e.ours())
}

// intact reports whether the engine still answers, and is still ours alone.
func (e *Engine) intact() bool {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	if e.lease != nil {
		select {
		case <-e.lease.ended:
			return false
		default:
		}
	}
	_ = e.api.Close() // drops idle connections, on which an engine that is stopping still answers
	_, err := e.api.Ping(ctx)
	return err == nil
}

func (e *Engine) sweep(labelled filters.Args) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled})
	if err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	ctx, cancel = context.WithTimeout(context.Background(), cleanupTime+time.Duration(len(containers))*time.Second)
	defer cancel()
	var removals errgroup.Group
	removals.SetLimit(4) // with many more, Docker 20.10 loses count of a network's endpoints
	for _, c := range containers {
		removals.Go(func() error {
			if err := e.api.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}); !cerrdefs.IsNotFound(err) {
				return err
			}
			return nil
		})
	}
	errs := []error{removals.Wait()}
	networks, err := e.api.NetworkList(ctx, network.ListOptions{Filters: labelled})
	for _, n := range networks {
		if err := e.api.NetworkRemove(ctx, n.ID); err != nil && strings.Contains(err.Error(), "active endpoints") {
			e.say(fmt.Sprintf("The engine holds the network %s to be in use; if nothing is on it, the first run after a restart of the engine removes it", n.Name))
		} else {
			errs = append(errs, err)
		}
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	return nil
}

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
	return Host{
		Name: info.Name, Cores: info.NCPU, Memory: info.MemTotal, Kernel: info.KernelVersion, Docker: info.ServerVersion,
		CanCap: info.CPUCfsQuota && info.CPUSet && info.MemoryLimit,
	}, err
}
