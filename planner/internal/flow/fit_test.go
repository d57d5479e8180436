package flow

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// A constant is one of those in costs.go.
type constant struct {
	name  string
	value *float64
}

var ackConstants = []constant{
	{"acking.tuple", &acking.tuple}, {"acking.wake", &acking.wake}, {"acking.cold", &acking.cold}, {"ackSending",
		&ackSending}, {"ackCoding", &ackCoding},
}

var constants = []constant{
	{"workerCores", &workerCores}, {"transferCores", &transferCores},
	{"sensing.tuple", &sensing.tuple}, {"sensing.wake", &sensing.wake}, {"sensing.cold", &sensing.cold},
	{"executing.tuple", &executing.tuple}, {"executing.wake", &executing.wake}, {"executing.cold", &executing.cold},
	{"sending.tuple", &sending.tuple}, {"sending.wake", &sending.wake}, {"sending.cold", &sending.cold},
	{"receiving.tuple", &receiving.tuple}, {"receiving.wake", &receiving.wake}, {"receiving.cold", &receiving.cold},
	{"delivering.tuple", &delivering.tuple}, {"cooling", &cooling}, {"decoding", &decoding}, {"oversleep",
		&oversleep}, {"byteTime", &byteTime},
	{"stormHandover", &stormHandover}, {"socketHandover", &socketHandover}, {"handoverSpread", &handoverSpread},
	{"choreRate", &choreRate}, {"choreMedian", &choreMedian}, {"choreSpread", &choreSpread},
	{"carryOver", &carryOver}, {"resuming", &resuming}, {"sharedDelay", &sharedDelay}, {"sharedCost", &sharedCost},
}

// misses returns the errors of the job's percentiles and CPU use, each against how closely it can be known.
func (c calibration) misses() (misses []float64) {
	const wrongVerdict = 10
	results := min(2*c.Readings+300, 3000)
	if c.Job.Operators[0].Rate >= 1000 { // it is then followed for that many milliseconds
		results = 200
	}
	latencies, cores := c.predict(results)
	if len(latencies) != len(c.Latencies) {
		return slices.Repeat([]float64{wrongVerdict}, len(percentiles)+len(c.Cores))
	}
	misses = make([]float64, len(percentiles)+len(c.Cores))
	for i, measured := range c.Latencies {
		beyond := float64(c.Readings*min(percentiles[i], 100-percentiles[i])) / 100 // samples
		misses[i] = (latencies[i] - measured) / (0.2 + 0.02*measured + (measured-c.Latencies[0])*(0.1+1/math.Sqrt(1+beyond)))
	}
	for u, measured := range c.Cores {
		if cores[u] > 0.01 && len(latencies) > 0 {
			misses[len(percentiles)+u] = (cores[u] - measured) / (0.004 + 0.04*measured)
		}
	}
	return misses
}

// misfit counts large errors by their logarithm, so that one stall of the host does not bend the constants.
func misfit(misses []float64) (sum float64) {
	for _, miss := range misses {
		sum += math.Log1p(miss * miss)
	}
	return sum
}

// BenchmarkFit searches for the constants that fit the calibration best, and prints them for costs.go.
func BenchmarkFit(b *testing.B) {
	jobs := calibrations(b, "calibration.jsonl")
	fit(b, constants, func() (misses []float64) {
		for _, job := range jobs {
			misses = append(misses, job.misses()...)
		}
		return misses
	})
}

// BenchmarkFitAcks does the same for the constants of acking, by the CPU time that it adds to each device.
func BenchmarkFitAcks(b *testing.B) {
	jobs := calibrations(b, "acking.jsonl")
	fit(b, ackConstants, func() (misses []float64) {
		for pair := range slices.Chunk(jobs, 2) {
			measured, modelled, _ := addedByAcks(pair)
			for u, cores := range pair[1].Cores {
				misses = append(misses, (modelled[u]-measured[u])/(0.002+0.04*cores))
			}
		}
		return misses
	})
}

// fit takes damped Gauss-Newton steps in the logarithms of the constants, and prints those with the least misfit.
func fit(b *testing.B, fitted []constant, missesNow func() []float64) {
	start := make([]float64, len(fitted))
	for i, c := range fitted {
		start[i] = math.Log(*c.value)
	}
	missesAt := func(logs []float64) []float64 {
		for i, c := range fitted {
			*c.value = math.Exp(logs[i])
		}
		return missesNow()
	}
	defer missesAt(start)
	best, misses := start, missesAt(start)
	for range 4 {
		slopes, from, before := slopesOf(missesAt, best, misses), best, misses
		for _, damping := range []float64{3, 10, 30, 100} {
			logs := dampedStep(b, from, before, slopes, damping)
			if tried := missesAt(logs); misfit(tried) < misfit(misses) {
				best, misses = logs, tried
			}
		}
	}
	text := ""
	for i, c := range fitted {
		text += fmt.Sprintf("\n%s = %.3g", c.name, math.Exp(best[i]))
	}
	b.Logf("misfit %.1f with today's constants, and %.1f with these:%s", misfit(missesAt(start)), misfit(misses), text)
}

// slopesOf returns how each miss changes with each logarithm. The stride is wide, as a simulation is rough at a small scale.
func slopesOf(missesAt func([]float64) []float64, logs, misses []float64) *mat.Dense {
	const stride = -0.25
	slopes := mat.NewDense(len(misses), len(logs), nil)
	for j := range logs {
		moved := slices.Clone(logs)
		moved[j] += stride
		for i, miss := range missesAt(moved) {
			slopes.Set(i, j, (miss-misses[i])/stride)
		}
	}
	return slopes
}

// dampedStep returns the logarithms that would fit best if the slopes held. Damping keeps them near the old ones.
func dampedStep(b *testing.B, logs, misses []float64, slopes *mat.Dense, damping float64) []float64 {
	rows := len(misses) + len(logs)
	system, goal := mat.NewDense(rows, len(logs), nil), mat.NewVecDense(rows, nil)
	for i, miss := range misses {
		weight := 1 / math.Sqrt(1+miss*miss)
		goal.SetVec(i, -weight*miss)
		for j := range logs {
			system.Set(i, j, weight*slopes.At(i, j))
		}
	}
	for j := range logs {
		system.Set(len(misses)+j, j, math.Sqrt(damping))
	}
	var change mat.VecDense
	if err := change.SolveVec(system, goal); err != nil {
		b.Fatal(err)
	}
	change.AddVec(&change, mat.NewVecDense(len(logs), logs))
	return change.RawVector().Data
}
