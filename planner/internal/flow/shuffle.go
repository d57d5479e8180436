package flow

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
	// What senders do not keep goes to the instances in proportion to their room.
	kept, room, allRoom := make([]float64, len(sent)), make([]float64, len(instances)), 0.0
	for k, in := range instances {
		u := in.Device
		if kept[u], room[k] = sent[u], 1; known {
			kept[u] = min(sent[u], wanted[u])
			room[k] = (wanted[u] - kept[u]) / count[u]
		}
		allRoom += room[k]
	}
	routes := map[int][]float64{}
	for u, rate := range sent {
		if rate == 0 {
			continue
		}
		route, stays := make([]float64, len(instances)), kept[u]/rate
		for k, in := range instances {
			if allRoom > 0 {
				route[k] = (1 - stays) * room[k] / allRoom
			}
			if in.Device == u {
				route[k] += stays / count[u]
			}
		}
		routes[u] = route
	}
	return routes
}
