package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// A tree holds the spans of one reading seen so far.
type tree struct {
	spans map[wire.SpanID]wire.Span // all but deliveries, which have no id
	// owed is, for each span, the children that it sent less those seen; the
	// sensor, as span zero, sent one, or a copy of a tick to each spout. Entries of zero are removed.
	owed map[wire.SpanID]int
	last wire.Span // of the last result or, while there is none, the last span

	results []result // the last at each sink; of a window's end, all
	work    []work   // one for each task
	failed  []int    // the tasks that failed one of its tuples
}

// A result is a span with which a tuple left the job.
type result struct {
	sink int // position among the job's operators
	wire.Span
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

// The paths say where the time of readings with a result went.
type paths struct {
	round Round
	count float64
	sums  map[[2]string]*record.Hop
	worst map[record.Flow]record.SlowPath
}

// walk visits the spans that led to a result, the last first, each with the time until it sent what came next.
func walk(t *tree, span wire.Span, visit func(span wire.Span, inOperator time.Duration)) {
	for left := span.Ended; ; left, span = span.Sent, t.spans[span.Parent] {
		visit(span, left-span.Started)
		if span.Parent == 0 {
			return
		}
	}
}

// add splits a reading's latency over the hops that led to its last result, and notes a flow's slowest result so far.
func (p *paths) add(s record.Sample, t *tree) {
	p.count++
	walk(t, t.last, func(span wire.Span, inOperator time.Duration) {
		key := [2]string{p.round.operator(span.Parent), p.round.operator(span.ID)}
		if p.sums[key] == nil {
			p.sums[key] = &record.Hop{From: key[0], To: key[1]}
		}
		hop := p.sums[key]
		hop.Share++
		hop.Link += model.Millis(span.Arrived - span.Sent)
		hop.Queue += model.Millis(span.Started - span.Arrived)
		hop.Operator += model.Millis(inOperator)
	})
	for _, r := range t.results {
		flow := record.Flow{Source: s.Source, Sink: p.round.Job.Operators[r.sink].Name}
		if ms := model.Millis(r.Ended - s.Due.Clock); ms > p.worst[flow].Latency {
			p.worst[flow] = p.longestStay(record.SlowPath{Flow: flow, Latency: ms}, t, r.Span)
		}
	}
}

// longestStay fills in where a result spent most of its time.
func (p *paths) longestStay(path record.SlowPath, t *tree, result wire.Span) record.SlowPath {
	stay := func(spent time.Duration, place string) {
		if ms := model.Millis(spent); ms > path.Spent {
			path.Spent = ms
			path.Place = place
		}
	}
	walk(t, result, func(span wire.Span, inOperator time.Duration) {
		from := p.round.Instances[span.Parent.Task()].name("its sensor")
		to := p.round.Instances[span.ID.Task()].name("the device that takes results")
		stay(span.Arrived-span.Sent, fmt.Sprintf("on the way from %s to %s", from, to))
		stay(span.Started-span.Arrived, "in the queue of "+to)
		stay(inOperator, "in "+to)
	})
	return path
}

// hops returns where the mean latency went, in the order of the job.
func (p *paths) hops() []record.Hop {
	hops := []record.Hop{}
	for _, h := range p.sums {
		hops = append(hops, record.Hop{
			From: h.From, To: h.To, Share: h.Share / p.count, Link: h.Link / p.count, Queue: h.Queue / p.count, Operator: h.Operator / p.count,
		})
	}
	job := p.round.Job
	slices.SortFunc(hops, func(a, b record.Hop) int {
		// As unsigned, the -1 of a delivery sorts last.
		return cmp.Or(cmp.Compare(uint(job.Index(a.To)), uint(job.Index(b.To))), cmp.Compare(job.Index(a.From), job.Index(b.From)))
	})
	return hops
}

// slowest returns the slowest result of each origin and sink, the slowest of all first.
func (p *paths) slowest() []record.SlowPath {
	return slices.SortedFunc(maps.Values(p.worst), func(a, b record.SlowPath) int { return cmp.Compare(b.Latency, a.Latency) })
}
