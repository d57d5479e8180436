package fogify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"gopkg.in/yaml.v3"
)

// serviceKeys are the keys of a Compose service that a deployment applies.
var serviceKeys = []string{
	"cap_add", "cap_drop", "command", "depends_on", "devices", "dns", "dns_opt", "dns_search", "domainname", "entrypoint", "env_file",
	"environment", "expose", "extra_hosts", "group_add", "healthcheck", "hostname", "image", "init", "ipc", "labels",
	"network_mode", "pid", "pids_limit", "ports", "privileged", "read_only", "restart", "security_opt", "shm_size", "stdin_open",
	"stop_signal", "sysctls", "tmpfs", "tty", "ulimits", "user", "userns_mode", "uts", "volumes", "working_dir",
}

// composeKeys is more keys than a Compose service can have, so that every unsupported one gets its own warning.
const composeKeys = 128

// A composeReader reads the services of a file to deploy.
type composeReader struct {
	*reader
	DeployOptions
	read     map[string]types.ServiceConfig // by name
	requests []Note
	external map[string]string // as in a Deployment
}

// of returns a label's copy of its service.
func (c *composeReader) of(ctx context.Context, l *label) types.ServiceConfig {
	name := l.entry.text("service")
	service, done := c.read[name]
	if !done {
		service = c.readService(ctx, name)
		c.read[name] = service
	}
	env := types.MappingWithEquals{}
	maps.Copy(env, service.Environment)
	env["FOGIFY_NAME"] = &l.name
	env["FOGIFY_SERVICE_NAME"] = &name
	service.Environment = env
	return service
}

var restartPolicy = regexp.MustCompile(`^(|no|always|unless-stopped|on-failure(:\d{1,9})?)$`)

func (c *composeReader) readService(ctx context.Context, name string) types.ServiceConfig {
	m := c.service(name)
	if !m.Has("image") {
		c.Fail(m.Node, "the service %.80q has no image, and up builds none; build it with docker build, and name it under image", name)
		return types.ServiceConfig{}
	}
	c.nameUnsupported(m)
	service, err := c.load(ctx, name, m)
	if err != nil {
		c.Fail(c.services.key(name), "the service %.80q is not valid Compose: %v", name, err)
		return service
	}
	if !restartPolicy.MatchString(service.Restart) {
		c.Fail(m.Get("restart"), "restart is %.80q; use no, always, unless-stopped, on-failure or on-failure:COUNT", service.Restart)
	}
	c.confine(&service, m)
	c.noteRequests(service, m)
	return service
}

func (c *composeReader) nameUnsupported(m mapping) {
	for _, key := range m.others(serviceKeys...) {
		switch n := m.Get(key); {
		case strings.HasPrefix(key, "x-"):
		case key == "networks":
			if n.Kind == yaml.MappingNode && slices.ContainsFunc(n.Content, func(v *yaml.Node) bool { return len(v.Content) > 0 }) {
				c.warn(n, "up, like Fogify, leaves out the options under a service's networks, such as aliases; "+
					"a container is known by its label")
			}
		case key == "deploy":
			if !c.rendered {
				c.warn(m.key(key), "up, like Fogify, replaces deploy with the caps of the node and the replicas of topology")
			}
		default:
			text := "up does not support " + describe(m.key(key)) + " in a service, and starts it without"
			c.warnings.add(Note{m.key(key).Line, text}, "service key", composeKeys)
		}
	}
}

// variable matches $NAME and ${NAME}, which have no default, and the escape $$.
var variable = regexp.MustCompile(`\$\$|\$([A-Za-z_]\w*)|\$\{(\w+)\}`)

// load has compose-go read the keys that are applied, with the variables of the environment and of .env.
func (c *composeReader) load(ctx context.Context, name string, m mapping) (types.ServiceConfig, error) {
	env := types.NewMapping(c.Env)
	file := filepath.Join(c.Dir, ".env")
	if info, _ := os.Stat(file); info != nil && !info.IsDir() {
		more, err := dotenv.GetEnvFromFile(env, []string{file})
		if err != nil {
			return types.ServiceConfig{}, err
		}
		env = env.Merge(more)
	}
	kept, err := m.decode(serviceKeys)
	if err != nil {
		return types.ServiceConfig{}, err
	}
	for _, key := range slices.Sorted(maps.Keys(kept)) {
		c.warnUnset(m.Get(key), env)
	}
	project, err := loader.LoadWithContext(ctx, types.ConfigDetails{
		WorkingDir: c.Dir, Environment: env,
		ConfigFiles: []types.ConfigFile{{Filename: "services", Config: map[string]any{"services": map[string]any{name: kept}}}},
	}, func(o *loader.Options) {
		o.SetProjectName("fogify", true)
		o.Interpolate.Substitute = func(text string, values template.Mapping) (string, error) {
			return template.SubstituteWithOptions(text, values, template.WithoutLogging) // warnUnset gives the line too.
		}
		o.SkipConsistencyCheck, o.SkipInclude, o.SkipExtends = true, true, true
	})
	if err != nil {
		return types.ServiceConfig{}, err
	}
	return project.Services[name], nil
}

// warnUnset warns of the variables under n that are not set.
func (c *composeReader) warnUnset(n *yaml.Node, env types.Mapping) {
	for _, match := range variable.FindAllStringSubmatch(n.Value, -1) {
		name := match[1] + match[2]
		if _, set := env[name]; name != "" && !set {
			c.warnEach(n, "the variable %.80q is not set, and is taken as empty; set it, or write $$ to leave it to the container", name)
		}
	}
	for _, inner := range n.Content {
		c.warnUnset(inner, env)
	}
}

// confine removes from a service what a deployment does not support, and warns of each such setting.
func (c *composeReader) confine(s *types.ServiceConfig, m mapping) {
	for key, mode := range map[string]*string{"network_mode": &s.NetworkMode, "pid": &s.Pid, "ipc": &s.Ipc} {
		if strings.Contains(*mode, ":") || key == "network_mode" && !slices.Contains([]string{"", "host", "none"}, *mode) {
			c.warnEach(m.key(key), "up does not support %s: %.80q, and starts the service without", key, *mode)
			*mode = ""
		}
	}
	if s.NetworkMode != "" {
		c.warn(m.key("network_mode"), "with this network_mode the service joins none of its networks, publishes no port, and is not shaped")
		s.Ports = nil
	}
	for i := range s.Ports {
		if port := &s.Ports[i]; port.HostIP != "127.0.0.1" {
			c.warn(m.key("ports"), "up publishes ports on 127.0.0.1 only, so other machines cannot reach them")
			port.HostIP = "127.0.0.1"
		}
	}
	s.Volumes = slices.DeleteFunc(s.Volumes, func(v types.ServiceVolumeConfig) bool {
		unsupported := !slices.Contains([]string{types.VolumeTypeBind, types.VolumeTypeVolume, types.VolumeTypeTmpfs}, v.Type)
		if unsupported {
			c.warnEach(m.key("volumes"), "up does not support a volume of the type %.80q, and starts the service without", v.Type)
		}
		return unsupported
	})
	for _, v := range s.Volumes {
		bindOptions := v.Bind != nil && (v.Bind.Propagation != "" || v.Bind.SELinux != "")
		if bindOptions || v.Volume != nil && (v.Volume.NoCopy || v.Volume.Subpath != "") {
			c.warnEach(m.key("volumes"), "up does not support the options of the volume at %.80q, apart from read_only", v.Target)
		}
	}
}

// noteRequests lists what a service asks of the host. Unlike warnings, these are never folded.
func (c *composeReader) noteRequests(s types.ServiceConfig, m mapping) {
	ask := func(key, format string, args ...any) {
		c.requests = append(c.requests, Note{m.key(key).Line, fmt.Sprintf("the service %q ", s.Name) + fmt.Sprintf(format, args...)})
	}
	if s.Privileged {
		ask("privileged", "is privileged, which is as good as root on the host")
	}
	for _, v := range s.Volumes {
		source, access := v.Source, "read and write"
		if v.ReadOnly {
			access = "read"
		}
		if name := c.external[source]; name != "" && v.Type == types.VolumeTypeVolume {
			ask("volumes", "mounts the engine's volume %q, to %s", name, access)
		}
		if v.Type != types.VolumeTypeBind {
			continue
		}
		if target, err := filepath.EvalSymlinks(source); err == nil {
			source = target
		}
		ask("volumes", "mounts the host's %q, to %s", source, access)
	}
	askForVariables := func(key, file string) {
		path, _ := filepath.EvalSymlinks(file) // it has been read, unless it is optional and missing
		dir, _ := filepath.EvalSymlinks(c.Dir)
		if inside, _ := filepath.Rel(dir, path); path != "" && !filepath.IsLocal(inside) {
			ask(key, "takes variables from the host's %q", path)
		}
	}
	for _, file := range s.EnvFiles {
		askForVariables("env_file", file.Path)
	}
	askForVariables("image", filepath.Join(c.Dir, ".env")) // it may be a link
	for _, capability := range s.CapAdd {
		ask("cap_add", "gains the capability %q", capability)
	}
	for _, device := range s.Devices {
		ask("devices", "uses the host's device %q", device.Source)
	}
	for _, option := range s.SecurityOpt {
		ask("security_opt", "sets the security option %q", option)
	}
	modes := [][2]string{{"network_mode", s.NetworkMode}, {"pid", s.Pid}, {"ipc", s.Ipc}, {"uts", s.Uts}, {"userns_mode", s.UserNSMode}}
	for _, mode := range modes {
		if mode[1] == "host" {
			ask(mode[0], "shares a namespace of the host (%s: host)", mode[0])
		}
	}
}

// nameUnused warns of the services and the sections that a deployment does not use.
func (c *composeReader) nameUnused() {
	for _, name := range c.services.others(slices.Collect(maps.Keys(c.read))...) {
		c.warnEach(c.services.key(name), "up, like Fogify, does not start the service %.80q, which no entry of topology uses", name)
	}
	for _, key := range c.file.others("version", "services", "networks", "volumes") {
		if !strings.HasPrefix(key, "x-") {
			c.warnEach(c.file.key(key), "up, like Fogify, leaves out the section %s", describe(c.file.key(key)))
		}
	}
}

// externalVolumes reads Compose's section volumes. It returns the engine's name for each volume that is external.
func externalVolumes(w *walker, file mapping) map[string]string {
	external := map[string]string{}
	section := w.mapping(file.given("volumes"), "volumes", "{data: {}}")
	for _, name := range section.others() {
		options := w.mapping(section.given(name), "a volume", "{external: true}")
		applied := []string{"external"}
		if n := options.given("external"); n != nil && n.Kind == yaml.MappingNode { // This is the form of older files.
			external[name] = cmp.Or(w.mapping(n, "external", "{name: data}").text("name"), name)
		} else if is, _ := boolean(n); is {
			external[name] = cmp.Or(options.text("name"), name)
			applied = append(applied, "name")
		}
		for _, key := range options.others(applied...) {
			n := options.key(key)
			w.warnEach(n, "up does not support %s on a volume, and makes an empty one for the stack; "+
				"to use a volume that you have made, give it external: true", describe(n))
		}
	}
	return external
}
