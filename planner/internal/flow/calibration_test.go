package flow

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

// A calibration is what one simple job measured on real Storm. The testbed's BenchmarkCalibration writes them.
type calibration struct {
	Name      string
	Devices   []model.Device
	Link      model.Link // between any two
	Job       model.Job
	Shares    model.Shares
	HostCores int
	Readings  int
	Latencies []float64 // at the percentiles; none if it could not keep up
	Cores     []float64
	Traffic   model.BitRate
	Overhead  float64
	Beats     bool // it ran with heartbeats
}

var percentiles = []int{10, 25, 50, 75, 90, 99}

const median = 2 // among the percentiles

func calibrations(t testing.TB, name string) (all []calibration) {
	file, err := os.Open("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var c calibration
		if err := lines.Decode(&c); err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

func (c calibration) layout() Layout {
	l := Layout{Fleet: model.Fleet{Devices: c.Devices}, Job: c.Job, HostCores: c.HostCores, NoHeartbeats: !c.Beats}
	for from := range c.Devices {
		l.Fleet.Links = append(l.Fleet.Links, make([]model.Link, len(c.Devices)))
		for to := range c.Devices {
			if to != from {
				l.Fleet.Links[from][to] = c.Link
			}
		}
	}
	for _, o := range c.Job.Operators {
		var instances []Instance
		for u, d := range c.Devices {
			if share := c.Shares[o.Name][d.Name]; share > 0 {
				instances = append(instances, Instance{Device: u, Share: share})
			}
		}
		l.Instances = append(l.Instances, instances)
	}
	for device, n := range c.Job.AckersUnder(model.Plan{Shares: c.Shares}) {
		l.Ackers = append(l.Ackers, slices.Repeat([]int{l.Fleet.Index(device)}, n)...)
	}
	slices.Sort(l.Ackers)
	return l
}

// predict returns the model's figures for the job, in the form of those measured.
func (c calibration) predict(results int) (latencies, cores []float64) {
	out, _ := Follow(c.layout(), results) // none is too large
	for _, percent := range percentiles {
		if len(out.Latencies) > 0 {
			latencies = append(latencies, out.Latencies[len(out.Latencies)*percent/100])
		}
	}
	return latencies, out.Cores
}

func TestModelFitsItsCalibration(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for _, c := range calibrations(t, "calibration.jsonl") {
		latencies, cores := c.predict(1000)
		t.Logf("%-16s measured %6.1f %.3f\n%-16s modelled %6.1f %.3f", c.Name, c.Latencies, c.Cores[:2], "", latencies, cores[:2])
		if len(latencies) != len(c.Latencies) {
			t.Errorf("%s: measured %v, modelled %v", c.Name, c.Latencies, latencies)
		}
		if len(latencies) == 0 || len(c.Latencies) == 0 {
			continue
		}
		// A median between two paths is only known to half of the distance between the quartiles.
		allowed := 0.3 + 0.1*c.Latencies[median] + 0.5*(c.Latencies[median+1]-c.Latencies[median-1])
		if math.Abs(latencies[median]-c.Latencies[median]) > allowed {
			t.Errorf("%s: the median is %.1f ms, modelled as %.1f", c.Name, c.Latencies[median], latencies[median])
		}
		for u, measured := range c.Cores {
			if math.Abs(cores[u]-measured) > 0.02+0.35*measured {
				t.Errorf("%s: %s used %.3f cores, modelled as %.3f", c.Name, c.Devices[u].Name, measured, cores[u])
			}
		}
	}
}

// addedByAcks returns the cores that acking adds to each device of a job, as measured and as modelled, and the modelled traffic with it.
// The pair is the job without acking and with it. It allows for the host's overhead, as these jobs do not define that.
func addedByAcks(pair []calibration) (measured, modelled []float64, traffic model.BitRate) {
	var out [2]Outcome
	for i, c := range pair {
		l := c.layout()
		l.Overhead = c.Overhead
		out[i], _ = Follow(l, 1000) // none is too large
	}
	for u := range pair[0].Cores {
		measured = append(measured, pair[1].Cores[u]-pair[0].Cores[u])
		modelled = append(modelled, out[1].Cores[u]-out[0].Cores[u])
	}
	return measured, modelled, out[1].Traffic.All
}

func TestModelFitsWhatAcksWereMeasuredToAdd(t *testing.T) {
	for pair := range slices.Chunk(calibrations(t, "acking.jsonl"), 2) {
		c := pair[1]
		measured, modelled, traffic := addedByAcks(pair)
		t.Logf("%-18s measured %.4f, %.0f bit/s\n%-18s modelled %.4f, %.0f bit/s", c.Name, measured[:3],
			c.Traffic, "", modelled[:3], traffic)
		for u := range measured {
			if math.Abs(modelled[u]-measured[u]) > 0.02+0.35*measured[u] {
				t.Errorf("%s: acks took %.3f cores on %s, modelled as %.3f", c.Name, measured[u], c.Devices[u].Name, modelled[u])
			}
		}
		if math.Abs(float64(traffic-c.Traffic)) > 1000+0.15*float64(c.Traffic) {
			t.Errorf("%s: the links carried %.0f bit/s, modelled as %.0f", c.Name, c.Traffic, traffic)
		}
	}
}
