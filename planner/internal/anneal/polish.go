package anneal

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/simplex"
	"fogstorm/planner/internal/slicex"
)

// maxPolishCells bounds the size (rows × columns) of a linear program. Larger plans stay as annealed.
const maxPolishCells = 1_000_000

// A polisher finds the best shares for the devices that a plan uses. A send is
// a product of two shares, so it solves a series of linear programs, each of
// which holds near the current shares x⁰, where F is F⁰:
//
//	minimise  latency − F⁰ · beta · DQ,  where for each edge (i, j) and device u of i
//	    arrival[i] + s[i] · (x⁰[i][u] · Σv cost[u][v] · x[j][v] + (x[i][u] − x⁰[i][u]) · batch⁰) + links ≤ arrival[j]
//
// and every arrival is at most the latency, shares sum to 1, operators and checks fit,
// and no share changes by more than a radius. The columns are the changes, the
// shares checked, the arrivals and the latency.
type polisher struct {
	*state
	least   float64 // no share is lowered below this
	lp      simplex.Program
	first   []int  // by operator: the column of its first part, or -1 if its shares are fixed
	devices []int  // those with a share that can change
	checks  []site // on those devices
}

// polish lowers F with at most that many linear programs, and gives up if the goal is out of reach.
// An overloaded plan is first made to fit, if its devices allow that.
func (p *polisher) polish(programs int, goal float64) {
	f, radius := p.f(), 0.25
	if !p.feasible() {
		after, _ := p.solve(f, 1)
		if after == nil {
			return
		}
		p.load(after)
		if !p.feasible() {
			return
		}
		f = p.f()
	}
	for ; programs > 0 && radius > 1e-4 && f > 0; programs-- {
		before := p.plan.clone()
		after, gain := p.solve(f, radius)
		if gain < 1e-6 || f*(1-2*gain) > goal {
			return
		}
		p.load(after)
		reached := p.f()
		if reached >= f || !p.feasible() {
			p.load(before)
			radius /= 4
			continue
		}
		if f-reached < 0.5*gain*f {
			radius /= 2
		}
		f = reached
	}
}

// solve returns the plan that one linear program leads to, and the relative gain
// that it promises, which is 0 if it fails.
func (p *polisher) solve(f, radius float64) (Plan, float64) {
	shares, rows := p.survey()
	arrivals := shares + len(p.checks)
	latency := arrivals + len(p.plan)
	if shares == 0 || f == 0 || rows*latency > maxPolishCells {
		return nil, 0
	}
	for _, i := range p.Movable {
		if u := p.plan[i][0].Device; p.overloaded(u) && !slices.Contains(p.devices, u) {
			return nil, 0 // no share there can change
		}
	}
	p.lp.Reset(rows, latency+1)
	p.work += 500 + rows*latency + rows*rows*latency/24
	unit := f * (1 + p.Beta*p.dq) // times are multiples of the current latency
	p.lp.SetColumn(latency, 1, 0, math.Inf(1))
	for _, i := range p.Movable {
		p.lp.SetColumn(arrivals+i, 0, 0, math.Inf(1))
		if p.first[i] < 0 {
			continue
		}
		sum := p.lp.AddRow(0, 0)
		for k, part := range p.plan[i] {
			sum[p.first[i]+k] = 1
			p.lp.SetColumn(p.first[i]+k, 0, -min(radius, max(0, part.Share-p.least)), radius)
		}
	}
	for _, i := range p.sinks {
		row := p.lp.AtMost(0)
		row[arrivals+i], row[latency] = 1, -1
	}
	p.constrainSends(arrivals, unit)
	p.constrainDevices(shares)
	worth, promised := p.Beta/(1+p.Beta*p.dq), 1.0 // of DQ, in the current latency
	for k, c := range p.checks {
		most := c.Share
		if p.first[c.operator] >= 0 {
			most = 1
			row := p.lp.AtMost(c.Share)
			row[shares+k], row[p.column(c.operator, c.Device)] = 1, -1
		}
		p.lp.SetColumn(shares+k, -worth*c.weight, 0, most)
	}
	if p.lp.Solve() != nil {
		return nil, 0
	}

	copy(p.left, p.free)
	for k, c := range p.checks {
		promised += worth * (c.weight*p.lp.Value(shares+k) - c.fill(&p.left[c.Device]))
	}
	return p.solution(), promised - p.lp.Value(latency)
}

// survey finds the shares that can change, and returns their number and the number of rows of the program.
func (p *polisher) survey() (shares, rows int) {
	p.first = p.first[:0]
	p.devices = p.devices[:0]
	p.checks = p.checks[:0]
	for i, parts := range p.plan {
		p.first = append(p.first, -1)
		if p.isSource(i) || len(parts) == 1 {
			continue
		}
		p.first[i] = shares
		shares += len(parts)
		rows++
		for _, part := range parts {
			p.devices = append(p.devices, part.Device)
		}
	}
	slices.Sort(p.devices)
	p.devices = slices.Compact(p.devices)
	p.qualityAnywhere(&p.checks)
	p.checks = slices.DeleteFunc(p.checks, func(c site) bool { return !slices.Contains(p.devices, c.Device) })
	rows += len(slicex.Where(p.checks, func(c site) bool { return p.first[c.operator] >= 0 }))
	rows += slicex.Sum(p.Edges, func(e Edge) int { return len(p.plan[e.From]) })
	return shares, rows + len(p.sinks) + 2*len(p.devices)
}

// column returns the column of operator i's share on device u.
func (p *polisher) column(i, u int) int {
	return p.first[i] + slices.IndexFunc(p.plan[i], func(part Part) bool { return part.Device == u })
}

func (p *polisher) constrainSends(arrivals int, unit float64) {
	for _, e := range p.Edges {
		sent := e.Sent / unit
		for k, from := range p.plan[e.From] {
			batch, links := p.transfer(from.Device, p.plan[e.To])
			row := p.lp.AtMost(-from.Share*sent*batch - links/unit)
			row[arrivals+e.From], row[arrivals+e.To] = 1, -1
			if p.first[e.From] >= 0 {
				row[p.first[e.From]+k] = sent * batch
			}
			if p.first[e.To] >= 0 {
				for c, to := range p.plan[e.To] {
					row[p.first[e.To]+c] = from.Share * sent * p.Cost[from.Device][to.Device]
				}
			}
		}
	}
}

// constrainDevices keeps each device's CPU and RAM, counted in its capacity.
func (p *polisher) constrainDevices(checks int) {
	for _, u := range p.devices {
		unit := Resources{cmp.Or(p.Capacity[u].CPU, 1), cmp.Or(p.Capacity[u].RAM, 1)}
		free := p.free[u]
		if !p.overloaded(u) {
			free = Resources{max(0, free.CPU), max(0, free.RAM)}
		}
		cpu, ram := p.lp.AtMost(free.CPU/unit.CPU), p.lp.AtMost(free.RAM/unit.RAM)
		use := func(column int, need Resources) { cpu[column], ram[column] = need.CPU/unit.CPU, need.RAM/unit.RAM }
		for i, share := range p.on(u) {
			if share > 0 && p.first[i] >= 0 {
				use(p.column(i, u), p.Operators[i].Need)
			}
		}
		for k, c := range p.checks {
			if c.Device == u {
				use(checks+k, c.need)
			}
		}
	}
}

// solution returns the plan after the changes that the program found.
func (p *polisher) solution() Plan {
	plan := p.plan.clone()
	for i, first := range p.first {
		if first < 0 {
			continue
		}
		for k := range plan[i] {
			plan[i][k].Share += p.lp.Value(first + k)
		}
		plan[i] = slices.DeleteFunc(plan[i], func(part Part) bool { return part.Share < noise })
		// The shares are normalised, because a sum that rounding left short of 1 would look like a gain.
		total := slicex.Sum(plan[i], func(part Part) float64 { return part.Share })
		for k := range plan[i] {
			plan[i][k].Share /= total
		}
	}
	return plan
}
