package tune

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// A Rule places one bolt, once its parents are placed, and reports whether all of it fits.
type Rule func(g *greedy, i int) bool

// A greedy places operators by plain rules.
type greedy struct {
	*packer
	routes *router
	// leastCap keeps Edge to the devices that have at least that CPU quota.
	leastCap float64
	// shunned, unless nil, marks more devices that it passes over.
	shunned []bool
}

// Greedy returns the plan that a rule makes of each bolt in turn, and reports whether it fits. Spouts stay with their sensors if they
// can. An early bolt may take the only room of a later one. A feasible plan, unless nil, keeps that room for the bolts that are to come.
func Greedy(p *Problem, rule Rule, feasible *Plan) (Plan, bool) {
	return newGreedy(p).place(rule, feasible)
}

func newGreedy(p *Problem) *greedy { return &greedy{packer: newPacker(p), routes: newRouter(p)} }

// OnSiteServers returns the plans of Edge that pass over each device whose site has a larger or a quicker one. The spouts are
// with their sensors in one, and with their bolts in another. They send little between sites. There are none if no site has a server.
func OnSiteServers(p *Problem) (plans []Plan) {
	g, servers := newGreedy(p), make([]Device, len(p.Sites))
	power := func(d Device) float64 { return d.Cap / d.Stretch }
	for _, d := range p.Devices {
		if server := &servers[d.Site]; server.Count == 0 || power(d) > power(*server) {
			*server = d
		}
	}
	g.shunned = slicex.Map(p.Devices, func(d Device) bool { return power(d) < power(servers[d.Site]) })
	if !slices.Contains(g.shunned, true) {
		return nil
	}
	plan, fits := g.place(Edge, nil)
	if !fits {
		return nil
	}
	plans = append(plans, p.clone(plan))
	for _, i := range g.sources {
		for s := 0; s < len(g.Operators[i].Sensors) && !g.Operators[i].Single; s++ {
			g.readAtNearest(i, s, g.Operators[i].Children...)
		}
	}
	return append(plans, g.plan)
}

// readAtNearest moves the spout of the s-th of source i's Sensors to the nearest part of some bolts, if the source allows that.
func (g *greedy) readAtNearest(i, s int, bolts ...int) {
	op, spout := &g.Operators[i], -1
	sensor := op.Sensors[s].Device
	for _, j := range bolts {
		for _, p := range g.plan.Parts[j] {
			if spout < 0 || g.distance(sensor, p.Device) < g.distance(sensor, spout) {
				spout = p.Device
			}
		}
	}
	if spout >= 0 && op.MayLeave && op.Allowed[spout] {
		g.moveSpout(i, s, spout)
	}
}

func (g *greedy) place(rule Rule, feasible *Plan) (Plan, bool) {
	start := g.NewPlan()
	for i, op := range g.Operators {
		start.Parts[i] = op.Fixed
	}
	g.reset(*cmp.Or(feasible, &start))
	if feasible == nil && !g.placeSpouts() {
		return Plan{}, false
	}
	for _, i := range g.movable {
		g.takeOff(i)
		g.plan.Pooled[i] = false
		if !rule(g, i) {
			return Plan{}, false
		}
	}
	return g.plan, true
}

// placeSpouts reads each sensor on its own device or, if that cannot run the spout and the source allows it, on the nearest that can.
func (g *greedy) placeSpouts() bool {
	for _, i := range g.sources {
		op := &g.Operators[i]
		for _, sensor := range op.Sensors {
			spout := sensor.Device
			fits := func(u int) bool { return g.capacity(i, u) >= sensor.Share-noise }
			if op.MayLeave && !fits(spout) {
				spout = g.near(spout)[max(0, slices.IndexFunc(g.near(spout), fits))]
			}
			if !fits(spout) {
				return false
			}
			g.add(i, spout, sensor.Share)
			g.plan.Spouts[i] = append(g.plan.Spouts[i], spout)
		}
	}
	return true
}

// Edge keeps each sender's tuples on its device as far as they fit, and sends the rest to the nearest devices with room.
// A bolt that cannot be split, or whose keys can arise anywhere, goes where Nearest puts it.
func Edge(g *greedy, i int) bool {
	if g.Operators[i].Single || g.keysFromAnywhere(&g.plan, i) {
		return Nearest(g, i)
	}
	senders := g.routes.findSenders(g.plan, i)
	for s := range senders {
		senders[s].share = g.fill(i, senders[s].share, []int{senders[s].device}, false)
	}
	for _, s := range senders {
		if s.share <= noise {
			continue
		}
		reached := g.near(s.device)
		if g.Blocked != nil {
			reached = slicex.Filter(reached, func(v int) bool { return !g.blocked(s.device, v) })
		}
		if g.fill(i, g.fill(i, s.share, reached, false), reached, true) > noise {
			return false
		}
	}
	return true
}

// Nearest fills the devices in the order of their mean delay from all of the bolt's senders, and to the receiver of its results.
func Nearest(g *greedy, i int) bool {
	senders := g.routes.findSenders(g.plan, i)
	delays := slicex.Times(len(g.Devices), func(v int) (delay float64) {
		for _, s := range senders {
			delay += max(s.share, noise) * g.distance(s.device, v)
		}
		for _, j := range g.Operators[i].Children {
			for _, p := range g.Operators[j].Fixed {
				delay += g.distance(v, p.Device)
			}
		}
		return delay
	})
	order := slicex.Order(len(delays), func(u, v int) int { return cmp.Compare(delays[u], delays[v]) })
	order = slices.DeleteFunc(order, func(v int) bool { return math.IsInf(delays[v], 1) })
	return g.fill(i, g.fill(i, 1, order, false), order, true) <= noise
}

// fill gives a share of operator i to the devices in turn, and returns what is left.
// They take what is safe or, with brim, all that their capacities hold.
func (g *greedy) fill(i int, share float64, devices []int, brim bool) (left float64) {
	op := &g.Operators[i]
	for _, v := range devices {
		if share <= noise {
			break
		}
		if g.Devices[v].Cap < g.leastCap || g.shunned != nil && g.shunned[v] {
			continue
		}
		fits := g.freeShare(i, v)
		if !brim {
			fits = g.safeShare(i, v, g.Hop.Execute+g.Hop.Send)
		}
		if fits < share-noise && op.Scope != model.FleetScope {
			fits = op.inWholeKeys(fits)
		}
		if fits >= share-noise {
			fits = share
		} else if op.Single || fits <= noise || !brim && fits < minShare*share {
			continue
		}
		g.add(i, v, fits)
		share -= fits
	}
	return share
}

// AllOn returns the plan that has every bolt on device u, and every spout that may leave its sensors.
// It reports whether that is allowed and fits.
func AllOn(p *Problem, u int) (Plan, bool) {
	plan, free := p.NewPlan(), p.Devices[u].Capacity
	for i, op := range p.Operators {
		switch {
		case op.Fixed != nil:
			plan.Parts[i] = op.Fixed
		case op.isSource() && !op.MayLeave:
			plan.Parts[i] = op.Sensors
			plan.Spouts[i] = slicex.Map(op.Sensors, func(p Part) int { return p.Device })
		case !op.Allowed[u]:
			return Plan{}, false
		default:
			plan.Parts[i] = []Part{{Device: u, Share: 1, Check: 1}}
			plan.Spouts[i] = slices.Repeat([]int{u}, len(op.Sensors))
		}
		free.CPU -= plan.share(i, u) * op.Need.CPU
		free.RAM -= plan.share(i, u) * op.Need.RAM
	}
	return plan, free.CPU > -noise && free.RAM > -noise
}
