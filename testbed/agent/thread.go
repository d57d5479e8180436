package agent

import (
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// shortenSlices gives this process, and all that it starts, a time slice just under the kernel's usual one.
// From Linux 6.12, a thread that wakes preempts a running one at once only if its slice is shorter, whatever
// their weights. Older kernels report no slice.
func shortenSlices() {
	usual, err := unix.SchedGetAttr(0, 0)
	if err != nil || usual.Policy != unix.SCHED_NORMAL || usual.Runtime == 0 {
		return
	}
	threads, _ := os.ReadDir("/proc/self/task") // what is not set here only leaves a device easier to disturb
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Nice: usual.Nice, Runtime: usual.Runtime * 19 / 20}, 0)
	}
}

// A probeThread is the calling thread, kept to one core. Its system calls bypass Go's scheduler,
// which would otherwise wake threads of its own, and add their delays to what is measured.
type probeThread struct {
	schedstat *os.File // nil if the kernel does not count waits
	text      []byte
}

// newProbeThread takes over the calling goroutine's thread, which ends with the goroutine.
func newProbeThread(core int) (probeThread, error) {
	runtime.LockOSThread()
	var only unix.CPUSet
	only.Set(core)
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return probeThread{}, err
	}
	// With the shortest slice it preempts the devices, so that it seldom waits for the fleet itself.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Runtime: uint64(100 * time.Microsecond)}, 0)
	schedstat, _ := os.Open("/proc/thread-self/schedstat")
	return probeThread{schedstat, make([]byte, 96)}, nil
}

func (probeThread) sleepUntil(t time.Duration) {
	until := unix.NsecToTimespec(int64(t))
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall6(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&until)), 0, 0, 0)
	}
}

// waited returns for how long the thread has been ready to run without a core, in all.
func (p probeThread) waited() (ns time.Duration) {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, p.schedstat.Fd(), uintptr(unsafe.Pointer(&p.text[0])), uintptr(len(p.text)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	spaces := 0 // it is the second of three numbers
	for _, c := range p.text[:n] {
		if c == ' ' {
			spaces++
		} else if spaces == 1 {
			ns = 10*ns + time.Duration(c-'0')
		}
	}
	return ns
}

func (p probeThread) close() { p.schedstat.Close() }

// rawNow is now, for a probeThread.
func rawNow() time.Duration {
	var t unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t)), 0) // cannot fail for this clock
	return time.Duration(t.Nano())
}
