package tune

import "math"

// points is the length of a curve. Delays that fall between two points are
// shared out between them, which keeps a mean exact and blurs a percentile by
// about 2% of the longest path.
const points = 56

// curveMargin is the length of a curve over that of the slowest way. The margin holds what rounding to points pushes later.
const curveMargin = 1.15

// A curve is the distribution of the time until a tuple's last result. The chance that no result comes
// later than b steps is at[b]. That includes the chance of no result at all, which is none.
type curve struct {
	none float64
	at   [points]float64
}

// empty makes the curve that of a tuple that has no result.
func (c *curve) empty() {
	c.none = 1
	for b := range c.at {
		c.at[b] = 1
	}
}

// immediate makes the curve that of a tuple whose result is there at once.
func (c *curve) immediate() {
	c.empty()
	c.none = 0
}

// add mixes in a share of another curve, delayed by a number of steps.
func (c *curve) add(share float64, other *curve, steps float64) {
	whole := points - 1
	if steps < points { // and so neither infinite nor NaN
		whole = int(steps)
	}
	late := share * min(1, steps-float64(whole))
	early, before := share-late, other.none
	c.none += share * before
	for b := range c.at[:whole] {
		c.at[b] += share * before
	}
	to := c.at[whole:]
	for b, chance := range other.at[:len(to)] {
		to[b] += early*chance + late*before
		before = chance
	}
}

// join makes the curve that of the later of two independent results: its own and the other's.
func (c *curve) join(other *curve) {
	c.none *= other.none
	for b := range c.at {
		c.at[b] *= other.at[b]
	}
}

// multiply makes the curve that of the last result of several independent tuples.
// Their number is the given mean, rounded up or down at random.
func (c *curve) multiply(tuples float64) {
	if tuples == 1 {
		return
	}
	whole, extra := math.Modf(tuples)
	latest := func(chance float64) float64 {
		all := 1 - extra + extra*chance
		switch whole {
		case 0:
			return all
		case 1:
			return all * chance
		}
		return all * math.Pow(chance, whole)
	}
	c.none = latest(c.none)
	for b, chance := range &c.at {
		c.at[b] = latest(chance)
	}
}

// mean returns the mean in steps, over the tuples that have a result.
func (c *curve) mean() float64 {
	later := 0.0
	for _, chance := range &c.at {
		later += 1 - chance
	}
	return later / (1 - c.none)
}

// percentile returns the q-th quantile in steps, for q from 0 to 1.
func (c *curve) percentile(q float64) float64 {
	wanted, before := c.none+q*(1-c.none), c.none
	for b, chance := range &c.at {
		if chance > wanted {
			return max(0, float64(b)-0.5+(wanted-before)/(chance-before))
		}
		before = chance
	}
	return points
}
