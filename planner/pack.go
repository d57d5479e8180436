package planner

import (
	"errors"
	"fmt"
	"math"

	"fogstorm/planner/internal/simplex"
)

// maxPackCells bounds the size (rows × columns) of pack's linear program: 32 MB.
const maxPackCells = 4_000_000

// errNoRoom says that no plan was found, though none is proven impossible.
var errNoRoom = errors.New("found no room for every operator; add capacity, or allow the operators more devices")

// pack returns some feasible layout, whatever its latency. It finds the least
// capacity that must be added for the job to fit, by a linear program; if that
// is not zero, the error says what to add and where.
func (in *instance) pack() (*layout, error) {
	l := in.sourceLayout()
	resources, total := in.Units.resources(), in.totalNeed()
	n := len(in.Devices)

	// Rows: each resource on each device, then each operator's sum. Columns: what
	// is added to each resource on each device, then each operator on each device.
	// Resources count in the job's whole need, which weighs CPU and RAM alike.
	limits := len(resources) * n
	rows, columns := limits+len(in.movable), limits+len(in.movable)*n
	if rows*columns > maxPackCells {
		return nil, errNoRoom
	}
	column := func(k, u int) int { return limits + k*n + u }
	var lp simplex.Program
	lp.Reset(rows, columns)
	for ri, r := range resources {
		whole := r.of(total)
		if whole == 0 {
			continue
		}
		for u := range n {
			limit := ri*n + u
			for k, i := range in.movable {
				lp.Row(limit)[column(k, u)] = r.of(in.ops[i].need) / whole
			}
			lp.Row(limit)[limit] = -1
			lp.BoundRow(limit, math.Inf(-1), max(0, r.of(l.free[u]))/whole)
			lp.SetColumn(limit, 1, 0, math.Inf(1))
		}
	}
	for k, i := range in.movable {
		lp.BoundRow(limits+k, 1, 1)
		for u, allowed := range in.ops[i].allowed {
			if allowed {
				lp.Row(limits + k)[column(k, u)] = 1
				lp.SetColumn(column(k, u), 0, 0, 1)
			}
		}
	}
	if lp.Solve() != nil {
		return nil, errNoRoom
	}

	var additions []string
	for ri, r := range resources {
		for u, d := range in.Devices {
			if short := lp.Value(ri*n+u) * r.of(total); short > tolerance {
				additions = append(additions, fmt.Sprintf("%s on %s by %s", r.name, d.Name, r.amount(short)))
			}
		}
	}
	if len(additions) > 0 {
		return nil, in.explain(cannotFit("no plan gives every operator both its CPU and its memory on devices that it may use; "+
			"the closest plan is short of %s; add that, or allow the operators more devices", list(additions)))
	}
	for k, i := range in.movable {
		var s split
		for u := range n {
			if share := lp.Value(column(k, u)); share > 0 {
				s = append(s, part{u, share})
			}
		}
		l.set(i, s)
	}
	return l, nil
}
