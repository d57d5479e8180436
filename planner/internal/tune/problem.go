// Package tune searches for plans of low latency. It judges them by an estimate
// that takes microseconds, and leaves the last word to the predictor.
package tune

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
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

// A Hop is what Storm and the network add to a tuple's way to its next operator.
type Hop struct {
	Local, Remote float64 // latency within a device, and between two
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
	Capacity  Resources // for operators and checks, which no plan exceeds
	Cap, Idle float64   // its whole CPU quota, and what Storm takes of that with no tuples
	Stretch   float64   // how many times its CPU time a tuple takes
	Rank      int       // its place in the order in which keys are dealt out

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
	// Takes is, for each child, the tuples that it gets for one that is emitted; nil if all are 1.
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

// taken returns the tuples that its n-th child gets for one that it emits.
func (o *Operator) taken(n int) float64 {
	if o.Takes == nil {
		return 1
	}
	return o.Takes[n]
}

// byDistance returns all devices, the nearest to u first.
func (p *Problem) byDistance(u int) []int {
	order := slicex.Times(len(p.Devices), func(v int) int { return v })
	order[0], order[u] = u, 0
	distance := func(v int) float64 {
		if p.Blocked != nil && p.Blocked[u][v] {
			return math.Inf(1)
		}
		return p.Links[u][v].Delay
	}
	slices.SortStableFunc(order[1:], func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	return order
}

// cutOff reports whether device u is blocked from a part of one of operator i's parents or children. Blocked must not be nil.
func (p *Problem) cutOff(plan Plan, i, u int) bool {
	blocked := func(j int) bool {
		return slices.ContainsFunc(plan[j], func(part Part) bool { return p.Blocked[u][part.Device] })
	}
	return slices.ContainsFunc(p.Operators[i].Parents, blocked) || slices.ContainsFunc(p.Operators[i].Children, blocked)
}
