package adapt

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// Reassignment returns where Nimbus may restart each operator of a plan when its device stays dead.
// That adds no instance and changes no grouping, so every operator may move, as under Storm's own scheduler.
func (s Setting) Reassignment(plan model.Plan) *model.Reassignment {
	s.Fixed = nil
	now := s.under(s.declared())
	r := &model.Reassignment{Failover: *now.table(s.Fleet.Names(), now.roomUnder(plan.Shares, plan.Checked))}
	for _, d := range s.Fleet.Devices {
		_, usable := planner.Capacity(d)
		r.Worker.MemoryMiB = max(r.Worker.MemoryMiB, (d.Memory - usable).MiB())
	}
	for _, o := range now.Job.Operators {
		r.Operators = append(r.Operators, model.Movable{Name: o.Name, Need: now.need(o.Name), Takers: now.allowed(plan.Shares, o), Anywhere: o.Allowed == nil})
	}
	// Those with the least choice go first, while there is room for them.
	slices.SortStableFunc(r.Operators, func(a, b model.Movable) int { return len(a.Takers) - len(b.Takers) })
	return r
}

// allowed returns the devices that may run an operator and reach its receiver, the nearest first.
// Whether one reaches the neighbours depends on where those have moved, so the plug-in checks that.
func (now situation) allowed(shares model.Shares, o model.Operator) []string {
	ms := now.detours(shares, o)
	if o.IsSource() {
		for _, device := range holders(shares[o.Name]) {
			ms[device] = math.Inf(1) // a second instance there might read the same sensor again
		}
	}
	devices := slices.DeleteFunc(now.Fleet.Names(), func(d string) bool { return !o.Allows(d) || !now.reaches(model.Plan{}, o, d) })
	slices.SortStableFunc(devices, func(a, b string) int { return cmp.Compare(ms[a], ms[b]) })
	return devices
}
