package cluster

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/jar/jartest"
	"fogstorm/testbed/profile"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// computingJars returns the job whose bolts only compute, and its JSON parser.
func computingJars(t testing.TB) []string {
	gson := jartest.Fetch(t, "com.google.code.gson:gson:2.10.1")
	return []string{jartest.Build(t, "testdata/computing", gson), gson}
}

const computingFleet = `
devices:
  - {name: gw, cpu: 0.3, memory: 512MiB}
  - {name: fog, count: 2, cpu: 0.5, memory: 1GiB}
network: {delay: 5ms}
`

// BenchmarkStock holds ordinary runs of tuned to stock ones: what is measured must be what ships.
func BenchmarkStock(b *testing.B) {
	for _, job := range []string{"diamond", "traffic", "jar"} {
		b.Run(job, func(b *testing.B) {
			s, err := scenario.Load(job)
			if job == "jar" {
				s, err = parseWhole(b, computingFleet+fmt.Sprintf(`
import: {jar: %s, main: Computing, args: ["100", json-800, floats-10000]}
operators:
  - {name: numbers, at: gw, rate: 100/s, work: 0.01ms, size: 20B}
  - {name: json-800, work: 1ms, size: 20B, only: [fog-1]}
  - {name: floats-10000, work: 1ms, only: [fog-2]}
`, jsonText(computingJars(b)))), nil
			}
			if err != nil || closeShared() != nil {
				b.Fatal(err)
			}
			ordinary, stock := runTuned(b, *s, false), runTuned(b, *s, true)
			b.Logf("ordinary: median %.1f ms, p99 %.1f ms; stock: median %.1f ms, p99 %.1f ms", ordinary.P50, ordinary.P99, stock.P50, stock.P99)
			if off := math.Abs(float64(stock.P50 - ordinary.P50)); off > max(0.1*float64(ordinary.P50), 1.5) {
				b.Errorf("the medians are %.1f ms apart, which is over 10%% and 1.5 ms", off)
			}
			if off := math.Abs(float64(stock.P99/ordinary.P99 - 1)); off > 0.25 {
				b.Errorf("the p99s are %.0f%% apart, which is over 25%%", 100*off)
			}
			for i, d := range last(ordinary).Devices {
				other := last(stock).Devices[i]
				b.Logf("%s: %.3f and %.3f core, %.0f and %.0f MiB", d.Device, d.CPU, other.CPU, d.MemoryMiB, other.MemoryMiB)
				if math.Abs(d.CPU-other.CPU) > 0.03 {
					b.Errorf("the CPU figures of %s are over 0.03 core apart", d.Device)
				}
			}
		})
	}
}

// runTuned measures tuned for a minute.
func runTuned(b *testing.B, s scenario.Scenario, stock bool) analysis.Result {
	s.Run.Placements, s.Run.Repeats, s.Run.Duration, s.Run.Stock = []string{planner.Tuned}, 1, time.Minute, stock
	e, err := run.Prepare(b.Context(), &s, run.Options{Dir: filepath.Join(b.ArtifactDir(), fmt.Sprint("stock-", stock))})
	if err == nil {
		err = Emulate(b.Context(), watcher{}, e)
	}
	if err != nil {
		b.Fatal(err)
	}
	summary := analysis.Summarize(e.Record)
	if !summary.Valid || summary.Placements[0].Status != record.OK {
		b.Fatalf("the run has no figures: %s %q", summary.Placements[0].Reason, summary.Caveats)
	}
	return summary.Placements[0]
}

// BenchmarkProfile holds the work that profile finds to that of the same code, at the same pace, on a plain JVM that is warm.
func BenchmarkProfile(b *testing.B) {
	const rate = "100"
	works, jars := []string{"json-160", "json-800", "floats-2000", "floats-10000"}, computingJars(b)
	file := filepath.Join(b.TempDir(), "times")
	if err := storm.RunTool(b.Context(), "java", append([]string{"-cp", strings.Join(jars, ":"), "Work", file, rate}, works...)...); err != nil {
		b.Fatal(err)
	}
	s := parseWhole(b, computingFleet+fmt.Sprintf("import: {jar: %s, main: Computing, args: %s}\noperators: [{name: numbers, at: gw}]",
		jsonText(jars), jsonText(append([]string{rate}, works...))))
	if err := closeShared(); err != nil {
		b.Fatal(err)
	}
	found, err := profile.Run(b.Context(), &Own{}, watcher{}, s)
	if err != nil {
		b.Fatal(err)
	}
	profiled := map[string]float64{}
	for _, o := range found.Operators {
		profiled[o.Name] = model.Millis(*o.Work)
	}
	times, err := os.ReadFile(file)
	if err != nil {
		b.Fatal(err)
	}
	for line := range strings.Lines(string(times)) {
		var name string
		var paced, backToBack float64
		if _, err := fmt.Sscan(line, &name, &paced, &backToBack); err != nil {
			b.Fatal(err)
		}
		off := profiled[name]/paced - 1
		b.Logf("%s: profile %.3f ms, plain JVM %.3f ms (%+.0f%%), back to back %.3f ms", name, profiled[name], paced, 100*off, backToBack)
		if math.Abs(off) > 0.15 {
			b.Errorf("%s is over 15%% off", name)
		}
	}
}
