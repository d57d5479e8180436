// Package adapt decides where a job's shares go when devices and links change: which idle
// instances a plan carries, who takes over from a silent device, and when to plan again.
// It only computes. It has no clock, and never sees a scenario's events.
package adapt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// A Setting is a fleet and a job as they are declared.
type Setting struct {
	Fleet model.Fleet
	Job   model.Job
	Tune  planner.TuneOptions

	Fixed    map[string]bool // operators that must stay, as the sources do
	Stateful map[string]bool // operators that lose state when they move
}

// Fresh returns the predicted median of a plan that is tuned for the conditions, on any
// devices that are up. It reports false if no such plan fits, keeps up and gives results.
func (s Setting) Fresh(ctx context.Context, c model.Conditions) (time.Duration, bool) {
	now := s.under(c)
	job, possible := now.restricted(func(o model.Operator) []string { return now.usable(o, now.Fleet.Names()) })
	if !possible || now.ended() {
		return 0, false
	}
	tuned, err := planner.Tune(ctx, now.Fleet, job, s.Tune)
	if err != nil {
		return 0, false
	}
	f := now.forecast(tuned.Plan, nil)
	return f.median, f.keepsUp()
}

func (s Setting) movable(o model.Operator) bool { return !o.IsSource() && !s.Fixed[o.Name] }

// after returns the situation once an event has changed what is declared.
func (s Setting) after(e model.Event) situation {
	return s.under(model.Conditions{Fleet: s.Fleet, Job: s.Job}.After(e))
}

func (s Setting) declared() situation { return s.under(model.Conditions{Fleet: s.Fleet, Job: s.Job}) }

// check refuses a plan that is not one of this job on this fleet.
func (s Setting) check(plan model.Plan) error {
	for _, o := range s.Job.Operators {
		if len(holders(plan.Shares[o.Name])) == 0 {
			return fmt.Errorf("the plan has no shares for operator %q", o.Name)
		}
	}
	if unknown := without(plan.Workers(), s.Fleet.Names()); len(unknown) > 0 {
		return fmt.Errorf("the plan names unknown device %q", unknown[0])
	}
	return nil
}

// within returns the setting with only the named devices, and those of its sensors and receivers.
func (s Setting) within(devices []string) Setting {
	others := map[string]bool{}
	for _, d := range without(s.Fleet.Names(), devices) {
		others[d] = !s.isEndpoint(d)
	}
	s.Fleet.Services = nil // They play no part in a plan, and their devices may be left out.
	s.Fleet = s.Fleet.Without(others)
	return s
}

// isEndpoint reports whether a device has sensors, or receives results.
func (s Setting) isEndpoint(device string) bool {
	return slices.ContainsFunc(s.Job.Operators, func(o model.Operator) bool { return o.At[device] > 0 || o.Deliver == device })
}

// neighbours returns an operator's inputs, and the operators that read it.
func (s Setting) neighbours(o model.Operator) (inputs, readers []model.Operator) {
	return filter(s.Job.Operators, func(other model.Operator) bool { return slices.Contains(o.Inputs, other.Name) }),
		filter(s.Job.Operators, func(other model.Operator) bool { return slices.Contains(other.Inputs, o.Name) })
}

// speed returns the host's cores for each of a device's own.
func speed(d model.Device) float64 { return cmp.Or(d.Speed, 1) }

// holders returns the devices that have a share, sorted.
func holders(shares map[string]float64) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(shares)), func(device string) bool { return shares[device] <= 0 })
}

// hosts returns the devices with an instance of the operator, idle or not.
func hosts(plan model.Plan, operator string) []string {
	return union(holders(plan.Shares[operator]), plan.Standby[operator])
}

// busy returns the devices that have a share of anything.
func busy(plan model.Plan) []string { return model.Plan{Shares: plan.Shares}.Workers() }

// withIdle returns a plan in which the operator's idle instances are on just those devices.
func withIdle(plan model.Plan, operator string, devices []string) model.Plan {
	standby := map[string][]string{}
	maps.Copy(standby, plan.Standby)
	standby[operator] = devices
	if len(devices) == 0 {
		delete(standby, operator)
	}
	plan.Standby = standby
	return plan
}

// union returns the sorted names of all lists, each once.
func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func without(devices, others []string) []string {
	return filter(devices, func(d string) bool { return !slices.Contains(others, d) })
}

// sortedBy returns a copy of the list, with the lowest figure first. Equal ones keep their order.
func sortedBy[T any](list []T, figure func(T) float64) []T {
	list = slices.Clone(list)
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(figure(a), figure(b)) })
	return list
}

// first returns at most n items of a list.
func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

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
