// Package stock says, without a cluster, where the schedulers of Storm 2.8.3 put
// a topology, on idle supervisors with one slot each. It is
// not a library: only fogstorm/planner keeps its API between releases.
package stock

import (
	"maps"
	"slices"
	"unicode/utf16"
)

// Acker is the name of the component that Storm adds to a topology that acks.
const Acker = "__acker"

// A Supervisor is a device as Storm sees it.
type Supervisor struct {
	Device string
	Host   string // its name in Storm
	Resources
}

// A Component is a spout or a bolt.
type Component struct {
	Name      string
	Inputs    []string
	Instances int
	Need      Resources // of one instance
	// Pinned counts, by device, where its instances are moved once Storm has placed everything; nil leaves them.
	Pinned map[string]int
}

// Resources are in the units of Storm's settings.
type Resources struct {
	CPU    float64 // percent of a core
	Memory float64 // MiB
}

// An Assignment counts instances by component and device.
type Assignment map[string]map[string]int

func (a Assignment) add(component, device string) {
	if a[component] == nil {
		a[component] = map[string]int{}
	}
	a[component][device]++
}

// pin moves the instances of pinned components. The others stay as if those had not moved.
func (a Assignment) pin(components []Component) Assignment {
	for _, c := range components {
		if c.Pinned != nil {
			a[c.Name] = maps.Clone(c.Pinned)
		}
	}
	return a
}

// Even returns what the default scheduler does with that many workers, given
// the supervisors in the order of their ids. Tasks are numbered in the order of
// their components' names, and dealt round the first supervisors.
func Even(supervisors []Supervisor, components []Component, workers int) Assignment {
	byName := slices.SortedFunc(slices.Values(components), func(a, b Component) int { return compareNames(a.Name, b.Name) })
	assignment, task := Assignment{}, 0
	for _, c := range byName {
		for range c.Instances {
			assignment.add(c.Name, supervisors[task%min(workers, len(supervisors))].Device)
			task++
		}
	}
	return assignment.pin(components)
}

// compareNames orders strings as Java does, by their UTF-16 code units.
func compareNames(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}
