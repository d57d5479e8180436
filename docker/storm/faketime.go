package storm

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"
)

// Faketime is the path of libfaketime in the image. Loaded into a program, it slows that one's clocks, sleeps and timeouts.
const Faketime = Home + "/lib-native/libfaketime.so.1"

// ErrNoFaketime refuses slow motion on a machine that lacks the library.
var ErrNoFaketime = errors.New("slow motion needs libfaketime: install it (apt-get install libfaketime), or give --slowdown 1")

// FindFaketime returns the path of libfaketime on this machine, or "". It takes the build without a lock around the clock,
// since a thread that held the lock while its device was throttled would keep the others from reading the time.
func FindFaketime() string {
	var found []string
	for _, folder := range []string{"/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"} {
		found = append(found, glob(folder, "faketime", "libfaketime.so.1")...)
	}
	return append(found, "")[0]
}

// SlowEnvironment returns the variables with which a program, whose files include Faketime, runs slower by a factor.
// Its time of day starts at the one given. The Java class SlowEnvironment reads and rewrites FAKETIME.
func SlowEnvironment(factor int, timeOfDay time.Time) []string {
	return []string{
		"LD_PRELOAD=" + Faketime,
		fmt.Sprintf("FAKETIME=%+.6f x%.17f", time.Until(timeOfDay).Seconds(), 1/float64(factor)),
		"FAKETIME_FORCE_MONOTONIC_FIX=1",     // Without it, a JVM's timed waits never end.
		"FAKETIME_CACHE_DURATION=1000000000", // in seconds; to read its settings again would not be safe among threads
		"NO_FAKE_STAT=1",                     // A class-data archive serves only jars with the right dates.
	}
}

// SlowDown has a daemon of this container run slower by a factor. It takes the time of day that
// the workers are to see, and the reading of the agent's clock that goes with it.
func SlowDown(daemon *exec.Cmd, factor int, timeOfDay time.Time, clock time.Duration) error {
	if !exists(Faketime) {
		return ErrNoFaketime
	}
	daemon.Env = slices.Concat(daemon.Env, SlowEnvironment(factor, timeOfDay))
	daemon.Env = append(daemon.Env, fmt.Sprint("FOGSTORM_CLOCK_ZERO=", timeOfDay.Add(-clock).UnixNano()))
	return nil
}
