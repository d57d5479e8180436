package profile

import (
	"slices"
	"strings"

	"fogstorm/workloads"
)

// A stateNote is what the Java class StateWatch has found in a bolt's fields since the bolt was prepared.
type stateNote struct {
	Changed []string `json:"changed"`
	Unread  []string `json:"unread"` // fields that lead to something that cannot be looked into, such as a socket
}

// merged returns what either note has. The other may be nil.
func (n *stateNote) merged(other *stateNote) *stateNote {
	if other == nil {
		return n
	}
	return &stateNote{union(n.Changed, other.Changed), union(n.Unread, other.Unread)}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// state judges whether a bolt keeps state, given the sign that its class has. One change proves that it does.
// It is found to keep none only if all of its fields could be read, and none changed over enough tuples.
func (o *Operator) state(sign string, sum *tally) {
	switch seen := sum.state; {
	case !workloads.IsGuess(sign): // Its kind of bolt settles the question.
	case seen == nil:
	case len(seen.Changed) > 0:
		o.KeepsState = new(true)
		o.Changed = seen.Changed
	case len(seen.Unread) > 0:
		o.doubt("it may keep state in %s, which cannot be looked into; if it keeps none, give it keeps_state: false",
			strings.Join(seen.Unread, ", "))
	case o.Tuples >= fewTuples:
		o.KeepsState = new(false)
	}
}
