package agent

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"fogstorm/docker"
)

// stormUser returns the id under which this container runs Storm, and with it a job's code and a user's scheduler.
// The kernel counts a user's processes over the whole host, so the id follows from the container's name.
var stormUser = sync.OnceValues(func() (int, error) {
	host, err := os.Hostname()
	if err != nil {
		return 0, err
	}
	id := docker.FirstUser + int(crc32.ChecksumIEEE([]byte(host))%docker.Users)
	return id, os.WriteFile("/etc/passwd", docker.Passwd(id), 0o644)
})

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
		if errors.Is(err, unix.EINVAL) { // the kernel knows no more of them
			return nil
		} else if err != nil {
			return err
		}
	}
}
