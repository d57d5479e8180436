package fogify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// A Topology is what Fogify would deploy from a file.
type Topology struct {
	Labels     []string // all of the file's, even those without a container here
	Containers []Container
	Paths      [][]Path // Paths[from][to], in the order of Containers; the diagonal is zero
	Warnings   []Note   // where Fogify does what the file's author may not expect
}

// A Container is one replica of a label. A CPU or Memory of zero is no limit.
type Container struct {
	model.Device
	Label   string
	Line    int      // of its entry in topology
	Budgets []Budget // on those of its networks that state a rate
	// Clock is its node's clock speed over the host's, which Fogify turns into a cap alone.
	// It is zero in a rendered file, whose clock speeds only spell out the caps.
	Clock float64
}

// A Budget is the bandwidth that all of a container's peers on a network share. Zero is unlimited.
type Budget struct {
	Network          string
	Uplink, Downlink model.BitRate
}

// A Path is the way from one container to another. It is Blocked if the two
// share no network, or if a queue or a firewall drops all TCP in either direction.
type Path struct {
	model.Link        // its Bandwidth is apart from the two devices' Uplink and Downlink
	Network    string // the one that the path lies on, if any
	// Whether its traffic counts against a Budget of the sender or the receiver that
	// covers only some of its peers. Bandwidth then has that rate for this pair alone.
	SharesUplink, SharesDownlink bool

	up, down model.BitRate // of the sender's and the receiver's queue
}

// Fleet returns the devices and their links.
func (t *Topology) Fleet() (fleet model.Fleet) {
	for a, c := range t.Containers {
		links := make([]model.Link, len(t.Containers))
		for b, path := range t.Paths[a] {
			links[b] = path.Link
		}
		fleet.Devices, fleet.Links = append(fleet.Devices, c.Device), append(fleet.Links, links)
	}
	return fleet
}

// ReadOptions are what a file does not say.
type ReadOptions struct {
	CPUFreq    int      // MHz; zero is that of a rendered file, or else DefaultCPUFreq
	Skip       []string // labels to leave out
	MaxDevices int      // a file with more, after Skip, is refused
}

// These bound the work of reading, along with MaxDevices.
const (
	maxEntries     = 2000   // in topology, running or not; the largest fleet fits, with Nimbus
	maxMemberships = 10_000 // networks that the labels join, in all
)

// A reader reads one file. Its methods note a mistake and carry on, so that one pass finds them all.
type reader struct {
	ReadOptions
	mistakes, warnings notebook
	rendered           bool // Render wrote the file, so it holds what Fogify has no words for
	deploying          bool // for ReadDeployment, which reads what Read only names
	services           mapping
	nodes, networks    map[string]mapping // by name
	labels             map[string]*label
}

// A label is an entry of topology.
type label struct {
	name     string
	entry    *yaml.Node
	device   model.Device
	clock    float64            // as in Container
	replicas int                // zero if it is left out
	networks map[string]mapping // the definition of each that it joins; a zero one is unshaped
}

// Read reads any Fogify file, given the root of its YAML with the aliases
// expanded. It returns what Fogify would deploy, or why Fogify would refuse.
func Read(root *yaml.Node, opts ReadOptions) (*Topology, []Note) {
	r := &reader{ReadOptions: opts, labels: map[string]*label{}}
	file, _ := r.mapping(root, "a Fogify file", "{services: ..., x-fogify: ...}")
	r.services = r.needMapping(file, "the file", "services", "{app: {image: alpine}}")
	section := r.needMapping(file, "the file", "x-fogify", "{nodes: [...], networks: [...], topology: [...]}")
	r.origin(file.values["x-fogstorm"])
	r.sections(section)

	t := &Topology{}
	var running []*label
	for _, l := range r.topology(section) {
		if t.Labels = append(t.Labels, l.name); l.replicas > 0 {
			running = append(running, l)
		}
	}
	if r.withinLimits(running) {
		paths, budgets := r.paths(running)
		r.replicate(t, running, paths, budgets)
		r.shareBudgets(t)
		if r.rendered {
			r.restoreExtras(t, file.values["x-fogstorm"])
		}
	}
	if mistakes := r.mistakes.notes(); len(mistakes) > 0 {
		return nil, mistakes
	}
	t.Warnings = r.warnings.notes()
	return t, nil
}

// origin reads x-fogstorm, the mark of a rendered file.
func (r *reader) origin(n *yaml.Node) {
	if r.rendered = n != nil; r.rendered {
		m, _ := r.mapping(n, "x-fogstorm", "{cpu_freq: 2400}")
		r.CPUFreq = cmp.Or(r.CPUFreq, r.whole(m.values["cpu_freq"], "cpu_freq", "2400"))
	}
	r.CPUFreq = cmp.Or(r.CPUFreq, DefaultCPUFreq)
}

// sections indexes the nodes and networks. Fogify looks closely only at those in use.
func (r *reader) sections(section mapping) {
	r.ignoreOthers(section, "x-fogify", "nodes", "networks", "topology", "scenarios")
	if n := section.values["scenarios"]; n != nil && !isBlank(n) && !r.deploying {
		r.warn(section.keys["scenarios"], "scenarios are not read; this is the fleet as it is first deployed")
	}
	if section.has("deployments") && !section.has("topology") {
		r.fail(section.keys["deployments"], "deployments belongs to a pre-release layout that Fogify no longer reads; move its topology directly under x-fogify")
	}
	r.nodes = r.named(r.need(section, "x-fogify", "nodes", "[{name: small, capabilities: ...}]"), "node", func(node mapping) {
		hardware := r.needMapping(node, "a node", "capabilities", "{processor: {cores: 2, clock_speed: 1200}, memory: 512M}")
		if n := r.need(hardware, "capabilities", "memory", "512M"); n != nil && !strings.HasSuffix(n.Value, "M") && !strings.HasSuffix(n.Value, "G") {
			r.badMemory(n)
		}
	})
	r.networks = r.named(section.values["networks"], "network", func(mapping) {})
}

// named indexes a list of maps by name, and checks each. The first of a name wins.
func (r *reader) named(list *yaml.Node, kind string, check func(mapping)) map[string]mapping {
	byName := map[string]mapping{}
	for _, item := range r.list(list, kind+"s") {
		m, _ := r.mapping(item, "a "+kind, "{name: NAME, ...}")
		check(m)
		if name := r.needName(m, "a "+kind, "name"); name == nil {
			continue
		} else if first, taken := byName[name.Value]; taken {
			r.warnEach(name, "Fogify ignores this %s, since the one on line %d is also named %s; rename one", kind, first.node.Line, describe(name))
		} else {
			byName[name.Value] = m
		}
	}
	return byName
}

// topology returns the labels in the file's order. The last entry for a label wins.
func (r *reader) topology(section mapping) (labels []*label) {
	list := r.need(section, "x-fogify", "topology", "[{label: gate, service: app, node: small}]")
	items := r.list(list, "topology")
	if len(items) > maxEntries {
		r.fail(items[maxEntries], "topology has %d entries, and fogstorm reads at most %d; use a smaller fleet", len(items), maxEntries)
		return nil
	}
	anyRuns := false
	for _, item := range items {
		entry, _ := r.mapping(item, "an entry of topology", "{label: gate, service: app, node: small}")
		l := r.label(entry)
		if l == nil {
			continue
		}
		anyRuns = anyRuns || l.replicas > 0
		if slices.Contains(r.Skip, l.name) || l.device.Name == "" {
			l.replicas = 0
		}
		if earlier := r.labels[l.name]; earlier != nil {
			r.warnEach(item, "the label %.80q is used twice, and this entry replaces the one on line %d; rename one", l.name, earlier.entry.Line)
			*earlier = *l
		} else {
			r.labels[l.name], labels = l, append(labels, l)
		}
	}
	if list != nil && !anyRuns && len(r.mistakes.groups) == 0 {
		r.fail(list, "topology starts no container; give it an entry with at least one replica")
	}
	return labels
}

// label reads an entry of topology. It returns nil for one without a name.
func (r *reader) label(entry mapping) *label {
	const what = "an entry of topology"
	for _, key := range entry.others("label", "service", "node", "replicas", "networks") {
		hint := ""
		if key == "location" {
			hint = " (it is 5G-Slicer's, whose SDK compiles such a file into one for Fogify)"
		}
		r.fail(entry.keys[key], "Fogify refuses %s in topology%s; keep only label, service, node, replicas and networks", describe(entry.keys[key]), hint)
	}
	name := r.needName(entry, what, "label")
	if name == nil {
		return nil
	}
	l := &label{name: name.Value, entry: entry.node, replicas: 1}
	if n := entry.values["replicas"]; n != nil && n.Tag != "!!int" {
		r.fail(n, "replicas is %s, not a whole number; write one without quotes, like 2", describe(n))
	} else if n != nil {
		l.replicas = r.whole(n, "replicas", "2")
	}
	var service mapping
	if n := r.needName(entry, what, "service"); n != nil && r.services.has(n.Value) {
		service, _ = r.mapping(r.services.values[n.Value], "a service", "{image: alpine}")
	} else if n != nil && r.services.values != nil {
		r.fail(n, "the service %s is not defined; add it under services, or name one that is there", describe(n))
	}
	if n := r.needName(entry, what, "node"); n != nil && r.nodes[n.Value].node != nil {
		l.device, l.clock = r.hardware(r.nodes[n.Value])
	} else if n != nil {
		r.fail(n, "the node %s is not defined; add it under nodes, or name one that is there", describe(n))
	}
	if l.device.Name = l.name; r.rendered {
		l.device, l.clock = restored(l.device, service), 0
	}
	l.networks = r.memberships(entry, service)
	return l
}

func (r *reader) withinLimits(labels []*label) bool {
	devices, memberships := 0, 0
	for _, l := range labels {
		if devices += l.replicas; devices > r.MaxDevices {
			r.fail(l.entry, "%.80q brings the fleet to %d devices, and fogstorm reads at most %d; use fewer replicas, or skip labels in a scenario's import", l.name, devices, r.MaxDevices)
			return false
		}
		if memberships += len(l.networks); memberships > maxMemberships {
			r.fail(l.entry, "the labels join more than %d networks in all; use links on fewer networks", maxMemberships)
			return false
		}
	}
	return true
}

// replicate turns labels into containers.
func (r *reader) replicate(t *Topology, labels []*label, paths [][]Path, budgets [][]Budget) {
	taken := map[string]bool{}
	for _, l := range labels {
		taken[l.device.Name] = true
	}
	var of []int // each container's label
	for i, l := range labels {
		for _, name := range r.replicaNames(l, taken) {
			c := Container{l.device, l.name, l.entry.Line, budgets[i], l.clock}
			c.Name, taken[name] = name, true
			t.Containers, of = append(t.Containers, c), append(of, i)
		}
	}
	for a := range of {
		t.Paths = append(t.Paths, make([]Path, len(of)))
		for b := range of {
			if a != b {
				t.Paths[a][b] = paths[of[a]][of[b]]
			}
		}
	}
}

// replicaNames returns label-1, label-2 and so on, or label.1 where those are taken.
func (r *reader) replicaNames(l *label, taken map[string]bool) []string {
	if l.replicas == 1 {
		return []string{l.device.Name}
	}
	for dots := 0; ; dots++ {
		names := make([]string, l.replicas)
		for i := range names {
			names[i] = l.device.Name + cmp.Or(strings.Repeat(".", dots), "-") + strconv.Itoa(i+1)
		}
		if !slices.ContainsFunc(names, func(name string) bool { return taken[name] }) {
			if dots > 0 {
				r.warnEach(l.entry, "the replicas of %.80q are named %.80q and so on, since another label has one of their usual names", l.name, names[0])
			}
			return names
		}
	}
}
