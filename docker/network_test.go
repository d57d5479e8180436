package docker

import (
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/system"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func TestFirstFree(t *testing.T) {
	pools := prefixes("172.18.0.0/24", "172.20.0.0/19", "10.0.0.0/8")
	for taken, want := range map[string]string{
		"":                                "172.20.0.0/20", // the first pool is too small
		"172.20.15.255/32":                "172.20.16.0/20",
		"172.16.0.0/12":                   "10.0.0.0/20",
		"172.16.0.0/12 10.0.0.0/9":        "10.128.0.0/20",
		"172.20.1.0/24 172.20.17.0/24 ::": "10.0.0.0/20",
	} {
		if got, err := firstFree(pools, prefixes(strings.Fields(taken)...), rangeBits); got.String() != want {
			t.Errorf("with %q taken, the range is %v, %v; want %s", taken, got, err, want)
		}
	}
	if got, err := firstFree(pools, prefixes("172.16.0.0/12", "10.0.0.0/8"), rangeBits); err == nil || !strings.Contains(err.Error(), "default-address-pools") {
		t.Errorf("with all taken, the range is %v, %v; want an error with the remedy", got, err)
	}
}

// isolate moves the test's thread to an empty network namespace, and gives that the routes.
func isolate(t *testing.T, routes map[string]int) {
	t.Helper()
	runtime.LockOSThread() // never unlocked, so that the thread ends with the test
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skipf("needs root, for a network namespace: %v", err)
	}
	loopback, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(loopback)
	}
	if err != nil {
		t.Fatal(err)
	}
	for to, table := range routes {
		_, dst, _ := net.ParseCIDR(to)
		if err := netlink.RouteAdd(&netlink.Route{LinkIndex: loopback.Attrs().Index, Dst: dst, Table: table}); err != nil {
			t.Fatal(err)
		}
	}
}

// A networkEngine is a stand-in for an engine that lists and creates networks.
type networkEngine struct {
	info    system.Info
	subnets []string
	rival   bool // someone else takes the first range that is asked for
}

func (n *networkEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var reply any = n.info
	switch {
	case strings.HasSuffix(r.URL.Path, "/networks"):
		var list []network.Summary
		for _, subnet := range n.subnets {
			list = append(list, network.Summary{IPAM: network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet}}}})
		}
		reply = list
	case strings.HasSuffix(r.URL.Path, "/networks/create"):
		var request network.CreateRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		n.subnets = append(n.subnets, request.IPAM.Config[0].Subnet)
		if n.rival {
			n.rival = false
			http.Error(w, "Pool overlaps with other one on this address space", http.StatusForbidden)
			return
		}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func TestANetworkAvoidsWhatIsTaken(t *testing.T) {
	here, _ := os.Hostname()
	const mainTable, vpnTable = unix.RT_TABLE_MAIN, 52
	for name, c := range map[string]struct {
		engine networkEngine
		routes map[string]int
		within string
	}{
		"a VPN for everything": {
			networkEngine{info: system.Info{Name: here}},
			map[string]int{"0.0.0.0/0": mainTable, "0.0.0.0/1": mainTable, "128.0.0.0/1": mainTable}, "172.18.0.0/16",
		},
		"a VPN with a table of its own": {
			networkEngine{info: system.Info{Name: here}},
			map[string]int{"172.16.0.0/12": vpnTable, "192.168.0.0/16": mainTable, "10.0.0.0/8": vpnTable}, "198.19.0.0/16",
		},
		"pools used up": {networkEngine{info: system.Info{Name: here}, subnets: []string{"172.16.0.0/12", "192.168.0.0/16", "fd00::/64"}}, nil, "10.0.0.0/8"},
		"pools of its own": {
			networkEngine{info: system.Info{Name: here, DefaultAddressPools: []system.NetworkAddressPool{{Base: "10.99.0.0/16", Size: 27}}}}, nil, "10.99.0.0/16",
		},
		"an engine elsewhere": {networkEngine{info: system.Info{Name: "not-" + here}}, nil, "198.19.0.0/16"},
		"a rival":             {networkEngine{info: system.Info{Name: "not-" + here}, rival: true}, nil, "198.19.16.0/20"},
	} {
		t.Run(name, func(t *testing.T) {
			api, err := dial(t.Context(), withAddress(serveSocket(t, &c.engine)))
			if err != nil {
				t.Fatal(err)
			}
			defer api.Close()
			isolate(t, c.routes)
			if _, err := (&Engine{api: api}).CreateNetwork(t.Context(), "net"); err != nil {
				t.Fatal(err)
			}
			got := netip.MustParsePrefix(c.engine.subnets[len(c.engine.subnets)-1])
			if !netip.MustParsePrefix(c.within).Contains(got.Addr()) || got.Bits() > 22 {
				t.Errorf("the range is %v; want one within %s, for 1,000 containers", got, c.within)
			}
		})
	}
}
