package reports

import (
	"encoding/json"
	"encoding/xml"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
)

// steady returns a trial whose n latencies are spread evenly over the millisecond below top.
func steady(repeat, n int, top float64) Trial {
	latencies := make([]float64, n)
	for i := range latencies {
		latencies[i] = top - float64(i)/float64(n)
	}
	return trialOf("plan", repeat, latencies...)
}

// steadyRun has a repeat of n readings for each top.
func steadyRun(n int, tops ...float64) *Run {
	var trials []Trial
	for i, top := range tops {
		trials = append(trials, steady(i+1, n, top))
	}
	r := runOf(trials...)
	r.Duration = float64(n) / 100
	return r
}

func (r *Run) heldTo(requirements ...Requirement) *Summary {
	r.Gate = &Gate{Requirements: requirements}
	return Summarize(r)
}

func (r *Run) changed(change func(*Run)) *Run {
	change(r)
	return r
}

// losing loses so many readings in each trial.
func (r *Run) losing(counts ...int) *Run {
	for i, n := range counts {
		for j := range n {
			r.Trials[i].Samples.List[j*r.Trials[i].Samples.Len()/n].Outcome = Lost
		}
	}
	return r
}

// checking plans one share and checks so many readings in each trial.
func (r *Run) checking(planned float64, n int) *Run {
	for i := range r.Trials {
		r.Trials[i].Plan = model.Plan{Shares: model.Shares{"sensors": {"gw": 1}}, Checked: model.Shares{"sensors": {"gw": planned}}}
		for j := range n {
			r.Trials[i].Samples.List[j].Checked = true
		}
	}
	return r
}

func TestRulings(t *testing.T) {
	good := func() *Run { return steadyRun(700, 50, 50.5, 51) }
	ended := func(status Status, reason string, trials int) *Run {
		return good().changed(func(r *Run) {
			for i := range trials {
				r.Trials[i].Status, r.Trials[i].Reason = status, reason
			}
		})
	}
	p99 := Requirement{RequireP99, 60}
	for name, c := range map[string]struct {
		run    *Run
		q      Requirement
		want   Ruling
		reason string
	}{
		"inside":                 {good(), p99, Pass, "within the limit of 60 ms"},
		"outside":                {good(), Requirement{RequireP99, 45}, Fail, "wholly beyond"},
		"estimate inside":        {good(), Requirement{RequireP99, 51.5}, CannotTell, "across the limit"},
		"estimate outside":       {good(), Requirement{RequireP99, 50}, CannotTell, "across the limit"},
		"repeats differ":         {steadyRun(700, 40, 50, 58), p99, CannotTell, "across the limit"},
		"one repeat":             {steadyRun(3000, 50), p99, CannotTell, "one repeat"},
		"too few":                {steadyRun(500, 50, 50, 50), p99, CannotTell, "1500 readings with a result, and needs 2000"},
		"few, but far outside":   {steadyRun(50, 90, 91, 92), p99, Fail, "wholly beyond"},
		"enough for a median":    {steadyRun(50, 50, 50, 50), Requirement{RequireP50, 60}, Pass, "within"},
		"no results":             {runOf(trialOf("plan", 1, filtered), trialOf("plan", 2, filtered)), p99, CannotTell, "it has 0 readings with a result"},
		"lost are late":          {good().losing(20, 20, 20), p99, Fail, "measured ∞"},
		"nearly 1% lost":         {good().losing(6, 6, 6), p99, CannotTell, "to ∞"},
		"lost in one repeat":     {good().losing(100), p99, CannotTell, "to ∞"},
		"unfinished":             {good().changed(func(r *Run) { r.Finished = false }), p99, CannotTell, "not valid"},
		"not valid, and outside": {ended(Void, "the host was busy", 1), Requirement{RequireP99, 1}, CannotTell, "the host was busy"},
		"overloaded":             {ended(Overloaded, "gw cannot keep up", 2), Requirement{RequireLost, 0.5}, Fail, "gw cannot keep up"},
		"overloaded once":        {ended(Overloaded, "gw cannot keep up", 1), Requirement{RequireLost, 0}, CannotTell, "1 of 3 trials"},
		"out of memory":          {ended(Failed, "the worker on gw died (out of memory in its Java heap)", 1), p99, Fail, "out of memory"},
		"killed":                 {ended(Failed, "the worker on gw died (killed by signal 9)", 1), p99, CannotTell, "signal 9"},
		"none lost":              {good(), Requirement{RequireLost, 0}, Pass, "none of 2100 readings was lost, which shows that under 0.18% would be"},
		"one lost":               {good().losing(1), Requirement{RequireLost, 0}, Fail, "lost 1 of 2100"},
		"few lost":               {good().losing(1, 2, 1), Requirement{RequireLost, 0.01}, Pass, "measured 0.19%"},
		"a burst lost":           {good().losing(12), Requirement{RequireLost, 0.015}, CannotTell, "across"},
		"many lost":              {good().losing(70, 72, 68), Requirement{RequireLost, 0.01}, Fail, "measured 10.0%"},
		"too rare to see":        {good(), Requirement{RequireLost, 0.001}, CannotTell, "needs 3688"},
		"all checked":            {good().checking(1, 700), Requirement{RequireQuality, 1}, Pass, "measured 100%"},
		"one unchecked":          {good().checking(1, 699), Requirement{RequireQuality, 1}, Fail, "measured 99.86%"},
		"checks rounded":         {good().checking(0.801, 560), Requirement{RequireQuality, 0.801}, Pass, "80.1%"},
		"checks fall short":      {good().checking(0.8, 500), Requirement{RequireQuality, 0.8}, Fail, "71.4%"},
		"slow to start":          {ended(Failed, "x was not ready on gw after 4m0s, as when a link lets nothing through", 1), p99, CannotTell, "not ready"},
		"a hidden backlog":       {good().changed(func(r *Run) { r.Trials[0].Prediction = saturating() }), p99, CannotTell, "130% of its CPU"},
		"lucky draws":            {good().changed(func(r *Run) { r.Placements[0].Draws = &Draws{High: 90, Of: 100} }), p99, CannotTell, "median of 90.0 ms"},
		"luckier draws":          {good().changed(func(r *Run) { r.Placements[0].Draws = &Draws{Saturated: 2, Of: 100} }), p99, CannotTell, "2 of 100"},
		"a void repeat made up last": {good().changed(func(r *Run) {
			r.Trials = append([]Trial{steady(1, 700, 50).with(Void)}, r.Trials[1], r.Trials[2], r.Trials[0])
		}), p99, Pass, "within"},
		"one draw outside": {
			steadyRun(700, 30, 30, 30, 30, 30, 30, 30, 61).changed(func(r *Run) { r.Placements[0].Drawn = true }),
			Requirement{RequireP50, 60}, CannotTell, "every draw",
		},
	} {
		s := c.run.heldTo(c.q)
		if f := s.Requirements[0]; s.Verdict != c.want || f.Verdict != c.want || !strings.Contains(f.Reason, c.reason) {
			t.Errorf("%s: %s, as %s; want %s, with %q", name, s.Verdict, f.Reason, c.want, c.reason)
		}
		for _, format := range Formats() {
			written(t, format, s)
		}
	}
}

func TestAFailureOutweighsAnUnknownWhichOutweighsAPass(t *testing.T) {
	passes, unknown, fails := Requirement{RequireP50, 60}, Requirement{RequireP99, 60}, Requirement{RequireQuality, 0.5}
	r := steadyRun(100, 50, 50, 50)
	if got := r.heldTo(passes, unknown).Verdict; got != CannotTell {
		t.Errorf("a pass and an unknown give %s", got)
	}
	wantAll(t, written(t, "text", r.heldTo(passes, unknown, fails)), "plant: FAIL. plan does not meet what is required: quality.", "p50 pass 60 ms 49.5 ms")
}

// TestP99IntervalCoversTheTruth draws runs of the default design, 3 × 700
// readings, from distributions whose p99 is known. With -v it prints the rates.
func TestP99IntervalCoversTheTruth(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds; make test runs it")
	}
	const z99, runs = 2.3263479, 400
	for _, c := range []struct {
		name   string
		truth  float64
		repeat func(random *rand.Rand) func() float64
	}{
		{"log-normal", 50 * math.Exp(0.3*z99), func(random *rand.Rand) func() float64 {
			return func() float64 { return 50 * math.Exp(0.3*random.NormFloat64()) }
		}},
		{"heavy tail", 50 * math.Pow(100, 1/1.5), func(random *rand.Rand) func() float64 {
			return func() float64 { return 50 * math.Exp(random.ExpFloat64()/1.5) }
		}},
		{"a slow path for 1.2%", 200 + 10*(0.002/0.012), func(random *rand.Rand) func() float64 {
			return func() float64 {
				if random.Float64() < 0.012 {
					return 200 + 10*random.Float64()
				}
				return 50 + 10*random.Float64()
			}
		}},
		{"repeats differ by 15%", 50 * math.Exp(math.Hypot(0.2, 0.15)*z99), func(random *rand.Rand) func() float64 {
			level := 50 * math.Exp(0.15*random.NormFloat64())
			return func() float64 { return level * math.Exp(0.2*random.NormFloat64()) }
		}},
		{"slow spells", 50 * math.Exp(0.3*z99), func(random *rand.Rand) func() float64 {
			z := random.NormFloat64()
			return func() float64 {
				z = 0.9*z + math.Sqrt(1-0.9*0.9)*random.NormFloat64()
				return 50 * math.Exp(0.3*z)
			}
		}},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var covered, falsePasses, plain int
		for range runs {
			var trials []Trial
			for repeat := 1; repeat <= 3; repeat++ {
				next, latencies := c.repeat(random), make([]float64, 700)
				for i := range latencies {
					latencies[i] = next()
				}
				trials = append(trials, trialOf("plan", repeat, latencies...))
			}
			s := runOf(trials...).changed(func(r *Run) { r.Duration = 7 }).heldTo(Requirement{RequireP99, c.truth})
			switch s.Verdict {
			case CannotTell:
				covered++
			case Pass:
				falsePasses++
			}
			if i := s.Placements[0].P99Interval; i[0] <= Figure(c.truth) && Figure(c.truth) <= i[1] {
				plain++
			}
		}
		t.Logf("%s: covered in %d of %d runs, passed at the limit in %d; the repeats' interval alone covered in %d", c.name, covered, runs, falsePasses, plain)
		if covered < runs*93/100 || falsePasses > runs*5/100 { // 95% and 2.5%, with the error of so few runs
			t.Errorf("%s: the interval covered the p99 in %d of %d runs, and lay below it in %d", c.name, covered, runs, falsePasses)
		}
	}
}

func TestRankInterval(t *testing.T) {
	ranks := func(n int) *Distribution {
		values := &Distribution{}
		for i := range n {
			values.Add(float64(i + 1))
		}
		return values
	}
	for _, c := range []struct {
		n    int
		q    float64
		want Interval
	}{
		{100, 0.5, Interval{40, 61}}, // as in the tables of the sign test
		{5, 0.5, Interval{0, Figure(infinite)}},
		{6, 0.5, Interval{1, 6}},
		{0, 0.99, Interval{0, Figure(infinite)}},
	} {
		if got := rankInterval(ranks(c.n), c.q, c.q); got != c.want {
			t.Errorf("quantile %v of %d values lies in %v, want %v", c.q, c.n, got, c.want)
		}
	}
	// 0.99 to the power of 368 is the first below 2.5%.
	if rankInterval(ranks(367), 0.99, 0.99)[1].Finite() || rankInterval(ranks(368), 0.99, 0.99)[1] != 368 {
		t.Error("a p99 should have an upper bound from 368 values on")
	}
}

func TestJUnitKeepsTextAndIsNotGreenWhenUnknown(t *testing.T) {
	for _, name := range append(slices.Clone(hostileNames), "]]>", "a\x00b") {
		r := steadyRun(100, 50, 50, 50)
		r.Scenario = name
		var file strings.Builder
		must(t, WriteJUnit(&file, r.heldTo(Requirement{RequireP50, 60}, Requirement{RequireP99, 60}, Requirement{RequireQuality, 1})))
		var read junitSuites
		must(t, xml.Unmarshal([]byte(file.String()), &read))
		suite, want := read.Suite, strings.ReplaceAll(name, "\x00", "\uFFFD")+" plan"
		if suite.Name != want || suite.Tests != 3 || suite.Failures != 1 || suite.Errors != 1 {
			t.Fatalf("want the suite %q with 3 tests, a failure and an error:\n%s", want, &file)
		}
		if c := suite.Cases; c[0].Failure != nil || c[0].Error != nil || c[1].Error == nil || c[2].Failure == nil {
			t.Fatalf("want a pass, an error and a failure:\n%s", &file)
		}
	}
}

func TestASavedVerdictFollowsTheTrials(t *testing.T) {
	r := steadyRun(100, 50, 50, 50)
	trials := r.Trials
	r.Trials, r.Dir = nil, t.TempDir()
	r.Gate = &Gate{
		Requirements: []Requirement{{RequireP50, 60}},
		Margins:      []Margin{{Of: "delay", Factor: 1.2, Cautious: 1.1, Breaks: RequireP50, Reason: "p50 exceeds 60 ms"}},
	}
	for _, trial := range trials {
		must(t, r.AddTrial(trial))
	}
	for file, want := range map[string]string{validationFile: `"verdict": "pass"`, summaryFile: `"verdict": "pass"`, junitFile: `errors="0"`, pageFile: "PASS."} {
		content, err := os.ReadFile(filepath.Join(r.Dir, file))
		must(t, err)
		wantAll(t, string(content), want)
	}
	loaded, err := Load(r.Dir)
	must(t, err)
	wantAll(t, written(t, "text", Summarize(loaded)), "PASS.", "delay 1.20× 1.10× p50 exceeds 60 ms")

	must(t, os.Remove(filepath.Join(r.Dir, trialsDir, "002-plan.csv")))
	loaded, err = Load(r.Dir)
	must(t, err)
	if s := Summarize(loaded); s.Verdict != CannotTell || len(s.Margins) > 0 {
		t.Errorf("with a trial missing, the verdict is %s and the margins are %v", s.Verdict, s.Margins)
	}
}

func TestOnlyAValidationHasAVerdict(t *testing.T) {
	var object map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(written(t, "json", Summarize(steadyRun(10, 50)))), &object))
	if verdict, has := object["verdict"]; has {
		t.Errorf("an emulation has the verdict %s", verdict)
	}
}
