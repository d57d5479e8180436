package adapt_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/slowtest"
)

func TestWithFailover(t *testing.T) {
	t.Parallel()
	both := func(device string) map[string][]string {
		return map[string][]string{"clean": {device}, "alert": {device}}
	}
	for name, c := range map[string]struct {
		amend   func(*adapt.Setting, *model.Plan)
		standby map[string][]string
		warning string
	}{
		"the nearest spare": {func(*adapt.Setting, *model.Plan) {}, both("fog-2"), ""},
		"a worker that runs anyway": {func(s *adapt.Setting, _ *model.Plan) {
			s.Job.Operators[1].Allowed, s.Job.Operators[2].Allowed = nil, nil
		}, both("gw"), ""},
		"the standby that it has": {func(_ *adapt.Setting, p *model.Plan) { p.Standby = both("cloud") }, both("cloud"), ""},
		"a blocked link":          {func(s *adapt.Setting, _ *model.Plan) { s.Fleet.Links[2][3].Blocked = true }, both("cloud"), ""},
		"a spare too small":       {func(s *adapt.Setting, _ *model.Plan) { s.Fleet.Devices[2].CPU = 0.08 }, both("cloud"), ""},
		"each other's takers": {func(_ *adapt.Setting, p *model.Plan) {
			p.Shares["clean"], p.Shares["alert"] = map[string]float64{"fog-1": 0.5, "fog-2": 0.5}, map[string]float64{"fog-1": 0.5, "fog-2": 0.5}
		}, nil, ""},
		"only one device": {func(s *adapt.Setting, _ *model.Plan) { s.Job.Operators[2].Allowed = []string{"fog-1"} }, nil, "room for its share of"},
		"a fixed operator": {
			func(s *adapt.Setting, _ *model.Plan) { s.Fixed = map[string]bool{"alert": true} },
			map[string][]string{"clean": {"fog-2"}}, "if fog-1 is lost, tuples are too: alert cannot move",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := slowLink(t)
			plan := model.Plan{Shares: model.Shares{"sensors": {"gw": 1}, "clean": {"fog-1": 1}, "alert": {"fog-1": 1}}}
			c.amend(&s, &plan)
			got, warnings, err := s.WithFailover(t.Context(), plan)
			if err != nil {
				t.Fatal(err)
			}
			if checkIdle(t, s, got); !maps.EqualFunc(got.Standby, c.standby, slices.Equal) {
				t.Errorf("standby is %v, want %v", got.Standby, c.standby)
			}
			if all := strings.Join(warnings, "\n"); !strings.Contains(all, c.warning) || c.warning == "" && all != "" {
				t.Errorf("the warnings are %q, want %q", warnings, c.warning)
			}
		})
	}
}

// afterLoss follows a plan's Failover, and reports whether every share found a taker.
func afterLoss(plan model.Plan, lost string) (model.Shares, bool) {
	shares, room := maps.Clone(plan.Shares), maps.Clone(plan.Failover.Room)
	for _, o := range plan.Failover.Operators {
		split := maps.Clone(shares[o.Name])
		rest := split[lost]
		delete(split, lost)
		for _, taker := range o.Takers {
			r := room[taker]
			if share := min(rest, r.Cores/max(o.Need.Cores, 1e-12), r.MemoryMiB/max(o.Need.MemoryMiB, 1e-12)); taker != lost && share > 0 && (!o.Whole || share == rest) {
				split[taker], rest = min(1, split[taker]+share), rest-share
				room[taker] = model.Resources{Cores: r.Cores - share*o.Need.Cores, MemoryMiB: r.MemoryMiB - share*o.Need.MemoryMiB}
			}
		}
		if shares[o.Name] = split; rest > 1e-6 {
			return nil, false
		}
	}
	return shares, true
}

func TestEveryLossIsSurvivedOrWarnedOf(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	var survived, warned int
	for seed := range uint64(60) {
		s := randomSetting(seed, 6+int(seed%8))
		problem := planner.NewProblem("", s.Fleet, s.Job, planner.Params{})
		placed, err := planner.Place(t.Context(), problem, "equality", planner.Options{})
		if err != nil {
			continue
		}
		plan, warnings, err := s.WithFailover(t.Context(), placed.Plan)
		if err != nil || !reflect.DeepEqual(plan.Shares, placed.Shares) {
			t.Fatalf("seed %d: %v, with shares %v", seed, err, plan.Shares)
		}
		checkIdle(t, s, plan)
		standbyWorkers := len(plan.Failover.Room)
		for _, device := range s.Fleet.Names() {
			if !slices.ContainsFunc(s.Job.Operators, func(o model.Operator) bool { return plan.Shares[o.Name][device] > 0 }) {
				continue
			}
			standbyWorkers--
			shares, whole := afterLoss(plan, device)
			if whole == strings.Contains(strings.Join(warnings, " "), "if "+device+" is") {
				t.Errorf("seed %d: the loss of %s is survived: %v; the warnings are %q", seed, device, whole, warnings)
			}
			if !whole {
				warned++
			} else if broken := problem.Violations(shares); len(broken) > 0 {
				t.Errorf("seed %d: without %s: %v", seed, device, broken)
			} else if device > "d2" || len(device) > 2 {
				survived++
			}
		}
		if standbyWorkers > 2 {
			t.Errorf("seed %d: %d standby workers", seed, standbyWorkers)
		}
	}
	if survived < 40 || warned > survived/4 {
		t.Errorf("%d losses are survived, and %d are not", survived, warned)
	}
}

func TestWithStandbyTakesOnlyWorkersThatHelp(t *testing.T) {
	t.Parallel()
	if got := slowLinkTrial(t, nil).controller.Devices(); !slices.Equal(got, []string{"gw", "fog-1", "fog-2", "control"}) {
		t.Errorf("it watches %v", got)
	}
}

func BenchmarkWithStandbyOnAHundredDevices(b *testing.B) {
	s := randomSetting(1, 100)
	plan := tuned(b, s)
	for b.Loop() {
		if with, err := s.WithStandby(b.Context(), plan); err != nil || len(with.Standby) == 0 {
			b.Fatalf("the standbys are %v, and the error is %v", with.Standby, err)
		}
	}
	if took := b.Elapsed() / time.Duration(b.N); took > 30*time.Second {
		b.Errorf("it took %v", took)
	}
}
