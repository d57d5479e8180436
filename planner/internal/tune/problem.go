// Package tune searches for plans of low latency. It judges them by an estimate
// that takes microseconds, and leaves the last word to the predictor.
package tune

import (
	"slices"
)

// A Problem is a job on a fleet, by index. Times are in milliseconds, and CPU in cores of the host.
type Problem struct {
	Devices   []Device
	Links     [][]Link   // [from][to]
	Blocked   [][]bool   // likewise, both ways, or nil: no operator may be on one of a pair and its child on the other
	Operators []Operator // each after its parents
	Hop       Hop
	Acking    *Acking // nil if the job does not ack

	CheckWork  float64 // CPU time to check a reading
	FreeChecks bool    // the plan chooses what to check; otherwise Work and Need include the checks
	KeepChecks bool    // the search leaves the checks as the starts have them, even with FreeChecks
	Beta       float64
}

// What the estimate assumes of Storm. These round figures only steer the search: the predictor judges its outcome.
const (
	localHop  = 0.07  // ms on the way to an operator on the same device
	idleCores = 0.05  // that a worker uses beside its tuples
	ackBytes  = 70    // of an ack, with its share of a packet's framing
	ackWork   = 0.004 // ms of CPU time for an ack on its acker
)

// A Hop is the CPU time that Storm adds to a tuple's way to its next operator.
type Hop struct {
	Send, Receive float64 // CPU time at each end of a link
	Sense         float64 // CPU time for a reading to reach its spout
	Execute       float64 // CPU time for a tuple at each operator, beside its work
}

// Times returns the hop with its CPU times multiplied.
func (h Hop) Times(factor float64) Hop {
	h.Send *= factor
	h.Receive *= factor
	h.Sense *= factor
	h.Execute *= factor
	return h
}

// Resources is a need or a capacity.
type Resources struct{ CPU, RAM float64 }

// A Device is one machine.
type Device struct {
	Capacity Resources // for operators and checks, which no plan exceeds
	Cap      float64   // its whole CPU quota
	Stretch  float64   // how many times its CPU time a tuple takes
	Rank     int       // its place in the order in which keys are dealt out

	Uplink, Downlink float64 // time that a byte occupies what all of its links share
}

// A Link is the way from one device to another.
type Link struct {
	Delay   float64
	PerByte float64 // time that a byte occupies it
	Lossy   float64 // the least time between bytes that TCP keeps up at its loss
}

// An Operator is one step of the job.
type Operator struct {
	Parents, Children []int
	Fixed             []Part // of one that cannot move, such as a source
	Allowed           []bool // by device
	Need              Resources
	Rate              float64 // tuples in, each millisecond
	Burst             float64 // tuples that arrive together
	Bytes             float64 // on the wire, of a tuple that it emits
	Work, Wait        float64 // for each tuple
	Selectivity       float64
	Weight            float64 // of a source in the share checked; they sum to 1
	Single            bool    // it has one part

	// Acks are the messages that it sends to ackers for a tuple in. A source gets as many back.
	Acks float64
	// Outside marks a stand-in for the receiver of results, which runs no worker.
	Outside bool

	// KeyShares are the shares of its keys, if it has so few that a part must be of whole ones.
	KeyShares []float64
	// Takes is, for each child, the tuples that it gets for one that is emitted.
	Takes []float64
	// Threads is the number of instances that are dealt to its parts. Each part has at least one.
	Threads int
	// Own marks a source whose latency counts from when it emits.
	Own bool

	// Yield is the number of tuples out, for each tuple in, whose results count towards the reading's latency.
	Yield float64
	// SideInputs are the parents whose tuples a join only stores. They lead to no result.
	SideInputs []int
	// Window is the length of its timed windows, or zero. It then keeps its tuples, and emits Keys of them at each end.
	Window, Keys float64
}

// A Part is one device's share of an operator.
type Part struct {
	Device int
	Share  float64
	// Check is the share of a source's readings here to check, as far as the operators leave CPU for it.
	Check float64
}

// A Plan has the parts of each operator.
type Plan [][]Part

// copyFrom makes the plan equal to another of the same problem, in the memory that it has.
func (p Plan) copyFrom(other Plan) Plan {
	for i, parts := range other {
		p[i] = append(p[i][:0], parts...)
	}
	return p
}

func (p Plan) clone() Plan { return make(Plan, len(p)).copyFrom(p) }

// find returns the position of device u among operator i's parts, or -1.
func (p Plan) find(i, u int) int {
	return slices.IndexFunc(p[i], func(part Part) bool { return part.Device == u })
}

func (p Plan) share(i, u int) float64 {
	if k := p.find(i, u); k >= 0 {
		return p[i][k].Share
	}
	return 0
}

// busy returns how long a tuple holds one of the operator's threads on the device.
func (o *Operator) busy(d *Device) float64 { return o.Work*d.Stretch + o.Wait }

// threadLoad returns the load of each of the operator's threads, if all of it ran on the device.
func (o *Operator) threadLoad(d *Device) float64 {
	return o.Rate * o.busy(d) / float64(max(1, o.Threads))
}
