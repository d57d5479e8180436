package testbed

import (
	"fmt"
	"slices"
	"time"

	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// cyclesOf returns a timing with all that repeats in a run of the placements.
func cyclesOf(s *scenario.Scenario, placements []placement) record.Timing {
	cycles := traceCycles(s, placements)
	crossed := len(cycles) > 0 && len(s.Cycles()) > 0
	for _, c := range s.Cycles() {
		cycles = append(cycles, record.Cycle{What: c.What, Length: max(c.Length, time.Millisecond).Seconds()})
	}
	return record.Timing{Cycles: cycles, Crossed: crossed}
}

// traceCycles returns one for each length of the traces on the links that a placement may use.
func traceCycles(s *scenario.Scenario, placements []placement) (cycles record.Cycles) {
	used := func(pair [2]int) bool {
		a, b := s.Fleet.Devices[pair[0]].Name, s.Fleet.Devices[pair[1]].Name
		// Acknowledgements take the way back.
		return slices.ContainsFunc(placements, func(p placement) bool { return p.sends(s, a, b) || p.sends(s, b, a) })
	}
	for _, use := range fogify.Traces(s.Fleet) {
		length := use.Trace.Period.Seconds()
		i := slices.IndexFunc(use.Pairs, used)
		if i < 0 || slices.ContainsFunc(cycles, func(c record.Cycle) bool { return c.Length == length }) {
			continue
		}
		from, to := s.Fleet.Devices[use.Pairs[i][0]].Name, s.Fleet.Devices[use.Pairs[i][1]].Name
		cycles = append(cycles, record.Cycle{What: fmt.Sprintf("the trace from %s to %s", from, to), Length: length})
	}
	return cycles
}

// sends reports whether the placement's tuples may go from one device to another.
// Only a plan that stays the same, for a job without ackers or services, rules that out.
func (p placement) sends(s *scenario.Scenario, from, to string) bool {
	if p.Drawn || len(p.plan.Standby) > 0 || len(s.Fleet.Services) > 0 || hasJar(s) || s.Job.Acking {
		return true
	}
	runs := func(operator, device string) bool { return p.plan.Shares[operator][device] > 0 }
	return slices.ContainsFunc(s.Job.Operators, func(o model.Operator) bool {
		reads := o.At[from] > 0 && !o.PinnedBy(p.plan.Shares[o.Name]) || slices.ContainsFunc(o.Inputs, func(input string) bool { return runs(input, from) })
		return reads && runs(o.Name, to) || o.Deliver == to && runs(o.Name, from)
	})
}
