package cluster

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/docker/storm"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
)

func TestAStackOfAnotherStormIsRefused(t *testing.T) {
	stack := []wire.Identity{{Storm: storm.Default.Version}, {Storm: "2.4.0"}}
	if err := sameStorm(stack[:1], storm.Default); err != nil {
		t.Error(err)
	}
	if err := sameStorm(stack, storm.Default); err == nil || !strings.Contains(err.Error(), "it runs Storm 2.4.0") {
		t.Errorf("the error is %v, want one that names the stack's release", err)
	}
}

// wordsOnRelease takes a release. Its link is short, so that Storm's own time is much of the latency.
const wordsOnRelease = `
devices: [{name: gateway, cpu: 1, memory: 1GiB}, {name: server, cpu: 1, memory: 1GiB}]
network: {delay: 2ms}
operators: [{name: words, at: gateway, rate: 100/s}]
run: {placements: ["on:server"], repeats: 1, duration: 10s, slowdown: 1, storm: %s}
`

// BenchmarkReleases runs one jar on each series of Storm, newest first. The oldest one's median must be within 10% of the newest one's.
func BenchmarkReleases(b *testing.B) {
	var first float64
	for i := range storm.Tried {
		release := storm.Tried[len(storm.Tried)-1-i]
		b.Run(release.Version, func(b *testing.B) {
			file, text := filepath.Join(b.TempDir(), "words.yaml"), importing(b, "example.Words")+fmt.Sprintf(wordsOnRelease, release.Version)
			s, err := scenario.Parse(file, []byte(text))
			if unseen, ok := errors.AsType[*jar.Unseen](err); ok {
				if err = Capture(b.Context(), watcher{}, unseen.Job); err == nil {
					s, err = scenario.Parse(file, []byte(text))
				}
			}
			if err != nil {
				b.Fatal(err)
			}
			summary := wholeRun(b, s)
			p := summary.Placements[0]
			b.ReportMetric(float64(p.P50), "median-ms")
			b.ReportMetric(float64(p.P99), "p99-ms")
			if first == 0 {
				first = float64(p.P50)
			}
			apart := release == storm.Tried[0] && !(math.Abs(float64(p.P50)/first-1) <= 0.1)
			if ran := summary.Run.Machine.Storm; ran != release.Version || p.Lost > 0 || apart {
				b.Errorf("on Storm %s it lost %d readings, and its median is %.2f ms against %.2f", ran, p.Lost, p.P50, first)
			}
		})
	}
}
