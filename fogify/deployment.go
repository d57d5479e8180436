package fogify

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// A Deployment is all that is needed to start any Fogify file.
type Deployment struct {
	Blueprints []Blueprint
	Networks   []Network // those in use, by name
	Scenario   []Step    // of the scenario that was asked for, in order
	Warnings   []Note
	Requests   []Note // for access to the host, which need the user's consent
}

// A Blueprint is an entry of topology.
type Blueprint struct {
	Label    string
	Replicas int
	CPU      float64     // cap, in cores of the host; zero is none
	Memory   model.Bytes // cap; zero is none
	Service  types.ServiceConfig
	Rules    map[string]Rules // for each network that it joins
}

// A Network is a Docker network.
type Network struct {
	Name     string
	Internal bool // it has no way out
}

// Rules are what a container does to its traffic on one network.
type Rules struct {
	General  Rule
	Links    []Link // a later one replaces an earlier
	Firewall []FirewallRule
}

// A Rule is a container's outgoing and incoming queue.
type Rule struct{ Up, Down model.Link }

// A Link is a rule on one label for the peers whose label starts with To.
type Link struct {
	From, To string
	Rule
}

// A FirewallRule accepts or drops what comes from a label, or from any if that is empty.
type FirewallRule struct {
	From     string
	Protocol uint8 // IP's number for it; zero is all
	Drop     bool
}

// For returns the rule for a peer, and whether that is a link's.
func (r Rules) For(label string) (_ Rule, linked bool) {
	for _, link := range slices.Backward(r.Links) {
		if strings.HasPrefix(label, link.To) {
			return link.Rule, true
		}
	}
	return r.General, false
}

// DeployOptions are what a file to deploy does not say.
type DeployOptions struct {
	ReadOptions
	Dir      string   // the file's folder, as an absolute path
	Env      []string // KEY=value, for the variables in its services
	Scenario string   // the one to read, if any
}

// dockerName matches what Docker takes as the name of a container or a network.
var dockerName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)

// ReadDeployment reads a file as Read does, and also its services, its firewalls and a scenario.
func ReadDeployment(ctx context.Context, root *yaml.Node, opts DeployOptions) (*Deployment, []Note) {
	r := &reader{ReadOptions: opts.ReadOptions, labels: map[string]*label{}, deploying: true}
	file, _ := r.mapping(root, "a Fogify file", "{services: ..., x-fogify: ...}")
	r.services = r.needMapping(file, "the file", "services", "{app: {image: alpine}}")
	section := r.needMapping(file, "the file", "x-fogify", "{nodes: [...], networks: [...], topology: [...]}")
	r.origin(file.values["x-fogstorm"])
	r.sections(section)
	labels := r.topology(section)
	for _, l := range labels {
		if l.device.Name == "" { // the control service of a rendered file, which Read leaves out
			l.replicas = 1
		}
	}
	if r.withinLimits(labels) {
		r.paths(labels) // for its mistakes and warnings
	}
	if mistakes := r.mistakes.notes(); len(mistakes) > 0 {
		return nil, mistakes
	}

	d := &Deployment{}
	services := composeReader{reader: r, DeployOptions: opts, read: map[string]types.ServiceConfig{}}
	definitions := map[*yaml.Node]definition{}
	for _, l := range labels {
		if !dockerName.MatchString(l.name) {
			r.fail(l.entry, "the label %.80q cannot name a container; use letters, digits and _ . -", l.name)
		}
		b := Blueprint{Label: l.name, Replicas: l.replicas, CPU: l.device.Cap(), Memory: l.device.Memory, Service: services.of(ctx, l), Rules: map[string]Rules{}}
		for _, name := range slices.Sorted(maps.Keys(l.networks)) {
			if b.Service.NetworkMode == "" {
				b.Rules[name] = r.rules(l, name, definitions)
			}
		}
		d.Blueprints = append(d.Blueprints, b)
	}
	d.Networks = r.dockerNetworks(file, d.Blueprints)
	services.nameUnused(file)
	if x := file.values["x-fogstorm"]; x != nil {
		if m, _ := r.mapping(x, "x-fogstorm", "{cpu_freq: 2400}"); m.has("traces") {
			r.warn(m.keys["traces"], "up replays no trace, and holds each such link at its median, as Fogify does")
		}
	}
	if opts.Scenario != "" {
		d.Scenario = r.scenario(section, opts.Scenario)
	}
	if mistakes := r.mistakes.notes(); len(mistakes) > 0 {
		return nil, mistakes
	}
	d.Warnings, d.Requests = r.warnings.notes(), services.requests
	return d, nil
}

// rules returns a label's rules on a network. The definitions that have been read are kept in known.
func (r *reader) rules(l *label, network string, known map[*yaml.Node]definition) Rules {
	m := l.networks[network]
	if !dockerName.MatchString(network) {
		r.fail(cmp.Or(m.node, l.entry), "%.80q cannot name a Docker network; use letters, digits and _ . -", network)
	}
	d, read := known[m.node]
	if !read {
		d = r.definition(network, m)
		known[m.node] = d
	}
	if n := m.values["packet_level_monitoring"]; n != nil && strings.EqualFold(n.Value, "true") {
		r.warn(n, "up does not support packet_level_monitoring; a scenario records each container's bytes on each network")
	}
	rules := Rules{General: Rule{d.general.up, d.general.down}, Firewall: r.firewall(m.values["firewall_rules"], l.name)}
	for _, link := range d.links[l.name] {
		rules.Links = append(rules.Links, Link{l.name, link.peer, Rule{link.up, link.down}})
	}
	return rules
}

// firewall returns those of a network's rules that hold for what comes to a label.
func (r *reader) firewall(list *yaml.Node, to string) (rules []FirewallRule) {
	if list == nil || isBlank(list) {
		return nil
	}
	for _, item := range r.list(list, "firewall_rules") {
		m, _ := r.mapping(item, "a firewall rule", "{from: gate, to: hub, protocol: tcp, type: DROP}")
		for _, key := range m.others("protocol", "from", "to", "type") {
			r.warnEach(m.keys[key], "up does not support %s in a firewall rule, which holds for every port", describe(m.keys[key]))
		}
		protocol := r.firewallScope(m)
		kind := strings.ToUpper(cmp.Or(m.text("type"), "ACCEPT"))
		if kind != "ACCEPT" && kind != "DROP" {
			r.fail(item, "a firewall rule's type is %.80q; use ACCEPT or DROP", m.text("type"))
		}
		if cmp.Or(m.text("to"), to) == to {
			rules = append(rules, FirewallRule{m.text("from"), protocol, kind == "DROP"})
		}
	}
	return rules
}

// text returns a key's value, or "" if it has none.
func (m mapping) text(key string) string {
	if n := m.values[key]; n != nil && !isBlank(n) {
		return n.Value
	}
	return ""
}

// dockerNetworks returns the networks that are in use, with what Compose's own section says of them.
func (r *reader) dockerNetworks(file mapping, blueprints []Blueprint) (networks []Network) {
	used := map[string]Rules{}
	for _, b := range blueprints {
		maps.Copy(used, b.Rules)
	}
	var section mapping
	if n := file.values["networks"]; n != nil && !isBlank(n) {
		section, _ = r.mapping(n, "networks", "{wan: {internal: true}}")
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		network := Network{Name: name}
		if n := section.values[name]; n != nil && !isBlank(n) {
			options, _ := r.mapping(n, "a network", "{internal: true}")
			for _, key := range options.others("internal") {
				r.warnEach(options.keys[key], "up does not support %s on a network, and makes each a bridge of its own", describe(options.keys[key]))
			}
			if options.has("internal") {
				network.Internal, _ = boolean(options.values["internal"])
			}
		}
		networks = append(networks, network)
	}
	return networks
}
