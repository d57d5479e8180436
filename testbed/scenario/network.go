package scenario

import (
	"slices"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

var (
	linkDelay     = quantity{units: timeUnits, min: "0ms", max: "60s", example: "10ms"} // Fogify's longest
	linkRTT       = quantity{units: timeUnits, min: "0ms", max: "120s", example: "20ms"}
	linkLoss      = quantity{units: percentUnits, min: "0%", max: "99%", example: "0.1%"}
	linkBandwidth = quantity{units: bitRateUnits, min: "1kbit", max: "1000Gbit", example: "20Mbit"}

	linkKeys = []string{"delay", "rtt", "jitter", "loss", "bandwidth"}
)

// unlimited is the bandwidth that lifts an earlier line's.
const unlimited = "unlimited"

// network returns the link for every ordered pair of the roster's devices.
func (p *parser) network(n *yaml.Node) [][]model.Link {
	links := make([][]model.Link, len(p.roster.devices))
	everyone := make([]int, len(links))
	for i := range links {
		links[i], everyone[i] = make([]model.Link, len(links)), i
	}
	apply := func(c linkChange, from, to []int) {
		for _, a := range from {
			for _, b := range to {
				if a != b {
					c.apply(&links[a][b])
				}
			}
		}
	}

	network, _ := p.fields(n, "network", slices.Concat(linkKeys, []string{"links", "matrix"})...)
	apply(p.linkChange(network), everyone, everyone)
	p.importLinks(network, links)
	linked := linkedPairs{}
	for _, entry := range p.list(network.get("links"), "links") {
		before := len(p.mistakes)
		f, ok := p.fields(entry, "a link", slices.Concat([]string{"between", "from", "to"}, linkKeys)...)
		if !ok {
			continue
		}
		if len(p.mistakes) == before && !slices.ContainsFunc(linkKeys, f.has) {
			p.fail(entry, "this link changes nothing; give it a delay, rtt, jitter, loss or bandwidth")
		}
		change := p.linkChange(f)
		from, to := p.ends(f)
		if len(from) == 1 && slices.Equal(from, to) && !p.namesGroup(f) {
			p.fail(entry, "this link joins %s to itself; name two devices, or a group", quote(p.roster.devices[from[0]]))
		}
		apply(change, from, to)
		if f.has("between") {
			apply(change, to, from)
		}
		linked.add(change, from, to, f.has("between"))
	}
	p.applyMatrix(network, links, linked)
	return links
}

// ends returns the devices at each end of a link.
func (p *parser) ends(f fields) (from, to []int) {
	end := func(n *yaml.Node, key string) []int {
		if members, ok := p.groups(p.someItems(n, key), key); ok {
			return members
		}
		return nil
	}
	switch between := f.get("between"); {
	case f.has("between") && (f.has("from") || f.has("to")):
		p.fail(f.node, "this link has both between and from or to; use between for both directions, or from and to for one")
	case f.has("between") && len(items(between)) == 2:
		return end(between.Content[0], "between"), end(between.Content[1], "between")
	case between != nil:
		p.fail(between, "between needs exactly two ends; write it like [gw, fog], or [fog, fog] within a group")
	case f.has("from") && f.has("to"):
		if f.get("rtt") != nil {
			p.fail(f.get("rtt"), "rtt covers both directions, but from and to name one; use between, or give the one-way delay")
		}
		return end(f.get("from"), "from"), end(f.get("to"), "to")
	case !f.has("between"):
		p.fail(f.node, "this link lacks an end; give it between: [a, b], or both from and to")
	}
	return nil, nil
}

// namesGroup reports whether an end of a link is a group, which may have
// shrunk to one device without the link becoming a mistake.
func (p *parser) namesGroup(f fields) bool {
	ends := slices.Concat(items(f.get("between")), items(f.get("from")), items(f.get("to")))
	return slices.ContainsFunc(ends, func(n *yaml.Node) bool { return !slices.Contains(p.roster.devices, n.Value) })
}

// A linkChange is the fields of a link that one line sets.
type linkChange struct {
	to                             model.Link
	delay, jitter, loss, bandwidth bool
}

func (p *parser) linkChange(f fields) (c linkChange) {
	c.delay = readRounded(f, "delay", linkDelay, &c.to.Delay)
	if readRounded(f, "rtt", linkRTT, &c.to.Delay) {
		c.to.Delay, c.delay = c.to.Delay/2, true
	}
	if f.has("delay") && f.get("rtt") != nil {
		p.fail(f.get("rtt"), "both delay and rtt are given; keep one (delay is one way, rtt is there and back)")
	}
	c.jitter = readRounded(f, "jitter", linkDelay, &c.to.Jitter)
	c.loss = read(f, "loss", linkLoss, &c.to.Loss)
	n := f.get("bandwidth")
	c.bandwidth = n != nil && n.Value == unlimited || readRounded(f, "bandwidth", linkBandwidth, &c.to.Bandwidth)
	return c
}

func (c linkChange) apply(l *model.Link) {
	if c.delay {
		l.Delay = c.to.Delay
	}
	if c.jitter {
		l.Jitter = c.to.Jitter
	}
	if c.loss {
		l.Loss = c.to.Loss
	}
	if c.bandwidth {
		l.Bandwidth = c.to.Bandwidth
	}
}
