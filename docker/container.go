package docker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"
)

var logConfig = container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "20m"}}

// A Spec describes a container. It starts without a CPU cap, in the run's shield.
type Spec struct {
	Name    string // its host name, and its name on the network
	Image   string
	Network string
	Command []string
	Env     []string
	DNS     []string
	Init    bool
	Memory  int64 // bytes, with no swap; zero is unlimited

	// Shaper lets it add TUN devices to other containers, and run ahead of them.
	Shaper bool
	// Cgroups gives it the run's shield; see [OwnShield].
	Cgroups bool
}

// A Container is a started container.
type Container struct {
	Name string
	Addr netip.Addr
	PID  int // of its first process, on the host

	engine *Engine
	id     string
	parent string // of its cgroup; "" is the engine's own
}

// ID returns the engine's id of the container.
func (c *Container) ID() string { return c.id }

func (e *Engine) name(name string) string { return "fogstorm-" + e.owner + "-" + name }

// Start creates and starts a container. Sweep or Close removes it.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*cleanupTime) // as in CreateNetwork
	defer cancel()
	shield, err := e.enterShield(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	config := &container.Config{Hostname: spec.Name, Image: spec.Image, Cmd: spec.Command, Env: spec.Env, Labels: e.labels()}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode(spec.Network),
		DNS:         spec.DNS,
		Init:        &spec.Init,
		LogConfig:   logConfig,
		Resources:   container.Resources{Memory: spec.Memory, MemorySwap: spec.Memory, CgroupParent: shield.Parent(), PidsLimit: new(containerProcesses)},
	}
	if spec.Shaper {
		allowShaping(host)
	}
	if spec.Cgroups {
		allowCgroups(config, host, shield)
	}
	created, err := e.api.ContainerCreate(ctx, config, host,
		&network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{spec.Network: {Aliases: []string{spec.Name}}}},
		nil, e.name(spec.Name))
	if err == nil {
		err = e.api.ContainerStart(ctx, created.ID, container.StartOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("starting container %s: %w", spec.Name, err)
	}
	c := &Container{Name: spec.Name, engine: e, id: created.ID, parent: shield.Parent()}
	state, err := e.api.ContainerInspect(ctx, c.id)
	if err != nil {
		return nil, err
	}
	if !state.State.Running {
		return nil, c.Wait(ctx)
	}
	c.PID = state.State.Pid
	c.Addr, err = netip.ParseAddr(state.NetworkSettings.Networks[spec.Network].IPAddress)
	return c, err
}

func allowShaping(host *container.HostConfig) {
	host.PidMode = "host"
	host.UsernsMode = "host" // an engine with userns-remap grants the host's PID namespace only so
	// Docker's AppArmor profile would keep it out of containers that have another, as privileged ones do.
	host.SecurityOpt = []string{"apparmor=unconfined"}
	host.CapAdd = []string{"NET_ADMIN", "SYS_ADMIN", "SYS_PTRACE", "SYS_NICE"}
	host.Devices = []container.DeviceMapping{{PathOnHost: "/dev/net/tun", PathInContainer: "/dev/net/tun", CgroupPermissions: "rw"}}
	host.CPUShares = 262144 // the most there is
}

// Cap limits the container to that many cores in each period, where zero is no
// limit, and runs it on the host's cores that are listed.
func (c *Container) Cap(ctx context.Context, cores float64, period time.Duration, on []int) error {
	var set []string
	for _, core := range on {
		set = append(set, strconv.Itoa(core))
	}
	quota := QuotaFor(cores, period)
	limit := container.Resources{CPUPeriod: quota.Period, CPUQuota: quota.Time, CpusetCpus: strings.Join(set, ",")}
	_, err := c.engine.api.ContainerUpdate(ctx, c.id, container.UpdateConfig{Resources: limit})
	return err
}

// Kill ends the container at once, as a power cut would a device.
func (c *Container) Kill(ctx context.Context) error {
	return c.engine.api.ContainerKill(ctx, c.id, "KILL")
}

// Remove ends and removes the container, and the volumes that its image made for it.
func (c *Container) Remove(ctx context.Context) error {
	if err := c.engine.api.ContainerRemove(ctx, c.id, container.RemoveOptions{Force: true, RemoveVolumes: true}); !cerrdefs.IsNotFound(err) {
		return err
	}
	return nil
}

// Wait blocks until the container ends, and returns an error that says how.
func (c *Container) Wait(ctx context.Context) error {
	why, err := c.End(ctx)
	if err != nil {
		return err
	}
	log, _ := c.Log(ctx) // a removed container has none
	return fmt.Errorf("container %s died (%s); its log ends:\n%s", c.Name, why, Tail(log, 15))
}

// End blocks until the container ends, and says how in a few words.
func (c *Container) End(ctx context.Context) (string, error) {
	ended, failed := c.engine.api.ContainerWait(ctx, c.id, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return "", fmt.Errorf("%w: %w", ErrEngineLost, err)
	case exit := <-ended:
		why := fmt.Sprintf("exit status %d", exit.StatusCode)
		if state, err := c.engine.api.ContainerInspect(ctx, c.id); err == nil && state.State.OOMKilled {
			if why = "out of memory"; state.HostConfig.Memory > 0 {
				why += fmt.Sprintf(" under its cap of %d MiB", state.HostConfig.Memory>>20)
			}
		} else if exit.StatusCode == 137 {
			why = "killed"
		}
		return why, nil
	}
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
	text := strings.TrimSpace(string(log))
	if text == "" {
		return "    (empty)"
	}
	all := strings.Split(text, "\n")
	return "    " + strings.Join(all[max(0, len(all)-lines):], "\n    ")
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
	return pipe{output, stream.Conn}, nil
}

type pipe struct {
	io.Reader
	io.WriteCloser
}
