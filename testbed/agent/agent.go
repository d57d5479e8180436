// Package agent is what fogstorm runs inside its containers: a device's
// sensors and probes, the link shaper, the sentinel, and the gateway through which the driver
// calls them all. It is not a library: only fogstorm/planner keeps its API
// between releases.
package agent

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"fogstorm/docker/storm"
	"fogstorm/fogify"
)

// Ports on the run's own network. The Java enum Agent repeats the middle three.
const (
	callPort    = 7000
	sensorsPort = 7001
	spansPort   = 7002
	resultsPort = 7003
	echoPort    = 7004 // UDP
	keyPort     = 7007 // of the control container
)

// Run plays a role until it fails or the context ends: "control", "device",
// "shaper", "sentinel" or "gateway", or in a stack "mesh" or "stress".
func Run(ctx context.Context, role string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if role == "stress" { // in a user's container
		return stress(ctx)
	}
	if _, err := os.Stat(storm.Work); err != nil {
		return errors.New("the agent runs only inside fogstorm's containers")
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	if role == "gateway" {
		return serveGateway()
	}
	control := os.Getenv(fogify.NimbusVariable)
	if role == "control" {
		control = ""
	}
	key, err := agreeOnKey(ctx, control)
	if err != nil {
		return err
	}
	switch role {
	case "control":
		if err = errors.Join(serveCalls(&Control{}, key), openDoor(host)); err == nil {
			_, err = watch(fail, "Nimbus", func() (*exec.Cmd, error) { return storm.Nimbus(host) })
		}
	case "device":
		runtime.GOMAXPROCS(1) // idle threads would spin under the device's cap
		shortenSlices()
		ownCgroup() // before the sentinel moves us out of it
		nimbus := os.Getenv(fogify.NimbusVariable)
		var d *Device
		if d, err = startDevice(key); err == nil && os.Getenv("FOGSTORM_IDLE") == "" {
			awaitPort(ctx, net.JoinHostPort(nimbus, strconv.Itoa(storm.NimbusPort)))
			var pid int
			pid, err = watch(fail, "the Supervisor", func() (*exec.Cmd, error) { return storm.Supervisor(host, nimbus) })
			d.power.supplies(pid)
		}
	case "shaper":
		err = errors.Join(serveEcho(), serveCalls(&Shaper{fail: fail}, key))
	case "sentinel":
		err = serveCalls(newSentinel(), key)
	case "mesh":
		err = startMesh(fail, key)
	default:
		return fmt.Errorf("no agent has the role %q", role)
	}
	if err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// watch starts a daemon as Storm's user, and fails when it ends.
func watch(fail context.CancelCauseFunc, name string, command func() (*exec.Cmd, error)) (pid int, err error) {
	cmd, err := command()
	if err != nil {
		return 0, err
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	user, err := stormUser()
	if err != nil {
		return 0, err
	}
	if err := startUnprivileged(cmd, user); err != nil {
		return 0, err
	}
	go func() {
		_ = cmd.Wait() // the state says more
		fail(fmt.Errorf("%s ended (%s)", name, cmd.ProcessState))
	}()
	return cmd.Process.Pid, nil
}

func awaitPort(ctx context.Context, addr string) {
	for ctx.Err() == nil {
		if conn, err := net.DialTimeout("tcp4", addr, time.Second); err == nil {
			conn.Close()
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// serveCalls serves the gateway that has the key, and nobody else.
func serveCalls(receiver any, key ed25519.PublicKey) error {
	server := rpc.NewServer()
	if err := server.Register(receiver); err != nil {
		return err
	}
	return serve(callPort, func(conn net.Conn) {
		defer conn.Close()
		if isGateway(conn, key) {
			server.ServeConn(conn)
		}
	})
}

// serve handles each connection to the port on a goroutine of its own.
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

// None is the argument or the reply of a call that has none.
type None = bool
