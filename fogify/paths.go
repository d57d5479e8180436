package fogify

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// An endpoint is a label on one network.
type endpoint struct {
	*label
	definition
	index   int       // among the labels
	filters []*filter // on what comes to it
}

// ruleFor returns the endpoint's rule for a peer. A link replaces the network's rule, and any earlier link.
func (e *endpoint) ruleFor(peer *endpoint) peerRule {
	for _, link := range slices.Backward(e.links[e.name]) {
		if strings.HasPrefix(peer.name, link.To) {
			return link
		}
	}
	return peerRule{Link: Link{Rule: e.general}}
}

// paths returns the way between each ordered pair of labels, and each label's
// budgets. A label's path to itself is that between its replicas.
func (r *reader) paths(labels []*label) (paths [][]Path, budgets [][]Budget) {
	budgets = make([][]Budget, len(labels))
	endpoints := map[string][]*endpoint{}
	for i, l := range labels {
		paths = append(paths, slices.Repeat([]Path{{Link: model.Link{Blocked: true}}}, len(labels)))
		for network := range l.networks {
			endpoints[network] = append(endpoints[network], &endpoint{label: l, index: i})
		}
	}
	for _, network := range slices.Sorted(maps.Keys(endpoints)) {
		on := endpoints[network]
		for _, e := range on {
			e.definition = r.definition(e.label, network)
			if !r.deploying { // A deployment filters packets itself.
				e.filters = e.filtersOn(e.name)
			}
			if up, down := e.general.Up.Bandwidth, e.general.Down.Bandwidth; up > 0 || down > 0 {
				budgets[e.index] = append(budgets[e.index], Budget{network, up, down})
			}
		}
		for i, a := range on {
			for _, b := range on[:i+1] {
				if a == b && a.replicas == 1 {
					continue
				}
				out, back := r.pathsBetween(network, a, b)
				if r.prefers(b.label, a.label, [2]Path{back, out}, [2]Path{paths[b.index][a.index], paths[a.index][b.index]}) {
					paths[a.index][b.index] = out
					paths[b.index][a.index] = back
				}
			}
		}
	}
	return paths, budgets
}

// pathsBetween returns the paths from a to b and back.
func (r *reader) pathsBetween(network string, a, b *endpoint) (out, back Path) {
	onA, onB := a.ruleFor(b), b.ruleFor(a)
	r.warnOfLink(a.label, b.label, onA, onB)
	r.warnOfLink(b.label, a.label, onB, onA)
	out, back = r.path(network, onA, onB), r.path(network, onB, onA)
	cutOut := dropsTCP(r.walker, b.filters, a.name) || out.Loss >= 1
	cutBack := dropsTCP(r.walker, a.filters, b.name) || back.Loss >= 1
	if cutOut != cutBack {
		r.warn(a.entry.Node, "every packet is dropped in one direction between %.80q and %.80q; "+
			"TCP needs both, so they are taken to be unable to talk", b.name, a.name)
	}
	if cutOut || cutBack {
		blocked := Path{Link: model.Link{Blocked: true}, Network: network}
		return blocked, blocked
	}
	return out, back
}

// path crosses the sender's uplink, and then the receiver's downlink.
func (r *reader) path(network string, sender, receiver peerRule) Path {
	link := inSeries(sender.Up, receiver.Down)
	if (sender.Up.Bandwidth == 0 || receiver.Down.Bandwidth == 0) && !r.rendered {
		link.Bandwidth = min(link.Bandwidth, maxBandwidth)
	}
	return Path{
		Link: link, Network: network, up: sender.Up.Bandwidth, down: receiver.Down.Bandwidth,
		SharesUplink:   sender.node == nil && sender.Up.Bandwidth > 0,
		SharesDownlink: receiver.node == nil && receiver.Down.Bandwidth > 0,
	}
}

// prefers reports whether the paths there and back on one more network should replace the best so far.
// Under Fogify that is up to DNS. Here the shorter round trip wins.
func (r *reader) prefers(a, b *label, next, best [2]Path) bool {
	if best[0].Network == "" {
		return true
	}
	outcome := "under Fogify use whichever DNS returns; fogstorm takes the one with the shortest round trip"
	if r.deploying {
		outcome = "use whichever DNS returns; an address picks one"
	}
	if next[0].Link != best[0].Link || next[1].Link != best[1].Link {
		r.warn(b.entry.Node, "%.80q and %.80q share the networks %.80q and %.80q, and %s",
			a.name, b.name, best[0].Network, next[0].Network, outcome)
	}
	return !next[0].Blocked && (best[0].Blocked || next[0].Delay+next[1].Delay < best[0].Delay+best[1].Delay)
}

// warnOfLink warns where the rule on a for b may not be what the author meant, given the rule on b for a.
func (r *reader) warnOfLink(a, b *label, own, other peerRule) {
	switch {
	case own.node == nil:
	case own.To != b.name:
		r.warn(own.node, "Fogify matches labels as prefixes, so this link from %.80q to %.80q also holds for %.80q; "+
			"rename a label so that none begins another", a.name, own.To, b.name)
	case r.rendered && slowest(other.Up.Bandwidth, other.Down.Bandwidth) > 0: // Render leaves the link off b so that b keeps its budget.
	case other.node == nil:
		r.warn(own.node, "this link is installed on %.80q alone, for both directions, and %.80q keeps its network's rule, "+
			"so the round trip is %vms; bidirectional: true puts it on both",
			a.name, b.name, model.Millis(own.Up.Delay+own.Down.Delay+other.Up.Delay+other.Down.Delay))
	}
}

// inSeries returns the effect of crossing two independent queues.
func inSeries(a, b model.Link) model.Link {
	loss := a.Loss + b.Loss - a.Loss*b.Loss
	if max(a.Loss, b.Loss) == 1 {
		loss = 1 // The formula may round to just below it.
	}
	return model.Link{
		Delay:     a.Delay + b.Delay,
		Jitter:    time.Duration(math.Round(math.Hypot(float64(a.Jitter), float64(b.Jitter)))), // variances add
		Loss:      loss,
		Bandwidth: slowest(a.Bandwidth, b.Bandwidth),
	}
}

// slowest returns the least of some rates, of which zero is unlimited.
func slowest(rates ...model.BitRate) (least model.BitRate) {
	for _, rate := range rates {
		if rate > 0 && (least == 0 || rate < least) {
			least = rate
		}
	}
	return least
}

// shareBudgets makes a container's budget its device's uplink or downlink, if all of
// its traffic that way counts against it. Its paths then keep only their other rate.
func (t *Topology) shareBudgets(rendered bool) {
	for a := range t.Containers {
		c := &t.Containers[a]
		var out, in []*Path
		for b := range t.Containers {
			if a != b && !t.Paths[a][b].Blocked {
				out = append(out, &t.Paths[a][b])
				in = append(in, &t.Paths[b][a])
			}
		}
		for _, budget := range c.Budgets {
			// In a rendered file a budget always stands for the device's rate, even where some peer is outside it.
			meant := rendered && len(c.Budgets) == 1
			outsideUplink := func(p *Path) bool { return p.Network != budget.Network || !p.SharesUplink }
			outsideDownlink := func(p *Path) bool { return p.Network != budget.Network || !p.SharesDownlink }
			if meant || len(out) > 0 && !slices.ContainsFunc(out, outsideUplink) {
				c.Uplink = budget.Uplink
			}
			if meant || len(in) > 0 && !slices.ContainsFunc(in, outsideDownlink) {
				c.Downlink = budget.Downlink
			}
		}
		for i := range out {
			if p := out[i]; c.Uplink > 0 && p.SharesUplink {
				p.Bandwidth = p.down
				p.up = 0
				p.SharesUplink = false
			}
			if p := in[i]; c.Downlink > 0 && p.SharesDownlink {
				p.Bandwidth = p.up
				p.down = 0
				p.SharesDownlink = false
			}
		}
	}
}

// hasBudget reports whether a device has a rate that its links share.
func hasBudget(d model.Device) bool { return d.Uplink > 0 || d.Downlink > 0 }

// outsideBudgets reports whether a rendered file leaves a pair's traffic outside its
// devices' budgets. Fogify does that for a peer with a link, and the pair needs one for its delay.
func outsideBudgets(fleet model.Fleet, a, b int) bool {
	return a != b && hasBudget(fleet.Devices[a]) && hasBudget(fleet.Devices[b]) && !fleet.Links[a][b].Blocked
}
