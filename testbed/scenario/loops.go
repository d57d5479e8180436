package scenario

import (
	"math"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// inputsOf returns the components that a bolt reads, each once.
func inputsOf(c workloads.Component) (inputs []string) {
	for _, e := range edges(c) {
		if !slices.Contains(inputs, e.From) {
			inputs = append(inputs, e.From)
		}
	}
	return inputs
}

// readers returns the bolts that read a component.
func (t *Topology) readers(name string) []string {
	reads := func(c workloads.Component) bool { return slices.Contains(inputsOf(c), name) }
	return transform(where(t.Components, reads), func(c workloads.Component) string { return c.Name })
}

// backInputs returns, for each bolt, the inputs without which the job has no loop. It follows the streams
// from the components that have no input, and a stream leads back if it ends at a bolt on the way so far.
func backInputs(t *Topology) map[string][]string {
	back, visited := map[string][]string{}, map[string]bool{}
	var follow func(name string, way []string)
	follow = func(name string, way []string) {
		if visited[name] {
			return
		}
		visited[name] = true
		way = append(way, name)
		for _, reader := range t.readers(name) {
			if slices.Contains(way, reader) {
				back[reader] = append(back[reader], name)
			}
			follow(reader, way)
		}
	}
	starts := where(t.Components, func(c workloads.Component) bool { return edges(c) == nil })
	ticked := where(t.Components, t.getsTicks) // One of these drives a loop that nothing enters.
	for _, c := range slices.Concat(starts, ticked, t.Components) {
		follow(c.Name, nil)
	}
	return back
}

func jobOf(entries []*operatorEntry) model.Job {
	return model.Job{Operators: transform(entries, func(e *operatorEntry) model.Operator { return e.Operator })}
}

// checkLoops faults the keys that cannot hold in a loop, and sees that tuples leave every loop.
func checkLoops(entries []*operatorEntry) {
	job := jobOf(entries)
	for _, loop := range job.Loops() {
		after := job.Reached(loop[0])
		for _, e := range entries {
			if e.Deliver != "" && slices.Contains(loop, e.Name) {
				e.fail("deliver", "%s is in a loop, and only a bolt that nothing reads can deliver; remove deliver", quote(e.Name))
			}
			if after[e.Name] && (e.givenScope == model.DeviceScope || e.givenScope == model.SiteScope) {
				e.fail("key_scope", "the loop through %s may take a key of %s to any of its devices; remove key_scope",
					quote(loop[0]), quote(e.Name))
			}
		}
		guessExit(entries, loop)
	}
	if name := jobOf(entries).EndlessLoop(); name != "" {
		entries[job.Index(name)].fail("", "by these selectivities and takes, as many tuples come back to %s as it gets, so its loop never ends; "+
			"lower the takes of the stream that leads back", quote(name))
	}
}

// guessExit halves those takes that lead back and that the scenario does not give, until the loop ends.
func guessExit(entries []*operatorEntry, loop []string) {
	members := where(entries, func(e *operatorEntry) bool { return slices.Contains(loop, e.Name) })
	const mostHalvings = 40 // enough for the largest selectivity and takes
	for n := 0; n < mostHalvings && jobOf(members).EndlessLoop() != ""; n++ {
		for _, e := range members {
			given, _ := mapOf(takenByImport, "takes", "", nil).from(e.section, "takes")
			for _, input := range e.Back {
				if _, isGiven := given[input]; isGiven || e.IsSource() {
					continue
				}
				setTakes(&e.Operator, input, e.Taken(input)/2)
				if !slices.Contains(e.guessedTakes, input) {
					e.guessedTakes = append(e.guessedTakes, input)
				}
			}
		}
	}
}

// hopsInLoops returns how many hops a reading makes in loops beyond its first lap, on average.
func hopsInLoops(job model.Job) (hops int) {
	rates := job.InputRates()
	for _, loop := range job.Loops() {
		for _, name := range loop {
			o := job.Operators[job.Index(name)]
			if forward := job.ForwardRate(o, rates); forward > 0 {
				hops += len(loop) * int(math.Ceil(rates[name]/forward-1))
			}
		}
	}
	return hops
}
