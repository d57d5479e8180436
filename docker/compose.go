package docker

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/go-connections/nat"
)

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
