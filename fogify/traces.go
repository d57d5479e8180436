package fogify

import (
	"maps"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// A TraceUse is a trace, and the ordered pairs of devices that replay it.
type TraceUse struct {
	Trace *model.DelayTrace
	Pairs [][2]int // from and to, sorted
}

// Traces returns each of a fleet's traces once.
func Traces(fleet model.Fleet) (uses []TraceUse) {
	index := map[*model.DelayTrace]int{}
	for a, row := range fleet.Links {
		for b, l := range row {
			if l.Trace == nil {
				continue
			}
			i, seen := index[l.Trace]
			if !seen {
				i, index[l.Trace], uses = len(uses), len(uses), append(uses, TraceUse{Trace: l.Trace})
			}
			uses[i].Pairs = append(uses[i].Pairs, [2]int{a, b})
		}
	}
	return uses
}

// MedianDelay returns the delay that a trace is at or below for half of its time, which stands for it
// where only one delay can. Where exactly half of the time is below a step, it is the middle of that step.
func MedianDelay(t *model.DelayTrace) time.Duration {
	held := map[time.Duration]time.Duration{} // for how long, by delay
	end := t.Period
	for _, s := range slices.Backward(t.Samples) {
		if s.At < end {
			held[s.Delay] += end - s.At
		}
		end = s.At
	}
	delays := slices.Sorted(maps.Keys(held))
	var below time.Duration
	for i, delay := range delays {
		below += held[delay]
		if above := t.Period - below; below > above {
			return delay
		} else if below == above {
			return (delay + delays[i+1]) / 2
		}
	}
	return 0
}
