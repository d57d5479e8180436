package flow

import "fogstorm/planner/model"

// neighbours returns, for each device, how much of its cores' time other devices use, from 0 to 1.
func (g *graph) neighbours(use []float64) []float64 {
	others := make([]float64, len(use))
	if g.HostCores == 0 {
		return others
	}
	seats, load := model.Seats(g.Fleet.Devices, use, g.HostCores)
	for u, cores := range seats {
		for _, core := range cores {
			others[u] += min(1, load[core]-min(use[u], g.Fleet.Devices[u].Cap())/float64(len(cores))) / float64(len(cores))
		}
	}
	return others
}
