package profile

import (
	"fmt"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
)

const (
	fullyBusy = 0.9 // of an instance's time
	// manyInFlight is more readings than a job that keeps up has under way, and fewer than Storm's queues hold.
	manyInFlight = 1000
	// fastestRate is the tuples a second from one instance above which noting each takes much of its thread.
	fastestRate = 5000
)

// heldBack says why a spout might have emitted more had the job let it, or returns "".
func (t Trial) heldBack(spout model.Operator, rate float64, sums map[string]*tally) string {
	reached := map[string]bool{spout.Name: true}
	for _, o := range t.Job.Operators {
		if !reached[o.Name] && !slices.ContainsFunc(o.Inputs, func(input string) bool { return reached[input] }) {
			continue
		}
		reached[o.Name] = true
		for _, task := range sums[o.Name].tasks {
			if task.busy.Seconds() > fullyBusy*t.Duration.Seconds() {
				return fmt.Sprintf("an instance of %q was never idle", o.Name)
			}
		}
	}
	instances, pending := float64(len(sums[spout.Name].tasks)), t.MaxPending[spout.Name]
	switch inFlight := t.inFlight(spout.Name); {
	case t.Record.Status == record.Overloaded || t.lost(spout.Name) > 0 || inFlight > manyInFlight:
		return "its tuples queued up"
	case pending > 0 && inFlight > float64(pending)*instances/2: // half, as acknowledging takes time too
		return fmt.Sprintf("it was near its topology.max.spout.pending of %d", pending)
	case rate > fastestRate*instances:
		return "profiling itself slows so fast a spout"
	}
	return ""
}

// inFlight returns the mean number of a source's readings that were under way, by Little's law.
func (t Trial) inFlight(source string) float64 {
	var sum time.Duration
	for s := range t.Record.Samples.All() {
		if s.Source == source && s.Outcome != record.Lost {
			sum += s.End.Clock - s.Due.Clock
		}
	}
	return sum.Seconds() / t.Duration.Seconds()
}

// flowed returns the time from the first of a source's readings to the last. It takes their ends, as with since they may be due long before.
func (t Trial) flowed(source string) time.Duration {
	var ends []time.Duration
	for s := range t.Record.Samples.All() {
		if s.Source == source && s.Outcome != record.Lost {
			ends = append(ends, s.End.Clock)
		}
	}
	if ends == nil {
		return 0
	}
	return slices.Max(ends) - slices.Min(ends)
}

// lost counts the unfinished readings of a source, or with "" of all.
func (t Trial) lost(source string) (n int) {
	for s := range t.Record.Samples.All() {
		if s.Outcome == record.Lost && (source == "" || s.Source == source) {
			n++
		}
	}
	return n
}
