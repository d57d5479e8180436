package adapt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fogstorm/planner/model"
)

const (
	mostStandbyWorkers = 2
	mostSpares         = 10 // devices that are tried as standby workers
)

// WithFailover returns the plan with a Failover, and with as few more idle instances as let it
// survive the loss of any one device. It keeps those that the plan has, and adds no standby worker
// beyond the second. Each warning names a device whose loss it cannot make good.
func (s Setting) WithFailover(ctx context.Context, plan model.Plan) (model.Plan, []string, error) {
	if err := s.check(plan); err != nil {
		return plan, nil, err
	}
	r := s.declared().rank(plan)
	pool := plan.Workers()
	losses := filter(busy(plan), func(d string) bool { return !s.after(model.Event{Stop: []string{d}}).ended() })
	best := r.cover(plan, losses, pool)
	if len(best.uncovered) > 0 {
		for _, extra := range subsets(r.spares(plan), standbyWorkersLeft(plan)) {
			if ctx.Err() != nil {
				return plan, nil, ctx.Err()
			}
			if len(best.uncovered) == 0 && len(pool)+len(extra) > len(best.plan.Workers()) {
				break
			}
			if c := r.cover(plan, losses, union(pool, extra)); c.compare(best) < 0 {
				best = c
			}
		}
	}
	plan = r.prune(best.plan, plan.Standby, without(losses, best.uncovered))
	plan.Failover = r.failover(plan)
	return plan, s.warnings(plan), nil
}

// standbyWorkersLeft returns how many more workers without a share the plan may get.
func standbyWorkersLeft(plan model.Plan) int {
	return mostStandbyWorkers - len(without(plan.Workers(), busy(plan)))
}

// spares returns devices without a worker that are worth trying: in turn, each operator's nearest and those with most free cores.
func (r ranking) spares(plan model.Plan) (found []string) {
	var lists [][]string
	for _, o := range r.Job.Operators {
		nearest := filter(without(r.best[o.Name], plan.Workers()), func(d string) bool { return r.free.fits(d, r.need(o.Name)) > 0 })
		lists = append(lists, nearest, sortedBy(nearest, func(d string) float64 { return -r.free[d].Cores }))
	}
	for k := range r.Fleet.Devices {
		for _, list := range lists {
			if k < len(list) && !slices.Contains(found, list[k]) {
				found = append(found, list[k])
			}
		}
	}
	return first(found, mostSpares)
}

// subsets returns each device alone and then each pair, as far as size allows.
func subsets(devices []string, size int) (sets [][]string) {
	var pairs [][]string
	for i, a := range devices {
		sets = append(sets, []string{a})
		for _, b := range devices[:i] {
			pairs = append(pairs, []string{b, a})
		}
	}
	return slices.Concat([][][]string{sets, pairs}[:max(0, size)]...)
}

// A coverage is a plan with idle instances, and what they achieve.
type coverage struct {
	plan      model.Plan
	uncovered []string // devices whose loss strands a share
	detour    float64  // ms, summed over the losses and the shares after each
}

func (c coverage) compare(o coverage) int {
	return cmp.Or(len(c.uncovered)-len(o.uncovered), len(c.plan.Workers())-len(o.plan.Workers()), cmp.Compare(c.detour, o.detour))
}

func (r ranking) lose(plan model.Plan, device string) Handover {
	return HandOver(plan.Shares, r.failover(plan), map[string]bool{device: true})
}

// cover adds idle instances on the pool's devices, for one loss after another.
func (r ranking) cover(plan model.Plan, losses, pool []string) coverage {
	// It takes two passes, as an instance for one loss may use up capacity that was counted on for another.
	for _, device := range slices.Repeat(losses, 2) {
		plan = r.coverLoss(plan, device, pool)
	}
	c := coverage{plan: plan}
	for _, device := range losses {
		h := r.lose(plan, device)
		if len(h.stranded) > 0 {
			c.uncovered = append(c.uncovered, device)
		}
		for _, o := range r.Job.Operators {
			for _, target := range holders(h.Shares[o.Name]) {
				c.detour += h.Shares[o.Name][target] * r.detour[o.Name][target]
			}
		}
	}
	return c
}

// coverLoss adds idle instances until the loss of a device strands nothing. If that cannot be done, it adds none.
func (r ranking) coverLoss(plan model.Plan, lost string, pool []string) model.Plan {
	for more := plan; ; {
		h := r.lose(more, lost)
		if len(h.stranded) == 0 {
			return more
		}
		o := r.Job.Operators[r.Job.Index(h.stranded[0])]
		free := maps.Clone(r.free)
		maps.Copy(free, h.free)
		fits := func(device string) float64 { return free.fits(device, r.need(o.Name)) }
		targets := filter(without(r.best[o.Name], hosts(more, o.Name)), func(d string) bool {
			return slices.Contains(pool, d) && fits(d) >= epsilon && r.reaches(more, o, d)
		})
		whole := slices.IndexFunc(targets, func(d string) bool { return fits(d) >= h.Shares[o.Name][lost] })
		if len(targets) == 0 || whole < 0 && o.Single {
			return plan
		}
		more = withIdle(more, o.Name, union(more.Standby[o.Name], []string{targets[max(whole, 0)]}))
	}
}

// prune drops the idle instances that no covered loss needs, the worst first, but none of kept.
func (r ranking) prune(plan model.Plan, kept map[string][]string, covered []string) model.Plan {
	for _, o := range r.Job.Operators {
		for _, device := range slices.Backward(without(r.best[o.Name], kept[o.Name])) {
			fewer := withIdle(plan, o.Name, without(plan.Standby[o.Name], []string{device}))
			strands := func(lost string) bool { return len(r.lose(fewer, lost).stranded) > 0 }
			if slices.Contains(plan.Standby[o.Name], device) && !slices.ContainsFunc(covered, strands) {
				plan = fewer
			}
		}
	}
	return plan
}

// warnings names each device whose loss would lose tuples, but for those with sensors or receivers.
func (s Setting) warnings(plan model.Plan) (warnings []string) {
	for _, device := range slices.DeleteFunc(busy(plan), s.isEndpoint) {
		var stuck, causes []string
		for _, o := range s.Job.Operators {
			if !s.movable(o) && plan.Shares[o.Name][device] > 0 {
				stuck = append(stuck, o.Name)
			}
		}
		if len(stuck) > 0 {
			causes = append(causes, strings.Join(stuck, ", ")+" cannot move")
		}
		if h := HandOver(plan.Shares, plan.Failover, map[string]bool{device: true}); len(h.stranded) > 0 {
			causes = append(causes, "no allowed devices within reach, with two standby workers at most, have room for its share of "+
				strings.Join(h.stranded, ", "))
		}
		if len(causes) > 0 {
			warnings = append(warnings, fmt.Sprintf("if %s is lost, tuples are too: %s", device, strings.Join(causes, ", and ")))
		}
	}
	return warnings
}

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
	r := s.declared().rank(plan)
	spares := r.spares(plan)
	chosen := s.within(union(plan.Workers(), spares)).helpful(ctx, plan, spares)
	if ctx.Err() != nil {
		return plan, ctx.Err()
	}
	plan, _, err := s.WithFailover(ctx, r.fill(plan, union(plan.Workers(), chosen)))
	if err != nil {
		return plan, err
	}
	plan = r.fill(plan, plan.Workers()) // Failover may have added a worker.
	plan.Failover = r.failover(plan)
	return plan, nil
}

// fill gives each movable operator an instance on every device of the pool that could take it over.
func (r ranking) fill(plan model.Plan, pool []string) model.Plan {
	for _, o := range r.Job.Operators {
		for _, device := range without(r.best[o.Name], hosts(plan, o.Name)) {
			if slices.Contains(pool, device) && r.reaches(plan, o, device) {
				plan = withIdle(plan, o.Name, union(plan.Standby[o.Name], []string{device}))
			}
		}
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
	send := func(rate float64, from, to map[string]float64) {
		for _, a := range holders(from) {
			for _, b := range without(holders(to), []string{a}) {
				traffic[[2]string{min(a, b), max(a, b)}] += rate * from[a] * to[b]
			}
		}
	}
	for _, o := range s.Job.Operators {
		out := rates[o.Name] * s.Job.Emits(o)
		_, readers := s.neighbours(o)
		for _, reader := range readers {
			send(out*reader.Taken(o.Name), plan.Shares[o.Name], plan.Shares[reader.Name])
		}
		if o.Deliver != "" {
			send(out, plan.Shares[o.Name], map[string]float64{o.Deliver: 1})
		}
		for device, share := range plan.Shares[o.Name] {
			if s.movable(o) && share > 0 {
				handled[device] += share * rates[o.Name]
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
	with := func(extra []string) option {
		filled := r.fill(plan, union(plan.Workers(), extra))
		return now.replan(ctx, filled, s.scopeOf(filled, whatIfEffort))
	}
	ideal := with(spares)
	used := without(busy(ideal.Plan), plan.Workers())
	if len(used) == 0 {
		return nil
	}
	plain := with(nil)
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
			o = with(set)
		}
		if o.keepsUp() && o.outweighs(plain.forecast) {
			found = append(found, remedy{set, w.weight * (1 - o.cost/plain.cost)})
		}
	}
	return found
}
