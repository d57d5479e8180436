package record

import "testing"

func TestOnlyASpoutThatIsReadHasAPaceToCheck(t *testing.T) {
	r := Run{
		Operators: []Operator{{Name: "read"}, {Name: "unread"}, {Name: "ticked", Bolt: true}, {Name: "sink", Inputs: []string{"read", "ticked"}}},
		Import:    &Import{Own: []string{"read", "unread", "ticked", "sink"}},
	}
	if spouts := r.OwnSpouts(); len(spouts) != 1 || spouts[0].Name != "read" {
		t.Errorf("the own spouts are %+v", spouts)
	}
}
