package shaper

import (
	"errors"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	// Interface is the network interface through which a device reaches its peers.
	Interface = "fogstorm"
	// mtu is Ethernet's. There are no offloads, so that loss and bandwidth act on packets of a real size.
	mtu = 1500
	// kernelQueue is how many packets the kernel holds for us. It is long enough that only our links ever drop one.
	kernelQueue = 16384
	// congestionControl is Linux's default. A container would otherwise get its host's, and BBR takes loss and delay quite differently.
	congestionControl = "cubic"
	// leastRTO is how long Linux's TCP waits at least before it sends a packet again. No other of its timers can be set for a route.
	leastRTO = 200 * time.Millisecond
)

// Inside calls f in the network namespace at a path. The sockets that it opens stay there.
func Inside[T any](namespace string, f func() (T, error)) (result T, err error) {
	handle, err := netns.GetFromPath(namespace)
	if err != nil {
		return result, err
	}
	defer handle.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // It is never unlocked, so that the thread ends with its changed namespace.
		err = netns.Set(handle)
		if err == nil {
			result, err = f()
		}
	}()
	<-done
	return result, err
}

// A tun is our TUN device in a network namespace.
type tun struct {
	fd      int
	index   int             // its number in the namespace
	netlink *netlink.Handle // of the namespace
}

func openTUN(namespace string) (*tun, error) {
	return Inside(namespace, func() (*tun, error) {
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		t, err := createTUN(fd)
		if err != nil {
			return nil, errors.Join(err, unix.Close(fd))
		}
		return t, nil
	})
}

// createTUN makes the device in the calling thread's namespace.
func createTUN(fd int) (*tun, error) {
	request, _ := unix.NewIfreq(Interface) // It fails only on a name that is too long.
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return nil, err
	}
	device, err := netlink.LinkByName(Interface)
	if err != nil {
		return nil, err
	}
	err = errors.Join(netlink.LinkSetMTU(device, mtu), netlink.LinkSetTxQLen(device, kernelQueue), netlink.LinkSetUp(device))
	if err != nil {
		return nil, err
	}
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	return &tun{fd, device.Attrs().Index, handle}, err
}

// route describes the route to a range through the device.
func (t *tun) route(to netip.Prefix) *netlink.Route {
	dst := &net.IPNet{IP: to.Addr().AsSlice(), Mask: net.CIDRMask(to.Bits(), to.Addr().BitLen())}
	return &netlink.Route{LinkIndex: t.index, Scope: netlink.SCOPE_LINK, Dst: dst}
}

func (t *tun) addRoute(from netip.Addr, to netip.Prefix, rto time.Duration) error {
	route := t.route(to)
	if rto != leastRTO {
		route.RtoMin = int(rto.Milliseconds())
		route.RtoMinLock = true
	}
	route.Src = from.AsSlice()
	route.Congctl = congestionControl
	return t.netlink.RouteReplace(route)
}

// single returns the range that holds only one address.
func single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// ranges returns the fewest ranges that hold the ports' addresses and no others. Docker hands
// out addresses in a row, so each port needs a few routes, and not one for every other port.
func ranges(ports []Port) (all []netip.Prefix) {
	for _, port := range slices.SortedFunc(slices.Values(ports), func(a, b Port) int { return a.Addr.Compare(b.Addr) }) {
		next := single(port.Addr)
		for len(all) > 0 {
			last := all[len(all)-1]
			both := netip.PrefixFrom(last.Addr(), last.Bits()-1).Masked()
			if last.Bits() != next.Bits() || !both.Contains(next.Addr()) {
				break
			}
			all = all[:len(all)-1]
			next = both
		}
		all = append(all, next)
	}
	return all
}
