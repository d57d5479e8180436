package flow

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// Load is what a layout uses in the long run.
type Load struct {
	Cores     []float64 // of the host, on each device
	Traffic   Traffic
	Highest   float64  // use, 1 being all, of any device's CPU, instance's thread or link's bandwidth
	Saturated []string // the worst first
	// Relaxation is the longest time, in ms, that a queue which keeps up takes to forget how it began.
	Relaxation float64

	overloads []demand
	tightest  demand // the highest use of a thread or link that keeps up
	acked     demand // the highest use of an uplink or downlink, with TCP's acknowledgements
}

// A demand is the use of something, 1 being all of it.
type demand struct {
	use  float64
	text string
}

// load compares the budget with what each device, thread and link offers.
func (b *budget) load() Load {
	l := Load{Cores: slices.Clone(b.work)}
	b.loadDevices(&l)
	b.loadThreads(&l)
	b.loadLinks(&l)
	l.listOverloads()
	return l
}

// listOverloads fills Saturated. The instances of an operator on one device are named once.
func (l *Load) listOverloads() {
	slices.SortStableFunc(l.overloads, func(a, b demand) int { return cmp.Compare(b.use, a.use) })
	l.Saturated = slices.Compact(slicex.Map(l.overloads, func(d demand) string { return d.text }))
}

// note records the use of a resource. It asks for the name of the user only if the use is worth a message.
func (l *Load) note(use float64, user func() string, resource string) {
	l.Highest = max(l.Highest, use)
	if use >= 1 {
		l.overloads = append(l.overloads, demand{use, needs(user(), use, resource)})
	} else if use > max(tight, l.tightest.use) {
		l.tightest = demand{use, needs(user(), use, resource)}
	}
}

// noteQueue records the relaxation time of a queue that keeps up, 2σ²/(1-ρ)². Its load ρ is use. In a millisecond
// its work gains the given variance, and it gets through pace of that work, so σ² is variance/pace².
func (l *Load) noteQueue(use, variance, pace float64) {
	if use >= 1 {
		return
	}
	l.Relaxation = max(l.Relaxation, 2*(variance/(pace*pace))/((1-use)*(1-use)))
}

// noteBandwidth records the use of a link, an uplink or a downlink. A bandwidth of zero is unlimited.
func (l *Load) noteBandwidth(a access, bandwidth model.BitRate, user func() string) {
	if bandwidth <= 0 {
		return
	}
	l.note(float64(a.data/bandwidth), user, "its bandwidth")
	l.noteQueue(float64(a.data/bandwidth), a.variance, float64(bandwidth/bits(1)))
	if use := float64((a.data + a.acks) / bandwidth); a.acks > bandwidth/10 && use > l.acked.use {
		l.acked = demand{use, user()}
	}
}

func (b *budget) loadDevices(l *Load) {
	held, variances := b.memory(), b.workVariances()
	for u, d := range b.Fleet.Devices {
		name := func() string { return "device " + d.Name }
		if use := (held[u] + workerMemory) / d.Memory.MiB(); held[u] > 0 && d.Memory > 0 && use >= 1 {
			l.note(use, name, "its memory")
		}
		if b.hasWorker[u] {
			l.Cores[u] += b.choreCores() * b.Overhead
		}
		// Timers stop while a device is paused, so a full one may yet keep up.
		least := l.Cores[u] + min(b.timers[u], b.timers[u]*d.Cap()+resuming*b.Overhead/model.Millis(model.CapPeriod(u)))
		l.noteQueue(least/d.Cap(), variances[u], d.Cap())
		l.Cores[u] += b.timers[u]
		if least >= d.Cap() {
			l.note(l.Cores[u]/d.Cap(), name, "its CPU")
		} else {
			l.Highest = max(l.Highest, min(l.Cores[u]/d.Cap(), nearlyFull))
		}
	}
}

func (b *budget) loadThreads(l *Load) {
	for op, in := range b.instances {
		b.noteThread(l, op, in, b.callTime(op, in.Device))
	}
	for u, d := range b.Fleet.Devices {
		if ackers := len(b.ackers[u]); ackers > 0 {
			busy := b.acks[u] / float64(ackers) * acking.tuple * b.warmOverhead() * d.Stretch()
			l.note(busy, func() string { return "an acker on " + d.Name }, "its one thread")
		}
		if b.sending[u] >= 1 {
			l.note(b.sending[u], func() string { return "sending tuples from " + d.Name }, "Storm's one thread for that")
		}
		if b.receiving[u] >= 1 {
			l.note(b.receiving[u], func() string { return "receiving tuples on " + d.Name }, "Storm's one thread for that")
		}
	}
}

// noteThread records the use of an instance's thread, given the time that the round trips of a tuple take.
func (b *budget) noteThread(l *Load, op *operator, in placed, calls float64) {
	d := &b.Fleet.Devices[in.Device]
	each := b.cpuTime(op, in.Instance)*d.Stretch() + op.sleep() + calls
	l.noteQueue(in.rate*each, op.in.variance(in.rate), 1/each)
	l.note(in.rate*each, func() string { return op.Name + " on " + d.Name }, "its one thread")
}

// nearlyFull is the highest load that is reported for a device that keeps up.
const nearlyFull = 0.999

// needs describes a use, as in "device gw-1 needs 130% of its CPU".
func needs(what string, use float64, of string) string {
	if math.IsInf(use, 1) {
		return what + " lets nothing through"
	}
	if use >= 9.995 { // a percentage in the thousands is hard to read
		return fmt.Sprintf("%s needs %.0f times %s", what, use, of)
	}
	return fmt.Sprintf("%s needs %.0f%% of %s", what, 100*use, of)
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

const (
	// crowded is the use of a cap above which a tenth more of Storm's own costs shows in the latency.
	crowded = 0.85
	// firstWindow is what TCP sends after a pause before it waits for an answer, in bytes.
	firstWindow = 10 * segment
	// tailLoss is the packet loss at which retransmissions come near the 99th percentile.
	tailLoss = 0.001
	// ackLoss is the same for the way back, where a later acknowledgement makes up for most that are lost.
	ackLoss = 0.05
	// tight is the use of a thread or a link above which the same holds.
	tight = 0.9
	// fewKeys is the number of keys below which an instance's share of them may well be 7 points off its planned share.
	fewKeys = 50
)

// A doubtList holds reasons why a prediction may be further off than usual.
type doubtList []string

func (d *doubtList) add(format string, args ...any) { *d = append(*d, fmt.Sprintf(format, args...)) }

// doubts says where a layout that keeps up goes beyond what the model knows well, once for each kind of cause.
func (b *budget) doubts(l Load) (doubts doubtList) {
	if u, use := b.fullest(l.Cores); use > crowded {
		doubts.add("device %s uses %.0f%% of its CPU, where a little more work would add much latency", b.Fleet.Devices[u].Name, 100*use)
	}
	if l.tightest.use > tight {
		doubts = append(doubts, l.tightest.text+", which leaves little to spare")
	}
	if l.acked.use > 0.5 {
		how := "not modelled"
		if b.Job.Acking {
			how = "modelled only roughly"
		}
		doubts.add("%s may be %.0f%% full with TCP's acknowledgements, which are %s", l.acked.text, 100*l.acked.use, how)
	}
	first := func(problem string, has func(*lane) bool) {
		for lane := range b.used {
			if has(lane) {
				doubts = append(doubts, b.linkName(lane.pair)+" "+problem)
				return
			}
		}
	}
	first("loses packets or their acknowledgements, and what TCP then does is modelled only roughly", func(p *lane) bool {
		return b.Fleet.Links[p.from][p.to].Loss >= tailLoss || b.Fleet.Links[p.to][p.from].Loss >= ackLoss
	})
	first("carries large bursts between pauses, and TCP's slow start, which is not modelled, may add round trips", func(p *lane) bool {
		return p.bytes/p.messages > firstWindow && 1/p.messages > LeastTimeout
	})
	jumps := func(p *lane) bool {
		return largestRise(b.Fleet.Links[p.from][p.to].Trace)+largestRise(b.Fleet.Links[p.to][p.from].Trace) > LeastTimeout
	}
	first("has a delay that jumps, and TCP's timeout, which is not modelled, may then double the slowest readings' latency", jumps)
	return doubts
}

// largestRise returns the most, in ms, by which a trace's delay rises from one sample to the next.
func largestRise(trace *model.DelayTrace) (ms float64) {
	if trace == nil {
		return 0
	}
	before := trace.Samples[len(trace.Samples)-1]
	for _, sample := range trace.Samples {
		ms = max(ms, model.Millis(sample.Delay-before.Delay))
		before = sample
	}
	return ms
}

// taskDoubts says where real operators may behave differently from the simulated ones.
func (s *simulation) taskDoubts() (doubts doubtList) {
	for _, op := range s.operators {
		if !op.keying.guessed {
			continue
		}
		if keys := s.fewestKeys(op); keys < fewKeys {
			where := ""
			if keys < s.keys(op)-0.5 {
				where = " in one place"
			}
			doubts.add("%s has only about %.0f keys%s, so its instances' loads may be far from their shares", op.Name, keys, where)
			break
		}
	}
	for i, st := range s.states {
		// Allow a fifth, and four standard deviations of chance.
		if want := st.taken * s.operators[i].Selectivity; math.Abs(st.made-want) > want/5+4*math.Sqrt(want) {
			doubts.add("%s was followed at %.0f%% of its output, as what is dropped before it is taken to be dropped at random",
				s.operators[i].Name, 100*st.made/want)
			break
		}
	}
	return doubts
}

// spanDoubts says where the simulated time does not stand for a trial.
func (s *simulation) spanDoubts(samples, wanted int) (doubts doubtList) {
	switch {
	case len(s.windows) > 0 && samples == 0:
		doubts = append(doubts, "no window gave a result in the time that was followed")
	case len(s.windows) == 0 && samples < wanted/4:
		doubts.add("only %d of the readings that were followed gave a result", samples)
	case samples < min(wanted/4, enoughWindows/2):
		doubts.add("only %d of the windows and readings that were followed gave a result", samples)
	}
	if s.span.cycle > s.span.length {
		doubts.add("a source's pace repeats after %.4g s, of which only %.4g s were followed", s.span.cycle/1000, s.span.length/1000)
	}
	if s.span.traced > 1.5*s.span.lap {
		doubts.add("the links' traces are long, and were replayed at %.1f times their speed", s.span.traced/s.span.lap)
	}
	return doubts
}

// fullest returns the device that uses the largest share of its cap, and that share.
func (g *graph) fullest(cores []float64) (device int, use float64) {
	uses := slicex.Times(len(cores), func(u int) float64 { return cores[u] / g.Fleet.Devices[u].Cap() })
	return slices.Index(uses, slices.Max(uses)), slices.Max(uses)
}

func (g *graph) linkName(p pair) string {
	return fmt.Sprintf("the link from %s to %s", g.Fleet.Devices[p.from].Name, g.Fleet.Devices[p.to].Name)
}
