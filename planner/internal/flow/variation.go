package flow

import (
	"math"
	"math/rand/v2"
)

// A variation is a factor whose mean is 1, as evenly spaced quantiles. Looking one up is quicker than drawing it.
type variation [512]float64

// logNormal takes the standard deviation of the factor's logarithm.
func logNormal(sigma float64) *variation {
	var v variation
	for i := range v {
		v[i] = math.Exp(sigma*math.Sqrt2*math.Erfinv(2*(float64(i)+0.5)/float64(len(v))-1) - sigma*sigma/2)
	}
	return &v
}

func (v *variation) draw(random *rand.Rand) float64 { return v[random.Uint32()%uint32(len(v))] }
