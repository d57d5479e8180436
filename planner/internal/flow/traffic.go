package flow

import (
	"math"

	"fogstorm/planner/model"
)

// Traffic is what goes over the links, with Storm's and TCP's framing and with TCP's acknowledgements.
type Traffic struct {
	All    model.BitRate
	WAN    model.BitRate // the part that goes between sites
	Sites  []SiteTraffic // that part for each site that has any
	Writes float64       // in a millisecond
}

// SiteTraffic is what a site sends to all other sites, and gets from them.
type SiteTraffic struct {
	Site     string
	Up, Down model.BitRate
}

// A tally counts the traffic of a site's devices.
type tally struct {
	bytes    float64 // that they send to any device
	up, down float64 // bytes to and from other sites
	writes   float64
}

// count adds to the sites' tallies the bytes and the writes over a link, and the bytes of the acknowledgements that come back.
func (g *graph) count(tallies []tally, p pair, bytes, acks, writes float64) {
	from, to := &tallies[g.siteOf[p.from]], &tallies[g.siteOf[p.to]]
	from.writes += writes
	from.bytes += bytes
	to.bytes += acks
	if from != to {
		from.up += bytes
		to.down += bytes
		to.up += acks
		from.down += acks
	}
}

// traffic sums up the sites' tallies over a time.
func (g *graph) traffic(tallies []tally, time float64) (t Traffic) {
	for i, site := range tallies {
		t.All += bits(site.bytes / time)
		t.WAN += bits(site.up / time)
		t.Writes += site.writes / time
		if site.up+site.down > 0 {
			t.Sites = append(t.Sites, SiteTraffic{g.sites[i].Name, bits(site.up / time), bits(site.down / time)})
		}
	}
	return t
}

// An access is what a link, or an uplink or a downlink of a device or a site, carries.
type access struct {
	data, acks model.BitRate
	variance   float64 // of the data's bytes
}

// accesses are the uplinks and the downlinks of all devices, or of all sites.
type accesses struct{ up, down []access }

func newAccesses(n int) accesses { return accesses{make([]access, n), make([]access, n)} }

// add adds data from one to another, and the acknowledgements that come back.
func (a accesses) add(from, to int, forth access, acks model.BitRate) {
	for _, way := range [...]*access{&a.up[from], &a.down[to]} {
		way.data += forth.data
		way.variance += forth.variance
	}
	a.up[to].acks += acks
	a.down[from].acks += acks
}

func (b *budget) loadLinks(l *Load) {
	devices, sites, tallies := newAccesses(len(b.work)), newAccesses(len(b.sites)), make([]tally, len(b.sites))
	for lane := range b.used {
		p, packets := lane.pair, 0.0
		if lane.messages > 0 {
			packets = lane.messages * math.Ceil(lane.bytes/lane.messages/segment) // if the link keeps up with ease
		}
		acks := packets * model.PacketFraming * acksPerPacket
		b.count(tallies, p, lane.bytes+packets*model.PacketFraming+lane.trips*tripBytes, acks, lane.messages+lane.trips)
		streamed := bits(lane.bytes * (1 + float64(model.PacketFraming)/segment)) // A link that is full sends full packets.
		forth := access{data: streamed + bits(lane.trips*tripBytes), variance: lane.variance}
		devices.add(p.from, p.to, forth, bits(acks))
		if b.crosses(p) {
			sites.add(b.siteOf[p.from], b.siteOf[p.to], forth, bits(acks))
		}
		name := func() string { return b.linkName(p) }
		l.noteBandwidth(forth, b.Fleet.Links[p.from][p.to].Bandwidth, name)
		if streamed > 0 {
			l.note(float64(streamed/lossyLimit(b.Fleet, p)), name, "what TCP can carry at its loss")
		}
	}
	l.Traffic = b.traffic(tallies, 1)
	for u, d := range b.Fleet.Devices {
		l.noteBandwidth(devices.up[u], d.Uplink, func() string { return "the uplink of " + d.Name })
		l.noteBandwidth(devices.down[u], d.Downlink, func() string { return "the downlink of " + d.Name })
	}
	for i, site := range b.sites {
		l.noteBandwidth(sites.up[i], site.Uplink, func() string { return "the uplink of site " + site.Name })
		l.noteBandwidth(sites.down[i], site.Downlink, func() string { return "the downlink of site " + site.Name })
	}
}
