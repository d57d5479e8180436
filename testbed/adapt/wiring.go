package adapt

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
)

// A place is an operator on one device.
type place struct{ operator, device string }

// anyDevice stands for all of an operator's devices together.
const anyDevice = ""

// A wiring is a plan, and what follows from the rows of its senders, idle or not.
type wiring struct {
	model.Plan
	feeders map[place][]string // the devices that may send to a place; under anyDevice for an operator without a route
	// shared has the places that still get tuples when their device dies. The others only serve spouts on the same device.
	shared map[place]bool
	ackers []string // their devices, each once
}

// connect returns the wiring of a plan as it stands.
func (now situation) connect(plan model.Plan) wiring {
	w := wiring{Plan: plan, feeders: map[place][]string{}, shared: map[place]bool{}}
	if now.Job.Acking {
		plan.Failover = &model.Failover{} // The ackers are placed as they will be once the plan has one.
		w.ackers = slices.Collect(maps.Keys(now.Job.AckersUnder(plan)))
	}
	for _, o := range now.Job.Operators {
		_, routed := plan.Routes[o.Name]
		for _, input := range o.AllInputs() {
			for _, sender := range hosts(plan, input) {
				if !routed {
					w.feeders[place{o.Name, anyDevice}] = append(w.feeders[place{o.Name, anyDevice}], sender)
					continue
				}
				for _, device := range receivers(plan, o, plan.RouteFrom(o, sender)) {
					w.feeders[place{o.Name, device}] = append(w.feeders[place{o.Name, device}], sender)
				}
			}
		}
		for device := range plan.Shares[o.Name] {
			fromOthers := slices.ContainsFunc(w.feedersOf(o, device), func(sender string) bool { return sender != device })
			afterShared := slices.ContainsFunc(o.Inputs, func(input string) bool { return w.shared[place{input, device}] })
			w.shared[place{o.Name, device}] = fromOthers || afterShared
		}
	}
	return w
}

func (w wiring) feedersOf(o model.Operator, device string) []string {
	if _, routed := w.Routes[o.Name]; !routed {
		device = anyDevice
	}
	return w.feeders[place{o.Name, device}]
}

// isFedLocally reports whether a route keeps tuples for a bolt on a device.
func (w wiring) isFedLocally(o model.Operator, device string) bool {
	return slices.Contains(w.feeders[place{o.Name, device}], device)
}

// wire returns the wiring of the ranking's plan with the idle instances of another.
func (r ranking) wire(plan model.Plan) wiring { return r.connect(r.withRows(plan)) }

// withRows returns a plan in which each idle instance has a row for each routed bolt that reads it.
func (r ranking) withRows(plan model.Plan) model.Plan {
	for _, o := range r.routedBolts(r.given) {
		rows := maps.Clone(r.given.Routes[o.Name].From)
		inputs, _ := r.neighbours(o)
		for _, input := range inputs {
			for _, device := range plan.Standby[input.Name] {
				if row := r.rowOf(plan, input, o, device); rows[device] == nil && row != nil {
					rows[device] = row
				}
			}
		}
		plan.Routes = with(plan.Routes, o.Name, routeOf(rows, plan.Shares[o.Name]))
	}
	return plan
}

// rowOf returns where an instance of an input on a device sends a routed bolt's tuples. An idle one keeps them on its device, if
// the bolt has an instance and room there, and any instance will do. Otherwise it sends as the nearest instance that it may replace.
func (r ranking) rowOf(plan model.Plan, input, o model.Operator, device string) map[string]float64 {
	if row := r.given.Routes[o.Name].From[device]; row != nil {
		return row
	}
	replaced := r.nearestHolder(input, device)
	if o.Scope() != "" || o.Single || !isHost(plan, o.Name, device) {
		return r.given.RouteFrom(o, replaced)
	}
	free := freeCapacity{device: r.free[device]}
	for _, before := range r.Job.Operators[:r.Job.Index(o.Name)] {
		if r.movable(before) && isHost(plan, before.Name, device) {
			free.take(device, plan.Shares[before.Name][replaced], r.need(before.Name))
		}
	}
	if free.fits(device, r.need(o.Name)) < r.sent[o.Name][replaced] {
		return r.given.RouteFrom(o, replaced)
	}
	return map[string]float64{device: 1}
}

// nearestHolder returns the nearest device whose share of an operator an instance on the given one may have to take.
// If no share needs a taker, it returns the nearest that has any.
func (r ranking) nearestHolder(o model.Operator, device string) string {
	at := place{o.Name, device}
	if _, known := r.nearest[at]; !known {
		all := holders(r.given.Shares[o.Name])
		if shared := filter(all, func(d string) bool { return r.busy.shared[place{o.Name, d}] }); len(shared) > 0 {
			all = shared
		}
		distance := func(d string) float64 {
			if !r.talks(device, d) {
				return math.Inf(1)
			}
			return r.hop(r.index[device], r.index[d])
		}
		r.nearest[at] = slices.MinFunc(all, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	}
	return r.nearest[at]
}

// reaches reports whether an instance on a device could talk with all that it must, if it took an operator's share from a lost one.
// Without a route, every instance of a bolt is connected to every instance of its inputs, idle or not.
func (r ranking) reaches(w wiring, o model.Operator, lost, device string) bool {
	if !r.anyBlocked {
		return true
	}
	if r.Job.Checkpoints {
		return r.talksToAll(device, w.Workers()) && r.talksToAll(device, r.fixedPeers(o))
	}
	feeders := w.feedersOf(o, lost)
	if _, routed := w.Routes[o.Name]; routed {
		feeders = without(feeders, []string{lost})
	}
	if !r.talksToAll(device, feeders) || !r.talksToAll(device, r.fixedPeers(o)) || !r.talksToAll(device, r.ackersOf(w, o, lost)) {
		return false
	}
	readers := filter(r.Job.Operators, func(other model.Operator) bool { return slices.Contains(other.AllInputs(), o.Name) })
	return !slices.ContainsFunc(readers, func(reader model.Operator) bool {
		if _, routed := w.Routes[reader.Name]; routed {
			return !r.talksToAll(device, receivers(w.Plan, reader, r.rowOf(w.Plan, o, reader, device)))
		}
		return !r.talksToAll(device, hosts(w.Plan, reader.Name))
	})
}

// fixedPeers returns the devices of an operator's receiver, and of the services that it uses.
func (now situation) fixedPeers(o model.Operator) (devices []string) {
	if o.Deliver != "" {
		devices = append(devices, o.Deliver)
	}
	for _, service := range now.Fleet.Services {
		if o.Uses[service.Name] > 0 {
			devices = append(devices, service.At)
		}
	}
	return devices
}

// ackersOf returns the devices of the ackers that track the tuples which an operator gets on a device.
func (r ranking) ackersOf(w wiring, o model.Operator, device string) []string {
	if len(w.Ackers) == 0 || !r.Job.Acking {
		return w.ackers
	}
	at := place{o.Name, device}
	if r.trackers[at] == nil {
		var found []string
		inputs, _ := r.neighbours(o)
		for _, input := range inputs {
			for _, sender := range filter(r.busy.feedersOf(o, device), func(d string) bool { return w.Shares[input.Name][d] > 0 }) {
				found = append(found, r.ackersOf(w, input, sender)...)
			}
		}
		switch {
		case o.IsSource() && slices.Contains(w.Ackers, device):
			found = []string{device}
		case o.IsSource():
			found = w.ackers
		}
		r.trackers[at] = union(found)
	}
	return r.trackers[at]
}
