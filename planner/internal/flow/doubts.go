package flow

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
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
	// fewKeys is the number below which an instance's share of them may well be 7 points off its stretch.
	fewKeys = 50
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
	if b.acked.use > 0.5 {
		how := "not modelled"
		if b.Job.Acking {
			how = "modelled only roughly"
		}
		doubts = append(doubts, fmt.Sprintf("%s may be %.0f%% full with TCP's acknowledgements, which are %s", b.acked.text, 100*b.acked.use, how))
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
		return b.bytes[p]/b.messages[p] > firstWindow && 1/b.messages[p] > LeastTimeout
	})
	first("has a delay that jumps, and TCP's timeout, which is not modelled, may then double the slowest readings' latency", func(p pair) bool {
		return largestRise(b.Fleet.Links[p.from][p.to].Trace)+largestRise(b.Fleet.Links[p.to][p.from].Trace) > LeastTimeout
	})
	return doubts
}

// largestRise returns the most, in ms, by which a trace's delay rises from one sample to the next.
func largestRise(trace *model.DelayTrace) (ms float64) {
	if trace == nil {
		return 0
	}
	before := trace.Samples[len(trace.Samples)-1]
	for _, sample := range trace.Samples {
		ms = max(ms, model.Millis(sample.Delay-before.Delay))
		before = sample
	}
	return ms
}

// taskDoubts says where real operators may do otherwise than they were followed.
func (s *simulation) taskDoubts() (doubts []string) {
	for i := range s.operators {
		if op := &s.operators[i]; op.keying.guessed && len(op.shares) > 1 && s.keys(op) < fewKeys {
			doubts = append(doubts, fmt.Sprintf("%s has only about %.0f keys, so its instances' loads may be far from their shares", op.Name, s.keys(op)))
			break
		}
	}
	for i, st := range s.states {
		// Allow a fifth, and four standard deviations of chance.
		if want := st.taken * s.operators[i].Selectivity; math.Abs(st.made-want) > want/5+4*math.Sqrt(want) {
			return append(doubts, fmt.Sprintf("%s was followed at %.0f%% of its output, as what is dropped before it is taken to be dropped at random",
				s.operators[i].Name, 100*st.made/want))
		}
	}
	return doubts
}

// spanDoubts says where the time that was followed does not stand for a trial.
func (s *simulation) spanDoubts(samples, wanted int) (doubts []string) {
	switch {
	case len(s.windows) > 0 && samples == 0:
		doubts = append(doubts, "no window gave a result in the time that was followed")
	case len(s.windows) == 0 && samples < wanted/4:
		doubts = append(doubts, fmt.Sprintf("only %d of the readings that were followed gave a result", samples))
	case samples < min(wanted/4, enoughWindows/2):
		doubts = append(doubts, fmt.Sprintf("only %d of the windows and readings that were followed gave a result", samples))
	}
	if s.span.cycle > s.span.length {
		doubts = append(doubts, fmt.Sprintf("a source's pace repeats after %.4g s, of which only %.4g s were followed", s.span.cycle/1000, s.span.length/1000))
	}
	if s.span.traced > 1.5*s.span.lap {
		doubts = append(doubts, fmt.Sprintf("the links' traces are long, and were replayed at %.1f times their speed", s.span.traced/s.span.lap))
	}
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
