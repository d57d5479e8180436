package ledger

import (
	"cmp"
	"maps"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

// commitBatch amends the whole tree of a batch that Trident has committed, and leaves any other as it is.
// The result is a span of the master coordinator, and it stands for one at each sink that the batch's streams reach.
func (r *Round) commitBatch(t *tree) {
	if len(t.results) != 1 || r.Job.Operators[t.results[0].sink].Trident.Role != model.MasterCoordinator {
		return
	}
	master := r.operator(t.last.ID)
	t.followAcks()
	t.results = nil
	for _, f := range r.Job.Flows() {
		if f.Source == master {
			t.results = append(t.results, result{sink: r.Job.Index(f.Sink), Span: t.last.Span})
		}
	}
}

// followAcks makes the way to a batch's result lead through its bolts. The master coordinator goes on when all tuples of a round
// are acked, and its span then names its own earlier one as the parent. That is replaced by the span of the round that ended last.
func (t *tree) followAcks() {
	master := t.last.ID.Task()
	byEnd := slices.SortedFunc(maps.Values(t.spans), func(a, b wire.Span) int {
		return cmp.Or(cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.ID, b.ID))
	})
	rounds := map[wire.SpanID]wire.SpanID{} // for a bolt's span, that of the master from which it stems
	var roundOf func(id wire.SpanID) wire.SpanID
	roundOf = func(id wire.SpanID) wire.SpanID {
		if id.Task() == master || id == 0 {
			return id
		}
		if _, known := rounds[id]; !known {
			rounds[id] = roundOf(t.spans[id].Parent)
		}
		return rounds[id]
	}
	last := map[wire.SpanID]wire.Span{} // of each round
	for _, span := range byEnd {
		if span.ID.Task() != master {
			last[roundOf(span.ID)] = span
		}
	}
	for _, span := range byEnd {
		if acked, found := last[span.Parent]; found && span.ID.Task() == master {
			span.Parent = acked.ID
			span.Sent = min(acked.Ended, span.Arrived)
			t.spans[span.ID] = span
		}
	}
	t.last.Span = t.spans[t.last.ID]
}
