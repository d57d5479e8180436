package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/go-connections/nat"
)

// stackSuffix ends the owner of a stack.
const stackSuffix = "-stack"

// A Stack is the containers and networks that outlive a command. They have an
// owner of their own, so that no run sweeps them. An engine has at most one.
type Stack struct {
	engine *Engine
	owner  string
}

// Stack returns the engine's stack, which may be empty.
func (e *Engine) Stack() Stack { return Stack{e, e.owner + stackSuffix} }

func (s Stack) name(name string) string { return "fogstorm-" + s.engine.owner + "_" + name }

// Size returns how many containers the stack has, running or not. It leaves out those that only hold a network namespace.
func (s Stack) Size(ctx context.Context) (int, error) {
	containers, err := s.engine.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled(ownerLabel + "=" + s.owner)})
	isHolder := func(c container.Summary) bool { return c.Labels[networkHolderLabel] == s.owner }
	return len(slices.DeleteFunc(containers, isHolder)), err
}

// Remove removes the stack's containers, their volumes and its networks. External volumes stay.
func (s Stack) Remove() error {
	if err := s.engine.sweep(func(owner string) bool { return owner == s.owner }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	found, err := s.engine.api.VolumeList(ctx, volume.ListOptions{Filters: labelled(ownerLabel + "=" + s.owner)})
	for _, v := range found.Volumes {
		err = errors.Join(err, s.engine.api.VolumeRemove(ctx, v.Name, false))
	}
	return err
}

// CheckVolume returns an error unless the engine has a volume. To mount it would make an empty one.
func (s Stack) CheckVolume(ctx context.Context, name string) error {
	_, err := s.engine.api.VolumeInspect(ctx, name)
	if cerrdefs.IsNotFound(err) {
		return fmt.Errorf("the engine has no volume %q; make it with docker volume create, or remove external from the file", name)
	}
	return err
}

// CreateNetwork makes a network, which has no way out if it is internal.
func (s Stack) CreateNetwork(ctx context.Context, name string, internal bool) error {
	options := network.CreateOptions{Driver: "bridge", Internal: internal, Labels: map[string]string{ownerLabel: s.owner}}
	return createNetwork(ctx, s.name(name), options, s.engine.api)
}

// StartShaper starts an agent in a container with no network, and with the rights of Spec.Shaper.
func (s Stack) StartShaper(ctx context.Context, role string) (*Container, error) {
	image, err := s.engine.ProgramImage(ctx)
	if err != nil {
		return nil, err
	}
	config := &container.Config{Image: image, Cmd: AgentCommand(role), Labels: map[string]string{ownerLabel: s.owner}}
	host := &container.HostConfig{NetworkMode: "none", LogConfig: logConfig}
	allowShaping(host)
	c, _, err := s.engine.startDaemon(ctx, containerSpec{name: "shaper", dockerName: s.name("shaper"), config: config, host: host})
	return c, err
}

// A MemberSpec describes a container of a stack.
type MemberSpec struct {
	Name     string
	Alias    string // its name in DNS, which others may share
	Service  types.ServiceConfig
	Networks []string
	Caps     Caps
	AnyPort  bool              // The engine picks the host's ports, since another replica has those of the service.
	Ends     bool              // It is meant to end.
	External map[string]string // the engine's own volumes, by their names in the service; the others are the stack's
}

// Caps limit a container of a stack. Zero is no limit.
type Caps struct {
	CPU    float64 // cores
	Memory int64   // bytes, with no swap
}

// resources returns the caps as Docker's "cpus" would apply them, but also where they exceed the host.
func (c Caps) resources() container.Resources {
	const period = 100_000 // microseconds
	r := container.Resources{Memory: c.Memory, MemorySwap: c.Memory}
	if c.CPU > 0 {
		r.CPUPeriod, r.CPUQuota = period, max(minQuota, int64(math.Round(c.CPU*period)))
	}
	return r
}

// A Member is a started container of a stack.
type Member struct {
	*Container
	DockerName string
	Addrs      map[string]netip.Addr // by network
	Ports      []string              // as in 127.0.0.1:8080->80/tcp

	mayEnd bool       // It is meant to end, or has a restart policy.
	holder *Container // has its network namespace, or is nil
}

// Start creates and starts a container. Stack.Remove removes it, even after an error.
func (s Stack) Start(ctx context.Context, member MemberSpec) (*Member, error) {
	config, host, err := fromCompose(member)
	if err != nil {
		return nil, fmt.Errorf("starting container %s: %w", member.Name, err)
	}
	config.Labels[ownerLabel] = s.owner
	s.nameVolumes(host, member.External)
	spec := containerSpec{name: member.Name, dockerName: s.name(member.Name), config: config, host: host, alias: member.Alias}
	for _, n := range member.Networks {
		spec.networks = append(spec.networks, s.name(n))
	}
	m := &Member{DockerName: spec.dockerName, Addrs: map[string]netip.Addr{}, Ports: []string{}}
	m.mayEnd = member.Ends || !host.RestartPolicy.IsNone()
	settings, err := s.launch(ctx, m, spec)
	if err != nil {
		return nil, err
	}
	for _, n := range member.Networks {
		m.Addrs[n], err = m.addressOn(s.name(n), settings)
		if err != nil {
			return nil, err
		}
	}
	for port, bindings := range settings.Ports {
		for _, b := range bindings {
			m.Ports = append(m.Ports, fmt.Sprintf("%s:%s->%s", b.HostIP, b.HostPort, port))
		}
	}
	slices.Sort(m.Ports)
	return m, nil
}

// launch gives a member its containers, and returns its addresses and ports.
func (s Stack) launch(ctx context.Context, m *Member, spec containerSpec) (settings *container.NetworkSettings, err error) {
	if !m.mayEnd {
		m.Container, settings, err = s.engine.startDaemon(ctx, spec)
		return settings, err
	}
	settings = &container.NetworkSettings{}
	if len(spec.networks) > 0 {
		m.holder, settings, err = s.startHolder(ctx, &spec)
		if err != nil {
			return nil, err
		}
	}
	m.Container, err = s.engine.start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("starting container %s: %w", spec.name, err)
	}
	return settings, nil
}

// nameVolumes gives the named volumes their names in the engine, which makes the stack's own when they are first mounted.
func (s Stack) nameVolumes(host *container.HostConfig, external map[string]string) {
	for i := range host.Mounts {
		switch m := &host.Mounts[i]; {
		case m.Type != mount.TypeVolume || m.Source == "":
		case external[m.Source] != "":
			m.Source = external[m.Source]
		default:
			m.Source = s.name(m.Source)
			m.VolumeOptions = &mount.VolumeOptions{Labels: map[string]string{ownerLabel: s.owner}}
		}
	}
}

// Namespace returns the path of the member's network namespace, as a shaper sees it.
func (m *Member) Namespace() string { return cmp.Or(m.holder, m.Container).Namespace() }

// Remove ends and removes the member's containers.
func (m *Member) Remove(ctx context.Context) error {
	if err := m.Container.Remove(ctx); err != nil || m.holder == nil {
		return err
	}
	return m.holder.Remove(ctx)
}

// Running reports whether the member still has the network namespace with which it was started.
func (m *Member) Running(ctx context.Context) (bool, error) {
	c := cmp.Or(m.holder, m.Container)
	state, err := m.engine.api.ContainerInspect(ctx, c.id)
	if err != nil && !cerrdefs.IsNotFound(err) {
		return false, err
	}
	hasNone := m.mayEnd && m.holder == nil
	return err == nil && (hasNone || state.State.Running && state.State.Pid == c.pid), nil
}

// SetCaps changes the caps that are not zero.
func (m *Member) SetCaps(ctx context.Context, caps Caps) error {
	_, err := m.engine.api.ContainerUpdate(ctx, m.id, container.UpdateConfig{Resources: caps.resources()})
	return err
}

// Launch starts a command in the container, and does not wait for it. It returns a
// function that gives the command's exit status, which is zero as long as it runs.
func (m *Member) Launch(ctx context.Context, command, env []string) (status func(context.Context) (int, error), err error) {
	api := m.engine.api
	exec, err := api.ContainerExecCreate(ctx, m.id, container.ExecOptions{Cmd: command, Env: env})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (int, error) {
		state, err := api.ContainerExecInspect(ctx, exec.ID)
		return state.ExitCode, err
	}, api.ContainerExecStart(ctx, exec.ID, container.ExecStartOptions{Detach: true})
}

// Usage is what a container has used. At is zero if it has ended.
type Usage struct {
	At     time.Time
	CPU    time.Duration // since it started
	Memory int64         // bytes, without the cached files that it has not used lately
}

// Usage reads the container's counters, which may take the engine a second.
func (m *Member) Usage(ctx context.Context) (Usage, error) {
	reply, err := m.engine.api.ContainerStatsOneShot(ctx, m.id)
	if err != nil {
		return Usage{}, err
	}
	defer reply.Body.Close()
	var stats container.StatsResponse
	if err := json.NewDecoder(reply.Body).Decode(&stats); err != nil {
		return Usage{}, err
	}
	memory := stats.MemoryStats
	idle := cmp.Or(memory.Stats["total_inactive_file"], memory.Stats["inactive_file"]) // These are its names under cgroup v1 and v2.
	return Usage{stats.Read, time.Duration(stats.CPUStats.CPUUsage.TotalUsage), max(0, int64(memory.Usage)-int64(idle))}, nil
}

// fromCompose turns a Compose service into the engine's words.
func fromCompose(spec MemberSpec) (*container.Config, *container.HostConfig, error) {
	s := spec.Service
	config := &container.Config{
		Image: s.Image, Cmd: []string(s.Command), Entrypoint: []string(s.Entrypoint), User: s.User, WorkingDir: s.WorkingDir,
		Hostname: s.Hostname, Domainname: s.DomainName, Tty: s.Tty, OpenStdin: s.StdinOpen, StopSignal: s.StopSignal,
		Healthcheck: healthcheck(s.HealthCheck), Labels: map[string]string{},
	}
	if s.Entrypoint != nil && len(s.Entrypoint) == 0 {
		config.Entrypoint = []string{""} // This clears the image's entry point.
	}
	maps.Copy(config.Labels, s.Labels)
	for _, key := range slices.Sorted(maps.Keys(s.Environment)) {
		if value := s.Environment[key]; value != nil {
			config.Env = append(config.Env, key+"="+*value)
		}
	}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode(s.NetworkMode), PidMode: container.PidMode(s.Pid), IpcMode: container.IpcMode(s.Ipc),
		UTSMode: container.UTSMode(s.Uts), UsernsMode: container.UsernsMode(s.UserNSMode),
		Privileged: s.Privileged, CapAdd: s.CapAdd, CapDrop: s.CapDrop, SecurityOpt: s.SecurityOpt, GroupAdd: s.GroupAdd,
		DNS: s.DNS, DNSOptions: s.DNSOpts, DNSSearch: s.DNSSearch, ExtraHosts: s.ExtraHosts.AsList(":"),
		Init: s.Init, ReadonlyRootfs: s.ReadOnly, ShmSize: int64(s.ShmSize), Sysctls: s.Sysctls,
		LogConfig: logConfig, Resources: spec.Caps.resources(),
	}
	if policy, retries, _ := strings.Cut(s.Restart, ":"); policy != "" {
		host.RestartPolicy.Name = container.RestartPolicyMode(policy)
		host.RestartPolicy.MaximumRetryCount, _ = strconv.Atoi(retries) // Without a count, it is zero, which is no limit.
	}
	host.PidsLimit = new(cmp.Or(s.PidsLimit, containerProcesses))
	for _, d := range s.Devices {
		host.Devices = append(host.Devices, container.DeviceMapping{
			PathOnHost: d.Source, PathInContainer: cmp.Or(d.Target, d.Source), CgroupPermissions: cmp.Or(d.Permissions, "rwm"),
		})
	}
	for name, u := range s.Ulimits {
		soft, hard := cmp.Or(u.Single, u.Soft), cmp.Or(u.Single, u.Hard)
		host.Ulimits = append(host.Ulimits, &container.Ulimit{Name: name, Soft: int64(soft), Hard: int64(hard)})
	}
	addVolumes(host, s)
	return config, host, addPorts(config, host, spec)
}

func healthcheck(h *types.HealthCheckConfig) *container.HealthConfig {
	if h == nil {
		return nil
	}
	if h.Disable {
		return &container.HealthConfig{Test: []string{"NONE"}}
	}
	span := func(d *types.Duration) time.Duration { return time.Duration(*cmp.Or(d, new(types.Duration))) }
	return &container.HealthConfig{
		Test: h.Test, Interval: span(h.Interval), Timeout: span(h.Timeout), Retries: int(*cmp.Or(h.Retries, new(uint64))),
		StartPeriod: span(h.StartPeriod), StartInterval: span(h.StartInterval),
	}
}

// addVolumes adds mounts. Unlike Compose, the engine then refuses a path that the host lacks, as under Swarm.
func addVolumes(host *container.HostConfig, s types.ServiceConfig) {
	for _, v := range s.Volumes {
		m := mount.Mount{Type: mount.Type(v.Type), Source: v.Source, Target: v.Target, ReadOnly: v.ReadOnly}
		if v.Tmpfs != nil {
			m.TmpfsOptions = &mount.TmpfsOptions{SizeBytes: int64(v.Tmpfs.Size), Mode: os.FileMode(v.Tmpfs.Mode)}
		}
		host.Mounts = append(host.Mounts, m)
	}
	host.Tmpfs = map[string]string{}
	for _, entry := range s.Tmpfs {
		path, options, _ := strings.Cut(entry, ":")
		host.Tmpfs[path] = options
	}
}

// addPorts publishes ports, on loopback alone.
func addPorts(config *container.Config, host *container.HostConfig, spec MemberSpec) (err error) {
	config.ExposedPorts, _, err = nat.ParsePortSpecs(spec.Service.Expose)
	if err != nil {
		return err
	}
	host.PortBindings = nat.PortMap{}
	for _, p := range spec.Service.Ports {
		port := nat.Port(fmt.Sprintf("%d/%s", p.Target, cmp.Or(p.Protocol, "tcp")))
		binding := nat.PortBinding{HostIP: "127.0.0.1", HostPort: p.Published}
		if spec.AnyPort {
			binding.HostPort = ""
		}
		config.ExposedPorts[port] = struct{}{}
		host.PortBindings[port] = append(host.PortBindings[port], binding)
	}
	return nil
}
