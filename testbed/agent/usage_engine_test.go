package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"fogstorm/docker"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

// The test's program is also that of its containers, where it does one of these, and prints the result.
var parts = map[string]func(argument string) (any, error){
	"echo": func(string) (any, error) { //nolint:unparam // it serves until it fails
		conn, err := net.ListenPacket("udp4", ":7")
		for packet := make([]byte, 1); err == nil; {
			var from net.Addr
			if _, from, err = conn.ReadFrom(packet); err == nil {
				_, err = conn.WriteTo(packet, from)
			}
		}
		return nil, err
	},
	"shape": func(argument string) (any, error) { //nolint:unparam // likewise
		var ports []shaper.Port
		if err := json.Unmarshal([]byte(argument), &ports); err != nil {
			return nil, err
		}
		running, err := shaper.Start(ports, 1, 1)
		if err != nil {
			return nil, err
		}
		link := model.Link{Delay: shapedDelay}
		running.SetFleet(model.Fleet{Devices: make([]model.Device, 2), Links: [][]model.Link{{{}, link}, {link, {}}}})
		fmt.Println(`{}`)
		return nil, running.Wait()
	},
	"ping": func(name string) (any, error) {
		conn, err := net.Dial("udp4", name+":7")
		if err != nil {
			return nil, err
		}
		start := time.Now()
		_, errWrite := conn.Write([]byte{0})
		errDeadline := conn.SetDeadline(start.Add(5 * time.Second))
		_, err = conn.Read([]byte{0})
		return time.Since(start), errors.Join(errWrite, errDeadline, err)
	},
	"spin": func(string) (any, error) {
		var s spun
		var errBefore, errAfter error
		s.Before, errBefore = readUsage()
		for now() < s.Before.At+time.Second/2 {
			continue
		}
		s.After, errAfter = readUsage()
		return s, errors.Join(errBefore, errAfter, nodeServer{}.Identify(noArgs, &s.Identity))
	},
}

const shapedDelay = 50 * time.Millisecond

type spun struct {
	Before, After wire.Usage
	Identity      wire.Identity
}

type partReply[T any] struct {
	Result T
	Error  string
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "agent" {
		if err := Run(context.Background(), os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(os.Args) == 3 && os.Args[0] == docker.Binary && parts[os.Args[1]] != nil {
		var reply partReply[any]
		var err error
		if reply.Result, err = parts[os.Args[1]](os.Args[2]); err != nil {
			reply.Error = err.Error()
		}
		_ = json.NewEncoder(os.Stdout).Encode(reply)
		os.Exit(0)
	}
	m.Run()
}

func runPart[T any](t *testing.T, c *docker.Container, part, argument string) T {
	t.Helper()
	pipe, err := c.Pipe(t.Context(), docker.Binary, part, argument)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pipe.Close() })
	var reply partReply[T]
	if err := json.NewDecoder(pipe).Decode(&reply); err != nil || reply.Error != "" {
		t.Fatalf("%s in %s: %v %s", part, c.Name, err, reply.Error)
	}
	return reply.Result
}

// This needs no Storm and bounds no time from above, so it also serves to try an engine in a slow virtual machine.
func TestTheEngineCapsCountsAndShapes(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Docker; make test runs it")
	}
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	engine, err := docker.Connect(ctx, func(text string) {
		t.Log(text)
		if strings.HasPrefix(text, "The cgroup") {
			t.Error("the shield was not removed")
		}
	})
	must(err)
	t.Cleanup(func() { must(engine.Close()) })
	image, err := engine.ProgramImage(ctx)
	must(err)
	network, err := engine.CreateNetwork(ctx, "try")
	must(err)
	const memory = 64 << 20
	var all []*docker.Container
	var ports []shaper.Port
	for name := range strings.FieldsSeq("near far shaper") {
		c, err := engine.Start(ctx, docker.Spec{
			Name: name, Image: image, Network: network, Command: []string{docker.Binary, "echo", ""},
			DNS: []string{"127.0.0.1"}, Init: true, Memory: memory, Shaper: name == "shaper",
		})
		must(err)
		all, ports = append(all, c), append(ports, shaper.Port{Namespace: c.Namespace(), Addr: c.Addr})
	}
	near := all[0]
	devices, err := json.Marshal(ports[:2])
	must(err)
	runPart[any](t, all[2], "shape", string(devices))
	if trip := runPart[time.Duration](t, near, "ping", "far"); trip < 2*shapedDelay {
		t.Errorf("a round trip took %v, want at least %v", trip, 2*shapedDelay)
	}

	for _, cores := range []float64{0.25, 0} {
		must(near.Cap(ctx, cores, 10*time.Millisecond, []int{0}))
		s := runPart[spun](t, near, "spin", "")
		used, throttled := float64(s.After.CPU-s.Before.CPU)/float64(s.After.At-s.Before.At), s.After.Throttled-s.Before.Throttled
		t.Logf("under a cap of %v, a busy loop used %.3f cores, and was throttled %d times", cores, used, throttled)
		if want := (wire.Caps{CPU: cores, Period: 10 * time.Millisecond, Memory: memory}); s.Identity.Caps != want || s.After.Quota != cores {
			t.Errorf("the caps read %+v, and the quota %v; want %+v", s.Identity.Caps, s.After.Quota, want)
		}
		if used <= 0 || cores > 0 && used > 1.2*cores || (throttled > 0) != (cores > 0) {
			t.Errorf("the counters do not show a cap of %v", cores)
		}
		if u := s.After; u.Memory == 0 || u.Memory > memory || u.Received == 0 || u.Sent < u.Received {
			t.Errorf("usage = %+v; want some memory within the cap, and the ping's bytes both ways", u)
		}
	}
}
