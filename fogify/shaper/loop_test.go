package shaper

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/planner/model"
)

// A testPeer is a namespace with a UDP socket.
type testPeer struct {
	Port
	conn *net.UDPConn
}

func newTestPeer(t *testing.T, addr string) testPeer {
	if os.Geteuid() != 0 {
		t.Skip("makes network namespaces, so needs root")
	}
	h := newTestHost(t, addr)
	conn, err := Inside(h.Namespace, func() (*net.UDPConn, error) { return net.ListenUDP("udp4", &net.UDPAddr{Port: 9}) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return testPeer{h.Port, conn}
}

// send sends an IP packet of 1,000 bytes.
func (p testPeer) send(to testPeer) error {
	_, err := p.conn.WriteToUDPAddrPort(make([]byte, 1000-28), netip.AddrPortFrom(to.Addr, 9))
	return err
}

func (p testPeer) receives(within time.Duration) bool {
	_ = p.conn.SetReadDeadline(time.Now().Add(within))
	_, err := p.conn.Read(make([]byte, mtu))
	return err == nil
}

// takes demands that a packet arrives, and no sooner than that.
func (p testPeer) takes(t *testing.T, to testPeer, least time.Duration) {
	t.Helper()
	start := time.Now()
	if err := p.send(to); err != nil || !to.receives(5*time.Second) || time.Since(start) < least {
		t.Errorf("from %s to %s, a packet was awaited for %v (%v); want it to take %v", p.Addr, to.Addr, time.Since(start), err, least)
	}
}

func TestAShaperCarriesPacketsOverLinkAndDownlink(t *testing.T) {
	a, b := newTestPeer(t, "192.0.2.1"), newTestPeer(t, "192.0.2.2")
	s, err := Start([]Port{a.Port, b.Port}, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	a.takes(t, b, 0)
	links := [][]model.Link{{{}, {Delay: 20 * ms}}, {{Delay: 5 * ms}, {}}}
	s.SetFleet(model.Fleet{Devices: []model.Device{{}, {Downlink: 8e5}}, Links: links})
	a.takes(t, b, 30*ms)
	b.takes(t, a, 5*ms)
	s.Change([]Change{{From: 0, To: 1, Link: model.Link{Blocked: true}}})
	if a.send(b) != nil || b.receives(50*ms) {
		t.Error("a blocked link should take a packet, and lose it")
	}
	if late := s.TakeLateness(); late.Packets != 3 {
		t.Errorf("%d packets were released, want 3", late.Packets)
	}
	if err := s.Close(); err != nil || a.send(b) == nil {
		t.Errorf("closing gives %v; want no error, and no route left", err)
	}
}

func TestAMeshFollowsItsWiring(t *testing.T) {
	a, b := newTestPeer(t, "192.0.2.1"), newTestPeer(t, "192.0.2.2")
	m, err := StartMesh(1)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	both := []Endpoint{{Port: a.Port, Uplink: 8e5}, {Port: b.Port}}
	set := func(endpoints []Endpoint, ways ...Way) {
		t.Helper()
		if err := m.Set(Wiring{Endpoints: endpoints, Ways: ways}); err != nil {
			t.Fatal(err)
		}
	}
	way := Way{From: a.Addr, To: b.Addr, Up: Queue{model.Link{Delay: 20 * ms}, true}, Down: Queue{Link: model.Link{Delay: 100 * ms}}}
	set(both, way)
	a.takes(t, b, 130*ms)
	if all := m.Traffic(); all[a.Addr].Sent != 1000 || all[b.Addr].Received != 1000 {
		t.Errorf("traffic = %v, want 1,000 bytes from the one to the other", all)
	}

	err = a.send(b)
	set(both, way)
	if err != nil || !b.receives(5*time.Second) {
		t.Errorf("a packet on a way that stays was lost (%v)", err)
	}

	walled := way
	walled.Firewall = Firewall{{Protocol: unix.IPPROTO_TCP}, {Drop: true}}
	set(both, walled)
	if a.send(b) != nil || b.receives(200*ms) {
		t.Error("the firewall should drop a UDP packet")
	}

	way.Down.Delay = time.Second
	set(both, way)
	err = a.send(b)
	set(both[:1], way)
	if err != nil || b.receives(1200*ms) || a.send(b) == nil {
		t.Errorf("a way that has lost an end should lose its packets and its route (%v)", err)
	}
	way.Down.Delay = 0
	set(both, way)
	a.takes(t, b, 30*ms)
}

func TestATunnelTakesFramesOnlyFromTheSendersHost(t *testing.T) {
	here, via, stranger := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.8"), netip.MustParseAddr("192.0.2.9")
	host := &remoteHost{addr: via}
	s := Shaper{
		devices: []device{{}, {remote: host}}, byAddr: map[netip.Addr]int{here: 0},
		tunnel: tunnel{hosts: map[netip.Addr]*remoteHost{via: host}},
	}
	s.SetFleet(model.Fleet{Devices: make([]model.Device, 2), Links: [][]model.Link{{{}, {}}, {{}, {}}}})
	frame := func(due uint64, count, port uint32) []byte {
		header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, due), count), port)
		return append(append(append(header, 4<<4), make([]byte, receiverOffset-1)...), here.AsSlice()...)
	}
	s.unpack(frame(9, 1, 1), stranger)
	s.unpack(frame(9, 1, 0), stranger)
	s.unpack(frame(9, 1, 0), via)
	s.unpack(frame(9, 1, 2), via)
	s.unpack(frame(9, 1, 1)[:10], via)
	if len(s.flying) != 0 {
		t.Fatalf("%d false frames were taken", len(s.flying))
	}
	s.unpack(frame(9, 4, 1), via)
	s.unpack(frame(7, 2, 1), via)
	if len(s.flying) != 2 || s.flying[0].due != 9 || s.flying[1].due != 9 || s.lateness.lost != 2 {
		t.Errorf("%d packets are on their way and %d lost; want 2 that are due together, and 2", len(s.flying), s.lateness.lost)
	}
}
