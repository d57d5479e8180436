package docker

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// These are the prefix lengths of our networks, which gives each 4,094 addresses, and of a private engine's default bridge.
const rangeBits, bridgeBits = 20, 27

var (
	// privatePools begin as Docker's do, but leave 172.17/16 to the default bridge of an engine that starts later.
	privatePools = prefixes("172.18.0.0/15", "172.20.0.0/14", "172.24.0.0/13", "192.168.0.0/16", "10.0.0.0/8")
	// rarePools are set aside for benchmarks (RFC 2544) and for carriers (RFC 6598).
	rarePools = prefixes("198.19.0.0/16", "198.18.0.0/16", "100.64.0.0/10")
	// bridgePools are set aside for documentation (RFC 5737), so no engine and none of our networks takes them.
	bridgePools = prefixes("203.0.113.0/24", "198.51.100.0/24")
)

// CreateNetwork makes a network with no way out, and returns its name for Specs.
func (e *Engine) CreateNetwork(ctx context.Context, name string) (string, error) {
	name = e.networkName(name)
	return name, createNetwork(ctx, name, network.CreateOptions{Driver: "bridge", Internal: true, Labels: e.labels()}, e.api)
}

// networkName returns a new name each time, as the engine may have refused to remove an earlier network.
func (e *Engine) networkName(name string) string {
	return e.name(name + "-" + strings.ToLower(rand.Text()[:6]))
}

// createNetwork has the first of the engines make a network, in a range that is free on all of them. An engine's
// own choice may be too small, fails when its pools are used up, and since Docker 23 may hide what a VPN routes.
func createNetwork(ctx context.Context, name string, options network.CreateOptions, engines ...*client.Client) error {
	for tries := 1; ; tries++ {
		subnet, err := freeRange(ctx, engines...)
		if err != nil {
			return err
		}
		options.IPAM = &network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet.String()}}}
		_, err = engines[0].NetworkCreate(context.WithoutCancel(ctx), name, options) // See uninterrupted for the reason.
		if err == nil || tries == 3 || !strings.Contains(err.Error(), "overlap") {   // After an overlap, someone has just taken the range.
			return err
		}
	}
}

// freeRange returns a range for a network on the engines. It overlaps none of
// their networks, and none of this machine's addresses, routes and name servers.
func freeRange(ctx context.Context, engines ...*client.Client) (netip.Prefix, error) {
	taken, err := machineRanges()
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("reading this machine's routes: %w", err)
	}
	here, _ := os.Hostname() // Without it, every engine counts as elsewhere.
	var configured []netip.Prefix
	usual := slices.Concat(privatePools, rarePools)
	for _, api := range engines {
		info, errInfo := api.Info(ctx)
		networks, errList := api.NetworkList(ctx, network.ListOptions{})
		if err := errors.Join(errInfo, errList); err != nil {
			return netip.Prefix{}, err
		}
		for _, pool := range info.DefaultAddressPools {
			configured = append(configured, prefixes(pool.Base)...)
		}
		for _, n := range networks {
			for _, config := range n.IPAM.Config {
				taken = append(taken, prefixes(config.Subnet)...)
			}
		}
		if isPrivate(api.DaemonHost()) { // A system's engine that is stopped may have networks in the private ranges.
			usual = slices.Concat(rarePools, privatePools)
		}
		if info.Name != here { // We cannot see its routes, and a private range may well be its own network.
			usual = slices.Concat(rarePools, privatePools)
			taken = append(taken, prefixes(info.Swarm.NodeAddr+"/32")...)
		}
	}
	return firstFree(append(configured, usual...), taken, rangeBits)
}

// firstFree returns the first range of that prefix length in the pools that overlaps nothing taken.
func firstFree(pools, taken []netip.Prefix, bits int) (netip.Prefix, error) {
	for _, pool := range pools {
		if pool.Bits() > bits {
			continue
		}
		base := binary.BigEndian.Uint32(pool.Masked().Addr().AsSlice())
		for i := range uint32(1) << (bits - pool.Bits()) {
			start := binary.BigEndian.AppendUint32(nil, base+i<<(32-bits))
			if candidate := netip.PrefixFrom(netip.AddrFrom4([4]byte(start)), bits); !slices.ContainsFunc(taken, candidate.Overlaps) {
				return candidate, nil
			}
		}
	}
	return netip.Prefix{}, fmt.Errorf("no /%d range of addresses is free in %v: this machine's routes and Docker's networks "+
		"take them all; leave the VPN, run 'docker network prune', "+
		"or give the engine a free range in its default-address-pools", bits, pools)
}

// machineRanges returns what this machine has or reaches, other than by a default route.
func machineRanges() ([]netip.Prefix, error) {
	// Every table counts: "local" has the machine's addresses, and a VPN may keep one of its own.
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) { // That error only means that a route changed meanwhile.
		return nil, err
	}
	var taken []netip.Prefix
	for _, route := range routes {
		taken = append(taken, routed(route.Dst, route.Gw)...)
	}
	for _, file := range []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"} {
		text, _ := os.ReadFile(file) // Either file may be missing.
		for line := range strings.Lines(string(text)) {
			if words := strings.Fields(line); len(words) > 1 && words[0] == "nameserver" {
				taken = append(taken, prefixes(words[1]+"/32")...)
			}
		}
	}
	return taken, nil
}

// routed returns the ranges that a route uses. One wider than a /8 is a default route
// or a part of one, like the two halves with which a VPN overrides it.
func routed(to *net.IPNet, via net.IP) []netip.Prefix {
	return slices.DeleteFunc(prefixes(to.String(), via.String()+"/32"), func(p netip.Prefix) bool { return p.Bits() < 8 })
}

// prefixes returns those of the texts that are IPv4 ranges.
func prefixes(texts ...string) (found []netip.Prefix) {
	for _, text := range texts {
		if p, err := netip.ParsePrefix(text); err == nil && p.Addr().Is4() {
			found = append(found, p)
		}
	}
	return found
}
