package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"fogstorm/fogify/shaper"
	"fogstorm/testbed/wire"
)

// Trains asks for trains of UDP packets to be sent, each one way.
type Trains struct {
	All      []Train
	Patience time.Duration // how long to wait after the last is sent
}

// A Train is packets that are sent back to back.
type Train struct {
	From, To    shaper.Port
	Count, Size int // Size is that of each IP packet, and at least wire.ProbeSize.
}

// An Arrival is what came of a train.
type Arrival struct {
	Count int
	Last  time.Duration // from when the first was sent until the last came

	FromPort, ToPort uint16 // of its packets
}

// trainsAtOnce is how many trains are sent before a pause, which keeps them from queueing behind each other.
const trainsAtOnce = 32

// A meshServer serves the calls of a [Mesh]. A stack's containers have no agent, so it also probes for them.
type meshServer struct{ mesh *shaper.Mesh }

func newMeshServer(fail context.CancelCauseFunc) (meshServer, error) {
	mesh, err := shaper.StartMesh(rand.Uint64())
	if err == nil {
		go func() { fail(fmt.Errorf("the shaper ended: %w", mesh.Wait())) }()
	}
	return meshServer{mesh}, err
}

func (m meshServer) Set(w shaper.Wiring, _ *none) error { return m.mesh.Set(w) }

func (m meshServer) Traffic(_ none, all *map[netip.Addr]shaper.Traffic) error {
	*all = m.mesh.Traffic()
	return nil
}

// SendTrains measures one-way times, as all namespaces read the same clock. In place
// of an echo's three times, a packet has its train's start and number, and a random mark.
func (meshServer) SendTrains(trains Trains, arrivals *[]Arrival) error {
	var mu sync.Mutex
	seen := make([]Arrival, len(trains.All))
	missing := 0
	for _, t := range trains.All {
		missing += t.Count
	}
	complete := make(chan struct{})
	mark := time.Duration(rand.Int64())
	count := func(e wire.Echo, _ netip.AddrPort) {
		i := int(e.Arrived)
		if e.Returned != mark || i < 0 || i >= len(seen) {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		seen[i].Count++
		seen[i].Last = max(seen[i].Last, e.Back-e.Sent)
		missing--
		if missing == 0 {
			close(complete)
		}
	}
	conns := map[string]probeConn{}
	for _, t := range trains.All {
		for _, namespace := range []string{t.From.Namespace, t.To.Namespace} {
			if _, open := conns[namespace]; open {
				continue
			}
			conn, err := shaper.Inside(namespace, func() (probeConn, error) { return listenForProbes(0) })
			if err != nil {
				return err
			}
			defer conn.Close()
			_ = conn.SetReadBuffer(1 << 20) // A smaller buffer only loses probes.
			conns[namespace] = conn
			go conn.receiveAll(count)
		}
	}
	portOf := func(end shaper.Port) uint16 { return conns[end.Namespace].LocalAddr().(*net.UDPAddr).AddrPort().Port() }
	for i, t := range trains.All {
		to := netip.AddrPortFrom(t.To.Addr, portOf(t.To))
		probe := wire.Echo{Sent: now(), Arrived: time.Duration(i), Returned: mark}
		for range t.Count {
			conns[t.From.Namespace].send(probe, t.Size, to)
		}
		if (i+1)%trainsAtOnce == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	select {
	case <-complete:
	case <-time.After(trains.Patience):
	}
	mu.Lock()
	defer mu.Unlock()
	*arrivals = slices.Clone(seen)
	for i, t := range trains.All {
		(*arrivals)[i].FromPort, (*arrivals)[i].ToPort = portOf(t.From), portOf(t.To)
	}
	return nil
}
