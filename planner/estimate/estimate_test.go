package estimate_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/estimate"
	"fogstorm/planner/model"
)

const ms = time.Millisecond

var inf = math.Inf(1)

type setting struct {
	fleet model.Fleet
	job   model.Job
	plan  model.Plan
}

func (s setting) op(name string) *model.Operator { return &s.job.Operators[s.job.Index(name)] }

// fork has 0.1 readings a millisecond. Only the link from a to b takes time, 1 ms, to
// transfer one. Device c has cores of half the speed, so store takes 4 ms and log 2 ms.
//
//	source on a ──10 ms──► filter on b, 2 ms, keeps half ──20 ms──► store on c
//	            ──30 ms──► log on c
func fork() setting {
	ab, bc, ac := model.Link{Delay: 10 * ms, Bandwidth: 8e6}, model.Link{Delay: 20 * ms}, model.Link{Delay: 30 * ms}
	return setting{
		model.Fleet{
			Devices: []model.Device{{Name: "a", CPU: 1}, {Name: "b", CPU: 1}, {Name: "c", CPU: 2, Speed: 0.5}},
			Links:   [][]model.Link{{{}, ab, ac}, {ab, {}, bc}, {ac, bc, {}}},
		},
		model.Job{Operators: []model.Operator{
			{Name: "source", At: on("a"), Rate: 100, Batch: 1, Size: 1000, Selectivity: 1},
			{Name: "filter", Inputs: []string{"source"}, Work: 2 * ms, Selectivity: 0.5},
			{Name: "store", Inputs: []string{"filter"}, Work: ms, Wait: 2 * ms, Selectivity: 1},
			{Name: "log", Inputs: []string{"source"}, Work: ms, Selectivity: 1},
		}},
		model.Plan{Shares: model.Shares{"source": on("a"), "filter": on("b"), "store": on("c"), "log": on("c")}},
	}
}

func on(device string) map[string]float64 { return map[string]float64{device: 1} }

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func (s setting) estimate(t failer, name string) float64 {
	t.Helper()
	all := estimate.All()
	got, err := all[slices.IndexFunc(all, func(e estimate.Estimator) bool { return e.Name() == name })].Estimate(s.fleet, s.job, s.plan)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return got
}

func near(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-6 }

func TestWorkedValues(t *testing.T) {
	const alpha = (11 + 20 + 30) / 3.0 / 10
	type values = map[string]float64
	for _, c := range []struct {
		name   string
		change func(s *setting)
		want   values
	}{
		{"as it is", func(*setting) {}, values{
			"zhang":    30 + 2, // log fetches and executes every reading
			"kougka":   11 + 2 + 20 + 4,
			"hiessl":   10 + 2 + 20 + 4,
			"renart":   ((1/(1-0.1) + 10 + 1/(0.5-0.1) + 20 + 1/(0.25-0.05)) + (30 + 1/(0.5-0.1))) / 2,
			"gounaris": 30 + (2 + 20) + 4,
			"li":       11 + 2 + 20 + 4 + 0.2/0.8*0.5/2*4, // only store's arrivals vary
			"equality": 30 + alpha,
		}},
		{"a split operator takes the mean", func(s *setting) {
			s.plan.Shares["filter"], s.plan.Shares["log"] = values{"b": 0.75, "c": 0.25}, on("a")
		}, values{
			"zhang":    0.5 * (0.75*20 + 4), // store
			"hiessl":   0.75*(10+2+20) + 0.25*(30+4) + 4,
			"equality": 0.75*11 + 0.25*30 + 2*alpha + 0.75*0.5*20 + alpha,
		}},
		{"a spout away from its sensors pays the link", func(s *setting) { s.plan.Shares["source"] = on("c") }, values{
			"zhang":    30,
			"kougka":   30 + 20 + 2 + 20 + 4,
			"hiessl":   30 + 20 + 2 + 20 + 4,
			"renart":   30 + ((20+2.5+20+5)+2.5)/2,
			"gounaris": 30 + 20 + (2 + 20) + 4,
			"li":       30 + 20 + 2 + 20 + 4.25,
			"equality": 30 + 20 + 0.5*20 + 3*alpha,
		}},
		{"delivery pays the link", func(s *setting) { s.op("log").Deliver = "a" }, values{
			"kougka":   30 + 2 + 30,
			"hiessl":   30 + 2 + 30,
			"renart":   ((1/0.9 + 10 + 2.5 + 20 + 5) + (30 + 2.5 + 30)) / 2,
			"gounaris": 30 + (2 + 30) + 4,
			"li":       30 + 2 + 30,
			"equality": 30 + 30 + 2*alpha,
		}},
		{"checks are the source's work", func(s *setting) {
			s.job.Quality = model.Quality{Checks: []string{"completeness"}, Work: 4 * ms}
			s.plan.Checked = model.Shares{"source": {"a": 0.25}}
		}, values{"hiessl": 1 + 36}},
		{"a cap slows the work that outlasts its quota", func(s *setting) {
			s.op("source").Rate, s.fleet.Devices[1].CPU = 10, 0.1
		}, values{"hiessl": 10 + (2/0.1 - 10) + 20 + 4}},
		{"other threads slow an instance", func(s *setting) {
			s.op("source").Rate, s.fleet.Devices[1].CPU, s.plan.Shares["log"] = 10, 0.1, on("b")
		}, values{"li": 10 + 1/0.99 + (2/0.09 - 10) + 20 + 4 + 0.02/0.98*0.5/2*4}},
		{"a batch is drawn out once", func(s *setting) { s.op("source").Batch = 9 }, values{"li": 37.25 + (9-1)/2*2}},
		{"branches share a core", func(s *setting) {
			s.plan.Shares = model.Shares{"source": on("a"), "filter": on("a"), "store": on("a"), "log": on("a")}
			s.op("log").Work = 4 * ms
		}, values{"kougka": 2 + 0.5*1 + 4, "hiessl": 2 + 3}},
		{"too little CPU", func(s *setting) { s.fleet.Devices[1].CPU = 0.15 }, values{
			"zhang": inf, "hiessl": inf, "renart": inf, "li": inf, "kougka": 35 + (2/0.15 - 10), "equality": 30 + alpha,
		}},
		{"too little bandwidth", func(s *setting) { s.fleet.Links[0][1].Bandwidth = 4e5 }, values{
			"zhang": inf, "renart": inf, "li": inf, "hiessl": 36, "gounaris": 56,
		}},
		{"too long a wait", func(s *setting) { s.op("store").Wait = 20 * ms }, values{
			"zhang": inf, "renart": inf, "li": inf, "hiessl": 54,
		}},
		{"limits other than rates play no part", func(s *setting) {
			s.op("filter").Allowed, s.op("filter").Memory, s.op("source").Allowed = []string{"a"}, model.GiB, []string{"a"}
		}, values{"hiessl": 36, "equality": 30 + alpha}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := fork()
			c.change(&s)
			for name, want := range c.want {
				if got := s.estimate(t, name); !near(got, want) {
					t.Errorf("%s = %v, want %v", name, got, want)
				}
			}
		})
	}
}

func TestOursIsThePredictedMedian(t *testing.T) {
	s := fork()
	want, err := planner.Predict(s.fleet, s.job, s.plan, planner.PredictOptions{})
	if got := s.estimate(t, "fogstorm"); err != nil || got != want.P50 || got < 30 {
		t.Errorf("got %v, want %v (error %v), and no less than the link to log", got, want.P50, err)
	}
	s.fleet.Devices[1].CPU = 0.15
	if got := s.estimate(t, "fogstorm"); got != inf {
		t.Errorf("with too little CPU got %v, want +Inf", got)
	}
}

func TestMalformedPlansAreRefused(t *testing.T) {
	for culprit, change := range map[string]func(s setting){
		"filter": func(s setting) { delete(s.plan.Shares, "filter") },
		"store":  func(s setting) { s.plan.Shares["store"]["c"] = 0.5 },
		"moon":   func(s setting) { s.plan.Shares["log"] = on("moon") },
		"mars":   func(s setting) { s.op("log").Deliver = "mars" },
		"log":    func(s setting) { slices.Reverse(s.job.Operators) },
	} {
		s := fork()
		change(s)
		for _, e := range estimate.All() {
			if e.Name() == "fogstorm" {
				continue // the planner tests its own refusals
			}
			if _, err := e.Estimate(s.fleet, s.job, s.plan); err == nil || !strings.Contains(err.Error(), culprit) {
				t.Errorf("%s: error %v, want one that names %s", e.Name(), err, culprit)
			}
		}
	}
}
