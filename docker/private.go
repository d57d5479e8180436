package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/client"
	"github.com/prometheus/procfs"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	// privatePrefix starts the name of an engine's folder. It is under /run, as a socket's path may have only 107 bytes.
	privatePrefix = "/run/fogstorm-"
	// machineLock is held by a run on any private engine, as they all share the machine's cores.
	machineLock = "/run/fogstorm.lock"
	// containerdDir is where dockerd looks for a system's containerd, and where every containerd keeps its shims' sockets.
	containerdDir = "/run/containerd"
	// privateStartTime is how long a private engine has to answer.
	privateStartTime = time.Minute
)

// A privateEngine is a dockerd that we started. It touches no firewall rule, and shares no state with a system's engine, which
// may be stopped or listen elsewhere. The two share the host's network namespace, as a user must reach a stack's addresses.
type privateEngine struct {
	cache, owner string
	runDir       string
	bridge       string // its default one
	process      *os.Process
	exited       chan struct{}
}

func newPrivate(cache, owner string) *privateEngine {
	return &privateEngine{cache: cache, owner: owner, runDir: privatePrefix + owner, bridge: "fog-" + owner, exited: make(chan struct{})}
}

// isPrivate reports whether an address is that of a private engine, of any cache folder.
func isPrivate(address string) bool { return strings.HasPrefix(address, "unix://"+privatePrefix) }

func (p *privateEngine) socket() string  { return "unix://" + filepath.Join(p.runDir, "docker.sock") }
func (p *privateEngine) pidFile() string { return filepath.Join(p.runDir, "pid") }
func (p *privateEngine) logFile() string { return filepath.Join(p.cache, "dockerd.log") }

// stackMark returns the path of a file that exists from when the engine is started for a stack until it has none.
func (p *privateEngine) stackMark() string { return filepath.Join(p.cache, "stack") }

func (p *privateEngine) startedForStack() bool {
	_, err := os.Stat(p.stackMark())
	return err == nil
}

// runningPID returns the process id of the engine that runs in this one's folder, or 0 if none does.
func (p *privateEngine) runningPID() int {
	text, _ := os.ReadFile(p.pidFile()) // It is missing once the engine has ended.
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if process, err := procfs.NewProc(pid); err == nil {
		if command, _ := process.CmdLine(); slices.Contains(command, p.runDir) {
			return pid
		}
	}
	return 0
}

// adopt takes over an engine that an earlier command has left running.
func (p *privateEngine) adopt(pid int) {
	p.process, _ = os.FindProcess(pid) // It cannot fail on Linux.
	go func() {
		for p.runningPID() != 0 {
			time.Sleep(pollTime)
		}
		close(p.exited)
	}()
}

// keepLog moves the log of an engine that has stopped out of the next one's way, and returns its new path.
func (p *privateEngine) keepLog() string {
	kept := filepath.Join(p.cache, "dockerd-stopped.log")
	_ = os.Rename(p.logFile(), kept) // Someone may have removed it.
	return kept
}

// start starts the engine, which ends with us unless it is lasting.
func (p *privateEngine) start(ctx context.Context, lasting bool) (*client.Client, error) {
	dockerd, err := exec.LookPath("dockerd")
	if err != nil {
		dockerd, err = exec.LookPath("/usr/sbin/dockerd")
	}
	if err != nil {
		return nil, errors.New("no Docker engine answers, and dockerd is not installed: " +
			"install it (apt-get install docker.io), or set DOCKER_HOST")
	}
	if err := p.awaitPredecessor(ctx); err != nil {
		return nil, err
	}
	giveUp := p.stop
	if _, err := os.Stat(p.runDir); err == nil { // The folder must then stay: through it, an engine finds a killed one's containers.
		giveUp = p.end
	}
	config := filepath.Join(p.runDir, "daemon.json")
	if err := errors.Join(os.MkdirAll(p.runDir, 0o700), os.WriteFile(config, []byte("{}"), 0o600)); err != nil {
		return nil, err
	}
	log, err := os.Create(p.logFile())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if err := addBridge(p.bridge); err != nil {
		return nil, fmt.Errorf("making a bridge for a private Docker engine: %w", err)
	}
	cmd := exec.Command(dockerd, "--config-file", config, "--host", p.socket(),
		"--data-root", filepath.Join(p.cache, "engine"), "--exec-root", p.runDir, "--pidfile", p.pidFile(),
		"--containerd-namespace", "fogstorm-"+p.owner, "--containerd-plugins-namespace", "fogstorm-plugins-"+p.owner,
		"--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false", "--bridge", p.bridge)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C does not reach it, so it can still remove the containers.
	if err := p.launch(cmd, lasting); err != nil {
		return nil, errors.Join(err, removeBridge(p.bridge))
	}

	deadline := time.After(privateStartTime)
	for {
		if api, err := dial(ctx, client.WithHost(p.socket())); err == nil {
			return api, nil
		}
		select {
		case <-time.After(pollTime):
			continue
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), giveUp())
		case <-p.exited:
		case <-deadline:
		}
		text, _ := os.ReadFile(p.logFile())
		return nil, errors.Join(fmt.Errorf("the private Docker engine did not start; %s ends:\n%s", p.logFile(), Tail(text, 8)), giveUp())
	}
}

// launch starts dockerd and, unless it is lasting, a shell that stops it when our end of a pipe closes. Pdeathsig
// will not do: it fires for each of our threads, and at the fourth signal dockerd quits with its containers running.
func (p *privateEngine) launch(dockerd *exec.Cmd, lasting bool) error {
	watchdog := exec.Command("/bin/sh", "-c", `read -r pid || exit; read -r _ || kill "$pid"`)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return err
	}
	stopWatchdog := func() { _, _ = watchdog.Process.Kill(), watchdog.Wait() } // Wait's error only reports that signal.
	if err := startIsolated(dockerd, filepath.Join(p.runDir, "shims")); err != nil {
		stopWatchdog()
		return err
	}
	p.process = dockerd.Process
	if lasting {
		stopWatchdog()
	} else {
		fmt.Fprintln(pipe, p.process.Pid)
	}
	go func() {
		_ = dockerd.Wait() // Its log says why it ended.
		stopWatchdog()
		close(p.exited)
	}()
	return nil
}

// awaitPredecessor waits for the engine of a run that was killed, which stops its containers before it ends.
func (p *privateEngine) awaitPredecessor(ctx context.Context) error {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(pollTime) {
		if pid := p.runningPID(); pid == 0 {
			// containerd dies with dockerd, and the next would wait for it if its number were still taken, as by its zombie.
			return errors.Join(os.RemoveAll(p.pidFile()), os.RemoveAll(filepath.Join(p.runDir, "containerd", "containerd.pid")))
		} else if time.Since(start) > cleanupTime {
			return fmt.Errorf("the private Docker engine of an earlier run has not ended; end it with 'kill %d'", pid)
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

// addBridge makes the default bridge of a private engine, unless one that was killed has left it.
// An engine without a bridge of its own takes over docker0, or under --bridge=none deletes it.
func addBridge(name string) error {
	if _, err := netlink.LinkByName(name); err == nil {
		return nil
	}
	taken, err := machineRanges()
	if err != nil {
		return err
	}
	subnet, err := firstFree(bridgePools, taken, bridgeBits)
	if err != nil {
		return fmt.Errorf("this machine's routes take all of %v; start an engine of your own", bridgePools)
	}
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: name}}
	if err := netlink.LinkAdd(bridge); err != nil {
		return err
	}
	addr := &netlink.Addr{IPNet: &net.IPNet{IP: subnet.Addr().Next().AsSlice(), Mask: net.CIDRMask(bridgeBits, 32)}}
	return errors.Join(netlink.AddrAdd(bridge, addr), netlink.LinkSetUp(bridge))
}

func removeBridge(name string) error {
	bridge, err := netlink.LinkByName(name)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return nil
	} else if err != nil {
		return err
	}
	return netlink.LinkDel(bridge)
}

// startIsolated starts dockerd in a mount namespace of its own, with a folder in place of containerdDir.
// So it runs a containerd of its own, and leaves no mount on the host however it ends.
func startIsolated(dockerd *exec.Cmd, folder string) error {
	if err := errors.Join(os.MkdirAll(folder, 0o711), os.MkdirAll(containerdDir, 0o711)); err != nil {
		return err
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so that none of our code runs in that namespace.
		if err := mountPrivately(folder, containerdDir); err != nil {
			started <- fmt.Errorf("a private Docker engine needs a mount namespace: %w; start an engine of your own", err)
			return
		}
		started <- dockerd.Start()
	}()
	return <-started
}

// mountPrivately mounts a folder over another, for the calling thread and its children alone.
func mountPrivately(folder, over string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	// The host's mounts still reach the namespace, and none goes the other way.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	return unix.Mount(folder, over, "", unix.MS_BIND, "")
}
