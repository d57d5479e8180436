package cluster

import (
	"strings"
	"testing"
	"time"

	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/wire"
)

func TestAnotherStackIsRefused(t *testing.T) {
	control := wire.Identity{Build: "1", Boot: "here"}
	stack := fogify.Stack{Control: fogify.Service{Hostname: "nimbus"}, Devices: []fogify.Service{{Hostname: "gw"}}}
	for want, err := range map[string]error{
		"gw runs another build":              sameStack("gw", wire.Identity{Build: "2", Boot: "here", Device: "gw"}, control),
		`the device "GW" in place of "gw"`:   sameStack("gw", wire.Identity{Build: "1", Boot: "here", Device: "GW"}, control),
		"gw is on another host":              sameStack("gw", wire.Identity{Build: "1", Boot: "there", Device: "gw"}, control),
		"it has the containers nimbus, fog,": sameMembers(stack, []agent.Member{{Name: "nimbus"}, {Name: "fog"}}),
		"is not running":                     sameMembers(stack, []agent.Member{{Name: "nimbus"}, {Name: "gw"}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShapingThatTheLinkCheckWouldMiss(t *testing.T) {
	for _, c := range []struct {
		link   model.Link
		uplink model.BitRate
		hidden bool
	}{
		{},
		{link: model.Link{Bandwidth: 10e6}, hidden: true},
		{link: model.Link{Loss: 0.01}, hidden: true},
		{uplink: 10e6, hidden: true},
		{link: model.Link{Bandwidth: 10e6, Delay: time.Millisecond}},
		{link: model.Link{Bandwidth: 100e3}}, // the probe itself takes 4 ms
		{link: model.Link{Blocked: true}, uplink: 10e6},
	} {
		fleet := model.Fleet{Devices: []model.Device{{Uplink: c.uplink}, {}}, Links: [][]model.Link{{{}, c.link}, {c.link, {}}}}
		if got := hidesShaping(fleet); got != c.hidden {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
