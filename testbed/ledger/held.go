package ledger

import (
	"fogstorm/testbed/wire"
)

// A member is a tuple that a bolt held, and that has gone into one of the bolt's outputs.
type member struct {
	of   *entry
	span wire.SpanID // in which the bolt took it
}

// takeHolds enters what has become of some held tuples. An output that they join is a reading of its own, but no sample.
func (l *Ledger) takeHolds(n wire.Note) {
	if l.round.Warming {
		return
	}
	var output *entry
	if n.Reading.IsOwn() {
		output = l.entry(n.Reading)
	}
	if output != nil {
		output.isOutput = true
	}
	for held := range n.Holds() {
		if !l.concerns(held.Reading) {
			continue
		}
		e := l.entry(held.Reading)
		if e == nil {
			continue
		}
		l.plant(e, held.Reading)
		if held.Joins {
			e.tree.owe(held.Span, 1) // If the output has been given up, the reading is thus lost.
		}
		if held.Joins && output != nil {
			output.members = append(output.members, member{e, held.Span})
		}
		if held.Failed {
			e.tree.failed = append(e.tree.failed, held.Span.Task())
		}
		if held.Released {
			e.tree.owe(held.Span, -1)
		}
		l.endIfWhole(e)
	}
}

// passOn gives the results of an output, all of whose tuples have been handled, to the readings in it.
func (l *Ledger) passOn(output *tree, members []member) {
	for _, m := range members {
		if m.of.ended {
			continue
		}
		m.of.tree.adopt(output, m.span)
		l.endIfWhole(m.of)
	}
}
