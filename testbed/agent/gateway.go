package agent

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"net/rpc"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/hashicorp/yamux"

	"fogstorm/docker"
	"fogstorm/testbed/wire"
)

const (
	driverLock  = privateDir + "/driver" // The gateway that is in use holds this lock.
	leaveTime   = 2 * time.Second        // A gateway notices within this time that its driver has left.
	forwardTime = 10 * time.Second       // A container has this long to accept the gateway's connection.
)

// A Gateway reaches a run's network through the standard streams of a process in one of its containers. So no port is
// published, and it makes no difference where the engine runs. On someone else's stack, it is a connection to wire.GatewayPort.
type Gateway struct{ session *yamux.Session }

// A destination opens each stream. The gateway answers with one byte once it has connected.
type destination struct {
	Addr [4]byte
	Port uint16
}

// sessionConfig returns the settings of both ends. Over a network, pings notice an end that has vanished.
func sessionConfig(overNetwork bool) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.EnableKeepAlive = overNetwork
	config.ConnectionWriteTimeout = time.Minute
	return config
}

// StartGateway starts a gateway in a container whose agent has ControlRole or MeshRole.
func StartGateway(ctx context.Context, c *docker.Container) (*Gateway, error) {
	pipe, err := c.Pipe(ctx, docker.AgentCommand(gatewayRole)...)
	if err != nil {
		return nil, err
	}
	session, err := yamux.Client(pipe, sessionConfig(false))
	return &Gateway{session}, err
}

// Close ends every connection.
func (g *Gateway) Close() error { return g.session.Close() }

// Closed returns a channel that is closed once the gateway is.
func (g *Gateway) Closed() <-chan struct{} { return g.session.CloseChan() }

// Dial connects to a TCP port of a container.
func (g *Gateway) Dial(addr netip.Addr, port uint16) (net.Conn, error) {
	stream, err := g.session.Open()
	if err != nil {
		return nil, err
	}
	to := destination{addr.As4(), port}
	err = errors.Join(stream.SetDeadline(time.Now().Add(time.Minute)), binary.Write(stream, binary.BigEndian, to))
	if err == nil {
		_, err = read[byte](stream)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing answers at %s port %d: %w", addr, port, err), stream.Close())
	}
	return stream, stream.SetDeadline(time.Time{})
}

// Connect connects to the agent of the named container, which has that much time to start.
func (g *Gateway) Connect(ctx context.Context, name string, addr netip.Addr, patience time.Duration) (*Client, error) {
	for start := time.Now(); ; time.Sleep(retryTime) {
		conn, err := g.Dial(addr, wire.CallPort)
		if err == nil {
			return &Client{name, rpc.NewClient(conn)}, nil
		} else if ctx.Err() != nil || time.Since(start) > patience {
			return nil, err
		}
	}
}

// serveGateway serves the driver that started the containers, which may reach any address.
func serveGateway() error {
	lock, err := claim(driverLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	return relay(docker.Streams{Reader: os.Stdin, WriteCloser: os.Stdout}, sessionConfig(false), func(netip.Addr) bool { return true })
}

// claim makes the caller the stack's only driver, until it closes the lock.
func claim(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTime)
	defer cancel()
	lock := flock.New(path)
	_, err := lock.TryLockContext(ctx, retryTime)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("another fogstorm run is attached to it; wait for that to end")
	}
	return lock, err
}

// relay forwards a driver's streams to the addresses that are allowed, until the driver leaves.
func relay(driver io.ReadWriteCloser, config *yamux.Config, allowed func(netip.Addr) bool) error {
	session, err := yamux.Server(driver, config)
	if err != nil {
		return err
	}
	for {
		stream, err := session.Accept()
		if err != nil {
			return err
		}
		go forward(stream, allowed)
	}
}

// forward joins a stream to its destination. Either side sees a failure as its connection closing.
func forward(stream net.Conn, allowed func(netip.Addr) bool) {
	defer stream.Close()
	to, err := read[destination](stream)
	addr := netip.AddrFrom4(to.Addr)
	if err != nil || !allowed(addr) {
		return
	}
	conn, err := net.DialTimeout("tcp4", netip.AddrPortFrom(addr, to.Port).String(), forwardTime)
	if err != nil {
		return
	}
	if to.Port == wire.CallPort && prove(conn, keyFile) != nil {
		conn.Close()
		return
	}
	_, _ = stream.Write([]byte{1})
	go func() {
		_, _ = io.Copy(conn, stream)
		conn.Close()
	}()
	_, _ = io.Copy(stream, conn)
}

// An agent takes calls only through the gateway, which signs a challenge with a key that
// only root in its own container can read. The agents fetch the public half before any
// of a user's code runs. So no compose file, environment or device holds a secret.

const (
	// privateDir holds what a job's code must not touch.
	privateDir = "/run/agent"
	keyFile    = privateDir + "/key"

	// proofTime is how long a caller has to answer the challenge.
	proofTime = time.Minute
)

type challenge [32]byte

// makeKey makes the gateway's key. A container that is restarted keeps its key, as the other agents know that one.
func makeKey(file string) (ed25519.PrivateKey, error) {
	key, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	_, key, err = ed25519.GenerateKey(nil)
	dir := filepath.Dir(file)
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	return key, renameio.WriteFile(file, key, 0o600, renameio.WithTempDir(dir))
}

// gatewayKey returns the gateway's public key, from the named control container. With no name,
// the gateway runs in this container, which then makes the key and hands it out.
func gatewayKey(ctx context.Context, control string) (ed25519.PublicKey, error) {
	if control != "" {
		return fetchKey(ctx, control, wire.KeyPort)
	}
	key, err := makeKey(keyFile)
	if err != nil {
		return nil, err
	}
	public := key.Public().(ed25519.PublicKey)
	return public, serve(wire.KeyPort, func(conn net.Conn) {
		_, _ = conn.Write(public) // An agent that misses it asks again.
		conn.Close()
	})
}

// fetchKey asks for the key until the control container has started and answers.
func fetchKey(ctx context.Context, host string, port int) (ed25519.PublicKey, error) {
	for ; ; time.Sleep(retryTime) {
		conn, err := awaitPort(ctx, host, port)
		if err != nil {
			return nil, err
		}
		_ = conn.SetDeadline(time.Now().Add(proofTime)) // It fails only on a closed connection.
		key, err := read[[ed25519.PublicKeySize]byte](conn)
		conn.Close()
		if err == nil {
			return key[:], nil
		}
	}
}

// isGateway challenges whoever has connected to an agent.
func isGateway(caller net.Conn, key ed25519.PublicKey) bool {
	var c challenge
	rand.Read(c[:])
	errDeadline := caller.SetDeadline(time.Now().Add(proofTime))
	_, errWrite := caller.Write(c[:])
	proof, errRead := read[[ed25519.SignatureSize]byte](caller)
	err := errors.Join(errDeadline, errWrite, errRead, caller.SetDeadline(time.Time{}))
	return err == nil && ed25519.Verify(key, c[:], proof[:])
}

// prove answers an agent's challenge with the key in the file.
func prove(agent net.Conn, file string) error {
	key, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	c, err := read[challenge](agent)
	if err != nil {
		return err
	}
	_, err = agent.Write(ed25519.Sign(key, c[:]))
	return err
}
