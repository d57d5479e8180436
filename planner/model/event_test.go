package model

import (
	"reflect"
	"testing"
)

func TestAnEventLeavesEarlierConditionsAlone(t *testing.T) {
	before := Conditions{Fleet: Fleet{Devices: []Device{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Links: [][]Link{{{}, {}, {}}, {{}, {}, {}}, {{}, {}, {}}}}}
	after := before.After(Event{Links: []LinkChange{{"a", "b", Link{Delay: 1}}, {"a", "c", Link{Delay: 2}}}})
	if want := []Link{{}, {Delay: 1}, {Delay: 2}}; !reflect.DeepEqual(after.Fleet.Links[0], want) {
		t.Errorf("a's links are now %v, want %v", after.Fleet.Links[0], want)
	}
	if got := before.Fleet.Links[0]; !reflect.DeepEqual(got, make([]Link, 3)) {
		t.Errorf("a's earlier links have become %v", got)
	}
}
