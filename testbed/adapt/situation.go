package adapt

import (
	"maps"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

const (
	epsilon  = 1e-7  // a share, or an amount of cores or MiB, that is within the planner's rounding
	leastCap = 0.051 // cores of the host; the predictor takes no device below 0.05
	idleRate = 1e-4  // the share of its rate that stands for a source that sends nothing, which the planner would refuse
)

// A situation is a Setting under some conditions. Its devices have the CPU that other work
// leaves them, and its sources only the sensors that are up. Devices that are down keep their place.
type situation struct {
	Setting
	asDeclared model.Job
	down       map[string]bool
	sends      bool // whether any sensor does
	needs      map[string]planner.Need
	rates      map[string]float64 // tuples a second into each operator
	index      map[string]int     // of each device
}

func (s Setting) under(c model.Conditions) situation {
	now := situation{Setting: s, asDeclared: s.Job, down: c.Down, index: map[string]int{}}
	now.Fleet, now.Job = c.Fleet, editable(c.Job)
	now.Fleet.Devices = slices.Clone(c.Fleet.Devices)
	for u, d := range now.Fleet.Devices {
		now.index[d.Name] = u
		now.Fleet.Devices[u].CPU = max(d.CPU-c.Loads[d.Name], leastCap/speed(d))
	}
	hasRates := slices.ContainsFunc(c.Job.Operators, func(o model.Operator) bool { return o.Rate > 0 }) // An imported job may have none.
	for i := range now.Job.Operators {
		o := &now.Job.Operators[i]
		if !o.IsSource() {
			continue
		}
		live := slices.DeleteFunc(holders(o.At), now.isDown)
		up := 0.0 // the share of the readings that arise there
		for _, device := range live {
			up += o.At[device]
		}
		now.sends = now.sends || up > 0 && (o.Rate > 0 || o.Own && !hasRates)
		switch {
		case o.Rate == 0 && !o.Own:
			o.Rate = idleRate
		case up == 0:
			o.Rate *= idleRate
		case now.anyDown(o.At):
			at := map[string]float64{}
			for _, device := range live {
				at[device] = o.At[device] / up
			}
			o.At = at
			o.Rate *= up
		}
	}
	now.needs = planner.Needs(now.Job)
	now.rates = now.Job.InputRates()
	return now
}

// editable returns a copy of the job whose operators may be changed.
func editable(job model.Job) model.Job {
	job.Operators = slices.Clone(job.Operators)
	return job
}

func (now situation) isDown(device string) bool { return now.down[device] }

func (now situation) anyDown(shares map[string]float64) bool {
	return slices.ContainsFunc(holders(shares), now.isDown)
}

// ended reports whether no plan can give results: no sensor sends, or all receivers are down.
func (now situation) ended() bool {
	delivers := func(o model.Operator) bool { return now.Job.IsSink(o.Name) && !now.down[o.Deliver] }
	return !now.sends || !slices.ContainsFunc(now.Job.Operators, delivers)
}

// flowing returns a plan as it works now. Sensors that are down send nothing, so the shares that only they fed are gone.
func (now situation) flowing(plan model.Plan) model.Plan {
	if len(now.down) == 0 {
		return plan
	}
	plan = now.tabled(plan)
	plan.Shares = maps.Clone(plan.Shares)
	for i, o := range now.Job.Operators {
		if o.IsSource() && now.asDeclared.Operators[i].PinnedBy(plan.Shares[o.Name]) {
			plan.Shares[o.Name] = o.At
		}
	}
	if up := slices.DeleteFunc(slices.Clone(plan.Ackers), now.isDown); len(up) > 0 {
		plan.Ackers = up
	}
	return now.totalled(plan)
}

// strands reports whether a device that is up sends tuples of a bolt to one that is down.
func (now situation) strands(plan model.Plan, o model.Operator) bool {
	return slices.ContainsFunc(senders(plan, o), func(sender string) bool {
		return !now.down[sender] && now.anyDown(plan.RouteFrom(o, sender))
	})
}

func (now situation) talks(a, b string) bool { return now.Fleet.Talks(now.index[a], now.index[b]) }

func (now situation) talksToAll(device string, peers []string) bool {
	return !slices.ContainsFunc(peers, func(peer string) bool { return !now.talks(device, peer) })
}

func (now situation) sameSite(a, b string) bool {
	return now.Fleet.SameSite(now.index[a], now.index[b])
}

// usable returns those of the devices that are up and may run the operator.
func (now situation) usable(o model.Operator, devices []string) []string {
	return filter(devices, func(d string) bool { return !now.down[d] && o.Allows(d) })
}

// restricted returns the job with each operator but the sources held to some devices. It reports false if one has none.
func (now situation) restricted(devices func(model.Operator) []string) (model.Job, bool) {
	job := editable(now.Job)
	for i, o := range job.Operators {
		if !o.IsSource() {
			job.Operators[i].Allowed = devices(o)
		}
	}
	return job, !slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return !o.IsSource() && len(o.Allowed) == 0 })
}
