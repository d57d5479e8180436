package docker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// This file keeps a private engine apart from a system's engine, which may be stopped, or listen elsewhere.
// The two share the host's network namespace, as a user must reach a stack's addresses and ports.

// bridgePools are set aside for documentation (RFC 5737), so no engine and none of our networks takes them.
var bridgePools = prefixes("203.0.113.0/24", "198.51.100.0/24")

const bridgeBits = 27

// addBridge makes the default bridge of a private engine, unless one that was killed has left it.
// An engine without a bridge of its own takes over docker0, or under --bridge=none deletes it.
func addBridge(name string) error {
	if _, err := netlink.LinkByName(name); err == nil {
		return nil
	}
	taken, err := machineRanges()
	if err != nil {
		return err
	}
	subnet, err := firstFree(bridgePools, taken, bridgeBits)
	if err != nil {
		return fmt.Errorf("this machine's routes take all of %v; start an engine of your own", bridgePools)
	}
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: name}}
	if err := netlink.LinkAdd(bridge); err != nil {
		return err
	}
	addr := &netlink.Addr{IPNet: &net.IPNet{IP: subnet.Addr().Next().AsSlice(), Mask: net.CIDRMask(bridgeBits, 32)}}
	return errors.Join(netlink.AddrAdd(bridge, addr), netlink.LinkSetUp(bridge))
}

func removeBridge(name string) error {
	bridge, err := netlink.LinkByName(name)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return nil
	} else if err != nil {
		return err
	}
	return netlink.LinkDel(bridge)
}

// containerdDir is where dockerd looks for a system's containerd, and where every containerd keeps its shims' sockets.
const containerdDir = "/run/containerd"

// startApart starts dockerd in a mount namespace of its own, with a part of its folder in place of containerdDir.
// So it runs a containerd of its own, and leaves no mount on the host however it ends.
func startApart(dockerd *exec.Cmd, runDir string) error {
	own := filepath.Join(runDir, "shims")
	if err := errors.Join(os.MkdirAll(own, 0o711), os.MkdirAll(containerdDir, 0o711)); err != nil {
		return err
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that none of our code runs in that namespace
		if err := mountApart(own, containerdDir); err != nil {
			started <- fmt.Errorf("a private Docker engine needs a mount namespace: %w; start an engine of your own", err)
			return
		}
		started <- dockerd.Start()
	}()
	return <-started
}

// mountApart mounts a folder over another, for the calling thread and its children alone.
func mountApart(folder, over string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	// The host's mounts still reach the namespace, and none goes the other way.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	return unix.Mount(folder, over, "", unix.MS_BIND, "")
}
