package agent

import (
	"cmp"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// now reads CLOCK_MONOTONIC, which Java's System.nanoTime reads too, and which all containers of a host share.
func now() time.Duration { return readClock(unix.CLOCK_MONOTONIC) }

func readClock(id int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t) // It fails only for a clock that does not exist.
	return time.Duration(t.Nano())
}

// An alarm sleeps to within microseconds, where Go's timers may be a millisecond late.
type alarm struct{ *os.File }

func newAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	return alarm{os.NewFile(uintptr(fd), "alarm")}, err
}

// sleepUntil sleeps until a time on the monotonic clock. It returns an error if the alarm is closed before then.
func (a alarm) sleepUntil(t time.Duration) error {
	if t <= now() {
		return nil
	}
	file, err := a.SyscallConn()
	if err != nil {
		return err
	}
	setting := &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(t))}
	errClosed := file.Control(func(fd uintptr) { err = unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, setting, nil) })
	if err := cmp.Or(errClosed, err); err != nil {
		return err
	}
	_, err = a.Read(make([]byte, 8)) // A timer gives the count of its expiries, in eight bytes.
	return err
}
