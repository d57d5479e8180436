package shaper

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	tunnelPort   = 7006
	frameHeader  = 16
	tunnelBuffer = 16 << 20 // This holds a burst that fills several links' queues.
)

// A tunnel takes a packet to another host at once, over UDP, with the time at which it is due on that host's clock.
// So whatever the real network takes, steadily or not, comes off the link's delay. If it takes longer, the packet is late.
//
//	due (8 bytes) | count of the frames to that host (4) | sender's port (4) | packet
type tunnel struct {
	socket int
	frame  []byte                     // for the one that is being sent or received
	hosts  map[netip.Addr]*remoteHost // by the addresses of their shapers
}

// A remoteHost is another host's shaper.
type remoteHost struct {
	addr           netip.Addr
	ahead          time.Duration // how far its clock is ahead of ours
	sent, received uint32        // the counts in the latest frames
}

func (t *tunnel) send(to *remoteHost, port int, packet []byte, due time.Duration) {
	to.sent++
	frame := binary.BigEndian.AppendUint64(t.frame[:0], uint64(due+to.ahead))
	frame = binary.BigEndian.AppendUint32(frame, to.sent)
	frame = binary.BigEndian.AppendUint32(frame, uint32(port))
	// If this fails, the other host counts the packet as lost.
	_ = unix.Sendto(t.socket, append(frame, packet...), 0, &unix.SockaddrInet4{Addr: to.addr.As4(), Port: tunnelPort})
}

// receive passes the frames that have arrived to unpack. It returns EAGAIN when there are no more.
func (t *tunnel) receive(unpack func(frame []byte, sender netip.Addr)) error {
	for range packetsAtOnce {
		var sender unix.RawSockaddrInet4
		size := uint32(unix.SizeofSockaddrInet4)
		n, err := outcome(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(t.socket), uintptr(unsafe.Pointer(&t.frame[0])),
			uintptr(len(t.frame)), 0, uintptr(unsafe.Pointer(&sender)), uintptr(unsafe.Pointer(&size))))
		if err != nil {
			return err
		}
		unpack(t.frame[:n], netip.AddrFrom4(sender.Addr))
	}
	return nil
}

// addRemote puts a port on the host of another shaper, and opens the tunnel if it is the first such port.
func (s *Shaper) addRemote(port int, via netip.Addr) error {
	if s.tunnel.hosts == nil {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		s.tunnel = tunnel{socket, make([]byte, frameHeader+mtu), map[netip.Addr]*remoteHost{}}
		err = errors.Join(
			unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, tunnelBuffer),
			unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, tunnelBuffer),
			unix.Bind(socket, &unix.SockaddrInet4{Port: tunnelPort}),
			s.watch(socket, func() error { return s.tunnel.receive(s.unpack) }))
		if err != nil {
			return err
		}
	}
	if s.tunnel.hosts[via] == nil {
		s.tunnel.hosts[via] = &remoteHost{addr: via}
	}
	s.devices[port].remote = s.tunnel.hosts[via]
	return nil
}

// SetClock says how far the clock of another host's shaper is ahead of ours. It passes over a host that has no port.
func (s *Shaper) SetClock(via netip.Addr, ahead time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if host := s.tunnel.hosts[via]; host != nil {
		host.ahead = ahead
	}
}

// unpack launches a frame's packet. It takes one only from the shaper of its sender's host, as a job's code can send to the tunnel too.
func (s *Shaper) unpack(frame []byte, sender netip.Addr) {
	data := frame[min(frameHeader, len(frame)):]
	to, known := s.byAddr[addressee(data)]
	if !known {
		return
	}
	due, count, from := binary.BigEndian.Uint64(frame), binary.BigEndian.Uint32(frame[8:]), int(binary.BigEndian.Uint32(frame[12:]))
	host := s.tunnel.hosts[sender]
	if host == nil || from >= len(s.devices) || s.devices[from].remote != host || s.devices[to].remote != nil {
		return
	}
	if gap := int32(count - host.received); gap > 0 {
		s.lateness.lost += int(gap - 1)
		host.received = count
	} else { // A later frame overtook this one, which was then counted as lost.
		s.lateness.lost = max(0, s.lateness.lost-1)
	}
	l := &s.devices[from].links[to]
	l.lastDue = max(l.lastDue, time.Duration(due)) // A new reading of the clocks must not let one packet overtake another.
	p := s.nextSpare()
	p.data = append(p.data[:0], data...)
	s.launch(p, s.devices[to].receiverFor(&s.devices[from]), l.lastDue)
}
