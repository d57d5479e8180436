package adapt

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// A scope says how a plan may change.
type scope struct {
	hosts   map[string][]string           // where each operator may have a share
	running map[string]map[string]int     // instances, as for [situation.forecast]
	keys    map[string]map[string]float64 // the share of each key that a plan deals out
	effort  float64                       // of each search
}

// scopeOf returns the scope of a plan's own instances. The keys on one device are taken to be equally busy.
func (s Setting) scopeOf(plan model.Plan, effort float64) scope {
	sc := scope{map[string][]string{}, map[string]map[string]int{}, map[string]map[string]float64{}, effort}
	for _, o := range s.Job.Operators {
		sc.hosts[o.Name] = hosts(plan, o.Name)
		sc.running[o.Name] = plan.InstancesOf(o)
		for _, device := range plan.Standby[o.Name] {
			sc.running[o.Name][device] = max(1, sc.running[o.Name][device], plan.Instances[o.Name][device])
		}
		sc.keys[o.Name] = map[string]float64{}
		for _, key := range s.Tune.Keys[o.Name] { // A later plan may deal out keys that this one leaves to a route.
			sc.keys[o.Name][key.Text] = key.Share
		}
		count := map[string]float64{}
		for _, device := range plan.Keys[o.Name] {
			count[device]++
		}
		for key, device := range plan.Keys[o.Name] {
			sc.keys[o.Name][key] = plan.Shares[o.Name][device] / count[device]
		}
	}
	return sc
}

// An option is a plan that fits, and its forecast.
type option struct {
	model.Plan
	forecast
}

// replan returns the best plan that it finds in the scope, starting from one in force. If there is none, its
// forecast cannot run. Stateful operators leave only devices that are down, unless nothing fits and keeps up that way.
func (now situation) replan(ctx context.Context, from model.Plan, sc scope) option {
	from = now.rank(from).withTable(from)
	best := option{forecast: cannotRun}
	offer := func(found model.Plan) {
		if plan, fits := now.complete(from, found, sc); fits && !reflect.DeepEqual(plan, best.Plan) { // A forecast is costly.
			if f := now.forecast(plan, sc.running); f.beats(best.forecast) {
				best = option{plan, f}
			}
		}
	}
	start := now.flowing(now.applied(HandOver(from.Shares, from.Failover, now.down), from))
	offer(start)
	holdsState := func(o model.Operator) bool { return now.movable(o) && now.Stateful[o.Name] && !now.strands(start, o) }
	fixed := func(o model.Operator) bool { return !now.movable(o) }
	offer(now.search(ctx, start, func(o model.Operator) bool { return fixed(o) || holdsState(o) }, sc))
	if !best.keepsUp() && slices.ContainsFunc(now.Job.Operators, holdsState) {
		offer(now.search(ctx, start, fixed, sc))
	}
	return best
}

// search tunes the operators that need not stay. The result has no shares if nothing fits.
func (now situation) search(ctx context.Context, start model.Plan, stays func(model.Operator) bool, sc scope) (found model.Plan) {
	job, possible := now.restricted(func(o model.Operator) []string {
		if stays(o) {
			return holders(start.Shares[o.Name])
		}
		return now.usable(o, sc.hosts[o.Name])
	})
	if !possible {
		return found
	}
	pinned := maps.Clone(start.Shares)
	for _, o := range filter(job.Operators, now.movable) {
		delete(pinned, o.Name)
	}
	fleet := now.Fleet
	fleet.Devices = slices.Clone(fleet.Devices)
	// A device that has grown too small for what cannot leave it must not stop the others from moving.
	free := now.freeUnder(pinned, now.requiredChecks())
	for u, d := range fleet.Devices {
		if short := -free[d.Name].Cores; short > 0 {
			fleet.Devices[u] = resized(d, short)
		}
	}
	opts := now.Tune
	opts.Failover = true // Every plan that may be changed has one.
	opts.Effort = sc.effort * cmp.Or(opts.Effort, 1)
	opts.Starts = []model.Shares{start.Shares}
	opts.Running = new(start)
	opts.Running.Instances = sc.running
	for range 2 {
		tuned, err := planner.Tune(ctx, fleet, job, opts)
		if err != nil {
			break
		}
		// Tune can hold an operator to its devices, but not to its shares. If those then do not fit, it tries again with less capacity.
		found = now.keeping(tuned.Plan, start, stays)
		overfull := now.overfull(found.Shares)
		if len(overfull) == 0 {
			break
		}
		planned, free := now.freeUnder(tuned.Shares, nil), now.freeUnder(found.Shares, nil)
		for _, device := range overfull {
			d := &fleet.Devices[now.index[device]]
			*d = resized(*d, min(0, free[device].Cores-planned[device].Cores))
			d.Memory += model.Bytes(min(0, free[device].MemoryMiB-planned[device].MemoryMiB) * float64(model.MiB))
		}
	}
	return found
}

// keeping returns a plan in which the bolts that stay have the shares, the routes and the keys of another, and so keep their state.
func (now situation) keeping(plan, other model.Plan, stays func(model.Operator) bool) model.Plan {
	plan = now.tabled(plan)
	for _, o := range filter(now.Job.Operators, func(o model.Operator) bool { return stays(o) && !o.IsSource() }) {
		plan.Shares = with(plan.Shares, o.Name, other.Shares[o.Name])
		plan.Keys = with(plan.Keys, o.Name, other.Keys[o.Name])
		plan.Routes = less(plan.Routes, o.Name)
		if route, routed := other.Routes[o.Name]; routed {
			plan.Routes = with(plan.Routes, o.Name, route)
		}
	}
	plan = now.tabled(plan)
	plan.Shares = now.Job.Totals(plan)
	return plan
}

// resized returns the device with its [planner.Capacity] changed by about that many cores, which may be below zero.
func resized(d model.Device, more float64) model.Device {
	const step = 0.002 // cores of the host
	capacity := func() float64 {
		cores, _ := planner.Capacity(d)
		return cores
	}
	want := max(0, capacity()+more)
	for capacity() < want {
		d.CPU += step / speed(d)
	}
	for more < 0 && capacity() > want {
		d.CPU -= step / speed(d)
	}
	return d
}

// requiredChecks returns the checks of a job that fixes their share, and else none.
func (now situation) requiredChecks() model.Shares {
	checked := model.Shares{}
	if q := now.Job.Quality; q.Share != nil && len(q.Checks) > 0 {
		for _, o := range now.Job.Operators {
			checked[o.Name] = map[string]float64{}
			for device := range o.At {
				checked[o.Name][device] = *q.Share
			}
		}
	}
	return checked
}

// overfull returns the devices that have a share of a movable operator, and too little CPU or memory.
func (now situation) overfull(shares model.Shares) (devices []string) {
	free := now.freeUnder(shares, now.requiredChecks())
	for _, o := range filter(now.Job.Operators, now.movable) {
		devices = union(devices, holders(shares[o.Name]))
	}
	return filter(devices, func(d string) bool { return min(free[d].Cores, free[d].MemoryMiB) < -epsilon })
}

// complete makes what a search has found into the plan that follows another: with the same instances, ackers and spouts,
// with whole keys, and with no more checks than fit. It reports whether the plan fits, and splits no key.
func (now situation) complete(from, found model.Plan, sc scope) (model.Plan, bool) {
	if found.Shares == nil {
		return model.Plan{}, false
	}
	plan := now.tabled(from)
	plan.Checked = cloneShares(from.Checked)
	for _, o := range filter(now.Job.Operators, func(o model.Operator) bool { return !o.IsSource() }) {
		plan = now.placing(plan, o, found, sc)
	}
	// The shares count on every sensor, so that those which are down can come back.
	declared := Setting{Fleet: now.Fleet, Job: now.asDeclared}
	plan = declared.totalled(plan)
	for _, o := range now.Job.Operators {
		plan = withIdle(plan, o.Name, without(sc.hosts[o.Name], holders(plan.Shares[o.Name])))
	}
	flowing := now.flowing(plan).Shares
	free := now.freeUnder(flowing, nil)
	for _, o := range now.Job.Operators {
		for _, device := range holders(o.At) {
			if fraction, chosen := found.Checked[o.Name][device]; chosen && now.Job.Quality.Share == nil && !now.down[device] {
				fraction = min(fraction, free.fits(device, model.Resources{Cores: o.At[device] * now.checkCores(o)}))
				free.take(device, fraction*o.At[device], model.Resources{Cores: now.checkCores(o)})
				if plan.Checked[o.Name] == nil {
					plan.Checked[o.Name] = map[string]float64{}
				}
				plan.Checked[o.Name][device] = fraction
			}
		}
	}
	_, splits := declared.splitKeys(now.rank(plan).withRows(plan), func(o model.Operator) []string { return sc.hosts[o.Name] })
	return plan, len(now.overfull(flowing)) == 0 && !splits
}

// placing returns a plan with one bolt placed as was found. Senders that send nothing there, as they are down, keep their rows.
func (now situation) placing(plan model.Plan, o model.Operator, found model.Plan, sc scope) model.Plan {
	shares := found.Shares[o.Name]
	_, routed := found.Routes[o.Name]
	switch before := plan.Keys[o.Name]; {
	case len(before) > 0 && routed && maps.Equal(before, found.Keys[o.Name]) && !now.strands(plan, o):
	case len(before) > 0:
		keys, dealt := dealKeys(before, sc.keys[o.Name], shares)
		plan.Keys = with(plan.Keys, o.Name, keys)
		shares, routed = dealt, false
	case len(found.Keys[o.Name]) > 0:
		plan.Keys = with(plan.Keys, o.Name, found.Keys[o.Name])
	}
	if devices := holders(shares); len(devices) == 1 {
		shares = map[string]float64{devices[0]: 1} // The sum may be 0.9999999999999999.
	}
	plan.Shares = with(plan.Shares, o.Name, shares)
	if !routed {
		plan.Routes = less(plan.Routes, o.Name)
		return plan
	}
	rows := map[string]map[string]float64{}
	for _, input := range o.Inputs {
		for _, sender := range sc.hosts[input] {
			rows[sender] = plan.RouteFrom(o, sender)
		}
	}
	for _, sender := range senders(found, o) {
		rows[sender] = found.RouteFrom(o, sender)
	}
	plan.Routes = with(plan.Routes, o.Name, model.Route{From: rows})
	return plan
}

// dealKeys gives out keys as near to the wanted shares as they go, and returns the shares that result.
// A key stays on its device while that has a share for it.
func dealKeys(before map[string]string, weights, wanted map[string]float64) (keys map[string]string, shares map[string]float64) {
	keys, shares = map[string]string{}, map[string]float64{}
	heaviest := sortedBy(slices.Sorted(maps.Keys(before)), func(key string) float64 { return -weights[key] })
	give := func(key, device string) {
		keys[key] = device
		shares[device] = min(1, shares[device]+weights[key])
	}
	for _, key := range heaviest {
		if device := before[key]; shares[device]+weights[key]/2 < wanted[device] {
			give(key, device)
		}
	}
	for _, key := range heaviest {
		if keys[key] == "" {
			give(key, sortedBy(holders(wanted), func(d string) float64 { return shares[d] - wanted[d] })[0])
		}
	}
	return keys, shares
}
