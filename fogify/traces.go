package fogify

import (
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

// MedianDelay returns a trace's median over time, which stands for it where only one delay can.
func MedianDelay(t *model.DelayTrace) time.Duration { return t.Quantile(0.5) }
