package tune

import (
	"math"
	"slices"
)

// A Goal says what a search minimises.
type Goal struct {
	Percentile float64 // of latency, from 0 to 1; zero is the mean
	MinChecked float64 // a share of all readings checked below this is penalised
	Rival      Rival   // and so is a median above this one's, unless it is zero
	Caution    float64 // weight of the waits in queues, which the estimate knows only roughly; 1 is the best guess
	Flows      []Flows // a flow that comes near one of its limits is penalised too

	// Admits, unless nil, says which plans may be chosen.
	Admits func(Plan) bool
}

// A Rival is a plan whose median should not be exceeded.
type Rival struct{ Median, Checked float64 }

// Limit returns the highest median that a plan may have. Only checking more than the rival raises it.
func (r Rival) Limit(beta, checked float64) float64 {
	return r.Median * max(1, (1+beta*checked)/(1+beta*r.Checked))
}

const (
	// comfortable is the load of a CPU, thread or link above which measured latency grows erratic.
	comfortable = 0.8
	brink       = 0.96 // the load that counts as saturation
	period      = 10.0 // of a CPU quota
	minShare    = 0.01 // a smaller part opens a link for next to nothing

	// CheckBonus is the share of its latency that a plan is marked up for checking
	// everything, so that checks that cost next to nothing run even if beta is 0.
	CheckBonus = 0.02

	// MedianMargin is how far a measured median may lie from the 50th percentile
	// of the true distribution, which matters where that has a cliff.
	MedianMargin = 0.03
)

// Strain returns by what share of its latency a plan is marked down for one load.
func Strain(load float64) float64 {
	over := max(0, load-brink) // squared too, so that an overload that cannot be avoided is spread
	return 0.15*max(0, load-comfortable) + 20*over*(1+over)
}

// Clutter returns by what share of its latency a plan is marked down for one part.
func Clutter(share float64) float64 {
	if share < minShare {
		return 0.02
	}
	return 0.002
}

// An estimator judges plans. It follows the distribution of latency exactly
// through shares, selectivities and branches, but takes each wait at its mean.
type estimator struct {
	*Problem
	Goal
	effort int // pairs of parts looked at so far, which is what takes the time

	spare, load  []float64 // by device: cores left for checks; share of its cap in use
	linkLoad     []float64 // by pair of devices
	up, down     []float64 // by device: the load of its uplink and downlink; nil if no device has a limit
	loaded       []int     // the pairs whose load is not zero
	visits       [][]visit // by operator and part
	workers      []worker  // by device, if the job acks
	ackerBlocked bool      // some worker cannot reach an acker
	strain       float64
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
	n := len(p.Devices)
	e := &estimator{
		Problem: p, Goal: goal,
		spare: make([]float64, n), load: make([]float64, n), linkLoad: make([]float64, n*n), visits: make([][]visit, len(p.Operators)),
		windows: windowsOf(p), reaches: make([]bool, len(p.Operators)),
	}
	if slices.ContainsFunc(p.Devices, func(d Device) bool { return d.Uplink > 0 || d.Downlink > 0 }) {
		e.up, e.down = make([]float64, n), make([]float64, n)
	}
	return e
}

// cost returns the logarithm of the goal's objective, plus the penalties.
func (e *estimator) cost(plan Plan) float64 {
	checked := e.estimate(plan)
	if e.ackerBlocked {
		return math.Inf(1)
	}
	mean, median := e.mean(), e.percentile(0.5+MedianMargin)
	// The lesser term breaks ties, and gives a slope where a percentile has none.
	latency := mean + 0.1*median
	if q := e.Percentile; q > 0 {
		latency = e.percentile(withMargin(q)) + 0.1*mean
	}
	cost := math.Log((latency+1e-6)/(1+e.Beta*checked)) + e.strain - CheckBonus*checked
	if limit := e.Rival.Limit(e.Beta, checked); limit > 0 && median > limit {
		cost += 2 * math.Log(median/limit)
	}
	if short := e.MinChecked - e.readingsChecked(plan); short > 1e-9 {
		cost += 1 + 10*short
	}
	for _, parts := range plan {
		for _, p := range parts {
			cost += Clutter(p.Share)
		}
	}
	return cost + e.breach(plan)
}

// resultless reports whether so few readings have a result that the curve is all rounding.
func (e *estimator) resultless() bool { return e.total.none > 1-1e-9 }

func (e *estimator) mean() float64 {
	if e.resultless() {
		return points * e.step
	}
	return e.total.mean() * e.step
}

func (e *estimator) percentile(q float64) float64 {
	if e.resultless() {
		return points * e.step
	}
	return e.total.percentile(q) * e.step
}

// estimate finds the plan's distribution of latency, and returns its share checked.
func (e *estimator) estimate(plan Plan) (checked float64) {
	for i, parts := range plan {
		if cap(e.visits[i]) < len(parts) {
			e.visits[i] = make([]visit, 2*len(parts))
		}
		e.visits[i] = e.visits[i][:len(parts)]
		dealThreads(e.Operators[i].Threads, parts, e.visits[i])
	}
	e.effort += 8 + len(e.Devices)/8
	e.loadDevices(plan)
	checked = e.fillWithChecks(plan)
	e.loadLinks(plan)
	e.step = blurRoom * max(e.timeVisits(plan), 1e-6) / points
	e.timeTicks(plan)
	e.trace(plan)
	return checked
}

// dealThreads gives each next one to the part with the largest share for each of its threads.
// It starts from the fewest that a part can end with.
func dealThreads(threads int, parts []Part, visits []visit) {
	spare := threads - len(parts)
	for k, p := range parts {
		if visits[k].threads = 1; spare > 0 {
			visits[k].threads = max(1, math.Floor(p.Share*float64(spare)))
		}
		threads -= int(visits[k].threads)
	}
	for ; threads > 0; threads-- {
		busiest := 0
		for k, p := range parts {
			if p.Share/visits[k].threads > parts[busiest].Share/visits[busiest].threads {
				busiest = k
			}
		}
		visits[busiest].threads++
	}
}

func (e *estimator) loadDevices(plan Plan) {
	for u := range e.Devices {
		e.spare[u], e.load[u] = e.Devices[u].Capacity.CPU, e.Devices[u].Idle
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

func (e *estimator) fillWithChecks(plan Plan) (checked float64) {
	for i, parts := range plan {
		op := &e.Operators[i]
		if !e.FreeChecks || len(op.Parents) > 0 {
			continue
		}
		for k, p := range parts {
			share, cores := p.Check, p.Share*op.Rate*e.CheckWork
			if cores > 0 && share*cores > e.spare[p.Device]+1e-12 {
				share = math.Floor(1000*max(0, e.spare[p.Device])/cores) / 1000
			}
			e.visits[i][k].checked = share
			e.spare[p.Device] -= share * cores
			e.load[p.Device] += share * cores
			checked += op.Weight * p.Share * share
		}
	}
	return checked
}

// readingsChecked weighs the sources by their rates, and not by their Weight. It follows fillWithChecks.
func (e *estimator) readingsChecked(plan Plan) float64 {
	var checked, all float64
	for i, parts := range plan {
		if op := &e.Operators[i]; len(op.Parents) == 0 {
			for k, p := range parts {
				checked += op.Rate * p.Share * e.visits[i][k].checked
			}
			all += op.Rate
		}
	}
	return checked / all
}

// loadLinks also charges the devices for sending and receiving, and turns their cores into loads.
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
			rate := op.Rate * op.Selectivity * op.taken(n)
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
	e.strain = 0
	for u := range e.Devices {
		if d := &e.Devices[u]; e.load[u] > d.Idle {
			e.load[u] /= max(d.Cap, 1e-3)
			e.strain += Strain(e.load[u])
		}
	}
	for _, pair := range e.loaded {
		e.strain += Strain(e.linkLoad[pair])
	}
	for u := range e.up {
		e.strain += Strain(e.up[u]) + Strain(e.down[u])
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

// queue returns the wait at a load, in service times. Sensors keep a steady
// beat, so it starts to rise later than an M/D/1 queue's.
func (e *estimator) queue(load float64) float64 {
	load = min(load, brink)
	return e.Caution * 0.1 * load * load * load / (1 - load)
}

// ahead returns how many of a burst of tuples come before one of them, on average.
func ahead(burst float64) float64 { return max(0, burst-1) / 2 }

// timeVisits returns the latency of the slowest way through the job.
func (e *estimator) timeVisits(plan Plan) (longest float64) {
	for i := len(plan) - 1; i >= 0; i-- {
		op := &e.Operators[i]
		for k, p := range plan[i] {
			v := &e.visits[i][k]
			v.stay, v.longest = e.stay(op, p, v), 0
			for n, j := range op.Children {
				for l, to := range plan[j] {
					next := &e.visits[j][l]
					v.longest = max(v.longest, e.way(op, op.taken(n), p, to)+next.stay+next.longest)
				}
			}
			longest = max(longest, v.stay+v.longest)
		}
	}
	return longest
}

func (e *estimator) stay(op *Operator, p Part, v *visit) float64 {
	d, load := &e.Devices[p.Device], e.load[p.Device]
	work := op.Work + v.checked*e.CheckWork + e.Hop.Execute
	busy := work*d.Stretch + op.Wait
	thread := op.Rate * p.Share * busy / v.threads
	if e.strain += Strain(thread); op.Own {
		return 0
	}

	quota := min(max(d.Cap, 1e-3), 1)
	before := ahead(op.Burst * p.Share)
	// Work runs at full speed until it has used what is left of the period's quota.
	throttled := max(0, (1+before)*work/quota-period*max(0, 1-load)) * (1 - quota)
	served := (1 + before) * busy
	if v.threads > 1 { // they wait side by side, but share the cores
		served = max((1+ahead(op.Burst*p.Share/v.threads))*busy, (1+before)*work/math.Ceil(max(d.Cap, 1))+op.Wait)
	}
	return served + throttled + busy*e.queue(thread) + (work+e.Hop.Receive)/quota*e.queue(load)
}

// way returns the time from one part of an operator to one of a child, which takes so many of each tuple.
func (e *estimator) way(op *Operator, takes float64, from, to Part) float64 {
	if from.Device == to.Device {
		return e.Hop.Local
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
	return e.Hop.Remote + link.Delay + sending
}

// trace works out the curves, from the sinks back to the sources.
func (e *estimator) trace(plan Plan) {
	samples := 0.0 // of latency, each millisecond, if all had results
	for i := range e.Operators {
		if op := &e.Operators[i]; len(op.Parents) == 0 {
			samples += op.Rate
		}
	}
	for k := range e.windows {
		samples += 1 / e.windows[k].length
		e.windows[k].results.empty()
	}
	e.total = curve{}
	for i := len(plan) - 1; i >= 0; i-- {
		op := &e.Operators[i]
		for k, p := range plan[i] {
			v := &e.visits[i][k]
			e.traceFrom(plan, i, p, &v.rest)
			if len(op.Parents) == 0 && samples > 0 {
				e.total.add(p.Share*op.Rate/samples, &v.rest, v.stay/e.step)
			}
		}
		if op.Window > 0 {
			e.endWindow(plan, i)
		}
		e.effort += len(plan[i])
	}
	for k := range e.windows {
		e.total.add(1/e.windows[k].length/samples, &e.windows[k].results, 0)
	}
}

func (e *estimator) traceFrom(plan Plan, i int, from Part, rest *curve) {
	op := &e.Operators[i]
	rest.immediate()
	for n, j := range op.Children {
		var branch curve
		for l, to := range plan[j] {
			next := &e.visits[j][l]
			branch.add(to.Share, &next.rest, (e.way(op, op.taken(n), from, to)+next.stay)/e.step)
		}
		if op.Takes != nil {
			branch.multiply(op.Takes[n])
		}
		if slices.Contains(e.Operators[j].Asides, i) {
			branch.empty()
		}
		if n == 0 {
			*rest = branch
		} else {
			rest.join(&branch)
		}
	}
	rest.multiply(op.Yield)
}
