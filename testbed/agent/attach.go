package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"fogstorm/docker"
	"fogstorm/testbed/wire"
)

// greetTime is how long a control container has to greet a driver.
const greetTime = 30 * time.Second

// A greeting is the line of JSON that opens a connection to wire.GatewayPort. Every build must be able to read every other's Build.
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

// Attach takes over a connection to wire.GatewayPort, and returns the stack's containers, the control container first.
func Attach(conn net.Conn) (_ *Gateway, _ []Member, err error) {
	defer func() {
		if err != nil {
			conn.Close()
		}
	}()
	build, err := docker.Build()
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(greetTime))); err != nil {
		return nil, nil, err
	}
	var hello greeting
	in := bufio.NewReaderSize(conn, bufferBytes)
	line, _ := in.ReadSlice('\n') // After an error, the line does not parse.
	switch {
	case json.Unmarshal(line, &hello) != nil || hello.Build == "":
		return nil, nil, fmt.Errorf("what answers there is not fogstorm's control container; "+
			"give that container's address, or a tunnel to its port %d", wire.GatewayPort)
	case hello.Build != build:
		return nil, nil, OtherBuild("it", hello.Build, build)
	case hello.Refusal != "":
		return nil, nil, errors.New(hello.Refusal)
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return nil, nil, err
	}
	session, err := yamux.Client(docker.Streams{Reader: in, WriteCloser: conn}, sessionConfig(true))
	return &Gateway{session}, hello.Members, err
}

// OtherBuild returns the error for a container whose program is not the driver's.
func OtherBuild(who, theirs, ours string) error {
	return fmt.Errorf("%s runs another build of fogstorm (%.12q, and this is %q); attach with the program that made its image, "+
		"or start the stack again from this one's 'fogstorm image --save'", who, theirs, ours)
}

// An attachServer lets one driver at a time reach a stack's containers, and nothing else.
type attachServer struct {
	names    []string // of the containers, the control container first
	lock     string
	resolve  func(name string) netip.Addr
	ownAddrs func() ([]net.Addr, error)
}

// serveAttach serves a gateway to the containers that the compose file names.
func serveAttach(host string) error {
	names := append([]string{host}, strings.Fields(os.Getenv("FOGSTORM_FLEET"))...)
	return serve(wire.GatewayPort, attachServer{names, driverLock, resolve, net.InterfaceAddrs}.serve)
}

func resolve(name string) netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", name); len(addrs) > 0 {
		return addrs[0].Unmap()
	}
	return netip.Addr{}
}

// serve serves a driver until it leaves, or tells it why not.
func (s attachServer) serve(conn net.Conn) {
	defer conn.Close()
	build, err := docker.Build()
	refuse := func(why error) { _ = json.NewEncoder(conn).Encode(greeting{Build: build, Refusal: why.Error()}) }
	if err := errors.Join(err, s.checkCaller(conn.RemoteAddr().(*net.TCPAddr).IP)); err != nil {
		refuse(err)
		return
	}
	lock, err := claim(s.lock)
	if err != nil {
		refuse(err)
		return
	}
	defer lock.Close()
	var members []Member
	for _, name := range s.names {
		members = append(members, Member{name, s.resolve(name)})
	}
	isMember := func(addr netip.Addr) bool {
		return slices.ContainsFunc(members, func(m Member) bool { return m.Addr == addr })
	}
	if json.NewEncoder(conn).Encode(greeting{Build: build, Members: members}) == nil {
		_ = relay(conn, sessionConfig(true), isMember) // Its error says only that the driver has left.
	}
}

// checkCaller refuses a caller from inside the stack. A job's code, a user's scheduler and the services all
// call from one of the control container's own networks. Of the addresses there, only the first is the host's.
func (s attachServer) checkCaller(caller net.IP) error {
	own, err := s.ownAddrs()
	for _, addr := range own {
		network := addr.(*net.IPNet)
		base, _ := netip.AddrFromSlice(network.IP.Mask(network.Mask))
		fromHost := caller.Equal(base.Next().AsSlice()) && !caller.Equal(network.IP)
		if network.Contains(caller) && !fromHost {
			return fmt.Errorf("it takes no driver from %s, which is on a network of its containers; "+
				"attach from its host, or through a tunnel to that", caller)
		}
	}
	return err
}
