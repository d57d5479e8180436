package flow

import (
	"math"
	"sort"

	"fogstorm/planner/model"
)

// emit sends a tuple to each of an operator's children, or out of the job. It stems from the one that the thread is handling.
func (s *simulation) emit(t *thread, reading int32, part uint16) {
	op, ahead := t.operator, t.queue[t.head].ahead
	var draw, before float64
	if op.uneven {
		draw = s.dataRandom.Float64()
	}
	for i, child := range op.children {
		copies := 1
		if op.uneven {
			copies = model.Copies(op.takes[i], before, draw)
			before += op.takes[i]
		}
		if !s.spend(copies * tupleSteps) {
			return
		}
		if op.oneTree {
			s.trees[reading].pending += int32(copies)
		}
		for range copies {
			tu := tuple{reading: reading, to: int32(s.first[child]), part: part, port: op.ports[i], ahead: ahead}
			if k := &s.operators[child].keying; k.keyed {
				tu.to += int32(s.holder(k, t.fans[i], tu))
			} else {
				tu.to += int32(s.choose(t, i))
			}
			s.pass(t, tu)
		}
	}
	if len(op.children) == 0 && !s.spend(tupleSteps) {
		return
	}
	if op.deliver >= 0 {
		s.push(&s.threads[t.device.delivering], tuple{reading: reading, to: ^int32(op.deliver), port: int16(op.index), ahead: ahead})
	} else if len(op.children) == 0 {
		s.conclude(t.device, tuple{reading: reading, port: int16(op.index), ahead: ahead})
	}
}

// pass gives a tuple to its instance, or to the transfer thread if that is in another worker.
func (s *simulation) pass(from *thread, tu tuple) {
	to := &s.threads[tu.to]
	if to.device != from.device {
		to = &s.threads[from.device.transferring]
	}
	s.push(to, tu)
}

// choose returns the instance of a child that gets the next tuple. Storm's shuffle draws each one
// afresh. Our grouping draws among the instances that are behind their shares.
func (s *simulation) choose(t *thread, child int) int {
	op, f := s.operators[t.operator.children[child]], t.fans[child]
	shares := f.shares
	if len(shares) == 1 {
		return f.to[0]
	}
	if t.credit[child] == nil {
		t.credit[child] = make([]float64, len(shares))
	}
	credit, owed := t.credit[child], 0.0
	if op.shuffled {
		clear(credit)
	}
	for k, share := range shares {
		credit[k] += share
		owed += max(0, credit[k])
	}
	chosen := 0
	for k, draw := 0, s.random.Float64()*owed; k < len(credit) && draw >= 0; k++ {
		if credit[k] > 0 {
			chosen = k
			draw -= credit[k]
		}
	}
	credit[chosen]--
	return f.to[chosen]
}

// holder returns the instance in a fan that owns a tuple's key.
func (s *simulation) holder(k *keying, f *fan, tu tuple) int {
	position := uniform(tu.reading, 0, k.order)
	ofWindow := s.readings[tu.reading].sensor == noSensor
	if ofWindow && k.dealt > 0 { // evenly spaced, so that each instance has just its share of them
		_, position = math.Modf(position + float64(tu.part)/float64(k.dealt))
	} else if ofWindow || k.byPart {
		position = uniform(tu.reading, tu.part, k.order)
	}
	position *= f.keys[len(f.keys)-1].to
	return f.to[sort.Search(len(f.keys)-1, func(n int) bool { return position < f.keys[n].to })]
}

// uniform returns a draw from 0 to below 1 that depends only on its arguments.
func uniform(reading int32, part uint16, salt int) float64 {
	x := uint64(reading)<<32 ^ uint64(part)<<16 ^ uint64(uint16(salt))
	for range 3 { // each round spreads every bit over the word
		x = (x ^ x>>29 + 1) * 0x9e3779b97f4a7c15
	}
	return float64(x>>11) / (1 << 53)
}

// shuffle returns the routes of Storm's load-aware shuffle, given the rate
// that each device sends. A sender keeps its tuples in its own worker if that
// has an instance, and else spreads them evenly. Where the instances' shares
// are known, as many tuples stay as those shares allow.
func shuffle(instances []Instance, all []int, sent []float64, total float64) map[int]*fan {
	count, wanted, known := make([]float64, len(sent)), make([]float64, len(sent)), false
	for _, in := range instances {
		count[in.Device]++
		wanted[in.Device] += in.Share * total
		known = known || in.Share > 0
	}
	// What senders do not keep goes to the instances in proportion to what these still lack of their shares.
	kept, lacks, allLack := make([]float64, len(sent)), make([]float64, len(instances)), 0.0
	for k, in := range instances {
		u := in.Device
		kept[u], lacks[k] = sent[u], 1
		if known {
			kept[u] = min(sent[u], wanted[u])
			lacks[k] = (wanted[u] - kept[u]) / count[u]
		}
		allLack += lacks[k]
	}
	routes := map[int]*fan{}
	for u, rate := range sent {
		if rate == 0 {
			continue
		}
		route, stays := make([]float64, len(instances)), kept[u]/rate
		for k, in := range instances {
			if allLack > 0 {
				route[k] = (1 - stays) * lacks[k] / allLack
			}
			if in.Device == u {
				route[k] += stays / count[u]
			}
		}
		routes[u] = &fan{to: all, shares: route}
	}
	return routes
}
