package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// A calibrationJob shows one of the predictor's constants, or one of its
// mechanisms, with little else in the way. Its sensor is on device a.
type calibrationJob struct {
	name   string
	source string // its keys
	steps  []step
	b      string // keys of device b, if not an ample cap
	others string // keys of the devices after b, likewise
	link   string // keys of every link, if not a plain 5 ms
	length string // of the trial, if not 5s
	acking bool
}

// A step is an operator, spread evenly over the devices whose letters are in "on".
// It reads the step before it, unless its keys give inputs.
type step struct{ on, keys string }

// through returns a step without work on each of the devices.
func through(devices ...string) (steps []step) {
	for _, on := range devices {
		steps = append(steps, step{on: on})
	}
	return steps
}

func calibrationJobs() []calibrationJob {
	local, remote := through("a", "a", "a", "a", "a"), through("b", "c", "d", "e", "f")
	fork := []step{{"b", ""}, {"b", "work: 2ms"}, {"b", "work: 2ms, inputs: [s1]"}}
	jobs := []calibrationJob{
		{name: "one-step", source: "rate: 40/s", steps: through("a")},
		{name: "local-40", source: "rate: 40/s", steps: local},
		{name: "local-160", source: "rate: 160/s", steps: local},
		{name: "remote-10", source: "rate: 10/s", steps: remote},
		{name: "remote-40", source: "rate: 40/s", steps: remote},
		{name: "remote-160", source: "rate: 160/s", steps: remote},
		{name: "spread", source: "rate: 60/s", steps: through("bcdefg", "bcdefg", "bcdefg")},
		{name: "deliver", source: "rate: 40/s", steps: []step{{"a", "deliver: b"}}},
		{name: "large", source: "rate: 40/s, size: 20kB", steps: remote},
		{name: "batch", source: "rate: 100/s, batch: 10", steps: remote},
		{name: "copies", source: "rate: 40/s", steps: append([]step{{"a", "selectivity: 4"}}, remote...)},
		{name: "narrow", source: "rate: 40/s, size: 1kB", steps: remote[:2], link: "delay: 5ms, jitter: 2ms, bandwidth: 1Mbit"},
		{name: "lossy", source: "rate: 100/s", steps: remote[:2], link: "delay: 10ms, loss: 2%"},
		{name: "fork", source: "rate: 40/s", steps: fork},
		{name: "fork-capped", source: "rate: 40/s", steps: fork, b: "cpu: 0.3"},
		{name: "slow", source: "rate: 30/s", steps: []step{{"b", "work: 2ms, wait: 5ms"}, {"c", ""}}, b: "cpu: 1, speed: 0.25"},
		{name: "waits", source: "rate: 160/s, batch: 40", steps: []step{{"a", "wait: 2ms"}}},
		{name: "parts", source: "rate: 20/s", b: "cpu: 0.25", steps: []step{
			{"b", "kind: parse, split: true, work: 0.6ms"}, {"b", "kind: smooth, key: [sensor, type], work: 0.2ms"}, {"b", "kind: join"}, {"c", ""}}},
		// Rare pauses show only in long trials, on a device with little to spare.
		{name: "long", source: "rate: 50/s", steps: []step{{"b", "work: 1.8ms"}, {"c", ""}}, b: "cpu: 0.18", length: "20s"},
		{name: "long-chain", source: "rate: 100/s", b: "cpu: 0.35", length: "20s",
			steps: []step{{"b", "work: 0.7ms"}, {"b", "work: 0.7ms"}, {"b", "work: 0.7ms"}, {"c", ""}}},
		{name: "long-fork", source: "rate: 50/s", b: "cpu: 0.25", length: "20s",
			steps: []step{{"b", "work: 1.5ms"}, {"c", ""}, {"b", "work: 1.5ms, inputs: [s0]"}, {"d", ""}}},
		{name: "long-bursts", source: "rate: 25/s", b: "cpu: 0.15", length: "20s",
			steps: []step{{"a", "selectivity: 1.5"}, {"b", "work: 1.6ms"}, {"c", ""}}},
	}
	// At high rates threads find their caches warm, and tuples come together.
	for _, rate := range []int{500, 2000, 10_000, 30_000, 50_000} {
		source := fmt.Sprintf("rate: %d/s", rate)
		jobs = append(jobs,
			calibrationJob{name: fmt.Sprint("fast-local-", rate), source: source, steps: local[:min(3, 60_000/rate)], length: "3s"},
			calibrationJob{name: fmt.Sprint("fast-remote-", rate), source: source, steps: remote[:1], length: "3s"})
	}
	jobs = append(jobs,
		calibrationJob{name: "fast-deliver", source: "rate: 8000/s", steps: []step{{"a", "deliver: b"}}, length: "3s"},
		calibrationJob{name: "fast-work", source: "rate: 3000/s", steps: []step{{"b", "work: 150us"}, {"a", ""}}, length: "3s"},
		calibrationJob{name: "fast-parse", source: "rate: 8000/s", steps: []step{{"b", "kind: parse"}, {"b", "kind: smooth, key: sensor"}}, length: "3s"},
		calibrationJob{name: "fast-capped", source: "rate: 4000/s", steps: through("b", "b"), b: "cpu: 0.2", length: "3s"},
		calibrationJob{name: "fast-batch", source: "rate: 10000/s, batch: 500", steps: through("a", "b"), length: "3s"})
	// Several busy devices on each of the host's cores.
	for _, c := range []struct {
		cap               float64
		rate, work, steps int // a second, microseconds, and one a device
	}{{0.2, 20, 4000, 6}, {0.15, 40, 1200, 6}, {0.25, 60, 1800, 4}, {0.3, 30, 1500, 6}, {0.12, 12, 3000, 6}, {0.2, 30, 3000, 3}} {
		job := calibrationJob{
			name: fmt.Sprintf("busy-%v-%d-%d", c.cap, c.rate, c.work), source: fmt.Sprintf("rate: %d/s", c.rate),
			others: fmt.Sprint("cpu: ", c.cap), length: "8s",
		}
		for _, on := range "bcdefg"[:c.steps] {
			job.steps = append(job.steps, step{string(on), fmt.Sprintf("work: %dus", c.work)})
		}
		jobs = append(jobs, job)
	}
	for _, c := range []struct {
		cap        float64
		rate, work int // a second, and microseconds
	}{
		{0.1, 10, 500}, {0.1, 20, 1500}, {0.1, 40, 500}, {0.1, 5, 8000},
		{0.2, 80, 700}, {0.2, 80, 1300}, {0.2, 20, 5000}, {0.2, 40, 3400},
		{0.4, 40, 3000}, {0.4, 100, 2500},
		{0.2, 80, 1600}, {0.2, 80, 1900}, // at the brink
	} {
		jobs = append(jobs, calibrationJob{
			name: fmt.Sprintf("cap-%v-%d-%d", c.cap, c.rate, c.work), source: fmt.Sprintf("rate: %d/s", c.rate),
			steps: []step{{"b", fmt.Sprintf("work: %dus", c.work)}, {"c", ""}}, b: fmt.Sprint("cpu: ", c.cap),
		})
	}
	return jobs
}

// ackingJobs come in pairs: a job without acking, and then the same with it.
func ackingJobs() (jobs []calibrationJob) {
	for _, job := range []calibrationJob{
		{name: "local-100", source: "rate: 100/s", steps: through("a", "a", "a")},
		{name: "local-5000", source: "rate: 5000/s", steps: through("a", "a", "a")},
		{name: "remote-40", source: "rate: 40/s", steps: through("b", "c", "c")},
		{name: "remote-300", source: "rate: 300/s", steps: through("b", "c", "c")},
		{name: "remote-5000", source: "rate: 5000/s", steps: through("b", "b")},
	} {
		job.length = "4s"
		jobs = append(jobs, job)
		job.name, job.acking = job.name+"-acking", true
		jobs = append(jobs, job)
	}
	return jobs
}

func (j calibrationJob) scenario(b *testing.B) *scenario.Scenario {
	text := fmt.Sprintf("name: %s\nacking: %t\ndevices:\n", j.name, j.acking)
	for _, device := range "abcdefg" {
		keys := "cpu: 1"
		if device == 'b' {
			keys = cmp.Or(j.b, j.others, keys)
		} else if device > 'b' {
			keys = cmp.Or(j.others, keys)
		}
		text += fmt.Sprintf("  - {name: %c, memory: 512MiB, %s}\n", device, keys)
	}
	text += fmt.Sprintf("network: {%s}\noperators:\n  - {name: s0, at: a, %s}\n", cmp.Or(j.link, "delay: 5ms"), j.source)
	shares := model.Shares{"s0": {"a": 1}}
	for i, s := range j.steps {
		name := fmt.Sprint("s", i+1)
		if !strings.Contains(s.keys, "inputs") {
			s.keys = fmt.Sprintf("inputs: [s%d], %s", i, s.keys)
		}
		text += fmt.Sprintf("  - {name: %s, %s}\n", name, s.keys)
		shares[name] = map[string]float64{}
		for _, device := range s.on {
			shares[name][string(device)] = 1 / float64(len(s.on))
		}
	}
	text += "run: {placements: [plan.json], slowdown: 1, repeats: 1, duration: " + cmp.Or(j.length, "5s") + "}\n"

	dir := b.TempDir()
	plan, _ := json.Marshal(model.Plan{Shares: shares}) // fails only for NaN
	if err := os.WriteFile(filepath.Join(dir, "plan.json"), plan, 0o644); err != nil {
		b.Fatal(err)
	}
	s, err := scenario.Parse(filepath.Join(dir, "job.yaml"), []byte(text))
	if err != nil {
		b.Fatal(err)
	}
	return s
}
