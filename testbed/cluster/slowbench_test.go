package cluster

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"
	"time"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// runsAt measures scenarios that have the same devices on one fleet.
func runsAt(b *testing.B, slowdown scenario.Slowdown, scenarios ...*scenario.Scenario) (all []*analysis.Summary) {
	var experiments []*run.Experiment
	for _, s := range scenarios {
		s, err := s.With(scenario.Overrides{Slowdown: &slowdown})
		if err != nil {
			b.Fatal(err)
		}
		e, err := run.Prepare(b.Context(), s, run.Options{Dir: filepath.Join(b.ArtifactDir(), fmt.Sprint(s.Name, "-", slowdown))})
		if err != nil {
			b.Fatal(err)
		}
		experiments = append(experiments, e)
	}
	if err := Emulate(b.Context(), watcher{}, experiments...); err != nil {
		b.Fatal(err)
	}
	for _, e := range experiments {
		summary := analysis.Summarize(e.Record)
		if !summary.Valid {
			b.Errorf("%s is not valid at a slowdown of %v: %q", e.Scenario.Name, slowdown, summary.Caveats)
		}
		all = append(all, summary)
	}
	return all
}

// compareSpeeds holds a slowdown of 4 to full speed: the same status, the median within 5% or 1 ms, and the p99 within 15% or 1 ms.
func compareSpeeds(b *testing.B, scenarios ...*scenario.Scenario) (full []*analysis.Summary) {
	full, slow := runsAt(b, 1, scenarios...), runsAt(b, 4, scenarios...)
	near := func(want, got record.Figure, share float64) bool {
		return !want.Finite() && !got.Finite() || math.Abs(float64(got-want)) <= max(1, share*float64(want))
	}
	for i, s := range scenarios {
		for k, want := range full[i].Placements {
			got := slow[i].Placements[k]
			fmt.Printf("%s %s: %s and %s; median %.2f and %.2f ms; p99 %.1f and %.1f ms; %.3f and %.3f cores\n",
				s.Name, want.Name, want.Status, got.Status, want.P50, got.P50, want.P99, got.P99, coresOf(want), coresOf(got))
			if got.Status != want.Status || !near(want.P50, got.P50, 0.05) || !near(want.P99, got.P99, 0.15) {
				b.Errorf("%s %s differs in slow motion", s.Name, want.Name)
			}
		}
	}
	return full
}

// coresOf returns the use of all devices together.
func coresOf(r analysis.Result) (cores float64) {
	for _, d := range last(r).Devices {
		cores += d.CPU
	}
	return cores
}

const threeDevices = `
devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}, {name: half, cpu: 0.5, memory: 1GiB}]
`

// Each of these jobs rests on one thing that slow motion must get right.
var slowedEffects = []string{`name: lossy
network: {delay: 20ms, loss: 2%}
operators: [{name: in, at: a, rate: 100/s}, {name: out, inputs: [in], only: [b]}]
run: {placements: [edge], repeats: 1, duration: 15s}`, `name: hops
operators:
  - {name: in, at: a, rate: 100/s, arrivals: poisson}
  - {name: one, inputs: [in], only: [b]}
  - {name: two, inputs: [one], only: [a]}
  - {name: three, inputs: [two], only: [b]}
  - {name: four, inputs: [three], only: [a]}
run: {placements: [edge], repeats: 1, duration: 5s}`, `name: shared-core
operators:
  - {name: in, at: a, rate: 40/s, arrivals: poisson}
  - {name: left, inputs: [in], work: 5ms, only: [b]}
  - {name: right, inputs: [in], work: 5ms, only: [b]}
run: {placements: [edge], repeats: 1, duration: 10s}`}

// nearCap takes the share of the cap, and the work in microseconds. Storm's own steps take about a tenth of the cap beside it.
const nearCap = `name: cap-%d
operators: [{name: in, at: a, rate: 50/s}, {name: out, inputs: [in], work: %dus}]
run: {placements: ["on:half"], repeats: 1, duration: 10s}`

// BenchmarkSlowMotion runs jobs at full speed and at a slowdown of 4.
func BenchmarkSlowMotion(b *testing.B) {
	for name, overrides := range map[string]scenario.Overrides{
		"diamond":   {Placements: []string{"tuned"}},
		"traffic":   {Placements: []string{"tuned"}, Repeats: new(2)},
		"slow-link": {Placements: []string{"adaptive"}, Repeats: new(1)},
	} {
		b.Run(name, func(b *testing.B) {
			s, err := scenario.Load(name)
			if err == nil {
				s, err = s.With(overrides)
			}
			if err != nil {
				b.Fatal(err)
			}
			compareSpeeds(b, s)
		})
	}
	b.Run("cap", func(b *testing.B) {
		var all []*scenario.Scenario
		for _, percent := range []int{85, 105} {
			all = append(all, parseWhole(b, threeDevices+fmt.Sprintf(nearCap, percent, 100*(percent-10))))
		}
		full := compareSpeeds(b, all...)
		if below, above := full[0].Placements[0].Status, full[1].Placements[0].Status; below != record.OK || above != record.Overloaded {
			b.Errorf("at 85%% of its cap a device is %s, and at 105%% it is %s", below, above)
		}
	})
	b.Run("effects", func(b *testing.B) {
		var all []*scenario.Scenario
		for _, job := range slowedEffects {
			all = append(all, parseWhole(b, threeDevices+job))
		}
		compareSpeeds(b, all...)
	})
	b.Run("jar", func(b *testing.B) {
		s := parseWhole(b, importing(b, "example.Timed")+timedJob+`run: {placements: ["on:b"], repeats: 1, duration: 10s}`)
		if err := closeShared(); err != nil {
			b.Fatal(err)
		}
		compareSpeeds(b, s)
	})
}

// queues takes the number of devices, the rate of all, and the seconds to measure. Each device is an M/D/1 queue.
// Its second core is for Storm's own threads, of which the theory knows nothing.
const queues = `
devices: [{name: n, count: %d, cpu: 2, memory: 512MiB}, {name: hub, cpu: 1, memory: 512MiB}]
network: {delay: 20ms}
operators:
  - {name: in, at: n, rate: %d/s, arrivals: poisson}
  - {name: serve, inputs: [in], work: 10ms, only: [n], deliver: hub}
run: {placements: [plan1.json], repeats: 1, duration: %ds}
`

// onePerDevice returns the plan in which each device serves its own readings, on one thread.
func onePerDevice(devices int) string {
	even, one := map[string]float64{}, map[string]int{}
	for n := range devices {
		even[fmt.Sprint("n-", n+1)], one[fmt.Sprint("n-", n+1)] = 1/float64(devices), 1
	}
	return fmt.Sprintf(`{"shares": {"in": %[1]s, "serve": %[1]s}, "routes": {"serve": "local"}, "instances": {"serve": %s}}`,
		jsonText(even), jsonText(one))
}

// BenchmarkQueues runs jobs that the host cannot carry at full speed, with the slowdown that auto picks. Their mean must be within 5%
// of theory: the link, the work D, and the wait ρD / 2(1 − ρ).
func BenchmarkQueues(b *testing.B) {
	for _, c := range []struct{ devices, rate, seconds int }{{12, 50, 10}, {60, 25, 4}} {
		b.Run(fmt.Sprint(c.devices), func(b *testing.B) {
			load := float64(c.rate) / 100
			theory := 20 + 10 + load*10/(2*(1-load))
			began := time.Now()
			summary := runsAt(b, scenario.AutoSlowdown, parseWhole(b, fmt.Sprintf(queues, c.devices, c.rate*c.devices, c.seconds), onePerDevice(c.devices)))[0]
			p := summary.Placements[0]
			b.Logf("slowdown %d, with %.2f of the host; p99 %.1f ms; seconds: %.0f", summary.Slowdown, last(p).Host.Fleet, p.P99, summary.Seconds)
			b.ReportMetric(float64(p.Mean), "mean-ms")
			b.ReportMetric(time.Since(began).Minutes(), "minutes")
			if !(math.Abs(float64(p.Mean)-theory) <= 0.05*theory) {
				b.Errorf("the mean is %.2f ms, and theory has %v", p.Mean, theory)
			}
		})
	}
}
