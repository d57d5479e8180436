package adapt_test

import (
	"math"
	"slices"
	"testing"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

func TestReassignment(t *testing.T) {
	t.Parallel()
	s, _ := slowLink(t) // gw, fog-1, fog-2, control and cloud
	s.Job.Operators[1].Allowed, s.Job.Operators[1].Deliver = []string{"fog-1", "fog-2", "cloud"}, ""
	s.Job.Operators[2].Allowed, s.Job.Operators[2].Deliver = nil, "gw"
	s.Fleet.Links[3][0].Blocked = true
	s.Fixed = map[string]bool{"alert": true} // which keeps it from having a standby, not from being restarted
	r := s.Reassignment(model.Plan{Shares: model.Shares{"sensors": {"gw": 1}, "clean": {"fog-1": 1}, "alert": {"fog-1": 1}}})

	got := map[string]model.Movable{}
	for _, o := range r.Operators {
		got[o.Name] = o
	}
	if o := got["clean"]; !slices.Equal(o.Takers, []string{"fog-1", "fog-2", "cloud"}) || o.Anywhere {
		t.Errorf("clean: %+v; want only its allowed devices, the nearest first", o)
	}
	if o := got["alert"]; !slices.Equal(o.Takers, []string{"gw", "fog-1", "fog-2", "cloud"}) || !o.Anywhere {
		t.Errorf("alert: %+v; want all that reach its receiver", o)
	}
	if o := got["sensors"]; len(o.Takers) != 5 || o.Takers[4] != "gw" {
		t.Errorf("sensors: %+v; want its own device last", o)
	}
	if !slices.Equal(r.Apart, [][2]string{{"gw", "control"}}) {
		t.Errorf("apart: %v", r.Apart)
	}
	for i, used := range map[int]float64{1: got["clean"].Need.Cores + got["alert"].Need.Cores, 2: 0} {
		d := s.Fleet.Devices[i]
		if cores, _ := planner.Capacity(d); math.Abs(r.Room[d.Name].Cores-(cores-used)) > 1e-9 {
			t.Errorf("%s has room for %v of its %v cores, and uses %v", d.Name, r.Room[d.Name].Cores, cores, used)
		}
	}
}
