package docker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"
)

const (
	// TailLines is how many lines of a container's log go with an error.
	TailLines = 15
	// killedStatus is the exit status of a process that SIGKILL has ended.
	killedStatus = 137
)

var logConfig = container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "20m"}}

// A Container is a started container.
type Container struct {
	Name string
	Addr netip.Addr

	engine       *Engine
	id           string
	pid          int    // of its first process, on the host
	cgroupParent string // "" is the engine's own
}

// A containerSpec describes a container of any kind, in the engine's terms.
type containerSpec struct {
	name        string // in our messages
	dockerName  string
	config      *container.Config
	host        *container.HostConfig
	networks    []string               // to join, in place of host.NetworkMode
	alias       string                 // its name in their DNS
	beforeStart func(*Container) error // may be nil
}

// uninterrupted returns a context that outlasts Ctrl-C for a while. A call that
// is cut off may still create or start something, after the clean-up has looked.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*cleanupTime)
}

// start creates and starts every container of ours. One that does not start is removed again.
func (e *Engine) start(ctx context.Context, s containerSpec) (*Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	endpoint := &network.EndpointSettings{Aliases: []string{s.alias}}
	var first *network.NetworkingConfig // Before version 25, an engine takes only one network at first.
	if len(s.networks) > 0 {
		s.host.NetworkMode = container.NetworkMode(s.networks[0])
		first = &network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{s.networks[0]: endpoint}}
	}
	creating, cancel := uninterrupted(ctx)
	defer cancel()
	created, err := e.api.ContainerCreate(creating, s.config, s.host, first, nil, s.dockerName)
	if err != nil {
		return nil, err
	}
	c := &Container{Name: s.name, engine: e, id: created.ID, cgroupParent: s.host.CgroupParent}
	for i := 1; i < len(s.networks) && err == nil; i++ {
		err = e.api.NetworkConnect(creating, s.networks[i], c.id, endpoint)
	}
	if err == nil && s.beforeStart != nil {
		err = s.beforeStart(c)
	}
	starting, cancel := uninterrupted(ctx) // Copying files may have taken long.
	defer cancel()
	if err == nil {
		err = e.api.ContainerStart(starting, c.id, container.StartOptions{})
	}
	if err != nil {
		_ = c.Remove(starting) // If this fails too, the next sweep removes it.
		return nil, err
	}
	return c, nil
}

// startDaemon is start for a container that must go on running. It also returns the container's addresses and ports.
func (e *Engine) startDaemon(ctx context.Context, s containerSpec) (*Container, *container.NetworkSettings, error) {
	c, err := e.start(ctx, s)
	if err != nil {
		return nil, nil, fmt.Errorf("starting container %s: %w", s.name, err)
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	state, err := e.api.ContainerInspect(ctx, c.id)
	if err != nil {
		return nil, nil, err
	} else if !state.State.Running {
		return nil, nil, c.Wait(ctx)
	}
	c.pid = state.State.Pid
	return c, state.NetworkSettings, nil
}

// addressOn returns a container's address on a network.
func (c *Container) addressOn(name string, settings *container.NetworkSettings) (netip.Addr, error) {
	addr, err := netip.ParseAddr(cmp.Or(settings.Networks[name], &network.EndpointSettings{}).IPAddress)
	if err != nil {
		return addr, fmt.Errorf("container %s has no address on the network %s", c.Name, name)
	}
	return addr, nil
}

// ID returns the engine's id of the container.
func (c *Container) ID() string { return c.id }

// Namespace returns the path of the container's network namespace, as a shaper sees it.
func (c *Container) Namespace() string { return fmt.Sprintf("/proc/%d/ns/net", c.pid) }

// Kill ends the container at once, as a power cut would a device.
func (c *Container) Kill(ctx context.Context) error {
	return c.engine.api.ContainerKill(ctx, c.id, "KILL")
}

// Remove ends and removes the container, and the volumes that its image made for it.
func (c *Container) Remove(ctx context.Context) error {
	err := c.engine.api.ContainerRemove(ctx, c.id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// An Exit is how a container has ended.
type Exit struct {
	Status      int64
	OutOfMemory bool
	MemoryCap   int64 // bytes; zero is none
}

func (e Exit) String() string {
	switch {
	case e.OutOfMemory && e.MemoryCap > 0:
		return fmt.Sprintf("out of memory under its cap of %d MiB", e.MemoryCap>>20)
	case e.OutOfMemory:
		return "out of memory"
	case e.Status == killedStatus:
		return "killed"
	}
	return fmt.Sprintf("exit status %d", e.Status)
}

// End blocks until the container ends.
func (c *Container) End(ctx context.Context) (Exit, error) {
	ended, failed := c.engine.api.ContainerWait(ctx, c.id, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return Exit{}, fmt.Errorf("%w: %w", ErrEngineLost, err)
	case exit := <-ended:
		if state, err := c.engine.api.ContainerInspect(ctx, c.id); err == nil {
			return Exit{exit.StatusCode, state.State.OOMKilled, state.HostConfig.Memory}, nil
		}
		return Exit{Status: exit.StatusCode}, nil
	}
}

// Pid returns the host's id of the container's first process, or 0 if that has ended.
func (c *Container) Pid(ctx context.Context) (int, error) {
	state, err := c.engine.api.ContainerInspect(ctx, c.id)
	if err != nil {
		return 0, err
	}
	return state.State.Pid, nil
}

// Wait blocks until the container ends, and returns an error that says how.
func (c *Container) Wait(ctx context.Context) error {
	exit, err := c.End(ctx)
	if err != nil {
		return err
	}
	return c.WithLog(ctx, fmt.Errorf("container %s died (%s)", c.Name, exit))
}

// WithLog adds to an error the end of the container's log, which is empty if it cannot be read.
func (c *Container) WithLog(ctx context.Context, cause error) error {
	log, _ := c.Log(ctx)
	return fmt.Errorf("%w; its log ends:\n%s", cause, Tail(log, TailLines))
}

// Log returns all that the container has printed.
func (c *Container) Log(ctx context.Context) ([]byte, error) {
	stream, err := c.engine.api.ContainerLogs(ctx, c.id, container.LogsOptions{ShowStdout: true, ShowStderr: true})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var log bytes.Buffer
	_, err = stdcopy.StdCopy(&log, &log, stream)
	return log.Bytes(), err
}

// Tail returns the last lines of a log, indented.
func Tail(log []byte, lines int) string {
	all := strings.Split(cmp.Or(strings.TrimSpace(string(log)), "(empty)"), "\n")
	return "    " + strings.Join(all[max(0, len(all)-lines):], "\n    ")
}

// Put copies files into the container, making their folders. Each key is an absolute path there, and its value a path on this machine.
func (c *Container) Put(ctx context.Context, files map[string]string) error {
	return c.put(ctx, fileTree{files: files})
}

// PutWithFolders is Put that first makes folders in which every user may write.
func (c *Container) PutWithFolders(ctx context.Context, files map[string]string, folders []string) error {
	return c.put(ctx, fileTree{dirs: folders, dirMode: 0o1777, files: files})
}

func (c *Container) put(ctx context.Context, tree fileTree) error {
	archive := tree.open()
	defer archive.Close()
	if err := c.engine.api.CopyToContainer(ctx, c.id, "/", archive, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("copying files to container %s: %w", c.Name, err)
	}
	return nil
}

// Streams joins the two directions of a connection.
type Streams struct {
	io.Reader
	io.WriteCloser
}

// Pipe runs a command in the container, and returns its standard input and output.
func (c *Container) Pipe(ctx context.Context, command ...string) (io.ReadWriteCloser, error) {
	exec, err := c.engine.api.ContainerExecCreate(ctx, c.id, container.ExecOptions{Cmd: command, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return nil, err
	}
	stream, err := c.engine.api.ContainerExecAttach(ctx, exec.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	output, sink := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(sink, io.Discard, stream.Reader)
		sink.CloseWithError(err)
	}()
	return Streams{output, stream.Conn}, nil
}
