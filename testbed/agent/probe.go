package agent

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ProbeSize is the least size of a probe on the link: IP and UDP headers, and three times.
const ProbeSize = headers + 24

const headers = 28

// A Probe asks for packets to be sent to a peer, which returns the first ProbeSize bytes of each.
type Probe struct {
	Peer     netip.Addr
	Count    int
	Interval time.Duration
	Size     int           // of each IP packet
	Patience time.Duration // how long to wait after the last is sent
}

// An Echo is a probe that came back. Arrived and Returned are on the peer's clock.
type Echo struct{ Sent, Arrived, Returned, Back time.Duration }

// RoundTrip returns the time on the links, without the peer's time to answer.
func (e Echo) RoundTrip() time.Duration { return e.Back - e.Sent - (e.Returned - e.Arrived) }

// A stampedConn has the kernel note when each packet arrives, so that the time
// that we take to wake up is not charged to the link.
type stampedConn struct{ *net.UDPConn }

func listenStamped(port int) (stampedConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		failed := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) })
		return errors.Join(failed, err)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp4", ":"+strconv.Itoa(port))
	if err != nil {
		return stampedConn{}, err
	}
	return stampedConn{conn.(*net.UDPConn)}, nil
}

// receive returns the times at the start of the next packet, with Back set to its arrival.
func (c stampedConn) receive() (e Echo, peer netip.AddrPort, err error) {
	packet, control := make([]byte, 32), make([]byte, 64)
	if _, _, _, peer, err = c.ReadMsgUDPAddrPort(packet, control); err != nil {
		return e, peer, err
	}
	var stamp unix.Timespec // on the wall clock
	_, errStamp := binary.Decode(control[unix.CmsgLen(0):], binary.NativeEndian, &stamp)
	_, errTimes := binary.Decode(packet, binary.BigEndian, &e)
	age := time.Since(time.Unix(stamp.Unix())) // read first, so that a pause between the two clocks never shortens a link
	e.Back = now() - age
	return e, peer, errors.Join(errStamp, errTimes)
}

// send sends the first three times in an IP packet of that size. If it fails, the probe counts as lost.
func (c stampedConn) send(e Echo, size int, peer netip.AddrPort) {
	packet := make([]byte, max(size, ProbeSize)-headers)
	for i, t := range []time.Duration{e.Sent, e.Arrived, e.Returned} {
		binary.BigEndian.PutUint64(packet[8*i:], uint64(t))
	}
	_, _ = c.WriteToUDPAddrPort(packet, peer)
}

func serveEcho() error {
	conn, err := listenStamped(echoPort)
	if err != nil {
		return err
	}
	go func() {
		for {
			e, peer, err := conn.receive()
			if err != nil {
				return
			}
			conn.send(Echo{Sent: e.Sent, Arrived: e.Back, Returned: now()}, ProbeSize, peer)
		}
	}()
	return nil
}

// Probe returns the echoes in the order of their return.
func (d *Device) Probe(p Probe, echoes *[]Echo) error {
	conn, err := listenStamped(0)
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
			conn.send(Echo{Sent: now()}, p.Size, netip.AddrPortFrom(p.Peer, echoPort))
		}
		_ = conn.SetReadDeadline(time.Now().Add(p.Patience))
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
