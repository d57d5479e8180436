package flow

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

const (
	// settling is the share of readings, at the start, that meet queues still empty and do not count.
	settling = 0.05
	// Each flow is followed for this share of the readings asked for, however rare it is.
	flowShare = 0.1
	// A queue is followed for this many of its relaxation times, for each reading asked for.
	// The standard error of its mean over n of them is about 1/√n.
	relaxations = 0.05
	// Windows give few samples for their tuples. They are followed for
	// windowTuples times the readings asked for, or until there are enoughWindows.
	windowTuples, enoughWindows = 15, 30
	// enoughBursts is the number of bursts that shows how they vary by chance.
	enoughBursts = 10
	// Each sensor is followed for steadyBatches, or for collidingBatches if batches can meet by chance.
	steadyBatches, collidingBatches = 20, 200
	// phases is how many bursts or windows are followed beside a trace, each in another part of it.
	phases = 100
	// mostStretch is the share by which a trace may be sped up, so that they meet it in different phases.
	mostStretch = 0.1
	// skew is an irrational share by which a clock is slowed, so that no round period stays in phase with it.
	skew = math.Sqrt2 / 1000
)

// A span is the time for which the sensors send.
type span struct {
	length  float64
	settled float64 // from when readings count
	cycle   float64 // the longest time after which a source's pace repeats
	// Links replay the time traced of their traces, once in each lap from settled on.
	traced, lap float64
	windowScale float64 // factor on the times at which windows end
}

// A pace sums up how a job's sensors send.
type pace struct {
	resultRate float64 // of the readings that give a result
	longestGap float64 // between two batches of one sensor
	batches    float64 // to follow of each sensor
	bursts     float64 // the time that enoughBursts of every source take, or zero
	cycle      float64 // as in span
}

func (g *graph) pace() pace {
	p, chances := pace{batches: steadyBatches}, g.Job.ResultChances()
	for _, s := range g.sensors {
		source := g.operators[s.source]
		p.resultRate += s.rate * chances[source.Name]
		p.longestGap = max(p.longestGap, float64(source.Batch)/s.rate)
		p.cycle = max(p.cycle, cycle(source.Feed))
		if source.Batch > 1 && len(g.sensors) > 1 || source.Feed.Arrivals == model.PoissonArrivals {
			p.batches = collidingBatches
		}
		if source.Feed.Arrivals == model.BurstArrivals {
			p.bursts = max(p.bursts, enoughBursts*cycle(source.Feed))
		}
	}
	return p
}

// longestWindow returns the length of the longest timed window, or zero.
func (g *graph) longestWindow() float64 {
	return slicex.Max(g.windows, func(w window) float64 { return model.Millis(w.length) })
}

// wantedTime returns the time that gives that many results, enough of each flow and
// enough batches and bursts of each sensor, and in which the queues even out.
func (b *budget) wantedTime(results float64, p pace, expected Outcome) float64 {
	wanted := results / min(p.resultRate, 1)
	if longest := b.longestWindow(); longest > 0 {
		wanted = results / min(p.resultRate+b.Job.WindowRate()/1000, 1)
		wanted = max(2*longest, min(wanted, max(enoughWindows*longest, windowTuples*results/b.tuples())))
	}
	for _, f := range expected.Flows {
		if f.Readings > 0 {
			wanted = max(wanted, flowShare*results*1000/f.Readings)
		}
	}
	return max(wanted, p.batches*p.longestGap, p.bursts, relaxations*results*expected.Relaxation)
}

// newSpan rounds the wanted time to whole cycles of the links' traces and of the sources' paces, and
// adds time to settle. The time in which readings count is no longer than most.
func (b *budget) newSpan(results int, expected Outcome, most float64) span {
	p := b.pace()
	sp := span{traced: b.traced(), cycle: p.cycle, windowScale: 1}
	beat := cmp.Or(p.bursts/enoughBursts, b.longestWindow()) // the longest period of bursts, or else of windows
	counted := min(b.wantedTime(float64(results), p, expected), most)
	if sp.traced > 0 {
		counted = whole(max(counted, min(phases*beat, most)), sp.traced*(1+skew), most)
	}
	sp.length = counted / (1 - settling)
	sp.settled = settling * sp.length
	if sp.cycle > 0 {
		sp.settled = sp.cycle * math.Floor(sp.settled/sp.cycle)
		counted = whole(counted, sp.cycle, most)
		sp.length = sp.settled + counted
	}
	if p.bursts == 0 { // windows meet the sensors in every phase, but bursts keep to the windows' clock
		sp.windowScale += max(skew, min(p.longestGap/sp.length, 1/p.batches))
	}
	if sp.traced > 0 {
		sp.lap = counted / laps(counted, sp.traced, beat*sp.windowScale)
	}
	return sp
}

// laps returns how often a trace is replayed in the counted time. It looks for a number that shares no factor with the
// number of beats, which are bursts or windows, because then no two of them meet the trace in the same phase.
func laps(counted, traced, beat float64) float64 {
	natural := max(1, math.Round(counted/traced))
	if beat == 0 {
		return natural
	}
	beats := int64(math.Round(counted / beat))
	for more := 0.0; more <= mostStretch*natural; more++ {
		if model.GCD(int64(natural+more), beats) == 1 {
			return natural + more
		}
	}
	return natural
}

// whole rounds a time up to whole periods, or down if the result would exceed most. If not even one period fits, it returns most.
func whole(time, period, most float64) float64 {
	if period > most {
		return most
	}
	return period * min(math.Ceil(time/period), math.Floor(most/period))
}

// traced returns the time that is replayed of the traces of the links in use, or zero if none has a trace.
func (b *budget) traced() (longest float64) {
	for p := range b.used {
		if trace := b.Fleet.Links[p.from][p.to].Trace; trace != nil {
			longest = max(longest, model.Millis(cmp.Or(b.Duration, trace.Period)))
		}
	}
	return longest
}

// inTrace returns the time in the links' traces for a reading that was due at a time. A reading stays in the lap that it began in.
func (sp span) inTrace(now, due float64) float64 {
	start := sp.settled + sp.lap*max(0, math.Floor((due-sp.settled)/sp.lap))
	return (now - start) * sp.traced / sp.lap
}

// A prediction's effort is counted in steps, which are events or work of a like size.
const (
	// mostTuples bounds the tuples that a simulation plans to follow, as a multiple of the readings asked for.
	mostTuples = 250
	// tupleSteps is what a tuple counts for beyond its events, as it also takes memory.
	tupleSteps = 8
	// largestBatch is the most tuples that one batch of readings may become. A batch is followed whole or not at all.
	largestBatch = 2e6
	// longestBatch is the most work that it may take, in hours. Every period of a busy device is an event.
	longestBatch = 5
	// longestSpan is about 30 years, in ms. Beyond it the clock would be too coarse.
	longestSpan = 1e12
	// stepsAllowed ends a simulation that takes far more than was planned.
	stepsAllowed = 20 * largestBatch
)

// ErrTooLarge says that a job has more tuples at once than a prediction can follow.
var ErrTooLarge = errors.New("the job is too large to predict")

// simulate follows the job for a span that gives that many results, as far as the effort allows. If the steps run out,
// as with hundreds of threads at once on a device, it tries again with half of the time that it reached.
func (b *budget) simulate(expected Outcome, results int) (*simulation, error) {
	if err := b.checkBatches(); err != nil {
		return nil, err
	}
	most := min(mostTuples*float64(results)/b.tuples(), longestSpan)
	for range 2 {
		s := newSimulation(b, expected.Cores)
		s.span = b.newSpan(results, expected, most)
		s.stepsLeft = max(stepsAllowed, 5*tupleSteps*mostTuples*results)
		s.run()
		if s.stepsLeft >= 0 {
			return s, nil
		}
		most = min(s.now, most) / 2
	}
	return nil, fmt.Errorf("%w: its readings take too many steps to follow; lower the largest batch, selectivity or work", ErrTooLarge)
}

// tuples returns the rate of all tuples that the job handles. A quota period in which
// a device computes takes time to simulate too, and counts as half a tuple.
func (b *budget) tuples() (rate float64) {
	rate = floats.Sum(b.acks)
	for _, op := range b.operators {
		rate += op.in.rate * (1 + op.trips())
		if len(op.children) == 0 {
			rate += op.out.rate
		}
	}
	for _, w := range b.windows {
		b.eachTick(w, func(int, bool, int, int) { rate += 1 / model.Millis(w.length) })
	}
	for u, d := range b.Fleet.Devices {
		rate += min(1, b.work[u]/min(1, d.Cap())) / model.Millis(model.CapPeriod(u)) / 2
	}
	return rate
}

// checkBatches refuses a job in which a single batch takes too long to follow.
func (g *graph) checkBatches() error {
	// What one tuple into each operator leads to, with itself.
	tuples, work := make([]float64, len(g.operators)), make([]float64, len(g.operators))
	for i, op := range slices.Backward(g.operators) {
		tuples[i], work[i] = 1+op.tracking.Acks+op.trips(), op.Work.Hours()
		if len(op.children) == 0 {
			tuples[i] += op.Selectivity
		}
		for n, child := range op.children {
			tuples[i] += op.Selectivity * op.takes[n] * tuples[child]
			work[i] += op.Selectivity * op.takes[n] * work[child]
		}
		switch {
		case !op.IsSource():
		case tuples[i]*op.burst > largestBatch:
			return fmt.Errorf("%w: one batch of %s becomes %.0f tuples, and at most %.0f can be followed; "+
				"lower its batch, or the selectivities after it", ErrTooLarge, op.Name, tuples[i]*op.burst, largestBatch)
		case work[i]*op.burst > longestBatch:
			return fmt.Errorf("%w: one batch of %s takes %.1f hours of work, and at most %d can be followed; "+
				"lower its batch, or the work after it", ErrTooLarge, op.Name, work[i]*op.burst, longestBatch)
		}
	}
	return nil
}

// spend counts steps, and reports whether the simulation may go on.
func (s *simulation) spend(steps int) bool {
	s.stepsLeft -= steps
	return s.stepsLeft >= 0
}

// slowing is the largest share by which a sensor's clock is slowed, so that one simulation sees the phases of many trials.
const slowing = 0.004

// A schedule is a sensor and its position in its feed.
type schedule struct {
	sensor
	op    *operator // its source
	gap   float64   // the mean time between its batches, or between the rows of a recording
	drift model.Drift
	clock float64 // when the next batch is due, before it drifts or a burst packs it
	fed   int     // readings
	turn  int     // of its first reading among its spouts
	row   int     // of a recording, over all devices
}

// cycle returns the time after which a feed's pace repeats, or zero if the pace has no cycle.
func cycle(f model.Feed) float64 {
	switch f.Arrivals {
	case model.BurstArrivals:
		return model.Millis(f.Burst.Every)
	case model.RecordedArrivals:
		return model.Millis(slicex.Sum(f.Trace.Gaps, func(gap time.Duration) time.Duration { return gap }))
	}
	return 0
}

// startSensors schedules each sensor's first batch.
func (s *simulation) startSensors() {
	drifts := s.Job.Drifts(s.Fleet)
	var place float64 // of its clock among all, from 0 to below 1
	for i, sensor := range s.sensors {
		source, sch := s.operators[sensor.source], &s.schedules[i]
		sch.sensor, sch.op = sensor, source
		if s.Counted { // Sensors that share spouts are not all at the same one.
			sch.turn = i
		}
		first := i == 0 || s.sensors[i-1].source != sensor.source
		if first || !source.Feed.InStep() {
			place = float64(i) / float64(len(s.sensors))
		}
		sch.drift = drifts[source.Name][s.Fleet.Devices[sensor.device].Name]
		sch.gap = float64(source.Batch) / sensor.rate
		if source.Feed.InStep() {
			sch.gap = 1000 / source.Rate
		}
		if source.Feed.Arrivals != model.PoissonArrivals {
			sch.gap *= 1 + slowing*math.Sqrt(place) // the root keeps any three clocks out of step
		}
		switch {
		case source.Feed.InStep():
			sch.replay(s.span.length)
		case first: // every source is seen, however seldom it sends
			sch.clock = min(sch.gap, s.span.length) * s.dataRandom.Float64()
		default:
			sch.clock = sch.gap * s.dataRandom.Float64()
		}
		s.awaitBatch(i)
	}
}

// feed sends a sensor's batch, and schedules the next.
func (s *simulation) feed(i int) {
	sch := &s.schedules[i]
	if !s.spend(sch.op.Batch * tupleSteps) {
		return
	}
	for range sch.op.Batch {
		spout := int32(s.first[sch.source] + sch.spouts[(sch.turn+sch.fed)%len(sch.spouts)])
		s.readings = append(s.readings, reading{due: s.now, size: sch.op.size, sensor: int32(i), key: int32(sch.fed % sch.keys)})
		sch.fed++
		first := s.devices[sch.device].sensing
		if sch.op.Own {
			first = spout
		}
		s.push(&s.threads[first], tuple{reading: int32(len(s.readings) - 1), to: spout})
	}
	switch {
	case sch.op.Feed.Arrivals == model.PoissonArrivals:
		sch.clock += sch.gap * s.dataRandom.ExpFloat64()
	case sch.op.Feed.InStep():
		sch.replay(s.span.length)
	default:
		sch.clock += sch.gap
	}
	s.awaitBatch(i)
}

func (s *simulation) awaitBatch(i int) {
	sch, feed := &s.schedules[i], &s.schedules[i].op.Feed
	if sch.clock >= s.span.length {
		return
	}
	at := sch.clock + sch.gap*sch.drift.At(sch.clock/sch.gap)
	if feed.Arrivals == model.BurstArrivals {
		every := model.Millis(feed.Burst.Every)
		start := every * math.Floor(at/every)
		at = max(s.now, start+(at-start)*model.Millis(feed.Burst.Lasts)/every)
	}
	s.events.add(event{at: at, kind: due, who: int32(i)})
}

// replay moves a sensor on to the last row of its next batch. Multiples of the
// golden ratio deal the rows evenly, whatever the shares.
func (sch *schedule) replay(end float64) {
	gaps := sch.op.Feed.Trace.Gaps
	for rows := 0; rows < sch.op.Batch && sch.clock < end; sch.row++ {
		if sch.op.Feed.Arrivals == model.RecordedArrivals {
			sch.clock += model.Millis(gaps[sch.row%len(gaps)])
		} else {
			sch.clock += sch.gap
		}
		if turns := float64(sch.row) * math.Phi; sch.rows.holds(turns - math.Floor(turns)) {
			rows++
		}
	}
}
