// Package fogify writes a fleet as a Fogify compose file, and reads any
// such file with the meaning that Fogify's code gives it. It is not a library:
// only fogstorm/planner keeps its API between releases.
package fogify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// A Stack is all that is needed to start a rendered file.
type Stack struct {
	Network string
	Control Service   // Nimbus and ZooKeeper; its traffic is never shaped
	Devices []Service // in the order of Fleet.Devices
	Fleet   model.Fleet
}

// A Service is one container.
type Service struct {
	Label, Hostname, Image string
	Command, Env, DNS      []string // Env holds KEY=value, sorted
	Init                   bool
	Idle                   bool        // a device without a Supervisor
	CPU                    float64     // cap, in cores
	Memory                 model.Bytes // cap
}

// The environment through which a container learns its part.
const (
	deviceVariable = "FOGSTORM_DEVICE" // the device's true name; the control service has none
	fleetVariable  = "FOGSTORM_FLEET"  // the devices' host names, for the control service
	idleVariable   = "FOGSTORM_IDLE"   // set for a device that starts no Supervisor
	stockVariable  = "FOGSTORM_STOCK"  // set where Storm's daemons take no shortcuts
	speedVariable  = "FOGSTORM_SPEED"  // of the device's cores, if not the host's; Fogify has no word for it
)

// NimbusVariable holds the control service's host name, in every container that has an agent.
const NimbusVariable = "FOGSTORM_NIMBUS"

// ReadStack reads a file of the shape that Render writes: one network, one
// container a label, and one label that is not a device. The services come
// from compose-go; the caps and links are what Fogify would apply.
func ReadStack(ctx context.Context, file []byte) (Stack, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(file, &root); err != nil {
		return Stack{}, fmt.Errorf("reading the compose file: %w", err)
	}
	project, ext, err := load(ctx, &root)
	if err != nil {
		return Stack{}, fmt.Errorf("reading the compose file: %w", err)
	}
	if n := len(ext.Fogify.Networks); n != 1 {
		return Stack{}, fmt.Errorf("x-fogify has %d networks, and a stack runs on exactly one", n)
	}
	stack := Stack{Network: ext.Fogify.Networks[0].Name}
	for _, entry := range ext.Fogify.Topology {
		if entry.Replicas != nil && *entry.Replicas != 1 || !slices.Equal(entry.Networks, ext.Fogify.Networks) {
			return Stack{}, fmt.Errorf("label %q must have one replica, on the network %q alone", entry.Label, stack.Network)
		}
		config, ok := project.Services[entry.Service]
		if !ok {
			return Stack{}, fmt.Errorf("label %q names the unknown service %q", entry.Label, entry.Service)
		}
		service, err := ext.service(entry, config)
		if err != nil {
			return Stack{}, fmt.Errorf("label %q: %w", entry.Label, err)
		}
		switch name := config.Environment[deviceVariable]; {
		case name != nil:
			device, err := service.device(*name, config.Environment[speedVariable])
			if err != nil {
				return Stack{}, fmt.Errorf("label %q: %w", entry.Label, err)
			}
			stack.Devices = append(stack.Devices, service)
			stack.Fleet.Devices = append(stack.Fleet.Devices, device)
		case stack.Control.Label != "":
			return Stack{}, fmt.Errorf("both %q and %q lack %s, and only the control service may", stack.Control.Label, entry.Label, deviceVariable)
		default:
			stack.Control = service
		}
	}
	if stack.Control.Label == "" {
		return Stack{}, errors.New("the topology has no control service (one without " + deviceVariable + ")")
	}
	if err := stack.readGuests(project); err != nil {
		return Stack{}, err
	}
	return stack, stack.connect(root.Content[0])
}

// connect gives the fleet its links, and the rates that they share.
func (s *Stack) connect(root *yaml.Node) error {
	t, mistakes := Read(root, ReadOptions{Skip: []string{s.Control.Label}, MaxDevices: maxEntries})
	if mistakes != nil {
		return fmt.Errorf("line %d of the compose file: %s", mistakes[0].Line, mistakes[0].Text)
	}
	if len(t.Containers) != len(s.Devices) {
		return errors.New("every device needs a name and a label of its own")
	}
	s.Fleet.Links = t.Fleet().Links
	for i, c := range t.Containers {
		s.Fleet.Devices[i].Uplink, s.Fleet.Devices[i].Downlink = c.Uplink, c.Downlink
		if slices.ContainsFunc(t.Paths[i], func(p Path) bool { return p.SharesUplink || p.SharesDownlink }) {
			return fmt.Errorf("a bandwidth of %q is shared among only some peers, which a fleet cannot express; put it on the links", c.Label)
		}
	}
	return nil
}

// device returns what a service stands for. Its cap is in cores of the host, and a device counts its own.
func (s Service) device(name string, speed *string) (model.Device, error) {
	d := model.Device{Name: name, CPU: s.CPU, Memory: s.Memory}
	if speed != nil {
		if d.Speed, _ = strconv.ParseFloat(*speed, 64); !(d.Speed > 0) {
			return d, fmt.Errorf("%s is %q; give a number above 0", speedVariable, *speed)
		}
		d.CPU /= d.Speed
	}
	return d, nil
}

// load gives the Compose part of a file to compose-go. The extensions are
// decoded apart, since Fogify does not interpolate variables in x-fogify.
func load(ctx context.Context, root *yaml.Node) (*types.Project, extensions, error) {
	var doc struct {
		Extensions extensions     `yaml:",inline"`
		Version    string         `yaml:"version"` // kept from compose-go, which would log that it is obsolete
		Compose    map[string]any `yaml:",inline"`
	}
	if err := root.Decode(&doc); err != nil {
		return nil, extensions{}, err
	}
	if doc.Compose["services"] == nil {
		return nil, extensions{}, errors.New("it has no services")
	}
	details := types.ConfigDetails{
		ConfigFiles: []types.ConfigFile{{Filename: "compose.yaml", Config: doc.Compose}},
		Environment: types.Mapping{}, // the file means the same whoever reads it
	}
	project, err := loader.LoadWithContext(ctx, details, func(o *loader.Options) {
		o.SetProjectName("fogstorm", true)
		o.ResolvePaths, o.SkipInclude, o.SkipExtends = false, true, true
	})
	return project, doc.Extensions, err
}

// service joins a topology entry with its Compose service and its node.
func (e extensions) service(entry blueprint, config types.ServiceConfig) (Service, error) {
	i := slices.IndexFunc(e.Fogify.Nodes, func(n node) bool { return n.Name == entry.Node })
	if i < 0 {
		return Service{}, fmt.Errorf("unknown node %q", entry.Node)
	}
	hardware := e.Fogify.Nodes[i].Capabilities
	memory, err := parseMemory(hardware.Memory)
	if err != nil {
		return Service{}, err
	}
	cpu := hardware.Processor.limit(cmp.Or(e.Fogstorm.CPUFreq, DefaultCPUFreq))
	if cpu <= 0 {
		return Service{}, fmt.Errorf("the CPU cap of node %q rounds to 0.0, which Docker takes as no limit", entry.Node)
	}
	// Fogify overwrites the service's own limit, so that may only refine the cap.
	if config.Deploy != nil && config.Deploy.Resources.Limits != nil {
		exact := thousandths(float64(config.Deploy.Resources.Limits.NanoCPUs))
		if exact > 0 && nearestCap(exact) == cpu {
			cpu = exact
		}
	}

	var env []string
	for _, key := range slices.Sorted(maps.Keys(config.Environment)) {
		if value := config.Environment[key]; value != nil {
			env = append(env, key+"="+*value)
		}
	}
	return Service{
		Label: entry.Label, Hostname: config.Hostname, Image: config.Image,
		Command: config.Command, Env: env, DNS: config.DNS,
		Init: config.Init != nil && *config.Init, Idle: config.Environment[idleVariable] != nil,
		CPU: cpu, Memory: memory,
	}, nil
}
