package adapt_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/slowtest"
)

// slowLinkTrial starts a trial of the built-in scenario, which amend may change first.
func slowLinkTrial(t *testing.T, amend func(*adapt.Setting)) *trial {
	t.Helper()
	s, _ := slowLink(t)
	if amend == nil {
		_, withStandby := slowLinkPlans(t)
		return trialFrom(t, s, withStandby)
	}
	amend(&s)
	return newTrial(t, s, tuned(t, s))
}

func TestSlowLink(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	_, events := slowLink(t)
	tr := slowLinkTrial(t, nil)
	if moves := tr.run(time.Hour); len(moves) > 0 {
		t.Fatalf("moved at %v with no event", moves)
	}
	tr.happen(events[0])
	fresh := tr.fresh()
	if ratio := tr.median() / fresh; ratio < 2 {
		t.Errorf("the fixed plan has %.2f times a fresh plan's median; the event should hurt", ratio)
	}
	if moves := tr.run(time.Minute); len(moves) != 1 || moves[0] > 3*time.Second {
		t.Errorf("moved after %v; want once, within 3s", moves)
	}
	ratio := tr.median() / fresh
	if ratio > 1.2 {
		t.Errorf("the new plan has %.2f times a fresh plan's median", ratio)
	}
	t.Logf("%.2f of a fresh plan's median; the slowest observation took %v", ratio, tr.slowest)
	tr.link("gw", "fog-1", asDeclared)
	if moves := tr.run(time.Minute); len(moves) != 1 || !reflect.DeepEqual(tr.plan.Shares, tr.first.Shares) {
		t.Errorf("moved after %v to %v; want once, back to the first plan", moves, tr.plan.Shares)
	}
}

// busiestLink returns the pair of devices with the most tuples between them.
func busiestLink(job model.Job, plan model.Plan) (busiest [2]string) {
	rates, traffic := job.InputRates(), map[[2]string]float64{}
	for _, o := range job.Operators[1:] {
		for a, from := range plan.Shares[o.Inputs[0]] {
			for b, to := range plan.Shares[o.Name] {
				pair := [2]string{min(a, b), max(a, b)}
				if traffic[pair] += rates[o.Name] * from * to; a != b && traffic[pair] > traffic[busiest] {
					busiest = pair
				}
			}
		}
	}
	return busiest
}

var fleets = flag.Uint64("fleets", 2, "how many random fleets to try")

func TestRandomFleets(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for seed := range *fleets {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := randomSetting(seed, 12)
			tr := newTrial(t, s, tuned(t, s))
			if moves := tr.run(10 * time.Minute); len(moves) > 0 {
				t.Fatalf("moved at %v with no event", moves)
			}
			pair := busiestLink(s.Job, tr.plan)
			tr.link(pair[0], pair[1], tenfold)
			fresh := tr.fresh()
			fixed, moves := tr.median()/fresh, tr.run(time.Minute)
			ratio := tr.median() / fresh
			if ratio > 1.2 || len(moves) > 1 || len(moves) == 1 && moves[0] > 4*time.Second {
				t.Errorf("moved after %v to %.2f times a fresh plan's median", moves, ratio)
			}
			t.Logf("RESULT fixed %.2f, adaptive %.2f of a fresh plan's median, after %v; the slowest observation took %v", fixed, ratio, moves, tr.slowest)

			// Every move is checked against the limits.
			device := slices.Min(slices.Collect(maps.Keys(tr.plan.Shares["op0"])))
			tr.happen(model.Event{CPU: map[string]float64{device: 0.15}})
			tr.run(20 * time.Second)
			tr.happen(model.Event{Stop: []string{device}})
			tr.run(20 * time.Second)
			if broken := violations(s.Fleet, s.Job, tr.plan); len(broken) > 0 {
				t.Errorf("without %s, the plan breaks limits: %v", device, broken)
			}
			tr.truth = model.Conditions{Fleet: s.Fleet, Job: s.Job}
			if tr.run(time.Minute); !reflect.DeepEqual(tr.plan.Shares, tr.first.Shares) {
				t.Errorf("all has mended, and the plan is %v, not %v", tr.plan.Shares, tr.first.Shares)
			}
		})
	}
}

func TestAFlappingLinkIsLeftAlone(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for _, phase := range []time.Duration{time.Second, 3 * time.Second, 5 * time.Second, 20 * time.Second} {
		tr, moves := slowLinkTrial(t, nil), 0
		for tr.now < 10*time.Minute {
			tr.link("gw", "fog-1", tenfold)
			moves += len(tr.run(phase))
			tr.link("gw", "fog-1", asDeclared)
			moves += len(tr.run(phase))
		}
		if moves > 5 {
			t.Errorf("%d moves in ten minutes, for a link that changes every %v", moves, phase)
		}
		if phase > 2*time.Second {
			tr.wantOn("fog-2", "clean", "alert")
		}
		tr.run(5 * time.Minute)
		tr.wantOn("fog-1", "clean", "alert")
	}
}

func TestATraceIsNoEvent(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	tr := slowLinkTrial(t, func(s *adapt.Setting) {
		s.Fleet.Links[0][1].Trace = &model.DelayTrace{
			Period: 100 * time.Second, Samples: []model.DelaySample{{Delay: 10 * ms}, {At: 95 * time.Second, Delay: 70 * ms}},
		}
	})
	tr.wantOn("fog-1", "clean")
	if moves := tr.run(10 * time.Minute); len(moves) > 0 {
		t.Errorf("moved at %v", moves)
	}
}

func TestTroubleAndItsEnd(t *testing.T) {
	t.Parallel()
	event := func(e model.Event) func(*trial) { return func(tr *trial) { tr.happen(e) } }
	for name, trouble := range map[string]func(*trial){
		"a dead device": event(model.Event{Stop: []string{"fog-1"}}),
		"a low cap":     event(model.Event{CPU: map[string]float64{"fog-1": 0.06}}),
		"other work":    event(model.Event{Loads: map[string]float64{"fog-1": 0.58}}),
		"a cut link":    func(tr *trial) { tr.link("gw", "fog-1", func(l *model.Link) { l.Blocked = true }) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := slowLinkTrial(t, nil)
			trouble(tr)
			if moves := tr.run(30 * time.Second); len(moves) != 1 || moves[0] > 5*time.Second {
				t.Errorf("moved after %v; want once, within 5s", moves)
			}
			tr.wantOn("fog-2", "clean", "alert")
			tr.truth = model.Conditions{Fleet: tr.Fleet, Job: tr.Job}
			tr.run(10 * time.Second)
			tr.wantOn("fog-1", "clean", "alert")
		})
	}
}

func TestAHigherRateSpreadsTheWork(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	tr := slowLinkTrial(t, func(s *adapt.Setting) { s.Job.Operators[1].Work = 4 * ms })
	tr.happen(model.Event{Rates: map[string]float64{"sensors": 150}})
	if tr.run(10 * time.Second); len(tr.plan.Shares["clean"]) < 2 {
		t.Errorf("clean needs 0.6 cores, and is on %v", tr.plan.Shares["clean"])
	}
}

func TestChecksGiveWayAndReturn(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	tr := slowLinkTrial(t, func(s *adapt.Setting) {
		s.Job.Quality = model.Quality{Checks: []string{"range"}, Work: 2 * ms, Beta: 2}
	})
	checked := func() float64 { return tr.plan.Checked["sensors"]["gw"] }
	before := checked()
	tr.happen(model.Event{CPU: map[string]float64{"gw": 0.12}})
	tr.run(10 * time.Second)
	if cores, _ := planner.Capacity(tr.truth.Fleet.Devices[0]); before < 0.5 || checked()*60*0.002 > cores+1e-6 {
		t.Errorf("it checked %.2f, and now %.2f with %.3f cores", before, checked(), cores)
	}
	tr.happen(model.Event{CPU: map[string]float64{"gw": 0.3}})
	if tr.run(10 * time.Second); checked() != before {
		t.Errorf("it checked %.2f, and after the mend %.2f", before, checked())
	}
}

func BenchmarkObserveWithoutAChange(b *testing.B) {
	s := randomSetting(1, 12)
	c := s.NewController(model.Plan{Shares: s.Job.AllOn("d3"), Standby: map[string][]string{"op0": s.Fleet.Names()[4:]}})
	tr := trial{controller: c, truth: model.Conditions{Fleet: s.Fleet, Job: s.Job}, rng: rand.New(rand.NewPCG(1, 1))}
	for b.Loop() {
		if move, err := c.Observe(b.Context(), tr.observe()); move != nil || err != nil {
			b.Fatal(move, err)
		}
	}
}

func TestASmallGainIsNoReason(t *testing.T) {
	t.Parallel()
	tr := slowLinkTrial(t, nil)
	tr.link("gw", "fog-1", func(l *model.Link) { l.Delay = 22 * ms }) // 31 ms through fog-1, and 28 through fog-2
	if moves := tr.run(time.Minute); len(moves) > 0 {
		t.Errorf("moved after %v", moves)
	}
}

func TestStateMovesOnlyWhenItMust(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	s, _ := slowLink(t)
	s.Stateful = map[string]bool{"alert": true}
	plan, _ := slowLinkPlans(t)
	plan.Shares["alert"] = map[string]float64{"fog-1": 0.5, "fog-2": 0.5}
	plan.Keys = map[string]map[string]string{"alert": {"a": "fog-1", "b": "fog-2", "c": "fog-1", "d": "fog-2"}}
	tr := newTrial(t, s, plan)
	tr.link("gw", "fog-1", tenfold)
	tr.run(20 * time.Second)
	if tr.wantOn("fog-2", "clean"); !reflect.DeepEqual(tr.plan.Keys, plan.Keys) {
		t.Errorf("a slow link moved the keys to %v", tr.plan.Keys)
	}
	tr.happen(model.Event{Stop: []string{"fog-1"}})
	tr.run(20 * time.Second)
	tr.truth = model.Conditions{Fleet: s.Fleet, Job: s.Job}
	tr.run(time.Minute)
	if tr.wantOn("fog-2", "alert"); !maps.Equal(tr.plan.Keys["alert"], map[string]string{"a": "fog-2", "b": "fog-2", "c": "fog-2", "d": "fog-2"}) {
		t.Errorf("the keys are on %v", tr.plan.Keys)
	}
}

func TestAFixedOperatorKeepsItsShares(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	s, _ := slowLink(t)
	s.Fixed = map[string]bool{"alert": true}
	plan, _ := slowLinkPlans(t)
	plan.Shares["alert"] = map[string]float64{"fog-1": 0.3, "fog-2": 0.7}
	tr := newTrial(t, s, plan)
	tr.link("gw", "fog-1", tenfold)
	tr.run(10 * time.Second)
	tr.wantOn("fog-2", "clean")
}

func TestFresh(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	s, _ := slowLink(t)
	for _, c := range []struct {
		event model.Event
		links time.Duration // on the best way; zero if there is none
	}{
		{model.Event{}, 19 * ms},
		{model.Event{Stop: []string{"fog-1"}}, 28 * ms},
		{model.Event{Loads: map[string]float64{"fog-1": 0.6, "fog-2": 0.6}}, 90 * ms},
		{model.Event{Stop: []string{"fog-1", "fog-2", "cloud"}}, 0},
		{model.Event{Stop: []string{"gw"}}, 0},
		{model.Event{Stop: []string{"control"}}, 0},
		{model.Event{Rates: map[string]float64{"sensors": 0}}, 0},
	} {
		got, ok := s.Fresh(t.Context(), model.Conditions{Fleet: s.Fleet, Job: s.Job}.After(c.event))
		if ok != (c.links > 0) || got < c.links || got > c.links+8*ms {
			t.Errorf("after %+v: %v, %v; want a little over %v", c.event, got, ok, c.links)
		}
	}
}

// Every built-in job, with its checks, windows and joins, loses two of its workers in turn.
var scenarios = flag.String("builtins", "etl|factories|outage|two-sources", "a regular expression for the built-in scenarios to try")

func TestBuiltins(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("plans each built-in scenario many times")
	}
	for name, s := range builtins(t) {
		if !regexp.MustCompile(*scenarios).MatchString(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			began := time.Now()
			tr := newTrial(t, s, tuned(t, s))
			took := time.Since(began)
			if moves := tr.run(time.Minute); len(moves) > 0 {
				t.Fatalf("moved at %v with no event", moves)
			}
			for _, device := range tr.controller.Devices()[:min(2, len(tr.controller.Devices()))] {
				tr.happen(model.Event{Stop: []string{device}})
				tr.run(10 * time.Second)
				tr.happen(model.Event{Start: []string{device}})
				if tr.run(2 * time.Minute); !reflect.DeepEqual(tr.plan.Shares, tr.first.Shares) {
					t.Errorf("%s is back, and the plan is %v, not %v", device, tr.plan.Shares, tr.first.Shares)
				}
			}
			t.Logf("RESULT planning took %v, and the slowest observation %v", took, tr.slowest)
		})
	}
}
