package docker

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"fogstorm/docker/cgroup"
)

// This file has the kinds of container that a run uses, with their rights and limits.

const (
	// FirstUser is the first id of the users, without rights, as whom a job's code runs. They lie
	// above those that hosts give to people, and within the 65,536 that userns-remap maps.
	FirstUser = 40000
	// Users is how many such ids there are.
	Users = 20000
	// UserProcesses bounds the processes and threads of a job's code in one container.
	UserProcesses = 4096
	// containerProcesses bounds those of a whole container. The rest are for the agent's threads.
	containerProcesses int64 = UserProcesses + 128
	// minQuota is the kernel's least CPU quota, in microseconds.
	minQuota = 1000
)

// Passwd returns a container's /etc/passwd. Storm looks up the name of the user that it runs as, which must be the same in every container.
func Passwd(user int) []byte {
	return fmt.Appendf(nil, "root:x:0:0::/tmp:\nstorm:x:%d:%[1]d::/tmp:\n", user)
}

// A Spec describes a container of our image. It starts without a CPU cap, in the run's shield.
type Spec struct {
	Name    string // its host name, and its name on the network
	Image   string
	Network string
	Command []string
	Env     []string
	DNS     []string
	Init    bool
	Memory  int64 // bytes, with no swap; zero is unlimited
	Shaper  bool  // It may add TUN devices to other containers, and run ahead of them.
	Cgroups bool  // It may change the run's shield; see [OwnShield].
}

// Start creates and starts a container. Sweep or Close removes it.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	shield, err := e.shield.enter(ctx, e, spec.Image)
	if err != nil {
		return nil, err
	}
	limits := container.Resources{Memory: spec.Memory, MemorySwap: spec.Memory, PidsLimit: new(containerProcesses)}
	limits.CgroupParent = shield.Parent()
	s := containerSpec{
		name: spec.Name, dockerName: e.name(spec.Name), networks: []string{spec.Network}, alias: spec.Name,
		config: &container.Config{Hostname: spec.Name, Image: spec.Image, Cmd: spec.Command, Env: spec.Env, Labels: e.labels()},
		host:   &container.HostConfig{DNS: spec.DNS, Init: &spec.Init, LogConfig: logConfig, Resources: limits},
	}
	if spec.Shaper {
		allowShaping(s.host)
	}
	if spec.Cgroups {
		allowCgroups(s, shield)
	}
	c, settings, err := e.startDaemon(ctx, s)
	if err == nil {
		c.Addr, err = c.addressOn(spec.Network, settings)
	}
	return c, err
}

func allowShaping(host *container.HostConfig) {
	host.PidMode = "host"
	host.UsernsMode = "host" // An engine with userns-remap grants the host's PID namespace only with this.
	// Docker's AppArmor profile would keep it out of containers that have another, as privileged ones do.
	host.SecurityOpt = []string{"apparmor=unconfined"}
	host.CapAdd = []string{"NET_ADMIN", "SYS_ADMIN", "SYS_PTRACE", "SYS_NICE"}
	host.Devices = []container.DeviceMapping{{PathOnHost: "/dev/net/tun", PathInContainer: "/dev/net/tun", CgroupPermissions: "rw"}}
	host.CPUShares = cgroup.MostShares
}

// A Quota is a CPU cap as the kernel takes it, in microseconds.
type Quota struct {
	Time   int64 // of CPU in each period; -1 is no limit
	Period int64
}

// QuotaFor returns the quota for that many cores, where zero is no limit. A small cap gets a longer period.
// It rounds down: under the systemd driver, runc from 1.3.2 raises any excess to the next hundredth of a core.
func QuotaFor(cores float64, period time.Duration) Quota {
	if cores <= 0 {
		return Quota{-1, period.Microseconds()}
	}
	const noise = 1e-6 // In floating point, 0.29 × 10,000 is under 2,900.
	length := max(period.Microseconds(), int64(math.Ceil(minQuota/cores)))
	return Quota{int64(cores*float64(length) + noise), length}
}

// Cap limits the container to that many cores in each period, where zero is no limit, and runs it on the host's cores that are listed.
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

// A Sidecar describes a container of a user's image in another container's network
// namespace. It has that one's address, routes and /etc/hosts, but not its caps.
type Sidecar struct {
	Name    string
	Image   string
	Command []string
	Env     []string
	Files   map[string]string // as for Put; unlike mounts, copies also reach an engine on another machine
}

// StartSidecar creates and starts a sidecar, which may already have ended when it returns. Remove or Sweep removes it.
func (c *Container) StartSidecar(ctx context.Context, s Sidecar) (*Container, error) {
	return c.engine.start(ctx, containerSpec{
		name: s.Name, dockerName: c.engine.name(c.Name + "_" + s.Name),
		config: &container.Config{Image: s.Image, Cmd: s.Command, Env: s.Env, Labels: c.engine.labels()},
		host: &container.HostConfig{
			NetworkMode: container.NetworkMode("container:" + c.id), LogConfig: logConfig,
			CapDrop:   []string{"NET_RAW"}, // With that, it could read or forge the driver's calls.
			Resources: container.Resources{CgroupParent: c.cgroupParent, PidsLimit: new(containerProcesses)},
		},
		beforeStart: func(sidecar *Container) error {
			sidecar.Addr = c.Addr
			if len(s.Files) == 0 {
				return nil
			}
			return sidecar.Put(ctx, s.Files)
		},
	})
}

// A Task is a program that runs to its end in a container with no network, as a user with no rights.
type Task struct {
	Image   string
	Command []string
	Env     []string
	Dir     string            // in which it starts, and may write
	Files   map[string]string // as for Put
	Archive string            // as for Unpack
	Folders []string          // further ones in which it may write
	Result  string            // the file that it writes
	Memory  int64             // bytes, with no swap
	Time    time.Duration
}

// An Outcome is what a task left.
type Outcome struct {
	Result []byte // nil if it wrote none
	Log    []byte
	End    string // how it ended, such as "exit status 1"
}

// Run runs a task, and removes its container and no other.
func (e *Engine) Run(ctx context.Context, t Task) (out Outcome, err error) {
	// The task's user owns its files, and its folder with all that is in there.
	tree := fileTree{dirs: append([]string{t.Dir}, t.Folders...), dirMode: 0o755, files: t.Files, owner: FirstUser}
	for name := range t.Files {
		for dir := path.Dir(name); strings.HasPrefix(dir, t.Dir+"/"); dir = path.Dir(dir) {
			tree.dirs = append(tree.dirs, dir)
		}
	}
	c, err := e.start(ctx, containerSpec{
		name: "task", dockerName: e.name("task-" + rand.Text()),
		config: &container.Config{
			Hostname: "localhost", // With no network, no other host name resolves.
			Image:    t.Image, Cmd: t.Command, Env: t.Env, WorkingDir: t.Dir, User: fmt.Sprintf("%d:%[1]d", FirstUser), Labels: e.labels(),
		},
		host: &container.HostConfig{
			NetworkMode: "none", CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"}, LogConfig: logConfig,
			Resources: container.Resources{Memory: t.Memory, MemorySwap: t.Memory, PidsLimit: new(int64(UserProcesses))},
		},
		beforeStart: func(c *Container) error { return errors.Join(c.Unpack(ctx, t.Archive), c.put(ctx, tree)) },
	})
	if err != nil {
		return out, fmt.Errorf("starting a container: %w", err)
	}
	defer func() { err = errors.Join(err, c.Remove(context.WithoutCancel(ctx))) }()
	limited, cancel := context.WithTimeout(ctx, t.Time)
	defer cancel()
	exit, err := c.End(limited)
	out.End = exit.String()
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		out.End = fmt.Sprintf("stopped after %v", t.Time)
	} else if err != nil {
		return Outcome{}, err
	}
	out.Result, err = c.readFile(ctx, t.Result)
	if err == nil || cerrdefs.IsNotFound(err) {
		out.Log, err = c.Log(ctx)
	}
	return out, err
}

// readFile returns the content of a file in the container, which may have ended.
func (c *Container) readFile(ctx context.Context, file string) ([]byte, error) {
	stream, _, err := c.engine.api.CopyFromContainer(ctx, c.id, file)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(archive)
}
