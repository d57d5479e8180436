package shaper

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"fogstorm/planner/model"
)

// A Mesh shapes as Fogify does, where a Shaper emulates a fleet: a namespace may be on
// several networks and may come and go, and a packet crosses a queue at each end.
//
//	sender ─► its TUN device ─► Up: bandwidth, loss, delay ─► Down: the same ─► firewall ─► receiver's TUN device
type Mesh struct {
	loop
	changing   sync.Mutex            // It is held through a change of routes, which packets need not wait for.
	namespaces map[string]*namespace // by path
	endpoints  map[netip.Addr]*endpoint
	ways       map[[2]*endpoint]*way
	sites      map[string]*site // by name
}

// A Wiring is all that a Mesh is to do. The packets of a pair without a Way are left to the kernel.
type Wiring struct {
	Endpoints []Endpoint
	Ways      []Way
	Sites     []model.Site
}

// An Endpoint is a namespace's place on one network.
type Endpoint struct {
	Port
	Uplink, Downlink model.BitRate // what the Shared queues have between them; zero is unlimited
}

// A Way is what happens to the packets from one endpoint to another.
type Way struct {
	From, To netip.Addr
	Up, Down Queue    // the sender's, and then the receiver's
	Firewall Firewall // the receiver's

	// Leaves and Enters name the Sites whose uplink and downlink it crosses, if any. The one comes before Up, and the other before Down.
	Leaves, Enters string
}

// A Queue is one end of a Way.
type Queue struct {
	model.Link
	Shared bool // It shares its endpoint's rate with others, in place of having its own Bandwidth.
}

// Traffic is what an endpoint has sent and received, in all.
type Traffic struct{ Sent, Received model.Bytes }

// A namespace is a container's part in a Mesh.
type namespace struct {
	*tun
	ways   map[netip.Addr]*way // by the receiver's address; nil if the namespace has no endpoint
	routed map[netip.Addr]bool // the receivers that its kernel sends through the TUN device
}

// A way is the state of a Way.
type way struct {
	from     *endpoint
	source   netip.Addr
	up, down link
	to       receiver
	exit     *queue    // the uplink of the sender's site, or nil
	left     receiver  // takes a packet that has crossed exit
	entry    *receiver // takes a packet that has crossed up
}

// StartMesh starts a mesh with no endpoints.
func StartMesh(seed uint64) (*Mesh, error) {
	m := &Mesh{namespaces: map[string]*namespace{}}
	if err := m.open(seed, 1); err != nil {
		return nil, err
	}
	go m.run()
	return m, nil
}

// Set replaces the endpoints and the ways between them. Packets on a way that stays go on.
func (m *Mesh) Set(w Wiring) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	for _, e := range w.Endpoints {
		if m.namespaces[e.Namespace] == nil {
			if err := m.join(e.Namespace); err != nil {
				return fmt.Errorf("shaping the links of %s: %w", e.Addr, err)
			}
		}
	}
	m.rewire(w)
	var errs []error
	for path, n := range m.namespaces {
		if n.ways != nil {
			errs = append(errs, n.updateRoutes())
			continue
		}
		delete(m.namespaces, path)
		n.netlink.Close()
		errs = append(errs, unix.Close(n.fd))
	}
	return errors.Join(errs...)
}

func (m *Mesh) join(path string) error {
	t, err := openTUN(path)
	if err != nil {
		return err
	}
	n := &namespace{tun: t, routed: map[netip.Addr]bool{}}
	m.namespaces[path] = n
	route := func(p *packet, to netip.Addr) {
		if w := n.ways[to]; w != nil {
			m.send(w, p)
		}
	}
	return m.watch(t.fd, func() error {
		if err := m.readTUN(t, route); err != nil && !errors.Is(err, unix.EAGAIN) {
			_ = unix.EpollCtl(m.epoll, unix.EPOLL_CTL_DEL, t.fd, nil) // The container has removed its device. The others go on.
		}
		return nil
	})
}

// send launches a packet over a way.
func (m *Mesh) send(w *way, p *packet) {
	if w.exit == nil {
		if due, next := m.cross(w, p, m.now()); next != nil {
			m.launch(p, next, due)
		}
	} else if sent, queued := w.exit.send(m.now(), len(p.data)); queued {
		m.launch(p, &w.left, sent)
	}
}

// cross offers a packet to a way's first queue, and returns when it is due at which receiver. That is nil if it is lost.
func (m *Mesh) cross(w *way, p *packet, now time.Duration) (time.Duration, *receiver) {
	due, arrives := w.up.admit(now, len(p.data), m.random)
	if !arrives {
		return 0, nil
	}
	w.from.carried.Sent += model.Bytes(len(p.data))
	return due, w.entry
}

// rewire is the part of Set that packets wait for. What stays keeps its backlog. A way that lacks an end is left out.
func (m *Mesh) rewire(w Wiring) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.namespaces {
		n.ways = nil
	}
	endpoints := map[netip.Addr]*endpoint{}
	homes := map[*endpoint]*namespace{}
	for _, asked := range w.Endpoints {
		n := m.namespaces[asked.Namespace]
		n.ways = map[netip.Addr]*way{}
		e := m.endpoints[asked.Addr]
		if e == nil || e.tun != n.tun {
			e = &endpoint{tun: n.tun}
		}
		e.uplink.rate, e.downlink.rate = asked.Uplink, asked.Downlink
		endpoints[asked.Addr] = e
		homes[e] = n
	}
	for _, old := range m.ways {
		old.to = receiver{} // This drops its packets, unless it is given a receiver again below.
	}
	sites := map[string]*site{}
	for _, asked := range w.Sites {
		s := cmp.Or(m.sites[asked.Name], &site{})
		s.uplink.rate, s.downlink.rate = asked.Uplink, asked.Downlink
		sites[asked.Name] = s
	}
	ways := map[[2]*endpoint]*way{}
	for _, asked := range w.Ways {
		from, to := endpoints[asked.From], endpoints[asked.To]
		if from == nil || to == nil {
			continue
		}
		state := cmp.Or(m.ways[[2]*endpoint{from, to}], &way{from: from, source: asked.From})
		state.up.follow(asked.Up, &from.uplink)
		state.down.follow(asked.Down, &to.downlink)
		state.to = receiver{end: to, down: &state.down, firewall: asked.Firewall}
		state.left.relay = func(p *packet) (time.Duration, *receiver) { return m.cross(state, p, p.due) }
		state.exit, state.entry = nil, cmp.Or(sites[asked.Enters], &site{}).enter(&state.to)
		if s := sites[asked.Leaves]; s != nil {
			state.exit = &s.uplink
		}
		ways[[2]*endpoint{from, to}] = state
		homes[from].ways[asked.To] = state
	}
	m.endpoints, m.ways, m.sites = endpoints, ways, sites
	for _, n := range m.namespaces {
		if n.ways == nil {
			delete(m.inputs, n.fd)
		}
	}
}

// follow makes a link do what a Queue asks, and keeps its backlog.
func (l *link) follow(q Queue, shared *queue) {
	l.Link = q.Link
	if q.Shared {
		l.shared, l.own = shared, queue{}
	} else {
		l.shared, l.own.rate = nil, q.Bandwidth
	}
}

// updateRoutes has the kernel send through the TUN device what the namespace has a way for, and nothing else.
func (n *namespace) updateRoutes() error {
	for peer := range n.routed {
		if n.ways[peer] == nil {
			if err := n.netlink.RouteDel(n.route(single(peer))); err != nil {
				return fmt.Errorf("removing the route to %s: %w", peer, err)
			}
			delete(n.routed, peer)
		}
	}
	for peer, w := range n.ways {
		if !n.routed[peer] {
			if err := n.addRoute(w.source, single(peer), leastRTO); err != nil {
				return fmt.Errorf("routing from %s to %s: %w", w.source, peer, err)
			}
			n.routed[peer] = true
		}
	}
	return nil
}

// Traffic returns each endpoint's traffic, shaped or not. One whose container has ended is left out.
func (m *Mesh) Traffic() map[netip.Addr]Traffic {
	m.changing.Lock()
	defer m.changing.Unlock()
	all := map[netip.Addr]Traffic{}
	for _, n := range m.namespaces {
		addrs, _ := n.netlink.AddrList(nil, netlink.FAMILY_V4) // After an error there are none.
		for _, a := range addrs {
			addr, _ := netip.AddrFromSlice(a.IP.To4())
			e := m.endpoints[addr]
			if e == nil || e.tun != n.tun {
				continue
			}
			if device, err := n.netlink.LinkByIndex(a.LinkIndex); err == nil && device.Attrs().Statistics != nil {
				direct := device.Attrs().Statistics
				m.mu.Lock()
				all[addr] = Traffic{e.carried.Sent + model.Bytes(direct.TxBytes), e.carried.Received + model.Bytes(direct.RxBytes)}
				m.mu.Unlock()
			}
		}
	}
	return all
}
