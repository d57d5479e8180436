package adapt

import (
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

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
		detours, fixed := now.detours(plan.Shares, o), now.fixedPeers(o)
		// The neighbours are left out, since they may have moved too. The plug-in checks that they can be reached.
		takers := filter(s.Fleet.Names(), func(d string) bool { return o.Allows(d) && now.talksToAll(d, fixed) })
		// A second instance of a source on one of its own devices might read the same sensor again.
		hasSensor := func(d string) bool { return o.IsSource() && plan.Shares[o.Name][d] > 0 }
		takers = now.byDetour(takers, detours, hasSensor)
		movable := model.Movable{Name: o.Name, Need: now.need(o.Name), Takers: takers, Anywhere: o.Allowed == nil}
		if len(plan.Routes) > 0 && !o.IsSource() {
			movable.TakersOf = now.atSameSite(holders(plan.Shares[o.Name]), movable.Takers)
		}
		r.Operators = append(r.Operators, movable)
	}
	// Those with the least choice go first, while there is capacity for them.
	slices.SortStableFunc(r.Operators, func(a, b model.Movable) int { return len(a.Takers) - len(b.Takers) })
	return r
}

// atSameSite returns, for each of the devices that has any, the first few takers at its own site.
func (now situation) atSameSite(devices, takers []string) map[string][]string {
	const few = 8 // A list of all would make the plan of a large site grow with the square of its size.
	site := func(device string) string { return now.Fleet.Devices[now.index[device]].SiteName() }
	bySite, lists := map[string][]string{}, map[string][]string{}
	for _, taker := range takers {
		bySite[site(taker)] = append(bySite[site(taker)], taker)
	}
	for _, device := range devices {
		if others := without(first(bySite[site(device)], few), []string{device}); len(others) > 0 {
			lists[device] = others
		}
	}
	if len(lists) == 0 {
		return nil
	}
	return lists
}
