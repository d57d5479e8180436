package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

const threeDevices = `operators: [{name: s, at: a, rate: 5/s}, {name: k, inputs: s}]
devices:
  - {name: a, cpu: 1, memory: 1GiB, uplink: 2Mbit}
  - {name: b, cpu: 1, memory: 1GiB, uplink: unlimited, downlink: 5Mbit}
  - {name: c, cpu: 1, memory: 1GiB}
`

const sharing = threeDevices + `network:
  delay: 7ms
  links:
    - {from: c, to: [a, b], blocked: true}
    - {from: a, to: c, blocked: false}
    - {between: [b, c], delay: 1ms}
    - {between: [a, b], trace: {delays: [10ms, 0.04s, 20 ms], every: 2s}}
`

// anyNetwork draws a scenario with shared rates, and lines that block, unblock and trace links over one another.
var anyNetwork = rapid.Custom(func(t *rapid.T) string {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "option") }
	rate := func(key string) string {
		return pick("", ", "+key+": "+pick("unlimited", "1234.5kbit", "20Mbit", "40Gbit"))
	}
	delay := func() string { return fmt.Sprint(rapid.Float64Range(0, 6e4).Draw(t, "delay"), pick("us", "ms")) }
	text := "operators: [{name: s, at: a-1, rate: 1/s}, {name: k, inputs: s}]\ndevices:\n"
	for _, name := range []string{"a", "b", "c"} {
		text += fmt.Sprintf("- {name: %s, count: 2, cpu: 1, memory: 1GiB%s%s}\n", name, rate("uplink"), rate("downlink"))
	}
	text += "network:\n  links:\n"
	for range rapid.IntRange(1, 5).Draw(t, "lines") {
		change := pick("blocked: true", "blocked: false", "delay: "+delay(), "trace: {every: 1.5s, delays: ["+delay()+", "+delay()+"]}",
			"trace: {at: [0, 1ms, 1ms], period: 1h, delays: "+delay()+" 0ms "+delay()+"}")
		text += fmt.Sprintf("  - {"+pick("between: [%s, %s]", "from: %s, to: %s")+", %s%s}\n", pick("a", "a-1", "b"), pick("a", "b-2", "c"), change, rate("bandwidth"))
	}
	return text
})

func traceOf(every time.Duration, millis ...float64) *model.DelayTrace {
	trace := &model.DelayTrace{}
	for _, delay := range millis {
		trace.Samples = append(trace.Samples, model.DelaySample{At: trace.Period, Delay: time.Duration(delay * 1e6)})
		trace.Period += every
	}
	return trace
}

func TestSharedRatesBlockedPairsAndTraces(t *testing.T) {
	t.Parallel()
	s := parse(t, sharing)
	a, b := s.Fleet.Devices[0], s.Fleet.Devices[1]
	same(t, "rates", []model.BitRate{a.Uplink, a.Downlink, b.Uplink, b.Downlink}, []model.BitRate{2e6, 0, 0, 5e6})
	traced, plain, blocked := model.Link{Delay: 20 * time.Millisecond, Trace: traceOf(2*time.Second, 10, 40, 20)}, model.Link{Delay: 7 * time.Millisecond}, model.Link{Blocked: true}
	same(t, "links", s.Fleet.Links, [][]model.Link{{{}, traced, plain}, {traced, {}, blocked}, {plain, blocked, {}}})
	same(t, "warnings", len(s.Warnings), 0)

	slower, err := s.With(Overrides{DelayFactor: new(1.5), KeepSources: true})
	same(t, "error", err, nil)
	same(t, "scaled", slower.Fleet.Links[1][0], model.Link{Delay: 30 * time.Millisecond, Trace: traceOf(2*time.Second, 15, 60, 30)})
	same(t, "the original", s.Fleet.Links[1][0], traced)
	if _, err := s.With(Overrides{DelayFactor: new(2000.0), KeepSources: true}); err == nil {
		t.Error("a sample of 80 s passed")
	}
}

func TestAnyNetworkResolves(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := anyNetwork.Draw(t, "scenario")
		s, err := Parse("any.yaml", []byte(text))
		if err != nil {
			t.Fatalf("%v\nin\n%s", err, text)
		}
		checkResolved(t, s)
		if s, err = s.With(Overrides{DelayFactor: new(0.37), KeepSources: true}); err != nil {
			t.Fatal(err)
		}
		checkResolved(t, s)
	})
}

func TestALinksTrace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"bare.txt": "10\n30\n",
		"log.csv":  "time_s,rtt_ms\n0,10\n2,30\n",
		"slow.csv": "time_s,rtt_s\n0,10\n2,300\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	load := func(link string) (*Scenario, error) {
		return Parse(filepath.Join(dir, "s.yaml"), []byte(threeDevices+"network: {delay: 1ms, links: [{"+link+"}]}"))
	}
	const pair = "between: [a, b], trace: "
	for link, want := range map[string]*model.DelayTrace{
		pair + "log.csv": traceOf(2*time.Second, 5, 15),
		pair + "{file: log.csv, column: rtt_ms, time: time_s, values: rtt}":                traceOf(2*time.Second, 5, 15),
		"from: a, to: b, trace: {file: bare.txt, unit: ms, values: one-way, every: 100ms}": traceOf(100*time.Millisecond, 10, 30),
		pair + "log.csv}, {from: a, to: b, delay: 2ms":                                     nil,
	} {
		s, err := load(link)
		if err != nil {
			t.Fatalf("%s: %v", link, err)
		}
		same(t, link, s.Fleet.Links[0][1].Trace, want)
		s.Dir, s.Warnings = parse(t, plant).Dir, findWarnings(s) // a folder without the file
		checkResolved(t, s)
	}
	for link, want := range map[string]string{
		pair + "none.csv": "none.csv",
		pair + "{file: bare.txt, unit: ms, every: 1s}": "does not say whether",
		pair + "{file: log.csv, values: one-way}":      "says otherwise",
		pair + "slow.csv":                                       "2m30s at sample 2",
		pair + "log.csv, delay: 1ms":                            "keep one",
		"from: a, to: b, trace: log.csv":                        "use between",
		pair + "[1ms, 2ms]":                                     "must be a map",
		pair + "{delays: [], every: 1s}":                        "no delays",
		pair + "{delays: [1ms, 2], every: 1s}":                  "no unit",
		pair + "{delays: [61s], every: 1s}":                     "out of range",
		pair + "{delays: [1ms]}":                                "when its delays hold",
		pair + "{delays: [1ms], at: [0s, 1s], period: 2s}":      "at has 2 times",
		pair + "{delays: [1ms, 2ms], at: [0s, 2s], period: 2s}": "must rise",
		"between: [a, b], blocked: maybe":                       "neither true nor false",
	} {
		if _, err := load(link); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "s.yaml:6: ") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one mistake with %q", link, err, want)
		}
	}
}

func TestATracesMedianWeighsSamplesByTheirTime(t *testing.T) {
	t.Parallel()
	for trace, want := range map[string]time.Duration{
		"{delays: [5ms, 5ms, 5ms, 90ms], at: [0s, 1s, 2s, 3s], period: 1min}": 90 * ms,
		"{delays: [7ms, 80ms, 90ms], at: [0s, 8s, 9s], period: 10s}":          7 * ms,
		"{delays: [10ms, 15ms, 30ms], at: [0s, 1s, 1s], period: 2s}":          20 * ms, // 15 ms never holds
		"{delays: [30ms, 10ms, 20ms], every: 1s}":                             20 * ms,
	} {
		s := parse(t, "devices: [{name: d, count: 2, cpu: 1, memory: 1GiB}]\nnetwork: {trace: "+trace+"}\n"+
			"operators: [{name: in, at: d-1, rate: 1/s}, {name: out, inputs: in}]")
		same(t, trace, s.Fleet.Links[0][1].Delay, want)
	}
}
