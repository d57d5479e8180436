package chart

import (
	"math"
	"slices"
	"strconv"
)

// An Axis spans the data and, unless it is logarithmic or tight, zero.
type Axis struct {
	Title string    // with the unit
	Log   bool      // values of zero and less are then left out
	Tight bool      // for values whose distance from zero means nothing
	Span  []float64 // further values to span, so that charts can share a scale
}

// largest keeps the arithmetic on values from overflowing.
const largest = 1e15

func (a Axis) shows(v float64) bool {
	return math.Abs(v) < largest && (!a.Log || v > 1/largest)
}

// A scale maps an axis to pixels.
type scale struct {
	Axis
	ticks    []float64 // the first and the last are its ends
	from, to float64   // the pixels of those
}

// scale chooses round ticks, no more than about n, that span the values.
func (a Axis) scale(values []float64, n int) scale {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range slices.Concat(values, a.Span) {
		if a.shows(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	if low > high {
		low, high = 1, 1
	}
	if a.Log {
		return scale{Axis: a, ticks: logTicks(low, high, max(n, 2))}
	}
	if !a.Tight {
		low, high = min(low, 0), max(high, 0)
	}
	return scale{Axis: a, ticks: linearTicks(low, high, max(n, 2))}
}

func linearTicks(low, high float64, n int) []float64 {
	if high-low < 1/largest {
		high = low + 1
	}
	least := (high - low) / float64(n)
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 2.5, 5, 10} {
		if step*factor >= least {
			step *= factor
			break
		}
	}
	var ticks []float64
	for i := int(math.Floor(low/step + 1e-9)); i <= int(math.Ceil(high/step-1e-9)); i++ {
		ticks = append(ticks, float64(i)*step)
	}
	return ticks
}

// logTicks are 1, 2 and 5 in each decade if there is room, or else whole decades.
func logTicks(low, high float64, n int) []float64 {
	factors, stride := []float64{1, 2, 5}, 1
	if decades := math.Log10(high / low); 3*decades > float64(n) {
		factors, stride = []float64{1}, int(math.Ceil(decades/float64(n)))
	}
	var ticks []float64
	for power := int(math.Floor(math.Log10(low))); ; power += stride {
		for _, factor := range factors {
			tick := factor * math.Pow10(power)
			if tick <= low {
				ticks = nil
			}
			ticks = append(ticks, tick)
			if tick >= high && len(ticks) > 1 {
				return ticks
			}
		}
	}
}

func (s scale) end() float64 { return s.ticks[len(s.ticks)-1] }

// at returns the pixel of a value, or of the nearer end if the value is beyond it.
func (s scale) at(v float64) float64 {
	low, high := s.ticks[0], s.end()
	v = min(max(v, low), high)
	if s.Log {
		v, low, high = math.Log(v), math.Log(low), math.Log(high)
	}
	return s.from + (v-low)/(high-low)*(s.to-s.from)
}

func tickText(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }

// bottomAxis writes a scale's ticks and title below what is there.
func (c *canvas) bottomAxis(x scale) {
	c.line(x.from, c.y, x.to, c.y, muted)
	for _, tick := range x.ticks {
		c.line(x.at(tick), c.y, x.at(tick), c.y+4, muted)
		c.text(x.at(tick), c.y+13, c.width, tickText(tick), centred+quiet)
	}
	c.text(c.width/2, c.y+31, c.width-2*margin, x.title(), centred+quiet)
	c.y += 39
}

func (a Axis) title() string {
	if a.Log {
		return a.Title + ", log scale"
	}
	return a.Title
}

// across lays a scale from left to as near the right edge as its last tick's text allows.
func (c *canvas) across(a Axis, values []float64, left float64) scale {
	x := a.scale(values, int((c.width-left)/52))
	x.from = max(left, margin+textWidth(tickText(x.ticks[0]))/2)
	x.to = c.width - margin - textWidth(tickText(x.end()))/2
	return x
}
