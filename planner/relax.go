package planner

import (
	"context"
	"errors"
	"math"
	"slices"

	"fogstorm/planner/internal/simplex"
	"fogstorm/planner/internal/slicex"
)

// maxRelaxCells bounds the size (rows × columns) of a relaxation: 32 MB.
const maxRelaxCells = 4_000_000

var errTooLarge = errors.New("the relaxation is too large")

// A relaxation is a linear program that bounds F over a box. F < cutoff is the same as
//
//	latency − cutoff · (1 + beta · DQ) < 0
//
// so it minimises the left side. Its columns are the spans' shares, the readings
// checked of each source on each device, each operator's arrival time, and the
// latency. Two things in send(i,j,u) are not linear, and are underestimated:
//
//   - A link to a span that is not linked counts as share / high of a link, and such a span sends nothing.
//   - The product of x = x[i][u] and g = Σv cost[u][v] · x[j][v] becomes McCormick's two planes,
//     x₀·g + g₀·x − x₀·g₀, through the lowest and through the highest corner (x₀, g₀).
//
// Both errors vanish as boxes shrink. It keeps buffers, so it serves one goroutine.
type relaxation struct {
	*instance
	start *layout // the sources alone
	cells int     // how many more its programs may have, in all

	// These describe the box that is being bounded.
	spans               []span
	extents             []extent    // by operator
	mostFree, leastFree []Resources // by device: with every share at its low, and at its high
	checks              []checkSpan
	surelyChecked       float64 // the least DQ
	freelyChecked       float64 // the part of DQ that is granted without a column
	unit                float64 // the cutoff: times count in it, to keep the program's numbers near 1

	lp      simplex.Program
	weights []float64 // scratch
	limits  []limit
	limitOn [][2]int // by device and resource: its row, or -1
}

// A limit is a capacity that the box can exceed.
type limit struct {
	device, resource int
	scale            float64 // of its row
}

func newRelaxation(in *instance) *relaxation {
	n, start := len(in.Devices), in.sourceLayout()
	start.free = slicex.Map(start.free, Resources.atLeastZero) // the sources may exceed a capacity by the tolerance
	return &relaxation{
		instance: in, start: start, extents: make([]extent, len(in.ops)),
		mostFree: make([]Resources, n), leastFree: make([]Resources, n), weights: make([]float64, n), limitOn: make([][2]int, n),
	}
}

func (r *relaxation) checkColumn(k int) int   { return len(r.spans) + k }
func (r *relaxation) arrivalColumn(i int) int { return len(r.spans) + len(r.checks) + i }
func (r *relaxation) latencyColumn() int      { return r.arrivalColumn(len(r.ops)) }

// solve tightens the box, and returns the least latency − cutoff · (1 + beta · DQ) in it,
// over cutoff. The error is simplex.ErrInfeasible if no plan in the box can be below 0.
func (r *relaxation) solve(ctx context.Context, b *box, cutoff float64) (float64, error) {
	if !r.tighten(b) || !r.boundChecks(b) {
		return 0, simplex.ErrInfeasible
	}
	r.findLimits()
	rows, columns := r.countRows(), r.latencyColumn()+1
	if rows*columns > min(r.cells, maxRelaxCells) {
		return 0, errTooLarge
	}
	r.cells -= rows * columns
	r.lp.Reset(rows, columns)
	r.unit = cutoff
	r.addLimits()
	r.addChecks()
	for k, s := range r.spans {
		r.lp.SetColumn(k, 0, s.low, s.high)
	}
	r.lp.SetColumn(r.latencyColumn(), 1, 0, 1+r.Beta) // any more is above the cutoff
	for _, j := range r.movable {
		r.addOperator(j)
	}
	least, err := r.lp.LowerBound(ctx)
	return least - (1 + r.Beta*r.freelyChecked), err
}

// leastF turns what solve returned into a bound on F. F / cutoff − 1 is at least
// excess / (1 + beta · DQ), which if negative is lowest at the least DQ.
func (r *relaxation) leastF(excess float64) float64 {
	return r.unit * (1 + min(0, excess)/(1+r.Beta*r.surelyChecked))
}

// countRows returns how many rows the program may need. Any that are left over stay empty.
func (r *relaxation) countRows() int {
	rows := len(r.limits) + len(r.movable) + len(slicex.Where(r.checks, func(c checkSpan) bool { return c.onChildren }))
	for i, op := range r.ops {
		perEdge := len(op.fixed)
		if !op.isSource() {
			perEdge = 1 + 2*slicex.Sum(r.spansOf(i), span.links)
		}
		rows += max(1, perEdge*len(op.children))
	}
	return rows
}

func (r *relaxation) addOperator(j int) {
	r.lp.SetColumn(r.arrivalColumn(j), 0, 0, 1+r.Beta)
	sum := r.lp.AddRow(1, 1)
	for k := r.extents[j].first; k < r.extents[j].end; k++ {
		sum[k] = 1
	}
	if len(r.ops[j].children) == 0 {
		row := r.lp.AtMost(0)
		row[r.arrivalColumn(j)], row[r.latencyColumn()] = 1, -1
	}
	for _, i := range r.ops[j].parents {
		for _, p := range r.ops[i].fixed {
			r.addSend(i, j, p.device, p.share, 0)
		}
		if r.ops[i].isSource() {
			continue
		}
		r.addMeanSend(i, j)
		for k := r.extents[i].first; k < r.extents[i].end; k++ {
			if s := r.spans[k]; s.linked {
				least, most := r.costRange(s.device, j)
				r.addSend(i, j, s.device, s.low, least)[k] = r.sent(i, j) * least / r.unit
				r.addSend(i, j, s.device, s.high, most)[k] = r.sent(i, j) * most / r.unit
			}
		}
	}
}

// addSend adds arrival[i] + send(i,j,u) ≤ arrival[j], with the plane through (share, cost)
// in place of the product. The caller adds the term in the sender's share.
func (r *relaxation) addSend(i, j, u int, share, cost float64) []float64 {
	batches := r.sent(i, j) * share
	row, constant := r.lp.NextRow(), -batches*cost
	for k := r.extents[j].first; k < r.extents[j].end; k++ {
		to := &r.spans[k]
		price := batches * r.Cost[u][to.device]
		switch {
		case to.device == u:
		case to.linked:
			constant += r.Alpha
		default:
			price += r.Alpha / max(to.high, minShare)
		}
		row[k] = price / r.unit
	}
	row[r.arrivalColumn(i)], row[r.arrivalColumn(j)] = 1, -1
	return r.lp.AtMost(-constant / r.unit)
}

// addMeanSend adds that an edge takes at least the mean of its senders' sends, which
// holds for senders that are not linked too. With n senders and h[v] the least of
// Σu cost[u][v] · x[i][u], the mean is at least
//
//	s[i] / n · Σv h[v] · x[j][v]  +  alpha · (links, less one if a receiver may be a sender)
func (r *relaxation) addMeanSend(i, j int) {
	senders := r.spansOf(i)
	n, decided := float64(len(senders)), slicex.Sum(senders, span.links) == len(senders)
	row, constant := r.lp.NextRow(), 0.0
	if !decided {
		constant = -r.Alpha
	}
	for k := r.extents[j].first; k < r.extents[j].end; k++ {
		to, link := &r.spans[k], r.Alpha
		price := 0.0
		if decided {
			weights := r.weights[:len(senders)]
			for m, from := range senders {
				weights[m] = r.Cost[from.device][to.device]
				if from.device == to.device {
					link -= r.Alpha / n
				}
			}
			price = r.sent(i, j) / n * leastMean(senders, weights)
		}
		if to.linked {
			constant += link
		} else {
			price += link / max(to.high, minShare)
		}
		row[k] = price / r.unit
	}
	row[r.arrivalColumn(i)], row[r.arrivalColumn(j)] = 1, -1
	r.lp.AtMost(-constant / r.unit)
}

// costRange returns the least and the most of Σv cost[u][v] · x[j][v].
func (r *relaxation) costRange(u, j int) (least, most float64) {
	spans := r.spansOf(j)
	extreme := func(sign float64) float64 {
		weights := r.weights[:len(spans)]
		for k, s := range spans {
			weights[k] = sign * r.Cost[u][s.device]
		}
		return sign * leastMean(spans, weights)
	}
	return extreme(1), extreme(-1)
}

// findLimits lists the capacities that need a row.
func (r *relaxation) findLimits() {
	r.limits = r.limits[:0]
	for u, d := range r.Devices {
		for resource, free := range r.leastFree[u].amounts() {
			r.limitOn[u][resource] = -1
			if has := d.amounts()[resource]; free < -roundoff*has && has > 0 {
				r.limitOn[u][resource] = len(r.limits)
				r.limits = append(r.limits, limit{u, resource, has})
			}
		}
	}
}

// addLimits adds the first rows, which keep the capacities.
func (r *relaxation) addLimits() {
	for _, l := range r.limits {
		r.lp.AtMost(r.start.free[l.device].amounts()[l.resource] / l.scale)
	}
	use := func(column, u int, need Resources) {
		for resource, row := range r.limitOn[u] {
			if row >= 0 {
				r.lp.Row(row)[column] = need.amounts()[resource] / r.limits[row].scale
			}
		}
	}
	for k, s := range r.spans {
		use(k, s.device, r.ops[s.op].need)
	}
	for k, c := range r.checks {
		use(r.checkColumn(k), c.device, r.ops[c.source].check)
	}
}

// plan returns the shares of the last solution as a layout, or nil if they are not feasible.
func (r *relaxation) plan() *layout {
	l := r.sourceLayout()
	for _, i := range r.movable {
		var s split
		for k := r.extents[i].first; k < r.extents[i].end; k++ {
			if share := r.lp.Value(k); share > sumMargin {
				s = append(s, part{r.spans[k].device, share})
			}
		}
		total := s.total()
		if math.Abs(total-1) > tolerance {
			return nil
		}
		for k := range s {
			s[k].share /= total
		}
		l.set(i, s)
	}
	overloaded := func(free Resources) bool { return min(free.CPU, free.RAM) < -tolerance/10 }
	if slices.ContainsFunc(l.free, overloaded) || len(l.restrictionErrors()) > 0 {
		return nil
	}
	return l
}
