// Package speed scores one core of this machine, so that a device's can be set
// against the host's. It is not a library: only fogstorm/planner keeps its API
// between releases.
package speed

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/testbed/agent"
)

const (
	rounds    = 9
	roundTime = 250 * time.Millisecond

	maxSpread = 0.10 // of the rounds' scores, as a share of their median
	minOnCPU  = 0.90 // share of the wall time in which the thread ran
	maxOthers = 0.30 // cores that other work takes meanwhile
)

// A Round is one stretch of the benchmark.
type Round struct {
	Readings  int
	CPU, Wall time.Duration
	Others    time.Duration // CPU time that the machine gave to other work
}

// score is in readings for each millisecond of the thread's own CPU time, so
// neither a CPU cap nor a wait for the core lowers it.
func (r Round) score() float64 { return float64(r.Readings) / (1000 * r.CPU.Seconds()) }

// A Result is the rounds, in the order run.
type Result []Round

// Measure keeps one thread busy for two and a half seconds.
func Measure(ctx context.Context) (Result, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w := newWorkload()
	var result Result
	for range 1 + rounds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		round, err := run(w, roundTime)
		if err != nil {
			return nil, fmt.Errorf("reading CPU times: %w", err)
		}
		result = append(result, round)
	}
	return result[1:], nil // the first fills the caches and raises the clock
}

func run(w *workload, length time.Duration) (r Round, err error) {
	hostBefore, hostErr := agent.ReadHost()
	start := time.Now()
	before, err := threadTime()
	if err := errors.Join(hostErr, err); err != nil {
		return r, err
	}
	for r.Wall < length {
		r.Readings += w.pass()
		r.Wall = time.Since(start)
	}
	after, err := threadTime()
	host, hostErr := agent.ReadHost()
	busy, _ := host.Since(hostBefore)
	r.CPU = after - before
	r.Others = time.Duration(busy*float64(host.Cores)*float64(r.Wall)) - r.CPU
	return r, errors.Join(hostErr, err)
}

func threadTime() (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t)
	return time.Duration(t.Nano()), err
}

// scores returns the rounds', in ascending order.
func (r Result) scores() []float64 {
	var scores []float64
	for _, round := range r {
		scores = append(scores, round.score())
	}
	slices.Sort(scores)
	return scores
}

// Score returns the median round's readings for each millisecond of CPU time.
func (r Result) Score() float64 { return r.scores()[len(r)/2] }

// Range returns the lowest and the highest round's score.
func (r Result) Range() (low, high float64) {
	scores := r.scores()
	return scores[0], scores[len(r)-1]
}

// Spread returns the width of the range, as a share of the score.
func (r Result) Spread() float64 {
	low, high := r.Range()
	return (high - low) / r.Score()
}

// OnCPU returns the share of the wall time in which the thread ran.
func (r Result) OnCPU() float64 {
	return min(1, r.cores(func(round Round) time.Duration { return round.CPU }))
}

// cores returns a CPU time of all rounds, over their wall time.
func (r Result) cores(of func(Round) time.Duration) float64 {
	var cpu, wall time.Duration
	for _, round := range r {
		cpu, wall = cpu+of(round), wall+round.Wall
	}
	return cpu.Seconds() / wall.Seconds()
}

// Doubts says why the score may not be that of the core at work, with the remedy.
func (r Result) Doubts() []string {
	var doubts []string
	third := max(1, len(r)/3)
	slowestEarly, _ := r[:third].Range()
	if slowed := 1 - r[len(r)-third:].Score()/slowestEarly; slowed > maxSpread {
		doubts = append(doubts, fmt.Sprintf("the last rounds were %.0f%% slower than the first, as when a hot core is throttled; "+
			"run this again at once, as a job will have the slower speed", 100*slowed))
	} else if r.Spread() > maxSpread {
		doubts = append(doubts, fmt.Sprintf("the rounds differ by %.0f%%, so the score is rough; stop other work, and run this again", 100*r.Spread()))
	}
	if others := r.cores(func(round Round) time.Duration { return round.Others }); others > maxOthers {
		doubts = append(doubts, fmt.Sprintf("other work took %.1f cores, which lowers the score where cores share hardware; stop it, and run this again", others))
	} else if r.OnCPU() < minOnCPU {
		doubts = append(doubts, fmt.Sprintf("the benchmark had a core for only %.0f%% of the time, as under a CPU cap; "+
			"the score leaves the waits out, so give a cap as the device's cpu", 100*r.OnCPU()))
	}
	return doubts
}
