package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
)

// GatewayPort is where the control agent serves the gateway to a driver that did not start the stack.
const GatewayPort = 7005

const (
	driverLock = privateDir + "/driver" // held by the gateway that is in use
	leaveTime  = 2 * time.Second        // in which the gateway notices that a driver has left
	greetTime  = 30 * time.Second
)

// A greeting is the line of JSON that opens a connection to GatewayPort. Every
// build must be able to read every other's Build.
type greeting struct {
	Build   string   `json:"fogstorm_build"`
	Refusal string   `json:"refusal,omitempty"`
	Members []Member `json:"members,omitempty"`
}

// A Member is one of a stack's containers.
type Member struct {
	Name string     `json:"name"`
	Addr netip.Addr `json:"addr"` // not valid if the name does not resolve
}

// A door lets one driver at a time reach a stack's containers, and nothing else.
type door struct {
	names []string // of the containers, the control container first
	find  func(name string) netip.Addr
	lock  string

	own func() ([]net.Addr, error) // the addresses of the control container
}

// openDoor serves the gateway to the containers that the compose file names.
func openDoor(host string) error {
	d := door{names: append([]string{host}, strings.Fields(os.Getenv("FOGSTORM_FLEET"))...), find: lookUp, lock: driverLock, own: net.InterfaceAddrs}
	return serve(GatewayPort, d.admit)
}

func lookUp(name string) netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", name); len(addrs) > 0 {
		return addrs[0].Unmap()
	}
	return netip.Addr{}
}

// admit serves a driver until it leaves. One that vanishes is noticed when it misses a ping.
func (d door) admit(conn net.Conn) {
	defer conn.Close()
	var hello greeting
	lock, err := d.claimFor(conn.RemoteAddr().(*net.TCPAddr).IP)
	if err == nil {
		defer lock.Close()
		for _, name := range d.names {
			hello.Members = append(hello.Members, Member{name, d.find(name)})
		}
	}
	var unread error
	hello.Build, unread = Build()
	if err = errors.Join(err, unread); err != nil {
		hello.Refusal = err.Error()
	}
	if json.NewEncoder(conn).Encode(hello) != nil || err != nil {
		return
	}
	_ = relay(conn, networkConfig(), func(addr netip.Addr) bool { // it ends when the driver does
		return slices.ContainsFunc(hello.Members, func(m Member) bool { return m.Addr == addr })
	})
}

// claimFor is claim for a caller from outside the stack. A job's code, a user's scheduler and the services all
// call from one of the control container's own networks. Of those addresses only the first is the host's.
func (d door) claimFor(caller net.IP) (*os.File, error) {
	own, err := d.own()
	if err != nil {
		return nil, err
	}
	for _, addr := range own {
		network := addr.(*net.IPNet)
		base, _ := netip.AddrFromSlice(network.IP.Mask(network.Mask))
		fromHost := caller.Equal(base.Next().AsSlice()) && !caller.Equal(network.IP)
		if network.Contains(caller) && !fromHost {
			return nil, fmt.Errorf("it takes no driver from %s, which is on a network of its containers; attach from its host, or through a tunnel to that", caller)
		}
	}
	return claim(d.lock)
}

// claim makes the caller the stack's only driver, until it closes the file.
func claim(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for start := time.Now(); syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > leaveTime {
			return nil, errors.Join(errors.New("another fogstorm run is attached to it; wait for that to end"), file.Close())
		}
	}
	return file, nil
}

func networkConfig() *yamux.Config {
	config := sessionConfig()
	config.EnableKeepAlive = true
	return config
}

// Attach takes over a connection to GatewayPort, and returns the stack's
// containers, the control container first.
func Attach(conn net.Conn) (_ *Gateway, _ []Member, err error) {
	defer func() {
		if err != nil {
			conn.Close()
		}
	}()
	build, err := Build()
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(greetTime))); err != nil {
		return nil, nil, err
	}
	var hello greeting
	in := bufio.NewReaderSize(conn, 1<<16)
	line, _ := in.ReadSlice('\n') // a part of one does not parse
	switch {
	case json.Unmarshal(line, &hello) != nil || hello.Build == "":
		return nil, nil, fmt.Errorf("what answers there is not fogstorm's control container; give that container's address, or a tunnel to its port %d", GatewayPort)
	case hello.Build != build:
		return nil, nil, OtherBuild("it", hello.Build, build)
	case hello.Refusal != "":
		return nil, nil, errors.New(hello.Refusal)
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return nil, nil, err
	}
	session, err := yamux.Client(streams{in, conn}, networkConfig())
	return &Gateway{session}, hello.Members, err
}

// streams joins the two directions of a connection.
type streams struct {
	io.Reader
	io.WriteCloser
}
