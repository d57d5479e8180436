package docker

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// onOwnHost runs the test again in a process with an empty network and an empty /run. It reports whether this is that process.
func onOwnHost(t *testing.T) bool {
	const mark = "FOGSTORM_TEST_OWN_HOST"
	if os.Getenv(mark) != "" {
		if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
			t.Fatal(err)
		}
		dockerConfig(t)
		return true
	}
	if os.Geteuid() != 0 {
		t.Skip("needs root, for namespaces")
	}
	cmd := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), mark+"=1"), &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return false
}

// interfaces describes each network interface, with its number and its addresses.
func interfaces(t *testing.T) (all []string) {
	links, err := netlink.LinkList()
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range links {
		addrs, _ := netlink.AddrList(link, netlink.FAMILY_V4)
		all = append(all, fmt.Sprint(link.Attrs().Name, link.Attrs().Index, link.Attrs().Flags&net.FlagUp, addrs))
	}
	return all
}

func TestAPrivateEngineLeavesAStoppedOneAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Docker; make test runs it")
	}
	if !onOwnHost(t) {
		return
	}
	docker0 := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "docker0"}}
	addr, _ := netlink.ParseAddr("172.17.0.1/16")
	if err := errors.Join(netlink.LinkAdd(docker0), netlink.AddrAdd(docker0, addr), netlink.LinkSetUp(docker0), os.Mkdir(containerdDir, 0o711)); err != nil {
		t.Fatal(err)
	}
	containerd, err := net.Listen("unix", containerdDir+"/containerd.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer containerd.Close()
	var called atomic.Bool
	go func() {
		_, err := containerd.Accept()
		called.Store(err == nil)
	}()
	before := interfaces(t)

	engine, err := Connect(t.Context(), func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	subnet, err := freeRange(t.Context(), engine.api)
	if !netip.MustParsePrefix("198.18.0.0/15").Overlaps(subnet) {
		t.Errorf("its first network is %v (%v); want a range that no engine takes by itself", subnet, err)
	}
	if err := engine.Close(); err != nil {
		t.Error(err)
	}
	if after := interfaces(t); !slices.Equal(after, before) {
		t.Errorf("the interfaces were %q, and are %q", before, after)
	}
	if called.Load() {
		t.Error("it called the system's containerd")
	}
}

func TestNoPrivateEngineStandsInForASlowOne(t *testing.T) {
	if !onOwnHost(t) {
		return
	}
	silent, err := net.Listen("unix", "/run/docker.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	dialTime = 50 * time.Millisecond
	_, err = Connect(t.Context(), func(step string) { t.Fatal(step) })
	if err == nil || !strings.Contains(err.Error(), "does not answer") {
		t.Errorf("the error is %v; want one that says that the engine does not answer", err)
	}
}
