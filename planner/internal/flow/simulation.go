package flow

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/planner/model"
)

// An Outcome is what following readings through a layout shows.
type Outcome struct {
	Load
	Latencies []float64 // in ms, ascending; none if anything saturates
	Doubts    []string
}

// A simulation follows readings, one event at a time. Times are in milliseconds.
type simulation struct {
	*budget
	now      float64
	agenda   agenda
	devices  []device
	threads  []thread
	first    []int // each operator's first thread
	links    []*link
	readings []reading
	fed      []int // readings so far, by sensor

	// Separate streams keep what two layouts share alike, so that comparing them takes fewer readings.
	random, fates, chores *rand.Rand
	costs, handovers      *variation
}

type reading struct {
	due, end float64 // end is zero without a result
	size     float64
}

const (
	// settling is the share of readings, at the start, that meet queues still empty and do not count.
	settling = 0.05
	// mostTuples bounds the time that a prediction takes, as a multiple of the readings asked for.
	mostTuples = 250
	// drift slows each sensor by up to this share, so that one run sees them in every phase to each other.
	drift = 0.004
	// Batches are too few for that, so this share of them slips by part of a gap.
	slipChance = 0.1
)

// Follow sends readings through the layout until about that many have a result.
// The same arguments give the same outcome.
func Follow(l Layout, results int) Outcome {
	b := newBudget(newGraph(l))
	out := Outcome{Load: b.load()}
	if len(out.Saturated) > 0 {
		return out
	}
	s := newSimulation(b, out.Cores)
	length := b.length(results)
	s.run(length)
	for u, d := range s.devices { // now with the waking of threads
		out.Cores[u] += max(0, d.used/length-b.work[u]) + d.timers - b.timers[u]
	}
	if u := b.fullest(out.Cores); b.use(out.Cores, u) > 1 && s.backlogGrew(length) {
		out.Highest = b.use(out.Cores, u)
		out.Saturated = []string{needs("device "+l.Fleet.Devices[u].Name, out.Highest, "its CPU")}
		return out
	}
	for u, d := range l.Fleet.Devices {
		out.Cores[u] = min(out.Cores[u]-s.devices[u].spared/length, d.Cap())
		out.Highest = max(out.Highest, min(b.use(out.Cores, u), nearlyFull))
	}
	for _, r := range s.readings {
		if r.end > 0 && r.due >= settling*length {
			out.Latencies = append(out.Latencies, r.end-r.due)
		}
	}
	slices.Sort(out.Latencies)
	if out.Doubts = b.doubts(out.Cores); len(out.Latencies) < results/4 {
		out.Doubts = append(out.Doubts, fmt.Sprintf("only %d of the readings that were followed gave a result", len(out.Latencies)))
	}
	return out
}

// backlogGrew reports whether the slowest tenth of the readings grew later in
// every quarter of the run, and by a load of half a percent or more.
func (s *simulation) backlogGrew(length float64) bool {
	var quarters [4][]float64
	for _, r := range s.readings {
		if q := &quarters[int(4*r.due/length)]; r.end > 0 {
			*q = append(*q, r.end-r.due)
		}
	}
	var late [4]float64
	for i, q := range quarters {
		if slices.Sort(q); len(q) == 0 {
			return false
		}
		late[i] = q[len(q)*9/10]
	}
	return slices.IsSorted(late[:]) && late[3]-late[0] > max(100, 0.005*length)
}

// length returns how long the sensors must send for that many results, for
// enough batches of each, and for the quota's periods and chores to even out.
func (g *graph) length(results int) float64 {
	var fruitful, tuples, longestGap float64
	chances, batches := g.Job.ResultChances(), 20.0
	for _, s := range g.sensors {
		source := &g.operators[s.source]
		fruitful, longestGap = fruitful+s.rate*chances[source.Name], max(longestGap, float64(source.Batch)/s.rate)
		if source.Batch > 1 && len(g.sensors) > 1 {
			batches = 200
		}
	}
	for _, op := range g.operators {
		for _, rate := range op.rates {
			if tuples += rate; len(op.children) == 0 {
				tuples += rate * op.Selectivity
			}
		}
	}
	wanted := max(float64(results)/min(fruitful, 1), batches*longestGap)
	return min(wanted, mostTuples*float64(results)/tuples) / (1 - settling)
}

// newSimulation takes the cores that each device is expected to use.
func newSimulation(b *budget, use []float64) *simulation {
	n := len(b.Fleet.Devices)
	s := &simulation{
		budget: b, devices: make([]device, n), links: make([]*link, n*n), fed: make([]int, len(b.sensors)),
		random: rand.New(rand.NewPCG(1, 1)), fates: rand.New(rand.NewPCG(1, 2)), chores: rand.New(rand.NewPCG(1, 3)),
		costs: logNormal(spread), handovers: logNormal(handoverSpread),
	}
	add := func(t thread) int32 {
		t.index = int32(len(s.threads))
		s.threads = append(s.threads, t)
		return t.index
	}
	others := b.neighbours(use)
	for u, m := range b.Fleet.Devices {
		d, period, dearer := &s.devices[u], model.Millis(model.CapPeriod(u)), 1+sharedCost*others[u]
		*d = device{
			index: int32(u), period: period, quota: m.Cap() * period, cores: math.Ceil(m.Cap()), stretch: m.Stretch(),
			speed: 1 / (1 + sharedDelay*others[u]), dearer: dearer, timers: b.timers[u] * dearer,
			left: m.Cap() * period, periodEnd: period * s.random.Float64(), nextChore: math.Inf(1),
			sensing: add(thread{role: feeder, device: d}), transferring: add(thread{role: transfer, device: d}),
			delivering: add(thread{role: courier, device: d}), receiving: add(thread{role: receiver, device: d}),
		}
		if b.hasChore[u] {
			d.nextChore = s.choreGap()
		}
	}
	for i := range b.operators {
		op := &b.operators[i]
		s.first = append(s.first, len(s.threads))
		for _, in := range b.Instances[i] {
			add(thread{device: &s.devices[in.Device], operator: op, checked: in.Checked, checksOwed: 0.5, credit: make([][]float64, len(op.children))})
		}
	}
	return s
}

// run feeds readings for a length of time, and returns when all are through.
func (s *simulation) run(length float64) {
	gaps := make([]float64, len(s.sensors))
	for i, sensor := range s.sensors {
		gaps[i] = float64(s.operators[sensor.source].Batch) / sensor.rate
		if len(s.sensors) > 1 {
			gaps[i] *= 1 + drift*float64(i)/float64(len(s.sensors)-1)
		}
		s.agenda.add(event{at: min(gaps[i], length) * s.fates.Float64(), what: due, who: int32(i)})
	}
	for len(s.agenda) > 0 {
		e := s.agenda.next()
		switch s.now = e.at; e.what {
		case due:
			s.feed(int(e.who))
			if batched := s.operators[s.sensors[e.who].source].Batch > 1; batched && len(gaps) > 1 && s.fates.Float64() < slipChance {
				e.at += gaps[e.who] * s.fates.Float64()
			}
			if e.at += gaps[e.who]; e.at < length {
				s.agenda.add(e)
			}
		case arrival:
			s.push(&s.threads[e.who], e.tuple)
		case awake:
			s.awake(&s.threads[e.who])
		case progress:
			if d := &s.devices[e.who]; e.serial == d.serial {
				s.progress(d)
			}
		}
	}
}

// feed sends a sensor's next batch.
func (s *simulation) feed(i int) {
	sensor := s.sensors[i]
	source := &s.operators[sensor.source]
	for range source.Batch {
		spout := s.first[sensor.source] + sensor.spouts[s.fed[i]%len(sensor.spouts)]
		s.fed[i]++
		s.readings = append(s.readings, reading{due: s.now, size: source.size})
		s.push(&s.threads[s.devices[sensor.device].sensing], tuple{int32(len(s.readings) - 1), int32(spout)})
	}
}
