// Package fleettest draws random scenarios with sites, for tests and benchmarks.
package fleettest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// Random returns the text of a scenario that two cores can emulate. It has two or three unlike sites behind narrow uplinks, a regional
// server and a cloud. Its job has two to four bolts, which may filter, wait, branch, have a key or ack, and often does not fit a gateway.
func Random(seed uint64) string {
	d := drawing{Rand: rand.New(rand.NewPCG(seed, 19))}
	d.line("name: random-%d", seed)
	d.job(d.fleet())
	return d.text.String()
}

type drawing struct {
	*rand.Rand
	text strings.Builder
}

func (d *drawing) line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

func (d *drawing) chance(p float64) bool { return d.Float64() < p }

// between draws a number whose logarithm is uniform.
func (d *drawing) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// fleet returns the names of the groups of gateways, and how many gateways there are.
func (d *drawing) fleet() (groups []string, gateways int) {
	sites := []string{"a", "b", "c"}[:2+d.IntN(2)]
	d.line("sites:")
	for _, site := range sites {
		d.line("  - {name: %s, uplink: %.0fkbit, downlink: 20Mbit, delay: %.1fms}", site, d.between(500, 10_000), d.between(0.3, 2))
	}
	d.line("devices:")
	for _, site := range sites {
		count := 1 + d.IntN(2)
		d.line("  - {name: %s-gw, count: %d, site: %[1]s, cpu: %.2[3]f, memory: 512MiB}", site, count, d.between(0.12, 0.5))
		groups = append(groups, site+"-gw")
		gateways += count
		if count == 1 && d.chance(0.5) {
			d.line("  - {name: %s-server, site: %[1]s, cpu: %.2f, memory: 1GiB}", site, d.between(0.3, 1))
		}
	}
	d.line("  - {name: regional, cpu: %.2f, memory: 1GiB}", d.between(0.3, 1))
	d.line("  - {name: cloud, cpu: 2, memory: 2GiB}")
	d.line("network:\n  delay: %.0fms\n  links:", d.between(20, 60))
	for _, site := range sites {
		d.line("    - {between: [%s, regional], delay: %.0fms}", site, d.between(4, 30))
	}
	d.line("    - {between: [regional, cloud], delay: %.0fms}", d.between(5, 25))
	return groups, gateways
}

func (d *drawing) job(groups []string, gateways int) {
	type stream struct {
		name string
		rate float64 // tuples a second
	}
	source := stream{"sensors", math.Round(d.between(60, 200))}
	d.line("acking: %t\noperators:", d.chance(0.25))
	d.line("  - {name: sensors, at: [%s], rate: %.0f/s, size: %.0fB, keys: %d}",
		strings.Join(groups, ", "), source.rate, d.between(100, 1000), 10*gateways)
	streams, bolts := []stream{source}, 2+d.IntN(3)
	for i := 1; i <= bolts; i++ {
		input := streams[i-1]
		if i > 2 && d.chance(0.3) {
			input = streams[i-2]
		}
		selectivity, more := 1.0, ""
		if i < bolts && input.rate > 40 && d.chance(0.4) {
			selectivity = d.between(0.3, 0.8)
		}
		if d.chance(0.25) {
			more += ", key: sensor"
		}
		if d.chance(0.2) {
			more += fmt.Sprintf(", wait: %.1fms", d.between(2, 30))
		}
		if i == bolts && d.chance(0.5) {
			more += []string{", deliver: cloud", ", only: [regional, cloud]"}[d.IntN(2)]
		}
		work := min(5, 1000*d.between(0.02, 0.2)/input.rate)
		d.line("  - {name: op%d, inputs: [%s], work: %.2fms, selectivity: %.2f%s}", i, input.name, work, selectivity, more)
		streams = append(streams, stream{fmt.Sprint("op", i), input.rate * selectivity})
	}
	if d.chance(0.25) {
		d.line("require: {p99: 200ms}")
	}
}
