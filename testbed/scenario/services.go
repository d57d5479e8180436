package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/distribution/reference"
	"gopkg.in/yaml.v3"

	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
)

// hostName begins with a letter, since a resolver takes "10" or "0x1f" for an address.
var hostName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}(\.[a-z0-9][a-z0-9_-]{0,62})*$`)

func (p *parser) services(n *yaml.Node, fleet model.Fleet) (services []model.Service) {
	for _, item := range p.list(n, "services") {
		f, ok := p.fields(item, "a service", "name", "image", "at", "command", "env", "port", "files")
		if !ok {
			continue
		}
		s := model.Service{
			Name:    p.serviceName(f.need("name", "db"), fleet),
			Image:   p.serviceImage(f.need("image", "redis:7")),
			At:      p.serviceDevice(f.need("at", "cloud")),
			Command: p.serviceCommand(f.get("command")),
			Env:     p.serviceEnv(f.get("env")),
			Port:    p.servicePort(f.get("port")),
			Files:   p.serviceFiles(f.get("files")),
		}
		for _, other := range services {
			if s.Name != "" && s.Name == other.Name {
				p.fail(f.get("name"), "two services are named %s; rename one", quote(s.Name))
			} else if s.Port != 0 && s.Port == other.Port && s.At != "" && s.At == other.At {
				p.fail(f.get("port"), "%s already has the port %d on %s; move one to another device or port", quote(other.Name), s.Port, quote(s.At))
			}
		}
		services = append(services, s)
	}
	return services
}

func (p *parser) serviceName(n *yaml.Node, fleet model.Fleet) string {
	name, ok := p.name(n, "name")
	switch {
	case !ok:
	case !hostName.MatchString(name):
		p.fail(n, "the service's name %s is not a host name; begin with a letter, and use only a-z, 0-9, hyphens, underscores and dots", quote(name))
	case slices.Contains(fogify.TakenNames(fleet), name):
		p.fail(n, "%s is already the host name of a device or of Nimbus; give the service another name", quote(name))
	}
	return name
}

func (p *parser) serviceImage(n *yaml.Node) string {
	image, ok := p.scalar(n, "image")
	if _, err := reference.ParseAnyReference(image); ok && err != nil {
		p.fail(n, "%s is not the name of an image; write it as Docker does, in lower case, like redis:7", quote(image))
	}
	return image
}

func (p *parser) serviceDevice(n *yaml.Node) string {
	members := p.group(n, "at")
	if len(members) == 0 {
		return ""
	}
	first := p.roster.devices[members[0]]
	if len(members) > 1 {
		p.fail(n, "a service runs on one device, and %s stands for %d; name one, like %s", quote(n.Value), len(members), quote(first))
	}
	return first
}

// serviceCommand reads a list of words, or a line that needs no shell to tell them apart.
func (p *parser) serviceCommand(n *yaml.Node) (words []string) {
	if n != nil && n.Kind == yaml.ScalarNode {
		line, _ := p.scalar(n, "command")
		if words = strings.Fields(line); len(words) == 0 || strings.ContainsAny(line, "\"'`\\$;&|<>") {
			p.fail(n, `no shell reads the command %s; write it as a list of words, like [sh, -c, "a && b"]`, quote(line))
		}
		return words
	}
	for _, item := range p.someItems(n, "command") {
		word, _ := p.scalar(item, "a word of command")
		words = append(words, word)
	}
	return words
}

func (p *parser) servicePort(n *yaml.Node) uint16 {
	text, ok := p.scalar(n, "port")
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case !ok:
	case err != nil || port == 0:
		p.fail(n, "port %s is not a port; write one number from 1 to 65535, like 1883", quote(text))
	case agent.PortTaken(uint16(port)):
		p.fail(n, "fogstorm uses the port %d on every device; have the service listen at another", port)
	default:
		return uint16(port)
	}
	return 0
}

// textMap reads a map of single values, each of which may be changed by read. An empty one is nil.
func (p *parser) textMap(n *yaml.Node, key, example string, read func(e entry, value string) string) (texts map[string]string) {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		p.fail(n, "%s must be a map, not %s; write it like %s", key, describe(n), example)
		return nil
	}
	for _, e := range p.entries(n) {
		if e.value.Tag == "!!null" {
			p.fail(e.key, "%s in %s has no value; write it like %s", quote(e.key.Value), key, example)
		} else if value, ok := p.scalar(e.value, quote(e.key.Value)); ok {
			if texts == nil {
				texts = map[string]string{}
			}
			texts[e.key.Value] = read(e, value)
		}
	}
	return texts
}

func (p *parser) serviceEnv(n *yaml.Node) map[string]string {
	return p.textMap(n, "env", `{MODE: fast, PASSWORD: ""}`, func(e entry, value string) string {
		if name := e.key.Value; name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '=' || unicode.IsSpace(r) }) {
			p.fail(e.key, "%s is not the name of a variable; write NAME: VALUE", quote(name))
		}
		return value
	})
}

func (p *parser) serviceFiles(n *yaml.Node) map[string]string {
	const example = "{/etc/app.conf: app.conf}"
	return p.textMap(n, "files", example, func(e entry, file string) string {
		if inside := e.key.Value; !path.IsAbs(inside) || path.Clean(inside) != inside || inside == "/" {
			p.fail(e.key, "%s is not the full path of a file in the container; write that first, like %s", quote(inside), example)
			return file
		}
		if p.private.missing() {
			return file
		}
		if !filepath.IsAbs(file) {
			file, _ = p.path(e.value, "a file")
		}
		whole, err := filepath.Abs(file)
		if err == nil {
			err = checkReadable(whole)
		}
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			p.fail(e.value, "cannot read %s: %v; give the path of a file, relative to the scenario", quote(file), err)
		}
		p.copies(e.value, "a service's file", whole, false)
		return whole
	})
}

func checkReadable(file string) error {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	return f.Close()
}

func (s *Scenario) writeServices(w *bytes.Buffer) {
	heading := "services:\n"
	for _, service := range s.Fleet.Services {
		fmt.Fprintf(w, "%s  - {name: %q, image: %q, at: %q", heading, service.Name, service.Image, service.At)
		heading = ""
		if service.Command != nil {
			fmt.Fprintf(w, ", command: %s", formatList(service.Command))
		}
		if service.Port != 0 {
			fmt.Fprintf(w, ", port: %d", service.Port)
		}
		writeTextMap(w, "env", service.Env)
		writeTextMap(w, "files", service.Files)
		fmt.Fprintf(w, "}\n")
	}
}

func writeTextMap(w *bytes.Buffer, key string, texts map[string]string) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		pairs = append(pairs, fmt.Sprintf("%q: %q", name, texts[name]))
	}
	if pairs != nil {
		fmt.Fprintf(w, ", %s: {%s}", key, strings.Join(pairs, ", "))
	}
}

func servicesShape() shape {
	return listOf(object(shapes{
		"name":    textShape.about("The host name by which every device reaches it."),
		"image":   textShape.about("Its Docker image, which is pulled if the engine lacks it."),
		"at":      textShape.about("The device whose address and links it has."),
		"command": several(textShape).about("In place of the image's own command."),
		"env":     mapOf(textShape).about("Environment variables, as NAME: VALUE."),
		"port":    shape{Type: []string{"integer", "string"}}.about("The TCP port to wait for. Left out: all that the image exposes."),
		"files":   mapOf(textShape).about("Files to copy into it, as PATH_IN_CONTAINER: FILE."),
	}).needs("name", "image", "at")).about("Brokers and databases that the job needs. Each trial starts them afresh.")
}
