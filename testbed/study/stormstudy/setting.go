// Package stormstudy repeats section 5.2 of the EQUALITY paper on real Storm, and
// scores predictions against what it measures. It is not a library: only
// fogstorm/planner keeps its API between releases.
package stormstudy

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/generate"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// The placements that are compared.
const (
	equality   = "equality"
	equalSplit = "equal-split"
	stock      = "default"
	oneWorker  = "one-worker"
	tuned      = "tuned"
)

var placements = []string{equality, equalSplit, stock, oneWorker, tuned}

// What the paper's numbers, which have no units, are taken to mean.
const (
	devices      = 10
	coresPerUnit = 0.015 // of capacity and of need, so that any job fits a host with two cores
	mostReadings = 50.0  // a second, over all sources
	mostTuples   = 100.0 // a second, into any operator
)

// mostRedraws is far more than it takes: nearly every draw fits.
const mostRedraws = 100

// A job is one of the graphs of the paper's Figure 11.
type job struct {
	generate.Graph
	operators []string
}

var jobs = []job{
	{generate.Graph{Name: "sequential", Inputs: [][]int{{}, {0}, {1}, {2}, {3}}}, []string{"source", "first", "second", "third", "sink"}},
	{generate.Graph{Name: "diamond", Inputs: [][]int{{}, {0}, {1}, {1}, {2, 3}}}, []string{"source", "split", "left", "right", "sink"}},
	{generate.Graph{Name: "two-sources", Inputs: [][]int{{}, {}, {0}, {1}, {2, 3}, {4}}}, []string{"source-1", "source-2", "left", "right", "merge", "sink"}},
}

func (j job) settingName(number int) string { return fmt.Sprintf("%s-%d", j.Name, number) }

// A Design is all that decides what the study measures.
type Design struct {
	Seed     uint64        `json:"seed"`
	Settings int           `json:"settings"` // of each job
	Unit     time.Duration `json:"unit_ns"`  // the one-way delay that a cost of 1 stands for
	Repeats  int           `json:"repeats"`
	Duration time.Duration `json:"duration_ns"` // of each trial's measuring
}

// Paper returns the design that is nearest to the paper's.
func Paper() Design {
	return Design{Seed: 1, Settings: 5, Unit: 10 * time.Millisecond, Repeats: 5, Duration: 10 * time.Second}
}

// A Setting is one job on one random fleet.
type Setting struct {
	Job      string
	Number   int // from 1, within the job
	Scenario *scenario.Scenario
}

// Draw returns the settings, job by job. A larger number of them extends the same series.
func (d Design) Draw() ([]Setting, error) {
	var settings []Setting
	for j, job := range jobs {
		for number := 1; number <= d.Settings; number++ {
			name := job.settingName(number)
			s, err := d.drawFitting(job, name, rand.New(rand.NewPCG(d.Seed, uint64(j)<<32|uint64(number))))
			if err != nil {
				return nil, fmt.Errorf("drawing %s: %w", name, err)
			}
			settings = append(settings, Setting{job.Name, number, s})
		}
	}
	return settings, nil
}

func (d Design) drawFitting(j job, name string, dice *rand.Rand) (s *scenario.Scenario, err error) {
	// With a seed of its own, a setting does not get the others' orders of supervisors.
	run := scenario.Run{Placements: slices.Clone(placements), Repeats: d.Repeats, Duration: d.Duration, Seed: uint64(dice.Uint32())}
	for range mostRedraws {
		var p *planner.Problem
		if p, err = generate.Problem(j.Graph, devices, dice.Uint64()); err != nil {
			continue
		}
		if s, err = scenario.Parse(name+".yaml", j.scenario(p, d.Unit)); err == nil {
			return s.With(run.Overrides())
		}
	}
	return nil, err
}

// scenario gives units to a problem's costs, capacities and needs. It drops the
// problem's memory and checks, and the needs and shares of its sources.
func (j job) scenario(p *planner.Problem, unit time.Duration) []byte {
	var w bytes.Buffer
	fmt.Fprintln(&w, "devices:")
	for u, d := range p.Devices {
		fmt.Fprintf(&w, "  - {name: %s, cpu: %.3f, memory: 512MiB}\n", deviceName(u), capFor(d.CPU*coresPerUnit))
	}
	fmt.Fprintln(&w, "network:\n  links:")
	for u, costs := range p.Cost {
		for v := range u {
			fmt.Fprintf(&w, "    - {between: [%s, %s], delay: %.3fms}\n", deviceName(v), deviceName(u), costs[v]*model.Millis(unit))
		}
	}
	fmt.Fprintln(&w, "operators:")
	rates := j.inputRates(p)
	for i, o := range p.Operators {
		name := j.operators[i]
		if len(o.Inputs) == 0 { // sources come first, so they take the first devices
			fmt.Fprintf(&w, "  - {name: %s, at: %s, rate: %.1f/s}\n", name, deviceName(i), rates[name])
			continue
		}
		var allowed []string
		for u, d := range p.Devices {
			if !slices.Contains(o.Forbid, d.Name) {
				allowed = append(allowed, deviceName(u))
			}
		}
		fmt.Fprintf(&w, "  - {name: %s, inputs: [%s], selectivity: %g, work: %.3fms, only: [%s]}\n",
			name, strings.Join(j.inputs(i), ", "), *o.Selectivity, 1000*o.CPU*coresPerUnit/rates[name], strings.Join(allowed, ", "))
	}
	return w.Bytes()
}

func deviceName(u int) string { return fmt.Sprintf("d%02d", u+1) }

func (j job) inputs(operator int) (names []string) {
	for _, i := range j.Inputs[operator] {
		names = append(names, j.operators[i])
	}
	return names
}

// inputRates gives all sources one rate: the highest, in tenths, that keeps both limits.
func (j job) inputRates(p *planner.Problem) map[string]float64 {
	var flow model.Job
	sources := 0.0
	for i, o := range p.Operators {
		op := model.Operator{Name: j.operators[i], Inputs: j.inputs(i), Selectivity: 1}
		if op.IsSource() {
			op.Rate, sources = 1, sources+1
		} else {
			op.Selectivity = *o.Selectivity
		}
		flow.Operators = append(flow.Operators, op)
	}
	rates, rate := flow.InputRates(), mostReadings/sources
	for _, tuples := range rates {
		rate = min(rate, math.Floor(10*mostTuples/tuples)/10)
	}
	for name := range rates {
		rates[name] *= rate
	}
	return rates
}

// capFor returns the cap that leaves operators so many cores. Capacity is linear in the cap.
func capFor(cores float64) float64 {
	one, _ := planner.Capacity(model.Device{CPU: 1})
	two, _ := planner.Capacity(model.Device{CPU: 2})
	return 1 + (cores-one)/(two-one)
}
