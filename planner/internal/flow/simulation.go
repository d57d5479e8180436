package flow

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// An Outcome is what following readings through a layout shows.
type Outcome struct {
	Load
	Latencies []float64 // in ms, ascending; none if anything saturates
	Flows     []Flow
	Doubts    []string
}

// A simulation follows readings, one event at a time. Times are in milliseconds.
type simulation struct {
	*budget
	now        float64
	events     eventQueue
	devices    []device
	threads    []thread
	first      []int  // each operator's first thread
	firstAcker int32  // thread
	trees      []tree // by reading, if the job acks
	links      []*link
	linkAt     map[int32]*link // by sender × devices + receiver
	siteQueues []site
	withinSite queue // stands for a site's queues on a link that passes neither
	readings   []reading
	results    [][]result // by sink, in the order of time

	stepsLeft int
	sent      []tally // by site, if the job acks

	span      span
	schedules []schedule       // by sensor
	states    []state          // by operator
	ticked    time.Duration    // the latest end of a window that has been scheduled
	ticks     map[[2]int32]int // that have come, by thread and window's end

	// The network, the data and the JVMs' background work have random streams of their own. Two layouts
	// then get the same draws where they do not differ, and comparing them takes fewer readings.
	random, dataRandom, jvmRandom *rand.Rand
	costs, handovers              *variation
}

// A reading is one sample of latency: a sensor's reading, or the end of a timed window.
type reading struct {
	due, end float64 // end is zero without a result
	size     float64
	// key says which of the sensor's keys sent it or, with noSensor, which of the windows it ends.
	sensor, key int32
}

const noSensor = -1

// Follow sends readings through the layout until about that many have a result.
// The same arguments give the same outcome. It fails only with [ErrBlocked] or [ErrTooLarge].
func Follow(l Layout, results int) (Outcome, error) {
	g := newGraph(l)
	if err := g.blocked(); err != nil {
		return Outcome{}, err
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
		out.Traffic = s.traffic(s.sent, length)
	}
	s.noteCalls(&out.Load)
	out.listOverloads()
	if len(out.Saturated) > 0 {
		return out, nil
	}
	for u, d := range s.devices { // now with the waking of threads
		out.Cores[u] += max(0, d.used/length-b.work[u]) + d.timers - b.timers[u]
	}
	if u, use := b.fullest(out.Cores); use > 1 && s.backlogGrew(length) {
		out.Highest = use
		out.Saturated = []string{needs("device "+l.Fleet.Devices[u].Name, out.Highest, "its CPU")}
		return out, nil
	}
	for u, d := range l.Fleet.Devices {
		out.Cores[u] = min(out.Cores[u]-s.devices[u].spared/length, d.Cap())
		out.Highest = max(out.Highest, min(out.Cores[u]/d.Cap(), nearlyFull))
	}
	out.Latencies = s.latencies()
	s.fillFlows(out.Flows)
	out.Doubts = slices.Concat(b.doubts(out.Load), s.taskDoubts(), s.spanDoubts(len(out.Latencies), results))
	return out, nil
}

// backlogGrew reports whether the 90th percentile of latency rose in every quarter of the run,
// and in total by more than 100 ms and more than an overload of half a percent would cause.
func (s *simulation) backlogGrew(length float64) bool {
	var quarters [4][]float64
	for _, r := range s.readings {
		if q := &quarters[min(3, int(4*r.due/length))]; r.end > 0 {
			*q = append(*q, r.end-r.due)
		}
	}
	var late [4]float64
	for i, q := range quarters {
		slices.Sort(q)
		if len(q) == 0 {
			return false
		}
		late[i] = q[len(q)*9/10]
	}
	return slices.IsSorted(late[:]) && late[3]-late[0] > max(100, 0.005*length)
}

// newSimulation returns a simulation at time zero. It takes the cores that each device is expected to use.
func newSimulation(b *budget, use []float64) *simulation {
	n := len(b.Fleet.Devices)
	s := &simulation{
		budget: b, devices: make([]device, n), linkAt: map[int32]*link{}, results: make([][]result, len(b.operators)),
		schedules: make([]schedule, len(b.sensors)), states: make([]state, len(b.operators)), ticks: map[[2]int32]int{},
		random: rand.New(rand.NewPCG(1, 1)), dataRandom: rand.New(rand.NewPCG(1, 2)), jvmRandom: rand.New(rand.NewPCG(1, 3)),
		first: make([]int, len(b.operators)), costs: logNormal(spread), handovers: logNormal(handoverSpread),
	}
	s.sent = make([]tally, len(b.sites))
	s.siteQueues = slicex.Map(b.sites, func(m model.Site) site {
		return site{queue{byteTime: ByteTime(m.Uplink)}, queue{byteTime: ByteTime(m.Downlink)}}
	})
	s.threads = make([]thread, 0, 4*n+len(b.Ackers)+slicex.Sum(b.operators, func(op *operator) int { return len(op.shares) }))
	add := func(t thread) int32 {
		t.index = int32(len(s.threads))
		s.threads = append(s.threads, t)
		return t.index
	}
	others := b.neighbours(use)
	for u, m := range b.Fleet.Devices {
		d := &s.devices[u]
		period := model.Millis(model.CapPeriod(u))
		costFactor := 1 + sharedCost*others[u]
		*d = device{
			index: int32(u), period: period, quota: m.Cap() * period, cores: math.Ceil(m.Cap()), slowdown: m.Stretch(),
			speed: 1 / (1 + sharedDelay*others[u]), costFactor: costFactor, timers: b.timers[u] * costFactor,
			uplink: queue{byteTime: ByteTime(m.Uplink)}, downlink: queue{byteTime: ByteTime(m.Downlink)},
			left: m.Cap() * period, periodEnd: period * s.random.Float64(), nextChore: math.Inf(1), nextBeat: math.Inf(1),
			sensing: add(thread{role: sensorWriter, device: d}), transferring: add(thread{role: transfer, device: d}),
			delivering: add(thread{role: deliverer, device: d}), receiving: add(thread{role: receiver, device: d}),
		}
		if b.hasWorker[u] {
			d.nextChore = s.choreGap()
		}
		if b.hasWorker[u] && !b.NoHeartbeats {
			d.nextBeat = s.beatGap()
		}
	}
	for op, in := range b.instances {
		t := thread{role: executor, device: &s.devices[in.Device], operator: op, checked: in.Checked, checksOwed: 0.5}
		t.fans = slicex.Map(op.children, func(child int) *fan { return b.operators[child].route(in.Device) })
		t.credit = make([][]float64, len(op.children))
		s.first[op.index] = int(add(t)) - in.index
	}
	s.firstAcker = int32(len(s.threads))
	for _, u := range b.Ackers {
		add(thread{role: acker, device: &s.devices[u]})
	}
	return s
}

// run feeds readings for the span, and returns when all are through.
func (s *simulation) run() {
	rate := slicex.Sum(s.sensors, func(s sensor) float64 { return s.rate })
	s.readings = make([]reading, 0, int(1.05*rate*s.span.length))
	s.startSensors()
	s.awaitWindows()
	for len(s.events) > 0 && s.spend(1) {
		e := s.events.next()
		s.now = e.at
		switch e.kind {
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
		case leaving, entering, landing:
			s.reach(s.links[e.who], e.kind)
		case called:
			s.called(e.tuple)
		case windowEnd:
			s.endWindows()
		}
	}
}

// A Flow is a source and a sink that it reaches, with the latencies that were followed between them.
type Flow struct {
	model.Flow
	Latencies []float64 // in ms, ascending
}

// A result is what a sink gave for a reading.
type result struct {
	reading int32
	at      float64
}

// flows returns the job's flows, at the rates at which its sensors send.
func (g *graph) flows() []Flow {
	job := model.Job{Operators: slices.Clone(g.Job.Operators)}
	for i, op := range g.operators {
		job.Operators[i].Rate = op.Rate
	}
	return slicex.Map(job.Flows(), func(f model.Flow) Flow { return Flow{Flow: f} })
}

// conclude records a result that has reached its sink, or the device that it is delivered to.
func (s *simulation) conclude(reading int32, sink int) {
	s.readings[reading].end = s.now
	s.results[sink] = append(s.results[sink], result{reading, s.now})
}

// latencies returns the time to each reading's last result at any sink, ascending.
func (s *simulation) latencies() (all []float64) {
	for _, r := range s.readings {
		if r.end > 0 && r.due >= s.span.settled {
			all = append(all, r.end-r.due)
		}
	}
	slices.Sort(all)
	return all
}

// fillFlows sets each flow's latencies, which run to each reading's last result at the flow's sink.
func (s *simulation) fillFlows(flows []Flow) {
	counted := make([]int32, len(s.readings)) // one more than the last sink at which it was counted
	for sink, results := range s.results {
		into := slicex.Where(flows, func(f Flow) bool { return f.Sink == s.operators[sink].Name })
		for _, last := range slices.Backward(results) {
			r := s.readings[last.reading]
			if counted[last.reading] == int32(sink+1) || r.due < s.span.settled {
				continue
			}
			counted[last.reading] = int32(sink + 1)
			for _, k := range into {
				if f := &flows[k]; s.belongs(r, f) {
					f.Latencies = append(f.Latencies, last.at-r.due)
				}
			}
		}
	}
	for _, f := range flows {
		slices.Sort(f.Latencies)
	}
}

// belongs reports whether a reading is of the flow's source, or is the end of a window that the source feeds.
func (s *simulation) belongs(r reading, f *Flow) bool {
	if r.sensor == noSensor {
		return f.Windows[s.windows[r.key].length] > 0
	}
	return s.operators[s.sensors[r.sensor].source].Name == f.Source
}
