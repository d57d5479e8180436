package tune

import "slices"

// A Part is one device's share of an operator.
type Part struct {
	Device int
	Share  float64
	// Check is the share of a source's readings here to check, as far as the operators leave CPU for it.
	Check float64
}

// A Plan gives each operator's parts. Its routes follow from those: each sender keeps what
// its own device has a share for, and the rest goes to the nearest parts that still lack some.
type Plan struct {
	Parts [][]Part
	// Spouts gives, for a source, the device that reads each of its Sensors.
	Spouts [][]int
	// Pooled marks the operators whose senders all follow the shares. That spreads a burst, and lets few keys be dealt out by name.
	Pooled []bool
	// OneAcker puts a single acker where the most acks arise, if all workers can reach it. Otherwise each device with a spout has its own.
	OneAcker bool
}

// NewPlan returns a plan of the problem in which nothing is placed.
func (p *Problem) NewPlan() Plan {
	n := len(p.Operators)
	return Plan{Parts: make([][]Part, n), Spouts: make([][]int, n), Pooled: make([]bool, n)}
}

// copyFrom makes the plan equal to another of the same problem, in the memory that it has.
func (p *Plan) copyFrom(other Plan) {
	for i := range other.Parts {
		p.Parts[i] = append(p.Parts[i][:0], other.Parts[i]...)
		p.Spouts[i] = append(p.Spouts[i][:0], other.Spouts[i]...)
	}
	copy(p.Pooled, other.Pooled)
	p.OneAcker = other.OneAcker
}

func (p *Problem) clone(plan Plan) Plan {
	clone := p.NewPlan()
	clone.copyFrom(plan)
	return clone
}

// find returns the position of device u among operator i's parts, or -1.
func (p *Plan) find(i, u int) int {
	return slices.IndexFunc(p.Parts[i], func(part Part) bool { return part.Device == u })
}

func (p *Plan) share(i, u int) float64 {
	if k := p.find(i, u); k >= 0 {
		return p.Parts[i][k].Share
	}
	return 0
}
