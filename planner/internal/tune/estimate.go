package tune

import (
	"math"
	"slices"

	"fogstorm/planner/internal/deal"
	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// An estimator judges plans. It follows the distribution of latency exactly
// through shares, selectivities and branches, but takes each wait at its mean.
type estimator struct {
	*Problem
	Goal
	effort   int     // pairs of parts looked at so far, which is what takes the time
	readings float64 // the rate of all sources together

	spare, load  []float64 // by device: cores left for checks; share of its cap in use
	linkLoad     []float64 // by pair of devices
	up, down     []float64 // by device: the load of its uplink and downlink; nil if no device has a limit
	loaded       []int     // the pairs whose load is not zero
	visits       [][]visit // by operator and part
	workers      []worker  // by device, if the job acks
	ackerBlocked bool      // some worker cannot reach an acker
	loadPenalty  float64
	total        curve
	reaches      []bool // by operator: it leads to the sink whose flows are being traced
	windows      []window
	step         float64 // between the points of each curve
}

// A visit is what a tuple meets at one part of an operator.
type visit struct {
	checked float64 // share of a source's readings
	threads float64 // that share its tuples
	stay    float64 // until it is processed
	ticked  float64 // from the end of a window until it has every sensor's tick
	longest float64 // from being processed until its last result, by the slowest way
	rest    curve   // the same time's distribution
}

func newEstimator(p *Problem, goal Goal) *estimator {
	n, m := len(p.Devices), len(p.Operators)
	e := &estimator{
		Problem: p, Goal: goal, visits: make([][]visit, m), reaches: make([]bool, m),
		spare: make([]float64, n), load: make([]float64, n), linkLoad: make([]float64, n*n), workers: make([]worker, n),
	}
	for _, op := range p.Operators {
		if op.Window > 0 && e.windowOf(op.Window) < 0 {
			e.windows = append(e.windows, window{length: op.Window})
		}
		if len(op.Parents) == 0 {
			e.readings += op.Rate
		}
	}
	if slices.ContainsFunc(p.Devices, func(d Device) bool { return d.Uplink > 0 || d.Downlink > 0 }) {
		e.up, e.down = make([]float64, n), make([]float64, n)
	}
	return e
}

// estimate finds the plan's distribution of latency. It returns the share checked,
// with the sources weighed by their Weight (dq) and by their rates (checked).
func (e *estimator) estimate(plan Plan) (dq, checked float64) {
	for i, parts := range plan {
		e.visits[i] = slices.Grow(e.visits[i][:0], len(parts))[:len(parts)]
		for k := range parts {
			e.visits[i][k].threads = 1
		}
		if threads := e.Operators[i].Threads; threads > len(parts) {
			for k, n := range deal.Instances(threads, slicex.Map(parts, func(p Part) float64 { return p.Share })) {
				e.visits[i][k].threads = float64(n)
			}
		}
	}
	e.effort += 8 + len(e.Devices)/8
	e.loadDevices(plan)
	dq, checked = e.fillWithChecks(plan)
	e.loadLinks(plan)
	e.step = curveMargin * max(e.timeVisits(plan), minLatency) / points
	e.timeTicks(plan)
	e.trace(plan)
	return dq, checked
}

func (e *estimator) loadDevices(plan Plan) {
	for u := range e.Devices {
		e.spare[u] = e.Devices[u].Capacity.CPU
		e.load[u] = idleCores
	}
	for i, parts := range plan {
		op, storm := &e.Operators[i], e.Hop.Execute
		if len(op.Parents) == 0 && !op.Own {
			storm += e.Hop.Sense
		}
		for _, p := range parts {
			cores := p.Share * op.Need.CPU
			e.spare[p.Device] -= cores
			e.load[p.Device] += cores + p.Share*op.Rate*storm
		}
	}
}

// fillWithChecks gives each source's checks the CPU that the operators leave, and returns the shares checked as estimate does.
func (e *estimator) fillWithChecks(plan Plan) (dq, checked float64) {
	for i, parts := range plan {
		op := &e.Operators[i]
		if !e.FreeChecks || len(op.Parents) > 0 {
			continue
		}
		for k, p := range parts {
			share, cores := p.Check, p.Share*op.Rate*e.CheckWork
			if cores > 0 && share*cores > e.spare[p.Device]+1e-12 {
				share = math.Floor(checkSteps*max(0, e.spare[p.Device])/cores) / checkSteps
			}
			e.visits[i][k].checked = share
			e.spare[p.Device] -= share * cores
			e.load[p.Device] += share * cores
			dq += op.Weight * p.Share * share
			checked += op.Rate * p.Share * share
		}
	}
	return dq, checked / e.readings
}

// loadLinks loads the links, charges the devices for sending and receiving, turns their cores into loads, and sums the penalties.
func (e *estimator) loadLinks(plan Plan) {
	for _, pair := range e.loaded {
		e.linkLoad[pair] = 0
	}
	e.loaded = e.loaded[:0]
	clear(e.up)
	clear(e.down)
	for i, parts := range plan {
		op := &e.Operators[i]
		for n, j := range op.Children {
			e.effort += len(parts) * len(plan[j])
			rate := op.Rate * op.Selectivity * op.Takes[n]
			for _, from := range parts {
				for _, to := range plan[j] {
					e.send(from.Device, to.Device, rate*from.Share*to.Share, op.Bytes)
				}
			}
		}
	}
	if e.Acking != nil {
		e.loadAcks(plan)
	}
	e.loadPenalty = 0
	for u := range e.Devices {
		if e.load[u] > idleCores {
			e.load[u] /= max(e.Devices[u].Cap, minCap)
			e.loadPenalty += LoadPenalty(e.load[u])
		}
	}
	for _, pair := range e.loaded {
		e.loadPenalty += LoadPenalty(e.linkLoad[pair])
	}
	for u := range e.up {
		e.loadPenalty += LoadPenalty(e.up[u]) + LoadPenalty(e.down[u])
	}
}

func (e *estimator) send(u, v int, rate, bytes float64) {
	if u == v {
		return
	}
	e.load[u] += rate * e.Hop.Send
	e.load[v] += rate * e.Hop.Receive
	if e.up != nil {
		e.up[u] += rate * bytes * e.Devices[u].Uplink
		e.down[v] += rate * bytes * e.Devices[v].Downlink
	}
	if load := rate * bytes * max(e.Links[u][v].PerByte, e.Links[u][v].Lossy); load > 0 {
		pair := u*len(e.Devices) + v
		if e.linkLoad[pair] == 0 {
			e.loaded = append(e.loaded, pair)
		}
		e.linkLoad[pair] += load
	}
}

// queue returns the wait at a load, in service times. Sensors keep a steady beat,
// so the wait rises with the cube of the load, which is later than in an M/D/1 queue.
func (e *estimator) queue(load float64) float64 {
	load = min(load, saturatedLoad)
	return e.Caution * queueFactor * load * load * load / (1 - load)
}

// ahead returns how many of a burst of tuples come before one of them, on average.
func ahead(burst float64) float64 { return max(0, burst-1) / 2 }

// timeVisits returns the latency of the slowest way through the job.
func (e *estimator) timeVisits(plan Plan) (longest float64) {
	for i := len(plan) - 1; i >= 0; i-- {
		for k, p := range plan[i] {
			v := &e.visits[i][k]
			v.stay = e.stay(&e.Operators[i], p, v)
			v.longest = e.longestFrom(plan, i, p, false)
			longest = max(longest, v.stay+v.longest)
		}
	}
	return longest
}

// longestFrom returns the time from a part of operator i to its last result, by the slowest way.
// With oneSink it follows only the ways to the sink whose flows are being traced.
func (e *estimator) longestFrom(plan Plan, i int, from Part, oneSink bool) (longest float64) {
	op := &e.Operators[i]
	for n, j := range op.Children {
		if oneSink && !e.leadsOn(i, j) {
			continue
		}
		for l, to := range plan[j] {
			next := &e.visits[j][l]
			longest = max(longest, e.way(op, op.Takes[n], from, to)+next.stay+next.longest)
		}
	}
	return longest
}

// stay returns the time that a tuple spends at a part of an operator, and adds the penalty for its threads' load.
func (e *estimator) stay(op *Operator, p Part, v *visit) float64 {
	d, load := &e.Devices[p.Device], e.load[p.Device]
	work := op.Work + v.checked*e.CheckWork + e.Hop.Execute
	busy := work*d.Stretch + op.Wait
	thread := op.Rate * p.Share * busy / v.threads
	e.loadPenalty += LoadPenalty(thread)
	if op.Own {
		return 0
	}

	quota := min(max(d.Cap, minCap), 1)
	before := ahead(op.Burst * p.Share)
	// Work runs at full speed until it has used what is left of the period's quota.
	throttled := max(0, (1+before)*work/quota-period*max(0, 1-load)) * (1 - quota)
	served := (1 + before) * busy
	if v.threads > 1 { // they wait side by side, but share the cores
		served = max((1+ahead(op.Burst*p.Share/v.threads))*busy, (1+before)*work/math.Ceil(max(d.Cap, 1))+op.Wait)
	}
	return served + throttled + busy*e.queue(thread) + (work+e.Hop.Receive)/quota*e.queue(load)
}

// way returns the time from one part of an operator to one of a child, which gets takes tuples for each that is emitted.
func (e *estimator) way(op *Operator, takes float64, from, to Part) float64 {
	if from.Device == to.Device {
		return localHop
	}
	link, burst := &e.Links[from.Device][to.Device], op.Burst*op.Selectivity
	if op.Window > 0 {
		burst = op.Keys
	}
	burst *= takes
	turns := 1 + ahead(burst*from.Share*to.Share) + e.queue(e.linkLoad[from.Device*len(e.Devices)+to.Device])
	sending := turns * op.Bytes * link.PerByte
	if e.up != nil { // packets pass all three at once, so the slowest sets the time
		up := (1 + ahead(burst*from.Share) + e.queue(e.up[from.Device])) * e.Devices[from.Device].Uplink
		down := (1 + ahead(burst*to.Share) + e.queue(e.down[to.Device])) * e.Devices[to.Device].Downlink
		sending = max(sending, op.Bytes*up, op.Bytes*down)
	}
	return model.HopMillis + link.Delay + sending
}

// Acking says what the acks of a job load.
type Acking struct {
	ByName []int // all devices, in order of name
	// Deal returns the device of each acker, given those of the workers and of the spouts in order of name.
	Deal func(workers, spouts []int) []int
}

// A worker is a device's part in acking. Rates are in a millisecond.
type worker struct {
	runs, hasSpout bool
	sent, got      float64 // acks
	ackers         float64 // its share of them all
}

// loadAcks charges devices and links for acks, of which every acker gets an equal part.
func (e *estimator) loadAcks(plan Plan) {
	workers, spouts := e.findWorkers(plan)
	ackers := e.Acking.Deal(workers, spouts)
	for _, u := range ackers {
		e.workers[u].ackers += 1 / float64(len(ackers))
	}
	e.ackerBlocked = false
	for _, v := range workers {
		share := e.workers[v].ackers
		if share == 0 {
			continue
		}
		e.effort += len(workers)
		for _, u := range workers {
			w := &e.workers[u]
			e.load[v] += share * w.sent * ackWork
			e.send(u, v, share*w.sent, ackBytes)
			e.send(v, u, share*w.got, ackBytes)
			e.ackerBlocked = e.ackerBlocked || e.Blocked != nil && e.Blocked[u][v]
		}
	}
}

// findWorkers fills in e.workers, and returns the devices that run a worker and a spout, in order of name.
func (e *estimator) findWorkers(plan Plan) (workers, spouts []int) {
	clear(e.workers)
	for i, parts := range plan {
		op := &e.Operators[i]
		if op.Outside {
			continue
		}
		for _, p := range parts {
			w, rate := &e.workers[p.Device], p.Share*op.Rate*op.Acks
			w.runs = true
			w.sent += rate
			if len(op.Parents) == 0 {
				w.hasSpout = true
				w.got += rate
			}
		}
	}
	workers = slicex.Filter(e.Acking.ByName, func(u int) bool { return e.workers[u].runs })
	return workers, slicex.Filter(workers, func(u int) bool { return e.workers[u].hasSpout })
}
