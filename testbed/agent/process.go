package agent

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"fogstorm/docker"
	"fogstorm/docker/storm"
)

// killDelay is how long a worker outlives its device's links, to hand over the spans of what it had done.
const killDelay = 300 * time.Millisecond

// A supervisor is a device's Storm Supervisor. When the device is switched off, the worker is killed with all
// that it holds, and later starts in a cold JVM. The Supervisor is only frozen, as the time to boot is not emulated.
type supervisor struct {
	off atomic.Bool

	mu   sync.Mutex
	pid  int         // zero if the device has no Supervisor
	kill *time.Timer // of the worker, once the device has been off
}

// start waits for Nimbus, and then starts the Supervisor.
func (s *supervisor) start(ctx context.Context, host, nimbus string, fail context.CancelCauseFunc) error {
	conn, err := awaitPort(ctx, nimbus, storm.NimbusPort)
	if err != nil {
		return err
	}
	conn.Close()
	cmd, err := storm.Supervisor(host, nimbus)
	if err == nil {
		err = slowDown(cmd)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pid, err = startDaemon("the Supervisor", cmd, host, fail)
	return err
}

func (s *supervisor) SetPower(on bool, _ *none) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasOn := !s.off.Swap(!on)
	pid := s.pid
	switch {
	case on == wasOn || pid == 0:
		return nil
	case on:
		if s.kill.Stop() {
			killDescendants(pid)
		}
		return syscall.Kill(pid, syscall.SIGCONT)
	}
	s.kill = time.AfterFunc(slowdown.Wall(killDelay), func() { killDescendants(pid) })
	return syscall.Kill(pid, syscall.SIGSTOP)
}

// killDescendants passes over any process that ends meanwhile.
func killDescendants(ancestor int) {
	for _, pid := range descendants(ancestor) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// descendants returns the ids of a process's children, and of theirs.
func descendants(ancestor int) []int {
	children := map[int][]int{}
	all, _ := procfs.AllProcs() // Every container has a /proc.
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], process.PID)
		}
	}
	found := children[ancestor]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

func startNimbus(host string, fail context.CancelCauseFunc) error {
	cmd, err := storm.Nimbus(host)
	if err == nil && storm.IsStock() { // In any other run it has no timeout that matters, and so may start and stop jobs at full speed.
		err = slowDown(cmd)
	}
	if err == nil {
		_, err = startDaemon("Nimbus", cmd, host, fail)
	}
	return err
}

// startDaemon starts a Storm daemon as an unprivileged user, who then also runs a job's code or a user's scheduler.
// It calls fail when the daemon ends.
func startDaemon(name string, cmd *exec.Cmd, host string, fail context.CancelCauseFunc) (pid int, err error) {
	// The kernel counts a user's processes over the whole machine, so each container takes an id that follows from its name.
	user := docker.FirstUser + int(crc32.ChecksumIEEE([]byte(host))%docker.Users)
	if err := os.WriteFile("/etc/passwd", docker.Passwd(user), 0o644); err != nil {
		return 0, err
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := startUnprivileged(cmd, user); err != nil {
		return 0, err
	}
	go func() {
		_ = cmd.Wait() // The process's state says more than this error.
		fail(fmt.Errorf("%s ended (%s)", name, cmd.ProcessState))
	}()
	return cmd.Process.Pid, nil
}

// startUnprivileged starts a command as a user, with no capability, no way to gain one, and a limit on processes.
// The agent does this itself, as a Compose 3.7 file can limit no container's processes.
func startUnprivileged(cmd *exec.Cmd, user int) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}

	// The command inherits the rest from the thread that starts it. None of it takes a right from the agent itself.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := errors.Join(limitProcesses(), emptyBoundingSet(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return fmt.Errorf("giving up root: %w; the container needs Docker's usual capabilities, and must start as root", err)
	}
	return cmd.Start()
}

func limitProcesses() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return err
	}
	most := min(limit.Max, docker.UserProcesses)
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most})
}

func emptyBoundingSet() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // The kernel knows no more capabilities.
			return nil
		} else if err != nil {
			return err
		}
	}
}

// shortenSlices gives this process, and all that it starts, a time slice just under the kernel's usual one.
// From Linux 6.12, a thread that wakes preempts a running one at once only if its slice is shorter, whatever
// their weights. Older kernels report no slice. A failure only leaves the device easier to disturb.
func shortenSlices() {
	usual, err := unix.SchedGetAttr(0, 0)
	if err != nil || usual.Policy != unix.SCHED_NORMAL || usual.Runtime == 0 {
		return
	}
	threads, _ := procfs.AllThreads(os.Getpid())
	for _, thread := range threads {
		_ = unix.SchedSetAttr(thread.PID, &unix.SchedAttr{Nice: usual.Nice, Runtime: usual.Runtime * 19 / 20}, 0)
	}
}
