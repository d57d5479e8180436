package adapt

import (
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
)

const (
	// enoughTakers is how many times over a device's takers have room for its work, if so many are at hand.
	// Fewer would not outlast a second loss, and each further one needs links.
	enoughTakers = 3
	// busiestThread is the most of its time for which an instance is to be busy after it has taken over.
	busiestThread = 0.8
)

// A ranking says which devices could take over each share of a plan, whatever idle instances it is given. It is for one goroutine.
type ranking struct {
	situation
	given  model.Plan // with a row for each of its senders
	busy   wiring     // of the plan without idle instances
	free   freeCapacity
	counts map[string]map[string]int // of each operator's instances, on the devices with a share
	sent   model.Shares              // of each routed bolt's tuples, by each sender
	// perDevice says that each device has takers of its own. The first format of plans has one list for an operator.
	perDevice  bool
	anyBlocked bool
	// inTurn has the movable operators. Those with the least choice go first, while there is capacity
	// for them: those that cannot be split, and then by their candidates.
	inTurn []model.Operator

	// These are filled as they are needed.
	choices  map[place]choice
	nearest  map[place]string
	trackers map[place][]string
}

// A choice has the devices that may run a share of an operator.
type choice struct {
	best   []string  // the best first, and those that are down last
	detour []float64 // ms, in the order of the fleet
}

func (now situation) rank(plan model.Plan) ranking {
	r := ranking{
		situation: now, given: now.tabled(plan), free: now.freeUnder(now.flowing(plan).Shares, plan.Checked), sent: model.Shares{},
		perDevice: plan.Format() > 1, choices: map[place]choice{}, nearest: map[place]string{}, trackers: map[place][]string{},
	}
	r.anyBlocked = slices.ContainsFunc(now.Fleet.Links, func(row []model.Link) bool {
		return slices.ContainsFunc(row, func(l model.Link) bool { return l.Blocked })
	})
	r.counts = map[string]map[string]int{}
	for _, o := range now.Job.Operators {
		r.counts[o.Name] = plan.InstancesOf(o)
	}
	plan.Standby = nil
	r.busy = now.connect(plan)
	for _, o := range now.routedBolts(plan) {
		r.sent[o.Name] = now.Job.Senders(o, plan.Shares, now.rates)
	}
	candidates := func(o model.Operator) float64 { return float64(len(r.choice(o, anyDevice).best)) }
	byChoice := sortedBy(filter(now.Job.Operators, now.movable), candidates)
	for _, whole := range []bool{true, false} {
		r.inTurn = append(r.inTurn, filter(byChoice, func(o model.Operator) bool { return o.Single == whole })...)
	}
	return r
}

// choice returns the devices for an operator's share on a lost device. Those of its own site come first.
func (r ranking) choice(o model.Operator, lost string) choice {
	if !r.perDevice {
		lost = anyDevice
	}
	c, known := r.choices[place{o.Name, lost}]
	if known {
		return c
	}
	if lost == anyDevice {
		c.detour = r.detours(r.given.Shares, o)
		allowed := filter(r.Fleet.Names(), func(d string) bool { return o.Allows(d) && (r.perDevice || r.reaches(r.busy, o, lost, d)) })
		c.best = r.byDetour(allowed, c.detour, r.isDown)
	} else {
		c.detour = r.detours(r.through(r.given, o, lost), o)
		others := r.byDetour(without(r.choice(o, anyDevice).best, []string{lost}), c.detour, r.isDown)
		near := filter(others, func(d string) bool { return r.sameSite(d, lost) && !r.down[d] })
		c.best = slices.Concat(near, without(others, near))
	}
	r.choices[place{o.Name, lost}] = c
	return c
}

// byDetour returns the devices in the order of their detours, but for those that are a last resort.
func (now situation) byDetour(devices []string, detours []float64, lastResort func(string) bool) []string {
	return sortedBy(devices, func(d string) float64 {
		if lastResort(d) {
			return math.Inf(1)
		}
		return detours[now.index[d]]
	})
}

// takers returns the devices with an instance that may take an operator's share from a lost device, the best first.
func (r ranking) takers(w wiring, o model.Operator, lost string) []string {
	if !r.perDevice {
		return filter(r.choice(o, lost).best, func(d string) bool { return isHost(w.Plan, o.Name, d) })
	}
	work := freeCapacity{} // is below zero by all that the lost device may hand over
	for _, other := range r.inTurn {
		work.take(lost, w.Shares[other.Name][lost], r.need(other.Name))
	}
	takers, room := []string{}, 0.0
	for _, device := range r.choice(o, lost).best {
		if room >= enoughTakers || !w.shared[place{o.Name, lost}] {
			break
		}
		if isHost(w.Plan, o.Name, device) && r.reaches(w, o, lost, device) && r.carries(o, lost, device) {
			takers = append(takers, device)
			room += r.free.fits(device, model.Resources{Cores: -work[lost].Cores, MemoryMiB: -work[lost].MemoryMiB})
		}
	}
	return takers
}

// taken returns the most of an operator that a device gets from a lost one.
func (r ranking) taken(o model.Operator, lost, device string) float64 {
	return min(r.given.Shares[o.Name][lost], r.free.fits(device, r.need(o.Name)))
}

// threads returns how many instances a share of an operator keeps busy on a device.
func (r ranking) threads(o model.Operator, device string, share float64) float64 {
	return share * r.rates[o.Name] * r.inInstance(o, r.index[device]) / 1000
}

// carries reports whether a device that has a share of an operator can take a lost one's too. The table knows only its
// room, but it has only so many instances, and its rows lead the tuples on to bolts that need room and instances too.
// An idle instance gets a count and rows to suit.
func (r ranking) carries(o model.Operator, lost, device string) bool {
	plan, share := r.given, r.taken(o, lost, device)
	if plan.Shares[o.Name][device] == 0 {
		return true
	}
	more := model.Shares{o.Name: {device: share, lost: -share}}
	for _, reader := range r.routedBolts(plan) {
		for _, input := range filter(reader.Inputs, func(input string) bool { return more[input] != nil && r.rates[reader.Name] > 0 }) {
			part := r.rates[input] * r.Job.Operators[r.Job.Index(input)].Selectivity * reader.Taken(input) / r.rates[reader.Name]
			for _, sender := range slices.Sorted(maps.Keys(more[input])) {
				for receiver, sent := range plan.RouteFrom(reader, sender) {
					more[reader.Name] = with(more[reader.Name], receiver, more[reader.Name][receiver]+part*more[input][sender]*sent)
				}
			}
		}
	}
	free := freeCapacity{}
	for _, bolt := range r.Job.Operators {
		for _, d := range filter(holders(more[bolt.Name]), func(d string) bool { return d != lost && more[bolt.Name][d] > epsilon }) {
			if _, met := free[d]; !met {
				free[d] = r.free[d]
			}
			fits := free.fits(d, r.need(bolt.Name)) >= more[bolt.Name][d]-epsilon
			if !fits || r.threads(bolt, d, plan.Shares[bolt.Name][d]+more[bolt.Name][d]) > busiestThread*float64(r.counts[bolt.Name][d]) {
				return false
			}
			free.take(d, more[bolt.Name][d], r.need(bolt.Name))
		}
	}
	return true
}

// withCounts returns a plan in which a standby has as many instances as the largest share that it may take keeps busy.
// That is only for an operator whose instances the plan counts. Any other has one thread on a device, or as many as the job says.
func (r ranking) withCounts(plan model.Plan) model.Plan {
	w := r.wire(plan)
	for _, o := range filter(r.inTurn, func(o model.Operator) bool { return plan.Instances[o.Name] != nil && !o.Single }) {
		counts := maps.Clone(plan.Instances[o.Name])
		for _, lost := range holders(plan.Shares[o.Name]) {
			for _, device := range filter(r.takers(w, o, lost), func(d string) bool { return plan.Shares[o.Name][d] == 0 }) {
				if n := int(math.Ceil(r.threads(o, device, r.taken(o, lost, device)) / busiestThread)); n > max(1, counts[device]) {
					counts[device] = n
				}
			}
		}
		plan.Instances = with(plan.Instances, o.Name, counts)
	}
	return plan
}

// withTable returns a plan with rows for its idle instances, and with the Failover for all that it has.
func (r ranking) withTable(plan model.Plan) model.Plan {
	w := r.wire(plan)
	plan = w.Plan
	plan.Failover = r.table(plan.Workers(), r.free)
	for _, o := range r.inTurn {
		if !r.perDevice {
			plan.Failover.Operators = append(plan.Failover.Operators, r.movableTo(o, r.takers(w, o, anyDevice)))
			continue
		}
		takersOf, takes := map[string][]string{}, map[string]bool{}
		for _, lost := range holders(plan.Shares[o.Name]) {
			takersOf[lost] = r.takers(w, o, lost)
			for _, taker := range takersOf[lost] {
				takes[taker] = true
			}
		}
		movable := r.movableTo(o, filter(r.choice(o, anyDevice).best, func(d string) bool { return takes[d] }))
		movable.TakersOf = takersOf
		plan.Failover.Operators = append(plan.Failover.Operators, movable)
	}
	return plan
}

func (now situation) movableTo(o model.Operator, takers []string) model.Movable {
	return model.Movable{Name: o.Name, Need: now.need(o.Name), Takers: takers, Whole: o.Single}
}

// table returns the free capacity of some devices, and the pairs of them that are apart. It has no operators yet.
func (now situation) table(devices []string, free freeCapacity) *model.Failover {
	f := &model.Failover{Operators: []model.Movable{}, Room: map[string]model.Resources{}}
	var positions []int
	for _, a := range devices {
		f.Room[a] = model.Resources{Cores: max(0, free[a].Cores), MemoryMiB: max(0, free[a].MemoryMiB)}
		u := now.index[a]
		for k, v := range positions {
			if !now.Fleet.Talks(u, v) {
				f.Apart = append(f.Apart, [2]string{devices[k], a})
			}
		}
		positions = append(positions, u)
	}
	return f
}
