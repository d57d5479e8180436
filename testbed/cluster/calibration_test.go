package cluster

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// A calibration is what one job measured, as the planner's fit reads it.
type calibration struct {
	Name      string
	Devices   []model.Device
	Link      model.Link // between any two
	Job       model.Job
	Shares    model.Shares
	HostCores int
	Readings  int
	Latencies []float64 // the 10th, 25th, 50th, 75th, 90th and 99th percentile, in ms; none if it could not keep up
	Cores     []float64
	Traffic   model.BitRate // over all links
	Overhead  float64       // of the host, against the constants of the time
	Beats     bool          // it ran with heartbeats
}

// BenchmarkCalibration runs the jobs from which the predictor's constants are
// taken, and leaves calibration.jsonl among its artifacts. See "make calibrate".
func BenchmarkCalibration(b *testing.B) { calibrate(b, calibrationJobs(), "calibration.jsonl") }

// BenchmarkAckCalibration does the same for the constants of acking, and leaves acking.jsonl.
func BenchmarkAckCalibration(b *testing.B) { calibrate(b, ackingJobs(), "acking.jsonl") }

func calibrate(b *testing.B, jobs []calibrationJob, file string) {
	var experiments []*run.Experiment
	for _, job := range jobs {
		e, err := run.Prepare(b.Context(), job.scenario(b), run.Options{Setting: job.name, Dir: filepath.Join(b.ArtifactDir(), job.name)})
		if err != nil {
			b.Fatal(err)
		}
		experiments = append(experiments, e)
	}
	if err := Emulate(b.Context(), watcher{}, experiments...); err != nil {
		b.Fatal(err)
	}
	var lines bytes.Buffer
	for _, e := range experiments {
		if err := json.NewEncoder(&lines).Encode(calibrationOf(b, e.Scenario, e.Record)); err != nil {
			b.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(b.ArtifactDir(), file), lines.Bytes(), 0o644); err != nil {
		b.Fatal(err)
	}
}

func calibrationOf(b testing.TB, s *scenario.Scenario, r *record.Run) calibration {
	t := r.Trials[len(r.Trials)-1]
	if t.Status != record.OK && t.Status != record.Overloaded {
		b.Fatalf("%s: %s", s.Name, t.Reason)
	}
	c := calibration{
		Name: s.Name, Devices: s.Fleet.Devices, Link: s.Fleet.Links[0][1], Job: s.Job, Shares: t.Plan.Shares,
		HostCores: r.Machine.Cores, Readings: t.Samples.Len(), Overhead: r.Machine.Overhead, Beats: true,
	}
	for _, d := range t.Devices {
		c.Cores = append(c.Cores, float64(int(d.CPU*1e4))/1e4)
		c.Traffic += model.BitRate(int(d.Sent))
	}
	if t.Status == record.OK {
		var latencies []float64
		for sample := range t.Samples.All() {
			latencies = append(latencies, float64(sample.End.Since(sample.Due).Microseconds())/1000)
		}
		slices.Sort(latencies)
		for _, percent := range []int{10, 25, 50, 75, 90, 99} {
			c.Latencies = append(c.Latencies, latencies[len(latencies)*percent/100])
		}
	}
	return c
}
