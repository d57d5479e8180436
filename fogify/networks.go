package fogify

import (
	"gopkg.in/yaml.v3"
)

// defaultNetwork is Compose's own, which is unshaped, and is joined by a container that names no other.
const defaultNetwork = "default"

// memberships returns the networks that a label joins, each with the definition that holds for it.
func (r *reader) memberships(entry, service mapping) map[string]mapping {
	joined := map[string]mapping{}
	for _, item := range r.list(entry.values["networks"], "networks") {
		name, own := item, mapping{}
		if item.Kind != yaml.ScalarNode {
			own, _ = r.mapping(item, "an item of networks", "{name: wan}")
			if name = r.needName(own, "an item of networks", "name"); name == nil {
				continue
			}
		}
		if own.has("bidirectional") || own.has("uplink") && own.has("downlink") {
			if shared := r.networks[name.Value]; shared.has("links") && !r.rendered {
				r.warn(item, "this replaces the whole of network %s for this label, so that network's links do not apply on its side", describe(name))
			}
			joined[name.Value] = own
			continue
		}
		for _, key := range own.others("name") {
			r.warnEach(own.keys[key], "Fogify ignores %s here; an item of a label's networks counts only with bidirectional, or both uplink and downlink", describe(own.keys[key]))
		}
		if joined[name.Value] = r.networks[name.Value]; joined[name.Value].node == nil {
			r.fail(name, "the network %s is not defined; add it under x-fogify's networks, or name one that is there", describe(name))
		}
	}

	// A container stays on its service's own networks, but Fogify shapes nothing there.
	if own := service.values["networks"]; own != nil {
		for i, name := range own.Content {
			if _, named := joined[name.Value]; !named && (own.Kind == yaml.SequenceNode || i%2 == 0) {
				r.warn(name, "the service joins the network %s, which its entry in topology does not name, so Fogify leaves it unshaped there", describe(name))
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
	general rule
	links   map[string][]peerRule // by the label that they are installed on, in the file's order
	filters []tcpFilter
}

// A peerRule is a link, as installed on one of its ends.
type peerRule struct {
	rule
	peer string // matched as a prefix of labels
	link *yaml.Node
}

func (r *reader) definition(name string, m mapping) (d definition) {
	if m.node == nil {
		return d
	}
	r.ignoreOthers(m, "a network", "name", "uplink", "downlink", "bidirectional", "links", "firewall_rules", "packet_level_monitoring")
	if !r.deploying { // a deployment filters packets itself
		d.filters = r.tcpFilters(m.values["firewall_rules"])
	}
	d.general = r.generalRule(name, m)
	d.links = map[string][]peerRule{}
	if n := m.values["links"]; n != nil && n.Kind == yaml.MappingNode {
		r.warn(m.keys["links"], `Fogify ignores links that are written as a map; make them a list, starting each with "- "`)
	} else {
		for _, item := range r.list(n, "links") {
			r.link(item, name, &d)
		}
	}
	return d
}

// generalRule reads what a network does to traffic that no link covers.
func (r *reader) generalRule(name string, m mapping) (general rule) {
	stated := func(key string) bool {
		n := m.values[key]
		return n != nil && (n.Kind != yaml.MappingNode || len(n.Content) > 0)
	}
	switch both := stated("uplink") && stated("downlink"); {
	case !both && m.has("bidirectional"):
		general.up = r.queue(m, "bidirectional", true)
		general.down = general.up
	case !both && m.has("network_type"):
		r.fail(m.node, "the network %.80q is a slice for 5G-Slicer, with neither bidirectional nor uplink and downlink; use the file that 5G-Slicer's SDK compiles from this one", name)
	case !both:
		r.fail(m.node, "the network %.80q leaves a direction undefined; give it both uplink and downlink, or bidirectional (bidirectional: {} is unshaped)", name)
	case m.has("bidirectional"):
		r.warn(m.keys["bidirectional"], "Fogify ignores bidirectional on a network that has both uplink and downlink; keep one or the other")
	}
	if stated("uplink") {
		general.up = r.queue(m, "uplink", false)
	}
	if stated("downlink") {
		general.down = r.queue(m, "downlink", false)
	}
	return general
}

// link adds an item of a network's links to its definition.
func (r *reader) link(item *yaml.Node, network string, d *definition) {
	m, ok := r.mapping(item, "a link", "{from_node: gate, to_node: hub, properties: {latency: {delay: 10ms}}}")
	if !ok {
		return
	}
	r.ignoreOthers(m, "a link", "from_node", "to_node", "bidirectional", "properties", "uplink", "downlink")
	from, to := m.values["from_node"], m.values["to_node"]
	if from == nil || to == nil {
		r.warn(item, "Fogify drops this link, which lacks an end; give it both from_node and to_node")
		return
	}
	own := r.linkRule(m)
	for _, end := range []*yaml.Node{from, to} {
		l := r.labels[end.Value]
		if l == nil {
			r.warnEach(end, "Fogify drops this link, since %s is not a label; name a label of topology, not a node or a service", describe(end))
			return
		}
		if _, joined := l.networks[network]; !joined {
			r.warnEach(end, "this link does nothing for %s, which is not on the network %.80q; add that to its networks in topology", describe(end), network)
		}
	}
	if general := inSeries(d.general.up, d.general.down); general.Loss > 0 && own.up.Loss+own.down.Loss == 0 || !r.rendered && general.Bandwidth > 0 && own.up.Bandwidth+own.down.Bandwidth == 0 {
		r.warn(item, "a link inherits nothing, so this one is free of its network's drop or bandwidth; repeat them in the link if they should hold")
	}
	d.links[from.Value] = append(d.links[from.Value], peerRule{own, to.Value, item})
	if n := m.values["bidirectional"]; n != nil {
		both, plain := boolean(n)
		if both && !plain {
			r.warn(n, "bidirectional is %s, which is no boolean, and counts as true; write true or false, without quotes", describe(n))
		}
		if both {
			d.links[to.Value] = append(d.links[to.Value], peerRule{own, from.Value, item})
		}
	}
}

func (r *reader) linkRule(m mapping) rule {
	switch {
	case m.has("properties"):
		if m.has("uplink") || m.has("downlink") {
			r.warn(m.node, "Fogify ignores uplink and downlink in a link that has properties; keep one or the other")
		}
		half := r.queue(m, "properties", true)
		return rule{half, half}
	case m.has("uplink") && m.has("downlink"):
		return rule{r.queue(m, "uplink", false), r.queue(m, "downlink", false)}
	}
	r.fail(m.node, "this link has no quality; give it properties, or both uplink and downlink")
	return rule{}
}
