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

	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
)

// A Deployment is all that is needed to start any Fogify file.
type Deployment struct {
	Blueprints []Blueprint
	Networks   []Network         // those in use, by name
	External   map[string]string // the engine's own volumes, by their names in the file
	Sites      []Site            // of a rendered file
	Scenario   []Step            // of the scenario that was asked for, in order
	Warnings   []Note
	Requests   []Note // for access to the host, which need the user's consent
}

// SiteOf returns the site of a label, or the zero Site.
func (d *Deployment) SiteOf(label string) model.Site {
	if i := slices.IndexFunc(d.Sites, func(s Site) bool { return slices.Contains(s.Labels, label) }); i >= 0 {
		return d.Sites[i].Site
	}
	return model.Site{}
}

// A Blueprint is an entry of topology.
type Blueprint struct {
	Label    string
	Replicas int
	Control  bool        // It is Nimbus's, in a rendered file.
	CPU      float64     // cap, in cores of the host; zero is none
	Memory   model.Bytes // cap; zero is none
	Service  types.ServiceConfig
	Rules    map[string]Rules // for each network that it joins
	Needs    []Dependency
	Ends     bool // Another waits until it has ended.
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

// A Rule is one container's two queues for its traffic with one peer. A packet from A to B crosses A's uplink for B,
// and then B's downlink for A.
type Rule struct{ Up, Down model.Link }

// A Link is a rule on one label for the peers whose label starts with To.
type Link struct {
	From, To string
	Rule
}

// A FirewallRule accepts or drops what comes from a label, or from any if that is empty.
type FirewallRule struct {
	From string
	shaper.Rule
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
	r := newReader(newWalker(), root, opts.ReadOptions, true)
	if r.withinLimits(r.topology) {
		r.paths(r.topology) // This finds their mistakes and warnings.
	}
	if len(r.Mistakes) > 0 {
		return nil, folded(r.Mistakes)
	}

	d := &Deployment{Sites: r.readSites(), External: externalVolumes(r.walker, r.file)}
	services := composeReader{reader: r, DeployOptions: opts, read: map[string]types.ServiceConfig{}, external: d.External}
	for _, l := range r.topology {
		if !dockerName.MatchString(l.name) {
			r.Fail(l.entry.Node, "the label %.80q cannot name a container; use letters, digits and _ . -", l.name)
		}
		b := Blueprint{
			Label: l.name, Replicas: l.replicas, Control: l.device.Name == "", CPU: l.device.Cap(), Memory: l.device.Memory,
			Service: services.of(ctx, l), Rules: map[string]Rules{},
		}
		for _, name := range slices.Sorted(maps.Keys(l.networks)) {
			if b.Service.NetworkMode == "" {
				b.Rules[name] = r.rules(l, name)
			}
		}
		d.Blueprints = append(d.Blueprints, b)
	}
	services.resolveDependencies(d.Blueprints)
	d.Networks = dockerNetworks(r.walker, r.file, d.Blueprints)
	services.nameUnused()
	if n := r.extras.key("traces"); n != nil {
		r.warn(n, "up replays no trace, and holds each such link at its median, as Fogify does")
	}
	if opts.Scenario != "" {
		d.Scenario = stepReader{r.walker, r.labels}.scenario(r.section, opts.Scenario)
	}
	if len(r.Mistakes) > 0 {
		return nil, folded(r.Mistakes)
	}
	d.Warnings = r.warnings.sorted()
	d.Requests = services.requests
	return d, nil
}

func (r *reader) rules(l *label, network string) Rules {
	m := l.networks[network]
	if !dockerName.MatchString(network) {
		r.Fail(cmp.Or(m.Node, l.entry.Node), "%.80q cannot name a Docker network; use letters, digits and _ . -", network)
	}
	if n := m.Get("packet_level_monitoring"); n != nil && strings.EqualFold(n.Value, "true") {
		r.warn(n, "up does not support packet_level_monitoring; a scenario records each container's bytes on each network")
	}
	d := r.definition(l, network)
	rules := Rules{General: d.general}
	for _, f := range d.filtersOn(l.name) {
		rules.Firewall = append(rules.Firewall, f.FirewallRule)
	}
	for _, link := range d.links[l.name] {
		rules.Links = append(rules.Links, link.Link)
	}
	return rules
}

// decode returns the values of some keys in the form that compose-go takes.
func (m mapping) decode(keys []string) (map[string]any, error) {
	values := map[string]any{}
	for _, key := range keys {
		var value any
		if !m.Has(key) {
			continue
		} else if err := m.Get(key).Decode(&value); err != nil {
			return nil, err
		}
		values[key] = value
	}
	return values, nil
}

// dockerNetworks returns the networks that are in use, with what Compose's own section says of them.
func dockerNetworks(w *walker, file mapping, blueprints []Blueprint) (networks []Network) {
	used := map[string]Rules{}
	for _, b := range blueprints {
		maps.Copy(used, b.Rules)
	}
	section := w.mapping(file.given("networks"), "networks", "{wan: {internal: true}}")
	for _, name := range slices.Sorted(maps.Keys(used)) {
		options := w.mapping(section.given(name), "a network", "{internal: true}")
		for _, key := range options.others("internal") {
			n := options.key(key)
			w.warnEach(n, "up does not support %s on a network, and makes each a bridge of its own", describe(n))
		}
		internal, _ := boolean(options.Get("internal"))
		networks = append(networks, Network{name, internal})
	}
	return networks
}
