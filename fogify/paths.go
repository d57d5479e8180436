package fogify

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// paths returns the way between each ordered pair of labels, and each label's
// budgets. A label's path to itself is that between its replicas.
func (r *reader) paths(labels []*label) (paths [][]Path, budgets [][]Budget) {
	paths, budgets = make([][]Path, len(labels)), make([][]Budget, len(labels))
	members := map[string][]int{}
	for a, l := range labels {
		paths[a] = slices.Repeat([]Path{{Link: model.Link{Blocked: true}}}, len(labels))
		for network := range l.networks {
			members[network] = append(members[network], a)
		}
	}
	for _, network := range slices.Sorted(maps.Keys(members)) {
		on := members[network]
		rules := make([][]peerRule, len(on))    // rules[i][j] is on the i-th member, for the j-th
		filters := make([][]tcpFilter, len(on)) // on what comes to each member
		definitions := map[*yaml.Node]definition{}
		for i, a := range on {
			m := labels[a].networks[network]
			d, known := definitions[m.node]
			if !known {
				d = r.definition(network, m)
				definitions[m.node] = d
			}
			rules[i] = d.rulesOn(labels[a], labels, on)
			filters[i] = filtersOn(labels[a].name, d.filters)
			if up, down := d.general.up.Bandwidth, d.general.down.Bandwidth; up > 0 || down > 0 {
				budgets[a] = append(budgets[a], Budget{network, up, down})
			}
		}
		for i, a := range on {
			for j, b := range on[:i+1] {
				if a == b && labels[a].replicas == 1 {
					continue
				}
				r.linkSurprises(labels[a], labels[b], rules[i][j], rules[j][i])
				r.linkSurprises(labels[b], labels[a], rules[j][i], rules[i][j])
				out, back := r.path(network, rules[i][j], rules[j][i]), r.path(network, rules[j][i], rules[i][j])
				cutOut, cutBack := r.drops(filters[j], labels[a].name) || out.Loss >= 1, r.drops(filters[i], labels[b].name) || back.Loss >= 1
				if cutOut || cutBack {
					if cutOut != cutBack {
						r.warn(labels[a].entry, "every packet is dropped in one direction between %.80q and %.80q; TCP needs both, so they are taken to be unable to talk", labels[b].name, labels[a].name)
					}
					out = Path{Link: model.Link{Blocked: true}, Network: network}
					back = out
				}
				if r.prefers(labels[b], labels[a], [2]Path{back, out}, [2]Path{paths[b][a], paths[a][b]}) {
					paths[a][b], paths[b][a] = out, back
				}
			}
		}
	}
	return paths, budgets
}

// rulesOn returns a label's rule for each of its peers. A link replaces the network's rule, and any earlier link.
func (d definition) rulesOn(l *label, labels []*label, peers []int) []peerRule {
	rules := slices.Repeat([]peerRule{{rule: d.general}}, len(peers))
	for _, link := range d.links[l.name] {
		for j, b := range peers {
			if strings.HasPrefix(labels[b].name, link.peer) {
				rules[j] = link
			}
		}
	}
	return rules
}

// path crosses the sender's uplink, and then the receiver's downlink.
func (r *reader) path(network string, sender, receiver peerRule) Path {
	link := inSeries(sender.up, receiver.down)
	if (sender.up.Bandwidth == 0 || receiver.down.Bandwidth == 0) && !r.rendered {
		link.Bandwidth = min(link.Bandwidth, maxBandwidth)
	}
	return Path{
		Link: link, Network: network, up: sender.up.Bandwidth, down: receiver.down.Bandwidth,
		SharesUplink:   sender.link == nil && sender.up.Bandwidth > 0,
		SharesDownlink: receiver.link == nil && receiver.down.Bandwidth > 0,
	}
}

// prefers reports whether the paths there and back on one more network should
// replace those found so far. Under Fogify that is up to DNS; we take the shorter round trip.
func (r *reader) prefers(a, b *label, next, best [2]Path) bool {
	if best[0].Network == "" {
		return true
	}
	if differ := [2]model.Link{next[0].Link, next[1].Link} != [2]model.Link{best[0].Link, best[1].Link}; differ && r.deploying {
		r.warn(b.entry, "%.80q and %.80q share the networks %.80q and %.80q, and use whichever DNS returns; an address picks one", a.name, b.name, best[0].Network, next[0].Network)
	} else if differ {
		r.warn(b.entry, "%.80q and %.80q share the networks %.80q and %.80q, and under Fogify use whichever DNS returns; fogstorm takes the one with the shortest round trip",
			a.name, b.name, best[0].Network, next[0].Network)
	}
	return !next[0].Blocked && (best[0].Blocked || next[0].Delay+next[1].Delay < best[0].Delay+best[1].Delay)
}

// linkSurprises warns of how the rule on a for b came about, given the one on b for a.
func (r *reader) linkSurprises(a, b *label, own, other peerRule) {
	switch {
	case own.link == nil:
	case own.peer != b.name:
		r.warn(own.link, "Fogify matches labels as prefixes, so this link from %.80q to %.80q also holds for %.80q; rename a label so that none begins another", a.name, own.peer, b.name)
	case r.rendered && slowest(other.up.Bandwidth, other.down.Bandwidth) > 0: // that is how b keeps its budget
	case other.link == nil:
		r.warn(own.link, "this link is installed on %.80q alone, for both directions, and %.80q keeps its network's rule, so the round trip is %vms; bidirectional: true puts it on both",
			a.name, b.name, model.Millis(own.up.Delay+own.down.Delay+other.up.Delay+other.down.Delay))
	}
}
