package cluster

import (
	"fmt"
	"path/filepath"
	"testing"

	"fogstorm/reports/analysis"
	"fogstorm/testbed/run"
)

// gatewayJob takes whether it acks, the readings a second and their size, and its placements.
const gatewayJob = `
acking: %t
devices: [{name: gw, count: 2, cpu: 1, memory: 1GiB}, {name: cloud, cpu: 1, memory: 1GiB}]
network: {delay: 10ms}
operators:
  - {name: sensors, at: gw, rate: %d/s, size: %dB, arrivals: poisson}
  - {name: clean, inputs: [sensors]}
  - {name: score, inputs: [clean]}
  - {name: store, inputs: [score]}
run: {placements: [%s], repeats: 1, duration: 5s}
`

// gatewayPlan takes the ackers' devices.
const gatewayPlan = `{"format": 2, "routes": {"clean": "local", "score": "local"}, "ackers": [%s],
  "shares": {"clean": {"gw-1": 0.5, "gw-2": 0.5}, "score": {"gw-1": 0.5, "gw-2": 0.5}, "store": {"cloud": 1}}}`

// BenchmarkAckTraffic measures what acking adds to the traffic between sites, for a job whose sink alone is in the cloud.
// It does so with Storm's one acker a worker, and with an acker for each gateway's own trees. The latter must add at most three
// quarters of what the former does, and at most a fifth at 1 KiB.
func BenchmarkAckTraffic(b *testing.B) {
	loads := []struct{ rate, size int }{{200, 100}, {200, 1024}, {2000, 100}}
	plans := []string{fmt.Sprintf(gatewayPlan, ""), fmt.Sprintf(gatewayPlan, `"gw-1", "gw-2"`)}
	var experiments []*run.Experiment
	for _, load := range loads {
		for i, placements := range []string{"plan1.json", "plan1.json, plan2.json"} {
			s := parseWhole(b, fmt.Sprintf(gatewayJob, i == 1, load.rate, load.size, placements), plans...)
			setting := fmt.Sprint(len(experiments))
			e, err := run.Prepare(b.Context(), s, run.Options{Setting: setting, Dir: filepath.Join(b.ArtifactDir(), setting)})
			if err != nil {
				b.Fatal(err)
			}
			experiments = append(experiments, e)
		}
	}
	if err := Emulate(b.Context(), watcher{}, experiments...); err != nil {
		b.Fatal(err)
	}
	for i, load := range loads {
		without, with := analysis.Summarize(experiments[2*i].Record), analysis.Summarize(experiments[2*i+1].Record)
		if !without.Valid || !with.Valid {
			b.Errorf("a run is not valid: %q %q", without.Caveats, with.Caveats)
		}
		plain, spread, local := without.Placements[0], with.Placements[0], with.Placements[1]
		perTuple := func(r analysis.Result) string {
			return fmt.Sprintf("%.0f (predicted %.0f)", float64(r.WAN)/8/float64(load.rate), float64(r.PredictedWAN)/8/float64(load.rate))
		}
		b.Logf("%d/s of %d B, in bytes a tuple: %s without acks, %s with Storm's ackers, %s with the gateways' own",
			load.rate, load.size, perTuple(plain), perTuple(spread), perTuple(local))
		added := float64(local.WAN/plain.WAN) - 1
		b.ReportMetric(100*added, fmt.Sprintf("added-%%-at-%dx%dB", load.rate, load.size))
		if !(added > 0) || load.size >= 1024 && added > 0.2 || local.WAN-plain.WAN > 0.75*(spread.WAN-plain.WAN) {
			b.Errorf("acking adds %.0f%% to %d/s of %d B", 100*added, load.rate, load.size)
		}
	}
}
