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

// Paths say where the time of readings with a result went.
type paths struct {
	round Round
	count float64
	sums  map[[2]string]*record.Hop
	worst map[record.Flow]record.SlowPath
}

func newPaths(r Round) paths {
	return paths{round: r, sums: map[[2]string]*record.Hop{}, worst: map[record.Flow]record.SlowPath{}}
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
			path.Spent, path.Place = ms, place
		}
	}
	walk(t, result, func(span wire.Span, inOperator time.Duration) {
		from, to := p.round.Instances[span.Parent.Task()].name("its sensor"), p.round.Instances[span.ID.Task()].name("the device that takes results")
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
		hops = append(hops, record.Hop{From: h.From, To: h.To, Share: h.Share / p.count, Link: h.Link / p.count, Queue: h.Queue / p.count, Operator: h.Operator / p.count})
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
