// Package shaper delays, drops and paces the packets between network namespaces, for each ordered pair, in user
// space and without netem.
package shaper

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// A Port is one device's place on the network.
type Port struct {
	Namespace string     // path of its network namespace
	Addr      netip.Addr // IPv4
	Via       netip.Addr // If it is on another host, this is the address of that host's shaper, and it has no Namespace.
}

// A Shaper emulates the links of a fleet. With several hosts, each has a shaper: the
// sender's decides a packet's fate, and the receiver's releases it.
//
//	sender ─► its TUN device ─► its uplink ─► bandwidth ─► loss ─► delay ─► receiver's downlink ─► its TUN device
type Shaper struct {
	loop
	devices []device           // by port
	byAddr  map[netip.Addr]int // the ports
	tunnel  tunnel             // unused on a single host
}

// A device is what a Shaper knows of one port.
type device struct {
	endpoint
	inbound receiver
	links   []link      // by the receiver's port
	remote  *remoteHost // nil if it is on this host
}

// Start routes the traffic between the ports through perfect links, until SetFleet gives others.
func Start(ports []Port, seed uint64) (*Shaper, error) {
	n := len(ports)
	s := &Shaper{devices: make([]device, n), byAddr: map[netip.Addr]int{}}
	s.SetFleet(model.Fleet{Devices: make([]model.Device, n), Links: slices.Repeat([][]model.Link{make([]model.Link, n)}, n)})
	if err := s.open(seed); err != nil {
		return nil, err
	}
	peers := ranges(ports)
	for i, port := range ports {
		if err := s.add(i, port, peers); err != nil {
			return nil, errors.Join(fmt.Errorf("shaping the links of %s: %w", port.Addr, err), s.closeFiles())
		}
	}
	go s.run()
	return s, nil
}

// add takes on port number i, whose traffic to the peers is to be shaped.
func (s *Shaper) add(i int, port Port, peers []netip.Prefix) error {
	s.byAddr[port.Addr] = i
	if port.Via.IsValid() {
		return s.addRemote(i, port.Via)
	}
	t, err := openTUN(port.Namespace)
	if err != nil {
		return err
	}
	defer t.netlink.Close()
	s.devices[i].tun = t
	route := func(p *packet, to netip.Addr) { s.route(i, p, to) }
	errs := []error{s.watch(t.fd, func() error { return s.readTUN(t, route) })}
	for _, peer := range peers { // These may hold the port's own address, as the kernel looks at local addresses first.
		errs = append(errs, t.addRoute(port.Addr, peer))
	}
	return errors.Join(errs...)
}

// route sends a packet from a port over its link.
func (s *Shaper) route(from int, p *packet, addr netip.Addr) {
	to, known := s.byAddr[addr]
	if !known {
		return
	}
	due, arrives := s.devices[from].links[to].admit(Now(), len(p.data), s.random)
	if d := &s.devices[to]; arrives && d.remote != nil {
		s.tunnel.send(d.remote, from, p.data, due)
	} else if arrives {
		s.launch(p, &d.inbound, due)
	}
}

// SetFleet applies the links of a fleet, whose devices are in the order of the ports, to the packets sent from now on. It
// drops those on their way, so that no backlog outlasts the change. A link with a trace keeps its Delay until StartTraces.
func (s *Shaper) SetFleet(fleet model.Fleet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flying = nil
	for i, declared := range fleet.Devices {
		d := &s.devices[i]
		d.endpoint = endpoint{tun: d.tun, uplink: queue{rate: declared.Uplink}, downlink: queue{rate: declared.Downlink}}
		d.inbound = receiver{end: &d.endpoint}
		if declared.Downlink > 0 {
			d.inbound.down = &link{shared: &d.downlink}
		}
		d.links = make([]link, len(fleet.Links[i]))
		for to, quality := range fleet.Links[i] {
			d.links[to] = newLink(quality, &d.uplink)
		}
	}
}

// StartTraces replays every trace from now on, with its first sample at a time
// on the monotonic clock. If that is still to come, the trace's end leads up to it.
func (s *Shaper) StartTraces(at time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.devices {
		for i := range d.links {
			d.links[i].replaying = d.links[i].Trace != nil
			d.links[i].origin = at
		}
	}
}

// A Change gives one ordered pair, by the positions of its ports, a new link.
type Change struct {
	From, To int
	Link     model.Link // without its trace
	Traced   bool       // It goes on replaying the trace that it has.
}

// Change applies to the packets sent from now on. Those on their way go on as they were.
func (s *Shaper) Change(changes []Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		l := &s.devices[c.From].links[c.To]
		l.replaying = l.replaying && c.Traced
		if l.replaying {
			c.Link.Trace = l.Trace
		}
		l.Link = c.Link
		l.own.rate = c.Link.Bandwidth
	}
}
