package flow

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// A pair is the two ends of a link.
type pair struct{ from, to int }

// A budget adds up, in the long run, the work of each device and link. Rates are in a millisecond.
type budget struct {
	*graph
	work      []float64 // cores for tuples, on each device
	timers    []float64 // cores for a worker's timers while the device is not paused
	hasWorker []bool    // the device runs a worker
	transfers []bool    // and that connects to another
	acks      float64   // that reach all ackers together
	messages  map[pair]float64
	bytes     map[pair]float64
	variance  map[pair]float64 // of the bytes
}

func newBudget(g *graph) *budget {
	n := len(g.Fleet.Devices)
	b := &budget{
		graph: g, work: make([]float64, n), timers: make([]float64, n), hasWorker: make([]bool, n), transfers: make([]bool, n),
		messages: map[pair]float64{}, bytes: map[pair]float64{}, variance: map[pair]float64{},
	}
	for _, s := range g.sensors {
		op := g.operators[s.source]
		if op.Own {
			continue
		}
		for _, k := range s.spouts {
			b.transfer(pair{s.device, g.Instances[s.source][k].Device}, s.rate/float64(len(s.spouts)), op, sensorWriter)
		}
	}
	for op, in := range g.instances {
		b.hasWorker[in.Device] = true
		b.work[in.Device] += in.rate * g.cpuTime(op, in.Instance)
		out := in.rate * op.Selectivity
		if op.deliver >= 0 {
			b.transfer(pair{in.Device, op.deliver}, out, op, deliverer)
		}
		for n, c := range op.children {
			for j, to := range g.Instances[c] {
				if to.Device == in.Device {
					continue
				}
				b.transfers[in.Device] = true
				if rate := out * op.takes[n]; rate > 0 {
					b.transfer(pair{in.Device, to.Device}, rate*g.passed(op, in.index, g.operators[c], j), op, transfer)
				}
			}
		}
	}
	b.bookTicks()
	if g.Job.Acking {
		b.bookAcks()
	}
	for u := range n {
		if b.hasWorker[u] {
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

// transfer books the tuples that an operator sends, or a source reads, through a thread with that role.
// Waking threads is left out, because a device that is short of CPU finds them awake. A sensor that sends
// over a link and the receiver of delivered results run outside the caps, and cost their devices nothing.
func (b *budget) transfer(p pair, rate float64, op *operator, by *role) {
	if by != sensorWriter || p.from == p.to {
		b.work[p.from] += rate * (by.cost.tuple + op.size*byteTime) * b.warmOverhead()
	}
	if by != deliverer && p.from != p.to {
		b.work[p.to] += rate * (receiving.tuple + op.size*byteTime) * b.warmOverhead()
	}
	if p.from != p.to && rate > 0 {
		bytes := op.size + by.framing
		if by == transfer {
			bytes += op.tracking.Anchors * AnchorBytes
		}
		b.messages[p] += min(rate/max(op.burst, op.held), by.mostWrites)
		b.bytes[p] += rate * bytes
		b.variance[p] += op.out.variance(rate) * bytes * bytes
	}
}

// bookAcks adds what acks cost. A tree's id is random, and so every acker gets an equal part of them.
func (b *budget) bookAcks() {
	ackers := make([]float64, len(b.Fleet.Devices)) // the share of them on each device
	for _, u := range b.Ackers {
		ackers[u] += 1 / float64(len(b.Ackers))
		b.hasWorker[u] = true
	}
	for op, in := range b.instances {
		rate := in.rate * op.tracking.Acks
		b.acks += rate
		for u, share := range ackers {
			if share == 0 {
				continue
			}
			b.work[u] += rate * share * acking.tuple * b.warmOverhead()
			b.bookAck(pair{in.Device, u}, rate*share, boltAckBytes)
			if op.IsSource() {
				b.work[u] += rate * share * ackSending * b.warmOverhead()
				b.bookAck(pair{u, in.Device}, rate*share, treeAckBytes)
			}
		}
	}
}

// bookAck books the acks between two workers. The two keep a connection even if the rate is zero.
func (b *budget) bookAck(p pair, rate, bytes float64) {
	if p.from == p.to {
		return
	}
	b.transfers[p.from] = true
	if rate == 0 {
		return
	}
	b.work[p.from] += rate * (sending.tuple + ackCoding) * b.warmOverhead()
	b.work[p.to] += rate * (receiving.tuple + ackCoding) * b.warmOverhead()
	b.messages[p] += min(rate, max(0, transfer.mostWrites-b.messages[p]))
	b.bytes[p] += rate * bytes
	b.variance[p] += rate * bytes * bytes
}

func (b *budget) bookTicks() {
	empty := &operator{burst: 1}
	for _, w := range b.windows {
		rate := 1 / model.Millis(w.length)
		b.eachTick(w, func(from int, fromSensor bool, operator, instance int) {
			p := pair{from, b.Instances[operator][instance].Device}
			b.work[p.to] += rate * executing.tuple * b.warmOverhead()
			if fromSensor {
				b.transfer(p, rate, empty, sensorWriter)
			} else if p.from != p.to {
				b.transfer(p, rate, empty, transfer)
			}
		})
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

// memory returns the MiB that operators hold on each device.
func (g *graph) memory() []float64 {
	held := make([]float64, len(g.Fleet.Devices))
	for op, in := range g.instances {
		if op.Timed() && op.tracking.Acks != 0 { // it holds a whole window's tuples until it can ack them
			held[in.Device] += model.Bytes(in.rate * model.Millis(op.Task.Window.Time) * (op.size + heldBytes)).MiB()
		}
		if g.Shuffled {
			in.Share = 1 / float64(len(op.shares))
		}
		held[in.Device] += in.Share * op.Memory.MiB()
	}
	return held
}

// pairs returns the links in use, by sender and then by receiver.
func (b *budget) pairs() []pair {
	return slices.SortedFunc(maps.Keys(b.bytes), func(p, q pair) int { return cmp.Or(p.from-q.from, p.to-q.to) })
}

// A noise describes how a sum strays from its mean by chance. It holds a standard deviation over one millisecond for each
// operator whose random draws are a cause. Deviations from one cause add up in full, and those from separate causes
// add up by their squares. Bursts and windows are cycles, and do not count as noise.
type noise []float64

// variance returns what the sum's variance gains in a millisecond.
func (n noise) variance() float64 {
	return slicex.Sum(n, func(deviation float64) float64 { return deviation * deviation })
}

// A stream is all the tuples into an operator, or out of it.
type stream struct {
	rate  float64
	noise noise
	// dealt is how many tuples go the same way by one draw, or zero if they take their ways in turn.
	dealt float64
}

// scatter returns the variance that dealing adds to a part of the stream with that rate.
func (s stream) scatter(rate float64) float64 { return s.dealt * rate * max(0, 1-rate/s.rate) }

// variance returns the variance of the number of tuples in a part of the stream with that rate.
func (s stream) variance(rate float64) float64 {
	if s.rate == 0 {
		return 0
	}
	share := rate / s.rate
	return share*share*s.noise.variance() + s.scatter(rate)
}

// connectNoise works out the operator's streams from those of its parents, which are among the operators before it.
func (o *operator) connectNoise(before []*operator, causes int) {
	o.in = stream{noise: make(noise, causes), rate: slicex.Sum(o.rates, func(rate float64) float64 { return rate })}
	o.out = stream{noise: make(noise, causes)}
	var own float64 // the variance of the operator's own draws
	for port, j := range o.parents {
		parent, takes := before[j], o.Taken(o.Inputs[port])
		floats.AddScaled(o.in.noise, takes, parent.out.noise)
		own += parent.out.rate * rounding(takes)
		if o.routes != nil || o.keying.intervals != nil {
			o.in.dealt = 1
			parent.out.dealt = max(1, parent.out.dealt)
		}
	}
	if o.IsSource() && o.Feed.Arrivals == model.PoissonArrivals { // each sensor draws for itself
		own = o.in.rate * o.burst
		o.in.dealt, o.out.dealt = o.burst, o.burst
	}
	o.in.noise[o.index] = math.Sqrt(own)
	o.out.rate = o.in.rate * o.Selectivity
	if o.Timed() {
		return
	}
	floats.AddScaled(o.out.noise, o.Selectivity, o.in.noise)
	if o.Task.Kind != model.Aggregate && o.Task.Kind != model.Join {
		o.out.noise[o.index] = math.Hypot(o.out.noise[o.index], math.Sqrt(o.in.rate*rounding(o.Selectivity)))
	}
}

// rounding returns the variance of a mean number of tuples that is rounded up or down at random.
func rounding(mean float64) float64 {
	_, rest := math.Modf(mean)
	return rest * (1 - rest)
}

// workVariances returns, for each device, the variance that its operators' CPU time gains in a millisecond.
func (g *graph) workVariances() []float64 {
	variances, noises := make([]float64, len(g.Fleet.Devices)), make([]noise, len(g.Fleet.Devices))
	for op, in := range g.instances {
		if in.rate == 0 {
			continue
		}
		if noises[in.Device] == nil {
			noises[in.Device] = make(noise, len(g.operators))
		}
		work := g.cpuTime(op, in.Instance)
		floats.AddScaled(noises[in.Device], work*in.rate/op.in.rate, op.in.noise)
		variances[in.Device] += work * work * op.in.scatter(in.rate)
	}
	for u, n := range noises {
		variances[u] += n.variance()
	}
	return variances
}
