package flow

import "slices"

// returning returns the rate of the tuples that come back to an operator from each device. The operators that send them
// are not connected yet, so their instances are taken to send by their shares, or equal parts if those are not known.
func (g *graph) returning(op *operator, forward float64) []float64 {
	sent := make([]float64, len(g.Fleet.Devices))
	if len(op.Back) == 0 || forward == 0 {
		return sent
	}
	rates := g.Job.InputRates()
	for _, name := range op.Back {
		rate := forward * g.Job.EdgeRate(name, op.Operator, rates) / g.Job.ForwardRate(op.Operator, rates)
		instances := g.Instances[g.Job.Index(name)]
		known := slices.ContainsFunc(instances, func(in Instance) bool { return in.Share > 0 })
		for _, in := range instances {
			if !known {
				in.Share = 1 / float64(len(instances))
			}
			sent[in.Device] += rate * in.Share
		}
	}
	return sent
}

// connectLoops adds the edges that lead back, once all else is connected. A tuple then takes one with the same chance on every lap.
func (g *graph) connectLoops(sinks map[string]string) {
	for _, op := range g.operators {
		op.resultAt = g.Job.Index(sinks[op.Name])
		for _, name := range op.Back {
			parent := g.operators[g.Job.Index(name)]
			parent.children = append(parent.children, op.index)
			parent.ports = append(parent.ports, int16(len(op.parents)))
			parent.takes = append(parent.takes, op.Taken(name))
			parent.uneven = parent.uneven || op.Taken(name) != 1
			if !op.IsSource() {
				op.parents = append(op.parents, parent.index)
			}
		}
	}
}
