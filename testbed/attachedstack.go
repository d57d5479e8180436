package testbed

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
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/wire"
)

const (
	reachTime  = 10 * time.Second // for a stack that has just started to listen
	pieceBytes = 256 << 10        // of a file in one call
)

const restartRemedy = "start the stack from the file that 'fogstorm render' writes for this scenario"

// An attachedStack is the keeper of containers that someone else runs. It has
// only their agents, so caps and links stay as they are.
type attachedStack struct {
	address Address
	bed     *bed
	host    wire.Identity // the control container's
	caps    []record.FoundCap
	plugin  []byte // the image's jar
}

func (s *attachedStack) open(ctx context.Context, b *bed, stack fogify.Stack) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	gateway, members, err := agent.Attach(conn)
	if err != nil {
		return err
	}
	b.gateway = gateway
	go func() {
		<-gateway.Closed()
		b.end(fmt.Errorf("lost the connection to the stack at %s", s.address))
	}()
	if err := sameMembers(stack, members); err != nil {
		return err
	}
	if b.control, s.host, err = s.join(ctx, gateway, members[0]); err != nil {
		return err
	}
	b.hosts = []*host{{Host: docker.Host{Name: string(s.address)}, control: b.control}}
	b.control.host = b.hosts[0]
	for i, service := range stack.Devices {
		member := members[slices.IndexFunc(members, func(m agent.Member) bool { return m.Name == service.Hostname })]
		d, id, err := s.join(ctx, gateway, member)
		if err == nil {
			err = sameStack(stack.Fleet.Devices[i].Name, id, s.host)
		}
		if err != nil {
			return err
		}
		d.host, b.devices = b.hosts[0], append(b.devices, d)
		s.caps = append(s.caps, foundCap(id.Caps))
	}
	s.bed = b
	return nil
}

func (s *attachedStack) dial(ctx context.Context) (conn net.Conn, err error) {
	address, err := s.address.hostPort()
	if err != nil {
		return nil, err
	}
	_ = await(ctx, reachTime, func() (bool, error) { // err says more
		conn, err = (&net.Dialer{Timeout: reachTime}).DialContext(ctx, "tcp", address)
		return !errors.Is(err, syscall.ECONNREFUSED), nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w; see that the stack is up, and that this machine can reach its control container, directly or through a tunnel", err)
	}
	return conn, nil
}

// join connects to a member's agent.
func (s *attachedStack) join(ctx context.Context, gateway *agent.Gateway, m agent.Member) (*node, wire.Identity, error) {
	n := &node{Name: m.Name, Addr: m.Addr, keeper: s}
	var err error
	n.agent, err = gateway.Connect(ctx, n.Name, n.Addr, reachTime)
	if err != nil {
		return nil, wire.Identity{}, fmt.Errorf("the agent of %s does not answer: %w; see that its container is running", n.Name, err)
	}
	id, err := n.agent.Node().Identify(ctx)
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
		return fmt.Errorf("it is not this scenario's: it has the containers %s, and the scenario needs %s; %s", strings.Join(have, ", "), strings.Join(want, ", "), restartRemedy)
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
		return fmt.Errorf("%s is on another host than the control container, and without shapers of its own fogstorm cannot compare their clocks; have the whole stack run on one host, or use --swarm in place of --attach", device)
	}
	return nil
}

func (*attachedStack) adjustable() bool { return false }

func (*attachedStack) limit(context.Context, *node, float64, time.Duration, []int) error { return nil }

func (*attachedStack) shape(context.Context, model.Fleet, uint64) error { return nil }

func (*attachedStack) log(_ context.Context, n *node) ([]byte, error) {
	return fmt.Appendf(nil, "fogstorm cannot read logs from outside a stack; ask Docker on its host for that of %s\n", n.Name), nil
}

func (*attachedStack) put(ctx context.Context, n *node, files map[string]string) error {
	for there, here := range files {
		if err := sendFile(ctx, n, there, here); err != nil {
			return err
		}
	}
	return nil
}

func sendFile(ctx context.Context, n *node, there, here string) error {
	file, err := os.Open(here)
	if err != nil {
		return err
	}
	defer file.Close()
	data := make([]byte, pieceBytes)
	for piece := (agent.Piece{Path: there}); !piece.Last; piece.Offset += pieceBytes {
		size, err := file.ReadAt(data, piece.Offset)
		if piece.Data, piece.Last = data[:size], errors.Is(err, io.EOF); err != nil && !piece.Last {
			return err
		}
		if err := n.agent.Node().Put(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}

// close ends the job and the loads of a run that was cut short. Should that fail, the next driver does it.
func (s *attachedStack) close() error {
	if s.bed != nil {
		ctx, cancel := context.WithTimeout(context.Background(), reachTime)
		defer cancel()
		defer context.AfterFunc(ctx, func() { s.bed.gateway.Close() })()
		_, _ = s.bed.killTopologies(ctx)
		_ = s.bed.eachDevice(func(_ int, d *node) error { return d.agent.Device().SetLoad(ctx, 0) })
	}
	return nil
}
