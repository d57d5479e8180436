package agent

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"
)

// ProbeSize is the least size of a probe on the link: IP and UDP headers, and two times.
const ProbeSize = headers + 16

const headers = 28

// A Probe asks for packets to be sent to a peer, which returns the first ProbeSize bytes of each.
type Probe struct {
	Peer     netip.Addr
	Count    int
	Interval time.Duration
	Size     int           // of each IP packet
	Patience time.Duration // how long to wait after the last is sent
}

// An Echo is a probe that came back. Turned is on the peer's clock.
type Echo struct{ Sent, Turned, Back time.Duration }

func serveEcho() error {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{Port: echoPort})
	if err != nil {
		return err
	}
	go func() {
		packet := make([]byte, 2048)
		for {
			_, peer, err := conn.ReadFromUDPAddrPort(packet)
			if err != nil {
				return
			}
			binary.BigEndian.PutUint64(packet[8:], uint64(now()))
			_, _ = conn.WriteToUDPAddrPort(packet[:16], peer) // the peer counts it as lost
		}
	}()
	return nil
}

// Probe returns the echoes in the order of their return.
func (d *Device) Probe(p Probe, echoes *[]Echo) error {
	conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(p.Peer, echoPort)))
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
		packet, start := make([]byte, max(p.Size, ProbeSize)-headers), now()
		for n := 0; n < p.Count && a.sleepUntil(start+time.Duration(n)*p.Interval) == nil; n++ {
			binary.BigEndian.PutUint64(packet, uint64(now()))
			_, _ = conn.Write(packet) // counts as lost
		}
		_ = conn.SetReadDeadline(time.Now().Add(p.Patience))
	}()

	reply := make([]byte, 16)
	for len(*echoes) < p.Count {
		if _, err := conn.Read(reply); errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return err
		}
		sent, turned := binary.BigEndian.Uint64(reply), binary.BigEndian.Uint64(reply[8:])
		*echoes = append(*echoes, Echo{Sent: time.Duration(sent), Turned: time.Duration(turned), Back: now()})
	}
	return nil
}
