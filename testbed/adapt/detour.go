package adapt

import (
	"slices"

	"fogstorm/planner/model"
)

// hop returns the ms that a tuple takes between the devices at two positions.
func (now situation) hop(from, to int) float64 {
	if from == to {
		return 0
	}
	return model.HopMillis + model.Millis(now.Fleet.Links[from][to].Delay)
}

// inInstance returns the ms for which a tuple keeps an instance of the operator busy, on the device at a position.
func (now situation) inInstance(o model.Operator, u int) float64 {
	ms := model.Millis(o.Work)*now.Fleet.Devices[u].Stretch() + model.Millis(o.Wait)
	for _, service := range now.Fleet.Services {
		v := now.index[service.At]
		ms += o.Uses[service.Name] * model.Millis(now.Fleet.Links[u][v].Delay+now.Fleet.Links[v][u].Delay)
	}
	return ms
}

// detours estimates, for each device in turn, the ms that a tuple spends on its way to an instance of the operator
// there, in it, and on its way on. Neighbours that share the operator's only device are taken to move with it.
func (now situation) detours(shares model.Shares, o model.Operator) []float64 {
	home := holders(shares[o.Name])
	group := []model.Operator{o}      // the operators that move together
	var from, to []map[string]float64 // the shares of those that send to the group, and of those that it sends to
	for k := 0; k < len(group); k++ {
		inputs, readers := now.neighbours(group[k])
		for i, n := range slices.Concat(inputs, readers) {
			switch {
			case slices.ContainsFunc(group, func(g model.Operator) bool { return g.Name == n.Name }):
			case len(home) == 1 && now.movable(n) && slices.Equal(holders(shares[n.Name]), home):
				group = append(group, n)
			case i < len(inputs):
				from = append(from, shares[n.Name])
			default:
				to = append(to, shares[n.Name])
			}
		}
		if receiver := group[k].Deliver; receiver != "" {
			to = append(to, map[string]float64{receiver: 1})
		}
	}
	ms := make([]float64, len(now.Fleet.Devices))
	for u := range ms {
		ms[u] = now.inInstance(o, u)
	}
	addMean := func(splits []map[string]float64, hop func(other, u int) float64) {
		for _, split := range splits {
			for _, device := range holders(split) {
				other, share := now.index[device], split[device]
				for u := range ms {
					ms[u] += share * hop(other, u) / float64(len(splits))
				}
			}
		}
	}
	addMean(from, now.hop)
	addMean(to, func(other, u int) float64 { return now.hop(u, other) })
	return ms
}

// through returns the shares of only those tuples that pass through an operator on one device, as far as detours looks.
func (now situation) through(plan model.Plan, o model.Operator, device string) model.Shares {
	shares := model.Shares{o.Name: {device: 1}}
	for beside := []model.Operator{o}; len(beside) > 0; beside = beside[1:] {
		inputs, readers := now.neighbours(beside[0])
		for i, n := range slices.Concat(inputs, readers) {
			switch {
			case shares[n.Name] != nil:
				continue
			case i >= len(inputs):
				shares[n.Name] = plan.RouteFrom(n, device)
			default:
				shares[n.Name] = origins(plan, n, beside[0], device)
			}
			if slices.Equal(holders(shares[n.Name]), []string{device}) {
				beside = append(beside, n)
			}
		}
	}
	return shares
}

// origins returns each sender's share of the tuples that an operator on one device gets from an input.
func origins(plan model.Plan, input, o model.Operator, device string) map[string]float64 {
	shares, sum := map[string]float64{}, 0.0
	for sender, share := range plan.Shares[input.Name] {
		if sent := share * plan.RouteFrom(o, sender)[device]; sent > 0 {
			shares[sender] = sent
		}
	}
	for _, sender := range holders(shares) {
		sum += shares[sender]
	}
	for sender := range shares {
		shares[sender] /= sum
	}
	return shares
}
