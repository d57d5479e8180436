package design

import (
	"time"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// Timing returns when the trials of a run start to measure, given its job's cycles.
func Timing(run *record.Run, job []scenario.Cycle) record.Timing {
	t := run.Timing
	t.Stagger = t.Cycles.Longest() / float64(run.Repeats)
	var relaxation, slowest float64 // seconds
	for _, p := range run.Placements {
		relaxation = max(relaxation, prediction(p).Relaxation)
		slowest = max(slowest, prediction(p).Slowest/1000)
	}
	t.Settle = min(2*relaxation, run.Duration/analysis.Relaxations)
	t.Backlog = 2 * slowest
	for _, c := range job {
		if c.Kind == scenario.WindowCycle { // no window closes at the start of a feed, so what one leaves behind is missing there
			t.Settle = max(t.Settle, min(c.Length.Seconds(), t.Backlog))
		}
		if c.Kind != scenario.RecordingCycle && c.Length.Seconds() > run.Duration*float64(run.Repeats) {
			t.Stagger = min(t.Stagger, run.Duration) // feeding up to the other phases would take longer than measuring
		}
	}
	return t
}

// A Start is where in the run's cycles a trial starts to measure.
type Start struct {
	// Phase is how far into each link's trace that is. It goes backwards from repeat to repeat. The repeats
	// together see the same parts as they would forwards, but bursts and windows meet another part in each.
	Phase time.Duration
	// Skip is how much of each recording goes by before the feed starts.
	Skip time.Duration
	// Settle is for how long the job is fed before. Bursts and windows keep the feed's clock, so this sets their phase.
	Settle time.Duration
}

// StartOf returns that of a repeat, counted from 1, whose links need so long to settle.
func StartOf(t record.Timing, job []scenario.Cycle, repeat int, links time.Duration) Start {
	phase := Seconds(float64(repeat-1) * t.Stagger)
	lap := time.Duration(1) // after which the bursts and the windows are all as they were
	for _, c := range job {
		if c.Kind == scenario.RecordingCycle || c.Length <= 0 {
			continue
		}
		times := c.Length / gcd(lap, c.Length)
		if times > phase/lap { // the lap is longer than the phase, and might overflow
			lap = phase + 1
			break
		}
		lap *= times
	}
	return Start{Phase: -phase, Skip: phase - phase%lap, Settle: max(links, Seconds(t.Settle)) + phase%lap}
}

// JobCycle returns the longest of the windows and the recordings. Only over that is it known what a reading costs.
func JobCycle(job []scenario.Cycle) (longest time.Duration) {
	for _, c := range job {
		if c.Kind != scenario.BurstCycle {
			longest = max(longest, c.Length)
		}
	}
	return longest
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
