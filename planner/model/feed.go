package model

import (
	"slices"
	"time"
)

// Fields with a meaning of their own, which operators may be keyed by.
const (
	SensorField  = "sensor"  // of a synthetic reading: which of the source's Keys sent it, from 0
	TypeField    = "type"    // of a part that a parse has split off: the name of its one value
	ReadingField = "reading" // in no tuple, but always a key: the reading that a tuple stems from
)

// A Feed says what a source's sensors send, and when. The zero Feed is one
// synthetic sensor on each device, at a steady rate, without faults.
type Feed struct {
	Keys     int     // distinct sensors, over all devices; zero is one a device
	Values   []Value // of a synthetic reading; nil is a temperature, a humidity and a pressure
	Arrivals Arrivals
	Burst    Burst // with BurstArrivals
	Faults   Faults
	Trace    *Trace // nil for synthetic readings
}

// A Value is a field of synthetic readings: a measurement, normally distributed, or a label.
type Value struct {
	Name         string
	Mean, Spread float64 // Spread is the standard deviation
	Labels       int     // if not zero, it is a whole number below this, each as likely
}

// Arrivals is how a sensor's batches are spaced. The mean rate is always the source's Rate.
type Arrivals string

// The kinds of arrivals.
const (
	SteadyArrivals   Arrivals = ""
	PoissonArrivals  Arrivals = "poisson"
	BurstArrivals    Arrivals = "burst"
	RecordedArrivals Arrivals = "recorded" // at the pace of the Trace
)

// A Burst packs the readings of each period, evenly, into its start. All of a source's sensors burst together.
type Burst struct{ Every, Lasts time.Duration }

// A Trace is a recorded file of readings. Its columns go by name, or by number from 1.
type Trace struct {
	File        string // absolute
	Fingerprint string // of the contents, when they were first read
	Rows        int    // in the whole file, so one lap of its replay takes Rows over the source's Rate

	Columns []Column // that a reading has; nil is all but those of Time
	Missing []string // markers for a missing value, beside the usual ones
	Key     string   // the column that tells sensors apart, each of which stays on one device

	// These settle what a file leaves unclear. Their zero values leave it to the file.
	Text      []string      // columns that are text, even where they look like numbers
	Header    int           // the line that names the columns, from 1, or NoHeader
	Separator string        // "comma", "semicolon", "tab", "bar" or "spaces"
	Decimal   string        // "point" or "comma"
	Dates     string        // "day-first" or "month-first"
	TimeUnit  time.Duration // of a time that is a number

	// With RecordedArrivals only.
	Time    []string // the columns that together give a row's time
	Speedup float64

	// Gaps are the times between readings as they are replayed, over all devices, with RecordedArrivals. They stand for
	// the pace in predictions. A long file has those of short stretches from all over it, in order and with its true mean.
	Gaps []time.Duration
}

// NoHeader is the Header of a trace whose columns have no names.
const NoHeader = -1

// A Column of a trace becomes a field of its readings.
type Column struct {
	From string // its name or number in the file
	As   string // the field's name; empty keeps the column's
}

// SetRate changes a source's Rate, and with it the speed of a recorded pace.
func (o *Operator) SetRate(rate float64) {
	if o.Feed.Arrivals == RecordedArrivals && o.Feed.Trace != nil {
		t, faster := *o.Feed.Trace, rate/o.Rate
		t.Speedup, t.Gaps = t.Speedup*faster, slices.Clone(t.Gaps)
		for i, gap := range t.Gaps {
			t.Gaps[i] = time.Duration(float64(gap) / faster)
		}
		o.Feed.Trace = &t
	}
	o.Rate = rate
}

// Faults are the shares of readings, 0 to 1, that are spoilt on purpose in each way.
type Faults struct {
	Missing, Stuck, Spiking, Late float64
	LateBy                        time.Duration // how old a late reading is when it is due
}

// A Fault is a set of the ways in which a reading was spoilt.
type Fault uint8

// The faults.
const (
	Missing Fault = 1 << iota // a value is null
	Stuck                     // the values repeat the sensor's last ones
	Spiking                   // a value is far from its neighbours
	Late                      // it was taken long before it was sent
)

// FaultNames are the faults' names, by bit.
var FaultNames = []string{"missing", "stuck", "spiking", "late"}
