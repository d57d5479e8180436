package agent

import (
	"encoding/binary"
	"io"
	"time"

	"fogstorm/planner/model"
)

// A Span is one task's handling of one tuple. If a task sent it, Sent is on the monotonic
// clock of that task's host; all other times are on that of its own. The Java class
// SpanLog writes these fields in this order, big-endian.
type Span struct {
	Reading  ReadingID
	ID       SpanID
	Parent   SpanID        // that sent the tuple; zero for a sensor
	Sent     time.Duration // for a reading, when it was due
	Arrived  time.Duration
	Started  time.Duration
	Ended    time.Duration
	Children int32 // tuples that it sent
	Flags    Flags
}

// Flags are those of the Java classes Meter and SpanLog.
type Flags int32

// What a span can be flagged with.
const (
	Checked   Flags = 1 << iota // the reading was quality-checked
	Tick                        // what was handled is the end of a timed window
	Result                      // a result left the job when the span ended
	Ready                       // no tuple's span: the task is ready for tuples
	Compiling                   // no tuple's span: it lasts as long as the worker has lately spent compiling

	// These are the kinds of a Note, which travels as a span with as many bytes after it as it has children.
	Output  // a result that a sink emitted
	Fault   // the stack trace of what the task threw
	Profile // what the task used for a tuple

	// Acked is a Note without a body: the tree of a sensor spout's tuple is complete. It has no bit of its own, as none is left.
	Acked = Output | Profile

	Failed Flags = 1 << 16 // the bolt failed the tuple; it lies above the findings
)

// Origin returns the task on whose host's clock a reading was due, if it took that time over from a tuple; else 0.
func (f Flags) Origin() int { return int(uint32(f) >> 17) }

// Findings returns what the checks found in a reading.
func (f Flags) Findings() model.Finding { return model.Finding(f >> 8) }

// A Note is something that a task has to say of a reading, beside its spans.
type Note struct {
	Kind    Flags
	Reading ReadingID
	Task    int
	Body    []byte
}

// A SpanID is unique in a trial. It is zero for a delivery, which no task handles.
type SpanID int64

// Task returns the id of the Storm task that recorded the span.
func (id SpanID) Task() int { return int(id >> 40) }

// A ReadingID names a reading. Without its round it is the reading's key, on which selectivity depends.
type ReadingID int64

// Rounds is how many rounds of feeding ids can tell apart.
const Rounds = 1 << 11

// NewReadingID names reading n of a sensor, in one round of feeding.
func NewReadingID(round, sensor, n int) ReadingID {
	return ReadingID(round<<52 | sensor<<32 | n)
}

// IsOwn reports whether the reading arose in a task, not at a sensor: a user's spout emitted it, or a
// user's bolt did on a tick or a timer. It has no round, sensor or number, but holds its task and time.
func (id ReadingID) IsOwn() bool { return id < 0 }

// Task returns the one in which an own reading arose.
func (id ReadingID) Task() int { return SpanID(-id).Task() }

// Time returns when an own reading arose, on the clock of its task's host, given a time within six days of that.
func (id ReadingID) Time(near time.Duration) time.Duration {
	const spare = 64 - 40 // bits beside the microseconds
	offset := (int64(-id) - near.Microseconds()) << spare >> spare
	return near.Truncate(time.Microsecond) + time.Duration(offset)*time.Microsecond
}

// tickSensor stands for all sensors in the id of a tick, which each of them sends.
const tickSensor = 1<<20 - 1

// NewTickID names the end of timed windows, the nth in a round of feeding.
func NewTickID(round, n int) ReadingID { return NewReadingID(round, tickSensor, n) }

// IsTick reports whether the id is that of a tick.
func (id ReadingID) IsTick() bool { return !id.IsOwn() && id.Sensor() == tickSensor }

// Round returns the round of feeding that the reading belongs to.
func (id ReadingID) Round() int { return int(id >> 52) }

// Sensor returns the position of the reading's sensor among the trial's.
func (id ReadingID) Sensor() int { return int(id >> 32 & (1<<20 - 1)) }

// N returns the reading's number at its sensor.
func (id ReadingID) N() int { return int(id & (1<<32 - 1)) }

func read[T any](r io.Reader) (v T, err error) {
	err = binary.Read(r, binary.BigEndian, &v)
	return v, err
}
