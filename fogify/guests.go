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

// A guest is a fleet's service, such as a broker: a container in its device's
// network namespace, whose name is an alias of the device. It has no entry in
// topology, where Fogify would give it an address and links of its own.

// guestNames returns the quoted names of a device's guests.
func guestNames(fleet model.Fleet, device string) (names []string) {
	for _, s := range fleet.Services {
		if s.At == device {
			names = append(names, strconv.Quote(s.Name))
		}
	}
	return names
}

func writeGuest(w *bytes.Buffer, s model.Service, host string) {
	fmt.Fprintf(w, "  %q:\n    image: %s\n    network_mode: %q\n", s.Name, literal(s.Image), types.ServicePrefix+host)
	fmt.Fprintf(w, "    cap_drop: [NET_RAW]\n") // with which it could read or forge the driver's calls
	if s.Command != nil {
		var words []string
		for _, word := range s.Command {
			words = append(words, literal(word))
		}
		fmt.Fprintf(w, "    command: [%s]\n", strings.Join(words, ", "))
	}
	if s.Port != 0 { // Docker refuses "expose" in another's namespace
		fmt.Fprintf(w, "    labels: {%s: \"%d\"}\n", portLabel, s.Port)
	}
	heading := "    environment:\n"
	for _, key := range slices.Sorted(maps.Keys(s.Env)) {
		fmt.Fprintf(w, "%s      %q: %s\n", heading, key, literal(s.Env[key]))
		heading = ""
	}
	heading = "    volumes:\n"
	for _, path := range slices.Sorted(maps.Keys(s.Files)) {
		fmt.Fprintf(w, "%s      - {type: bind, source: %s, target: %s, read_only: true}\n", heading, literal(s.Files[path]), literal(path))
		heading = ""
	}
}

// portLabel holds the port at which a guest is awaited.
const portLabel = "fogstorm.port"

// checkGuests refuses guests that a file cannot hold.
func checkGuests(fleet model.Fleet) error {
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

func guestDepartures(fleet model.Fleet) (warnings []string) {
	for _, s := range fleet.Services {
		warnings = append(warnings, fmt.Sprintf("Fogify will not start the service %q, as it cannot put two containers on one device; fogstorm and Compose start it on %q", s.Name, s.At))
	}
	return warnings
}

// readGuests gives the fleet its services, in the order of their names.
func (s *Stack) readGuests(project *types.Project) error {
	for _, name := range project.ServiceNames() {
		config := project.Services[name]
		host, isGuest := strings.CutPrefix(config.NetworkMode, types.ServicePrefix)
		if !isGuest {
			continue
		}
		i := slices.IndexFunc(s.Devices, func(d Service) bool { return d.Label == host })
		if i < 0 {
			return fmt.Errorf("the service %q shares the network of %q, which is not a device", name, host)
		}
		guest, err := readGuest(config)
		if err != nil {
			return fmt.Errorf("the service %q: %w", name, err)
		}
		guest.Name, guest.At = name, s.Fleet.Devices[i].Name
		s.Fleet.Services = append(s.Fleet.Services, guest)
	}
	return nil
}

func readGuest(config types.ServiceConfig) (model.Service, error) {
	s := model.Service{Image: config.Image, Command: config.Command}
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
