package cluster

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/jsonmessage"

	"fogstorm/docker"
	"fogstorm/testbed/run"
	"fogstorm/testbed/trial"
)

// mosquittoImage returns an image of this machine's mosquitto, on the shared cluster's engine.
// It listens at 1883 and admits anyone, as its /mosquitto.conf says.
func mosquittoImage(t *testing.T) string {
	t.Helper()
	openShared(t)
	root := mosquittoRoot(t)
	changes := []string{`CMD ["/mosquitto", "-c", "/mosquitto.conf"]`, "EXPOSE 1883"}
	tag := fmt.Sprintf("fogstorm-test-mosquitto:%.6x", sha256.Sum256(fmt.Append(root, changes)))
	return importImage(t, tag, changes, func() []byte { return root })
}

// importImage makes an image of a tar archive, unless the shared cluster's engine has one with that tag. It returns the tag.
func importImage(t *testing.T, tag string, changes []string, root func() []byte) string {
	t.Helper()
	openShared(t)
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithHost(shared.engine.Address()), client.WithAPIVersionNegotiation())
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()
	if _, err := api.ImageInspect(t.Context(), tag); err == nil {
		return tag
	}
	reply, err := api.ImageImport(t.Context(), image.ImportSource{Source: bytes.NewReader(root()), SourceName: "-"}, tag, image.ImportOptions{Changes: changes})
	if err == nil {
		err = errors.Join(jsonmessage.DisplayJSONMessagesStream(reply, io.Discard, 0, false, nil), reply.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return tag
}

// mosquittoRoot returns the image's file system, as a tar archive.
func mosquittoRoot(t *testing.T) []byte {
	t.Helper()
	program, err := exec.LookPath("mosquitto")
	if err != nil {
		program = "/usr/sbin/mosquitto"
	}
	listing, err := exec.CommandContext(t.Context(), "ldd", program).Output()
	if err != nil {
		t.Fatalf("ldd %s: %v; .ci/setup mosquitto installs it", program, err)
	}
	var root bytes.Buffer
	out := tar.NewWriter(&root)
	add := func(path string, content []byte, err error) {
		err = errors.Join(err, out.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))}))
		if _, failed := out.Write(content); err != nil || failed != nil {
			t.Fatal(errors.Join(err, failed))
		}
	}
	content, err := os.ReadFile(program)
	add("/mosquitto", content, err)
	for _, library := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(listing), -1) {
		content, err := os.ReadFile(library[1])
		add(library[1], content, err)
	}
	add("/etc/passwd", []byte("root:x:0:0::/:\n"), nil)
	add("/mosquitto.conf", []byte("user root\nlistener 1883\nallow_anonymous true\nset_tcp_nodelay true\n"), nil)
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return root.Bytes()
}

// The image holds this test's program, so on a device it can stand for a broker's client.
func init() {
	if len(os.Args) == 3 && os.Args[1] == "ping-broker" {
		if least, err := pingBroker(os.Args[2]); err != nil {
			fmt.Print(err)
		} else {
			fmt.Print(least)
		}
		os.Exit(0)
	}
}

const mqttConnect = "\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c\x00\x00"

// pingBroker returns the least round trip of an MQTT session.
func pingBroker(addr string) (time.Duration, error) {
	conn, err := net.DialTimeout("tcp", addr, 5*time.Second)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	const accepted, ping, pong = "\x20\x02\x00\x00", "\xc0\x00", "\xd0\x00"
	least, ask, want := time.Hour, mqttConnect, accepted
	for range 8 {
		start, got := time.Now(), make([]byte, len(want))
		_, errWrite := io.WriteString(conn, ask)
		errDeadline := conn.SetDeadline(start.Add(5 * time.Second))
		if _, err := io.ReadFull(conn, got); string(got) != want {
			return 0, fmt.Errorf("the broker answered %q: %w", got, errors.Join(errWrite, errDeadline, err))
		}
		least, ask, want = min(least, time.Since(start)), ping, pong
	}
	return least, nil
}

// withServices gives the shared cluster a slow link between a and b, and the services, where IMAGE stands for mosquitto's.
func withServices(t *testing.T, services string) *deployment {
	t.Helper()
	s := parse(t, `
network: {links: [{between: [a, b], delay: 20ms}]}
operators: [{name: in, at: a, rate: 1/s}, {name: out, inputs: [in]}]
services: `+strings.ReplaceAll(services, "IMAGE", `"`+mosquittoImage(t)+`"`))
	if err := shared.Deploy(t.Context(), s, run.Roles{}); err != nil {
		t.Fatal(err, closeShared())
	}
	b := shared.deployed
	t.Cleanup(func() {
		if _, err := b.takeLogs(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func brokerRoundTrip(t *testing.T, from *device, addr string) time.Duration {
	t.Helper()
	pipe, err := from.container.Pipe(t.Context(), docker.Binary, "ping-broker", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	answer, errRead := io.ReadAll(pipe)
	least, err := time.ParseDuration(string(answer))
	if err != nil {
		t.Fatal(errRead, err)
	}
	t.Logf("from %s to %s and back: %v", from.name, addr, least)
	return least
}

// brokerFiles returns the key that gives a broker another configuration.
func brokerFiles(t *testing.T, conf string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "my.conf")
	if err := os.WriteFile(file, []byte(conf), 0o600); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("command: /mosquitto -c /new/folder/my.conf, files: {/new/folder/my.conf: %q}", file)
}

func TestServices(t *testing.T) {
	const ms = time.Millisecond
	start := func(t *testing.T, b *deployment) {
		t.Helper()
		if err := b.services.start(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	t.Run("a service is reached by name, over its device's links", func(t *testing.T) {
		b := withServices(t, "[{name: broker, image: IMAGE, at: b}]")
		start(t, b)
		between(t, "round trip from a", brokerRoundTrip(t, b.device("a"), "broker:1883"), 40*ms, 50*ms)
		between(t, "round trip from its own device", brokerRoundTrip(t, b.device("b"), "broker:1883"), 0, 10*ms)
	})
	t.Run("it moves, takes files, and fails the trial in which it dies", func(t *testing.T) {
		b := withServices(t, "[{name: broker, image: IMAGE, at: a, port: 1884, "+brokerFiles(t, "user root\nlistener 1884\nallow_anonymous true\n")+"}]")
		start(t, b)
		between(t, "round trip from b", brokerRoundTrip(t, b.device("b"), "broker:1884"), 40*ms, 50*ms)

		poll := func() (bool, error) {
			_, err := b.services.Poll(t.Context(), "")
			return false, err
		}
		if _, err := poll(); errors.Join(err, b.services.running[0].container.Kill(t.Context())) != nil {
			t.Fatal("the service could not be killed, or had died: ", err)
		}
		failure, failed := errors.AsType[*trial.Failure](run.Await(t.Context(), 10*time.Second, poll))
		if !failed || failure.Reason != "the service broker on a died (killed)" {
			t.Fatalf("the failure is %v", failure)
		}
		mentions(t, "the trial's log", failure.Log, "New client connected")

		if err := b.services.stop(t.Context()); err != nil {
			t.Fatal(err)
		}
		start(t, b)
		logs, err := b.takeLogs()
		if log := logs["services/broker"]; bytes.Count(log, []byte("Config loaded from /new/folder/my.conf")) != 2 {
			t.Errorf("the log (%v) lacks one of two starts:\n%s", err, log)
		}
	})
	t.Run("one that exits gives its log", func(t *testing.T) {
		b := withServices(t, "[{name: broker, image: IMAGE, at: b, "+brokerFiles(t, "misspelt true\n")+"}]")
		mentions(t, "the error", fmt.Sprint(b.services.start(t.Context())), "the service broker on b died (exit status 3)", "its log ends", `"misspelt"`)
	})
	t.Run("one that listens only on localhost gives its log", func(t *testing.T) {
		b := withServices(t, "[{name: broker, image: IMAGE, at: b, "+brokerFiles(t, "user root\n")+"}]")
		if err := b.services.startOne(t.Context(), b.declared.Services[0], []uint16{1883}); err != nil {
			t.Fatal(err)
		}
		mentions(t, "the error", fmt.Sprint(b.services.await(t.Context(), time.Second)), "accepted no connection at port 1883", "local only mode")
	})
	t.Run("two images with one port are refused", func(t *testing.T) {
		b := withServices(t, "[{name: one, image: IMAGE, at: b}, {name: two, image: IMAGE, at: b}]")
		mentions(t, "the error", fmt.Sprint(b.services.start(t.Context())), "the service two on b has the port 1883, and so has one")
	})
}
