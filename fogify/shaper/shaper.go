// Package shaper delays, drops and paces the packets between network
// namespaces, for each ordered pair, in user space and without netem. It is
// not a library: only fogstorm/planner keeps its API between releases.
//
//	sender ─► its TUN device ─► bandwidth ─► loss ─► delay ─► receiver's TUN device
package shaper

import (
	"container/heap"
	"errors"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/planner/model"
)

// A Port is one device's place on the network.
type Port struct {
	Namespace string     // path of its network namespace
	Addr      netip.Addr // IPv4
}

// A Shaper carries all traffic between its ports, on one thread.
type Shaper struct {
	tuns   []int
	byAddr map[netip.Addr]int
	epoll  int
	timer  int
	done   chan error

	mu       sync.Mutex
	links    [][]link
	random   *rand.Rand
	flying   inFlight
	spare    []*packet
	serial   uint64
	lateness histogram
	closed   bool
}

// Start routes the traffic between the ports through perfect links; see SetLinks.
func Start(ports []Port, seed uint64) (*Shaper, error) {
	s := &Shaper{byAddr: map[netip.Addr]int{}, random: rand.New(rand.NewPCG(seed, 0)), done: make(chan error, 1)}
	s.lateness.since = now()
	if err := s.open(ports); err != nil {
		return nil, errors.Join(err, s.closeFiles())
	}
	go func() { s.done <- s.run() }()
	return s, nil
}

func (s *Shaper) open(ports []Port) (err error) {
	if s.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	if s.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err != nil {
		return err
	}
	if err := unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, s.timer, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: -1}); err != nil {
		return err
	}
	for i, port := range ports {
		tun, err := attach(port, ports)
		if err != nil {
			return err
		}
		s.tuns, s.links, s.byAddr[port.Addr] = append(s.tuns, tun), append(s.links, make([]link, len(ports))), i
		if err := unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, tun, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}); err != nil {
			return err
		}
	}
	return nil
}

// SetLinks applies links[from][to], in the order of the ports, to the packets sent from now
// on. It drops those on their way, so that no backlog outlasts the change.
func (s *Shaper) SetLinks(links [][]model.Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flying = nil
	for from, row := range links {
		for to, quality := range row {
			s.links[from][to] = link{Link: quality}
		}
	}
}

// TakeLateness returns the lateness of the packets released since the last call.
func (s *Shaper) TakeLateness() Lateness {
	s.mu.Lock()
	defer s.mu.Unlock()
	summary := s.lateness.summary(now())
	s.lateness = histogram{since: now()}
	return summary
}

// Wait blocks until the shaper fails or is closed.
func (s *Shaper) Wait() error {
	err := <-s.done
	s.done <- err
	return err
}

// Close removes the TUN devices, and with them the routes.
func (s *Shaper) Close() error {
	s.mu.Lock()
	s.closed = true
	err := s.wakeAt(1)
	s.mu.Unlock()
	return errors.Join(err, s.Wait(), s.closeFiles())
}

func (s *Shaper) closeFiles() error {
	var errs []error
	for _, fd := range append(s.tuns, s.epoll, s.timer) {
		if fd > 0 {
			errs = append(errs, unix.Close(fd))
		}
	}
	return errors.Join(errs...)
}

func (s *Shaper) run() error {
	runtime.LockOSThread() // never unlocked, so that the thread ends with its raised priority
	runFirst()
	events := make([]unix.EpollEvent, len(s.tuns)+1)
	for {
		n, err := epollWait(s.epoll, events)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if more, err := s.step(events[:n]); !more || err != nil {
			return err
		}
	}
}

func (s *Shaper) step(events []unix.EpollEvent) (more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lateness.working -= now()
	for _, event := range events {
		if event.Fd >= 0 {
			if err := s.receive(int(event.Fd)); err != nil {
				return false, err
			}
		}
	}
	s.release()
	s.lateness.working += now()
	var next time.Duration // zero disarms the timer
	if len(s.flying) > 0 {
		next = s.flying[0].due
	}
	return !s.closed, s.wakeAt(next)
}

// receive takes a port's packets, but few enough that none that is due waits long.
func (s *Shaper) receive(from int) error {
	for range 32 {
		if len(s.spare) == 0 {
			s.spare = append(s.spare, &packet{data: make([]byte, mtu)})
		}
		p := s.spare[len(s.spare)-1]
		n, err := transfer(unix.SYS_READ, s.tuns[from], p.data[:mtu])
		if errors.Is(err, unix.EAGAIN) {
			return nil
		} else if err != nil {
			return err
		}
		p.data = p.data[:n]
		if n < 20 || p.data[0]>>4 != 4 { // not IPv4
			continue
		}
		var known, arrives bool
		if p.to, known = s.byAddr[netip.AddrFrom4([4]byte(p.data[16:20]))]; !known {
			continue
		}
		if p.due, arrives = s.links[from][p.to].admit(now(), n, s.random); arrives {
			s.serial++
			p.serial, s.spare = s.serial, s.spare[:len(s.spare)-1]
			heap.Push(&s.flying, p)
		}
	}
	return nil
}

func (s *Shaper) release() {
	for len(s.flying) > 0 {
		late := now() - s.flying[0].due
		if late < 0 {
			return
		}
		p := heap.Pop(&s.flying).(*packet)
		_, _ = transfer(unix.SYS_WRITE, s.tuns[p.to], p.data) // a device that is down loses the packet
		s.lateness.add(late)
		s.spare = append(s.spare, p)
	}
}

func (s *Shaper) wakeAt(t time.Duration) error {
	return unix.TimerfdSettime(s.timer, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(t))}, nil)
}
