package wire

import "time"

// A Slowdown is how many times slower than life a fleet runs. Zero, like 1, is full speed.
//
// Every time that passes between the driver, the agents and the JVMs is on the scenario's clock, which is
// a host's monotonic clock divided by the slowdown. CPU time is never divided, so a device that uses a quarter
// of a core at a slowdown of 4 uses a whole core in the scenario.
type Slowdown int

// Factor returns the slowdown as a number, which is at least 1.
func (s Slowdown) Factor() float64 { return float64(max(s, 1)) }

// Wall returns how long a time of the scenario's takes on the wall clock.
func (s Slowdown) Wall(d time.Duration) time.Duration { return d * time.Duration(max(s, 1)) }

// Scenario undoes Wall.
func (s Slowdown) Scenario(d time.Duration) time.Duration { return d / time.Duration(max(s, 1)) }

// TimeOfDay returns what the devices' clocks show now, if they showed the true time at the epoch.
func (s Slowdown) TimeOfDay(epoch time.Time) time.Time {
	return epoch.Add(s.Scenario(time.Since(epoch)))
}

// These variables tell a container's agent of slow motion. Without them it runs at full speed.
const (
	SlowdownVariable = "FOGSTORM_SLOWDOWN"
	// EpochVariable has the Unix time, in nanoseconds, at which the devices' time of day was the true one.
	EpochVariable = "FOGSTORM_EPOCH"
)
