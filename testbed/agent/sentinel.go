package agent

import (
	"slices"
	"sync"

	"github.com/prometheus/procfs"

	"fogstorm/docker"
	"fogstorm/docker/cgroup"
	"fogstorm/testbed/wire"
)

// A sentinelServer serves the calls of a [Sentinel].
type sentinelServer struct {
	shield cgroup.Shield

	mu       sync.Mutex
	uncapped map[string]int // the process ids of agents, by the ids of their containers
	watch    *stallWatch    // nil while there is none
}

func newSentinelServer() *sentinelServer {
	s := &sentinelServer{shield: docker.OwnShield(), uncapped: map[string]int{}}
	_ = s.shield.Lower() // A run that was killed may have left it raised.
	return s
}

func (s *sentinelServer) Host(_ none, t *wire.HostTimes) (err error) {
	*t, err = readHost(s.shield)
	return err
}

func (s *sentinelServer) RaiseShield(cores []int, unshielded *string) error {
	if s.shield.Name == "" {
		*unshielded = "a rootless engine, or one without a cgroup driver, cannot give its containers a parent cgroup"
	} else if err := s.shield.Raise(); err != nil {
		*unshielded = err.Error()
	}
	_, _ = s.replaceWatch(watchStalls(cores, s.shield)) // Nobody has asked for what an earlier watch saw.
	return nil
}

func (s *sentinelServer) LowerShield(none, *none) error {
	_ = s.shield.Lower() // It fails only where the shield could not be raised.
	return nil
}

func (s *sentinelServer) Stalls(_ none, stalls *[]wire.Stall) (err error) {
	*stalls, err = s.replaceWatch(nil)
	return err
}

func (s *sentinelServer) Reset(none, *none) error {
	_, _ = s.replaceWatch(nil)
	return s.LowerShield(noArgs, nil)
}

// replaceWatch ends the present watch, if there is one, and returns what that has seen.
func (s *sentinelServer) replaceWatch(next *stallWatch) (stalls []wire.Stall, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		stalls, err = s.watch.stop()
	}
	s.watch = next
	return stalls, err
}

func (s *sentinelServer) SetQuota(q quota, _ *none) error {
	// Without a shield this fails. The engine's quota then stays, and the run compares it with the declared one.
	_ = s.shield.SetQuota(q.Container, int(q.Micros))
	return nil
}

func (s *sentinelServer) UncapAgent(container string, _ *none) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pids, _ := s.shield.Processes(container) // There are none without a shield.
	for _, pid := range pids {
		if isDeviceAgent(pid) && s.shield.MoveOut(pid) == nil {
			s.uncapped[container] = pid
		}
	}
	return nil
}

func (s *sentinelServer) CapAgent(container string, _ *none) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, uncapped := s.uncapped[container]
	if !uncapped {
		return nil
	}
	delete(s.uncapped, container)
	return s.shield.MoveIn(pid, container)
}

// isDeviceAgent reports whether a process is a device's agent. A job's code can take the same command line, but has no capabilities.
func isDeviceAgent(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	command, _ := process.CmdLine() // It is empty if the process has just ended.
	status, err := process.NewStatus()
	return err == nil && slices.Equal(command, docker.AgentCommand(DeviceRole)) && status.CapEff != 0
}
