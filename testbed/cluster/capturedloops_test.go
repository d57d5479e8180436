package cluster

import (
	"testing"
)

func TestAReadingIsFollowedRoundLoops(t *testing.T) {
	s := parse(t, importing(t, "example.Laps", "3")+`
network: {delay: 10ms}
operators: [{name: clock, at: a, rate: 48/s}]
run: {placements: [plan1.json], repeats: 1, duration: 3s}
`, `{"shares": {"clock": {"a": 1}, "unread": {"a": 1}, "metrics": {"a": 1}, "log": {"a": 1},
	"ping": {"a": 1}, "pong": {"b": 1}, "store": {"a": 1}}}`)
	result := measure(t, s, nil).Placements[0]

	between(t, "lost", result.Lost, 0, 0)
	between(t, "the median of six links and two waits of 5 ms", float64(result.P50), 70, 100)
	samples := map[string]int{}
	for _, f := range result.Flows {
		samples[f.String()] = f.Samples
	}
	between(t, "flows", len(samples), 3, 3)
	between(t, "readings that were stored", samples["clock → store"], 100, 151)
	between(t, "ticks that were logged", samples["metrics → log"], 2, 4)
}
