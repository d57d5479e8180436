package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/client"
)

// A privateEngine is a dockerd that we started. It shares no state with any
// other engine, and touches no firewall rule.
type privateEngine struct {
	process *os.Process
	exited  chan struct{}
	runDir  string
	bridge  string // its default one
}

const (
	// privatePrefix starts the name of an engine's folder. It is under /run, as a socket's path may have only 107 bytes.
	privatePrefix = "/run/fogstorm-"
	// machineLock is held by a run on any private engine, as they all share the machine's cores.
	machineLock = "/run/fogstorm.lock"
)

// In the cache folder.
const (
	privateLog = "dockerd.log"
	stoppedLog = "dockerd-stopped.log" // of the last engine that ended under a run
)

func newPrivate(owner string) *privateEngine {
	return &privateEngine{exited: make(chan struct{}), runDir: privatePrefix + owner, bridge: "fog-" + owner}
}

// isPrivate reports whether an address is that of a private engine, of any cache folder.
func isPrivate(address string) bool { return strings.HasPrefix(address, "unix://"+privatePrefix) }

// startPrivate starts an engine, which ends with us unless it is lasting.
func startPrivate(ctx context.Context, cache, owner string, lasting bool) (*privateEngine, *client.Client, error) {
	dockerd, err := exec.LookPath("dockerd")
	if err != nil {
		if dockerd, err = exec.LookPath("/usr/sbin/dockerd"); err != nil {
			return nil, nil, errors.New("no Docker engine answers, and dockerd is not installed: install it (apt-get install docker.io), or set DOCKER_HOST")
		}
	}
	p := newPrivate(owner)
	if err := p.awaitPredecessor(ctx); err != nil {
		return nil, nil, err
	}
	giveUp := p.stop
	if _, err := os.Stat(p.runDir); err == nil { // through it, a later engine finds the containers of one that was killed
		giveUp = p.end
	}
	data := filepath.Join(cache, "engine")
	socket := p.socket()
	config, logPath := filepath.Join(p.runDir, "daemon.json"), filepath.Join(cache, privateLog)
	if err := errors.Join(os.MkdirAll(p.runDir, 0o700), os.WriteFile(config, []byte("{}"), 0o600)); err != nil {
		return nil, nil, err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()

	if err := addBridge(p.bridge); err != nil {
		return nil, nil, fmt.Errorf("making a bridge for a private Docker engine: %w", err)
	}
	cmd := exec.Command(dockerd, "--config-file", config, "--host", socket,
		"--data-root", data, "--exec-root", p.runDir, "--pidfile", p.pidFile(),
		"--containerd-namespace", "fogstorm-"+owner, "--containerd-plugins-namespace", "fogstorm-plugins-"+owner,
		"--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false", "--bridge", p.bridge)
	cmd.Stdout, cmd.Stderr = log, log
	// Out of reach of Ctrl-C, so that it can still remove the containers.
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if err := p.start(cmd, lasting); err != nil {
		return nil, nil, errors.Join(err, removeBridge(p.bridge))
	}

	deadline := time.After(time.Minute)
	for {
		api, err := dial(ctx, client.WithHost(socket))
		if err == nil {
			return p, api, nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-ctx.Done():
			return nil, nil, errors.Join(ctx.Err(), giveUp())
		case <-p.exited:
		case <-deadline:
		}
		text, _ := os.ReadFile(logPath)
		return nil, nil, errors.Join(fmt.Errorf("the private Docker engine did not start; %s ends:\n%s", logPath, Tail(text, 8)), giveUp())
	}
}

// start starts dockerd and, unless it is lasting, a shell that stops it when our end of a pipe closes.
// Pdeathsig will not do: it fires for each of our threads, and at the fourth signal dockerd quits with its containers running.
func (p *privateEngine) start(dockerd *exec.Cmd, lasting bool) error {
	guard := exec.Command("/bin/sh", "-c", `read -r pid || exit; read -r _ || kill "$pid"`)
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return err
	}
	dismiss := func() { _, _ = guard.Process.Kill(), guard.Wait() } // it ends by that signal
	if err := startApart(dockerd, p.runDir); err != nil {
		dismiss()
		return err
	}
	p.process = dockerd.Process
	if lasting {
		dismiss()
	} else {
		fmt.Fprintln(orders, p.process.Pid)
	}
	go func() {
		_ = dockerd.Wait() // its log says why it ended
		dismiss()
		close(p.exited)
	}()
	return nil
}

// revivePrivate starts the private engine again after it has ended, as its containers and bridges may not have.
func (e *Engine) revivePrivate() error {
	_ = os.Rename(filepath.Join(e.cache, privateLog), filepath.Join(e.cache, stoppedLog)) // someone may have removed it
	p, api, err := startPrivate(context.Background(), e.cache, e.owner, false)
	if e.private = p; err != nil {
		return err
	}
	// A stack does not survive its engine.
	return errors.Join(api.Close(), e.Stack().Remove())
}

func (p *privateEngine) pidFile() string { return filepath.Join(p.runDir, "pid") }

func (p *privateEngine) socket() string { return "unix://" + filepath.Join(p.runDir, "docker.sock") }

// alive reports whether an engine runs in this one's place.
func (p *privateEngine) alive() bool {
	pid, _ := os.ReadFile(p.pidFile()) // either file is missing once it has ended
	command, _ := os.ReadFile("/proc/" + string(bytes.TrimSpace(pid)) + "/cmdline")
	return bytes.Contains(command, []byte(p.runDir))
}

// awaitPredecessor waits for the engine of a run that was killed, which stops its containers before it ends.
func (p *privateEngine) awaitPredecessor(ctx context.Context) error {
	for deadline := time.Now().Add(cleanupTime); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if !p.alive() {
			// containerd dies with dockerd, and the next would wait for it if its number were still taken, as by its zombie.
			return errors.Join(os.RemoveAll(p.pidFile()), os.RemoveAll(filepath.Join(p.runDir, "containerd", "containerd.pid")))
		}
		if time.Now().After(deadline) {
			pid, _ := os.ReadFile(p.pidFile())
			return fmt.Errorf("the private Docker engine of an earlier run has not ended; end it with 'kill %s'", pid)
		}
	}
	return ctx.Err()
}

// end returns when dockerd has ended.
func (p *privateEngine) end() error {
	if err := p.process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(cleanupTime):
		return errors.Join(errors.New("the private Docker engine did not stop, and was killed"), p.process.Kill())
	}
}

// stop ends dockerd, and removes its bridge and its folder.
func (p *privateEngine) stop() error {
	if err := p.end(); err != nil {
		return err
	}
	return errors.Join(removeBridge(p.bridge), os.RemoveAll(p.runDir))
}
