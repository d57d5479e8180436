package export

import (
	"encoding/json"

	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/testbed/scenario"
)

// Extras are what a plan file holds beside the plan. Trials and exports give the plug-in the same.
type Extras struct {
	Splittable []string                   `json:"splittable"`         // spouts, and bolts with one instance, that may get more
	Settings   map[string]json.RawMessage `json:"settings,omitempty"` // for the topology, where the job has none of its own
	HeapMiB    map[string]int             `json:"heap_mib,omitempty"` // of a worker on each device
}

// ExtrasOf returns those of any plan for the scenario.
func ExtrasOf(s *scenario.Scenario) Extras {
	extras := Extras{Splittable: s.Splittable(), Settings: storm.ExportedToTopology.JSON(), HeapMiB: map[string]int{}}
	for _, d := range s.Fleet.Devices {
		extras.HeapMiB[d.Name] = planner.HeapMiB(d)
	}
	return extras
}

// Renamed returns them with other names for the devices.
func (e Extras) Renamed(name func(device string) string) Extras {
	heaps := map[string]int{}
	for device, heap := range e.HeapMiB {
		heaps[name(device)] = heap
	}
	e.HeapMiB = heaps
	return e
}
