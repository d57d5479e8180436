package agent

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/testbed/wire"
)

const (
	// udpHeaderBytes is the size of the IP and UDP headers together.
	udpHeaderBytes = 28
	// probingEvery is the time between two probes of a peer, after StartProbing.
	probingEvery = 200 * time.Millisecond
)

// A probeConn is a UDP socket for probes. The kernel notes when each packet
// arrives, so that the time that we take to wake up is not charged to the link.
type probeConn struct{ *net.UDPConn }

// listenForProbes opens a socket at a port, or at any for 0.
func listenForProbes(port int) (probeConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		errClosed := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) })
		return errors.Join(errClosed, err)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp4", ":"+strconv.Itoa(port))
	if err != nil {
		return probeConn{}, err
	}
	return probeConn{conn.(*net.UDPConn)}, nil
}

// receive returns the three times at the start of the next packet, with Back set to its arrival.
func (c probeConn) receive() (wire.Echo, netip.AddrPort, error) {
	var stamp unix.Timespec // on the wall clock
	packet := make([]byte, wire.ProbeSize-udpHeaderBytes)
	control := make([]byte, unix.CmsgSpace(binary.Size(stamp)))
	_, _, _, peer, err := c.ReadMsgUDPAddrPort(packet, control)
	if err != nil {
		return wire.Echo{}, peer, err
	}
	_, err = binary.Decode(control[unix.CmsgLen(0):], binary.NativeEndian, &stamp)
	age := time.Since(time.Unix(stamp.Unix())) // This is read first, so that a pause between the two clocks never shortens a link.
	d := decoder(packet)
	return wire.Echo{Back: now() - slowdown.Scenario(age), Sent: d.duration(), Arrived: d.duration(), Returned: d.duration()}, peer, err
}

// receiveAll handles each packet, until the socket is closed or fails.
func (c probeConn) receiveAll(handle func(e wire.Echo, peer netip.AddrPort)) {
	for {
		e, peer, err := c.receive()
		if err != nil {
			return
		}
		handle(e, peer)
	}
}

// send sends the first three times in an IP packet of that size. If it fails, the probe counts as lost.
func (c probeConn) send(e wire.Echo, size int, peer netip.AddrPort) {
	packet := make([]byte, max(size, wire.ProbeSize)-udpHeaderBytes)
	appendFields(packet[:0], int64(e.Sent), int64(e.Arrived), int64(e.Returned))
	_, _ = c.WriteToUDPAddrPort(packet, peer)
}

// ping sends each peer a probe of that size, for it to echo.
func (c probeConn) ping(size int, peers ...netip.Addr) {
	for _, peer := range peers {
		c.send(wire.Echo{Sent: now()}, size, netip.AddrPortFrom(peer, wire.EchoPort))
	}
}

func serveEcho() error {
	conn, err := listenForProbes(wire.EchoPort)
	if err != nil {
		return err
	}
	go conn.receiveAll(func(e wire.Echo, peer netip.AddrPort) {
		conn.send(wire.Echo{Sent: e.Sent, Arrived: e.Back, Returned: now()}, wire.ProbeSize, peer)
	})
	return nil
}

// A prober measures a device's links.
type prober struct {
	mu    sync.Mutex
	trips []wire.Trip // since the last report
	open  closers
}

func (*prober) Probe(p wire.Probe, echoes *[]wire.Echo) error {
	conn, err := listenForProbes(0)
	if err != nil {
		return err
	}
	defer conn.Close()
	a, err := newAlarm()
	if err != nil {
		return err
	}
	defer a.Close()
	go func() {
		start := now()
		for n := 0; n < p.Count && a.sleepUntil(start+time.Duration(n)*p.Interval) == nil; n++ {
			conn.ping(p.Size, p.Peer)
		}
		_ = conn.SetReadDeadline(time.Now().Add(slowdown.Wall(p.Patience))) // It fails only once the call has returned.
	}()
	for len(*echoes) < p.Count {
		e, _, err := conn.receive()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return err
		}
		*echoes = append(*echoes, e)
	}
	return nil
}

func (p *prober) StartProbing(peers []netip.Addr, _ *none) error {
	conn, err := listenForProbes(0)
	if err != nil {
		return err
	}
	a, err := newAlarm()
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = append(p.open, conn, a)
	go func() {
		for a.sleepUntil(now()+probingEvery) == nil {
			conn.ping(wire.ProbeSize, peers...)
		}
	}()
	go conn.receiveAll(func(e wire.Echo, peer netip.AddrPort) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.trips = append(p.trips, wire.Trip{Peer: peer.Addr().Unmap(), Time: e.RoundTrip()})
	})
	return nil
}

func (p *prober) take() []wire.Trip {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.trips
	p.trips = nil
	return taken
}

func (p *prober) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open.closeAll()
	p.trips = nil
}
