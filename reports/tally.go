package reports

import (
	"fmt"

	"fogstorm/planner/model"
)

// A tally is what one pass over a trial's samples finds. Its size does not grow with their number.
type tally struct {
	all   scopeTally
	flows []scopeTally // in the order of the run's

	kinds   map[kind]int   // readings
	sensors map[sensor]int // readings
	timers  map[string]int // results of what a bolt emitted of its own accord, by bolt
	batches Distribution   // how long after a batch was due its last result left

	unread error // why some samples are left out
}

// A kind is what the checks made of a reading, and what was wrong with it.
type kind struct {
	checked, lost bool
	found         model.Finding
	injected      model.Fault
}

type sensor struct{ source, device string }

func tallyOf(run *Run, t Trial) *tally {
	c := &tally{flows: make([]scopeTally, len(run.Flows)), kinds: map[kind]int{}, sensors: map[sensor]int{}, timers: map[string]int{}}
	scopes := make([]scope, len(run.Flows))
	for i, f := range run.Flows {
		scopes[i] = run.scopeOf(f)
	}
	batches, read := newBatcher(run.Operators, &c.batches), 0
	c.unread = t.Samples.read(func(s Sample) bool {
		read++
		c.all.add(run, t, s)
		for i, flow := range scopes {
			if seen, ok := flow.view(s); ok {
				c.flows[i].add(run, t, seen)
			}
		}
		if !s.Window {
			c.kinds[kind{s.Checked, s.Outcome == Lost, s.Found, s.Injected}]++
			c.sensors[sensor{s.Source, s.Device}]++
		} else if s.Source != "" && s.Outcome == Done {
			c.timers[s.Source]++
		}
		if ms, ok := t.latency(s); ok {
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

// count returns how many readings are of such a kind.
func (c *tally) count(match func(kind) bool) (n int) {
	for k, readings := range c.kinds {
		if match(k) {
			n += readings
		}
	}
	return n
}

// A scopeTally is of the samples of one flow, or of all.
type scopeTally struct {
	readings, lost       int // the ends of windows are no readings
	results              int // readings and windows that have one
	windows, lostWindows int
	latencies            Distribution
	early, late          Distribution // of the first third of the time after any events, and the last
}

func (c *scopeTally) add(run *Run, t Trial, s Sample) {
	if !s.Window {
		c.readings++
	}
	switch {
	case s.Outcome == Done && s.Window:
		c.results++
		c.windows++
	case s.Outcome == Done:
		c.results++
	case s.Outcome == Lost && s.Window:
		c.lostWindows++
	case s.Outcome == Lost:
		c.lost++
	}
	ms, ok := t.latency(s)
	if !ok {
		return
	}
	c.latencies.Add(ms)
	from := run.lastEvent()
	switch third := 3 * (s.Due.Since(t.Start).Seconds() - from) / (run.Duration - from); {
	case third < 0:
	case third < 1:
		c.early.Add(ms)
	case third >= 2:
		c.late.Add(ms)
	}
}

// latency returns the reading's latency in milliseconds, if it has one. Every
// reading of a trial that cannot keep up counts as infinitely late.
func (t Trial) latency(s Sample) (float64, bool) {
	switch {
	case s.Outcome == Filtered:
		return 0, false
	case s.Outcome == Lost || t.Status == Overloaded:
		return infinite, true
	}
	return model.Millis(s.End.Since(s.Due)), true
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

func newBatcher(operators []Operator, times *Distribution) batcher {
	b := batcher{map[string]int{}, map[sensor]batch{}, times}
	for _, o := range operators {
		b.sizes[o.Name] = o.Batch
	}
	return b
}

func (b batcher) add(s Sample, ms float64) {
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
