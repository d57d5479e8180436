// Package flow predicts a job's latency by following readings through a model
// of Storm on capped devices: threads that share a quota of CPU, and links.
package flow

import (
	"cmp"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// An Instance is one thread of an operator.
type Instance struct {
	Device  int
	Share   float64 // of the operator's tuples; zero is unknown, and only allowed if all are and Shuffled is set
	Checked float64 // of a spout's readings
}

// A Layout is a job on a fleet.
type Layout struct {
	Fleet     model.Fleet
	Job       model.Job
	Instances [][]Instance // for each operator
	Ackers    []int        // the device of each, if the job acks
	// Shuffled says that tuples stay on their device where they can, as under
	// Storm's load-aware shuffle. Otherwise every sender follows the shares.
	Shuffled bool
	// HostCores is how many cores the devices share. Zero gives each its own.
	HostCores int
	// Overhead is a factor on Storm's own costs. Zero means 1.
	Overhead float64
	// NoHeartbeats is for a calibration job that ran without them.
	NoHeartbeats bool
	// Dealt counts the keys of each operator whose plan deals them out by name, so that its shares are exact.
	Dealt map[string]int
	// Duration is how much of each link's trace is replayed. Zero is all of it.
	Duration time.Duration
}

// A graph is a layout with the way and the rate of every tuple worked out. Rates are in a millisecond.
type graph struct {
	Layout
	operators []operator
	sensors   []sensor
	windows   []window // the shortest first
	resized   bool     // some operator is
}

type operator struct {
	model.Operator
	index    int
	children []int
	parents  []int
	ports    []int16   // its place among the inputs of each child
	takes    []float64 // the tuples that each child gets for one that it emits
	uneven   bool      // some of those are not 1
	resized  bool      // it, or a bolt before it, gives tuples a size of its own
	deliver  int       // a device, or -1
	size     float64   // mean bytes of a tuple
	burst    float64   // tuples that reach it together
	rates    []float64 // into each instance
	// For a sender on each device, the share of its tuples that each instance
	// gets; nil if every sender uses shares.
	routes map[int][]float64
	shares []float64

	in, out stream

	tracking model.Tracking
	oneTree  bool // each tuple that it emits is in the tree of its reading, and in no other

	keying   keying
	splitter int     // the operator whose parts of readings it gets, or -1
	held     float64 // mean keys in a timed window
}

func (o *operator) route(from int) []float64 {
	if o.routes != nil {
		return o.routes[from]
	}
	return o.shares
}

// sleep returns how long a thread sleeps for each tuple.
func (o *operator) sleep() float64 {
	if o.Wait == 0 {
		return 0
	}
	return model.Millis(o.Wait) + oversleep
}

// evenUnlessKnown gives the instances equal shares if they have none, and reports whether it did.
func (o *operator) evenUnlessKnown() bool {
	unknown := slices.Max(o.shares) == 0
	if unknown {
		o.shares = slices.Repeat([]float64{1 / float64(len(o.shares))}, len(o.shares))
	}
	return unknown
}

// A sensor feeds its spouts in turn. For a source that stays, it is the pace at which one spout emits.
type sensor struct {
	source, device int
	rate           float64
	spouts         []int   // among the source's instances
	keys           int     // that it sends in turn
	rows           stretch // of a recording, which it replays
}

func newGraph(l Layout) *graph {
	l.Overhead = cmp.Or(l.Overhead, 1)
	g := &graph{Layout: l, operators: make([]operator, len(l.Job.Operators))}
	for i, o := range l.Job.Operators {
		op := &g.operators[i]
		op.Operator, op.deliver, op.rates = o, l.Fleet.Index(o.Deliver), make([]float64, len(l.Instances[i]))
		op.index, op.splitter, op.Selectivity = i, -1, l.Job.Emits(o)
		for _, in := range l.Instances[i] {
			op.shares = append(op.shares, in.Share)
		}
		if o.IsSource() {
			g.connectSensors(i)
		} else {
			g.connectInputs(i)
		}
		g.connectNoise(op)
	}
	g.connectWindows()
	g.connectAcks()
	return g
}

// connectSensors gives each sensor the spout on its own device if the spouts
// are pinned to the sensors, and else all of them.
func (g *graph) connectSensors(source int) {
	op, instances := &g.operators[source], g.Instances[source]
	op.Selectivity, op.Batch = 1, max(1, op.Batch)
	op.size, op.burst = float64(op.Size), float64(op.Batch)
	shares := map[string]float64{}
	for _, in := range instances {
		shares[g.Fleet.Devices[in.Device].Name] += in.Share
	}
	pinned := op.Own || !g.Shuffled && op.PinnedBy(shares)
	if op.Feed.Arrivals == model.RecordedArrivals {
		op.Rate = 1000 * float64(len(op.Feed.Trace.Gaps)) / cycle(op.Feed)
	}
	var rows stretch
	for u, d := range g.Fleet.Devices {
		share := op.At[d.Name]
		rows = stretch{rows.to, rows.to + share}
		s := sensor{source: source, device: u, rate: share * op.Rate / 1000, rows: rows, keys: max(1, int(share*float64(op.Feed.Keys)+0.5))}
		for k, in := range instances {
			if !pinned || in.Device == u {
				s.spouts = append(s.spouts, k)
			}
		}
		if s.rate > 0 && op.Own {
			g.connectSpouts(s)
		} else if s.rate > 0 && len(s.spouts) > 0 {
			for _, k := range s.spouts {
				op.rates[k] += s.rate / float64(len(s.spouts))
			}
			g.sensors = append(g.sensors, s)
		}
	}
}

// connectSpouts has each of a device's own spouts emit its part of the readings there, at a pace of its own.
func (g *graph) connectSpouts(all sensor) {
	n := float64(len(all.spouts))
	for place, k := range all.spouts {
		s, rows := all, (all.rows.to-all.rows.from)/n
		s.rate, s.spouts = all.rate/n, []int{k}
		s.rows = stretch{all.rows.from + float64(place)*rows, all.rows.from + float64(place+1)*rows}
		g.operators[s.source].rates[k], g.sensors = s.rate, append(g.sensors, s)
	}
}

func (g *graph) connectInputs(i int) {
	op := &g.operators[i]
	sent, total := make([]float64, len(g.Fleet.Devices)), 0.0
	for port, name := range op.Inputs {
		j := g.Job.Index(name)
		parent := &g.operators[j]
		parent.children, parent.ports = append(parent.children, i), append(parent.ports, int16(port))
		takes := op.Taken(name)
		parent.takes, parent.uneven = append(parent.takes, takes), parent.uneven || takes != 1
		op.parents, op.resized = append(op.parents, j), op.resized || parent.resized
		for k, in := range g.Instances[j] {
			rate := parent.rates[k] * parent.Selectivity * takes
			sent[in.Device] += rate
			total += rate
			op.size += rate * parent.size
			op.burst += rate * max(1, parent.burst*parent.Selectivity*takes, parent.held*takes)
		}
	}
	if total > 0 {
		op.size, op.burst = op.size/total, op.burst/total
	}
	if op.Size > 0 {
		op.size, op.resized, g.resized = float64(op.Size), true, true
	}
	if op.Timed() {
		op.held = op.Selectivity * total * model.Millis(op.Task.Window.Time)
	}
	if op.Task.Kind == model.Aggregate || op.Joins() == model.Gather || len(op.Key) > 0 {
		op.splitter = g.Job.Splitter(op.Name)
	}
	switch g.connectKeys(op); {
	case !g.Shuffled || op.keying.stretches != nil:
	case op.Imported && op.Single: // its grouping is no shuffle, and takes no notice of where a tuple is
		op.evenUnlessKnown()
	default:
		op.routes = shuffle(g.Instances[i], sent, total)
	}
	for u, rate := range sent {
		if rate > 0 {
			for k, share := range op.route(u) {
				op.rates[k] += rate * share
			}
		}
	}
}
