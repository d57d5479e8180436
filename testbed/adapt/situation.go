package adapt

import (
	"maps"
	"math"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

const (
	epsilon  = 1e-7  // a share, or an amount of cores or MiB, that is within the planner's rounding
	leastCap = 0.051 // cores of the host; the predictor takes no device below 0.05
	idleRate = 1e-4  // the share of its rate that stands for a source that sends nothing, which the planner would refuse

	// A move must gain this much of the cost, and this many ms. Less may be the predictor's error.
	leastGain, leastGainMs = 0.15, 2
)

// A situation is a Setting under some conditions. Its devices have the CPU that other work
// leaves them, and its sources only the sensors that are up. Devices that are down keep their place.
type situation struct {
	Setting
	down  map[string]bool
	sends bool // whether any sensor does
	needs map[string]planner.Need
	index map[string]int // of each device
}

func (s Setting) under(c model.Conditions) situation {
	now := situation{Setting: s, down: c.Down, index: map[string]int{}}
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

// atSensors returns the shares with each source where its readings arise now.
func (now situation) atSensors(shares model.Shares) model.Shares {
	shares = maps.Clone(shares)
	for _, o := range filter(now.Job.Operators, model.Operator.IsSource) {
		shares[o.Name] = o.At
	}
	return shares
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

// reaches reports whether an instance on the device could talk with the operator's receiver, with the
// ackers and with every instance of its neighbours. Storm connects idle instances too.
func (now situation) reaches(plan model.Plan, o model.Operator, device string) bool {
	plan.Failover = &model.Failover{} // The ackers are placed as they will be once the plan has one.
	peers := slices.Collect(maps.Keys(now.Job.AckersUnder(plan)))
	if o.Deliver != "" {
		peers = append(peers, o.Deliver)
	}
	for _, n := range slices.Concat(now.neighbours(o)) {
		peers = append(peers, hosts(plan, n.Name)...)
	}
	return !slices.ContainsFunc(peers, func(peer string) bool { return !now.Fleet.Talks(now.index[device], now.index[peer]) })
}

// hop returns the ms that a tuple takes from one device to another.
func (now situation) hop(from, to string) float64 {
	if from == to {
		return 0
	}
	return model.HopMillis + model.Millis(now.Fleet.Links[now.index[from]][now.index[to]].Delay)
}

// detours estimates, for each device, the ms that a tuple spends on its way to an instance of the operator
// there, in it, and on its way on. Neighbours that share the operator's only device are taken to move with it.
func (now situation) detours(shares model.Shares, o model.Operator) map[string]float64 {
	home := holders(shares[o.Name])
	group := []model.Operator{o}      // the operators that move together
	var from, to []map[string]float64 // the shares of those that send to the group, and of those that it sends to
	for k := 0; k < len(group); k++ {
		inputs, readers := now.neighbours(group[k])
		for i, n := range slices.Concat(inputs, readers) {
			switch {
			case slices.ContainsFunc(group, func(g model.Operator) bool { return g.Name == n.Name }):
			case len(home) == 1 && now.movable(n) && slices.Equal(holders(shares[n.Name]), home):
				group = append(group, n)
			case i < len(inputs):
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
	addMean := func(splits []map[string]float64, hop func(other, device string) float64) {
		for _, split := range splits {
			for _, other := range holders(split) {
				for device := range ms {
					ms[device] += split[other] * hop(other, device) / float64(len(splits))
				}
			}
		}
	}
	addMean(from, now.hop)
	addMean(to, func(other, device string) float64 { return now.hop(device, other) })
	return ms
}

// A forecast is what is predicted of a plan.
type forecast struct {
	cost   float64       // what tuned minimises, in ms; infinite if the plan does not keep up or cannot run
	load   float64       // of whatever is fullest, 1 being all; infinite if the plan cannot run
	median time.Duration // zero if the cost is infinite
}

var cannotRun = forecast{cost: math.Inf(1), load: math.Inf(1)}

func (f forecast) keepsUp() bool { return !math.IsInf(f.cost, 1) }
func (f forecast) runs() bool    { return !math.IsInf(f.load, 1) }

func (f forecast) beats(other forecast) bool {
	return f.cost < other.cost || f.cost == other.cost && f.load < other.load
}

// outweighs reports whether f is enough better to be worth a move.
func (f forecast) outweighs(other forecast) bool {
	if !other.keepsUp() {
		return f.keepsUp() || f.load < (1-leastGain)*other.load
	}
	return other.cost-f.cost > max(leastGain*other.cost, leastGainMs)
}

// forecast predicts a plan. If running is not nil, it gives the instances by operator and device, which no move changes.
func (now situation) forecast(plan model.Plan, running map[string]map[string]int) forecast {
	job := editable(now.Job)
	plan.Shares = now.atSensors(plan.Shares)
	var checked, trust float64
	for i, o := range job.Operators {
		switch {
		case o.IsSource():
			trust += o.Weight()
			for _, device := range holders(o.At) {
				checked += o.Weight() * o.At[device] * plan.Checked[o.Name][device]
			}
		case now.movable(o) && now.anyDown(plan.Shares[o.Name]):
			return cannotRun
		case o.Imported && running != nil:
			job.Operators[i].Parallelism = 0
			for _, device := range holders(plan.Shares[o.Name]) {
				job.Operators[i].Parallelism += max(1, running[o.Name][device])
			}
		}
	}
	p, err := planner.Predict(now.Fleet, job, plan, planner.PredictOptions{})
	if err != nil {
		return cannotRun
	}
	latency := p.Mean
	if q := now.Tune.Target(); q > 0 {
		latency = p.Percentile(q)
	}
	if math.IsNaN(latency) || math.IsInf(latency, 1) {
		return forecast{cost: math.Inf(1), load: p.Load}
	}
	if trust > 0 {
		latency = model.Objective(latency, job.Quality.Beta, checked/trust)
	}
	return forecast{cost: latency, load: p.Load, median: time.Duration(p.P50 * float64(time.Millisecond))}
}
