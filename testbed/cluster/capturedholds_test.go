package cluster

import "testing"

func TestHeldReadingsAreFollowedToTheirResults(t *testing.T) {
	result := measure(t, parse(t, importing(t, "example.Holding")+`
network: {delay: 10ms}
operators: [{name: clock, at: a, rate: 49/s}, {name: ticked, holds: true}]
run: {placements: [plan1.json], repeats: 1, duration: 4s}
`, `{"shares": {"clock": {"a": 1}, "timed": {"a": 1}, "timed-out": {"b": 1}, "counted": {"a": 1},
		"ticked": {"a": 1}, "ticked-out": {"b": 1}, "async": {"a": 1}, "batched": {"a": 1}}}`), nil).Placements[0]
	between(t, "lost", result.Lost, 0, 0)
	between(t, "samples, one for each reading", result.Samples, 170, 201)
	between(t, "flows", len(result.Flows), 4, 4)
	// The median reading waits for half of a timed window, for 5 of the 10 tuples after it, or for 100 ms and 2 tuples.
	medians := map[string]float64{"timed-out": 1015, "counted": 101, "ticked-out": 515, "batched": 141}
	for _, f := range result.Flows {
		between(t, "the median to "+f.Sink, float64(f.P50), 0.9*medians[f.Sink], 1.1*medians[f.Sink]+15)
		between(t, "samples at "+f.Sink, f.Samples, result.Samples, result.Samples)
	}
	if result.Held == nil {
		t.Fatalf("no reading was held, and the placement is %s: %s", result.Status, result.Reason)
	}
	between(t, "the mean wait for the last result", result.Held.Wait, 950, 1350)
	between(t, "the mean time after the window, with a link and a call", result.Held.After, 13, 40)
}
