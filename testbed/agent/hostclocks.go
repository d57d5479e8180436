package agent

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"fogstorm/testbed/wire"
)

const (
	clockEvery     = 100 * time.Millisecond // between two probes of another host's clock
	clockEchoes    = 20                     // how many of the latest are kept
	firstEvery     = clockEvery / 10        // between the first clockEchoes probes
	firstEchoes    = 8                      // needed for the first reading
	firstEchoesDue = 20 * time.Second

	// maxDrift is how fast two clocks are taken to part at most. Quartz stays well within it.
	maxDrift = 100e-6
	// absentAfter is the silence from which a host counts as out of reach.
	absentAfter = time.Second
)

// clockOf reads a clock from the echo that bounds it best. A probe met the other clock at some time between
// leaving and coming back, so taking the middle is off by at most half the round trip, and by the drift since.
func clockOf(echoes []wire.Echo, at time.Duration) wire.Clock {
	c := wire.Clock{Silent: at - echoes[len(echoes)-1].Back}
	var trips []time.Duration
	for i, e := range echoes {
		trips = append(trips, e.RoundTrip())
		if bound := e.RoundTrip()/2 + time.Duration(maxDrift*float64(at-e.Sent)); i == 0 || bound < c.Error {
			c.Ahead = ((e.Arrived - e.Sent) + (e.Returned - e.Back)) / 2
			c.Error = bound
		}
	}
	slices.Sort(trips)
	c.RoundTrip = trips[len(trips)/2]
	return c
}

// A clockWatch keeps reading the clocks of other hosts' shapers.
type clockWatch struct {
	mu     sync.Mutex
	echoes map[netip.Addr][]wire.Echo
	absent map[netip.Addr]time.Duration
}

// watchClocks passes each new reading to update. It returns once every peer has answered often enough.
// Should the socket fail later, the hosts fall silent, and that ends the run.
func watchClocks(peers []netip.Addr, update func(peer netip.Addr, ahead time.Duration)) (*clockWatch, error) {
	conn, err := listenForProbes(0)
	if err != nil {
		return nil, err
	}
	w := &clockWatch{echoes: map[netip.Addr][]wire.Echo{}, absent: map[netip.Addr]time.Duration{}}
	go func() {
		for range clockEchoes {
			conn.ping(wire.ProbeSize, peers...)
			time.Sleep(firstEvery)
		}
		for {
			conn.ping(wire.ProbeSize, peers...)
			time.Sleep(clockEvery)
		}
	}()
	go conn.receiveAll(func(e wire.Echo, from netip.AddrPort) {
		peer := from.Addr().Unmap()
		update(peer, w.add(peer, e))
	})
	return w, w.awaitAnswers(peers)
}

func (w *clockWatch) add(peer netip.Addr, e wire.Echo) (ahead time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	echoes := w.echoes[peer]
	if n := len(echoes); n > 0 && e.Back-echoes[n-1].Back > absentAfter {
		w.absent[peer] += e.Back - echoes[n-1].Back
	}
	w.echoes[peer] = append(echoes[max(0, len(echoes)+1-clockEchoes):], e)
	return clockOf(w.echoes[peer], e.Back).Ahead
}

func (w *clockWatch) awaitAnswers(peers []netip.Addr) error {
	for start := time.Now(); ; time.Sleep(firstEvery) {
		w.mu.Lock()
		i := slices.IndexFunc(peers, func(peer netip.Addr) bool { return len(w.echoes[peer]) < firstEchoes })
		w.mu.Unlock()
		if i < 0 {
			return nil
		} else if time.Since(start) > firstEchoesDue {
			return fmt.Errorf("the shaper at %s does not answer over the overlay network; "+
				"open UDP port 4789 and port 7946 between all hosts", peers[i])
		}
	}
}

func (w *clockWatch) read(peer netip.Addr) wire.Clock {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := clockOf(w.echoes[peer], now())
	c.Absent = w.absent[peer]
	if c.Silent > absentAfter {
		c.Absent += c.Silent
	}
	return c
}
