package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/cli/cli/connhelper"
	dockercontext "github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"
)

// leastAPI is that of Docker 20.10, the first to know cgroup v2 and to read a container's counters at once.
const leastAPI = "1.41"

// dialTime is how long an engine has to answer.
var dialTime = 10 * time.Second

func dial(ctx context.Context, where client.Opt) (*client.Client, error) {
	api, err := client.NewClientWithOpts(where, client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	if _, err := api.Ping(ctx); err != nil {
		return nil, errors.Join(err, api.Close())
	}
	return api, nil
}

// checkVersion refuses an engine on which our containers cannot run. The address is for its messages.
func checkVersion(ctx context.Context, api *client.Client, address string) error {
	v, err := api.ServerVersion(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("the Docker engine at %s: %w", address, err)
	case slices.ContainsFunc(v.Components, func(part types.ComponentVersion) bool { return strings.HasPrefix(part.Name, "Podman") }):
		return fmt.Errorf("the engine at %s is Podman, which fogstorm does not support; "+
			"install Docker Engine, and name its socket in DOCKER_HOST", address)
	case versions.LessThan(v.APIVersion, leastAPI):
		return fmt.Errorf("the engine at %s is Docker %s; fogstorm needs 20.10 or later", address, v.Version)
	case v.Os != runtime.GOOS || v.Arch != runtime.GOARCH:
		return fmt.Errorf("the Docker engine at %s runs on %s/%s, but the image is made of this machine's programs, for %s/%s; "+
			"run fogstorm on a machine of the engine's kind", address, v.Os, v.Arch, runtime.GOOS, runtime.GOARCH)
	}
	return nil
}

// withAddress returns the client option for the engine at an address, which is as DOCKER_HOST would
// give it, or the name of a Docker context. An empty one is the engine that the docker command would use.
func withAddress(address string) client.Opt {
	return func(c *client.Client) error {
		engine, err := locate(address)
		if err != nil {
			return err
		}
		var options []client.Opt
		switch {
		case strings.HasPrefix(engine.Host, "ssh://"):
			options, err = overSSH(engine.Host)
		case engine.TLSData != nil || engine.SkipTLSVerify:
			options, err = engine.ClientOpts()
		case strings.HasPrefix(engine.Host, "tcp://") && engine.context == "":
			options = []client.Opt{client.WithTLSClientConfigFromEnv(), client.WithHost(engine.Host)}
		default:
			options = []client.Opt{client.WithHost(engine.Host)}
		}
		for _, option := range append(options, client.WithVersionFromEnv()) {
			if err == nil {
				err = option(c)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", engine.Host, err)
		}
		return nil
	}
}

// An endpoint is where an engine answers.
type endpoint struct {
	dockercontext.Endpoint
	context string // that gave it, if any
	named   bool   // whether the user chose it
}

// absent reports whether the endpoint is a socket of this machine at which nothing listens. An engine that is only slow is not absent.
func (e endpoint) absent() bool {
	socket, local := strings.CutPrefix(e.Host, "unix://")
	if !local {
		return false
	}
	conn, err := net.DialTimeout("unix", socket, dialTime)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}

// locate resolves an address, given as for withAddress.
func locate(address string) (e endpoint, err error) {
	home, _ := os.UserHomeDir() // With no home there are no contexts.
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	var config struct{ CurrentContext string }
	text, _ := os.ReadFile(filepath.Join(dir, "config.json"))
	_ = json.Unmarshal(text, &config) // The docker command too goes on without a file that it cannot read.
	address = cmp.Or(address, os.Getenv(client.EnvOverrideHost), os.Getenv("DOCKER_CONTEXT"), config.CurrentContext)
	e.named = address != "" && address != "default"
	switch {
	case !e.named:
		e.Host = cmp.Or(os.Getenv(client.EnvOverrideHost), client.DefaultDockerHost)
		return e, nil
	case strings.Contains(address, "://"):
		e.Host = address
		return e, nil
	}
	contexts := store.New(filepath.Join(dir, "contexts"), store.NewConfig(func() any { return new(map[string]any) },
		store.EndpointTypeGetter(dockercontext.DockerEndpoint, func() any { return new(dockercontext.EndpointMeta) })))
	meta, err := contexts.GetMetadata(address)
	if cerrdefs.IsNotFound(err) {
		return e, fmt.Errorf("%q is neither an address (unix://, tcp:// or ssh://) "+
			"nor one of the contexts that 'docker context ls' lists", address)
	}
	if err == nil {
		e.EndpointMeta, err = dockercontext.EndpointFromContext(meta)
	}
	if err == nil {
		e.Endpoint, err = dockercontext.WithTLSData(contexts, address, e.EndpointMeta)
	}
	if err != nil {
		return e, fmt.Errorf("the Docker context %s: %w", address, err)
	}
	e.context = address
	return e, nil
}

// Address returns where the engine answers, as DOCKER_HOST would give it.
func (e *Engine) Address() string {
	if e.api.DaemonHost() != sshHost {
		return e.api.DaemonHost()
	}
	engine, _ := locate(e.address) // This succeeded when we connected.
	return engine.Host
}

const (
	sshHost      = "http://" + client.DummyHost // This stands in the requests that go over ssh, and is never looked up.
	sshLogins    = 8                            // So many may be under way at once. By default, sshd drops some beyond ten.
	sshLoginTime = 2 * time.Second              // A login then counts as done: its connection may stay unused, or wait long for an answer.
)

// overSSH reaches an engine as docker does: each connection is an ssh that runs "docker system dial-stdio".
func overSSH(address string) ([]client.Opt, error) {
	helper, err := connhelper.GetConnectionHelper(address)
	if err != nil {
		return nil, err
	}
	logins := make(chan struct{}, sshLogins)
	connect := func(ctx context.Context, network, addr string) (net.Conn, error) {
		select {
		case logins <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		done := sync.OnceFunc(func() { <-logins })
		conn, err := helper.Dialer(ctx, network, addr)
		if err != nil {
			done()
			return nil, err
		}
		time.AfterFunc(sshLoginTime, done)
		return login{conn, done}, nil
	}
	transport := &http.Transport{DialContext: connect, MaxIdleConnsPerHost: 2 * sshLogins}
	httpClient := &http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}
	return []client.Opt{client.WithHost(sshHost), client.WithHTTPClient(httpClient)}, nil
}

// A login is a connection that calls done once it has been answered.
type login struct {
	net.Conn
	done func()
}

func (l login) Read(p []byte) (int, error) {
	defer l.done()
	return l.Conn.Read(p)
}

// unreachable explains why the user's engine did not answer.
func unreachable(cause error) error {
	engine, err := locate("")
	if err != nil {
		return fmt.Errorf("%w; correct DOCKER_HOST or DOCKER_CONTEXT, or run 'docker context use default'", err)
	}
	socket, local := strings.CutPrefix(engine.Host, "unix://")
	remedy := "Wait until 'docker info' works, or restart it"
	switch {
	case strings.HasPrefix(engine.Host, "ssh://"):
		remedy = "'docker -H " + engine.Host + " version' must work, and ask for no password"
	case local && errors.Is(cause, fs.ErrPermission):
		return fmt.Errorf("you may not use the Docker engine at %s: %s", engine.Host, access(socket))
	case engine.named:
		remedy = "Start it, or correct DOCKER_HOST or the Docker context; with neither, root gets a private engine where none runs"
	}
	return fmt.Errorf("the Docker engine at %s does not answer: %w\n%s", engine.Host, cause, remedy)
}

// access says how to get the use of a socket.
func access(socket string) string {
	var stat syscall.Stat_t
	if err := syscall.Stat(socket, &stat); err != nil || stat.Gid == 0 || stat.Mode&0o020 == 0 {
		return "no group of users has its socket; run fogstorm as the socket's owner, " +
			"or start the engine with '--group docker' and join that group"
	}
	name := strconv.Itoa(int(stat.Gid))
	if group, err := user.LookupGroupId(name); err == nil {
		name = group.Name
	}
	return fmt.Sprintf("you are not in the group %s, which has its socket\n"+
		"Join it with 'sudo usermod -aG %[1]s $USER', and log in again", name)
}
