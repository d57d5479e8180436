package agent

import (
	"bytes"
	"fmt"
	"os"
	"sync"

	"fogstorm/docker"
	"fogstorm/docker/cgroup"
)

// A Sentinel serves the driver's calls in a container of its own on each host. It
// shields the fleet from the host's other programs, and watches for what gets through.
type Sentinel struct {
	shield cgroup.Shield

	mu     sync.Mutex
	agents map[string]int // process ids, by the id of the device's container
	watch  *stallWatch    // nil while there is none
}

func newSentinel() *Sentinel {
	s := &Sentinel{shield: docker.OwnShield(), agents: map[string]int{}}
	_ = s.Lower(true, nil) // a run that was killed may have left it raised
	return s
}

// Host reads the host's clock and CPU times.
func (s *Sentinel) Host(_ None, t *HostTimes) (err error) {
	*t, err = readHost(s.shield)
	return err
}

// Guard raises the shield, and starts to watch some of the host's cores. It
// replies with the reason why the shield could not be raised, or "".
func (s *Sentinel) Guard(cores []int, unshielded *string) error {
	if s.shield.Name == "" {
		*unshielded = "a rootless engine, or one without a cgroup driver, cannot give its containers a parent cgroup"
	} else if err := s.shield.Raise(); err != nil {
		*unshielded = err.Error()
	}
	s.replaceWatch(watchStalls(cores, s.shield.Usage))
	return nil
}

// Rest undoes Guard. Devices without their caps would starve all other programs behind a raised shield.
func (s *Sentinel) Rest(_ None, _ *None) error {
	s.replaceWatch(nil)
	return s.Lower(true, nil)
}

// Lower lowers the shield, and goes on watching.
func (s *Sentinel) Lower(_ None, _ *None) error {
	_ = s.shield.Lower() // it fails only where Guard could not raise it
	return nil
}

func (s *Sentinel) replaceWatch(w *stallWatch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		s.watch.stop()
	}
	s.watch = w
}

// Stalls ends the watch, and returns what it has seen since Guard.
func (s *Sentinel) Stalls(_ None, stalls *[]Stall) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		*stalls, err = s.watch.finish()
		s.watch = nil
	}
	return err
}

// A Quota is a container's CPU time in each of its periods, in microseconds.
type Quota struct {
	Container string // its id
	Time      int
}

// SetQuota writes a quota to the microsecond. The engine may have rounded it up to a hundredth of a core.
func (s *Sentinel) SetQuota(q Quota, _ *None) error {
	_ = s.shield.SetQuota(q.Container, q.Time) // without a shield the engine's quota stays, and the run compares it with the declared one
	return nil
}

// Uncap takes a device's agent out of the device's CPU cap, so that sensors and measuring cost the device
// nothing. It takes the id of the container. What the agent has started so far stays under the cap.
// Without a shield the agent stays too.
func (s *Sentinel) Uncap(container string, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pids, _ := s.shield.Processes(container) // there are none without a shield
	for _, pid := range pids {
		if isAgent(pid) && s.shield.MoveOut(pid) == nil {
			s.agents[container] = pid
		}
	}
	return nil
}

// isAgent reports whether a process is a device's agent. A job's code can take the same command line, but has no capabilities.
func isAgent(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have just ended
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && string(command) == docker.Binary+"\x00agent\x00device\x00" && !bytes.Contains(status, []byte("\nCapEff:\t0000000000000000"))
}

// Recap undoes Uncap.
func (s *Sentinel) Recap(container string, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, outside := s.agents[container]
	if !outside {
		return nil
	}
	delete(s.agents, container)
	return s.shield.MoveIn(pid, container)
}
