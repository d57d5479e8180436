package shaper

import (
	"slices"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// mill returns two peers for a site whose rates take 50 ms for a packet, and one for outside it.
func mill(t *testing.T) (site model.Site, a, b, far testPeer) {
	site = model.Site{Name: "mill", Uplink: 160e3, Downlink: 160e3}
	return site, newTestPeer(t, "192.0.2.1"), newTestPeer(t, "192.0.2.2"), newTestPeer(t, "192.0.2.3")
}

// wantShared demands that the site's rates are shared by its traffic with far, and hold up nothing on its LAN.
func wantShared(t *testing.T, a, b, far testPeer) {
	t.Helper()
	for what, pairs := range map[string][2][2]testPeer{"uplink": {{a, far}, {b, far}}, "downlink": {{far, a}, {far, b}}} {
		start := time.Now()
		sent := slices.Repeat(pairs[:], 4)
		for _, pair := range sent {
			if err := pair[0].send(pair[1]); err != nil {
				t.Fatal(err)
			}
		}
		if b.send(a) != nil || a.send(b) != nil || !b.receives(time.Second) || !a.receives(time.Second) || time.Since(start) > 90*ms {
			t.Errorf("beside a full %s, the LAN took %v", what, time.Since(start))
		}
		for _, pair := range sent {
			if !pair[1].receives(5 * time.Second) {
				t.Fatalf("the %s lost a packet", what)
			}
		}
		if took := time.Since(start); took < 400*ms {
			t.Errorf("8 packets crossed the %s in %v, want 400 ms", what, took)
		}
	}
}

func TestAShaperSharesASitesRates(t *testing.T) {
	site, a, b, far := mill(t)
	s, err := Start([]Port{a.Port, b.Port, far.Port}, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	fleet := model.Fleet{
		Devices: []model.Device{{Site: "mill"}, {Site: "mill"}, {}}, Sites: []model.Site{site},
		Links: slices.Repeat([][]model.Link{make([]model.Link, 3)}, 3),
	}
	s.SetFleet(fleet)
	wantShared(t, a, b, far)
	if got, want := s.TakeTally(9).Ports, []Traffic{{4000, 4000}, {4000, 4000}, {8000, 8000}}; !slices.Equal(got, want) {
		t.Errorf("traffic between sites = %v, want %v", got, want)
	}
	s.Change([]Change{{From: 0, To: 2, Link: model.Link{Delay: 20 * ms}}})
	a.takes(t, far, 70*ms)
	if got := s.TakeTally(0).Ports; !slices.Equal(got, make([]Traffic, 3)) {
		t.Errorf("a probe was counted: %v", got)
	}

	fleet.Devices[0].Uplink, fleet.Devices[0].Downlink = 800, 800 // 10 s for a packet
	s.SetFleet(fleet)
	if a.send(far) != nil || far.send(a) != nil || b.send(far) != nil || far.send(b) != nil {
		t.Fatal("a packet could not be sent")
	}
	if !far.receives(2*time.Second) || !b.receives(2*time.Second) || far.receives(100*ms) || a.receives(ms) {
		t.Error("a device's own rates should hold up its own packets, and no others of its site")
	}
	if got, want := s.TakeTally(0).Ports, []Traffic{{}, {1000, 1000}, {Sent: 2000, Received: 1000}}; !slices.Equal(got, want) {
		t.Errorf("traffic between sites = %v, want %v: a packet that a downlink has not passed is not received", got, want)
	}
}

func TestAMeshSharesASitesRates(t *testing.T) {
	site, a, b, far := mill(t)
	m, err := StartMesh(1)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	w := Wiring{Endpoints: []Endpoint{{Port: a.Port}, {Port: b.Port}, {Port: far.Port}}, Sites: []model.Site{site}}
	for _, pair := range [][2]testPeer{{a, b}, {b, a}} {
		own := pair[0].Addr
		w.Ways = append(w.Ways, Way{From: own, To: pair[1].Addr},
			Way{From: own, To: far.Addr, Leaves: "mill"}, Way{From: far.Addr, To: own, Enters: "mill"})
	}
	if err := m.Set(w); err != nil {
		t.Fatal(err)
	}
	wantShared(t, a, b, far)
}
