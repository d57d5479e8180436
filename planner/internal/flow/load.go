package flow

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/model"
)

// Load is what a layout uses in the long run.
type Load struct {
	Cores     []float64 // of the host, on each device
	Traffic   model.BitRate
	Writes    float64  // to links, in a millisecond
	Highest   float64  // use, 1 being all, of any device's CPU, instance's thread or link's bandwidth
	Saturated []string // the worst first
	// Relaxation is the longest time, in ms, that a queue which keeps up takes to forget how it began.
	Relaxation float64
}

// A pair is the two ends of a link.
type pair struct{ from, to int }

// A budget adds up, in the long run, the work of each device and link. Rates are in a millisecond.
type budget struct {
	*graph
	work      []float64 // cores for tuples, on each device
	timers    []float64 // cores for a worker's timers while the device is not paused
	hasChore  []bool    // the device runs a worker
	transfers []bool    // and that connects to another
	acks      float64   // that reach all ackers together
	messages  map[pair]float64
	bytes     map[pair]float64
	variance  map[pair]float64 // of the bytes
	tightest  demand           // of threads and links
	acked     demand           // of uplinks and downlinks, with acknowledgements
}

// A demand is the use of something, 1 being all of it.
type demand struct {
	use  float64
	text string
}

// An access is what a device's uplink or downlink carries.
type access struct {
	data, acks model.BitRate
	variance   float64 // of the data's bytes
}

func newBudget(g *graph) *budget {
	n := len(g.Fleet.Devices)
	b := &budget{
		graph: g, work: make([]float64, n), timers: make([]float64, n), hasChore: make([]bool, n), transfers: make([]bool, n),
		messages: map[pair]float64{}, bytes: map[pair]float64{}, variance: map[pair]float64{},
	}
	for _, s := range g.sensors {
		op := &g.operators[s.source]
		if op.Own {
			continue
		}
		for _, k := range s.spouts {
			b.transfer(pair{s.device, g.Instances[s.source][k].Device}, s.rate/float64(len(s.spouts)), op, feeder)
		}
	}
	for i := range g.operators {
		op := &g.operators[i]
		for k, in := range g.Instances[i] {
			b.hasChore[in.Device] = true
			b.work[in.Device] += op.rates[k] * g.cpuTime(op, in)
			out := op.rates[k] * op.Selectivity
			if op.deliver >= 0 {
				b.transfer(pair{in.Device, op.deliver}, out, op, courier)
			}
			for n, c := range op.children {
				for j, to := range g.Instances[c] {
					if to.Device == in.Device {
						continue
					}
					b.transfers[in.Device] = true
					if out*op.takes[n] > 0 {
						b.transfer(pair{in.Device, to.Device}, out*op.takes[n]*g.passed(op, k, &g.operators[c], j), op, transfer)
					}
				}
			}
		}
	}
	b.bookTicks()
	if g.Job.Acking {
		b.bookAcks()
	}
	for u := range n {
		if b.hasChore[u] {
			b.timers[u] = workerCores * g.Overhead
		}
		if b.transfers[u] {
			b.timers[u] += transferCores * g.Overhead
		}
	}
	return b
}

// workOf returns the CPU time of an operator's own code for a tuple.
func (g *graph) workOf(op *operator) float64 {
	if op.IsSource() || op.Task.Kind == model.StandIn {
		return model.Millis(op.Work)
	}
	return max(model.Millis(op.Work), decoding*g.warmOverhead())
}

// cpuTime returns the mean CPU time that an instance spends on a tuple, if it finds that one waiting.
func (g *graph) cpuTime(op *operator, in Instance) float64 {
	time := g.workOf(op) + in.Checked*model.Millis(g.Job.Quality.Work) + executing.tuple*g.warmOverhead()
	time += AckWork(op.Operator, op.tracking) * g.warmOverhead()
	if op.Wait > 0 {
		time += g.waking(executing, op.sleep())
	}
	return time
}

// transfer books tuples that an operator sends, or a source reads, by a thread with that role.
// Waking threads is left out: a device that is short of CPU finds them awake. A sensor that sends
// over a link, and what takes delivered results, run outside the caps and cost their devices nothing.
func (b *budget) transfer(p pair, rate float64, op *operator, by role) {
	if by != feeder || p.from == p.to {
		b.work[p.from] += rate * (by.cost().tuple + op.size*byteTime) * b.warmOverhead()
	}
	if by != courier && p.from != p.to {
		b.work[p.to] += rate * (receiving.tuple + op.size*byteTime) * b.warmOverhead()
	}
	if p.from != p.to && rate > 0 {
		bytes := op.size + by.framing()
		if by == transfer {
			bytes += op.tracking.Anchors * AnchorBytes
		}
		b.messages[p] += min(rate/max(op.burst, op.held), by.mostWrites())
		b.bytes[p] += rate * bytes
		b.variance[p] += op.out.variance(rate) * bytes * bytes
	}
}

// choreCores returns the mean CPU use of a worker's chores, with its own and its Supervisor's heartbeats.
func (l *Layout) choreCores() float64 {
	cores := choreRate / 1000 * choreMedian * math.Exp(choreSpread*choreSpread/2)
	if l.NoHeartbeats {
		return cores
	}
	return cores + 2*beatTime/beatPeriod
}

// load compares the budget with what each device, thread and link offers.
func (b *budget) load() Load {
	var over []demand
	l := Load{Cores: slices.Clone(b.work)}
	note := func(use float64, what func() string, of string) {
		if l.Highest = max(l.Highest, use); use >= 1 {
			over = append(over, demand{use, needs(what(), use, of)})
		} else if use > max(tight, b.tightest.use) {
			b.tightest = demand{use, needs(what(), use, of)}
		}
	}
	// A queue's work has a variance, and the queue gets through so much of it in a millisecond.
	relax := func(use, variance, pace float64) {
		l.Relaxation = max(l.Relaxation, relaxation(use, variance/(pace*pace)))
	}
	held, variances := b.memory(), b.workVariances()
	for u, d := range b.Fleet.Devices {
		if use := (held[u] + workerMemory) / d.Memory.MiB(); held[u] > 0 && d.Memory > 0 && use >= 1 {
			note(use, func() string { return "device " + d.Name }, "its memory")
		}
		if b.hasChore[u] {
			l.Cores[u] += b.choreCores() * b.Overhead
		}
		// Timers stop while a device is paused, so a full one may yet keep up.
		least := l.Cores[u] + min(b.timers[u], b.timers[u]*d.Cap()+resuming*b.Overhead/model.Millis(model.CapPeriod(u)))
		relax(least/d.Cap(), variances[u], d.Cap())
		if l.Cores[u] += b.timers[u]; least >= d.Cap() {
			note(l.Cores[u]/d.Cap(), func() string { return "device " + d.Name }, "its CPU")
		} else {
			l.Highest = max(l.Highest, min(l.Cores[u]/d.Cap(), nearlyFull))
		}
	}
	for i := range b.operators {
		op := &b.operators[i]
		for k, in := range b.Instances[i] {
			each := b.cpuTime(op, in)*b.Fleet.Devices[in.Device].Stretch() + op.sleep()
			busy := op.rates[k] * each
			relax(busy, op.in.variance(op.rates[k]), 1/each)
			note(busy, func() string { return op.Name + " on " + b.Fleet.Devices[in.Device].Name }, "its one thread")
		}
	}
	for _, u := range slices.Compact(slices.Clone(b.Ackers)) {
		d := b.Fleet.Devices[u]
		busy := b.acks / float64(len(b.Ackers)) * acking.tuple * b.warmOverhead() * d.Stretch()
		note(busy, func() string { return "an acker on " + d.Name }, "its one thread")
	}
	up, down := make([]access, len(held)), make([]access, len(held))
	for from := range b.Fleet.Devices {
		for to := range b.Fleet.Devices {
			p := pair{from, to}
			if b.bytes[p] == 0 {
				continue
			}
			link := func() string { return b.linkName(p) }
			l.Writes += b.messages[p]
			l.Traffic += bits(b.bytes[p] + b.packets(p)*packetFraming*(1+acksPerPacket))
			// A link that is full sends full packets.
			full := bits(b.bytes[p] * (1 + float64(packetFraming)/segment))
			acks := bits(b.packets(p) * packetFraming * acksPerPacket)
			up[from].data, down[to].data = up[from].data+full, down[to].data+full
			up[to].acks, down[from].acks = up[to].acks+acks, down[from].acks+acks
			up[from].variance, down[to].variance = up[from].variance+b.variance[p], down[to].variance+b.variance[p]
			if bandwidth := b.Fleet.Links[from][to].Bandwidth; bandwidth > 0 {
				note(float64(full/bandwidth), link, "its bandwidth")
				relax(float64(full/bandwidth), b.variance[p], float64(bandwidth/bits(1)))
			}
			note(float64(full/lossyLimit(b.Fleet, p)), link, "what TCP can carry at its loss")
		}
	}
	for u, d := range b.Fleet.Devices {
		noteAccess := func(side string, a access, bandwidth model.BitRate) {
			if bandwidth == 0 {
				return
			}
			what := func() string { return "the " + side + " of " + d.Name }
			note(float64(a.data/bandwidth), what, "its bandwidth")
			relax(float64(a.data/bandwidth), a.variance, float64(bandwidth/bits(1)))
			if use := float64((a.data + a.acks) / bandwidth); a.acks > bandwidth/10 && use > b.acked.use {
				b.acked = demand{use, what()}
			}
		}
		noteAccess("uplink", up[u], d.Uplink)
		noteAccess("downlink", down[u], d.Downlink)
	}
	slices.SortStableFunc(over, func(a, b demand) int { return cmp.Compare(b.use, a.use) })
	for _, e := range over {
		l.Saturated = append(l.Saturated, e.text)
	}
	return l
}

// memory returns the MiB that operators hold on each device.
func (g *graph) memory() []float64 {
	held := make([]float64, len(g.Fleet.Devices))
	for i, instances := range g.Instances {
		for k, in := range instances {
			held[in.Device] += g.operators[i].unacked(k).MiB()
			if g.Shuffled {
				in.Share = 1 / float64(len(instances))
			}
			held[in.Device] += in.Share * g.operators[i].Memory.MiB()
		}
	}
	return held
}

const nearlyFull = 0.999

func needs(what string, use float64, of string) string {
	if math.IsInf(use, 1) {
		return what + " lets nothing through"
	}
	if use >= 9.995 { // a percentage in the thousands is hard to read
		return fmt.Sprintf("%s needs %.0f times %s", what, use, of)
	}
	return fmt.Sprintf("%s needs %.0f%% of %s", what, 100*use, of)
}

// acksPerPacket is the most that TCP sends back.
const acksPerPacket = 1

// packets returns the rate of packets on a link that keeps up with ease.
func (b *budget) packets(p pair) float64 {
	return b.messages[p] * math.Ceil(b.bytes[p]/b.messages[p]/segment)
}

func bits(bytesPerMilli float64) model.BitRate { return model.BitRate(bytesPerMilli * 8000) }

// lossyLimit returns Mathis's bound on a TCP connection.
func lossyLimit(fleet model.Fleet, p pair) model.BitRate {
	loss := fleet.Links[p.from][p.to].Loss
	switch {
	case loss == 0:
		return model.BitRate(math.Inf(1))
	case loss >= 1:
		return 0
	}
	return bits(LossyWindow / (roundTrip(fleet, p) * math.Sqrt(loss)))
}

func roundTrip(fleet model.Fleet, p pair) float64 {
	return model.Millis(fleet.Links[p.from][p.to].Delay+fleet.Links[p.to][p.from].Delay) + socketHandover
}
