package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
)

// A Shaper serves the driver's calls in the shaper's container.
type Shaper struct {
	fail context.CancelCauseFunc

	mu      sync.Mutex
	ports   []shaper.Port
	running *shaper.Shaper
}

// A Network is what the shaper is to emulate.
type Network struct {
	Ports []shaper.Port // only those of the first call count
	Links [][]model.Link
	Seed  uint64
}

// Shape starts the shaper or changes its links.
func (s *Shaper) Shape(n Network, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		running, err := shaper.Start(n.Ports, n.Seed)
		if err != nil {
			return err
		}
		s.ports, s.running = n.Ports, running
		go func() { s.fail(fmt.Errorf("the shaper ended: %w", running.Wait())) }()
	}
	if len(n.Links) != len(s.ports) {
		return errors.New("the devices cannot change while the shaper runs")
	}
	s.running.SetLinks(n.Links)
	return nil
}

// Lateness returns the shaper's lateness since the last call.
func (s *Shaper) Lateness(_ None, late *shaper.Lateness) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return errors.New("the shaper has not been started")
	}
	*late = s.running.TakeLateness()
	return nil
}
