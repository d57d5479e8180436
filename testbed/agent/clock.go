package agent

import (
	"cmp"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/docker/storm"
	"fogstorm/testbed/wire"
)

// slowdown is that of the fleet to which this container belongs.
var slowdown = wire.Slowdown(numberIn(wire.SlowdownVariable))

// numberIn returns the value of a variable that the driver has set, or zero if it has not.
func numberIn(variable string) int64 {
	n, _ := strconv.ParseInt(os.Getenv(variable), 10, 64)
	return n
}

// now reads the scenario's clock, which all containers of a host share. The Java class Clock reads it too.
func now() time.Duration { return slowdown.Scenario(readClock(unix.CLOCK_MONOTONIC)) }

// slowDown has a Storm daemon, and all that it starts, run on the scenario's time. Their time of day
// is the same on every device: it has fallen behind the true one since the epoch.
func slowDown(daemon *exec.Cmd) error {
	if slowdown <= 1 {
		return nil
	}
	epoch := time.Unix(0, numberIn(wire.EpochVariable))
	return storm.SlowDown(daemon, int(slowdown), slowdown.TimeOfDay(epoch), now())
}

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

// sleepUntil sleeps until a time on the scenario's clock. It returns an error if the alarm is closed before then.
func (a alarm) sleepUntil(t time.Duration) error {
	if t <= now() {
		return nil
	}
	file, err := a.SyscallConn()
	if err != nil {
		return err
	}
	setting := &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(slowdown.Wall(t)))}
	errClosed := file.Control(func(fd uintptr) { err = unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, setting, nil) })
	if err := cmp.Or(errClosed, err); err != nil {
		return err
	}
	_, err = a.Read(make([]byte, 8)) // A timer gives the count of its expiries, in eight bytes.
	return err
}
