package reports

import (
	"fmt"
	"math"
)

// Beyond tells of a measured figure that is on the wrong side of its limit, whatever its interval, or returns "".
func (f Finding) Beyond() string {
	if math.IsNaN(float64(f.Measured)) || f.keeps(f.Measured) {
		return ""
	}
	return fmt.Sprintf("%s, beyond the limit of %s", f.Figures(), f.limitText())
}
