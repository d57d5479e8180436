package testbed

import (
	"testing"
	"time"

	"fogstorm/testbed/agent"
)

func TestOnlyACoreThatOneDeviceFillsIsExcused(t *testing.T) {
	after := agent.HostTimes{At: time.Second, CoreIdle: map[int]time.Duration{2: 0, 5: 400 * time.Millisecond}}
	seats := [][]int{{2}, {2}, {5}}
	for name, c := range map[string]struct {
		use  []float64
		want float64
	}{
		"one device fills it":  {[]float64{0.98, 0.005, 0.5}, 0.6},
		"two fill it":          {[]float64{0.9, 0.08, 0.5}, 1},
		"other work fills it":  {[]float64{0.1, 0.005, 0.5}, 1},
		"no worker runs there": {[]float64{0.005, 0.005, 0.5}, 0.6},
	} {
		between(t, name, busiestSharedCore(agent.HostTimes{}, after, seats, c.use), c.want-1e-9, c.want+1e-9)
	}
}
