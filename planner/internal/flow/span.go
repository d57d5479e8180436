package flow

import (
	"cmp"
	"math"
	"math/big"

	"fogstorm/planner/model"
)

const (
	// settling is the share of readings, at the start, that meet queues still empty and do not count.
	settling = 0.05
	// Each flow is followed for this share of the readings asked for, however rare it is.
	flowShare = 0.1
	// A queue is followed for so many of its relaxation times, for each reading asked for.
	// The standard error of its mean over n of them is about 1/√n.
	relaxations = 0.05
	// Windows give few samples for their tuples. They are followed for
	// windowTuples times the readings asked for, or until there are enoughWindows.
	windowTuples, enoughWindows = 15, 30
	// enoughBursts show what chance does to one.
	enoughBursts = 10
	// phases is how many bursts or windows are followed beside a trace, each in another part of it.
	phases = 100
	// mostStretch is the share by which a trace may be replayed faster to that end.
	mostStretch = 0.1
	// skew slows a clock, so that no round period keeps one phase to it.
	skew = math.Sqrt2 / 1000
)

// A span is the time for which the sensors send.
type span struct {
	length  float64
	settled float64 // from when readings count
	cycle   float64 // the longest after which a source's pace repeats
	// Links replay so much of their traces, once in each lap from settled on.
	traced, lap float64
	windowScale float64 // factor on the times at which windows end
}

// newSpan is long enough for that many results, for enough of each flow and enough batches of each sensor,
// for queues, the quota's periods and chores to even out, and for whole cycles of what repeats.
// Readings count for the time "most" at the longest.
func (b *budget) newSpan(results int, expected Outcome, most float64) span {
	sp := span{traced: b.traced(), windowScale: 1}
	var fruitful, longestGap, bursts float64
	chances, batches := b.Job.ResultChances(), 20.0
	for _, s := range b.sensors {
		source := &b.operators[s.source]
		fruitful, longestGap = fruitful+s.rate*chances[source.Name], max(longestGap, float64(source.Batch)/s.rate)
		if source.Batch > 1 && len(b.sensors) > 1 || source.Feed.Arrivals == model.PoissonArrivals {
			batches = 200
		}
		if sp.cycle = max(sp.cycle, cycle(source.Feed)); source.Feed.Arrivals == model.BurstArrivals {
			bursts = max(bursts, enoughBursts*cycle(source.Feed))
		}
	}
	wanted := float64(results) / min(fruitful, 1)
	beat := bursts / enoughBursts // the longest period of bursts, or else of windows
	if len(b.windows) > 0 {
		longest := model.Millis(b.windows[len(b.windows)-1].length)
		beat = cmp.Or(beat, longest)
		wanted = float64(results) / min(fruitful+b.Job.WindowRate()/1000, 1)
		wanted = max(2*longest, min(wanted, max(enoughWindows*longest, windowTuples*float64(results)/b.tuples())))
	}
	for _, f := range expected.Flows {
		if f.Readings > 0 {
			wanted = max(wanted, flowShare*float64(results)*1000/f.Readings)
		}
	}
	counted := min(max(wanted, batches*longestGap, bursts, relaxations*float64(results)*expected.Relaxation), most)
	if sp.traced > 0 {
		counted = whole(max(counted, min(phases*beat, most)), sp.traced*(1+skew), most)
	}
	sp.length = counted / (1 - settling)
	if sp.settled = settling * sp.length; sp.cycle > 0 {
		sp.settled = sp.cycle * math.Floor(sp.settled/sp.cycle)
		counted = whole(counted, sp.cycle, most)
		sp.length = sp.settled + counted
	}
	if bursts == 0 { // windows meet the sensors in every phase, but bursts keep to the windows' clock
		sp.windowScale += max(skew, min(longestGap/sp.length, 1/batches))
	}
	if sp.traced > 0 {
		sp.lap = counted / laps(counted, sp.traced, beat*sp.windowScale)
	}
	return sp
}

// laps returns how often a trace is replayed in the counted time. If that number shares no factor
// with the number of beats, which are bursts or windows, no two of them meet the trace in one phase.
func laps(counted, traced, beat float64) float64 {
	natural := max(1, math.Round(counted/traced))
	if beat == 0 {
		return natural
	}
	beats := big.NewInt(int64(math.Round(counted / beat)))
	for more := 0.0; more <= mostStretch*natural; more++ {
		if new(big.Int).GCD(nil, nil, big.NewInt(int64(natural+more)), beats).Int64() == 1 {
			return natural + more
		}
	}
	return natural
}

// whole rounds a time up to whole periods, or down if that is over the most. If not even one fits, it returns the most.
func whole(time, period, most float64) float64 {
	if period > most {
		return most
	}
	return period * min(math.Ceil(time/period), math.Floor(most/period))
}

// traced returns how much is replayed of the traces of the links in use, or zero if none has one.
func (b *budget) traced() (longest float64) {
	for p := range b.bytes {
		if trace := b.Fleet.Links[p.from][p.to].Trace; trace != nil && b.Duration > 0 {
			return model.Millis(b.Duration)
		} else if trace != nil {
			longest = max(longest, model.Millis(trace.Period))
		}
	}
	return longest
}

// inTrace returns the time in the links' traces. It runs on to the end of a reading's way, even into the next lap.
func (sp span) inTrace(now, due float64) float64 {
	start := sp.settled + sp.lap*max(0, math.Floor((due-sp.settled)/sp.lap))
	return (now - start) * sp.traced / sp.lap
}
