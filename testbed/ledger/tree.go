package ledger

import (
	"slices"
	"time"

	"fogstorm/testbed/wire"
)

// A tree holds the spans of one reading seen so far.
type tree struct {
	spans map[wire.SpanID]wire.Span // all but deliveries, which have no id
	// owed is, for each span, the children that it sent less those seen; the
	// sensor, as span zero, sent one, or a copy of a tick to each spout. Entries of zero are removed.
	owed map[wire.SpanID]int
	due  time.Duration // of the reading
	last result        // the last result or, while there is none, the last span

	results []result // the last at each sink; of a window's end, all
	work    []work   // one for each task
	failed  []int    // the tasks that failed one of its tuples
}

// A result is a span with which a tuple left the job.
type result struct {
	sink int // position among the job's operators
	wire.Span
	through *detour // nil unless a bolt held the tuple on the way, so that the span is another reading's
}

// A detour is the part of the way to a result that a reading went within the output of a bolt.
type detour struct {
	holder wire.SpanID // in which the bolt took the tuple
	output *tree
	result result
}

// A work is how long a reading's tuples have kept a task's thread busy.
type work struct {
	task int
	busy time.Duration
}

// add takes a span, the sink whose result it is or else -1, and how long it kept its thread busy.
func (t *tree) add(s wire.Span, sink int, busy time.Duration) {
	t.owe(s.Parent, -1)
	if s.Flags&wire.Failed != 0 {
		t.failed = append(t.failed, s.ID.Task())
	}
	if s.ID != 0 {
		t.spans[s.ID] = s
		t.owe(s.ID, int(s.Children))
		t.addWork(s.ID.Task(), busy)
	}
	if s.Parent == 0 {
		t.due = s.Sent
	}
	if sink >= 0 {
		t.addResult(result{sink: sink, Span: s})
	}
	t.noteLast(result{sink: sink, Span: s})
}

func (t *tree) noteLast(r result) {
	isResult, hasResult := r.Flags&wire.Result != 0, t.last.Flags&wire.Result != 0
	if isResult && !hasResult || isResult == hasResult && r.Ended > t.last.Ended {
		t.last = r
	}
}

// adopt takes the results of an output that is whole, for the tuple that went into it from a span.
func (t *tree) adopt(output *tree, holder wire.SpanID) {
	t.owe(holder, -1)
	t.failed = append(t.failed, output.failed...)
	for _, r := range output.results {
		adopted := result{r.sink, r.Span, &detour{holder, output, r}}
		t.addResult(adopted)
		t.noteLast(adopted)
	}
}

func (t *tree) addWork(task int, busy time.Duration) {
	if i := slices.IndexFunc(t.work, func(w work) bool { return w.task == task }); i >= 0 {
		t.work[i].busy += busy
	} else {
		t.work = append(t.work, work{task, busy})
	}
}

func (t *tree) addResult(r result) {
	i, found := slices.BinarySearchFunc(t.results, r, func(a, b result) int { return a.sink - b.sink })
	if !found || r.Reading.IsTick() {
		t.results = slices.Insert(t.results, i, r)
	} else if r.Ended > t.results[i].Ended {
		t.results[i] = r
	}
}

func (t *tree) owe(id wire.SpanID, children int) {
	t.owed[id] += children
	if t.owed[id] == 0 {
		delete(t.owed, id)
	}
}

// unfinished returns the operators that lack a span, or that sent a tuple whose span is missing. The sensor is "".
func (t *tree) unfinished(r *Round) (operators []string) {
	for id := range t.owed {
		operators = append(operators, r.operator(id))
	}
	return operators
}

// window returns the position of the timed aggregate that emitted a result at a window's end, or zero.
func (t *tree) window(r *Round, span wire.Span) int {
	for seen := span.Reading.IsTick(); seen; span, seen = t.spans[span.Parent] {
		if i := r.Job.Index(r.operator(span.ID)); i > 0 && r.Job.Operators[i].Timed() {
			return i
		}
	}
	return 0
}

// A step is one hop of the way to a result.
type step struct {
	from, to                    wire.SpanID
	link, queue, operator, held time.Duration
	closed                      time.Duration // when the output began that the tuple was held for, or zero
}

// walk visits the steps that led to a result, the last first.
func (t *tree) walk(r result, visit func(step)) { visit(t.walkBack(r, visit)) }

// walkBack is walk, but it returns the step of the reading's first span instead of visiting it.
func (t *tree) walkBack(r result, visit func(step)) step {
	span, at := r.Span, stepOf(r.Span, r.Ended)
	if way := r.through; way != nil { // The output's first span is more work of the bolt that held the tuple.
		output := way.output.walkBack(way.result, visit)
		span = t.spans[way.holder]
		left := min(span.Ended, way.output.due)
		at = stepOf(span, left)
		at.closed = way.output.due
		at.held = at.closed - left
		at.operator += output.link + output.queue + output.operator
	}
	for span.Parent != 0 {
		visit(at)
		left := span.Sent
		span = t.spans[span.Parent]
		at = stepOf(span, left)
	}
	return at
}

// stepOf returns the step into a span, up to the time at which it sent what came next.
func stepOf(s wire.Span, left time.Duration) step {
	return step{from: s.Parent, to: s.ID, link: s.Arrived - s.Sent, queue: s.Started - s.Arrived, operator: left - s.Started}
}
