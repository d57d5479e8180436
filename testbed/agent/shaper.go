package agent

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"fogstorm/fogify"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
)

var errNotShaping = errors.New("the shaper has not been started")

// A Shaper serves the driver's calls in the shaper's container.
type Shaper struct {
	fail context.CancelCauseFunc

	mu      sync.Mutex
	ports   []shaper.Port
	running *shaper.Shaper
	peers   []netip.Addr
	clocks  *clockWatch // nil on a single host
}

// A Network is what the shaper is to emulate.
type Network struct {
	Ports  []shaper.Port // only those of the first call count
	Peers  []netip.Addr  // likewise: the shapers of the other hosts
	Fleet  model.Fleet   // without its traces, which would be sent once for each link
	Traces []fogify.TraceUse
	Seed   uint64
}

// NewNetwork returns a fleet's links and traces.
func NewNetwork(fleet model.Fleet) Network {
	n := Network{Fleet: model.Fleet{Devices: fleet.Devices}, Traces: fogify.Traces(fleet)}
	for _, row := range fleet.Links {
		row = slices.Clone(row)
		for i := range row {
			row[i].Trace = nil
		}
		n.Fleet.Links = append(n.Fleet.Links, row)
	}
	return n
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
		if len(n.Peers) > 0 {
			if s.clocks, err = watchClocks(n.Peers, running.SetClock); err != nil {
				return errors.Join(err, running.Close())
			}
		}
		s.ports, s.peers, s.running = n.Ports, n.Peers, running
		go func() { s.fail(fmt.Errorf("the shaper ended: %w", running.Wait())) }()
	}
	if len(n.Fleet.Links) != len(s.ports) {
		return errors.New("the devices cannot change while the shaper runs")
	}
	for _, use := range n.Traces {
		for _, pair := range use.Pairs {
			n.Fleet.Links[pair[0]][pair[1]].Trace = use.Trace
		}
	}
	s.running.SetFleet(n.Fleet)
	return nil
}

// StartTraces replays the links' traces, from a time on the host's monotonic clock, until the next Shape.
func (s *Shaper) StartTraces(at time.Duration, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return errNotShaping
	}
	s.running.StartTraces(at)
	return nil
}

// Change changes some links, until the next Shape.
func (s *Shaper) Change(changes []shaper.Change, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return errNotShaping
	}
	s.running.Change(changes)
	return nil
}

// Lateness returns the shaper's lateness since the last call.
func (s *Shaper) Lateness(_ None, late *shaper.Lateness) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return errNotShaping
	}
	*late = s.running.TakeLateness()
	return nil
}

// Clocks returns those of the peers, in their order.
func (s *Shaper) Clocks(_ None, clocks *[]Clock) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, peer := range s.peers {
		*clocks = append(*clocks, s.clocks.read(peer))
	}
	return nil
}
