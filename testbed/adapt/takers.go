package adapt

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
)

// hopMs is roughly what Storm adds to a link's delay.
const hopMs = 1.2

// neighbours returns an operator's inputs, and the operators that read it.
func (s Setting) neighbours(o model.Operator) (before, after []model.Operator) {
	for _, other := range s.Job.Operators {
		if slices.Contains(o.Inputs, other.Name) {
			before = append(before, other)
		} else if slices.Contains(other.Inputs, o.Name) {
			after = append(after, other)
		}
	}
	return before, after
}

// reaches reports whether an instance on the device could talk with the operator's
// receiver and with every instance of its neighbours. Storm connects idle instances too.
func (now situation) reaches(plan model.Plan, o model.Operator, device string) bool {
	blocked := func(other string) bool { return !now.Fleet.Talks(now.index[device], now.index[other]) }
	if slices.ContainsFunc(now.ackerHosts(plan), blocked) {
		return false
	}
	before, after := now.neighbours(o)
	return (o.Deliver == "" || !blocked(o.Deliver)) && !slices.ContainsFunc(slices.Concat(before, after), func(n model.Operator) bool {
		return slices.ContainsFunc(holders(plan.Shares[n.Name]), blocked) || slices.ContainsFunc(plan.Standby[n.Name], blocked)
	})
}

// ackerHosts returns the devices that get an acker once the plan has a Failover.
func (s Setting) ackerHosts(plan model.Plan) []string {
	plan.Failover = &model.Failover{}
	return slices.Collect(maps.Keys(s.Job.AckersUnder(plan)))
}

func (now situation) hop(from, to string) float64 {
	if from == to {
		return 0
	}
	return hopMs + model.Millis(now.Fleet.Links[now.index[from]][now.index[to]].Delay)
}

// detours estimates, for each device, the ms that a tuple spends on its way to an instance of the operator
// there, in it, and on its way on. Neighbours that share the operator's only device are taken to move with it.
func (now situation) detours(shares model.Shares, o model.Operator) map[string]float64 {
	home, group := holders(shares[o.Name]), []model.Operator{o}
	var from, to []map[string]float64
	for k := 0; k < len(group); k++ {
		before, after := now.neighbours(group[k])
		for i, n := range slices.Concat(before, after) {
			switch {
			case slices.ContainsFunc(group, func(g model.Operator) bool { return g.Name == n.Name }):
			case len(home) == 1 && now.movable(n) && slices.Equal(holders(shares[n.Name]), home):
				group = append(group, n)
			case i < len(before):
				from = append(from, shares[n.Name])
			default:
				to = append(to, shares[n.Name])
			}
		}
		if receiver := group[k].Deliver; receiver != "" {
			to = append(to, map[string]float64{receiver: 1})
		}
	}
	ms := map[string]float64{}
	for _, d := range now.Fleet.Devices {
		ms[d.Name] = model.Millis(o.Work) * d.Stretch()
	}
	for i, split := range slices.Concat(from, to) {
		for _, other := range holders(split) {
			for _, d := range now.Fleet.Devices {
				if i < len(from) {
					ms[d.Name] += split[other] * now.hop(other, d.Name) / float64(len(from))
				} else {
					ms[d.Name] += split[other] * now.hop(d.Name, other) / float64(len(to))
				}
			}
		}
	}
	return ms
}

// A ranking has, for each movable operator, the devices that could take it over under some shares.
type ranking struct {
	situation
	best   map[string][]string // the best first, and those that are down last
	detour map[string]map[string]float64
	left   room
}

func (now situation) rank(plan model.Plan) ranking {
	r := ranking{now, map[string][]string{}, map[string]map[string]float64{}, now.roomUnder(plan.Shares, plan.Checked)}
	for _, o := range now.Job.Operators {
		if !now.movable(o) {
			continue
		}
		ms := now.detours(plan.Shares, o)
		for device, down := range now.down {
			if down {
				ms[device] = math.Inf(1)
			}
		}
		devices := slices.DeleteFunc(now.Fleet.Names(), func(d string) bool {
			return !o.Allows(d) || !now.reaches(model.Plan{Shares: plan.Shares}, o, d)
		})
		slices.SortStableFunc(devices, func(a, b string) int { return cmp.Compare(ms[a], ms[b]) })
		r.best[o.Name], r.detour[o.Name] = devices, ms
	}
	return r
}

// failover returns the table for the instances that the plan has.
func (r ranking) failover(plan model.Plan) *model.Failover {
	f := r.table(workers(plan), r.left)
	for _, o := range r.Job.Operators {
		if !r.movable(o) {
			continue
		}
		takers := []string{}
		for _, device := range r.best[o.Name] {
			if plan.Shares[o.Name][device] > 0 || slices.Contains(plan.Standby[o.Name], device) {
				takers = append(takers, device)
			}
		}
		f.Operators = append(f.Operators, model.Movable{Name: o.Name, Need: r.need(o.Name), Takers: takers, Whole: o.Single})
	}
	// Those with the least choice go first, while there is room for them.
	slices.SortStableFunc(f.Operators, func(a, b model.Movable) int {
		split := func(o model.Movable) int {
			if o.Whole {
				return 0
			}
			return 1
		}
		return cmp.Or(split(a)-split(b), len(r.best[a.Name])-len(r.best[b.Name]))
	})
	return f
}

// table returns the room that some devices have left, and the pairs of them that are apart. It has no operators yet.
func (now situation) table(devices []string, left room) *model.Failover {
	f := &model.Failover{Operators: []model.Movable{}, Room: map[string]model.Resources{}}
	for i, a := range devices {
		f.Room[a] = model.Resources{Cores: max(0, left[a].Cores), MemoryMiB: max(0, left[a].MemoryMiB)}
		for _, b := range devices[:i] {
			if !now.Fleet.Talks(now.index[a], now.index[b]) {
				f.Apart = append(f.Apart, [2]string{b, a})
			}
		}
	}
	return f
}

// spares returns up to n devices without a worker that are worth trying: each operator's nearest and roomiest, in turn.
func (r ranking) spares(plan model.Plan, n int) (found []string) {
	var lists [][]string
	taken := workers(plan)
	for _, o := range r.Job.Operators {
		nearest := slices.DeleteFunc(without(r.best[o.Name], taken), func(d string) bool { return r.left.holds(d, r.need(o.Name)) == 0 })
		roomiest := slices.Clone(nearest)
		slices.SortStableFunc(roomiest, func(a, b string) int { return cmp.Compare(r.left[b].Cores, r.left[a].Cores) })
		lists = append(lists, nearest, roomiest)
	}
	for k := range r.Fleet.Devices {
		for _, list := range lists {
			if k < len(list) && len(found) < n && !slices.Contains(found, list[k]) {
				found = append(found, list[k])
			}
		}
	}
	return found
}
