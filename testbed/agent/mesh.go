package agent

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"fogstorm/fogify/shaper"
)

// A Mesh serves the calls in the shaper's container of a stack. The stack's
// containers have no agent, so it also probes, from inside their namespaces.
type Mesh struct{ mesh *shaper.Mesh }

func startMesh(fail context.CancelCauseFunc, key ed25519.PublicKey) error {
	mesh, err := shaper.NewMesh(rand.Uint64())
	if err != nil {
		return err
	}
	go func() { fail(fmt.Errorf("the shaper ended: %w", mesh.Run())) }()
	return serveCalls(&Mesh{mesh}, key)
}

// A Wiring is all that a mesh is to do.
type Wiring struct {
	Endpoints []shaper.Endpoint
	Ways      []shaper.Way
}

// Set replaces the wiring.
func (m *Mesh) Set(w Wiring, _ *None) error { return m.mesh.Set(w.Endpoints, w.Ways) }

// Traffic returns each endpoint's traffic.
func (m *Mesh) Traffic(_ None, all *map[netip.Addr]shaper.Traffic) error {
	*all = m.mesh.Traffic()
	return nil
}

// A Survey asks for trains of UDP packets, each one way.
type Survey struct {
	Trains   []Train
	Patience time.Duration // how long to wait after the last is sent
}

// A Train is packets that are sent back to back.
type Train struct {
	From, To    shaper.Port
	Count, Size int // Size is of each IP packet, and at least ProbeSize
}

// An Arrival is what came of a train.
type Arrival struct {
	Count int
	Last  time.Duration // from when the first was sent until the last came
}

// Survey sends the trains, and returns what arrived of each. All namespaces read the same clock.
func (m *Mesh) Survey(s Survey, arrivals *[]Arrival) error {
	var mu sync.Mutex
	seen, missing, complete := make([]Arrival, len(s.Trains)), 0, make(chan struct{})
	for _, t := range s.Trains {
		missing += t.Count
	}
	// A packet has its train's start and number where an echo has its first two times, and then this mark.
	mark := time.Duration(rand.Int64())
	listen := func(conn stampedConn) {
		for e, _, err := conn.receive(); err == nil; e, _, err = conn.receive() {
			if i := int(e.Arrived); e.Returned == mark && i >= 0 && i < len(seen) {
				mu.Lock()
				seen[i] = Arrival{seen[i].Count + 1, max(seen[i].Last, e.Back-e.Sent)}
				if missing--; missing == 0 {
					close(complete)
				}
				mu.Unlock()
			}
		}
	}
	conns := map[string]stampedConn{}
	for _, t := range s.Trains {
		for _, namespace := range []string{t.From.Namespace, t.To.Namespace} {
			if _, open := conns[namespace]; open {
				continue
			}
			conn, err := listenInside(namespace)
			if err != nil {
				return err
			}
			defer conn.Close()
			conns[namespace] = conn
			go listen(conn)
		}
	}
	for i, t := range s.Trains {
		to := netip.AddrPortFrom(t.To.Addr, netip.MustParseAddrPort(conns[t.To.Namespace].LocalAddr().String()).Port())
		probe := Echo{Sent: now(), Arrived: time.Duration(i), Returned: mark}
		for range t.Count {
			conns[t.From.Namespace].send(probe, t.Size, to)
		}
		if i%32 == 31 {
			time.Sleep(time.Millisecond) // so that the probes do not queue behind each other
		}
	}
	select {
	case <-complete:
	case <-time.After(s.Patience):
	}
	mu.Lock()
	defer mu.Unlock()
	*arrivals = append(*arrivals, seen...)
	return nil
}

// listenInside opens a socket at a free port of a network namespace.
func listenInside(namespace string) (conn stampedConn, err error) {
	err = shaper.Inside(namespace, func() (err error) {
		if conn, err = listenStamped(0); err == nil {
			_ = conn.SetReadBuffer(1 << 20) // a smaller one only loses probes
		}
		return err
	})
	return conn, err
}
