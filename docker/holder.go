package docker

import (
	"context"
	"maps"
	"strings"

	"github.com/docker/docker/api/types/container"
)

const (
	// HolderRole is the role of an agent that does nothing. Its container holds the network namespace of another.
	HolderRole = "holder"
	// networkHolderLabel marks such a container, and has the owner of its stack.
	networkHolderLabel = "fogstorm.holds-network"
)

// startHolder starts a container with all of a spec's network settings, and changes the spec to join its namespace.
// A container that restarts would otherwise get a new namespace, and with it links that are not shaped.
func (s Stack) startHolder(ctx context.Context, spec *containerSpec) (*Container, *container.NetworkSettings, error) {
	image, err := s.engine.ProgramImage(ctx)
	if err != nil {
		return nil, nil, err
	}
	config, host := spec.config, spec.host
	isOfNetwork := func(key, _ string) bool { return strings.HasPrefix(key, "net.") }
	sysctls := maps.Clone(host.Sysctls)
	maps.DeleteFunc(sysctls, func(key, value string) bool { return !isOfNetwork(key, value) })
	holder, settings, err := s.engine.startDaemon(ctx, containerSpec{
		name: spec.name, dockerName: spec.dockerName + "-network", networks: spec.networks, alias: spec.alias,
		config: &container.Config{
			Image: image, Cmd: AgentCommand(HolderRole), Labels: map[string]string{ownerLabel: s.owner, networkHolderLabel: s.owner},
			Hostname: config.Hostname, Domainname: config.Domainname, ExposedPorts: config.ExposedPorts,
		},
		host: &container.HostConfig{
			PortBindings: host.PortBindings, DNS: host.DNS, DNSOptions: host.DNSOptions, DNSSearch: host.DNSSearch,
			ExtraHosts: host.ExtraHosts, Sysctls: sysctls, UsernsMode: host.UsernsMode, UTSMode: host.UTSMode,
			CapDrop: []string{"ALL"}, LogConfig: logConfig,
		},
	})
	if err != nil {
		return nil, nil, err
	}
	spec.networks = nil
	host.NetworkMode = container.NetworkMode("container:" + holder.id)
	config.Hostname, config.Domainname, config.ExposedPorts = "", "", nil
	host.PortBindings, host.DNS, host.DNSOptions, host.DNSSearch, host.ExtraHosts = nil, nil, nil, nil, nil
	host.Sysctls = maps.Clone(host.Sysctls) // The replicas share the service's map.
	maps.DeleteFunc(host.Sysctls, isOfNetwork)
	return holder, settings, nil
}
