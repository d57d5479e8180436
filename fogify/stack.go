// Package fogify writes a fleet as a Fogify compose file, and reads any
// such file with the meaning that Fogify's code gives it.
package fogify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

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

// These environment variables tell a container its role.
const (
	deviceVariable = "FOGSTORM_DEVICE" // the device's true name; the control service has none
	fleetVariable  = "FOGSTORM_FLEET"  // the devices' host names, for the control service
	idleVariable   = "FOGSTORM_IDLE"   // set for a device that starts no Supervisor
	stockVariable  = "FOGSTORM_STOCK"  // set where Storm's daemons take no shortcuts
	speedVariable  = "FOGSTORM_SPEED"  // of the device's cores, if not the host's; Fogify cannot express it
)

// NimbusVariable holds the control service's host name, in every container that has an agent.
const NimbusVariable = "FOGSTORM_NIMBUS"

// ReadStack reads a file of the shape that Render writes: one network, one container a label, and one label that is not a
// device. The caps and links are those that [Read] finds, and compose-go supplies the services.
func ReadStack(ctx context.Context, file []byte) (Stack, error) {
	w := newWalker()
	w.File = "the compose file"
	r := newReader(w, w.Document(string(file), "render it again"), ReadOptions{MaxDevices: maxEntries}, false)
	t, _ := r.deployed()
	if t == nil {
		return Stack{}, w.Err()
	}
	if len(r.networks) != 1 {
		return Stack{}, fmt.Errorf("x-fogify has %d networks, and a stack runs on exactly one", len(r.networks))
	}
	project, err := loadProject(ctx, r.file)
	if err != nil {
		return Stack{}, fmt.Errorf("reading the compose file: %w", err)
	}
	stack := Stack{Network: slices.Collect(maps.Keys(r.networks))[0], Fleet: t.Fleet()}
	for _, l := range r.topology {
		if err := stack.add(l, project.Services[l.entry.text("service")]); err != nil {
			return Stack{}, err
		}
	}
	if stack.Control.Label == "" {
		return Stack{}, errors.New("the topology has no control service (one without " + deviceVariable + ")")
	}
	for i, c := range t.Containers {
		if slices.ContainsFunc(t.Paths[i], func(p Path) bool { return p.SharesUplink || p.SharesDownlink }) {
			return Stack{}, fmt.Errorf("a bandwidth of %q is shared among only some peers, which a fleet cannot express; "+
				"put it on the links", c.Label)
		}
	}
	return stack, stack.readSidecars(project)
}

// add gives the stack the container of a label.
func (s *Stack) add(l *label, config types.ServiceConfig) error {
	service := Service{
		Label: l.name, Hostname: config.Hostname, Image: config.Image, Command: config.Command, DNS: config.DNS,
		Env:  config.Environment.ToMapping().Values(),
		Init: config.Init != nil && *config.Init, Idle: config.Environment[idleVariable] != nil,
		CPU: l.cap, Memory: l.device.Memory,
	}
	_, joined := l.networks[s.Network]
	switch speed := config.Environment[speedVariable]; {
	case l.replicas != 1 || len(l.networks) != 1 || !joined:
		return fmt.Errorf("label %q must have one replica, on the network %q alone", l.name, s.Network)
	case service.CPU == 0 || service.Memory == 0:
		return fmt.Errorf("label %q has a cap of 0, which Docker takes as no limit", l.name)
	case speed != nil && l.device.Speed == 0:
		return fmt.Errorf("label %q: %s is %q; give a number above 0", l.name, speedVariable, *speed)
	case l.device.Name != "":
		// A cap is in cores of the host, and a device counts its own.
		s.Fleet.Devices[len(s.Devices)].CPU = l.cap / cmp.Or(l.device.Speed, 1)
		s.Devices = append(s.Devices, service)
	case s.Control.Label != "":
		return fmt.Errorf("both %q and %q lack %s, and only the control service may", s.Control.Label, l.name, deviceVariable)
	default:
		s.Control = service
	}
	return nil
}

// loadProject gives the Compose part of a file to compose-go, with no environment, so that the file means the same to everyone.
func loadProject(ctx context.Context, file mapping) (*types.Project, error) {
	config, err := file.decode(file.others("version", "x-fogify", "x-fogstorm")) // compose-go would log that version is obsolete.
	if err != nil {
		return nil, err
	}
	files := []types.ConfigFile{{Filename: "compose.yaml", Config: config}}
	return loader.LoadWithContext(ctx, types.ConfigDetails{ConfigFiles: files, Environment: types.Mapping{}}, func(o *loader.Options) {
		o.SetProjectName("fogstorm", true)
		o.ResolvePaths = false
		o.SkipInclude, o.SkipExtends = true, true
	})
}
