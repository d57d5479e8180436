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

	linkKeys = []string{"delay", "rtt", "jitter", "loss", "bandwidth", "blocked", "trace"}
)

// maxPairVisits bounds the time that lines of links take, and likewise events, to about a second.
// It is enough to go through every pair of the largest fleet 200 times.
const maxPairVisits = 200_000_000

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
					c.apply(&links[a][b], &links[b][a])
				}
			}
		}
	}

	network, _ := p.fields(n, "network", slices.Concat(linkKeys, []string{"links", "matrix"})...)
	traces := &replays{byNode: map[*yaml.Node]replay{}}
	apply(p.linkChange(network, traces), everyone, everyone)
	p.importLinks(network, links)
	linked, visits := newLinkedPairs(len(links)), 0
	for _, entry := range p.list(network.get("links"), "links") {
		before := len(p.mistakes)
		f, ok := p.fields(entry, "a link", slices.Concat([]string{"between", "from", "to"}, linkKeys)...)
		if !ok {
			continue
		}
		if len(p.mistakes) == before && !slices.ContainsFunc(linkKeys, f.has) {
			p.fail(entry, "this link changes nothing; give it a delay, rtt, jitter, loss, bandwidth, trace or blocked")
		}
		change := p.linkChange(f, traces)
		from, to := p.ends(f)
		if change.roundTrips && f.has("from") && !f.has("between") {
			p.fail(f.get("trace"), "this trace holds round trips, which cover both directions, but from and to name one; use between")
		}
		if len(from) == 1 && slices.Equal(from, to) && !p.namesGroup(f) {
			p.fail(entry, "this link joins %s to itself; name two devices, or a group", quote(p.roster.devices[from[0]]))
		}
		directions := [][2][]int{{from, to}}
		if f.has("between") && !slices.Equal(from, to) {
			directions = append(directions, [2][]int{to, from})
		}
		visits += len(directions) * len(from) * len(to)
		if visits > maxPairVisits {
			p.fail(entry, "the links so far set over %d million pairs of devices, most of them again and again; remove the lines that later ones override", maxPairVisits/1_000_000)
			break
		}
		for _, ends := range directions {
			apply(change, ends[0], ends[1])
			if change.delay {
				linked.add(ends[0], ends[1])
			}
		}
	}
	for a, row := range links {
		for b, l := range row {
			if l.Blocked {
				row[b] = model.Link{Blocked: true} // the same link, however it was written
			}
			if l.Blocked || l.Trace != nil {
				linked[a][b] = true
			}
		}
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
	to                                      model.Link
	delay, jitter, loss, bandwidth, blocked bool // a trace counts as a delay
	roundTrips                              bool // the trace was halved
}

func (p *parser) linkChange(f fields, traces *replays) (c linkChange) {
	c.delay = readRounded(f, "delay", linkDelay, &c.to.Delay)
	if readRounded(f, "rtt", linkRTT, &c.to.Delay) {
		c.to.Delay, c.delay = c.to.Delay/2, true
	}
	if f.has("delay") && f.get("rtt") != nil {
		p.fail(f.get("rtt"), "both delay and rtt are given; keep one (delay is one way, rtt is there and back)")
	}
	c.jitter = readRounded(f, "jitter", linkDelay, &c.to.Jitter)
	c.loss = read(f, "loss", linkLoss, &c.to.Loss)
	c.bandwidth = readBandwidth(f, "bandwidth", &c.to.Bandwidth)
	c.blocked, c.to.Blocked = f.get("blocked") != nil, p.flag(f.get("blocked"), "blocked")
	if n := f.get("trace"); n != nil {
		if f.has("delay") || f.has("rtt") {
			p.fail(n, "both a trace and a delay are given; keep one (the trace's median stands for its delay)")
		}
		t := p.linkTrace(n, traces)
		c.to.Trace, c.to.Delay, c.delay, c.roundTrips = t.DelayTrace, t.median, true, t.roundTrips
	}
	return c
}

func readBandwidth(f fields, key string, into *model.BitRate) bool {
	n := f.get(key)
	return n != nil && n.Value == unlimited || readRounded(f, key, linkBandwidth, into)
}

// apply changes a link. Only blocking reaches the way back.
func (c linkChange) apply(l, back *model.Link) {
	if c.delay {
		l.Blocked = l.Blocked && l.Delay != noPath
		l.Delay, l.Trace = c.to.Delay, c.to.Trace
	}
	if c.blocked {
		if l.Blocked, back.Blocked = c.to.Blocked, c.to.Blocked; l.Blocked { // and no later delay undoes that
			l.Delay, back.Delay = max(l.Delay, 0), max(back.Delay, 0)
		}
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
