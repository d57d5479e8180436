package testbed

import (
	"testing"
	"time"

	"fogstorm/testbed/wire"
)

func TestOnlyACoreThatOneDeviceFillsIsExcused(t *testing.T) {
	after := wire.HostTimes{At: time.Second, Cores: 2, Idle: 400 * time.Millisecond, CoreIdle: map[int]time.Duration{2: 0, 5: 400 * time.Millisecond}}
	seats := [][]int{{2}, {2}, {5}, {5}}
	for name, c := range map[string]struct {
		use                []float64
		saturated, crowded bool
	}{
		"one device fills it":                        {[]float64{0.98, 0.005, 0.5, 0}, false, false},
		"two fill it":                                {[]float64{0.9, 0.08, 0.5, 0}, true, true},
		"other work fills it":                        {[]float64{0.1, 0.005, 0.5, 0}, true, false},
		"no worker runs there":                       {[]float64{0.005, 0.005, 0.5, 0}, false, false},
		"two fill one whose idle time is miscounted": {[]float64{0, 0, 0.5, 0.48}, true, true},
	} {
		if saturated, crowded := fullness(wire.HostTimes{}, after, seats, c.use); saturated != c.saturated || crowded != c.crowded {
			t.Errorf("%s: saturated = %v, crowded = %v; want %v and %v", name, saturated, crowded, c.saturated, c.crowded)
		}
	}
}
