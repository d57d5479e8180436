package ledger

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// An Instance is one Storm task.
type Instance struct{ Operator, Device string }

// name takes what to call the zero Instance.
func (in Instance) name(none string) string {
	if in == (Instance{}) {
		return none
	}
	return in.Operator + " on " + in.Device
}

// A Round is one feeding of a job. The readings and ticks due from Start+Settle
// on are measured, and none is due later than Duration after that.
type Round struct {
	Number    int
	Job       model.Job
	Sensors   []Sensor
	Instances map[int]Instance // by task id
	Start     record.Stamp
	Settle    time.Duration
	Duration  time.Duration
	Transit   time.Duration // the most that the links' delays can add up to

	Keep func(record.Sample) // takes each sample, unless it is nil

	// Cycle is the longest time in which anything repeats, and JobCycle the longest of the windows and recordings.
	// Over a shorter time, a job that keeps up may look as if it did not.
	Cycle, JobCycle time.Duration

	Eventful bool
	Outages  map[string][]model.Outage // by device
	Cut      bool                      // an event cuts a link, so readings may be lost with no overload
	// Unreachable reports whether an event keeps one device from reaching another, at a time from the start
	// of measuring. It is nil without failover, as windows then wait for every device.
	Unreachable func(from, to string, at time.Duration) bool

	Ticks      []time.Duration // the ends of timed windows, from Start
	TickCopies int             // that the sensors send of each, one to every spout that reads them
}

// A Sensor is what one source sends from one device.
type Sensor struct {
	Source, Device string
	Readings       iter.Seq2[workloads.Reading, error] // from number 0; it may go on beyond the round
}

// inVain reports whether a span ended a reading's path on a device that was off. Its
// worker runs on for a moment, behind links that are cut, so nothing else that it does counts.
func (r *Round) inVain(device string, span wire.Span) bool {
	at := span.Ended - r.from()
	return span.Children == 0 && slices.ContainsFunc(r.Outages[device], func(o model.Outage) bool { return o.From <= at && at < o.Until })
}

// from returns when measuring starts.
func (r *Round) from() time.Duration { return r.Start.Clock + r.Settle }

// operator returns "" for a sensor or a delivery.
func (r *Round) operator(id wire.SpanID) string { return r.Instances[id.Task()].Operator }

// sink returns the position of the operator whose result a span is, or -1 if it is none.
func (r *Round) sink(s wire.Span) int {
	if s.Flags&wire.Result == 0 {
		return -1
	}
	return r.Job.Index(r.operator(cmp.Or(s.ID, s.Parent))) // a delivery has no id
}

// sinksOf returns the positions of the sinks that each operator reaches; "" stands for the sensors.
// It is nil if there is one sink and at most one timed window, as a sample's own end is then that of each of its flows.
func sinksOf(job model.Job) map[string][]int {
	sinks, windows := map[string][]int{}, 0
	for i, o := range slices.Backward(job.Operators) {
		if o.Timed() {
			windows++
		}
		if job.IsSink(o.Name) {
			sinks[o.Name] = []int{i}
			sinks[""] = append(sinks[""], i)
		}
		for _, input := range o.Inputs {
			sinks[input] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sinks[input], sinks[o.Name]))))
		}
	}
	if len(sinks[""]) < 2 && windows < 2 {
		return nil
	}
	return sinks
}
