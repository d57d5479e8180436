package adapt

import (
	"maps"
	"math"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// freeCapacity is what each device has left. It is below zero on one that is overfull.
type freeCapacity map[string]model.Resources

func (now situation) need(operator string) model.Resources {
	return model.Resources{Cores: now.needs[operator].Cores, MemoryMiB: now.needs[operator].Memory.MiB()}
}

// checkCores returns the cores that it takes to check all of a source's readings.
func (now situation) checkCores(source model.Operator) float64 {
	return source.Rate * now.Job.Quality.Work.Seconds()
}

// freeUnder returns what the shares and the checks leave.
func (now situation) freeUnder(shares, checked model.Shares) freeCapacity {
	free := freeCapacity{}
	for _, d := range now.Fleet.Devices {
		cores, memory := planner.Capacity(d)
		free[d.Name] = model.Resources{Cores: cores, MemoryMiB: memory.MiB()}
	}
	for _, o := range now.Job.Operators {
		for device, share := range shares[o.Name] {
			free.take(device, share, now.need(o.Name))
			free.take(device, share*checked[o.Name][device], model.Resources{Cores: now.checkCores(o)})
		}
	}
	return free
}

func (f freeCapacity) take(device string, share float64, need model.Resources) {
	f[device] = model.Resources{Cores: f[device].Cores - share*need.Cores, MemoryMiB: f[device].MemoryMiB - share*need.MemoryMiB}
}

// fits returns how much of a need fits on a device, from 0 to 1.
func (f freeCapacity) fits(device string, need model.Resources) float64 {
	share := 1.0
	if need.Cores > 0 {
		share = min(share, f[device].Cores/need.Cores)
	}
	if need.MemoryMiB > 0 {
		share = min(share, f[device].MemoryMiB/need.MemoryMiB)
	}
	return max(share, 0)
}

// A Handover is what comes of following a [model.Failover].
type Handover struct {
	Shares   model.Shares
	stranded []string     // operators with a share that no device took
	free     freeCapacity // as it was after the first of those had its turn
}

// HandOver moves the shares of the devices that are down, as the Java class Failover does in the workers.
func HandOver(shares model.Shares, f *model.Failover, down map[string]bool) Handover {
	const leastShare = 1e-9 // Less is a rounding error. The Java class has the same figure.
	h := Handover{Shares: cloneShares(shares)}
	free := freeCapacity(maps.Clone(f.Room))
	for _, o := range f.Operators {
		split := h.Shares[o.Name]
		for _, lost := range filter(holders(split), func(d string) bool { return down[d] }) {
			for _, target := range o.TakersFor(lost) {
				share := min(split[lost], free.fits(target, o.Need))
				if split[lost]-share < leastShare {
					share = split[lost]
				}
				if !down[target] && share > leastShare && (share == split[lost] || !o.Whole) {
					split[target] = min(1, split[target]+share)
					split[lost] -= share
					free.take(target, share, o.Need)
				}
			}
			if split[lost] < leastShare {
				delete(split, lost)
				continue
			}
			if h.stranded == nil {
				h.free = maps.Clone(free)
			}
			h.stranded = append(h.stranded, o.Name)
		}
	}
	return h
}

func cloneShares(shares model.Shares) model.Shares {
	clone := model.Shares{}
	for operator, split := range shares {
		clone[operator] = maps.Clone(split)
	}
	return clone
}

// A ranking has, for each movable operator, the devices that could take it over under some shares.
type ranking struct {
	situation
	best   map[string][]string // the best first, and those that are down last
	detour map[string]map[string]float64
	free   freeCapacity
}

func (now situation) rank(plan model.Plan) ranking {
	r := ranking{now, map[string][]string{}, map[string]map[string]float64{}, now.freeUnder(plan.Shares, plan.Checked)}
	for _, o := range filter(now.Job.Operators, now.movable) {
		r.detour[o.Name] = now.detours(plan.Shares, o)
		r.best[o.Name] = now.candidates(model.Plan{Shares: plan.Shares}, o, r.detour[o.Name], now.isDown)
	}
	return r
}

// candidates returns the devices that may run an operator and reach its peers in the plan. They are
// in the order of their detours, but for those that are a last resort.
func (now situation) candidates(plan model.Plan, o model.Operator, detours map[string]float64, lastResort func(string) bool) []string {
	devices := filter(now.Fleet.Names(), func(d string) bool { return o.Allows(d) && now.reaches(plan, o, d) })
	return sortedBy(devices, func(d string) float64 {
		if lastResort(d) {
			return math.Inf(1)
		}
		return detours[d]
	})
}

// failover returns the table for the instances that the plan has. The operators with the least
// choice go first, while there is capacity for them: those that cannot be split, and then by their candidates.
func (r ranking) failover(plan model.Plan) *model.Failover {
	f := r.table(plan.Workers(), r.free)
	byChoice := sortedBy(filter(r.Job.Operators, r.movable), func(o model.Operator) float64 { return float64(len(r.best[o.Name])) })
	for _, whole := range []bool{true, false} {
		for _, o := range filter(byChoice, func(o model.Operator) bool { return o.Single == whole }) {
			running := hosts(plan, o.Name)
			targets := filter(r.best[o.Name], func(d string) bool { return slices.Contains(running, d) })
			f.Operators = append(f.Operators, model.Movable{Name: o.Name, Need: r.need(o.Name), Takers: targets, Whole: whole})
		}
	}
	return f
}

// table returns the free capacity of some devices, and the pairs of them that are apart. It has no operators yet.
func (now situation) table(devices []string, free freeCapacity) *model.Failover {
	f := &model.Failover{Operators: []model.Movable{}, Room: map[string]model.Resources{}}
	for i, a := range devices {
		f.Room[a] = model.Resources{Cores: max(0, free[a].Cores), MemoryMiB: max(0, free[a].MemoryMiB)}
		for _, b := range devices[:i] {
			if !now.Fleet.Talks(now.index[a], now.index[b]) {
				f.Apart = append(f.Apart, [2]string{b, a})
			}
		}
	}
	return f
}

// Reassignment returns where Nimbus may restart each operator of a plan when its device stays dead.
// That adds no instance and changes no grouping, so every operator may move, as under Storm's own scheduler.
func (s Setting) Reassignment(plan model.Plan) *model.Reassignment {
	s.Fixed = nil
	now := s.declared()
	r := &model.Reassignment{Failover: *now.table(s.Fleet.Names(), now.freeUnder(plan.Shares, plan.Checked))}
	for _, d := range s.Fleet.Devices {
		_, usable := planner.Capacity(d)
		r.Worker.MemoryMiB = max(r.Worker.MemoryMiB, (d.Memory - usable).MiB())
	}
	for _, o := range now.Job.Operators {
		// A second instance of a source on one of its own devices might read the same sensor again.
		hasSensor := func(d string) bool { return o.IsSource() && plan.Shares[o.Name][d] > 0 }
		// The plan is left out, since the neighbours may have moved too. The plug-in checks that they can be reached.
		targets := now.candidates(model.Plan{}, o, now.detours(plan.Shares, o), hasSensor)
		r.Operators = append(r.Operators, model.Movable{Name: o.Name, Need: now.need(o.Name), Takers: targets, Anywhere: o.Allowed == nil})
	}
	// Those with the least choice go first, while there is capacity for them.
	slices.SortStableFunc(r.Operators, func(a, b model.Movable) int { return len(a.Takers) - len(b.Takers) })
	return r
}
