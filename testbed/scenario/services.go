package scenario

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/distribution/reference"
	"gopkg.in/yaml.v3"

	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/testbed/wire"
)

const serviceFilesExample = "{/etc/app.conf: app.conf}"

var (
	// hostName begins with a letter, since a resolver takes "10" or "0x1f" for an address.
	hostName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}(\.[a-z0-9][a-z0-9_-]{0,62})*$`)

	service        = nested("a service", serviceKeys, nil)
	serviceCommand = codec[[]string]{schema: textSchema.several(), read: readCommand, write: notation.List}
	serviceFiles   = mapOf(copiedFile("a service's file", false), "a file", serviceFilesExample, checkContainerPath)
	serviceEnv     = mapOf(textCodec(readServiceVariable), "a variable", `{MODE: fast, PASSWORD: ""}`, checkServiceVariable)
	servicePort    = codec[uint16]{
		schema: schema{Type: []string{"integer", "string"}}, read: readPort, write: func(port uint16) string { return fmt.Sprint(port) },
	}
)

func serviceKeys(s *model.Service) table {
	return table{
		define("name", &s.Name, properName, "The host name by which devices reach it.").required("db"),
		define("image", &s.Image, anyText.checked(checkImage), "Its Docker image.").required("redis:7"),
		define("at", &s.At, oneDevice("a service runs on one device"), "The device whose address and links it has.").required("cloud"),
		define("command", &s.Command, serviceCommand, "Replaces the image's command."),
		define("port", &s.Port, servicePort, "The TCP port to wait for; by default all that are exposed."),
		define("env", &s.Env, serviceEnv, "Its environment variables."),
		define("files", &s.Files, serviceFiles, "Files to copy in, as PATH_IN_CONTAINER: FILE."),
	}
}

func readServices(r *reader, n *yaml.Node, fleet model.Fleet) (services []model.Service) {
	for _, entry := range r.List(n, "services") {
		var one model.Service
		s, ok := readSection(r, entry, "a service", serviceKeys(&one))
		switch {
		case !ok:
			continue
		case one.Name == "":
		case !hostName.MatchString(one.Name):
			s.fail("name", "the service's name %s is not a host name; "+
				"begin with a letter, and use only a-z, 0-9, hyphens, underscores and dots", quote(one.Name))
		case slices.Contains(fogify.TakenNames(fleet), one.Name):
			s.fail("name", "%s is already the host name of a device or of Nimbus; give the service another name", quote(one.Name))
		}
		for _, other := range services {
			if one.Name != "" && one.Name == other.Name {
				s.fail("name", "two services are named %s; rename one", quote(one.Name))
			} else if one.Port != 0 && one.Port == other.Port && one.At != "" && one.At == other.At {
				s.fail("port", "%s already has the port %d on %s; move one to another device or port", quote(other.Name), one.Port, quote(one.At))
			}
		}
		services = append(services, one)
	}
	return services
}

func checkImage(image string) error {
	if _, err := reference.ParseAnyReference(image); err != nil {
		return fmt.Errorf("%s is not the name of an image; write it as Docker does, in lower case, like redis:7", quote(image))
	}
	return nil
}

// readCommand reads a list of words, or a line that needs no shell to tell them apart.
func readCommand(r *reader, n *yaml.Node, key string) ([]string, bool) {
	if n.Kind != yaml.ScalarNode {
		return nonEmpty(listOf(anyText, "a word of command")).read(r, n, key)
	}
	line, _ := r.Scalar(n, key)
	words := strings.Fields(line)
	if len(words) == 0 || strings.ContainsAny(line, "\"'`\\$;&|<>") {
		r.Fail(n, `no shell reads the command %s; write it as a list of words, like [sh, -c, "a && b"]`, quote(line))
	}
	return words, true
}

func readPort(r *reader, n *yaml.Node, key string) (uint16, bool) {
	text, ok := r.Scalar(n, key)
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case !ok:
	case err != nil || port == 0:
		r.Fail(n, "port %s is not a port; write one number from 1 to 65535, like 1883", quote(text))
	case wire.PortTaken(uint16(port)):
		r.Fail(n, "fogstorm uses the port %d on every device; have the service listen at another", port)
	default:
		return uint16(port), true
	}
	return 0, false
}

func readServiceVariable(r *reader, n *yaml.Node, key string) (string, bool) {
	if n.Tag == "!!null" {
		r.Fail(n, `%s has no value, as YAML reads %s; put that in quotes, or write "" for an empty one`, key, n.Value)
	}
	return r.Scalar(n, key)
}

func checkServiceVariable(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '=' || unicode.IsSpace(r) }) {
		return fmt.Errorf("%s is not the name of a variable; write NAME: VALUE", quote(name))
	}
	return nil
}

func checkContainerPath(file string) error {
	if !path.IsAbs(file) || path.Clean(file) != file || file == "/" {
		return fmt.Errorf("%s is not the full path of a file in the container; write that first, like %s", quote(file), serviceFilesExample)
	}
	return nil
}
