package flow

import (
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// An interval is a part of the range from 0 to 1.
type interval struct{ from, to float64 }

func (s interval) holds(position float64) bool { return s.from <= position && position < s.to }

// A keying says which instance of an operator gets each key.
type keying struct {
	intervals []interval // of each instance; nil if the operator has no keys
	order     int        // operators that share it give a key the same position
	byPart    bool       // the parts of a reading have keys of their own
	dealt     int        // keys that the plan deals out by name
	guessed   bool       // keys are hashed, so the instances' real shares may differ from the planned ones
}

// connectKeys gives each instance its interval of key positions. Storm's fields grouping takes a hash
// modulo the instances, so under it the devices of a key at two operators are unrelated.
func (g *graph) connectKeys(op *operator) {
	if op.Joins() == model.Gather && len(op.Key) == 0 {
		op.Key = []string{model.ReadingField}
	}
	if len(op.Key) == 0 && !op.Timed() {
		return
	}
	unknown := op.evenUnlessKnown()
	k := keying{order: op.index, byPart: slices.Contains(op.Key, model.TypeField), dealt: g.Dealt[op.Name], guessed: unknown}
	k.byPart = k.byPart || op.Imported && op.Task.Kind == model.StandIn
	if !g.Shuffled {
		k.guessed = k.dealt == 0 || g.doubled(op) // a plan names a key's device, and not its instance there
		k.order = slices.IndexFunc(g.operators, func(o *operator) bool {
			return o.index == op.index || o.keying.intervals != nil && slices.Equal(o.Key, op.Key)
		})
	}
	var s interval
	for _, share := range op.shares {
		s = interval{s.to, s.to + share}
		k.intervals = append(k.intervals, s)
	}
	op.keying = k
}

// doubled reports whether an operator has several instances on one device. They come in the order of the fleet.
func (g *graph) doubled(op *operator) bool {
	devices := slicex.Map(g.Instances[op.index], func(in Instance) int { return in.Device })
	return len(slices.Compact(devices)) < len(op.shares)
}

// passed returns the share of what an instance emits that an instance of a child gets.
func (g *graph) passed(op *operator, from int, child *operator, to int) float64 {
	if op.keying.intervals == nil || child.keying.intervals == nil || op.keying.order != child.keying.order {
		return child.route(g.Instances[op.index][from].Device)[to]
	}
	a, b := op.keying.intervals[from], child.keying.intervals[to]
	return max(0, min(a.to, b.to)-max(a.from, b.from)) / (a.to - a.from)
}

// keys returns how many keys an operator has, or infinity if that is many or not known.
func (g *graph) keys(op *operator) float64 {
	if op.Timed() {
		return op.held
	}
	if op.keying.dealt > 0 {
		return float64(op.keying.dealt)
	}
	keys := 1.0
	for _, field := range op.Key {
		switch {
		case field == model.TypeField && op.splitter >= 0:
			keys *= g.operators[op.splitter].Selectivity
		case field == model.SensorField:
			bySource := make([]int, len(g.operators))
			for _, s := range g.sensors {
				bySource[s.source] += s.keys
			}
			keys *= float64(slices.Max(bySource))
		default:
			return math.Inf(1)
		}
	}
	return keys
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
func shuffle(instances []Instance, sent []float64, total float64) map[int][]float64 {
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
	routes := map[int][]float64{}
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
		routes[u] = route
	}
	return routes
}
