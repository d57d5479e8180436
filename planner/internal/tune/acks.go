package tune

import (
	"slices"

	"fogstorm/planner/internal/slicex"
)

// Acking says where a job's ackers run.
type Acking struct {
	// Free lets a plan choose OneAcker. Otherwise it has that only if it could not run without.
	Free bool
	// Running says that the ackers run already, so that OneAcker cannot change.
	Running bool
	// Deal is nil if the plan places the ackers. Otherwise it returns the device of each, given those of the workers and of the
	// spouts in order of name, and every acker gets an equal part of all acks.
	Deal   func(workers, spouts []int) []int
	ByName []int // all devices, in order of name
}

// An ackCounter works out what the acks of a plan load.
type ackCounter struct {
	*router
	loads   *loads
	workers []worker   // by device
	origins [][][]Part // by operator and part: the share of the operator's tuples that is there and stems from each spout's device
	ackers  []int      // the device of each
}

// A worker is a device's part in acking. Rates are in a millisecond.
type worker struct {
	runs, hasSpout bool
	sent, got      float64 // acks
}

// load charges devices and links for the acks of a plan that has been routed.
func (a *ackCounter) load(plan Plan) {
	workers, spouts := a.findWorkers(plan)
	a.ackers = nil
	switch {
	case a.Acking.Deal != nil:
		a.ackers = a.Acking.Deal(workers, spouts)
	case plan.OneAcker:
		a.ackers = a.oneAcker(workers)
	}
	if a.ackers == nil {
		a.ackers = spouts
		a.loadOwnAckers(plan)
		return
	}
	share := 1 / float64(len(a.ackers))
	for _, v := range a.ackers {
		a.effort += len(workers)
		for _, u := range workers {
			a.ack(u, v, share*a.workers[u].sent)
			a.loads.send(v, u, share*a.workers[u].got, ackBytes)
		}
	}
}

// oneAcker returns the worker with the most acks that all workers can reach, or else another device that they can. There may be none.
func (a *ackCounter) oneAcker(workers []int) []int {
	serves := func(v int) bool {
		cutOff := func(u int) bool { return a.Blocked[u][v] }
		return a.Devices[v].Count == 1 && (a.Blocked == nil || !slices.ContainsFunc(workers, cutOff))
	}
	if able := slicex.Filter(workers, serves); able != nil {
		acks := slicex.Map(able, func(u int) float64 { return a.workers[u].sent + a.workers[u].got })
		return []int{able[slices.Index(acks, slices.Max(acks))]}
	}
	if a.Blocked == nil {
		return nil
	}
	if k := slices.IndexFunc(a.Acking.ByName, func(v int) bool { return a.Devices[v].HoldsStorm && serves(v) }); k >= 0 {
		return []int{a.Acking.ByName[k]}
	}
	return nil
}

func (a *ackCounter) ack(from, acker int, rate float64) {
	a.loads.cpu[acker] += rate * ackWork
	a.loads.send(from, acker, rate, ackBytes)
}

// loadOwnAckers sends each ack to the device of its reading's spout.
func (a *ackCounter) loadOwnAckers(plan Plan) {
	for j, parts := range plan.Parts {
		a.origins[j] = slices.Grow(a.origins[j][:0], len(parts))[:len(parts)]
		for l, p := range parts {
			a.origins[j][l] = a.origins[j][l][:0]
			if a.Operators[j].isSource() {
				a.origins[j][l] = append(a.origins[j][l], p)
			}
		}
	}
	for i, parts := range plan.Parts {
		op := &a.Operators[i]
		for k, p := range parts {
			for _, origin := range a.origins[i][k] {
				if op.Acks > 0 {
					a.ack(p.Device, origin.Device, origin.Share*op.Rate*op.Acks)
				}
				a.passOn(op, p.Device, origin)
			}
		}
	}
}

// passOn adds the tuples that a part emits for one spout's device to the origins of the parts that get them.
func (a *ackCounter) passOn(op *Operator, from int, origin Part) {
	for n, j := range op.Children {
		child := &a.Operators[j]
		if child.Rate == 0 {
			continue
		}
		for _, w := range a.ways(j, from) {
			origins := &a.origins[j][w.part]
			k := slices.IndexFunc(*origins, func(p Part) bool { return p.Device == origin.Device })
			if k < 0 {
				k = len(*origins)
				*origins = append(*origins, Part{Device: origin.Device})
			}
			(*origins)[k].Share += w.share * origin.Share * op.Rate * op.Selectivity * op.Takes[n] / child.forwardRate()
			a.effort += 1 + k/64
		}
	}
}

// findWorkers fills in a.workers, and returns the devices that run a worker and a spout, in order of name.
func (a *ackCounter) findWorkers(plan Plan) (workers, spouts []int) {
	clear(a.workers)
	for i, parts := range plan.Parts {
		op := &a.Operators[i]
		if op.Outside {
			continue
		}
		for _, p := range parts {
			w, rate := &a.workers[p.Device], p.Share*op.Rate*op.Acks
			w.runs = true
			w.sent += rate
			if op.isSource() {
				w.hasSpout = true
				w.got += rate
			}
		}
	}
	workers = slicex.Filter(a.Acking.ByName, func(u int) bool { return a.workers[u].runs })
	return workers, slicex.Filter(workers, func(u int) bool { return a.workers[u].hasSpout })
}
