package shaper

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// runFirst asks that this thread preempt the devices. Many kernels refuse a
// container real-time priority; a short time slice comes closest. Either way,
// Lateness shows what was achieved.
func runFirst() {
	if unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0) != nil {
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Nice: -20, Runtime: uint64(100 * time.Microsecond)}, 0)
	}
}

// The calls for each packet bypass Go's scheduler. Told of them, it would wake
// its monitor thread each time, which nearly doubles the shaper's CPU time.

// epollWait blocks until there are events, or the runtime interrupts it to run something else.
func epollWait(epoll int, events []unix.EpollEvent) (int, error) {
	const forever = ^uintptr(0)
	return outcome(unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), forever, 0, 0))
}

// transfer reads or writes a packet, without blocking.
func transfer(call uintptr, fd int, packet []byte) (int, error) {
	return outcome(unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&packet[0])), uintptr(len(packet))))
}

func outcome(n, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// now reads the clock that the timer runs on.
func now() time.Duration {
	var t unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t)), 0) // cannot fail for this clock
	return time.Duration(t.Nano())
}
