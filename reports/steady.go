package reports

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// ThreadLoad is the work that comes to an instance of an operator in the long run, from what each reading was seen to cost it.
type ThreadLoad struct {
	Operator string  `json:"operator"`
	Device   string  `json:"device"`
	Load     float64 `json:"load"`       // share of its one thread's time, at the sources' declared rates
	Error    float64 `json:"load_error"` // the standard error of that
	Variance float64 `json:"variance"`   // that the work which has arrived gains in a second, in s²
}

// relaxation returns the seconds in which the thread's queue forgets how it started. A queue near
// its limit moves like Brownian motion with a drift of Load - 1, whose time is 2σ² / (1 - Load)².
func (t ThreadLoad) relaxation() float64 {
	if t.Load >= 1 {
		return infinite
	}
	return 2 * t.Variance / ((1 - t.Load) * (1 - t.Load))
}

// Relaxations is how many of a queue's relaxation times a trial must last. Its empty start then lowers its mean wait by about 5% at most.
const Relaxations = 5

// The floor of some latencies is their 10th percentile. A backlog that grows raises it, and bursts and outliers do not.
const floorShare = 0.1

// A rise of the floor counts if Student's test over the repeats finds it at trendLevel, and it is over leastRise and over leastRiseShare of the floor.
const (
	trendLevel     = 0.01
	leastRise      = 0.5 // ms
	leastRiseShare = 0.02
)

// A want is why trials do not show the long run, and how long each would have to measure. The zero want is none.
type want struct {
	text    string
	seconds float64
}

// unsettled says why the placement's latencies may not be those of the long run.
func (r Result) unsettled(run *Run) want {
	cycles := want{text: r.coverage(run).missed}
	if cycles.text != "" {
		cycles.seconds = run.Timing.Cycles.Longest() / float64(run.Repeats)
	}
	if run.eventful() { // its trials are steady only after the last, and a longer one would not end that rise
		if rise := r.trend(run); rise.text != "" {
			return want{text: "after the last event " + rise.text}
		}
		return cycles
	}
	worst := cycles
	for _, w := range []want{r.slowQueue(run), r.trend(run)} {
		if w.seconds > worst.seconds {
			worst = w
		}
	}
	return worst
}

// slowQueue tells of the queue that takes longest to reach its steady length, if the trials are too short for it.
func (r Result) slowQueue(run *Run) (slowest want) {
	note := func(relaxation float64, text string) {
		if Relaxations*relaxation > run.Duration && 2*Relaxations*relaxation > slowest.seconds {
			slowest = want{fmt.Sprintf("%s takes some %s to reach its steady length", text, Span(relaxation)), 2 * Relaxations * relaxation}
		}
	}
	for _, t := range r.counted() {
		if t.Prediction != nil {
			note(t.Prediction.Relaxation, "a queue is predicted to be so near its limit that it")
		}
	}
	for _, t := range r.threads() {
		busy := fmt.Sprintf("%s on %s is %.1f%% busy", t.Operator, t.Device, 100*t.Load)
		if t.Load >= 1 {
			return want{busy + ", and chance may hide that it cannot keep up", 4 * run.Duration}
		}
		note(t.relaxation(), busy+", and its queue")
	}
	return slowest
}

// unseenWait returns, in ms, a check's percentile of the wait at a thread whose long queues are too rare for the trials to be sure
// to hold one, or zero. Near its limit the wait is exponential with the mean σ² / 2(1 - Load), and a long queue lasts a quarter of the relaxation time.
func (r Result) unseenWait(run *Run, c Check) (ms Figure) {
	measured := run.Duration * float64(len(r.counted()))
	for _, t := range r.threads() {
		onItsWay := c.scope.origins == nil || c.scope.origins[t.Operator]
		if onItsWay && t.Load < 1 && SpellsIn(c.Share(), 1000*t.relaxation()/4) > measured {
			ms = max(ms, Figure(-1000*math.Log(1-c.Share())*t.Variance/(2*(1-t.Load))))
		}
	}
	return ms
}

// threads returns the loads of a plan's threads as means over its trials, and those of draws as they are.
func (r Result) threads() (threads []ThreadLoad) {
	type place struct {
		operator, device string
		draw             int
	}
	var places []place
	seen := map[place][]ThreadLoad{}
	for _, t := range r.counted() {
		for _, thread := range t.Threads {
			at := place{thread.Operator, thread.Device, 0}
			if r.Drawn {
				at.draw = t.Repeat
			}
			if seen[at] == nil {
				places = append(places, at)
			}
			seen[at] = append(seen[at], thread)
		}
	}
	for _, at := range places {
		mean := ThreadLoad{Operator: at.operator, Device: at.device}
		for _, thread := range seen[at] {
			mean.Load += thread.Load / float64(len(seen[at]))
			mean.Variance += thread.Variance / float64(len(seen[at]))
		}
		threads = append(threads, mean)
	}
	return threads
}

// trend tells of a flow whose latency rose from the first third of the trials to the last.
func (r Result) trend(run *Run) want {
	for i := -1; i < len(run.Flows); i++ {
		var floors, rises []float64
		flow := Flow{}
		for _, t := range r.counted() {
			counts := &t.tally.all
			if i >= 0 {
				counts, flow = &t.tally.flows[i], run.Flows[i].Flow
			}
			early, late := counts.early.Quantile(floorShare), counts.late.Quantile(floorShare)
			if early.Finite() && late.Finite() {
				floors = append(floors, float64(early))
				rises = append(rises, float64(late-early))
			}
		}
		if rise := mean(rises); surelyPositive(rises) && rise > max(leastRise, leastRiseShare*mean(floors)) {
			return want{fmt.Sprintf("the latency of %v rose by about %s ms within each trial", flow, rise.millis()), 4 * run.Duration}
		}
	}
	return want{}
}

// surelyPositive is Student's one-sided test.
func surelyPositive(values []float64) bool {
	if len(values) < 2 {
		return false
	}
	n := float64(len(values))
	mean, variance := stat.MeanVariance(values, nil)
	return mean > distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-trendLevel)*math.Sqrt(variance/n)
}
