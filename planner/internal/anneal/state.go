package anneal

import (
	"math"
	"slices"

	"fogstorm/planner/model"
)

const (
	// noise is a share that only rounding can leave.
	noise = 1e-9
	// slack is the amount by which a device may be overloaded. It is less than the 1e-6 of a feasible plan.
	slack = 1e-7
)

// A state is a plan that is changed by moves. A move is any number of calls of
// add, and ends with keep or undo; only what it touched is scored again.
type state struct {
	*graph
	plan    Plan
	shares  []float64   // the plan again, by device and then operator; without the sources
	free    []Resources // by device; negative in the middle of a move that overloads it
	sites   [][]site    // by device: the checks of the sources there
	checked []float64   // by device: what its sites add to DQ
	latency []float64   // by edge
	dq      float64
	work    int // done so far; scoring a send to one device costs 1, and every other step is charged in proportion to its time

	// What the current move changed, and how it was before.
	movedOps     []int
	oldPlan      Plan // by operator; empty unless it moved
	movedDevices []oldDevice
	deviceMoved  []bool
	oldEdges     []oldEdge
	oldDQ        float64

	arrival []float64   // scratch, by operator
	left    []Resources // scratch, by device
	oldLeft []oldDevice // scratch
}

type oldDevice struct {
	device  int
	free    Resources
	checked float64
}

type oldEdge struct {
	edge    int
	latency float64
}

func newState(g *graph, start Plan) *state {
	m, n := len(g.Operators), len(g.Capacity)
	s := &state{
		graph: g, plan: make(Plan, m), oldPlan: make(Plan, m), arrival: make([]float64, m),
		shares: make([]float64, n*m), latency: make([]float64, len(g.Edges)),
		free: make([]Resources, n), left: make([]Resources, n), sites: make([][]site, n),
		checked: make([]float64, n), deviceMoved: make([]bool, n),
	}
	for _, c := range g.Checks {
		for _, p := range start[c.Source] {
			s.sites[p.Device] = append(s.sites[p.Device], site{c.Source, p, c.Need, c.Weight})
		}
	}
	s.load(start)
	return s
}

// load replaces the plan, and scores it afresh.
func (s *state) load(plan Plan) {
	for i, parts := range s.plan {
		for _, p := range parts {
			s.on(p.Device)[i] = 0
		}
	}
	copy(s.free, s.Capacity)
	for i, parts := range plan {
		s.plan[i] = append(s.plan[i][:0], parts...)
		for _, p := range parts {
			s.free[p.Device] = s.free[p.Device].plus(-p.Share, s.Operators[i].Need)
			if !s.isSource(i) {
				s.on(p.Device)[i] = p.Share
			}
		}
	}
	for e := range s.Edges {
		s.latency[e] = s.edgeLatency(e)
	}
	s.dq = 0
	for u := range s.free {
		s.checked[u] = s.checkedOn(u)
		s.dq += s.checked[u]
	}
	if s.onChildren {
		s.dq = s.qualityAnywhere(nil)
	}
	s.oldDQ = s.dq
	s.work += 2 * len(s.free)
}

// on returns the share of each movable operator on device u.
func (s *state) on(u int) []float64 {
	m := len(s.plan)
	return s.shares[u*m : (u+1)*m]
}

// freeShare returns the further share of operator i that fits device u. It is negative if u is overloaded.
func (s *state) freeShare(i, u int) float64 { return s.free[u].holds(s.Operators[i].Need) }

func (s *state) overloaded(u int) bool { return s.free[u].CPU < -slack || s.free[u].RAM < -slack }

// add changes operator i's share on device u.
func (s *state) add(i, u int, change float64) {
	s.work += 3
	if len(s.oldPlan[i]) == 0 {
		s.oldPlan[i] = append(s.oldPlan[i], s.plan[i]...)
		s.movedOps = append(s.movedOps, i)
	}
	if !s.deviceMoved[u] {
		s.deviceMoved[u] = true
		s.movedDevices = append(s.movedDevices, oldDevice{u, s.free[u], s.checked[u]})
	}
	s.free[u] = s.free[u].plus(-change, s.Operators[i].Need)
	share, parts := &s.on(u)[i], s.plan[i]
	if *share == 0 {
		*share = change
		s.plan[i] = append(parts, Part{u, change})
		return
	}
	*share += change
	k := slices.IndexFunc(parts, func(p Part) bool { return p.Device == u })
	parts[k].Share = *share
	if *share == 0 {
		parts[k] = parts[len(parts)-1]
		s.plan[i] = parts[:len(parts)-1]
	}
}

// shift moves a share of operator i from one device to another. It moves the whole
// part if the operator is single, or if only rounding noise would be left.
func (s *state) shift(i, from, to int, share float64) {
	if there := s.on(from)[i]; share > there-noise || s.Operators[i].Single {
		share = there
	}
	if share > 0 {
		s.add(i, to, share)
		s.add(i, from, -share)
	}
}

// crosses reports whether the move has put an operator where it is blocked from a neighbour.
func (s *state) crosses() bool {
	return s.Blocked != nil && slices.ContainsFunc(s.movedOps, func(i int) bool {
		return slices.ContainsFunc(s.plan[i], func(p Part) bool { return s.cutOff(i, p.Device) })
	})
}

// cutOff reports whether device u is blocked from a part of one of operator i's neighbours.
func (s *state) cutOff(i, u int) bool {
	for _, j := range s.neighbours[i] {
		for _, p := range s.plan[j] {
			if s.Blocked[u][p.Device] {
				return true
			}
		}
	}
	return false
}

// rescore brings the edges and DQ up to date with the move.
func (s *state) rescore() {
	for _, i := range s.movedOps {
		for _, e := range s.incident[i] {
			if from := s.Edges[e].From; from == i || len(s.oldPlan[from]) == 0 { // once, if both ends moved
				s.oldEdges = append(s.oldEdges, oldEdge{e, s.latency[e]})
				s.latency[e] = s.edgeLatency(e)
			}
		}
	}
	if s.onChildren {
		s.dq = s.qualityAnywhere(nil)
		return
	}
	for _, old := range s.movedDevices {
		if u := old.device; len(s.sites[u]) > 0 {
			checked := s.checkedOn(u)
			s.dq += checked - s.checked[u]
			s.checked[u] = checked
		}
	}
}

// keep ends a move that has been scored.
func (s *state) keep() {
	for _, i := range s.movedOps {
		s.oldPlan[i] = s.oldPlan[i][:0]
	}
	for _, old := range s.movedDevices {
		s.deviceMoved[old.device] = false
	}
	s.movedOps = s.movedOps[:0]
	s.movedDevices = s.movedDevices[:0]
	s.oldEdges = s.oldEdges[:0]
	s.oldDQ = s.dq
}

// undo takes the move back.
func (s *state) undo() {
	for _, i := range s.movedOps {
		for _, p := range s.plan[i] {
			s.on(p.Device)[i] = 0
		}
		s.plan[i], s.oldPlan[i] = s.oldPlan[i], s.plan[i]
		for _, p := range s.plan[i] {
			s.on(p.Device)[i] = p.Share
		}
	}
	for _, old := range s.movedDevices {
		s.free[old.device], s.checked[old.device] = old.free, old.checked
	}
	for _, old := range slices.Backward(s.oldEdges) {
		s.latency[old.edge] = old.latency
	}
	s.dq = s.oldDQ
	s.keep()
}

// feasible reports whether no device that holds a movable operator is overloaded.
func (s *state) feasible() bool {
	return !slices.ContainsFunc(s.Movable, func(i int) bool {
		return slices.ContainsFunc(s.plan[i], func(p Part) bool { return s.overloaded(p.Device) })
	})
}

// transfer returns what it costs device u to send one batch to the parts, and
// what it pays for the links.
func (s *state) transfer(u int, to []Part) (batch, links float64) {
	cost, count := s.Cost[u], len(to)
	for _, p := range to {
		batch += cost[p.Device] * p.Share
		if p.Device == u {
			count--
		}
	}
	return batch, s.Alpha * float64(count)
}

// slowestSend returns the latency of an edge, if its receiver has the given parts.
func (s *state) slowestSend(e Edge, to []Part) float64 {
	slowest := 0.0
	for _, p := range s.plan[e.From] {
		batch, links := s.transfer(p.Device, to)
		slowest = max(slowest, p.Share*e.Sent*batch+links)
	}
	return slowest
}

func (s *state) edgeLatency(e int) float64 {
	from, to := s.Edges[e].From, s.plan[s.Edges[e].To]
	s.work += 4 + len(s.plan[from])*(1+len(to))
	return s.slowestSend(s.Edges[e], to)
}

// energy returns F, changed so that a path which is not the slowest has a reason
// to get faster. Where two paths meet that differ by less than blur, both count;
// and every other edge counts with a weight of tilt. With both 0, this is F.
func (s *state) energy(blur, tilt float64) float64 {
	bend := 0.0
	if blur > 0 {
		bend = 0.25 / blur
	}
	larger := func(a, b float64) float64 {
		gap := math.Abs(a - b)
		closeness := (blur - gap + math.Abs(blur-gap)) / 2 // max(0, blur - gap), without a branch
		return (a+b+gap)/2 + closeness*closeness*bend
	}
	last, sum := -1, 0.0
	for e, edge := range s.Edges {
		arrival := s.arrival[edge.From] + s.latency[e]
		if edge.To == last {
			arrival = larger(arrival, s.arrival[last])
		}
		last = edge.To
		sum += s.latency[e]
		s.arrival[last] = arrival
	}
	latency := s.arrival[s.sinks[0]]
	for _, i := range s.sinks[1:] {
		latency = larger(latency, s.arrival[i])
	}
	s.work += len(s.Edges)
	return model.Objective(latency+tilt*(sum-latency), s.Beta, s.dq)
}

func (s *state) f() float64 { return s.energy(0, 0) }

// A site is a part of an operator beside which a check runs.
type site struct {
	operator int
	Part
	need   Resources // of checking a share of 1
	weight float64   // what checking a share of 1 adds to DQ
}

// fill runs the site's check in what is free, and returns what that adds to DQ.
func (c *site) fill(free *Resources) float64 {
	share := max(0, min(c.Share, free.holds(c.need)))
	*free = free.plus(-share, c.need)
	return share * c.weight
}

// checkedOn returns what device u adds to DQ when all checks run at their sources.
func (s *state) checkedOn(u int) float64 {
	free, checked := s.free[u], 0.0
	for k := range s.sites[u] {
		checked += s.sites[u][k].fill(&free)
	}
	return checked
}

// qualityAnywhere returns DQ when each check runs at its source or on its children,
// whichever checks more. If used is not nil, the chosen sites are appended to it.
func (s *state) qualityAnywhere(used *[]site) float64 {
	copy(s.left, s.free)
	s.work += len(s.free) / 8
	dq := 0.0
	for _, c := range s.Checks {
		hosts := []int{c.Source}
		if len(c.Children) > 0 && s.try(c, c.Children)*(1-noise) > s.try(c, hosts) {
			hosts = c.Children
		}
		dq += s.run(c, hosts, used)
	}
	return dq
}

// try returns what run would return, but leaves the free capacity as it is.
func (s *state) try(c Check, hosts []int) float64 {
	s.oldLeft = s.oldLeft[:0]
	for _, i := range hosts {
		for _, p := range s.plan[i] {
			s.oldLeft = append(s.oldLeft, oldDevice{device: p.Device, free: s.left[p.Device]})
		}
	}
	checked := s.run(c, hosts, nil)
	for _, old := range s.oldLeft {
		s.left[old.device] = old.free
	}
	return checked
}

// run runs a check beside every part of the hosts, and returns what it adds to DQ.
func (s *state) run(c Check, hosts []int, used *[]site) float64 {
	checked := 0.0
	for _, i := range hosts {
		for _, p := range s.plan[i] {
			at := site{i, p, c.Need, c.Weight / float64(len(hosts))}
			checked += at.fill(&s.left[p.Device])
			if used != nil {
				*used = append(*used, at)
			}
		}
		s.work += 3 * len(s.plan[i])
	}
	return checked
}
