package ledger

import (
	"slices"
	"time"

	"fogstorm/planner/model"
)

// endlessLaps is how often a reading that is still going round must have come back before its loop is taken never to end.
const endlessLaps = 100

// addSinksRoundLoops adds to each operator's sinks those that it reaches by a stream that leads back.
func addSinksRoundLoops(job model.Job, sinks map[string][]int) {
	if !job.HasLoop() {
		return
	}
	for _, o := range job.Operators {
		for name := range job.Reached(o.Name) {
			if i := job.Index(name); job.IsSink(name) && !slices.Contains(sinks[o.Name], i) {
				sinks[o.Name] = append(sinks[o.Name], i)
			}
		}
	}
}

// Circling looks for a reading that has made very many laps of a loop, and was still being handled so long after the round's end.
// It returns an operator of that loop and the laps, or "" if there is no such reading.
func (l *Ledger) Circling(after time.Duration) (operator string, laps int) {
	for _, lane := range l.pending.lanes {
		for _, e := range lane.entries {
			if e.tree == nil || e.tree.busyUntil() < l.round.from()+l.round.Duration+after {
				continue
			}
			if operator, laps := l.mostVisited(e.tree); laps >= endlessLaps {
				return operator, laps
			}
		}
	}
	return "", 0
}

// busyUntil returns when the last of a tree's spans ended.
func (t *tree) busyUntil() (end time.Duration) {
	for _, span := range t.spans {
		end = max(end, span.Ended)
	}
	return end
}

// mostVisited returns the bolt to which a reading's tuples came back most often, and how often they did.
func (l *Ledger) mostVisited(t *tree) (most string, returns int) {
	for _, o := range l.round.Job.Operators {
		if len(o.Back) == 0 {
			continue
		}
		count := 0
		for _, span := range t.spans {
			if l.round.operator(span.ID) == o.Name && slices.Contains(o.Back, l.round.operator(span.Parent)) {
				count++
			}
		}
		if count > returns {
			most, returns = o.Name, count
		}
	}
	return most, returns
}
