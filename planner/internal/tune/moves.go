package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/planner/internal/slicex"
)

const noise = 1e-10 // a share or an overload below this is rounding

// A mover changes a plan at random. A move that reports success has kept the
// plan feasible. After one that fails, the plan must be reset.
type mover struct {
	*Problem
	rng              *rand.Rand
	movable, sources []int
	nearest          [][]int // by device: what near returns, once it is needed

	plan   Plan
	free   []Resources
	tuples []float64 // by device: the rate into its operators
	owners [][]int   // by operator and key: its device, as dealKeys last found it
	group  []int     // scratch
}

func newMover(p *Problem, rng *rand.Rand) *mover {
	m := &mover{
		Problem: p, rng: rng,
		nearest: make([][]int, len(p.Devices)), plan: make(Plan, len(p.Operators)), free: make([]Resources, len(p.Devices)),
		tuples: make([]float64, len(p.Devices)), owners: make([][]int, len(p.Operators)),
	}
	for i, op := range p.Operators {
		if op.Fixed == nil {
			m.movable = append(m.movable, i)
		} else if len(op.Parents) == 0 {
			m.sources = append(m.sources, i)
		}
	}
	return m
}

func (m *mover) reset(plan Plan) {
	m.plan.copyFrom(plan)
	clear(m.tuples)
	for u := range m.Devices {
		m.free[u] = m.Devices[u].Capacity
	}
	for i, parts := range plan {
		for _, p := range parts {
			m.take(i, p.Device, p.Share)
		}
	}
}

// move makes one random move. One draw picks its kind. The shares of the kinds, like all chances in this file, only steer the search.
func (m *mover) move() bool {
	const recheckBelow, shiftBelow, exchangeBelow = 0.06, 0.55, 0.7
	draw := m.rng.Float64()
	if len(m.movable) == 0 || m.FreeChecks && !m.KeepChecks && draw < recheckBelow {
		return m.recheck()
	}
	i := pick(m.rng, m.movable)
	switch {
	case draw < shiftBelow:
		return m.shift(i) && m.connected()
	case draw < exchangeBelow:
		return m.exchange(pick(m.rng, m.plan[i]).Device, m.target(i)) && m.connected()
	}
	return m.regrow(m.around(i), m.target(i))
}

// connected reports whether the plan needs no blocked link.
func (m *mover) connected() bool {
	return m.Blocked == nil || !slices.ContainsFunc(m.movable, func(i int) bool {
		return slices.ContainsFunc(m.plan[i], func(p Part) bool { return m.cutOff(i, p.Device) })
	})
}

// cutOff reports whether device u is blocked from a part of one of operator i's parents or children. Blocked must not be nil.
func (m *mover) cutOff(i, u int) bool {
	blocked := func(j int) bool {
		return slices.ContainsFunc(m.plan[j], func(p Part) bool { return m.Blocked[u][p.Device] })
	}
	return slices.ContainsFunc(m.Operators[i].Parents, blocked) || slices.ContainsFunc(m.Operators[i].Children, blocked)
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func (m *mover) chance(p float64) bool { return m.rng.Float64() < p }

// near returns all devices, the nearest to u first.
func (m *mover) near(u int) []int {
	if m.nearest[u] != nil {
		return m.nearest[u]
	}
	order := slicex.Times(len(m.Devices), func(v int) int { return v })
	order[0], order[u] = u, 0
	distance := func(v int) float64 {
		if m.Blocked != nil && m.Blocked[u][v] {
			return math.Inf(1)
		}
		return m.Links[u][v].Delay
	}
	slices.SortStableFunc(order[1:], func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	m.nearest[u] = order
	return order
}

// neighbour returns a parent or a child of operator i, or else i.
func (m *mover) neighbour(i int) int {
	op := &m.Operators[i]
	switch k := m.rng.IntN(len(op.Parents) + len(op.Children) + 1); {
	case k < len(op.Parents):
		return op.Parents[k]
	case k < len(op.Parents)+len(op.Children):
		return op.Children[k-len(op.Parents)]
	}
	return i
}

// target returns a device for operator i, most often at or near itself or a neighbour.
func (m *mover) target(i int) int {
	order := m.near(pick(m.rng, m.plan[m.neighbour(i)]).Device)
	rank := int(math.Pow(float64(len(order)+1), m.rng.Float64())) - 1
	for k := range order {
		if u := order[(rank+k)%len(order)]; m.Operators[i].Allowed[u] {
			return u
		}
	}
	return order[0]
}

// recheck changes what one part of a source checks.
func (m *mover) recheck() bool {
	parts := m.plan[pick(m.rng, m.sources)]
	share := min(1, max(0, float64(m.rng.IntN(41)-10)/20)) // none or all, half of the time
	if m.chance(0.7) {
		k := m.rng.IntN(len(parts))
		parts = parts[k : k+1]
	}
	for k := range parts {
		parts[k].Check = share
	}
	return m.FreeChecks
}

// shift moves some or all of one part of operator i to another device.
func (m *mover) shift(i int) bool {
	from, to := pick(m.rng, m.plan[i]), pick(m.rng, m.plan[i]).Device
	if to == from.Device || m.chance(0.25) {
		to = m.target(i)
	}
	share := from.Share
	switch m.rng.IntN(4) {
	case 0:
		share = min(share, m.freeShare(i, to))
	case 1:
		share *= m.rng.Float64()
	case 2:
		share = min(share, 0.1*m.rng.Float64()*m.rng.Float64())
	}
	if m.Operators[i].Single {
		share = from.Share
	}
	if to == from.Device || share < noise || !m.Operators[i].Allowed[to] {
		return false
	}
	m.add(i, from.Device, -share)
	m.add(i, to, share)
	return m.relieve(to, i, from.Device)
}

// exchange moves every movable share from device u to v and, half of the time, those of v to u.
func (m *mover) exchange(u, v int) bool {
	if u == v {
		return false
	}
	both := m.chance(0.5)
	for _, i := range m.movable {
		share := 0.0
		if m.Operators[i].Allowed[v] {
			share = m.plan.share(i, u)
		}
		if both && m.Operators[i].Allowed[u] {
			share -= m.plan.share(i, v)
		}
		m.add(i, u, -share)
		m.add(i, v, share)
	}
	return m.relieve(v, -1, u) && m.relieve(u, -1, v)
}

// around returns operator i with a few operators that are connected to it, or with all that follow it.
func (m *mover) around(i int) []int {
	group := m.group[:0]
	group = append(group, i)
	join := func(j int) {
		if m.Operators[j].Fixed == nil && !slices.Contains(group, j) {
			group = append(group, j)
		}
	}
	if m.chance(0.3) {
		for k := 0; k < len(group); k++ {
			for _, j := range m.Operators[group[k]].Children {
				join(j)
			}
		}
	} else {
		for range m.rng.IntN(7) {
			join(m.neighbour(pick(m.rng, group)))
		}
	}
	slices.Sort(group)
	if m.chance(0.3) {
		slices.Reverse(group)
	}
	m.group = group
	return group
}

// regrow takes the operators off their devices, and packs them in turn from device u outwards.
func (m *mover) regrow(group []int, u int) bool {
	for _, i := range group {
		for _, p := range m.plan[i] {
			m.take(i, p.Device, -p.Share)
		}
		m.plan[i] = m.plan[i][:0]
	}
	whole, wander := m.chance(0.5), m.chance(0.5)
	for _, i := range group {
		if !m.spread(i, 1, u, -1, whole) {
			return false
		}
		if wander {
			u = m.plan[i][len(m.plan[i])-1].Device
		}
	}
	return true
}

// relieve pushes operators off device u until it is within its capacity. It
// spares operator keep while there are others, and favours the device that was vacated.
func (m *mover) relieve(u, keep, vacated int) bool {
	relieved := func() bool { return m.free[u].CPU > -noise && m.free[u].RAM > -noise }
	first := m.rng.IntN(len(m.movable))
	for k := range 2 * len(m.movable) {
		if relieved() {
			break
		}
		i := m.movable[(first+k)%len(m.movable)]
		has, need := m.plan.share(i, u), m.Operators[i].Need
		if has == 0 || i == keep && k < len(m.movable) {
			continue
		}
		share := max(excess(m.free[u].CPU, need.CPU), excess(m.free[u].RAM, need.RAM))
		if share == 0 {
			continue
		}
		if share > has-minShare || m.Operators[i].Single || m.chance(0.25) {
			share = has
		}
		start := pick(m.rng, m.plan[i]).Device
		if m.chance(0.5) {
			start = vacated
		}
		m.add(i, u, -share)
		if !m.spread(i, share, start, u, m.chance(0.3)) {
			return false
		}
	}
	return relieved()
}

// excess returns the share of a need that makes up for what a device lacks.
func excess(free, need float64) float64 {
	if free > -noise || need == 0 {
		return 0
	}
	return -free / need
}

// spread gives a share of operator i to the devices from u outwards, skipping the device except. With whole, it first
// looks for one device that can take all of it. It then fills devices within safe loads, and last up to their capacities.
func (m *mover) spread(i int, share float64, u, except int, whole bool) bool {
	op := &m.Operators[i]
	storm := m.Hop.Execute // CPU time for a tuple, with a guess at how many of them cross a link
	if storm > 0 {
		storm += m.rng.Float64() * (m.Hop.Send + m.Hop.Receive)
	}
	// careful returns a lower limit on what device v takes. It leaves CPU for Storm's own steps and
	// slack for each thread, opens no part below minShare, and skips a device now and then.
	careful := func(v int) float64 {
		fits := m.freeShare(i, v)
		if thread := op.threadLoad(&m.Devices[v]); thread > safeLoad {
			fits = min(fits, safeLoad/thread-m.plan.share(i, v))
		}
		if d := &m.Devices[v]; storm*op.Rate > 0 {
			used := idleCores + d.Capacity.CPU - m.free[v].CPU + storm*m.tuples[v]
			fits = min(fits, (saturatedLoad*d.Cap-used)/(op.Need.CPU+storm*op.Rate))
		}
		if fits < min(share, minShare) || v != u && m.chance(0.15) {
			return 0
		}
		return fits
	}
	const wholePass, carefulPass, lastPass = 0, 1, 2
	for pass := range lastPass + 1 {
		if pass == wholePass && !whole {
			continue
		}
		for _, v := range m.near(u) {
			if v == except {
				continue
			}
			fits := m.freeShare(i, v)
			if pass <= carefulPass && fits > 0 {
				fits = careful(v)
			}
			if fits >= share {
				m.add(i, v, share)
				return true
			}
			if pass > wholePass && fits > noise && !op.Single {
				m.add(i, v, fits)
				share -= fits
				if share < noise {
					return true
				}
			}
		}
	}
	return false
}

// freeShare returns the further share of operator i that device u can hold.
func (m *mover) freeShare(i, u int) float64 { return m.Operators[i].inWholeKeys(m.capacity(i, u)) }

// capacity is freeShare as if keys could be split.
func (m *mover) capacity(i, u int) float64 {
	op, fits := &m.Operators[i], 1.0
	if !op.Allowed[u] || m.Blocked != nil && m.cutOff(i, u) {
		return 0
	}
	if op.Need.CPU > 0 {
		fits = min(fits, m.free[u].CPU/op.Need.CPU)
	}
	if op.Need.RAM > 0 {
		fits = min(fits, m.free[u].RAM/op.Need.RAM)
	}
	return max(0, fits)
}

// add changes operator i's share on device u, up or down.
func (m *mover) add(i, u int, share float64) {
	m.take(i, u, share)
	k := m.plan.find(i, u)
	switch {
	case k < 0 && share > noise:
		m.plan[i] = append(m.plan[i], Part{Device: u, Share: share})
	case k < 0:
	case m.plan[i][k].Share+share < noise:
		m.plan[i] = slices.Delete(m.plan[i], k, k+1)
	default:
		m.plan[i][k].Share += share
	}
}

func (m *mover) take(i, u int, share float64) {
	m.free[u].CPU -= share * m.Operators[i].Need.CPU
	m.free[u].RAM -= share * m.Operators[i].Need.RAM
	m.tuples[u] += share * m.Operators[i].Rate
}
