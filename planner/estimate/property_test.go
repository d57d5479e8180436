package estimate_test

import (
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

var published = []string{"zhang", "kougka", "hiessl", "renart", "gounaris", "li", "equality"}

// check is rapid.Check with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// drawSetting draws any plan, with spouts at their sensors or not, for any small job and fleet.
func drawSetting(t *rapid.T) setting {
	var s setting
	number := func(label string, low, high int) int { return rapid.IntRange(low, high).Draw(t, label) }
	n := number("devices", 1, 4)
	for u := range n {
		s.fleet.Devices = append(s.fleet.Devices, model.Device{
			Name: fmt.Sprint("d", u), CPU: float64(number("cpu", 1, 20)) / 10, Speed: float64(number("speed", 0, 4)) / 4,
		})
		s.fleet.Links = append(s.fleet.Links, make([]model.Link, n))
		for v := range n {
			if u != v {
				s.fleet.Links[u][v] = model.Link{Delay: time.Duration(number("delay", 0, 80)) * ms,
					Bandwidth: model.BitRate(number("Mbit", 0, 5)) * 1e6}
			}
		}
	}
	split := func() map[string]float64 {
		shares := map[string]float64{}
		for range 4 {
			shares[s.fleet.Devices[number("device", 0, n-1)].Name] += 0.25
		}
		return shares
	}
	s.plan.Shares = model.Shares{}
	for i := range number("operators", 1, 6) {
		o := model.Operator{Name: fmt.Sprint("o", i), Work: time.Duration(number("work", 0, 8)) * ms / 2, Selectivity: 1}
		for _, input := range s.job.Operators {
			if rapid.Bool().Draw(t, "reads") {
				o.Inputs = append(o.Inputs, input.Name)
			}
		}
		s.plan.Shares[o.Name] = split()
		if o.IsSource() {
			o.At, o.Rate, o.Batch, o.Size = s.plan.Shares[o.Name], float64(number("rate", 1, 60)), number("batch", 1, 5), 500
			if rapid.Bool().Draw(t, "away") {
				o.At = split()
			}
		} else {
			o.Selectivity, o.Wait = float64(number("selectivity", 0, 6))/4, time.Duration(number("wait", 0, 2))*ms
		}
		s.job.Operators = append(s.job.Operators, o)
	}
	return s
}

// neverLowers checks that a change for the worse lowers no model's estimate.
func neverLowers(t *testing.T, worsen func(*rapid.T, setting)) {
	check(t, func(t *rapid.T) {
		s, before := drawSetting(t), map[string]float64{}
		for _, name := range published {
			before[name] = s.estimate(t, name)
		}
		worsen(t, s)
		for _, name := range published {
			if after := s.estimate(t, name); math.IsNaN(after+before[name]) || before[name] < 0 || after < before[name]-1e-9 {
				t.Fatalf("%s went from %v to %v", name, before[name], after)
			}
		}
	})
}

func TestALongerLinkNeverLowersAnEstimate(t *testing.T) {
	neverLowers(t, func(t *rapid.T, s setting) {
		device := rapid.IntRange(0, len(s.fleet.Devices)-1)
		if u, v := device.Draw(t, "from"), device.Draw(t, "to"); u != v {
			s.fleet.Links[u][v].Delay += 25 * ms
		}
	})
}

func TestMoreWorkNeverLowersAnEstimate(t *testing.T) {
	neverLowers(t, func(t *rapid.T, s setting) {
		s.job.Operators[rapid.IntRange(0, len(s.job.Operators)-1).Draw(t, "operator")].Work += 3 * ms
	})
}

func TestOverloadedCPUSaturatesTheModelsThatKnowRates(t *testing.T) {
	check(t, func(t *rapid.T) {
		s, cores := drawSetting(t), 0.0
		for _, d := range s.fleet.Devices {
			cores += d.Cap()
		}
		source := &s.job.Operators[0]
		source.Work = time.Duration(1.01 * cores / source.Rate * float64(time.Second))
		for _, name := range published {
			want := name == "zhang" || name == "hiessl" || name == "renart" || name == "li"
			if got := s.estimate(t, name); math.IsInf(got, 1) != want {
				t.Fatalf("%s = %v", name, got)
			}
		}
	})
}

// Hiessl counts only execution and delay along the slowest path, which these count too.
func TestModelsThatCountMoreGiveMore(t *testing.T) {
	check(t, func(t *rapid.T) {
		s := drawSetting(t)
		hiessl := s.estimate(t, "hiessl")
		for _, name := range []string{"kougka", "gounaris", "li"} {
			if got := s.estimate(t, name); hiessl != inf && got < hiessl-1e-9 {
				t.Fatalf("%s = %v, below hiessl's %v", name, got, hiessl)
			}
		}
	})
}

func TestEqualityIsThePlannersLatency(t *testing.T) {
	check(t, func(t *rapid.T) {
		s := drawSetting(t)
		for i, o := range s.job.Operators {
			if o.IsSource() {
				s.job.Operators[i].At = s.plan.Shares[o.Name]
			}
		}
		want, err := planner.NewProblem("", s.fleet, s.job, planner.Params{}).Score(s.plan.Shares)
		if got := s.estimate(t, "equality"); err != nil || !near(got, want.Latency) {
			t.Fatalf("got %v, want %v (error %v)", got, want.Latency, err)
		}
	})
}
