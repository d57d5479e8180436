package planner

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// planningOrder returns the positions of the fleet's devices in an order that does not depend on the fleet's own.
// A group, such as gw-1 to gw-10, stays together. The groups with sensors come first, and the others follow
// by their least delay from a sensor. Names settle ties.
func planningOrder(fleet model.Fleet, job model.Job) []int {
	names, delay := fleet.Names(), map[string]time.Duration{}
	groups := slicex.Map(names, func(name string) string { return strings.TrimRight(name, "0123456789") })
	for _, group := range groups {
		delay[group] = math.MaxInt64
	}
	for _, u := range sensorDevices(fleet, job) {
		for v, link := range fleet.Links[u] {
			delay[groups[v]] = min(delay[groups[v]], link.Delay)
		}
		delay[groups[u]] = -1
	}
	return slicex.Order(len(names), func(u, v int) int {
		byGroup := cmp.Or(cmp.Compare(delay[groups[u]], delay[groups[v]]), cmp.Compare(groups[u], groups[v]))
		return cmp.Or(byGroup, len(names[u])-len(names[v]), cmp.Compare(names[u], names[v]))
	})
}

// reordered returns the fleet with its devices in the given order of their positions.
func reordered(fleet model.Fleet, order []int) model.Fleet {
	if !slices.IsSorted(order) {
		fleet.Devices = slicex.Pick(fleet.Devices, order)
		fleet.Links = slicex.Map(order, func(u int) []model.Link { return slicex.Pick(fleet.Links[u], order) })
	}
	return fleet
}

// reordered returns the problem with its devices in the given order of their positions.
func (p *Problem) reordered(order []int) *Problem {
	sorted := *p
	if !slices.IsSorted(order) {
		sorted.Devices = slicex.Pick(p.Devices, order)
		sorted.Cost = slicex.Map(order, func(u int) []float64 { return slicex.Pick(p.Cost[u], order) })
	}
	return &sorted
}
