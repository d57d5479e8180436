package agent

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/rpc"
	"os"
	"time"

	"github.com/hashicorp/yamux"
)

// A Gateway reaches the run's network through the standard streams of a process
// in the control container. So no port is published, and it makes no difference
// where the engine runs. On someone else's stack, it is a connection to GatewayPort.
type Gateway struct{ session *yamux.Session }

// A destination opens each stream; the gateway answers with one byte once it has connected.
type destination struct {
	Addr [4]byte
	Port uint16
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput, config.EnableKeepAlive, config.ConnectionWriteTimeout = io.Discard, false, time.Minute
	return config
}

// OpenGateway talks to an agent in the role "gateway".
func OpenGateway(pipe io.ReadWriteCloser) (*Gateway, error) {
	session, err := yamux.Client(pipe, sessionConfig())
	return &Gateway{session}, err
}

// Close ends every connection.
func (g *Gateway) Close() error { return g.session.Close() }

// Closed is closed once the gateway is.
func (g *Gateway) Closed() <-chan struct{} { return g.session.CloseChan() }

// Dial connects to a port of a container.
func (g *Gateway) Dial(addr netip.Addr, port uint16) (net.Conn, error) {
	stream, err := g.session.Open()
	if err != nil {
		return nil, err
	}
	err = errors.Join(stream.SetDeadline(time.Now().Add(time.Minute)), binary.Write(stream, binary.BigEndian, destination{addr.As4(), port}))
	if err == nil {
		_, err = read[byte](stream)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing answers at %s port %d: %w", addr, port, err), stream.Close())
	}
	return stream, stream.SetDeadline(time.Time{})
}

// serveGateway serves the driver that started the stack, which names its own containers.
func serveGateway() error {
	lock, err := claim(driverLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	return relay(streams{os.Stdin, os.Stdout}, sessionConfig(), func(netip.Addr) bool { return true })
}

// relay forwards a driver's streams to the addresses that are allowed, until it leaves.
func relay(driver io.ReadWriteCloser, config *yamux.Config, allowed func(netip.Addr) bool) error {
	session, err := yamux.Server(driver, config)
	for err == nil {
		var stream net.Conn
		if stream, err = session.Accept(); err == nil {
			go forward(stream, allowed)
		}
	}
	return err
}

func forward(stream net.Conn, allowed func(netip.Addr) bool) {
	defer stream.Close()
	to, err := read[destination](stream)
	if err != nil || !allowed(netip.AddrFrom4(to.Addr)) {
		return
	}
	conn, err := net.DialTimeout("tcp4", netip.AddrPortFrom(netip.AddrFrom4(to.Addr), to.Port).String(), 10*time.Second)
	if err != nil {
		return
	}
	if to.Port == callPort && prove(conn, keyFile) != nil {
		conn.Close()
		return
	}
	// Either side sees a failure as its connection closing.
	_, _ = stream.Write([]byte{1})
	go func() {
		_, _ = io.Copy(conn, stream)
		conn.Close()
	}()
	_, _ = io.Copy(stream, conn)
}

// A Client calls one agent.
type Client struct {
	name  string
	calls *rpc.Client
}

// Client connects to the agent of the named container.
func (g *Gateway) Client(name string, addr netip.Addr) (*Client, error) {
	conn, err := g.Dial(addr, callPort)
	if err != nil {
		return nil, err
	}
	return &Client{name, rpc.NewClient(conn)}, nil
}

// callTime bounds a call, so that a frozen container cannot hang a run.
const callTime = 2 * time.Minute

// Call calls a method, such as "Device.Report", and returns its reply.
func Call[Reply any](ctx context.Context, c *Client, method string, args any) (Reply, error) {
	var reply, none Reply
	call := c.calls.Go(method, args, &reply, nil)
	select {
	case <-call.Done:
		if call.Error != nil {
			return none, fmt.Errorf("%s on %s: %w", method, c.name, call.Error)
		}
		return reply, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-time.After(callTime):
		return none, fmt.Errorf("%s on %s: no answer in %v", method, c.name, callTime)
	}
}
