package docker

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// namedEngine answers a ping, with its name in place of an operating system's.
func namedEngine(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("OSType", name) })
}

// serveSocket serves on a new socket, and returns its address.
func serveSocket(t *testing.T, handler http.Handler) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "engine") // a test's own folder can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return "unix://" + listener.Addr().String()
}

// dockerConfig gives the test Docker settings of its own, and returns a function that adds a file to them.
func dockerConfig(t *testing.T) func(file, text string) {
	dir := t.TempDir()
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_API_VERSION"} {
		t.Setenv(name, "")
	}
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("FOGSTORM_CACHE", t.TempDir())
	return func(file, text string) {
		file = filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheEngineIsChosenAsDockerChoosesIt(t *testing.T) {
	write := dockerConfig(t)
	secure := httptest.NewTLSServer(namedEngine("secure"))
	defer secure.Close()
	for name, host := range map[string]string{
		"current": serveSocket(t, namedEngine("current")),
		"other":   serveSocket(t, namedEngine("other")),
		"secure":  "tcp://" + secure.Listener.Addr().String(),
	} {
		write(fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))),
			fmt.Sprintf(`{"Name":%q,"Metadata":{},"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":false}}}`, name, host))
	}
	write(fmt.Sprintf("contexts/tls/%x/docker/ca.pem", sha256.Sum256([]byte("secure"))),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	write("config.json", `{"currentContext": "current"}`)
	direct := serveSocket(t, namedEngine("direct"))

	for _, c := range []struct{ address, host, context, want string }{
		{want: "current"},
		{context: "other", want: "other"},
		{context: "secure", want: "secure"},
		{host: direct, context: "other", want: "direct"},
		{address: "other", host: direct, want: "other"},
		{address: direct, context: "other", want: "direct"},
	} {
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("DOCKER_CONTEXT", c.context)
		api, err := dial(t.Context(), withAddress(c.address))
		if err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		if ping, err := api.Ping(t.Context()); ping.OSType != c.want {
			t.Errorf("%+v: reached %q, %v", c, ping.OSType, err)
		}
		api.Close()
	}
}

// fakeSSH puts a script on the PATH as ssh.
func fakeSSH(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ssh"), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// TestRelay is not a test: it is the far end of TestAnEngineOverSSH's ssh.
func TestRelay(t *testing.T) {
	socket := os.Getenv("RELAY_TO")
	if socket == "" {
		t.Skip("run by TestAnEngineOverSSH")
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(os.Stdout, conn) }()
	_, _ = io.Copy(conn, os.Stdin)
}

func TestAnEngineOverSSH(t *testing.T) {
	dockerConfig(t)
	const address = "ssh://me@node.invalid:2222"
	t.Setenv("DOCKER_HOST", address)
	arguments := filepath.Join(t.TempDir(), "arguments")
	socket := strings.TrimPrefix(serveSocket(t, namedEngine("far")), "unix://")
	fakeSSH(t, fmt.Sprintf(`echo "$@" >>%q; RELAY_TO=%q exec %q -test.run '^TestRelay$'`, arguments, socket, os.Args[0]))

	api, err := dial(t.Context(), withAddress(""))
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()
	var pings errgroup.Group
	for range 3 * sshLogins {
		pings.Go(func() error {
			if ping, err := api.Ping(t.Context()); ping.OSType != "far" {
				return fmt.Errorf("reached %q: %w", ping.OSType, err)
			}
			return nil
		})
	}
	if err := pings.Wait(); err != nil {
		t.Error(err)
	}
	if got := (&Engine{api: api}).Address(); got != address {
		t.Errorf("the address is %s, want %s", got, address)
	}
	text, _ := os.ReadFile(arguments)
	for _, want := range []string{"-l me", "-p 2222", "node.invalid", "docker system dial-stdio"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("ssh was run with %q, which lacks %q", text, want)
		}
	}
}

func TestNoPrivateEngineStandsInForANamedOne(t *testing.T) {
	dockerConfig(t)
	fakeSSH(t, "echo 'Permission denied (publickey).' >&2; exit 255")
	closed := httptest.NewServer(nil)
	closed.Close()
	for host, want := range map[string]string{
		"ssh://node.invalid":                       "ask for no password",
		"tcp://" + closed.Listener.Addr().String(): "does not answer",
		"unix://" + t.TempDir() + "/dokcer.sock":   "correct DOCKER_HOST",
		"nowhere":                                  "'docker context ls'",
	} {
		t.Setenv("DOCKER_HOST", host)
		_, err := Connect(t.Context(), func(step string) { t.Fatal(step) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v; want one with %q", host, err, want)
		}
	}
}

func TestASocketThatIsClosedToUsNamesItsGroup(t *testing.T) {
	dockerConfig(t)
	address := serveSocket(t, namedEngine("closed"))
	t.Setenv("DOCKER_HOST", address)
	socket, group := strings.TrimPrefix(address, "unix://"), max(os.Getegid(), 1)
	if err := os.Chown(socket, -1, group); err != nil {
		t.Fatal(err)
	}
	for mode, want := range map[os.FileMode]string{0o660: "sudo usermod -aG ", 0o600: "the socket's owner"} {
		if err := os.Chmod(socket, mode); err != nil {
			t.Fatal(err)
		}
		if err := unreachable(os.ErrPermission); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("mode %o: the error is %v; want one with %q", mode, err, want)
		}
	}
}
