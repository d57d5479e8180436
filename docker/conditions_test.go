package docker

import (
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
)

func TestAWaitEndsWhenItsConditionIsMetOrHopeless(t *testing.T) {
	const healthy, completed = "service_healthy", "service_completed_successfully"
	checked := func(status string) container.State {
		return container.State{Running: true, Health: &container.Health{Status: status}}
	}
	restarting := checked(container.Unhealthy)
	restarting.Restarting = true
	for i, c := range []struct {
		condition string
		state     container.State
		restarts  int
		met       bool
		obstacle  string
	}{
		{"service_started", restarting, 0, true, ""},
		{healthy, checked(container.Starting), 0, false, ""},
		{healthy, checked(container.Healthy), 2, true, ""},
		{healthy, checked(container.Unhealthy), 0, false, "is unhealthy"},
		{healthy, restarting, 2, false, ""},
		{healthy, restarting, hopelessRestarts, false, "restarted 9 times"},
		{healthy, container.State{Running: true}, 0, false, "no health check"},
		{healthy, container.State{}, 0, false, "has ended"},
		{completed, container.State{Running: true}, 0, false, ""},
		{completed, container.State{}, 0, true, ""},
		{completed, container.State{ExitCode: 3}, 0, false, "exit status 3"},
	} {
		met, obstacle := meets(&c.state, c.restarts, c.condition)
		if met != c.met || (obstacle == "") != (c.obstacle == "") || !strings.Contains(obstacle, c.obstacle) {
			t.Errorf("case %d gives %t and %q, want %t and %q", i, met, obstacle, c.met, c.obstacle)
		}
	}
}
