package shaper

import (
	"container/heap"
	"errors"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"fogstorm/planner/model"
)

const (
	// In one step, the loop reads from so many files, and so many packets from each: few enough that no packet that is due waits long.
	inputsAtOnce, packetsAtOnce = 64, 32
	// These are the size of an IPv4 header, and where in it the protocol and the receiver's address are.
	ipHeaderBytes, protocolOffset, receiverOffset = 20, 9, 16

	// ShortestSlice is the least time slice that the kernel grants. A thread that has it preempts others when it wakes.
	ShortestSlice = 100 * time.Microsecond
)

// A loop reads packets, holds each until it is due, and writes it to its receiver, all on one thread.
// A Shaper and a Mesh each have one, and decide for it where a packet goes and when.
type loop struct {
	epoll, timer int
	slowdown     time.Duration // how many times slower than the monotonic clock the links' clock runs
	ended        chan struct{}
	err          error // why it ended

	mu       sync.Mutex           // It is held through a step, and also guards the links that packets cross.
	inputs   map[int]func() error // what to do when a file descriptor can be read
	random   *rand.Rand
	flying   inFlight
	spare    []*packet
	serial   uint64
	lateness histogram
	closed   bool
}

// A packet is on its way.
type packet struct {
	data    []byte
	to      *receiver
	due     time.Duration
	serial  uint64 // orders packets that are due together
	crossed bool   // It has crossed its receiver's link too, and is due to be written.
}

// A receiver is the second half of a packet's way or, with a relay, a stop before that.
type receiver struct {
	// relay takes a packet that is due, and returns when it is due at the next receiver. That is nil if it goes no further here.
	relay func(*packet) (time.Duration, *receiver)

	end      *endpoint // nil once the way has been removed
	down     *link     // nil if the receiver delays nothing
	firewall Firewall

	delivered func(*packet) // if it is not nil, it is told of each packet that has come all the way
}

// An endpoint is an address in a namespace, with the queues that all its links share.
type endpoint struct {
	tun              *tun
	uplink, downlink queue
	carried          Traffic
}

func (l *loop) open(seed uint64, slowdown int) (err error) {
	l.slowdown = time.Duration(max(slowdown, 1))
	l.ended = make(chan struct{})
	l.inputs = map[int]func() error{}
	l.random = rand.New(rand.NewPCG(seed, 0))
	l.lateness.since = l.now()
	l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	l.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return errors.Join(err, unix.Close(l.epoll))
	}
	return l.watch(l.timer, func() error { return nil }) // Every step sets the timer anew, which also clears it.
}

// watch has the loop call read whenever a file can be read. The loop closes the file when it is closed.
func (l *loop) watch(fd int, read func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inputs[fd] = read
	return unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// Wait blocks until the shaping fails or is closed.
func (l *loop) Wait() error {
	<-l.ended
	return l.err
}

// Close removes the TUN devices, and with them the routes.
func (l *loop) Close() error {
	l.mu.Lock()
	l.closed = true
	err := l.wakeAt(l.now())
	l.mu.Unlock()
	return errors.Join(err, l.Wait(), l.closeFiles())
}

func (l *loop) closeFiles() error {
	errs := []error{unix.Close(l.epoll)}
	for fd := range l.inputs {
		errs = append(errs, unix.Close(fd))
	}
	return errors.Join(errs...)
}

// TakeLateness returns the lateness of the packets released since the last call.
func (l *loop) TakeLateness() Lateness {
	l.mu.Lock()
	defer l.mu.Unlock()
	summary := l.lateness.summary(l.now())
	l.lateness = histogram{since: l.now()}
	return summary
}

func (l *loop) run() {
	defer close(l.ended)
	runtime.LockOSThread() // It is never unlocked, so that the thread ends with its raised priority.
	// The thread should preempt the devices. Many kernels refuse a container real-time priority,
	// and a short time slice then comes closest. Either way, Lateness shows what was achieved.
	if unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0) != nil {
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Nice: -20, Runtime: uint64(ShortestSlice)}, 0)
	}
	events := make([]unix.EpollEvent, inputsAtOnce)
	for more := true; more && l.err == nil; {
		n, err := epollWait(l.epoll, events)
		if err != nil && !errors.Is(err, unix.EINTR) {
			l.err = err
			return
		}
		more, l.err = l.step(events[:n])
	}
}

func (l *loop) step(events []unix.EpollEvent) (more bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := l.now()
	for _, event := range events {
		if read, watched := l.inputs[int(event.Fd)]; watched {
			if err := read(); err != nil && !errors.Is(err, unix.EAGAIN) {
				return false, err
			}
		}
	}
	l.release()
	l.lateness.working += l.now() - start
	var next time.Duration // Zero disarms the timer.
	if len(l.flying) > 0 {
		next = l.flying[0].due
	}
	return !l.closed, l.wakeAt(next)
}

// readTUN passes a TUN device's packets to route, which may launch them. It returns EAGAIN when there are no more.
func (l *loop) readTUN(t *tun, route func(p *packet, to netip.Addr)) error {
	for range packetsAtOnce {
		p := l.nextSpare()
		n, err := transfer(unix.SYS_READ, t.fd, p.data[:mtu])
		if err != nil {
			return err
		}
		p.data = p.data[:n]
		route(p, addressee(p.data))
	}
	return nil
}

// addressee returns the address that an IPv4 packet is for. For any other packet it returns the zero address, which no port has.
func addressee(data []byte) netip.Addr {
	if len(data) < ipHeaderBytes || data[0]>>4 != 4 {
		return netip.Addr{}
	}
	return netip.AddrFrom4([4]byte(data[receiverOffset:]))
}

// nextSpare returns a packet to fill. It stays spare unless it is launched.
func (l *loop) nextSpare() *packet {
	if len(l.spare) == 0 {
		l.spare = append(l.spare, &packet{data: make([]byte, mtu)})
	}
	return l.spare[len(l.spare)-1]
}

// launch sends the packet from nextSpare on its way, to reach a receiver when it is due.
func (l *loop) launch(p *packet, to *receiver, due time.Duration) {
	l.spare = l.spare[:len(l.spare)-1]
	l.serial++
	*p = packet{data: p.data, to: to, due: due, serial: l.serial}
	heap.Push(&l.flying, p)
}

// release takes each packet that is due one step further.
func (l *loop) release() {
	for len(l.flying) > 0 {
		late := l.now() - l.flying[0].due
		if late < 0 {
			return
		}
		p := heap.Pop(&l.flying).(*packet)
		switch to := p.to; {
		case to.relay != nil:
			if p.due, p.to = to.relay(p); p.to != nil {
				heap.Push(&l.flying, p)
				continue
			}
		case to.end == nil:
		case to.down != nil && !p.crossed:
			// Only now is its place in the receiver's queue known: packets from nearer senders may have come first.
			p.due, p.crossed = to.down.admit(p.due, len(p.data), l.random)
			if p.crossed {
				heap.Push(&l.flying, p)
				continue
			}
		case !to.firewall.dropsPacket(p.data):
			_, _ = transfer(unix.SYS_WRITE, to.end.tun.fd, p.data) // A device that is down loses the packet.
			to.end.carried.Received += model.Bytes(len(p.data))
			l.lateness.add(late)
			if to.delivered != nil {
				to.delivered(p)
			}
		}
		l.spare = append(l.spare, p)
	}
}

// now reads the links' clock, on which all the shaper's times are.
func (l *loop) now() time.Duration { return Now() / l.slowdown }

func (l *loop) wakeAt(t time.Duration) error {
	return unix.TimerfdSettime(l.timer, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(t * l.slowdown))}, nil)
}

// inFlight is a heap of packets, the next one due first.
type inFlight []*packet

func (h inFlight) Len() int      { return len(h) }
func (h inFlight) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h inFlight) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].serial < h[j].serial
}
func (h *inFlight) Push(p any) { *h = append(*h, p.(*packet)) }
func (h *inFlight) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// The system calls for each packet bypass Go's scheduler. If it were told of them, it would
// wake its monitor thread each time, which nearly doubles the shaper's CPU time.

// Now reads the monotonic clock without telling Go's scheduler.
func Now() time.Duration {
	var t unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t)), 0) // This call cannot fail.
	return time.Duration(t.Nano())
}

// epollWait blocks until there are events, or the runtime interrupts it to run something else.
func epollWait(epoll int, events []unix.EpollEvent) (int, error) {
	const forever = ^uintptr(0)
	return outcome(unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
		uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), forever, 0, 0))
}

// transfer reads or writes a packet, without blocking.
func transfer(call uintptr, fd int, packet []byte) (int, error) {
	return outcome(unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&packet[0])), uintptr(len(packet))))
}

func outcome(n, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
