package adapt

import (
	"context"
	"maps"
	"slices"

	"fogstorm/planner/model"
)

// Standby workers are chosen by planning for some mishaps of the busiest links and devices.
const (
	whatIfEffort   = 0.1 // of tuned's
	whatIfLinks    = 5
	whatIfDevices  = 3
	whatIfSlowdown = 10 // the factor by which a link's delay grows
)

// WithStandby returns the plan that a [Controller] starts from. It has up to two standby workers, if
// they would help when a link slows or a device weakens or goes. Each worker has an instance of
// every movable operator that it may run, and the plan has a Failover.
func (s Setting) WithStandby(ctx context.Context, plan model.Plan) (model.Plan, error) {
	if err := s.check(plan); err != nil {
		return plan, err
	}
	// A later plan may send any tuple to any instance.
	anywhere := func(plan model.Plan, o model.Operator) []string { return hosts(plan, o.Name) }
	plan, _, err := s.withWholeKeys(plan, anywhere, func(plan model.Plan) (model.Plan, error) {
		r := s.declared().rank(plan)
		spares := r.spares(plan, busy(plan))
		chosen := s.within(union(plan.Workers(), spares)).helpful(ctx, plan, spares)
		plan, err := r.withStandbys(ctx, r.fill(plan, union(plan.Workers(), chosen)))
		return r.withTable(r.withCounts(r.fill(plan, plan.Workers()))), err // Failover may have added a worker.
	})
	return plan, err
}

// fill gives each movable operator an instance on every device of the pool that could take over any of it.
func (r ranking) fill(plan model.Plan, pool []string) model.Plan {
	for _, o := range filter(r.Job.Operators, r.movable) {
		w, from := r.wire(plan), holders(plan.Shares[o.Name])
		added := filter(without(pool, hosts(plan, o.Name)), func(device string) bool {
			return o.Allows(device) && slices.ContainsFunc(from, func(lost string) bool { return r.reaches(w, o, lost, device) })
		})
		plan = withIdle(plan, o.Name, union(plan.Standby[o.Name], added))
	}
	return plan
}

// A whatIf is a mishap that is supposed, and how much it counts.
type whatIf struct {
	change model.Event
	weight float64
}

// whatIfs returns the mishaps. The busiest link counts 1, the loss of the busiest device 1/2, and the halving of its CPU 1/4.
func (s Setting) whatIfs(plan model.Plan) (all []whatIf) {
	rates := s.Job.InputRates()
	traffic := map[[2]string]float64{} // tuples a second between two devices
	handled := map[string]float64{}    // tuples a second that movable operators get on a device
	send := func(rate float64, from string, to map[string]float64) {
		for _, device := range without(holders(to), []string{from}) {
			traffic[[2]string{min(from, device), max(from, device)}] += rate * to[device]
		}
	}
	for _, o := range s.Job.Operators {
		_, readers := s.neighbours(o)
		for _, device := range holders(plan.Shares[o.Name]) {
			in := rates[o.Name] * plan.Shares[o.Name][device]
			for _, reader := range readers {
				send(in*s.Job.Emits(o)*reader.Taken(o.Name), device, plan.RouteFrom(reader, device))
			}
			if o.Deliver != "" {
				send(in*s.Job.Emits(o), device, map[string]float64{o.Deliver: 1})
			}
			for _, service := range filter(s.Fleet.Services, func(service model.Service) bool { return o.Uses[service.Name] > 0 }) {
				send(in*o.Uses[service.Name], device, map[string]float64{service.At: 1})
			}
			if s.movable(o) {
				handled[device] += in
			}
		}
	}
	pairs := slices.SortedFunc(maps.Keys(traffic), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	pairs = sortedBy(pairs, func(pair [2]string) float64 { return -traffic[pair] })
	for _, pair := range first(pairs, whatIfLinks) {
		var slower model.Event
		for k, from := range pair {
			link := s.Fleet.Links[s.Fleet.Index(from)][s.Fleet.Index(pair[1-k])]
			link.Delay *= whatIfSlowdown
			link.Trace = nil
			slower.Links = append(slower.Links, model.LinkChange{From: from, To: pair[1-k], Link: link})
		}
		all = append(all, whatIf{slower, traffic[pair] / max(traffic[pairs[0]], epsilon)})
	}
	devices := sortedBy(holders(handled), func(d string) float64 { return -handled[d] })
	for _, device := range first(devices, whatIfDevices) {
		weight := handled[device] / handled[devices[0]]
		halved := map[string]float64{device: s.Fleet.Devices[s.Fleet.Index(device)].CPU / 2}
		all = append(all, whatIf{model.Event{Stop: []string{device}}, weight / 2}, whatIf{model.Event{CPU: halved}, weight / 4})
	}
	return all
}

// A remedy is some standby workers, and the share of a what-if's cost that they save, times its weight.
type remedy struct {
	workers []string
	gain    float64
}

// helpful returns the spares that save most over all what-ifs; none if none would be worth a move.
func (s Setting) helpful(ctx context.Context, plan model.Plan, spares []string) (best []string) {
	size := standbyWorkersLeft(plan)
	if size <= 0 || len(spares) == 0 {
		return nil
	}
	var remedies [][]remedy
	for _, w := range s.whatIfs(plan) {
		remedies = append(remedies, s.remedies(ctx, plan, spares, w))
	}
	most := 0.0
	for _, set := range subsets(spares, size) {
		sum := 0.0
		for _, ofOne := range remedies {
			gain := 0.0
			for _, r := range ofOne {
				if len(without(r.workers, set)) == 0 {
					gain = max(gain, r.gain)
				}
			}
			sum += gain
		}
		if sum > most {
			best = set
			most = sum
		}
	}
	return best
}

// remedies plans for a what-if with all spares, and then tries those that it used most, alone and together.
func (s Setting) remedies(ctx context.Context, plan model.Plan, spares []string, w whatIf) (found []remedy) {
	now := s.after(w.change)
	if now.ended() {
		return nil
	}
	r := s.declared().rank(plan)
	planWith := func(extra []string) option {
		filled := r.withCounts(r.fill(plan, union(plan.Workers(), extra)))
		return now.replan(ctx, filled, s.scopeOf(filled, whatIfEffort))
	}
	ideal := planWith(spares)
	used := without(busy(ideal.Plan), plan.Workers())
	if len(used) == 0 {
		return nil
	}
	plain := planWith(nil)
	if !ideal.outweighs(plain.forecast) {
		return nil
	}
	held := func(device string) (sum float64) {
		for _, o := range s.Job.Operators {
			sum += ideal.Shares[o.Name][device]
		}
		return sum
	}
	mostUsed := first(sortedBy(used, func(d string) float64 { return -held(d) }), mostStandbyWorkers)
	for _, set := range subsets(mostUsed, mostStandbyWorkers) {
		o := ideal
		if len(set) < len(used) {
			o = planWith(set)
		}
		if o.keepsUp() && o.outweighs(plain.forecast) {
			found = append(found, remedy{set, w.weight * (1 - o.cost/plain.cost)})
		}
	}
	return found
}
