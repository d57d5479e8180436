package stack

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/fogify"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/wire"
)

const (
	probeRounds = 12                     // A path is probed until it is on time, but no more often than this.
	slack       = time.Millisecond       // A probe may be this late, and still be on time.
	clockError  = 200 * time.Microsecond // It may be this early.
	patience    = 200 * time.Millisecond // It is awaited for this long after it is due.
	horizon     = 5 * time.Second        // No probe is awaited that takes longer than this.
	trainTime   = 20 * time.Millisecond  // A bandwidth is tried with packets that take about this long to send.
	fullPacket  = 1500                   // bytes
	unlikely    = 1e-6                   // Losses that are less likely than this show a fault.
)

// A Link is one direction of a shaped pair.
type Link struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Network  string   `json:"network"`
	Declared float64  `json:"declared_delay_ms"`
	Measured *float64 `json:"measured_delay_ms"` // the least of its probes; nil if none came
}

// A path is the way from one instance to another on one network.
type path struct {
	shaper.Way
	network     string
	from, to    *instance
	exit, entry model.BitRate   // of the sites that it leaves and enters
	probes      []time.Duration // what those took that have arrived
	walled      bool            // Its firewall drops the ports that the latest probes had.
}

func (p *path) String() string {
	return fmt.Sprintf("from %s to %s on %s", p.from.Name, p.to.Name, p.network)
}

// paths returns both directions of each pair for which either end has a rule. The other pairs talk at the speed of Docker's bridge.
func paths(d *fogify.Deployment, instances []*instance) (all []*path) {
	for _, n := range d.Networks {
		members := where(instances, func(in *instance) bool { return in.Addrs[n.Name].IsValid() })
		for i, a := range members {
			for _, b := range members[i+1:] {
				out, ruled := between(a, b, n.Name)
				if back, ruledBack := between(b, a, n.Name); ruled || ruledBack {
					out.crossSites(d)
					back.crossSites(d)
					all = append(all, out, back)
				}
			}
		}
	}
	return all
}

// between returns the path through the sender's outgoing queue and the receiver's incoming one, and whether the file has a rule for it.
func between(from, to *instance, network string) (p *path, ruled bool) {
	sender, senderLinked := from.rules[network].For(to.blueprint.Label)
	receiver, receiverLinked := to.rules[network].For(from.blueprint.Label)
	way := shaper.Way{
		From: from.Addrs[network], To: to.Addrs[network],
		Up: shaper.Queue{Link: sender.Up, Shared: !senderLinked}, Down: shaper.Queue{Link: receiver.Down, Shared: !receiverLinked},
	}
	for _, rule := range to.rules[network].Firewall {
		if rule.From == "" || rule.From == from.blueprint.Label {
			way.Firewall = append(way.Firewall, rule.Rule)
		}
	}
	return &path{Way: way, network: network, from: from, to: to}, senderLinked || sender != fogify.Rule{} || way.Firewall != nil
}

// crossSites leads a path between two sites over their uplink and downlink. A rendered file gives Fogify the lower
// of these as a rate of the pair's own link, which is dropped so that no packet pays twice. Nimbus is never shaped.
func (p *path) crossSites(d *fogify.Deployment) {
	from, to := d.SiteOf(p.from.blueprint.Label), d.SiteOf(p.to.blueprint.Label)
	if from.Name == to.Name || p.from.blueprint.Control || p.to.blueprint.Control {
		return
	}
	p.Leaves, p.Enters = from.Name, to.Name
	p.exit, p.entry = from.Uplink, to.Downlink
	for _, q := range []*shaper.Queue{&p.Up, &p.Down} {
		if !q.Shared && (q.Bandwidth == p.exit || q.Bandwidth == p.entry) {
			q.Bandwidth = 0
		}
	}
}

// rates returns those of the path's queues.
func (p *path) rates() [4]model.BitRate {
	return [4]model.BitRate{p.exit, p.Up.Bandwidth, p.entry, p.Down.Bandwidth}
}

// transfer returns how long so many bytes take in the slowest of the path's queues, and in all of them.
func (p *path) transfer(size model.Bytes) (slowest, all time.Duration) {
	for _, rate := range p.rates() {
		took := model.Link{Bandwidth: rate}.Transfer(size)
		slowest, all = max(slowest, took), all+took
	}
	return slowest, all
}

// cut reports whether the latest probes could not get through.
func (p *path) cut() bool { return p.loss() == 1 || p.walled }

func (p *path) loss() float64 { return 1 - (1-p.Up.Loss)*(1-p.Down.Loss) }

// earliest returns how soon the last of so many bytes can come.
func (p *path) earliest(size model.Bytes) time.Duration {
	slowest, _ := p.transfer(size)
	return max(0, p.Up.Delay-p.Up.Jitter) + max(0, p.Down.Delay-p.Down.Jitter) + slowest
}

// latest returns how late the last of so many bytes can come over an idle path.
func (p *path) latest(size model.Bytes) time.Duration {
	_, all := p.transfer(size)
	return p.Up.Delay + p.Up.Jitter + p.Down.Delay + p.Down.Jitter + all
}

// onTime reports whether a probe has come as soon as it should.
func (p *path) onTime() bool {
	return len(p.probes) > 0 && slices.Min(p.probes) <= p.latest(wire.ProbeSize)+slack
}

// checkLinks measures every path's delay and each kind of bandwidth. A path that is too fast
// or silent is an error. One that is slow is a warning, as the containers may be filling it.
func checkLinks(ctx context.Context, mesh agent.Mesh, all []*path, warn func(string, ...any)) ([]Link, error) {
	pending := slices.Clone(all)
	for range probeRounds {
		arrivals, err := sendTrains(ctx, mesh, pending, wire.ProbeSize, func(*path) int { return 1 })
		if err != nil {
			return nil, err
		}
		for i, p := range pending {
			if arrivals[i].Count > 0 {
				p.probes = append(p.probes, arrivals[i].Last)
			}
		}
		pending = slices.DeleteFunc(pending, func(p *path) bool { return p.cut() || p.latest(wire.ProbeSize) > horizon || p.onTime() })
	}
	links := []Link{}
	var slow, unknown []string
	for _, p := range all {
		link := Link{From: p.from.Name, To: p.to.Name, Network: p.network, Declared: model.Millis(p.Up.Delay + p.Down.Delay)}
		if len(p.probes) > 0 {
			link.Measured = new(model.Millis(slices.Min(p.probes).Round(time.Microsecond)))
		}
		switch {
		case p.onTime() || p.cut():
		case link.Measured != nil:
			slow = append(slow, fmt.Sprintf("%v took %.1f ms for a delay of %v ms", p, *link.Measured, link.Declared))
		case p.latest(wire.ProbeSize) > horizon || math.Pow(p.loss(), probeRounds) > unlikely:
			unknown = append(unknown, p.String())
		default:
			return nil, fmt.Errorf("the shaping is not in place: none of %d probes arrived %v", probeRounds, p)
		}
		links = append(links, link)
	}
	if len(slow) > 0 {
		warn("%d of %d links are slower than declared, so the host or the link is busy: the one %s", len(slow), len(links), slow[0])
	}
	if len(unknown) > 0 {
		warn("%d of %d links are too slow or lossy to measure, such as the one %s; no probe came early",
			len(unknown), len(links), unknown[0])
	}
	return links, checkRates(ctx, mesh, all)
}

// checkRates sends a train of 2 to 64 full packets over one path with each set of rates.
func checkRates(ctx context.Context, mesh agent.Mesh, all []*path) error {
	var chosen []*path
	taken := map[[4]model.BitRate]bool{}
	for _, p := range all {
		rates := p.rates()
		if slices.Max(rates[:]) > 0 && !taken[rates] && !p.cut() && p.latest(2*fullPacket) < horizon {
			taken[rates] = true
			chosen = append(chosen, p)
		}
	}
	_, err := sendTrains(ctx, mesh, chosen, fullPacket, func(p *path) int {
		each, _ := p.transfer(fullPacket)
		return int(min(max(trainTime/max(each, 1), 2), 64))
	})
	return err
}

// sendTrains sends packets of a size over each path, and fails if any come that should not, or come too soon.
func sendTrains(ctx context.Context, mesh agent.Mesh, over []*path, size int, count func(*path) int) ([]agent.Arrival, error) {
	if len(over) == 0 {
		return nil, nil
	}
	trains := agent.Trains{Patience: patience}
	for _, p := range over {
		trains.All = append(trains.All, agent.Train{From: p.from.port(p.network), To: p.to.port(p.network), Count: count(p), Size: size})
		if due := p.latest(model.Bytes(count(p) * size)); due <= horizon {
			trains.Patience = max(trains.Patience, due+patience)
		}
	}
	arrivals, err := mesh.SendTrains(ctx, trains)
	for i, a := range arrivals {
		over[i].walled = over[i].Firewall.Drops(unix.IPPROTO_UDP, a.FromPort, a.ToPort)
		switch least := over[i].earliest(model.Bytes(a.Count * size)); {
		case a.Count == 0:
		case over[i].cut():
			return nil, fmt.Errorf("the shaping is not in place: a probe arrived %v, where all should be dropped", over[i])
		case a.Last < least-clockError:
			return nil, fmt.Errorf("the shaping is not in place: %d bytes took %v %v, and should take %v",
				a.Count*size, a.Last, over[i], least)
		}
	}
	return arrivals, err
}
