package scenario

import (
	"fmt"
	"strings"

	"fogstorm/planner/model"
)

// A guess is a key of an operator that the scenario leaves out, and for which no default can be right.
type guess struct {
	operator, key string
	input         string // for takes
}

func (t *Topology) guessUnless(known bool, g guess) {
	if !known {
		t.guesses[g] = true
	}
}

// guessed reports whether a key was left to a guess. The resolved scenario leaves it out too, so it stays one.
func (s *Scenario) guessed(g guess) bool { return s.Topology != nil && s.Topology.guesses[g] }

// Guesses names the costs that nobody gave or measured, and that no code of the job's own
// settles in an emulation. Each is a phrase with its remedy after a semicolon.
func (s *Scenario) Guesses() (guesses []string) {
	if names := s.lacking("work", false); names != nil {
		guesses = append(guesses, fmt.Sprintf("no work is given for %s, and a stand-in without it costs nothing; "+
			"give each its CPU time a tuple under operators, as in {name: %s, work: 0.5ms}", quoteAll(names), quote(names[0])))
	}
	return append(guesses, s.guessedTakes(false)...)
}

// guessSurprises lists all the figures of an imported job that nobody has given.
func (s *Scenario) guessSurprises() []string {
	warnings := append(s.Guesses(), s.guessedTakes(true)...)
	var assumed []string
	if names := s.lacking("rate", true); names != nil {
		assumed = append(assumed, fmt.Sprintf("a rate of %d/s for %s", guessedRate, quoteAll(names)))
	}
	if names := s.lacking("work", true); names != nil {
		assumed = append(assumed, fmt.Sprintf("work of %s for %s", formatTime(guessedWork), quoteAll(names)))
	}
	if assumed != nil {
		warnings = append(warnings, "plans and predictions rest on guesses until 'fogstorm profile' is run: "+strings.Join(assumed, ", and "))
	}
	return warnings
}

// lacking names the operators whose key is guessed, among those that run the job's own code or those that do not.
func (s *Scenario) lacking(key string, own bool) (names []string) {
	for _, o := range s.Job.Operators {
		if o.Own == own && s.guessed(guess{operator: o.Name, key: key}) {
			names = append(names, o.Name)
		}
	}
	return names
}

// guessedTakes describes the guessed edges. It is the sender that chooses a tuple's streams, so own is about the sender.
func (s *Scenario) guessedTakes(own bool) (phrases []string) {
	for _, o := range s.Job.Operators {
		for _, input := range o.Inputs {
			if s.guessed(guess{o.Name, "takes", input}) && s.operator(input).Own == own {
				phrases = append(phrases, fmt.Sprintf("%s has the streams %s, and is assumed to send each an equal part, so that %s gets %.3g for each tuple that it emits; "+
					"give %[3]s the true figure, as in takes: {%[1]s: %.3[4]g}", quote(input), quoteAll(s.Topology.streamsRead(input)), quote(o.Name), o.Taken(input)))
			}
		}
	}
	return phrases
}

// operator returns the one of that name, which is there.
func (s *Scenario) operator(name string) model.Operator { return s.Job.Operators[s.Job.Index(name)] }
