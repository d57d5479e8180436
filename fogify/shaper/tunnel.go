package shaper

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A packet for another host goes there at once, over UDP, with the time at which
// it is due on that host's clock. So whatever the real network takes, steadily
// or not, comes off the link's delay. If it takes longer, the packet is late.
//
//	due (8 bytes) | count of the frames to that host (4) | sender's port (4) | packet
const (
	tunnelPort  = 7006
	frameHeader = 16

	// tunnelBuffer holds a burst that fills several links' queues.
	tunnelBuffer = 16 << 20
)

// A farHost is another host's shaper.
type farHost struct {
	addr           netip.Addr
	ahead          time.Duration // its clock, of ours
	sent, received uint32        // the counts in the latest frames
}

// reach returns the host with that shaper, and opens the tunnel if it is the first.
func (s *Shaper) reach(addr netip.Addr) (_ *farHost, err error) {
	for _, h := range s.far {
		if h != nil && h.addr == addr {
			return h, nil
		}
	}
	if s.tunnel > 0 {
		return &farHost{addr: addr}, nil
	}
	if s.tunnel, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, err
	}
	s.frame = make([]byte, frameHeader+mtu)
	return &farHost{addr: addr}, errors.Join(
		unix.SetsockoptInt(s.tunnel, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, tunnelBuffer),
		unix.SetsockoptInt(s.tunnel, unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, tunnelBuffer),
		unix.Bind(s.tunnel, &unix.SockaddrInet4{Port: tunnelPort}),
		unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, s.tunnel, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: tunnelEvent}))
}

// SetClock says how far the clock of another host's shaper is ahead of ours.
func (s *Shaper) SetClock(via netip.Addr, ahead time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.far {
		if h != nil && h.addr == via {
			h.ahead = ahead
			return
		}
	}
}

func (s *Shaper) sendFar(from int, p *packet) {
	h := s.far[p.to]
	h.sent++
	frame := binary.BigEndian.AppendUint64(s.frame[:0], uint64(p.due+h.ahead))
	frame = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(frame, h.sent), uint32(from))
	// If this fails, the other host counts the packet as lost.
	_ = unix.Sendto(s.tunnel, append(frame, p.data...), 0, &unix.SockaddrInet4{Addr: h.addr.As4(), Port: tunnelPort})
}

// receiveFar takes packets from other hosts.
func (s *Shaper) receiveFar() error {
	for range atOnce {
		n, sender, err := receiveFrom(s.tunnel, s.frame)
		if errors.Is(err, unix.EAGAIN) {
			return nil
		} else if err != nil {
			return err
		}
		s.unpack(s.frame[:n], sender)
	}
	return nil
}

// receiveFrom is transfer for a UDP socket, with the sender's address.
func receiveFrom(socket int, frame []byte) (int, netip.Addr, error) {
	var sender unix.RawSockaddrInet4
	size := uint32(unix.SizeofSockaddrInet4)
	n, err := outcome(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(socket), uintptr(unsafe.Pointer(&frame[0])), uintptr(len(frame)), 0,
		uintptr(unsafe.Pointer(&sender)), uintptr(unsafe.Pointer(&size))))
	return n, netip.AddrFrom4(sender.Addr), err
}

// unpack takes a frame only from the shaper of its device's host, as a job's code can send to the tunnel too.
func (s *Shaper) unpack(frame []byte, sender netip.Addr) {
	to, known := s.receiver(frame[min(frameHeader, len(frame)):])
	if !known {
		return
	}
	due, count, from := binary.BigEndian.Uint64(frame), binary.BigEndian.Uint32(frame[8:]), int(binary.BigEndian.Uint32(frame[12:]))
	if from >= len(s.far) || s.far[from] == nil || s.far[from].addr != sender || s.far[to] != nil {
		return
	}
	if h := s.far[from]; int32(count-h.received) > 0 {
		s.lateness.lost, h.received = s.lateness.lost+int(count-h.received-1), count
	} else { // it was overtaken, and so counted
		s.lateness.lost = max(0, s.lateness.lost-1)
	}
	// A new reading of the clocks must not let one packet overtake another.
	l, p := &s.links[from][to], s.nextSpare()
	l.lastDue = max(l.lastDue, time.Duration(due))
	p.due, p.to, p.data = l.lastDue, to, append(p.data[:0], frame[frameHeader:]...)
	s.launch(p)
}
