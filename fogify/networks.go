package fogify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify/shaper"
)

// defaultNetwork is Compose's own, which is unshaped, and is joined by a container that names no other.
const defaultNetwork = "default"

// memberships returns the networks that a label joins, each with the definition that holds for it.
func (r *reader) memberships(entry, service mapping) map[string]mapping {
	joined := map[string]mapping{}
	for _, item := range r.List(entry.Get("networks"), "networks") {
		name, own := item, mapping{}
		if item.Kind != yaml.ScalarNode {
			own = r.mapping(item, "an item of networks", "{name: wan}")
			name = r.needName(own, "name")
			if name == nil {
				continue
			}
		}
		if own.Has("bidirectional") || own.Has("uplink") && own.Has("downlink") {
			if shared := r.networks[name.Value]; shared.Has("links") && !r.rendered {
				r.warn(item, "this replaces the whole of network %s for this label, so that network's links do not apply on its side",
					describe(name))
			}
			joined[name.Value] = own
			continue
		}
		for _, key := range own.others("name") {
			r.warnEach(own.key(key), "Fogify ignores %s here; "+
				"an item of a label's networks counts only with bidirectional, or both uplink and downlink", describe(own.key(key)))
		}
		joined[name.Value] = r.networks[name.Value]
		if joined[name.Value].Node == nil {
			r.Fail(name, "the network %s is not defined; add it under x-fogify's networks, or name one that is there", describe(name))
		}
	}

	// A container stays on its service's own networks, but Fogify shapes nothing there.
	if own := service.Get("networks"); own != nil {
		for i, name := range own.Content {
			if _, named := joined[name.Value]; !named && (own.Kind == yaml.SequenceNode || i%2 == 0) {
				r.warn(name, "the service joins the network %s, which its entry in topology does not name, "+
					"so Fogify leaves it unshaped there", describe(name))
				joined[name.Value] = mapping{}
			}
		}
	}
	if len(joined) == 0 {
		joined[defaultNetwork] = mapping{}
	}
	return joined
}

// A definition is the rules that a network puts on its members.
type definition struct {
	general  Rule
	links    map[string][]peerRule // by the label that they are installed on, in the file's order
	firewall []*filter
}

// A peerRule is a link, as installed on one of its ends. Without a node, it is the network's general rule.
type peerRule struct {
	Link
	node *yaml.Node
}

// definition returns the rules that hold for a label on a network.
func (r *reader) definition(l *label, network string) definition {
	m := l.networks[network]
	d, known := r.definitions[m.Node]
	if known || m.Node == nil {
		return d
	}
	r.ignoreOthers(m.called("a network"), "name", "uplink", "downlink", "bidirectional", "links",
		"firewall_rules", "packet_level_monitoring")
	for _, item := range r.List(m.given("firewall_rules"), "firewall_rules") {
		d.firewall = append(d.firewall, r.filter(item))
	}
	d.general = readGeneralRule(r.walker, network, m)
	d.links = map[string][]peerRule{}
	if n := m.Get("links"); n != nil && n.Kind == yaml.MappingNode {
		r.warn(m.key("links"), `Fogify ignores links that are written as a map; make them a list, starting each with "- "`)
	} else {
		for _, item := range r.List(n, "links") {
			r.link(item, network, &d)
		}
	}
	r.definitions[m.Node] = d
	return d
}

// readGeneralRule reads what a network does to traffic that no link covers.
func readGeneralRule(w *walker, name string, m mapping) (general Rule) {
	stated := func(key string) bool {
		n := m.Get(key)
		return n != nil && (n.Kind != yaml.MappingNode || len(n.Content) > 0)
	}
	switch both := stated("uplink") && stated("downlink"); {
	case !both && m.Has("bidirectional"):
		general.Up = readQueue(w, m, "bidirectional", true)
		general.Down = general.Up
	case !both && m.Has("network_type"):
		w.Fail(m.Node, "the network %.80q is a slice for 5G-Slicer, with neither bidirectional nor uplink and downlink; "+
			"use the file that 5G-Slicer's SDK compiles from this one", name)
	case !both:
		w.Fail(m.Node, "the network %.80q leaves a direction undefined; "+
			"give it both uplink and downlink, or bidirectional (bidirectional: {} is unshaped)", name)
	case m.Has("bidirectional"):
		w.warn(m.key("bidirectional"), "Fogify ignores bidirectional on a network that has both uplink and downlink; keep one or the other")
	}
	if stated("uplink") {
		general.Up = readQueue(w, m, "uplink", false)
	}
	if stated("downlink") {
		general.Down = readQueue(w, m, "downlink", false)
	}
	return general
}

// link adds an item of a network's links to its definition.
func (r *reader) link(item *yaml.Node, network string, d *definition) {
	m := r.mapping(item, "a link", "{from_node: gate, to_node: hub, properties: {latency: {delay: 10ms}}}")
	if m.Entries == nil {
		return
	}
	r.ignoreOthers(m, "from_node", "to_node", "bidirectional", "properties", "uplink", "downlink")
	from, to := m.Get("from_node"), m.Get("to_node")
	if from == nil || to == nil {
		r.warn(item, "Fogify drops this link, which lacks an end; give it both from_node and to_node")
		return
	}
	own := readLinkRule(r.walker, m)
	for _, end := range []*yaml.Node{from, to} {
		l := r.labels[end.Value]
		if l == nil {
			r.warnEach(end, "Fogify drops this link, since %s is not a label; name a label of topology, not a node or a service",
				describe(end))
			return
		}
		if _, joined := l.networks[network]; !joined {
			r.warnEach(end, "this link does nothing for %s, which is not on the network %.80q; add that to its networks in topology",
				describe(end), network)
		}
	}
	general, linked := inSeries(d.general.Up, d.general.Down), inSeries(own.Up, own.Down)
	if general.Loss > 0 && linked.Loss == 0 || !r.rendered && general.Bandwidth > 0 && linked.Bandwidth == 0 {
		r.warn(item, "a link inherits nothing, so this one is free of its network's drop or bandwidth; "+
			"repeat them in the link if they should hold")
	}
	d.links[from.Value] = append(d.links[from.Value], peerRule{Link{from.Value, to.Value, own}, item})
	n := m.Get("bidirectional")
	both, plain := boolean(n)
	if both && !plain {
		r.warn(n, "bidirectional is %s, which is no boolean, and counts as true; write true or false, without quotes", describe(n))
	}
	if both {
		d.links[to.Value] = append(d.links[to.Value], peerRule{Link{to.Value, from.Value, own}, item})
	}
}

func readLinkRule(w *walker, m mapping) Rule {
	switch {
	case m.Has("properties"):
		if m.Has("uplink") || m.Has("downlink") {
			w.warn(m.Node, "Fogify ignores uplink and downlink in a link that has properties; keep one or the other")
		}
		half := readQueue(w, m, "properties", true)
		return Rule{half, half}
	case m.Has("uplink") && m.Has("downlink"):
		return Rule{readQueue(w, m, "uplink", false), readQueue(w, m, "downlink", false)}
	}
	w.Fail(m.Node, "this link has no quality; give it properties, or both uplink and downlink")
	return Rule{}
}

const tcp = 6

// protocols are IP's numbers, and zero for all.
var protocols = map[string]uint8{"": 0, "all": 0, "icmp": 1, "tcp": tcp, "udp": 17}

// A filter is an entry of a network's firewall_rules.
type filter struct {
	FirewallRule
	to      string // a label; empty is any
	byPort  bool   // It names ports.
	refused bool   // It has been reported as a mistake.
	node    *yaml.Node
}

func (r *reader) filter(item *yaml.Node) *filter {
	m := r.mapping(item, "a firewall rule", "{from: gate, to: hub, protocol: tcp, type: DROP}")
	r.ignoreOthers(m, "protocol", "from", "to", "from_port", "to_port", "type")
	kind := strings.ToUpper(cmp.Or(m.text("type"), "ACCEPT"))
	if kind != "ACCEPT" && kind != "DROP" && (kind != "REJECT" || r.deploying) {
		r.Fail(item, "a firewall rule's type is %.80q; use ACCEPT or DROP", m.text("type"))
	}
	for _, end := range []string{"from", "to"} {
		if name := m.text(end); name != "" && r.labels[name] == nil {
			r.Fail(m.Get(end), "%s in a firewall rule is not a label; name a label of topology", describe(m.Get(end)))
		}
	}
	protocol, known := protocols[strings.ToLower(m.text("protocol"))]
	if !known {
		r.Fail(item, "the protocol %.80q is not supported; use tcp, udp, icmp or all", m.text("protocol"))
	}
	byPort := m.given("from_port") != nil || m.given("to_port") != nil
	rule := shaper.Rule{Protocol: protocol, Drop: kind != "ACCEPT"}
	if r.deploying {
		rule.FromPort, rule.ToPort = r.portRange(m, "from_port"), r.portRange(m, "to_port")
		if byPort && protocol == protocols["icmp"] {
			r.Fail(item, "icmp has no ports; remove them from this firewall rule, or use tcp or udp")
		}
	}
	return &filter{FirewallRule: FirewallRule{m.text("from"), rule}, to: m.text("to"), byPort: byPort, node: item}
}

// portRange reads a port, or a range as iptables or Compose writes it. It returns zero if the key is not given.
func (r *reader) portRange(m mapping, key string) shaper.PortRange {
	n := m.given(key)
	if n == nil {
		return shaper.PortRange{}
	}
	from, to, isRange := strings.Cut(strings.Replace(n.Value, "-", ":", 1), ":")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(from, 10, 16)
	last, errLast := strconv.ParseUint(to, 10, 16)
	if errFirst != nil || errLast != nil || first == 0 || last < first {
		r.Fail(n, `%s is %s; give a port from 1 to 65535, or a range such as "8000:8010"`, key, describe(n))
	}
	return shaper.PortRange{First: uint16(first), Last: uint16(last)}
}

// filtersOn returns the filters on what comes to a label.
func (d definition) filtersOn(label string) []*filter {
	return slices.DeleteFunc(slices.Clone(d.firewall), func(f *filter) bool { return f.to != "" && f.to != label })
}

// dropsTCP reports whether a receiver's filters drop TCP, which is all that Storm speaks, from a label. The first that matches
// decides. A link is open or blocked as a whole, so a rule that would make some ports differ from the rest is a mistake.
func dropsTCP(w *walker, filters []*filter, from string) (drops bool) {
	var byPort []*filter
	for _, f := range filters {
		if f.From != "" && f.From != from || f.Protocol != 0 && f.Protocol != tcp {
			continue
		}
		if !f.byPort {
			drops = f.Drop
			break
		}
		byPort = append(byPort, f)
	}
	for _, f := range byPort {
		if f.Drop != drops && !f.refused {
			f.refused = true
			w.Fail(f.node, "this firewall rule is for some ports only, and a link is open or blocked for all; "+
				"remove its ports, or the rule")
		}
	}
	return drops
}
