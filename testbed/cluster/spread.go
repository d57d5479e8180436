package cluster

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/docker"
	"fogstorm/planner/model"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
)

// idleLoad is that of a device without a Supervisor.
var idleLoad = placement.Load{Cores: 0.002, Memory: 8 * model.MiB}

// spread returns the position of each device's host. The busiest device chooses first, and takes
// the host that it leaves with the lowest share of its cores or memory in use, whichever is higher.
func spread(devices []model.Device, roles run.Roles, hosts []docker.Host) []int {
	loads, order := make([]placement.Load, len(devices)), make([]int, len(devices))
	for i, d := range devices {
		order[i] = i
		job := roles.Loads[d.Name]
		loads[i].Cores = max(min(job.Cores, d.Cap()), placement.WorkerLoad.Cores)
		loads[i].Memory = min(placement.WorkerLoad.Memory+job.Memory, d.Memory)
		if roles.Idle[d.Name] {
			loads[i] = idleLoad
		}
	}
	rank := func(i int) float64 { // Those that have no choice go first.
		if roles.SameHost[devices[i].Name] {
			return math.Inf(1)
		}
		return loads[i].Cores
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })

	taken, homes := make([]placement.Load, len(hosts)), make([]int, len(loads))
	taken[0] = placement.ControlLoad
	for _, i := range order {
		with := func(h int) placement.Load {
			return placement.Load{Cores: taken[h].Cores + loads[i].Cores, Memory: taken[h].Memory + loads[i].Memory}
		}
		fullness := func(h int) float64 {
			return max(with(h).Cores/float64(hosts[h].Cores), float64(with(h).Memory)/float64(hosts[h].Memory))
		}
		for h := range hosts {
			if !roles.SameHost[devices[i].Name] && fullness(h) < fullness(homes[i]) {
				homes[i] = h
			}
		}
		taken[homes[i]] = with(homes[i])
	}
	return homes
}
