package fogify

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const tcp = 6

// protocols are IP's numbers, and zero for all.
var protocols = map[string]uint8{"": 0, "all": 0, "icmp": 1, "tcp": tcp, "udp": 17}

// firewallScope checks the labels that a firewall rule names, and returns its protocol.
func (r *reader) firewallScope(m mapping) uint8 {
	for _, end := range []string{"from", "to"} {
		if name := m.text(end); name != "" && r.labels[name] == nil {
			r.fail(m.values[end], "%s in a firewall rule is not a label; name a label of topology", describe(m.values[end]))
		}
	}
	protocol, known := protocols[strings.ToLower(m.text("protocol"))]
	if !known {
		r.fail(m.node, "the protocol %.80q is not supported; use tcp, udp, icmp or all", m.text("protocol"))
	}
	return protocol
}

// A tcpFilter is a firewall rule that holds for TCP, which is all that Storm speaks.
type tcpFilter struct {
	from, to string // labels; empty is any
	drops    bool
	byPort   bool // it names ports
	node     *yaml.Node
}

// tcpFilters reads a network's firewall_rules, in order.
func (r *reader) tcpFilters(list *yaml.Node) (filters []tcpFilter) {
	if list == nil || isBlank(list) {
		return nil
	}
	for _, item := range r.list(list, "firewall_rules") {
		m, _ := r.mapping(item, "a firewall rule", "{from: gate, to: hub, protocol: tcp, type: DROP}")
		r.ignoreOthers(m, "a firewall rule", "protocol", "from", "to", "from_port", "to_port", "type")
		kind := strings.ToUpper(cmp.Or(m.text("type"), "ACCEPT"))
		if !slices.Contains([]string{"ACCEPT", "DROP", "REJECT"}, kind) {
			r.fail(item, "a firewall rule's type is %.80q; use ACCEPT or DROP", m.text("type"))
		}
		given := func(key string) bool { return m.values[key] != nil && !isBlank(m.values[key]) }
		if protocol := r.firewallScope(m); protocol == 0 || protocol == tcp {
			filters = append(filters, tcpFilter{m.text("from"), m.text("to"), kind != "ACCEPT", given("from_port") || given("to_port"), item})
		}
	}
	return filters
}

// filtersOn returns the filters on what comes to a label.
func filtersOn(label string, all []tcpFilter) []tcpFilter {
	return slices.DeleteFunc(slices.Clone(all), func(f tcpFilter) bool { return f.to != "" && f.to != label })
}

// drops reports whether a receiver's filters drop TCP from a label. The first that matches decides.
// A link is open or blocked as a whole, so it faults a rule that would make some ports differ from the rest.
func (r *reader) drops(filters []tcpFilter, from string) (drops bool) {
	var byPort []tcpFilter
	for _, f := range filters {
		if f.from != "" && f.from != from {
			continue
		}
		if !f.byPort {
			drops = f.drops
			break
		}
		byPort = append(byPort, f)
	}
	for _, f := range byPort {
		if f.drops != drops {
			r.fail(f.node, "this firewall rule is for some ports only, and a link is open or blocked for all; remove its ports, or the rule")
		}
	}
	return drops
}
