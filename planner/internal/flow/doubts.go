package flow

import (
	"fmt"
	"maps"
	"slices"
)

const (
	// crowded is the use of a cap above which a tenth more of Storm's own costs shows in the latency.
	crowded = 0.85
	// firstWindow is what TCP sends after a pause before it waits for an answer, in bytes.
	firstWindow = 10 * segment
	// tailLoss is the packet loss at which retransmissions come near the 99th percentile.
	tailLoss = 0.001
	// ackLoss is the same for the way back, where a later acknowledgement makes up for most.
	ackLoss = 0.05
	// tight is the like use of a thread or a link.
	tight = 0.9
)

// doubts says where a layout that keeps up leaves what the model knows well, once for each kind of cause.
func (b *budget) doubts(cores []float64) (doubts []string) {
	if u := b.fullest(cores); b.use(cores, u) > crowded {
		doubts = append(doubts, fmt.Sprintf("device %s uses %.0f%% of its CPU, where a little more work would add much latency",
			b.Fleet.Devices[u].Name, 100*b.use(cores, u)))
	}
	if b.tightest.use > tight {
		doubts = append(doubts, b.tightest.text+", which leaves little to spare")
	}
	pairs := slices.SortedFunc(maps.Keys(b.bytes), func(p, q pair) int { return (p.from-q.from)*len(cores) + p.to - q.to })
	first := func(problem string, has func(pair) bool) {
		if i := slices.IndexFunc(pairs, has); i >= 0 {
			doubts = append(doubts, b.linkName(pairs[i])+" "+problem)
		}
	}
	first("loses packets or their acknowledgements, and what TCP then does is modelled only roughly", func(p pair) bool {
		return b.Fleet.Links[p.from][p.to].Loss >= tailLoss || b.Fleet.Links[p.to][p.from].Loss >= ackLoss
	})
	first("carries large bursts between pauses, and TCP's slow start, which is not modelled, may add round trips", func(p pair) bool {
		return b.bytes[p]/b.messages[p] > firstWindow && 1/b.messages[p] > leastTimeout
	})
	return doubts
}

// use returns the share of its cap that a device uses.
func (g *graph) use(cores []float64, device int) float64 {
	return cores[device] / g.Fleet.Devices[device].Cap()
}

// fullest returns the device that uses the largest share of its cap.
func (g *graph) fullest(cores []float64) (device int) {
	for u := range cores {
		if g.use(cores, u) > g.use(cores, device) {
			device = u
		}
	}
	return device
}

func (g *graph) linkName(p pair) string {
	return fmt.Sprintf("the link from %s to %s", g.Fleet.Devices[p.from].Name, g.Fleet.Devices[p.to].Name)
}
