package planner

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const defaultTimeLimit = 10 * time.Second

// A proof is what an exact placement knows of the plans that it did not return.
type proof struct {
	bound    float64 // none of them has a lower F
	timedOut bool
}

func withTimeLimit(ctx context.Context, opts Options) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(opts.TimeLimit, defaultTimeLimit))
}

// plainBound returns a bound on the F of any plan that costs next to nothing to
// compute. It counts only links: a sender opens one to each of its receiver's
// devices but its own, and a small room forces an operator onto several.
func (in *instance) plainBound() float64 {
	l := in.sourceLayout()
	arrival := make([]float64, len(in.ops))
	for _, j := range in.movable {
		rooms := l.rooms(j)
		slices.SortFunc(rooms, func(a, b part) int { return cmp.Compare(b.share, a.share) })
		devices := len(fillInTurn(rooms, 0))
		for _, i := range in.ops[j].parents {
			links := max(0, devices-1)
			if len(in.ops[i].fixed) > devices { // one sender is none of them
				links = devices
			}
			arrival[j] = max(arrival[j], arrival[i]+in.Alpha*float64(links))
		}
	}
	return in.objective(slices.Max(arrival), 1)
}
