package scenario

import (
	"encoding/json"
	"slices"
	"strings"

	"fogstorm/testbed/dryrun"
	"fogstorm/testbed/jar"
	"fogstorm/workloads"
)

// A Topology is the existing Storm job that a scenario imports.
type Topology struct {
	workloads.Topology

	// The rest is known only with a jar.
	Job        jar.Job
	Submission *jar.Submission              // nil without one
	Conf       map[string]json.RawMessage   // settings that override the job's own
	Since      map[string]string            // for a spout, the field with the Unix time in ms from which latency counts
	Types      map[string]map[string]string // for a replaced operator, the Java types of its fields

	origin     origin
	fluxAckers *int                    // as the Flux file's config has them
	keyShares  map[string][]dryrun.Key // by operator
	holds      map[string]bool         // what the scenario says, by bolt
	guesses    map[guess]bool
}

// component returns the one of that name, which is there.
func (t *Topology) component(name string) workloads.Component {
	return t.Components[slices.IndexFunc(t.Components, func(c workloads.Component) bool { return c.Name == name })]
}

// isStorms reports whether a stream or a component is one that Storm adds, as for ticks and checkpoints.
func isStorms(name string) bool { return strings.HasPrefix(name, "__") || strings.HasPrefix(name, "$") }

// edges returns the inputs that a component's author gave it.
func edges(c workloads.Component) (own []workloads.Edge) {
	for _, e := range c.Inputs {
		if e.Grouping == workloads.FieldsGrouping && len(e.Fields) == 0 {
			e.Grouping = workloads.GlobalGrouping // as Storm writes it
		}
		if !isStorms(e.From) && !isStorms(e.Stream) {
			own = append(own, e)
		}
	}
	return own
}

// streamsRead returns those of a component's streams that some bolt reads, sorted.
func (t *Topology) streamsRead(name string) (streams []string) {
	for _, c := range t.Components {
		for _, e := range edges(c) {
			if e.From == name {
				streams = append(streams, e.Stream)
			}
		}
	}
	slices.Sort(streams)
	return slices.Compact(streams)
}

// emitted returns the fields of all of a component's streams, sorted.
func emitted(c workloads.Component) (names []string) {
	for stream, fields := range c.Streams {
		if !isStorms(stream) {
			names = append(names, fields...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
