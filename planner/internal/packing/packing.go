// Package packing solves the linear program that packs operators into devices:
//
//	maximise value · x,  where x ≥ 0,  each device's use of two resources is within
//	its limits, and each operator's sum is at most 1
//
// by the revised simplex method, from x = 0. A column touches one device and one
// operator at most, so a pivot takes time in proportion to the columns, and not
// to the square of the devices. Tolerances are absolute, so callers should scale
// their numbers to be near 1.
package packing

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"fogstorm/planner/internal/slicex"
)

// The ways in which Solve fails.
var (
	ErrUnbounded = errors.New("the linear program has no maximum")
	ErrStalled   = errors.New("the simplex method does not converge")
)

const (
	minGain    = 1e-10 // for each unit of a column that enters
	minPivot   = 1e-8
	limitSlack = 1e-14 // by how much a pivot may overstep a limit, if that makes it a larger one
	maxWeight  = 1e6   // beyond which Devex starts afresh
)

// None is the Device or Operator of a column that touches none.
const None = -1

// A Pair is an amount of each resource.
type Pair [2]float64

// A Column is a variable. Each unit of it takes Use of its device, and adds 1 to its operator's sum.
type Column struct {
	Device, Operator int
	Use              Pair
	Value            float64
}

type solver struct {
	*basis
	x       []float64 // by column
	weights []float64 // by column: Devex's estimate of the squared length of its step
}

// Solve returns an optimal x, which is a vertex: on average a device has little
// more than two columns above zero. The limits are by device, and not negative.
func Solve(limits []Pair, operators int, columns []Column) ([]float64, error) {
	s := &solver{basis: slackBasis(len(limits), operators, columns)}
	s.x, s.weights = make([]float64, len(s.columns)), slices.Repeat([]float64{1}, len(s.columns))
	whole := rows{limits, slices.Repeat([]float64{1}, operators)}
	entering, prices := newRows(len(limits), operators), newRows(len(limits), operators)
	change := make([]float64, len(s.columns))

	stuck := 0 // pivots since the value last rose
	for range 100 * len(s.columns) {
		if !s.factorise() {
			break
		}
		s.express(whole, s.x)
		s.price(func(j int) float64 { return s.columns[j].Value }, prices)
		bland := stuck > 10*len(s.members) // greedy pivots are quick but can cycle; Bland's rule cannot
		in := s.entering(prices, bland)
		if in == None {
			return slicex.Times(len(columns), s.value), nil
		}
		entering.set(s.columns[in])
		s.express(entering, change)
		out := s.leaving(change, bland)
		if out == None {
			return nil, ErrUnbounded
		}
		stuck++
		if s.x[out] > limitSlack {
			stuck = 0
		}
		s.reweigh(in, out, change[out], prices)
		s.exchange(in, out)
	}
	return nil, ErrStalled
}

// entering returns the column that gains most for its weight (by Bland's rule,
// the first that gains), or None if none gains.
func (s *solver) entering(prices rows, bland bool) int {
	in, steepest := None, 0.0
	for j := range s.columns {
		c := &s.columns[j]
		if gain := c.Value - prices.times(c); gain > minGain && gain*gain > steepest*s.weights[j] && !s.isBasic[j] {
			in, steepest = j, gain*gain/s.weights[j]
			if bland {
				break
			}
		}
	}
	return in
}

// leaving returns the basic column that reaches zero first, or None. Ties go to
// the largest pivot (by Bland's rule, to the first column).
func (s *solver) leaving(change []float64, bland bool) int {
	step := math.Inf(1)
	for _, j := range s.members {
		if change[j] > minPivot {
			step = min(step, (max(0, s.x[j])+limitSlack)/change[j])
		}
	}
	out := None
	for _, j := range s.members {
		if change[j] <= minPivot || s.x[j]/change[j] > step {
			continue
		}
		if out == None || (bland && j < out) || (!bland && change[j] > change[out]) {
			out = j
		}
	}
	return out
}

// reweigh updates the weights for a pivot. It overwrites scratch.
func (s *solver) reweigh(in, out int, pivot float64, scratch rows) {
	weight := s.weights[in] / (pivot * pivot)
	if weight > maxWeight {
		s.weights = slices.Repeat([]float64{1}, len(s.weights))
		return
	}
	s.price(func(j int) float64 {
		if j == out {
			return 1
		}
		return 0
	}, scratch)
	s.weights[out] = 1
	for j := range s.columns {
		if a := scratch.times(&s.columns[j]); a*a*weight > s.weights[j] {
			s.weights[j] = a * a * weight
		}
	}
}

// value returns x[j] at the current vertex.
func (s *solver) value(j int) float64 {
	if !s.isBasic[j] {
		return 0
	}
	return max(0, s.x[j])
}

// A rows holds a number for each row of the program.
type rows struct {
	devices   []Pair
	operators []float64
}

func newRows(devices, operators int) rows {
	return rows{make([]Pair, devices), make([]float64, operators)}
}

// set makes r the coefficients of a column.
func (r rows) set(c Column) {
	clear(r.devices)
	clear(r.operators)
	if c.Device != None {
		r.devices[c.Device] = c.Use
	}
	if c.Operator != None {
		r.operators[c.Operator] = 1
	}
}

// times returns the product of r and the coefficients of a column.
func (r *rows) times(c *Column) float64 {
	product := 0.0
	if c.Device != None {
		product = r.devices[c.Device].dot(c.Use)
	}
	if c.Operator != None {
		product += r.operators[c.Operator]
	}
	return product
}

func (a Pair) dot(b Pair) float64   { return a[0]*b[0] + a[1]*b[1] }
func (a Pair) cross(b Pair) float64 { return a[0]*b[1] - a[1]*b[0] }

// A basis has as many columns as there are rows. Two on each device are its key columns, as in generalised upper
// bounding: they take up whatever the others leave of the device's two rows. That leaves a square system of the
// operators' rows and the other columns, which is the core.
type basis struct {
	columns []Column // the caller's, then the slack of each row
	isBasic []bool   // by column
	members []int
	devices []device
	others  []int // the members that are no keys
	core    mat.LU
	size    int // of the core
}

type device struct {
	members []int   // the first two are the keys
	inverse [2]Pair // of the keys' use: inverse[k] · use is how much of key k has that use
}

func slackBasis(devices, operators int, columns []Column) *basis {
	b := &basis{columns: slices.Clip(columns), devices: make([]device, devices), size: operators}
	for u := range devices {
		b.devices[u].members = []int{len(b.columns), len(b.columns) + 1}
		b.columns = append(b.columns, Column{u, None, Pair{1, 0}, 0}, Column{u, None, Pair{0, 1}, 0})
		b.chooseKeys(u)
	}
	for i := range operators {
		b.columns = append(b.columns, Column{Device: None, Operator: i})
	}
	b.isBasic = make([]bool, len(b.columns))
	for j := len(columns); j < len(b.columns); j++ {
		b.isBasic[j] = true
		b.members = append(b.members, j)
	}
	return b
}

// exchange replaces one member by another column.
func (b *basis) exchange(in, out int) {
	b.isBasic[in], b.isBasic[out] = true, false
	b.members[slices.Index(b.members, out)] = in
	from, to := b.columns[out].Device, b.columns[in].Device
	if to != None {
		b.devices[to].members = append(b.devices[to].members, in)
	}
	if from != None {
		b.devices[from].members = slices.DeleteFunc(b.devices[from].members, func(j int) bool { return j == out })
		b.chooseKeys(from)
	}
}

// chooseKeys makes the two members of device u whose uses differ most its keys.
func (b *basis) chooseKeys(u int) {
	d := &b.devices[u]
	first, second, largest := 0, 1, 0.0
	for l, j := range d.members {
		for k, i := range d.members[:l] {
			if area := math.Abs(b.columns[i].Use.cross(b.columns[j].Use)); area > largest {
				first, second, largest = k, l, area
			}
		}
	}
	if largest == 0 {
		d.members = nil // factorise fails
		return
	}
	d.members[0], d.members[first] = d.members[first], d.members[0]
	d.members[1], d.members[second] = d.members[second], d.members[1]
	p, q := b.columns[d.members[0]].Use, b.columns[d.members[1]].Use
	area := p.cross(q)
	d.inverse = [2]Pair{{q[1] / area, -q[0] / area}, {-p[1] / area, p[0] / area}}
}

// keys calls visit with the keys of device u, and how much of each makes up a use.
func (b *basis) keys(u int, use Pair, visit func(key int, amount float64)) {
	if u != None {
		d := &b.devices[u]
		visit(d.members[0], d.inverse[0].dot(use))
		visit(d.members[1], d.inverse[1].dot(use))
	}
}

// factorise prepares for express and price. It fails if rounding has made the basis singular.
func (b *basis) factorise() bool {
	b.others = b.others[:0]
	for _, j := range b.members {
		if u := b.columns[j].Device; u == None || slices.Index(b.devices[u].members, j) > 1 {
			b.others = append(b.others, j)
		} else if b.devices[u].members == nil {
			return false
		}
	}
	if len(b.others) != b.size {
		return false
	}
	core := mat.NewDense(b.size, b.size, nil)
	for k, j := range b.others {
		take := func(column int, amount float64) {
			if i := b.columns[column].Operator; i != None {
				core.Set(i, k, core.At(i, k)-amount)
			}
		}
		take(j, -1)
		b.keys(b.columns[j].Device, b.columns[j].Use, take)
	}
	b.core.Factorize(core)
	return b.core.Cond() < mat.ConditionTolerance
}

// solveCore replaces v by the solution of the core's system, or of its transpose.
func (b *basis) solveCore(v []float64, transposed bool) {
	vector := mat.NewVecDense(b.size, v)
	_ = b.core.SolveVecTo(vector, transposed, vector) // its one error, a singular core, is ruled out by factorise
}

// express sets x[j], for each member j, so that together they make up the target.
func (b *basis) express(target rows, x []float64) {
	rest := slices.Clone(target.operators)
	for u, use := range target.devices {
		b.keys(u, use, func(key int, amount float64) {
			x[key] = amount
			if i := b.columns[key].Operator; i != None {
				rest[i] -= amount
			}
		})
	}
	b.solveCore(rest, false)
	for k, j := range b.others {
		x[j] = rest[k]
		b.keys(b.columns[j].Device, b.columns[j].Use, func(key int, amount float64) { x[key] -= amount * rest[k] })
	}
}

// price sets the price of each row so that every member costs its value.
func (b *basis) price(value func(column int) float64, prices rows) {
	for k, j := range b.others {
		prices.operators[k] = value(j)
		b.keys(b.columns[j].Device, b.columns[j].Use, func(key int, amount float64) { prices.operators[k] -= amount * value(key) })
	}
	b.solveCore(prices.operators, true)
	for u, d := range b.devices {
		prices.devices[u] = Pair{}
		for k, key := range d.members[:2] {
			rest := value(key)
			if i := b.columns[key].Operator; i != None {
				rest -= prices.operators[i]
			}
			prices.devices[u][0] += rest * d.inverse[k][0]
			prices.devices[u][1] += rest * d.inverse[k][1]
		}
	}
}
