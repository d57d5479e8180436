package fogify

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"fogstorm/planner/model"
)

// A sidecar is a fleet's service, such as a broker: a container in its device's
// network namespace, whose name is an alias of the device. It has no entry in
// topology, where Fogify would give it an address and links of its own.

// sidecarNames returns the quoted names of a device's sidecars.
func sidecarNames(fleet model.Fleet, device string) (names []string) {
	for _, s := range fleet.Services {
		if s.At == device {
			names = append(names, strconv.Quote(s.Name))
		}
	}
	return names
}

func writeSidecar(w *bytes.Buffer, s model.Service, host string) {
	fmt.Fprintf(w, "  %q:\n    image: %s\n    network_mode: %q\n", s.Name, literal(s.Image), types.ServicePrefix+host)
	fmt.Fprintf(w, "    cap_drop: [NET_RAW]\n") // With it, the service could read or forge the driver's calls.
	if s.Command != nil {
		fmt.Fprintf(w, "    command: %s\n", flowList(s.Command, literal))
	}
	if s.Port != 0 { // Docker refuses "expose" in another container's namespace.
		fmt.Fprintf(w, "    labels: {%s: \"%d\"}\n", portLabel, s.Port)
	}
	var env, volumes []string
	for _, key := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, fmt.Sprintf("%q: %s", key, literal(s.Env[key])))
	}
	for _, path := range slices.Sorted(maps.Keys(s.Files)) {
		volumes = append(volumes, fmt.Sprintf("{type: bind, source: %s, target: %s, read_only: true}",
			literal(s.Files[path]), literal(path)))
	}
	writeList(w, "    environment:\n", "      %s\n", env)
	writeList(w, "    volumes:\n", "      - %s\n", volumes)
}

// portLabel holds the port on which a sidecar must answer before a trial starts.
const portLabel = "fogstorm.port"

func checkSidecars(fleet model.Fleet) error {
	taken := TakenNames(fleet)
	for _, s := range fleet.Services {
		if fleet.Index(s.At) < 0 {
			return fmt.Errorf("the service %q is at the unknown device %q", s.Name, s.At)
		}
		if slices.Contains(taken, s.Name) {
			return fmt.Errorf("the service %q needs a name that no other host has", s.Name)
		}
		taken = append(taken, s.Name)
	}
	return nil
}

// readSidecars gives the fleet its services, in the order of their names.
func (s *Stack) readSidecars(project *types.Project) error {
	for _, name := range project.ServiceNames() {
		config := project.Services[name]
		host, isSidecar := strings.CutPrefix(config.NetworkMode, types.ServicePrefix)
		if !isSidecar {
			continue
		}
		i := slices.IndexFunc(s.Devices, func(d Service) bool { return d.Label == host })
		if i < 0 {
			return fmt.Errorf("the service %q shares the network of %q, which is not a device", name, host)
		}
		sidecar, err := readSidecar(config)
		if err != nil {
			return fmt.Errorf("the service %q: %w", name, err)
		}
		sidecar.At = s.Fleet.Devices[i].Name
		s.Fleet.Services = append(s.Fleet.Services, sidecar)
	}
	return nil
}

func readSidecar(config types.ServiceConfig) (model.Service, error) {
	s := model.Service{Name: config.Name, Image: config.Image, Command: config.Command}
	if text, given := config.Labels[portLabel]; given {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return s, fmt.Errorf("%s is %q; give a port's number", portLabel, text)
		}
		s.Port = uint16(port)
	}
	if len(config.Environment) > 0 {
		s.Env = config.Environment.ToMapping()
	}
	for _, v := range config.Volumes {
		if v.Type != types.VolumeTypeBind {
			return s, fmt.Errorf("%s is a %s; only files can be given to it, with the type bind", v.Target, v.Type)
		}
		if s.Files == nil {
			s.Files = map[string]string{}
		}
		s.Files[v.Target] = v.Source
	}
	return s, nil
}
