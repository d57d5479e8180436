package analysis

import (
	"fmt"
	"slices"

	"fogstorm/reports/record"
)

// A LatencyStart says from when latency counts at one of the job's own spouts.
type LatencyStart struct {
	Spout string
	From  string // completes "latency counts from"
	// Emit says that it counts from the emit in some trial, and so leaves out any broker.
	Emit bool
	// Paced says that the spout was held to a rate.
	Paced bool
}

// LatencyStarts returns one for each spout that ran the job's own code in the trials.
func LatencyStarts(run *record.Run, trials []TrialResult) (starts []LatencyStart) {
	for _, o := range run.Operators {
		if !run.IsOwnSpout(o) {
			continue
		}
		start := LatencyStart{Spout: o.Name}
		switch found := foundTime(o.Name, trials); {
		case run.Import.Trident:
			start.From = "a batch's start to its commit"
		case run.Import.Topics[o.Name] != "":
			start.From = "its sensors, which publish to " + run.Import.Topics[o.Name]
		case slices.Contains(run.Import.Paced, o.Name):
			start.From, start.Paced = fmt.Sprintf("when each tuple is due, as it is paced to %.4g/s", o.Rate), true
		case run.Import.Since[o.Name] != "":
			start.From = "the time in its field " + run.Import.Since[o.Name]
		case found == record.KafkaTimestamp:
			start.From = "the timestamp of each Kafka record"
		case found != "":
			start.From = "the time that was found in its field " + found
		default:
			start.From, start.Emit = "when it emits", true
		}
		starts = append(starts, start)
	}
	return starts
}

// foundTime returns where a spout found its messages' time in all of the trials that were measured, or "".
func foundTime(spout string, trials []TrialResult) (field string) {
	for i, t := range (Result{Trials: trials}).With(record.OK, record.Overloaded) {
		if i > 0 && t.Since[spout] != field {
			return ""
		}
		field = t.Since[spout]
	}
	return field
}

// unseenBroker describes the first spout that may read a broker, and whose latency leaves that out, or returns "".
func unseenBroker(run *record.Run, p Result) string {
	for _, start := range LatencyStarts(run, p.Trials) {
		if start.Emit && slices.Contains(run.Import.FindsTime, start.Spout) {
			return fmt.Sprintf("latency counts from when the spout %s emits, which leaves out the way from a broker and the wait there; "+
				"feed its topic with sensors, name the field with each reading's time in since, or give it replace: true", start.Spout)
		}
	}
	return ""
}
