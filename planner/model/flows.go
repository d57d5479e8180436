package model

import (
	"maps"
	"slices"
	"time"
)

// A Flow is a source and a sink that it reaches.
type Flow struct {
	Source, Sink string
	// Readings counts those of the source, in a second, that have a result at the sink.
	Readings float64
	// Windows counts the ends of timed windows, in a second, that have a result
	// at the sink, by the window's length. It has the windows that the source feeds.
	Windows map[time.Duration]float64
}

// Rate returns the flow's samples of latency in a second.
func (f Flow) Rate() float64 {
	rate := f.Readings
	for _, length := range slices.Sorted(maps.Keys(f.Windows)) {
		rate += f.Windows[length]
	}
	return rate
}

// Flows returns all of the job's, ordered by source and then by sink.
func (j Job) Flows() (flows []Flow) {
	sources, rates := j.sourcesOf(), j.InputRates()
	for _, sink := range j.Operators {
		if !j.IsSink(sink.Name) {
			continue
		}
		part := j.upTo(sink.Name)
		yields := part.yields()
		for _, source := range sources[sink.Name] {
			f := Flow{source, sink.Name, rates[source] * yields[source].chance(), map[time.Duration]float64{}}
			for _, o := range part.Operators {
				if !o.Timed() || !slices.Contains(sources[o.Name], source) {
					continue
				}
				length := o.Task.Window.Time
				keys := o.Selectivity * rates[o.Name] * length.Seconds()
				if chance := part.onward(o, yields).times(keys).chance(); chance > 0 {
					f.Windows[length] = max(f.Windows[length], chance/length.Seconds())
				}
			}
			flows = append(flows, f)
		}
	}
	slices.SortStableFunc(flows, func(a, b Flow) int { return j.Index(a.Source) - j.Index(b.Source) })
	return flows
}

// sourcesOf returns the sources that reach each operator. A source reaches itself.
func (j Job) sourcesOf() map[string][]string {
	sources := map[string][]string{}
	for _, o := range j.Operators {
		var all []string
		if o.IsSource() {
			all = append(all, o.Name)
		}
		for _, input := range o.Inputs {
			all = append(all, sources[input]...)
		}
		slices.Sort(all)
		sources[o.Name] = slices.Compact(all)
	}
	return sources
}

// upTo returns the job that is left of the named operator and those that reach it.
func (j Job) upTo(name string) Job {
	needed := map[string]bool{name: true}
	for _, o := range slices.Backward(j.Operators) {
		for _, input := range o.Inputs {
			needed[input] = needed[input] || needed[o.Name]
		}
	}
	j.Operators = slices.DeleteFunc(slices.Clone(j.Operators), func(o Operator) bool { return !needed[o.Name] })
	return j
}
