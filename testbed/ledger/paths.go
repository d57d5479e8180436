package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
)

// The paths say where the time of readings with a result went.
type paths struct {
	round Round
	count float64
	sums  map[[2]string]*record.Hop
	worst map[record.Flow]record.SlowPath
	held  record.Held // with the sums of its times
}

// add splits a reading's latency over the hops that led to its last result, and notes a flow's slowest result so far.
func (p *paths) add(s record.Sample, t *tree) {
	p.count++
	var held, after time.Duration
	t.walk(t.last, func(at step) {
		key := [2]string{p.round.operator(at.from), p.round.operator(at.to)}
		if p.sums[key] == nil {
			p.sums[key] = &record.Hop{From: key[0], To: key[1]}
		}
		hop := p.sums[key]
		hop.Share++
		hop.Link += model.Millis(at.link)
		hop.Queue += model.Millis(at.queue)
		hop.Operator += model.Millis(at.operator)
		hop.Held += model.Millis(at.held)
		held += at.held
		if after == 0 && at.closed != 0 {
			after = t.last.Ended - at.closed
		}
	})
	if t.last.through != nil {
		p.held.Readings++
		p.held.Wait += model.Millis(held)
		p.held.After += model.Millis(after)
	}
	for _, r := range t.results {
		flow := record.Flow{Source: s.Source, Sink: p.round.Job.Operators[r.sink].Name}
		if ms := model.Millis(r.Ended - s.Due.Clock); ms > p.worst[flow].Latency {
			p.worst[flow] = p.longestStay(record.SlowPath{Flow: flow, Latency: ms}, t, r)
		}
	}
}

// longestStay fills in where a result spent most of its time.
func (p *paths) longestStay(path record.SlowPath, t *tree, r result) record.SlowPath {
	stay := func(spent time.Duration, place string) {
		if ms := model.Millis(spent); ms > path.Spent {
			path.Spent = ms
			path.Place = place
		}
	}
	t.walk(r, func(at step) {
		from := p.round.Instances[at.from.Task()].name("its sensor")
		to := p.round.Instances[at.to.Task()].name("the device that takes results")
		stay(at.link, fmt.Sprintf("on the way from %s to %s", from, to))
		stay(at.queue, "in the queue of "+to)
		stay(at.operator, "in "+to)
		stay(at.held, "held back by "+to)
	})
	return path
}

// hops returns where the mean latency went, in the order of the job.
func (p *paths) hops() []record.Hop {
	hops := []record.Hop{}
	for _, sum := range p.sums {
		mean := record.Hop{From: sum.From, To: sum.To}
		mean.Add(*sum, 1/p.count)
		hops = append(hops, mean)
	}
	job := p.round.Job
	slices.SortFunc(hops, func(a, b record.Hop) int {
		// As unsigned, the -1 of a delivery sorts last.
		return cmp.Or(cmp.Compare(uint(job.Index(a.To)), uint(job.Index(b.To))), cmp.Compare(job.Index(a.From), job.Index(b.From)))
	})
	return hops
}

// meanHeld returns the mean times of the readings that bolts held, or nil if there are none.
func (p *paths) meanHeld() *record.Held {
	n := float64(p.held.Readings)
	if n == 0 {
		return nil
	}
	return &record.Held{Readings: p.held.Readings, Wait: p.held.Wait / n, After: p.held.After / n}
}

// slowest returns the slowest result of each origin and sink, the slowest of all first.
func (p *paths) slowest() []record.SlowPath {
	return slices.SortedFunc(maps.Values(p.worst), func(a, b record.SlowPath) int { return cmp.Compare(b.Latency, a.Latency) })
}
