package cluster

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/swarm"
	"github.com/docker/docker/client"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"fogstorm/docker"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
)

// A testEngine is a Docker engine in a network namespace of its own.
type testEngine struct {
	addr      netip.Addr
	namespace netns.NsHandle
	dir       string
	api       *client.Client
	process   *exec.Cmd // nil unless it runs
}

// onOwnThread runs f on a thread that ends with it, and so with whatever namespace f has entered.
func onOwnThread(t *testing.T, f func() error) {
	t.Helper()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- f()
	}()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func newTestEngine(t *testing.T, addr string) *testEngine {
	e := &testEngine{addr: netip.MustParseAddr(addr)}
	onOwnThread(t, func() (err error) {
		if e.dir, err = os.MkdirTemp("", "engine"); err != nil { // short, for its sockets' sake
			return err
		}
		if e.namespace, err = netns.New(); err != nil {
			return err
		}
		loopback, err := netlink.LinkByName("lo")
		if err != nil {
			return err
		}
		return errors.Join(netlink.LinkSetUp(loopback), netlink.AddrAdd(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(e.addr.AsSlice())}))
	})
	t.Cleanup(func() {
		e.end(syscall.SIGKILL)                                                // one that has lost its Swarm would take half a minute to stop
		mounts, _ := filepath.Glob(filepath.Join(e.dir, "run", "netns", "*")) // which dockerd leaves
		for _, mount := range append(mounts, filepath.Join(e.dir, "data")) {
			_ = unix.Unmount(mount, unix.MNT_DETACH)
		}
		if err := errors.Join(e.namespace.Close(), os.RemoveAll(e.dir)); err != nil {
			t.Error(err)
		}
	})
	return e
}

func (e *testEngine) address() string { return "unix://" + filepath.Join(e.dir, "docker.sock") }

// start starts the engine anew. All of its containers read a monotonic clock that is ahead of ours by less than a second.
func (e *testEngine) start(t *testing.T, ahead time.Duration) {
	e.end(syscall.SIGTERM)
	dockerd, err := exec.LookPath("dockerd")
	if err != nil {
		dockerd = "/usr/sbin/dockerd"
	}
	in := func(name string) string { return filepath.Join(e.dir, name) }
	log, err := os.Create(in("log"))
	if err := errors.Join(err, os.WriteFile(in("daemon.json"), []byte("{}"), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(dockerd, "--config-file", in("daemon.json"), "--host", e.address(), "--data-root", in("data"), "--exec-root", in("run"), "--pidfile", in("pid"),
		"--containerd-namespace", filepath.Base(e.dir), "--containerd-plugins-namespace", filepath.Base(e.dir)+"-plugins",
		"--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none")
	cmd.Stdout, cmd.Stderr = log, log
	onOwnThread(t, func() error {
		err := netns.Set(e.namespace)
		if err == nil && ahead > 0 {
			err = errors.Join(unix.Unshare(unix.CLONE_NEWTIME),
				os.WriteFile(fmt.Sprintf("/proc/%d/timens_offsets", unix.Gettid()), fmt.Appendf(nil, "monotonic 0 %d", ahead), 0))
		}
		if err != nil {
			return err
		}
		return cmd.Start()
	})
	e.process = cmd
	if e.api, err = client.NewClientWithOpts(client.WithHost(e.address()), client.WithAPIVersionNegotiation()); err != nil {
		t.Fatal(err)
	}
}

// end signals the engine, and returns when it has ended.
func (e *testEngine) end(signal os.Signal) {
	if e.process != nil && e.process.Process.Signal(signal) == nil {
		_ = e.process.Wait() // which fails if it was killed
		e.api.Close()
	}
	e.process = nil
}

// await waits until the engine's part in a Swarm has that state.
func (e *testEngine) await(t *testing.T, state swarm.LocalNodeState) {
	t.Helper()
	err := run.Await(t.Context(), time.Minute, func() (bool, error) {
		info, err := e.api.Info(t.Context())
		return err == nil && info.Swarm.LocalNodeState == state, nil
	})
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(e.dir, "log"))
		t.Fatalf("the engine at %s is not %s; its log ends:\n%s", e.addr, state, docker.Tail(log, 15))
	}
}

// A testSwarm is two engines, with a link of our own making between their namespaces.
type testSwarm struct {
	manager, worker *testEngine
	wire            *shaper.Shaper
}

func newTestSwarm(t *testing.T, apart time.Duration) *testSwarm {
	if os.Geteuid() != 0 {
		t.Skip("starts engines in network namespaces, so needs root")
	}
	s := &testSwarm{manager: newTestEngine(t, "192.0.2.1"), worker: newTestEngine(t, "192.0.2.2")}
	var ports []shaper.Port
	for _, e := range []*testEngine{s.manager, s.worker} {
		ports = append(ports, shaper.Port{Namespace: fmt.Sprintf("/proc/self/fd/%d", e.namespace), Addr: e.addr})
		e.start(t, 0)
	}
	var err error
	if s.wire, err = shaper.Start(ports, 1, 1); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.wire.Close() })
	s.connect(model.Link{Delay: apart})

	s.manager.await(t, swarm.LocalNodeStateInactive)
	s.worker.await(t, swarm.LocalNodeStateInactive)
	at := func(e *testEngine) string { return e.addr.String() + ":2377" }
	if _, err := s.manager.api.SwarmInit(t.Context(), swarm.InitRequest{ListenAddr: at(s.manager), AdvertiseAddr: at(s.manager)}); err != nil {
		t.Fatal(err)
	}
	cluster, err := s.manager.api.SwarmInspect(t.Context())
	if err == nil {
		err = s.worker.api.SwarmJoin(t.Context(),
			swarm.JoinRequest{ListenAddr: at(s.worker), AdvertiseAddr: at(s.worker), RemoteAddrs: []string{at(s.manager)}, JoinToken: cluster.JoinTokens.Worker})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *testSwarm) connect(l model.Link) {
	s.wire.Change([]shaper.Change{{From: 0, To: 1, Link: l}, {From: 1, To: 0, Link: l}})
}

// open makes the shared cluster one on the Swarm.
func (s *testSwarm) open(t *testing.T) {
	s.worker.await(t, swarm.LocalNodeStateActive)
	t.Setenv("DOCKER_HOST", s.manager.address())
	openShared(t)
	t.Cleanup(func() {
		if err := closeShared(); err != nil {
			t.Error(err)
		}
	})
	shared.roles.Loads = map[string]placement.Load{"a": {Cores: 0.5}, "b": {Cores: 0.5}, "c": {Cores: 0.3}, "d": {Cores: 0.3}} // which deals them out in turn
	shared.swarm = &Swarm{Engines: []string{s.worker.address()}}
	var err error
	_ = run.Await(t.Context(), 30*time.Second, func() (bool, error) { // until the manager sees the worker as ready
		err = shared.joinSwarm(t.Context())
		return err == nil, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
