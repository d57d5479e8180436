// Package agent is what fogstorm runs inside its containers: a device's sensors and probes, the link shaper, the sentinel
// that watches a host's cores, and the gateway through which the driver calls them all. The driver's side is in client.go.
package agent

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"runtime"
	"strconv"
	"time"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/fogify"
	"fogstorm/testbed/wire"
)

// The roles that the program plays in a container. Package docker has three more.
const (
	ControlRole  = "control"
	DeviceRole   = "device"
	ShaperRole   = "shaper"
	SentinelRole = "sentinel"
	MeshRole     = "mesh"   // the shaper of a stack that "up" has started
	StressRole   = "stress" // in a user's container of such a stack
	gatewayRole  = "gateway"
)

// retryTime is the pause between two tries at something that is not ready yet.
const retryTime = 100 * time.Millisecond

var errOutside = errors.New("the agent runs only inside fogstorm's containers")

// Run plays a role until its work is done, it fails, or the context ends. The image holds the running program,
// so every program that starts containers, a test too, must call Run when its arguments are "agent" and a role.
func Run(ctx context.Context, role string) error {
	if role == StressRole {
		return stress(ctx)
	}
	if _, err := os.Stat(storm.Work); err != nil {
		return errOutside
	}
	switch role {
	case docker.LeaseRole:
		docker.HoldLease(ctx, os.Stdin)
		return nil
	case docker.ShieldRemoverRole:
		return docker.RemoveOwnShield()
	case docker.HolderRole:
		<-ctx.Done()
		return nil
	case gatewayRole:
		return serveGateway()
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := startServer(ctx, role, fail); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// startServer starts a role that takes calls. What goes wrong later is passed to fail.
func startServer(ctx context.Context, role string, fail context.CancelCauseFunc) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	control := os.Getenv(fogify.NimbusVariable)
	if role == ControlRole {
		control = ""
	}
	key, err := gatewayKey(ctx, control)
	if err != nil {
		return err
	}
	serveCalls := func(receiver any) error {
		server := rpc.NewServer()
		if err := server.RegisterName(serviceName, receiver); err != nil {
			return err
		}
		return serve(wire.CallPort, func(conn net.Conn) {
			defer conn.Close()
			if isGateway(conn, key) {
				server.ServeConn(conn)
			}
		})
	}
	switch role {
	case ControlRole:
		if err := errors.Join(serveCalls(controlServer{}), serveAttach(host)); err != nil {
			return err
		}
		return startNimbus(host, fail)
	case DeviceRole:
		runtime.GOMAXPROCS(1) // Idle threads would spin under the device's cap.
		shortenSlices()
		ownCgroup() // It must be looked up before the sentinel moves us out of it.
		d := newDeviceServer()
		err := errors.Join(d.listen(), serve(wire.RelayPort, zooKeeperRelay(control)), serveCalls(d))
		if err != nil || os.Getenv("FOGSTORM_IDLE") != "" {
			return err
		}
		return d.start(ctx, host, control, fail)
	case ShaperRole:
		return errors.Join(serveEcho(), serveCalls(&shaperServer{fail: fail}))
	case SentinelRole:
		return serveCalls(newSentinelServer())
	case MeshRole:
		mesh, err := newMeshServer(fail)
		if err != nil {
			return err
		}
		return serveCalls(mesh)
	}
	return fmt.Errorf("no agent has the role %q", role)
}

// serve handles each connection to a TCP port on a goroutine of its own.
func serve(port int, handle func(net.Conn)) error {
	listener, err := net.Listen("tcp4", ":"+strconv.Itoa(port))
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(conn)
		}
	}()
	return nil
}

// awaitPort connects to a TCP port as soon as something listens there. It fails only when the context ends.
func awaitPort(ctx context.Context, host string, port int) (net.Conn, error) {
	for ctx.Err() == nil {
		if conn, err := net.DialTimeout("tcp4", net.JoinHostPort(host, strconv.Itoa(port)), time.Second); err == nil {
			return conn, nil
		}
		time.Sleep(retryTime)
	}
	return nil, ctx.Err()
}

// read reads a value of a fixed size, big-endian.
func read[T any](r io.Reader) (v T, err error) {
	err = binary.Read(r, binary.BigEndian, &v)
	return v, err
}
