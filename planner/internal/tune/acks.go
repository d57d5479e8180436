package tune

// Acking says what the acks of a job load.
type Acking struct {
	ByName []int // all devices, in order of name
	// Deal returns the device of each acker, given those of the workers and of the spouts in order of name.
	Deal  func(workers, spouts []int) []int
	Bytes float64 // of an ack on the wire
	Work  float64 // CPU time that its acker spends on it
}

// A worker is a device's part in acking. Rates are in a millisecond.
type worker struct {
	runs, hasSpout bool
	sent, got      float64 // acks
	ackers         float64 // its share of them all
}

// loadAcks charges devices and links for acks, of which every acker gets an equal part.
func (e *estimator) loadAcks(plan Plan) {
	workers, spouts := e.findWorkers(plan)
	ackers := e.Acking.Deal(workers, spouts)
	for _, u := range ackers {
		e.workers[u].ackers += 1 / float64(len(ackers))
	}
	e.ackerBlocked = false
	for _, v := range workers {
		share := e.workers[v].ackers
		if share == 0 {
			continue
		}
		e.effort += len(workers)
		for _, u := range workers {
			w := &e.workers[u]
			e.load[v] += share * w.sent * e.Acking.Work
			e.send(u, v, share*w.sent, e.Acking.Bytes)
			e.send(v, u, share*w.got, e.Acking.Bytes)
			e.ackerBlocked = e.ackerBlocked || e.Blocked != nil && e.Blocked[u][v]
		}
	}
}

// findWorkers fills in e.workers, and returns the devices that run a worker and a spout, in order of name.
func (e *estimator) findWorkers(plan Plan) (workers, spouts []int) {
	if e.workers == nil {
		e.workers = make([]worker, len(e.Devices))
	}
	clear(e.workers)
	for i, parts := range plan {
		op := &e.Operators[i]
		if op.Outside {
			continue
		}
		for _, p := range parts {
			w, rate := &e.workers[p.Device], p.Share*op.Rate*op.Acks
			w.runs, w.sent = true, w.sent+rate
			if len(op.Parents) == 0 {
				w.hasSpout, w.got = true, w.got+rate
			}
		}
	}
	for _, u := range e.Acking.ByName {
		if e.workers[u].runs {
			workers = append(workers, u)
		}
		if e.workers[u].hasSpout {
			spouts = append(spouts, u)
		}
	}
	return workers, spouts
}
