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
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/cli/cli/connhelper"
	dockercontext "github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/docker/docker/client"
)

// reach returns the client option for the engine at an address, as in dial(ctx, reach("ssh://me@node-2")).
// The address is as DOCKER_HOST would give it, or the name of a Docker context. Empty is the
// engine that the docker command would use.
func reach(address string) client.Opt {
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
		if err != nil {
			return fmt.Errorf("%s: %w", engine.Host, err)
		}
		for _, option := range append(options, client.WithVersionFromEnv()) {
			if err := option(c); err != nil {
				return fmt.Errorf("%s: %w", engine.Host, err)
			}
		}
		return nil
	}
}

// An endpoint is where an engine answers.
type endpoint struct {
	dockercontext.Endpoint
	context string // that gave it, if any
	named   bool   // the user chose it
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

// locate resolves an address, given as for reach.
func locate(address string) (e endpoint, err error) {
	home, _ := os.UserHomeDir() // with no home there are no contexts
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	if address = cmp.Or(address, os.Getenv(client.EnvOverrideHost), os.Getenv("DOCKER_CONTEXT")); address == "" {
		var config struct{ CurrentContext string }
		if text, err := os.ReadFile(filepath.Join(dir, "config.json")); err == nil {
			_ = json.Unmarshal(text, &config) // docker too goes on without a file that it cannot read
		}
		address = config.CurrentContext
	}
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
		return e, fmt.Errorf("%q is neither an address (unix://, tcp:// or ssh://) nor one of the contexts that 'docker context ls' lists", address)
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
	engine, _ := locate(e.address) // which succeeded when we connected
	return engine.Host
}

// sshHost stands in the requests that go over ssh. It is never looked up.
const sshHost = "http://" + client.DummyHost

// sshLogins is how many logins may be under way at once. By default, sshd drops some beyond ten.
const sshLogins = 8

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
		time.AfterFunc(2*time.Second, done) // a connection may stay unused, or wait long for its answer
		return login{conn, done}, nil
	}
	transport := &http.Transport{DialContext: connect, MaxIdleConnsPerHost: 2 * sshLogins}
	return []client.Opt{client.WithHost(sshHost), client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect})}, nil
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
	switch {
	case strings.HasPrefix(engine.Host, "ssh://"):
		return fmt.Errorf("the Docker engine at %s does not answer: %w\n'docker -H %[1]s version' must work, and ask for no password", engine.Host, cause)
	case local && errors.Is(cause, fs.ErrPermission):
		return fmt.Errorf("you may not use the Docker engine at %s: %s", engine.Host, access(socket))
	case engine.named:
		return fmt.Errorf("the Docker engine at %s does not answer: %w\nStart it, or correct DOCKER_HOST or the Docker context; with neither, root gets a private engine where none runs", engine.Host, cause)
	}
	return fmt.Errorf("the Docker engine at %s does not answer: %w\nWait until 'docker info' works, or restart it", engine.Host, cause)
}

// access says how to get the use of a socket.
func access(socket string) string {
	var stat syscall.Stat_t
	if err := syscall.Stat(socket, &stat); err != nil || stat.Gid == 0 || stat.Mode&0o020 == 0 {
		return "no group of users has its socket; run fogstorm as the socket's owner, or start the engine with '--group docker' and join that group"
	}
	name := strconv.Itoa(int(stat.Gid))
	if group, err := user.LookupGroupId(name); err == nil {
		name = group.Name
	}
	return fmt.Sprintf("you are not in the group %s, which has its socket\nJoin it with 'sudo usermod -aG %[1]s $USER', and log in again", name)
}
