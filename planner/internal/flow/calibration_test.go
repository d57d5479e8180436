package flow

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/optimize"

	"fogstorm/planner/model"
)

// A calibration is what one simple job measured on real Storm. The testbed's BenchmarkCalibration writes them.
type calibration struct {
	Name      string
	Devices   []model.Device
	Link      model.Link // between any two
	Job       model.Job
	Shares    model.Shares
	HostCores int
	Overhead  float64
	Readings  int
	Latencies []float64 // at the percentiles; none if it could not keep up
	Cores     []float64
}

var percentiles = []int{10, 25, 50, 75, 90, 99}

const median = 2 // among the percentiles

func calibrations(t testing.TB) (all []calibration) {
	file, err := os.Open("testdata/calibration.jsonl")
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

// predict returns the model's figures for the job, in the form of those measured.
func (c calibration) predict(results int) (latencies, cores []float64) {
	l := Layout{Fleet: model.Fleet{Devices: c.Devices}, Job: c.Job, HostCores: c.HostCores, Overhead: c.Overhead}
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
	out, _ := Follow(l, results) // none is too large
	for _, percent := range percentiles {
		if len(out.Latencies) > 0 {
			latencies = append(latencies, out.Latencies[len(out.Latencies)*percent/100])
		}
	}
	return latencies, out.Cores
}

// misfit adds up the errors of the job's percentiles and CPU use, each against
// how closely it can be known. Large errors count by their logarithm, so that
// one stall of the host does not bend the constants.
func (c calibration) misfit() (sum float64) {
	latencies, cores := c.predict(min(2*c.Readings+300, 6000))
	count := func(miss float64) float64 { return math.Log1p(miss * miss) }
	if len(latencies) != len(c.Latencies) {
		return 20
	}
	for i, measured := range c.Latencies {
		beyond := float64(c.Readings*min(percentiles[i], 100-percentiles[i])) / 100 // samples
		sum += count((latencies[i] - measured) / (0.25 + (measured-c.Latencies[0]*0.9)*(0.1+1/math.Sqrt(1+beyond))))
	}
	for u, measured := range c.Cores {
		if cores[u] > 0.01 && len(latencies) > 0 {
			sum += count((cores[u]-measured)/0.008) / 2
		}
	}
	return sum
}

func TestModelFitsItsCalibration(t *testing.T) {
	for _, c := range calibrations(t) {
		latencies, cores := c.predict(2000)
		t.Logf("%-16s measured %6.1f %.3f\n%-16s modelled %6.1f %.3f", c.Name, c.Latencies, c.Cores[:3], "", latencies, cores[:3])
		if len(latencies) != len(c.Latencies) {
			t.Errorf("%s: measured %v, modelled %v", c.Name, c.Latencies, latencies)
		} else if len(latencies) > 0 && math.Abs(latencies[median]-c.Latencies[median]) > 0.3+0.2*c.Latencies[median] {
			t.Errorf("%s: the median is %.1f ms, modelled as %.1f", c.Name, c.Latencies[median], latencies[median])
		}
	}
}

// BenchmarkFit searches for the constants that fit the calibration best, and prints them for costs.go.
func BenchmarkFit(b *testing.B) {
	constants := []struct {
		name  string
		value *float64
	}{
		{"workerCores", &workerCores}, {"transferCores", &transferCores},
		{"sensing.wake", &sensing.wake}, {"socket.tuple", &socket.tuple}, {"socket.wake", &socket.wake},
		{"executing.tuple", &executing.tuple}, {"executing.wake", &executing.wake}, {"byteTime", &byteTime},
		{"stormHandover", &stormHandover}, {"socketHandover", &socketHandover}, {"handoverSpread", &handoverSpread},
		{"choreRate", &choreRate}, {"choreMedian", &choreMedian}, {"choreSpread", &choreSpread},
		{"carryOver", &carryOver}, {"resuming", &resuming}, {"sharedDelay", &sharedDelay}, {"sharedCost", &sharedCost},
	}
	jobs, start := calibrations(b), make([]float64, len(constants))
	for i, c := range constants {
		start[i] = math.Log(*c.value)
	}
	misfit := func(logs []float64) (sum float64) {
		for i, c := range constants {
			*c.value = math.Exp(logs[i])
		}
		for _, job := range jobs {
			sum += job.misfit()
		}
		return sum
	}
	defer misfit(start)
	best, err := optimize.Minimize(optimize.Problem{Func: misfit}, start,
		&optimize.Settings{FuncEvaluations: 500}, &optimize.NelderMead{SimplexSize: 0.4})
	if err != nil {
		b.Fatal(err)
	}
	text := ""
	for i, c := range constants {
		text += fmt.Sprintf("\n%s = %.3g", c.name, math.Exp(best.X[i]))
	}
	b.Logf("misfit %.1f with today's constants, and %.1f with these:%s", misfit(start), best.F, text)
}
