package reports

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// Stand-ins for a latency, in trialOf.
const (
	lost     = -1.0
	filtered = -2.0
)

// trialOf returns a trial that kept up, with a reading every 10 ms that takes the given milliseconds.
func trialOf(placement string, repeat int, latencies ...float64) Trial {
	t := Trial{Placement: placement, Repeat: repeat, Status: OK, Start: Stamp{"host", time.Hour}, Readings: len(latencies)}
	for n, ms := range latencies {
		s := Sample{Source: "sensors", Device: "gw", N: n, Outcome: Done, Due: Stamp{"host", time.Hour + time.Duration(n)*10*time.Millisecond}}
		s.End = Stamp{"host", s.Due.Clock + time.Duration(max(ms, 0)*float64(time.Millisecond))}
		switch ms {
		case lost:
			s.Outcome, s.End = Lost, Stamp{}
		case filtered:
			s.Outcome = Filtered
		}
		t.Samples.List = append(t.Samples.List, s)
	}
	return t
}

func (t Trial) with(status Status) Trial {
	t.Status, t.Reason = status, "the reason"
	return t
}

// repeatsOf returns a trial for each median.
func repeatsOf(placement string, medians ...float64) []Trial {
	var trials []Trial
	for i, ms := range medians {
		trials = append(trials, trialOf(placement, i+1, ms))
	}
	return trials
}

// runOf returns a finished run. Its placement "base" is a baseline.
func runOf(trials ...Trial) *Run {
	r := &Run{Format: Format, Scenario: "plant", Finished: true, Trials: trials}
	for _, t := range trials {
		if p := (Placement{Name: t.Placement, Baseline: t.Placement == "base"}); !slices.Contains(r.Placements, p) {
			r.Placements = append(r.Placements, p)
		}
		r.Repeats = max(r.Repeats, t.Repeat)
	}
	return r
}

// A cast is the names in a made-up run. Its first placement is a baseline, and its second is drawn.
type cast struct {
	scenario                       string
	devices, operators, placements []string
}

var ordinary = cast{"plant", []string{"gw", "fog", "cloud"}, []string{"sensors", "clean", "alert"}, []string{"equal-split", "default", "equality"}}

var hostileNames = []string{
	`<script>window.ran=1</script>`, `"><img src=x onerror="window.ran=1">`, `</text></svg><b>x`,
	"=1+1", "a|b", "*x*", "Küche", "[a](b)", "@SUM(A1)", "- `y` &amp;", "1. 工場",
}

// hostile puts the name in every role.
func hostile(name string) cast {
	return cast{name, []string{name, "fog"}, []string{name, "alert"}, []string{name, name + name}}
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i+1)
	}
	return names
}

// run makes up three repeats of a chain of operators. Placement i takes about 90 / (i+1) ms.
func (c cast) run() *Run {
	r := &Run{
		Format: Format, Scenario: c.scenario, Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Repeats: 3, Duration: 2, Seed: 7, Finished: true,
		Machine: Machine{Host: "host", Cores: 2, MemoryMiB: 8192, Kernel: "6.1", Docker: "28.0", Storm: "2.8.3", Image: "fogstorm:0123"},
	}
	for i, from := range c.devices {
		r.Devices = append(r.Devices, Device{Name: from, CPU: 0.5, MemoryMiB: 512})
		for j, to := range c.devices {
			if rtt := float64(2 * (i + j)); i != j {
				r.Links = append(r.Links, Link{From: from, To: to, Declared: rtt, Measured: Figure(rtt + 0.05*float64(i*j%7)), Probes: 50})
			}
		}
	}
	r.Operators = []Operator{{Name: c.operators[0], At: map[string]float64{c.devices[0]: 1}, Rate: 100}}
	for i, name := range c.operators[1:] {
		r.Operators = append(r.Operators, Operator{Name: name, Inputs: []string{c.operators[i]}})
	}
	r.Operators[len(r.Operators)-1].Deliver = c.devices[len(c.devices)-1]
	for i, name := range c.placements {
		r.Placements = append(r.Placements, Placement{Name: name, About: "one way to place the job", Baseline: i == 0, Drawn: i == 1})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for repeat := 1; repeat <= r.Repeats; repeat++ {
		for i := range c.placements {
			r.Trials = append(r.Trials, c.trial(i, repeat, random))
		}
	}
	return r
}

// trial spreads the first placement over the whole fleet, and gives the others a device for each operator.
func (c cast) trial(placement, repeat int, random *rand.Rand) Trial {
	latencies := make([]float64, 200)
	for n := range latencies {
		latencies[n] = 90 / float64(placement+1) * math.Exp(0.25*random.NormFloat64())
	}
	t := trialOf(c.placements[placement], repeat, latencies...)
	t.Host, t.Shaper = HostLoad{Busy: 0.4, Steal: 0.01}, Lateness{Packets: 900, P50: 0.05, P99: 0.3, Max: 1}
	t.Plan, t.Tuples = model.Plan{Shares: model.Shares{}}, map[string]map[string]int{}
	part, from := float64(mean(latencies))/float64(len(c.operators)), ""
	for i, o := range c.operators {
		devices := c.devices
		if placement == 1 {
			t.Draw, devices = c.devices, []string{c.devices[(i+repeat)%len(c.devices)]}
		} else if placement > 1 {
			devices = []string{c.devices[i%len(c.devices)]}
		}
		t.Plan.Shares[o], t.Tuples[o] = map[string]float64{}, map[string]int{}
		for _, d := range devices {
			t.Plan.Shares[o][d], t.Tuples[o][d] = 1/float64(len(devices)), len(latencies)/len(devices)
		}
		t.Hops, from = append(t.Hops, Hop{From: from, To: o, Share: 1, Link: 0.7 * part, Queue: 0.1 * part, Operator: 0.2 * part}), o
	}
	for _, d := range c.devices {
		t.Devices = append(t.Devices, DeviceLoad{Device: d, CPU: 0.4 * random.Float64(), Throttled: 0.1, MemoryMiB: 256, Sent: 8e4, Received: 6e4})
	}
	return t
}

// troubled has a placement of every status, lost readings, batches, broken limits and a dead link.
func troubled() *Run {
	c := ordinary
	c.placements = []string{"lossy", "default", "swamped", "broken", "disturbed"}
	r := c.run()
	r.Operators[0].Batch, r.Links[0].Measured = 10, Unknown
	for i := range r.Trials {
		switch t := &r.Trials[i]; t.Placement {
		case "lossy":
			for n := range 30 {
				t.Samples.List[n].Outcome = Lost
			}
		case "default":
			t.Violations = []string{"clean is forbidden on cloud"}
		case "swamped":
			t.Status, t.Reason = Overloaded, "fog cannot keep up"
			for n := range t.Samples.List {
				t.Samples.List[n].End.Clock += time.Duration(n) * 20 * time.Millisecond
			}
		case "broken":
			*t = Trial{Placement: t.Placement, Repeat: t.Repeat, Status: Failed, Reason: "the worker on gw died", Log: "OutOfMemoryError"}
		case "disturbed":
			t.Status, t.Reason, t.Host.Busy = Void, "the host was overloaded", 0.99
		}
	}
	return r
}

func sweepOf(settings ...string) []*Summary {
	var runs []*Summary
	for step, setting := range settings {
		r := ordinary.run()
		r.Setting = setting
		for _, t := range r.Trials {
			for n, s := range t.Samples.List {
				t.Samples.List[n].End.Clock += time.Duration(step) * s.End.Since(s.Due) / 2
			}
		}
		runs = append(runs, Summarize(r))
	}
	return runs
}

// awkward returns what is hard to show.
func awkward() map[string][]*Summary {
	long := strings.Repeat("Wide_", 19)
	unstarted := ordinary.run()
	unstarted.Trials, unstarted.Links, unstarted.Finished = nil, nil, false
	one := func(r *Run) []*Summary { return []*Summary{Summarize(r)} }
	return map[string][]*Summary{
		"ordinary":     one(ordinary.run()),
		"troubled":     one(troubled()),
		"predicted":    one(predicted()),
		"events":       one(eventful()),
		"no-trials":    one(unstarted),
		"empty":        one(&Run{}),
		"one-device":   one(cast{"solo", []string{"pi"}, []string{"sensors"}, []string{"on:pi"}}.run()),
		"100-devices":  one(cast{"city", numbered("camera", 100), numbered("stage", 9), numbered("plan", 8)}.run()),
		"long-names":   one(cast{long, numbered(long, 3), numbered(long, 4), numbered(long, 3)}.run()),
		"sweep":        sweepOf("rate=50", "rate=100", "rate=200"),
		"side-by-side": {Summarize(ordinary.run()), Summarize(troubled())},
	}
}

func written(t *testing.T, format string, runs ...*Summary) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, format, runs...); err != nil {
		t.Fatalf("writing %s: %v", format, err)
	}
	return b.String()
}

// wantAll does not mind where lines break or how columns are padded.
func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	text = strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %.3000s", part, text)
		}
	}
}

func wantNear(t *testing.T, what string, got Figure, want float64) {
	t.Helper()
	if float64(got) != want && !(math.Abs(float64(got)-want) < 0.005) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
