package analysis

import (
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// A tally is what one pass over a trial's samples finds. Its size does not grow with their number.
type tally struct {
	all   scopeTally
	flows []scopeTally // in the order of the run's flows

	kinds   map[readingKind]int // readings
	sensors map[sensor]int      // readings
	timers  map[string]int      // results of what a bolt emitted of its own accord, by bolt
	batches Distribution        // how long after a batch was due its last result left

	unread error // why some samples are left out
}

// A readingKind is what the checks made of a reading, and what was wrong with it.
type readingKind struct {
	checked, lost bool
	found         model.Finding
	injected      model.Fault
}

type sensor struct{ source, device string }

func tallyOf(run *record.Run, t record.Trial) *tally {
	c := &tally{kinds: map[readingKind]int{}, sensors: map[sensor]int{}, timers: map[string]int{}}
	c.flows = make([]scopeTally, len(run.Flows))
	scopes := lists.Map(run.Flows, func(f record.JobFlow) scope { return scopeOf(run, f) })
	batches := newBatcher(run.Operators, &c.batches)
	read := 0
	c.unread = t.Samples.Read(func(s record.Sample) bool {
		read++
		c.all.add(run, t, s)
		for i, flow := range scopes {
			if seen, ok := flow.view(s); ok {
				c.flows[i].add(run, t, seen)
			}
		}
		if !s.Window {
			c.kinds[readingKind{s.Checked, s.Outcome == record.Lost, s.Found, s.Injected}]++
			c.sensors[sensor{s.Source, s.Device}]++
		} else if s.Source != "" && s.Outcome == record.Done {
			c.timers[s.Source]++
		}
		if ms, ok := latency(t, s); ok {
			batches.add(s, ms)
		}
		return true
	})
	batches.finish()
	if c.unread == nil && read != t.Samples.Len() {
		c.unread = fmt.Errorf("%d of %d are left", read, t.Samples.Len())
	}
	return c
}

// of returns the counts of one of the run's flows, or else those of all readings.
func (c *tally) of(run *record.Run, flow record.Flow) *scopeTally {
	if i := slices.IndexFunc(run.Flows, func(f record.JobFlow) bool { return f.Flow == flow }); i >= 0 {
		return &c.flows[i]
	}
	return &c.all
}

// count returns how many readings are of a kind that matches.
func (c *tally) count(match func(readingKind) bool) (n int) {
	for k, readings := range c.kinds {
		if match(k) {
			n += readings
		}
	}
	return n
}

// A scopeTally counts the samples of one flow, or of all flows.
type scopeTally struct {
	readings, lost       int // the ends of windows are not readings
	results              int // readings and windows that have a result
	windows, lostWindows int
	latencies            Distribution
	early, late          Distribution // of the first and the last third of the time after any events
}

func (c *scopeTally) add(run *record.Run, t record.Trial, s record.Sample) {
	if !s.Window {
		c.readings++
	}
	switch {
	case s.Outcome == record.Done && s.Window:
		c.results++
		c.windows++
	case s.Outcome == record.Done:
		c.results++
	case s.Outcome == record.Lost && s.Window:
		c.lostWindows++
	case s.Outcome == record.Lost:
		c.lost++
	}
	ms, ok := latency(t, s)
	if !ok {
		return
	}
	c.latencies.Add(ms)
	lastEvent := lists.Max(run.Events, func(e record.Event) float64 { return e.After })
	switch third := 3 * (s.Due.Since(t.Start).Seconds() - lastEvent) / (run.Duration - lastEvent); {
	case third < 0:
	case third < 1:
		c.early.Add(ms)
	case third >= 2:
		c.late.Add(ms)
	}
}

// latency returns a sample's latency in ms, if it has one. Every reading of a trial that cannot keep up counts as infinitely late.
func latency(t record.Trial, s record.Sample) (ms float64, ok bool) {
	if t.Status == record.Overloaded {
		return infinite, s.Outcome != record.Filtered
	}
	return measuredLatency(s), s.Outcome != record.Filtered
}

// measuredLatency is in ms. It is infinite for a lost sample, and NaN for a filtered one.
func measuredLatency(s record.Sample) float64 {
	switch s.Outcome {
	case record.Lost:
		return infinite
	case record.Filtered:
		return math.NaN()
	}
	return model.Millis(s.End.Since(s.Due))
}

// A batcher finds the slowest reading of each batch, for the sources that send batches.
type batcher struct {
	sizes map[string]int // by source
	open  map[sensor]batch
	times *Distribution
}

type batch struct {
	number int
	ms     float64
}

func newBatcher(operators []record.Operator, times *Distribution) batcher {
	b := batcher{map[string]int{}, map[sensor]batch{}, times}
	for _, o := range operators {
		b.sizes[o.Name] = o.Batch
	}
	return b
}

func (b batcher) add(s record.Sample, ms float64) {
	size := b.sizes[s.Source]
	if size <= 1 {
		return
	}
	from, next := sensor{s.Source, s.Device}, batch{s.N / size, ms}
	if last, open := b.open[from]; open && last.number == next.number {
		next.ms = max(ms, last.ms)
	} else if open {
		b.times.Add(last.ms)
	}
	b.open[from] = next
}

func (b batcher) finish() {
	for _, last := range b.open {
		b.times.Add(last.ms)
	}
}

// A scope is some of a run's samples, with their results at some of its sinks. The zero scope is all.
type scope struct {
	origins map[string]bool // the operators in which samples arise; "" is for the ends of timed windows
	sinks   map[int]bool    // by position
	windows map[int]bool    // the timed aggregates on its way, by position
}

// scopeOf returns the samples of some flows. The end of a timed window, and what a bolt
// emits of its own accord, count for every source that feeds that operator.
func scopeOf(run *record.Run, flows ...record.JobFlow) scope {
	s := scope{map[string]bool{}, map[int]bool{}, map[int]bool{}}
	for _, f := range flows {
		reached, leads := downstream(run.Operators, f.Source), upstream(run.Operators, f.Sink)
		for i, o := range run.Operators {
			if reached[o.Name] && leads[o.Name] {
				s.origins[o.Name] = true
				s.origins[""] = s.origins[""] || o.Window > 0
				s.windows[i] = o.Window > 0
			}
			s.sinks[i] = s.sinks[i] || o.Name == f.Sink
		}
	}
	return s
}

// downstream returns an operator and those that its tuples can reach. Each operator must come after its inputs.
func downstream(operators []record.Operator, name string) map[string]bool {
	reached := map[string]bool{name: true}
	for _, o := range operators {
		reached[o.Name] = reached[o.Name] || slices.ContainsFunc(o.Inputs, func(from string) bool { return reached[from] })
	}
	return reached
}

// upstream returns an operator and those whose tuples can reach it.
func upstream(operators []record.Operator, name string) map[string]bool {
	leads := map[string]bool{name: true}
	for _, o := range slices.Backward(operators) {
		for _, from := range o.Inputs {
			leads[from] = leads[from] || leads[o.Name]
		}
	}
	return leads
}

// view returns a sample as if the job had only the scope's sinks, or false if the sample is not of the scope.
func (sc scope) view(s record.Sample) (record.Sample, bool) {
	if sc.origins != nil && !sc.origins[s.Source] {
		return s, false
	}
	if sc.sinks == nil || s.Sinks == nil {
		return s, true
	}
	s.Outcome = record.Filtered
	s.End = s.Due
	for _, at := range s.Sinks {
		switch {
		case !sc.sinks[at.Sink], at.Window > 0 && !sc.windows[at.Window]:
		case at.Lost:
			s.Outcome = record.Lost
			return s, true
		default:
			s.Outcome = record.Done
			s.End.Clock = max(s.End.Clock, at.End)
		}
	}
	return s, true
}
