package scenario

import (
	"time"

	"fogstorm/planner/model"
)

// applyLoads gives stand-ins the memory and the work that their Flux file reserves for them, unless the scenario says otherwise.
// A load is for one of the job's own executors. The work fills the reserved CPU at the scenario's rates, and stays a guess.
func applyLoads(r *reader, entries []*operatorEntry) {
	rates := jobOf(entries).InputRates()
	for _, e := range entries {
		c := e.component
		executors := float64(c.Parallelism)
		if !e.Has("memory") {
			e.Memory = model.Bytes(min(executors*c.MemoryLoad*float64(model.MiB), operatorMemory.Most))
		}
		switch cores := executors * c.CPULoad / 100; {
		case cores == 0:
		case rates[e.Name] == 0:
			r.warnings.add("no tuple reaches %s, so its CPU load does not count", quote(e.Name))
		case e.Has("work"):
		default:
			e.Work = time.Duration(min(cores/rates[e.Name]*float64(time.Second), work.Most))
			e.guessedWork = true
		}
	}
}
