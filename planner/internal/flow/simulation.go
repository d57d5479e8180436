package flow

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// An Outcome is what following readings through a layout shows.
type Outcome struct {
	Load
	Latencies []float64 // in ms, ascending; none if anything saturates
	Flows     []Flow
	Doubts    []string
	// Blocked says which devices would have to talk, and cannot. Nothing else is then set.
	Blocked string
}

// A simulation follows readings, one event at a time. Times are in milliseconds.
type simulation struct {
	*budget
	now        float64
	agenda     agenda
	devices    []device
	threads    []thread
	first      []int  // each operator's first thread
	firstAcker int32  // thread
	trees      []tree // by reading, if the job acks
	links      []*link
	readings   []reading
	results    [][]result // by sink, in the order of time

	stepsLeft                      int
	bytesSent, packetsSent, writes float64 // over all links

	span      span
	schedules []schedule       // by sensor
	states    []state          // by operator
	ticked    time.Duration    // the latest end of a window that is on the agenda
	ticks     map[[2]int32]int // that have come, by thread and window's end

	// Separate streams keep what two layouts share alike, so that comparing them takes fewer readings.
	random, fates, chores *rand.Rand
	costs, handovers      *variation
}

// A reading is one sample of latency: a sensor's reading, or the end of a timed window.
type reading struct {
	due, end float64 // end is zero without a result
	size     float64
	// Which of a sensor's keys sent it or, with noSensor, which of the windows it ends.
	sensor, key int32
}

const noSensor = -1

// Follow sends readings through the layout until about that many have a result.
// The same arguments give the same outcome. The only error is [ErrTooLarge].
func Follow(l Layout, results int) (Outcome, error) {
	g := newGraph(l)
	if blocked := g.blocked(); blocked != "" {
		return Outcome{Blocked: blocked}, nil
	}
	b := newBudget(g)
	out := Outcome{Load: b.load(), Flows: g.flows()}
	if len(out.Saturated) > 0 {
		return out, nil
	}
	s, err := b.simulate(out, results)
	if err != nil {
		return Outcome{}, err
	}
	length := s.span.length
	if l.Job.Acking { // acks often share a packet with each other or with a tuple, and only following them shows how often
		out.Traffic, out.Writes = bits((s.bytesSent+s.packetsSent*packetFraming*acksPerPacket)/length), s.writes/length
	}
	for u, d := range s.devices { // now with the waking of threads
		out.Cores[u] += max(0, d.used/length-b.work[u]) + d.timers - b.timers[u]
	}
	if u := b.fullest(out.Cores); b.use(out.Cores, u) > 1 && s.backlogGrew(length) {
		out.Highest = b.use(out.Cores, u)
		out.Saturated = []string{needs("device "+l.Fleet.Devices[u].Name, out.Highest, "its CPU")}
		return out, nil
	}
	for u, d := range l.Fleet.Devices {
		out.Cores[u] = min(out.Cores[u]-s.devices[u].spared/length, d.Cap())
		out.Highest = max(out.Highest, min(b.use(out.Cores, u), nearlyFull))
	}
	out.Latencies = s.latencies()
	s.fillFlows(out.Flows)
	out.Doubts = slices.Concat(b.doubts(out.Cores), s.taskDoubts(), s.spanDoubts(len(out.Latencies), results))
	return out, nil
}

// backlogGrew reports whether the slowest tenth of the readings grew later in
// every quarter of the run, and by a load of half a percent or more.
func (s *simulation) backlogGrew(length float64) bool {
	var quarters [4][]float64
	for _, r := range s.readings {
		if q := &quarters[min(3, int(4*r.due/length))]; r.end > 0 {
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

// newSimulation takes the cores that each device is expected to use.
func newSimulation(b *budget, use []float64) *simulation {
	n := len(b.Fleet.Devices)
	s := &simulation{
		budget: b, devices: make([]device, n), links: make([]*link, n*n), results: make([][]result, len(b.operators)),
		schedules: make([]schedule, len(b.sensors)), states: make([]state, len(b.operators)), ticks: map[[2]int32]int{},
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
			uplink: newQueue(m.Uplink), downlink: newQueue(m.Downlink),
			left: m.Cap() * period, periodEnd: period * s.random.Float64(), nextChore: math.Inf(1), nextBeat: math.Inf(1),
			sensing: add(thread{role: feeder, device: d}), transferring: add(thread{role: transfer, device: d}),
			delivering: add(thread{role: courier, device: d}), receiving: add(thread{role: receiver, device: d}),
		}
		if b.hasChore[u] {
			d.nextChore = s.choreGap()
		}
		if b.hasChore[u] && !b.NoHeartbeats {
			d.nextBeat = s.beatGap()
		}
	}
	for i := range b.operators {
		op := &b.operators[i]
		s.first = append(s.first, len(s.threads))
		for _, in := range b.Instances[i] {
			add(thread{device: &s.devices[in.Device], operator: op, checked: in.Checked, checksOwed: 0.5, credit: make([][]float64, len(op.children))})
		}
	}
	s.firstAcker = int32(len(s.threads))
	for _, u := range b.Ackers {
		add(thread{role: acker, device: &s.devices[u]})
	}
	return s
}

// run feeds readings for the span, and returns when all are through.
func (s *simulation) run() {
	var rate float64
	for _, sensor := range s.sensors {
		rate += sensor.rate
	}
	s.readings = make([]reading, 0, int(1.05*rate*s.span.length))
	s.startSensors()
	s.awaitWindows()
	for len(s.agenda) > 0 && s.spend(1) {
		e := s.agenda.next()
		switch s.now = e.at; e.what {
		case due:
			s.feed(int(e.who))
		case arrival:
			s.push(&s.threads[e.who], e.tuple)
		case delivery:
			s.conclude(e.tuple.reading, int(e.tuple.port))
		case awake:
			s.awake(&s.threads[e.who])
		case progress:
			if d := &s.devices[e.who]; e.serial == d.serial {
				s.progress(d)
			}
		case landing:
			s.land(s.links[e.who])
		case windowEnd:
			s.endWindows()
		}
	}
}
