package scenario

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify"
	"fogstorm/planner/model"
)

// maxTraceSamples is over all of a scenario's links. The resolved scenario and the compose file hold them all.
const maxTraceSamples = 500_000

var (
	traceTime = quantity{units: longTimeUnits, min: "0ms", max: "100000h", example: "1s"}
	traceGap  = quantity{units: longTimeUnits, min: "0.000001ms", max: "100000h", example: "1s"}
)

// A replay is a link's trace, in one-way delays. It has no DelayTrace after a mistake.
type replay struct {
	*model.DelayTrace
	median     time.Duration
	roundTrips bool // it was recorded so, and has been halved
}

// replays are the traces read so far. Links that have one through an alias share it.
type replays struct {
	byNode  map[*yaml.Node]replay
	samples int
}

// linkTrace reads a link's trace: a file, or the samples themselves.
func (p *parser) linkTrace(n *yaml.Node, read *replays) (r replay) {
	if known, ok := read.byNode[n]; ok {
		return known
	}
	before := len(p.mistakes)
	if findKey(n, "delays") != nil {
		r.DelayTrace = p.inlineTrace(n)
	} else {
		r = p.recordedTrace(n)
	}
	if len(p.mistakes) > before || r.DelayTrace == nil {
		r = replay{}
	} else if read.samples += len(r.Samples); read.samples > maxTraceSamples {
		p.fail(n, "this brings the links' traces to %d samples, and the most is %d; keep a typical part, or fewer samples", read.samples, maxTraceSamples)
	} else {
		r.median = fogify.MedianDelay(r.DelayTrace)
	}
	read.byNode[n] = r
	return r
}

// inlineTrace reads {delays, every}, or {delays, at, period}.
func (p *parser) inlineTrace(n *yaml.Node) *model.DelayTrace {
	before := len(p.mistakes)
	f, _ := p.fields(n, "a trace with delays", "delays", "every", "at", "period")
	var every, period time.Duration
	readRounded(f, "every", traceGap, &every)
	readRounded(f, "period", traceGap, &period)
	delays, at := p.times(f.get("delays"), "delays", linkDelay), p.times(f.get("at"), "at", traceTime)
	longest, _ := traceTime.parse(traceTime.max)
	switch {
	case len(p.mistakes) > before:
	case len(delays) == 0:
		p.fail(n, "this trace has no delays; write them like [10ms, 25ms]")
	case f.has("every") == f.has("at") || f.has("at") != f.has("period"):
		p.fail(n, "this trace needs to say when its delays hold; give it either every, as in every: 1s, or both at and period")
	case float64(every)*float64(len(delays)) > longest:
		p.fail(f.get("every"), "this trace would last over %s; shorten every", traceTime.max)
	case f.has("every"):
		for i := range delays {
			at = append(at, time.Duration(i)*every)
		}
		return delayTrace(at, delays, time.Duration(len(delays))*every)
	case len(at) != len(delays):
		p.fail(f.get("at"), "at has %d times, and delays has %d; give each delay its time", len(at), len(delays))
	case at[0] != 0 || !slices.IsSorted(at) || period <= at[len(at)-1]:
		p.fail(f.get("at"), "at must rise from 0s to less than period; write it like at: [0s, 2s], period: 5s")
	default:
		return delayTrace(at, delays, period)
	}
	return nil
}

// times reads a list of times, or a text of them with spaces between. It stops at the first mistake.
func (p *parser) times(n *yaml.Node, key string, q quantity) (times []time.Duration) {
	list := items(n)
	if n != nil && n.Kind == yaml.ScalarNode {
		list = nil
		for word := range strings.FieldsSeq(n.Value) {
			list = append(list, &yaml.Node{Kind: yaml.ScalarNode, Value: word, Line: n.Line})
		}
	}
	longest, _ := q.parse(q.max)
	for _, item := range list {
		value, ok := plainTime(item.Value)
		if !ok || value > longest {
			if value, ok = p.number(item, key, q); !ok {
				return nil
			}
		}
		times = append(times, time.Duration(math.Round(value)))
	}
	return times
}

// plainTime reads what formatTime writes, in nanoseconds. It is many times quicker than a quantity.
func plainTime(text string) (float64, bool) {
	digits, unit := strings.TrimSuffix(text, "s"), 1e9
	if strings.HasSuffix(text, "ms") {
		digits, unit = strings.TrimSuffix(text, "ms"), 1e6
	}
	number, err := strconv.ParseFloat(digits, 64)
	return number * unit, err == nil && digits != text && strings.Trim(digits, "0123456789.") == ""
}

func delayTrace(at, delays []time.Duration, period time.Duration) *model.DelayTrace {
	trace := &model.DelayTrace{Period: period}
	for i, delay := range delays {
		trace.Samples = append(trace.Samples, model.DelaySample{At: at[i], Delay: delay})
	}
	return trace
}
