package profile

import (
	"maps"
	"strings"
	"testing"

	"fogstorm/workloads"
)

func TestStateIsDeniedOnlyOnFullEvidence(t *testing.T) {
	const unchanged, changed, unread = `{}`, `{"changed": ["sums"]}`, `{"unread": ["socket"]}`
	for name, c := range map[string]struct {
		readings      int
		sign          string
		first, second string // what the two instances found
		want          *bool
	}{
		"nothing changed":      {1000, "its field config", unchanged, unchanged, new(false)},
		"one instance changed": {1000, "", changed, unchanged, new(true)},
		"changed and unread":   {1000, "", unread, changed, new(true)},
		"a field is unread":    {1000, "its field socket", unread, unchanged, nil},
		"few tuples":           {200, "its field config", unchanged, unchanged, nil},
		"a window":             {1000, workloads.WindowState, unchanged, unchanged, nil},
	} {
		trial := steady(c.readings, twoSites)
		trial.States = map[string]string{"count": c.sign}
		trial.note(0, count, `{"state": %s}`, c.first)
		trial.note(4, otherCount, `{"state": %s}`, c.second)
		found := of(t, trial).Operators
		if got := found[count].KeepsState; c.want != nil {
			is(t, name, got, *c.want)
		} else if got != nil {
			t.Errorf("%s: keeps_state = %t, want it left out", name, *got)
		}
		if found[sift].KeepsState != nil {
			t.Errorf("%s: a bolt that was never looked at is judged", name)
		}
	}
}

func TestAFieldHasATypeIfItAlwaysHoldsOneThatSensorsCanMake(t *testing.T) {
	trial := steady(1000, twoSites)
	trial.note(0, spout, `{"classes": {"id": "java.lang.String", "n": "java.lang.Long", "row": "a.Row"}}`)
	trial.note(1, spout, `{"classes": {"id": "java.lang.String", "n": "java.lang.Double", "at": "java.util.Date"}}`)
	o := of(t, trial).Operators[spout]
	if !maps.Equal(o.Types, map[string]string{"id": "string", "at": "date"}) ||
		!maps.Equal(o.Classes, map[string]string{"n": "java.lang.Double or java.lang.Long", "row": "a.Row"}) {
		t.Errorf("types = %v, and the other classes = %v", o.Types, o.Classes)
	}
}

func TestAPacedSpoutKeepsItsRate(t *testing.T) {
	for rate, behind := range map[float64]bool{100: false, 300: true} {
		trial := steady(1000, twoSites)
		trial.Job.Operators[spout].Paced, trial.Job.Operators[spout].Rate = true, rate
		p := of(t, trial)
		if p.Operators[spout].Rate != nil || strings.Contains(doubtsOf(p), "fell behind") != behind {
			t.Errorf("paced to %g/s: the rate is %v, and the doubts are %q", rate, p.Operators[spout].Rate, doubtsOf(p))
		}
	}
}

func TestADenialOfStateLastsOnlyIfItIsConfirmed(t *testing.T) {
	for seen, want := range map[string]bool{`{}`: false, `{"unread": ["socket"]}`: true} {
		trial := steady(1000, twoSites)
		trial.Stateless = map[string]bool{"count": true, trial.Job.Operators[sift].Name: true}
		trial.note(0, count, `{"state": %s}`, seen)
		found := of(t, trial).Operators
		is(t, seen, found[count].KeepsState, want)
		is(t, "a bolt that was never looked at", found[sift].KeepsState, true)
	}
}
