package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/fogify"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/run"
	"fogstorm/testbed/wire"
)

const (
	reachTime  = 10 * time.Second // for a stack that has just started to listen
	pieceBytes = 256 << 10        // of a file in one call

	restartRemedy = "start the stack from the file that 'fogstorm render' writes for this scenario"
)

// join gives a fleet the containers of a running stack. It returns who they say they are, the control container first.
func join(ctx context.Context, f *fleet, address Address, stack fogify.Stack) ([]wire.Identity, error) {
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	gateway, members, err := agent.Attach(conn)
	if err != nil {
		return nil, err
	}
	f.gateway = gateway
	go func() {
		<-gateway.Closed()
		f.end(fmt.Errorf("lost the connection to the stack at %s", address))
	}()
	if err := sameMembers(stack, members); err != nil {
		return nil, err
	}
	f.hosts = []*host{{Host: docker.Host{Name: string(address)}, devices: f.devices}}
	var control wire.Identity
	f.control, control, err = joinMember(ctx, f, members[0])
	identities := []wire.Identity{control}
	for i := 0; err == nil && i < len(f.devices); i++ {
		d := f.devices[i]
		member := members[slices.IndexFunc(members, func(m agent.Member) bool { return m.Name == stack.Devices[i].Hostname })]
		var id wire.Identity
		d.node, id, err = joinMember(ctx, f, member)
		if err == nil {
			err = sameStack(d.name, id, control)
		}
		identities = append(identities, id)
	}
	return identities, err
}

func dial(ctx context.Context, a Address) (conn net.Conn, err error) {
	address, err := a.hostPort()
	if err != nil {
		return nil, err
	}
	_ = run.Await(ctx, reachTime, func() (bool, error) { // The last error says more than that the time is up.
		conn, err = (&net.Dialer{Timeout: reachTime}).DialContext(ctx, "tcp", address)
		return !errors.Is(err, syscall.ECONNREFUSED), nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w; see that the stack is up, "+
			"and that this machine can reach its control container, directly or through a tunnel", err)
	}
	return conn, nil
}

func joinMember(ctx context.Context, f *fleet, m agent.Member) (*node, wire.Identity, error) {
	client, err := f.gateway.Connect(ctx, m.Name, m.Addr, reachTime)
	if err != nil {
		return nil, wire.Identity{}, fmt.Errorf("the agent of %s does not answer: %w; see that its container is running", m.Name, err)
	}
	n := &node{hostname: m.Name, addr: m.Addr, host: f.hosts[0], client: client}
	n.files = agentFiles{n}
	id, err := client.Node().Identify(ctx)
	return n, id, err
}

// sameMembers fails unless the containers are those of the file, and all run.
func sameMembers(stack fogify.Stack, members []agent.Member) error {
	want, have := []string{stack.Control.Hostname}, []string{}
	for _, d := range stack.Devices {
		want = append(want, d.Hostname)
	}
	for _, m := range members {
		have = append(have, m.Name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(have))) {
		return fmt.Errorf("it is not this scenario's: it has the containers %s, and the scenario needs %s; %s",
			strings.Join(have, ", "), strings.Join(want, ", "), restartRemedy)
	}
	for _, m := range members {
		if !m.Addr.IsValid() {
			return fmt.Errorf("its container %s is not running, as that name does not resolve; wait until it has started, or see its log", m.Name)
		}
	}
	return nil
}

// sameStack fails unless a container is the named device, with the control container's program and clock.
func sameStack(device string, id, control wire.Identity) error {
	switch {
	case id.Build != control.Build:
		return agent.OtherBuild(device, id.Build, control.Build)
	case id.Device != device:
		return fmt.Errorf("it is not this scenario's: it has the device %q in place of %q; %s", id.Device, device, restartRemedy)
	case id.Boot != control.Boot:
		return fmt.Errorf("%s is on another host than the control container, "+
			"and without shapers of its own fogstorm cannot compare their clocks; "+
			"have the whole stack run on one host, or use --swarm in place of --attach", device)
	}
	return nil
}

// sameStorm fails unless every container has the scenario's release.
func sameStorm(identities []wire.Identity, want storm.Release) error {
	for _, id := range identities {
		if id.Storm != want.Version {
			return fmt.Errorf("it runs Storm %s, and the scenario needs %s; start it from the image of 'fogstorm image --storm %[2]s', "+
				"or change run.storm", id.Storm, want.Version)
		}
	}
	return nil
}

// agentFiles reaches a container's files through its agent, as there is no engine to ask.
type agentFiles struct{ *node }

func (a agentFiles) Log(context.Context) ([]byte, error) {
	return fmt.Appendf(nil, "fogstorm cannot read logs from outside a stack; ask Docker on its host for that of %s\n", a.hostname), nil
}

func (a agentFiles) Put(ctx context.Context, files map[string]string) error {
	for there, here := range files {
		if err := sendFile(ctx, a.client.Node(), there, here); err != nil {
			return err
		}
	}
	return nil
}

func sendFile(ctx context.Context, to agent.Node, there, here string) error {
	file, err := os.Open(here)
	if err != nil {
		return err
	}
	defer file.Close()
	data := make([]byte, pieceBytes)
	for piece := (agent.Piece{Path: there}); !piece.Last; piece.Offset += pieceBytes {
		size, err := file.ReadAt(data, piece.Offset)
		piece.Data, piece.Last = data[:size], errors.Is(err, io.EOF)
		if err != nil && !piece.Last {
			return err
		}
		if err := to.Put(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}
