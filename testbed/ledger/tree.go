package ledger

import (
	"slices"
	"time"

	"fogstorm/testbed/wire"
)

// A tree holds the spans of one reading seen so far.
type tree struct {
	spans map[wire.SpanID]wire.Span // but deliveries, which have no id
	// owed is, for each span, the children that it sent less those seen; the
	// sensor, as span zero, sent one, or a copy of a tick to each spout. Entries of zero are removed.
	owed map[wire.SpanID]int
	last wire.Span // of the last result or, while there is none, the last span

	results []result // the last at each sink; of a window's end, all
	work    []work   // one for each task
	failed  []int    // the tasks that failed one of its tuples
}

// A result is a span with which one left the job.
type result struct {
	sink int // position among the job's operators
	wire.Span
}

// Work is how long a reading's tuples have kept a task's thread busy.
type work struct {
	task int
	busy time.Duration
}

func newTree(sent int) *tree {
	return &tree{spans: map[wire.SpanID]wire.Span{}, owed: map[wire.SpanID]int{0: sent}}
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
	if sink >= 0 {
		t.addResult(result{sink, s})
	}
	isResult, hasResult := s.Flags&wire.Result != 0, t.last.Flags&wire.Result != 0
	if isResult && !hasResult || isResult == hasResult && s.Ended > t.last.Ended {
		t.last = s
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

// whole reports whether every tuple that the reading caused has been handled.
func (t *tree) whole() bool { return len(t.owed) == 0 }

// unfinished returns the operators with a span that is missing, or that sent a tuple whose span is. The sensor is "".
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
