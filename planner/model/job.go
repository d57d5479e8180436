package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// An Operator is one step of a job. Without inputs it is a source; one that no
// other operator reads is a sink. Every successor gets every tuple, unless its Takes says otherwise.
type Operator struct {
	Name        string
	Inputs      []string
	Work        time.Duration // CPU time for each input tuple (for a source, each reading)
	Wait        time.Duration // blocked for each input tuple, as on a database; an instance takes one tuple at a time
	Selectivity float64       // tuples out for each tuple in; 1 for a source
	Memory      Bytes         // of the whole operator; an instance holds its share of it
	Allowed     []string      // devices that may run it; nil allows all
	Deliver     string        // sinks only: the device that results must reach, if any
	Parallelism int           // instances under Storm's own schedulers; zero is the least that fits

	// Require is for sinks only: limits on latency and loss that hold for its flows in place of the job's.
	Require Requirements

	Task   Task     // what it computes; the zero Task is a stand-in
	Key    []string // fields whose values decide the instance that a tuple goes to; shares are then shares of keys
	Single bool     // it cannot be split: one instance gets all of its tuples or, if it is Imported, one device under a plan

	// Takes gives, for an input, the tuples that the operator gets for each that the input
	// emits, as when that has several streams. An input that is left out has 1.
	Takes map[string]float64
	// Imported means that it is part of an existing topology, and keeps its Parallelism under a plan; see [Operator.Instances].
	Imported bool
	// Own means that it runs the topology's own code, which its other fields only describe.
	// Such a source has no sensors, and stays at its At under every placement.
	// Its Selectivity, or a source's Rate, may be 0; see [Job.Emits] for a sink.
	Own bool
	// Anchors, unless nil, is the mean number of tuple trees that a tuple which it emits is in, if the job acks.
	// It is 0 for a spout that gives no message ids, and for a bolt that does not anchor. See [Job.Tracking].
	Anchors *float64

	// Sources only.
	Feed  Feed
	At    map[string]float64 // share of the readings that arise on each device; sums to 1
	Rate  float64            // readings a second, over all of At
	Batch int                // readings that a sensor sends together; at least 1
	Size  Bytes              // of one reading, and of the tuples that stem from it; another operator may have one too, for those that it emits
	Trust *float64           // weight of its share checked in the job's; nil means 1
}

// IsSource reports whether the operator reads sensors instead of other operators.
func (o Operator) IsSource() bool { return len(o.Inputs) == 0 }

// Weight returns a source's Trust, or 1 if it has none.
func (o Operator) Weight() float64 {
	if o.Trust == nil {
		return 1
	}
	return *o.Trust
}

// Allows reports whether the operator may run on the named device.
func (o Operator) Allows(device string) bool {
	return o.Allowed == nil || slices.Contains(o.Allowed, device)
}

// Taken returns the tuples that the operator gets for each that the named input emits.
func (o Operator) Taken(input string) float64 {
	if share, given := o.Takes[input]; given {
		return share
	}
	return 1
}

// Instances returns how many a plan with these shares gives the operator on each device. Each device with a share has one. An
// imported operator's others go one by one to the device with the largest share for each of its instances.
func (o Operator) Instances(shares map[string]float64) map[string]int {
	devices, counts := slices.Sorted(maps.Keys(shares)), map[string]int{}
	devices = slices.DeleteFunc(devices, func(device string) bool { return shares[device] == 0 })
	for _, device := range devices {
		counts[device] = 1
	}
	for n := len(devices); o.Imported && 0 < n && n < o.Parallelism; n++ {
		counts[slices.MaxFunc(devices, func(a, b string) int {
			return cmp.Compare(shares[a]/float64(counts[a]), shares[b]/float64(counts[b]))
		})]++
	}
	return counts
}

// PinnedBy reports whether a source's shares, by device, put it where its sensors are.
func (o Operator) PinnedBy(shares map[string]float64) bool {
	for device, share := range o.At {
		if math.Abs(shares[device]-share) > 1e-6 {
			return false
		}
	}
	return true
}

// A Job is an acyclic graph of operators.
type Job struct {
	Operators []Operator // each after all of its inputs
	Quality   Quality

	// Acking means that Storm's ackers track every reading until each bolt has acked each tuple that stems from it.
	Acking bool
	Ackers int // executors, if it acks; zero is one for each worker
}

// Index returns the position of the named operator in Operators, or -1.
func (j Job) Index(name string) int {
	return slices.IndexFunc(j.Operators, func(o Operator) bool { return o.Name == name })
}

// IsSink reports whether no operator reads the named one.
func (j Job) IsSink(name string) bool {
	return !slices.ContainsFunc(j.Operators, func(o Operator) bool { return slices.Contains(o.Inputs, name) })
}

// InputRates returns the tuples a second that reach each operator; for a
// source, its readings.
func (j Job) InputRates() map[string]float64 {
	in := make(map[string]float64, len(j.Operators))
	out := make(map[string]float64, len(j.Operators))
	for _, o := range j.Operators {
		rate := o.Rate
		for _, input := range o.Inputs {
			rate += out[input] * o.Taken(input)
		}
		in[o.Name], out[o.Name] = rate, rate*o.Selectivity
	}
	return in
}
