package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
)

const (
	// conditionPeriod is the time between two looks at a container for which another waits.
	conditionPeriod = 200 * time.Millisecond
	// hopelessRestarts ends that wait. The engine doubles its pause from 100 ms, so a container that fails at once has had 25 s.
	hopelessRestarts = 9
)

// Await blocks until the member meets a condition of Compose's depends_on, and fails once it no longer can.
func (m *Member) Await(ctx context.Context, condition string) error {
	for {
		state, err := m.engine.api.ContainerInspect(ctx, m.id)
		if err != nil {
			return err
		}
		met, obstacle := meets(state.State, state.RestartCount, condition)
		if obstacle != "" {
			return m.WithLog(ctx, fmt.Errorf("container %s %s", m.Name, obstacle))
		} else if met {
			return nil
		}
		time.Sleep(conditionPeriod) // The next call notices if the context has ended.
	}
}

// meets reports whether a container meets a condition, or says why it never will.
func meets(state *container.State, restarts int, condition string) (met bool, obstacle string) {
	ended := !state.Running && !state.Restarting
	switch {
	case condition == types.ServiceConditionStarted:
		return true, ""
	case ended && state.ExitCode == 0 && condition == types.ServiceConditionCompletedSuccessfully:
		return true, ""
	case ended:
		return false, fmt.Sprintf("has ended (exit status %d)", state.ExitCode)
	case restarts >= hopelessRestarts:
		return false, fmt.Sprintf("has been restarted %d times", restarts)
	case state.Restarting || condition != types.ServiceConditionHealthy:
		return false, ""
	case state.Health == nil:
		return false, "has no health check; give its service a healthcheck, or wait for service_started"
	case state.Health.Status == container.Unhealthy:
		return false, "is unhealthy"
	}
	return state.Health.Status == container.Healthy, ""
}

// Check returns how often the engine has restarted the member. It fails if the
// member has ended for good, unless that was allowed and its exit status is 0.
func (m *Member) Check(ctx context.Context) (restarts int, err error) {
	state, err := m.engine.api.ContainerInspect(ctx, m.id)
	if err != nil {
		return 0, err
	}
	if s := state.State; !s.Running && !s.Restarting && (!m.mayEnd || s.ExitCode != 0) {
		return state.RestartCount, m.Wait(ctx)
	}
	return state.RestartCount, nil
}
