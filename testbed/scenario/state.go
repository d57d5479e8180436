package scenario

import (
	"slices"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// withKnownState returns the components with what their entries say in keeps_state, in place of the guess from their fields.
func withKnownState(components []workloads.Component, amendments map[string]section) []workloads.Component {
	components = slices.Clone(components)
	for i, c := range components {
		switch keeps, given := onOff.from(amendments[c.Name], "keeps_state"); {
		case !given || !workloads.IsGuess(c.State):
		case keeps:
			components[i].State = workloads.ChangingState
		default:
			components[i].State = ""
		}
	}
	return components
}

// guessesState reports whether a jar's bolt has a sign of state, whatever keeps_state says.
// A bolt that empties its batch on each tick may look unchanged to profile, and hold tuples all the same.
func (t *Topology) guessesState(name string) bool {
	return slices.ContainsFunc(t.Submission.Components, func(c workloads.Component) bool { return c.Name == name && c.State != "" })
}

// These are why a bolt stays whole if profile has found it to keep state, and if only a guess says so.
const (
	knownState   = "its one instance keeps state"
	guessedState = "its one instance may keep state"
)

// statefulSingle says why a bolt's one instance may need to see every tuple, or returns "". A stand-in has no state.
func statefulSingle(c workloads.Component, o model.Operator) string {
	switch {
	case !o.Own || c.State == "" || c.Parallelism > 1 || byFields(c):
		return ""
	case c.State == workloads.ChangingState:
		return knownState
	case workloads.IsGuess(c.State): // The field that it names may well be a setting.
		return guessedState
	}
	return guessedState + " (" + c.State + ")"
}

// DeniesState reports whether a bolt's entry has keeps_state: false.
func (s *Scenario) DeniesState(name string) bool {
	keeps := s.extras[name].keepsState
	return keeps != nil && !*keeps
}
