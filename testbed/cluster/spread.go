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

// A bundle is devices that must be on one host.
type bundle struct {
	devices []int
	load    placement.Load
	pinned  bool // to the first host
}

// bundles returns the devices of each site that has an uplink or a downlink, as one shaper must keep those queues, and each other device.
func bundles(fleet model.Fleet, roles run.Roles) (all []*bundle) {
	bySite := map[string]*bundle{}
	for i, d := range fleet.Devices {
		b := bySite[d.SiteName()]
		if site := fleet.SiteOf(i); b == nil || site.Uplink+site.Downlink == 0 {
			b = &bundle{}
			bySite[site.Name] = b
			all = append(all, b)
		}
		job := roles.Loads[d.Name]
		load := placement.Load{
			Cores: max(min(job.Cores, d.Cap()), placement.WorkerLoad.Cores), Memory: min(placement.WorkerLoad.Memory+job.Memory, d.Memory),
		}
		if roles.Idle[d.Name] {
			load = placement.IdleLoad
		}
		b.devices = append(b.devices, i)
		b.load = sum(b.load, load)
		b.pinned = b.pinned || roles.SameHost[d.Name]
	}
	return all
}

func sum(a, b placement.Load) placement.Load {
	return placement.Load{Cores: a.Cores + b.Cores, Memory: a.Memory + b.Memory}
}

// spread returns the position of each device's host. The busiest bundle chooses first, and takes
// the host that it leaves with the lowest share of its cores or memory in use, whichever is higher.
func spread(fleet model.Fleet, roles run.Roles, hosts []docker.Host) []int {
	rank := func(b *bundle) float64 { // Those that have no choice go first.
		if b.pinned {
			return math.Inf(1)
		}
		return b.load.Cores
	}
	order := bundles(fleet, roles)
	slices.SortStableFunc(order, func(a, b *bundle) int { return cmp.Compare(rank(b), rank(a)) })

	taken, homes := make([]placement.Load, len(hosts)), make([]int, len(fleet.Devices))
	taken[0] = placement.ControlLoad
	for _, b := range order {
		fullness := func(h int) float64 {
			with := sum(taken[h], b.load)
			return max(with.Cores/float64(hosts[h].Cores), float64(with.Memory)/float64(hosts[h].Memory))
		}
		home := 0
		for h := range hosts {
			if !b.pinned && fullness(h) < fullness(home) {
				home = h
			}
		}
		taken[home] = sum(taken[home], b.load)
		for _, i := range b.devices {
			homes[i] = home
		}
	}
	return homes
}
