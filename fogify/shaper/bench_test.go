package shaper

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"fogstorm/planner/model"
)

// A testHost is a new network namespace, with a thread that runs what it is sent.
type testHost struct {
	Port
	work chan func()
}

func (h testHost) do(b testing.TB, f func() error) {
	done := make(chan error)
	h.work <- func() { done <- f() }
	if err := <-done; err != nil {
		b.Fatal(err)
	}
}

func newTestHost(b testing.TB, addr string) testHost {
	h := testHost{Port{Addr: netip.MustParseAddr(addr)}, make(chan func())}
	go func() {
		runtime.LockOSThread()
		for f := range h.work {
			f()
		}
	}()
	b.Cleanup(func() { close(h.work) })
	h.do(b, func() error {
		namespace, err := netns.New()
		if err != nil {
			return err
		}
		b.Cleanup(func() { namespace.Close() })
		h.Namespace = fmt.Sprintf("/proc/self/fd/%d", namespace)
		loopback, err := netlink.LinkByName("lo")
		if err != nil {
			return err
		}
		return errors.Join(netlink.LinkSetUp(loopback), netlink.AddrAdd(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(h.Addr.AsSlice())}))
	})
	return h
}

// BenchmarkThroughput sends one TCP stream through a link for three seconds.
// A link of 100 Mbit/s carries 96.5 of payload, the rest being headers.
func BenchmarkThroughput(b *testing.B) {
	if os.Geteuid() != 0 {
		b.Skip("makes network namespaces, so needs root")
	}
	for _, link := range []struct {
		name string
		model.Link
	}{{"unlimited", model.Link{}}, {"100Mbit-5ms", model.Link{Bandwidth: 100e6, Delay: 5 * time.Millisecond}}} {
		b.Run(link.name, func(b *testing.B) {
			from, to := newTestHost(b, "192.0.2.1"), newTestHost(b, "192.0.2.2")
			s, err := Start([]Port{from.Port, to.Port}, 1, 1)
			if err != nil {
				b.Fatal(err)
			}
			defer s.Close()
			s.SetFleet(model.Fleet{Devices: make([]model.Device, 2), Links: [][]model.Link{{{}, link.Link}, {link.Link, {}}}})

			var listener net.Listener
			var sender net.Conn
			to.do(b, func() (err error) { listener, err = net.Listen("tcp4", to.Addr.String()+":0"); return err })
			defer listener.Close()
			from.do(b, func() (err error) { sender, err = net.Dial("tcp4", listener.Addr().String()); return err })
			defer sender.Close()
			receiver, err := listener.Accept()
			if err != nil {
				b.Fatal(err)
			}
			defer receiver.Close()
			go func() {
				for block := make([]byte, 1<<16); ; {
					if _, err := sender.Write(block); err != nil {
						return
					}
				}
			}()
			receive := func(d time.Duration) int64 {
				_ = receiver.SetReadDeadline(time.Now().Add(d))
				n, _ := io.Copy(io.Discard, receiver) // until the deadline
				return n
			}
			receive(time.Second) // TCP's slow start
			b.ReportMetric(float64(receive(3*time.Second))*8/3e6, "Mbit/s")
			b.ReportMetric(model.Millis(s.TakeLateness().P99), "late-p99-ms")
		})
	}
}

// BenchmarkPorts starts a shaper with many ports, each of which sends 100 packets a second, to every other in turn.
func BenchmarkPorts(b *testing.B) {
	if os.Geteuid() != 0 {
		b.Skip("makes network namespaces, so needs root")
	}
	for _, n := range []int{10, 100, 250} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			const delay = 10 * time.Millisecond
			fleet := model.Fleet{Devices: make([]model.Device, n), Links: slices.Repeat([][]model.Link{slices.Repeat([]model.Link{{Delay: delay}}, n)}, n)}
			ports, conns := make([]Port, n), make([]*net.UDPConn, n)
			for i := range ports {
				h := newTestHost(b, fmt.Sprint("192.0.2.", i+1))
				h.do(b, func() (err error) { conns[i], err = net.ListenUDP("udp4", &net.UDPAddr{Port: 9}); return err })
				defer conns[i].Close()
				ports[i] = h.Port
			}
			before, start := heapInUse(), time.Now()
			s, err := Start(ports, 1, 1)
			if err != nil {
				b.Fatal(err)
			}
			defer s.Close()
			s.SetFleet(fleet)
			b.ReportMetric(time.Since(start).Seconds(), "start-s")

			s.TakeLateness()
			const rounds = 300
			for round, start := 0, time.Now(); round < rounds; round++ {
				for i, conn := range conns {
					time.Sleep(time.Until(start.Add(delay * time.Duration(round*n+i) / time.Duration(n))))
					if _, err := conn.WriteToUDPAddrPort(make([]byte, 200), netip.AddrPortFrom(ports[(i+1+round%(n-1))%n].Addr, 9)); err != nil {
						b.Fatal(err)
					}
				}
			}
			time.Sleep(5 * delay)
			late := s.TakeLateness()
			if late.Packets != rounds*n {
				b.Errorf("%d of %d packets arrived", late.Packets, rounds*n)
			}
			b.ReportMetric(model.Millis(late.P99), "late-p99-ms")
			b.ReportMetric(100*late.Busy, "busy-%")
			b.ReportMetric((heapInUse() - before).MiB(), "heap-MiB")
		})
	}
}

func heapInUse() model.Bytes {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return model.Bytes(stats.HeapAlloc)
}
