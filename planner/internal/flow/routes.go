package flow

import (
	"math"
	"slices"
	"sort"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// An interval is a part of the range from 0 to 1.
type interval struct{ from, to float64 }

func (s interval) holds(position float64) bool { return s.from <= position && position < s.to }

// A Row divides something among devices, in the order of the fleet.
type Row []Part

// A Part is one device's share of a Row.
type Part struct {
	Device int
	Share  float64
}

// find returns the position of a device in the row.
func (r Row) find(device int) (position int, found bool) {
	return slices.BinarySearchFunc(r, device, func(p Part, device int) int { return p.Device - device })
}

// A fan is the instances of an operator that one device can send to.
type fan struct {
	to     []int      // among the operator's instances
	shares []float64  // of the sender's tuples, for each of them
	keys   []interval // the shares laid end to end, in which a key has a position
	row    Row        // by which the keys are dealt to the devices
}

func newFan(to []int, shares []float64) *fan {
	f := &fan{to: to, shares: shares, keys: make([]interval, len(to))}
	var s interval
	for n, share := range shares {
		s = interval{s.to, s.to + share}
		f.keys[n] = s
	}
	return f
}

// at returns the instance whose share holds a position from 0 to below 1.
func (f *fan) at(position float64) int {
	position *= f.total()
	return f.to[sort.Search(len(f.keys)-1, func(n int) bool { return position < f.keys[n].to })]
}

// total returns the sum of the shares, which is 1 but for rounding.
func (f *fan) total() float64 { return f.keys[len(f.keys)-1].to }

// route returns the fan of the senders on a device.
func (o *operator) route(from int) *fan {
	if f := o.fans[from]; f != nil {
		return f
	}
	return o.all
}

// connectRoutes gives an operator its fans. Senders that have one and the same device in their rows share a fan.
func (g *graph) connectRoutes(op *operator) {
	op.all = newFan(slicex.Times(len(op.shares), func(k int) int { return k }), op.shares)
	for k, in := range g.Instances[op.index] {
		if on := op.on[in.Device]; on[0] == k {
			op.all.row = append(op.all.row, Part{in.Device, op.shares[k] * float64(len(on))})
		}
	}
	rows := g.Routes[op.Name]
	op.fans, op.routed = make(map[int]*fan, len(rows)), rows != nil
	single := map[int]*fan{}
	for sender, row := range rows {
		if len(row) > 1 {
			op.fans[sender] = op.fanOf(row)
			continue
		}
		if single[row[0].Device] == nil {
			single[row[0].Device] = op.fanOf(Row{{row[0].Device, 1}})
		}
		op.fans[sender] = single[row[0].Device]
	}
	if op.routed {
		g.keepKeys(op)
	}
}

// fanOf returns the fan of a row. The instances on a device take equal parts of its share.
func (o *operator) fanOf(row Row) *fan {
	var to []int
	var shares []float64
	for _, part := range row {
		for _, k := range o.on[part.Device] {
			to = append(to, k)
			shares = append(shares, part.Share/float64(len(o.on[part.Device])))
		}
	}
	f := newFan(to, shares)
	f.row = row
	return f
}

// keepKeys finds the devices whose tuples have already been dealt to them, by the same key and the same row that they send by.
// Equal rows agree on every key's device, so those tuples stay. Their fans keep the other instances, which still get ticks.
func (g *graph) keepKeys(op *operator) {
	if len(op.Key) == 0 {
		return
	}
	for u := range op.on {
		row := op.route(u).row
		if len(row) == 1 || !g.dealtBy(op, u, op.Key, row) {
			continue
		}
		kept := slicex.Map(row, func(part Part) Part { return Part{Device: part.Device} })
		if n, found := row.find(u); found {
			kept[n].Share = 1
			op.fans[u] = op.fanOf(kept)
			op.fans[u].row = row
		}
	}
}

// dealtBy reports whether all that a device sends to an operator came to that device by one key and one row.
func (g *graph) dealtBy(op *operator, u int, key []string, row Row) bool {
	near := func(a, b Part) bool { return a.Device == b.Device && math.Abs(a.Share-b.Share) < 1e-6 }
	for _, parent := range slicex.Pick(g.operators, op.parents) {
		if parent.on[u] == nil {
			continue
		}
		if parent.IsSource() {
			return false
		}
		for _, sender := range parent.senders {
			f := parent.route(sender)
			if _, leads := f.row.find(u); !leads || slices.Equal(parent.Key, key) && slices.EqualFunc(f.row, row, near) {
				continue
			}
			if sender != u || len(f.row) > 1 || !g.dealtBy(parent, u, key, row) { // A local route keeps what was dealt before it.
				return false
			}
		}
	}
	return true
}

// A keying says which instance of an operator gets each key.
type keying struct {
	keyed   bool
	order   int  // operators that share it give a key the same position
	byPart  bool // the parts of a reading have keys of their own
	dealt   int  // keys that the plan deals out by name
	guessed bool // keys are hashed, so the instances' real shares may differ from the planned ones
}

// connectKeys says how an operator's keys get their positions. Storm's fields grouping takes a hash modulo the instances,
// so under it the devices of a key at two operators are unrelated. For operators with routes, see [graph.keepKeys].
func (g *graph) connectKeys(op *operator) {
	if op.Joins() == model.Gather && len(op.Key) == 0 {
		op.Key = []string{model.ReadingField}
	}
	if len(op.Key) == 0 && !op.Timed() {
		return
	}
	unknown := op.evenUnlessKnown()
	k := keying{keyed: true, order: op.index, byPart: slices.Contains(op.Key, model.TypeField), dealt: g.Dealt[op.Name], guessed: unknown}
	k.byPart = k.byPart || op.Imported && op.Task.Kind == model.StandIn
	if !g.Shuffled {
		k.guessed = k.dealt == 0 || len(op.on) < len(op.shares) // a plan names a key's device, and not its instance there
		k.order = slices.IndexFunc(g.operators, func(o *operator) bool {
			return o.index == op.index || o.keying.keyed && slices.Equal(o.Key, op.Key) && !o.routed && g.Routes[op.Name] == nil
		})
	}
	op.keying = k
}

// passed returns the share of what an instance emits that the n-th instance in a child's fan gets.
func (o *operator) passed(from int, child *operator, f *fan, n int) float64 {
	if !o.keying.keyed || !child.keying.keyed || o.keying.order != child.keying.order {
		return f.shares[n]
	}
	a, b := o.all.keys[from], f.keys[n]
	return max(0, min(a.to, b.to)-max(a.from, b.from)) / (a.to - a.from)
}

// fewestKeys returns the least number of an operator's keys that are divided among several instances, or infinity.
func (g *graph) fewestKeys(op *operator) float64 {
	if !op.routed && len(op.shares) > 1 {
		return g.keys(op)
	}
	least := math.Inf(1)
	for _, sender := range op.senders {
		if f := op.route(sender); len(f.to) > 1 {
			least = min(least, slicex.Sum(f.to, func(k int) float64 { return op.shares[k] }))
		}
	}
	if math.IsInf(least, 1) {
		return least
	}
	return least * g.keys(op)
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
