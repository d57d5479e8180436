package planner

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

// factorySetting returns sites s0, s1, ... whose gateways s0-0, s0-1, ... are 0.5 ms apart, and a cloud.
// All else is 30 ms apart. Each gateway has 20 readings a second, which pass through the operators in turn.
func factorySetting(sites, gateways int, operators ...model.Operator) (model.Fleet, model.Job) {
	var fleet model.Fleet
	job := chainFromD0(operators...)
	source := &job.Operators[0]
	source.At, source.Rate = on{}, float64(20*sites*gateways)
	for s := range sites {
		fleet.Sites = append(fleet.Sites, model.Site{Name: fmt.Sprint("s", s), Uplink: 2e6})
		for g := range gateways {
			name := fmt.Sprintf("s%d-%d", s, g)
			fleet.Devices = append(fleet.Devices, model.Device{Name: name, CPU: 1, Memory: model.GiB, Site: fleet.Sites[s].Name})
			source.At[name] = 1 / float64(sites*gateways)
		}
	}
	fleet.Devices = append(fleet.Devices, model.Device{Name: "cloud", CPU: 16, Memory: 16 * model.GiB})
	for u := range fleet.Devices {
		links := make([]model.Link, len(fleet.Devices))
		for v := range links {
			if u != v && fleet.SameSite(u, v) {
				links[v].Delay = millis(0.5)
			} else if u != v {
				links[v].Delay = millis(30)
			}
		}
		fleet.Links = append(fleet.Links, links)
	}
	return fleet, job
}

func TestTunedKeepsReadingsAndKeysAtHome(t *testing.T) {
	t.Parallel()
	for scope, c := range map[model.KeyScope]struct {
		least, most float64 // the median, in ms
		crosses     bool
	}{model.DeviceScope: {0, 1, false}, model.SiteScope: {0, 4, false}, model.FleetScope: {30, 34, true}} {
		fleet, job := factorySetting(3, 2, model.Operator{Name: "parse"}, model.Operator{Name: "sum", Key: []string{"k"}, KeyScope: scope})
		r, p := mustTune(t, fleet, job, TuneOptions{Effort: 0.1})
		if err := job.CheckKeys(fleet, r.Plan); err != nil || p.P50 < c.least || p.P50 > c.most || (p.WAN > 0) != c.crosses {
			t.Errorf("keys of one %s: a median of %.1f ms and %.0f bit/s between sites under %v; %v", scope, p.P50, p.WAN, r.Routes, err)
		}
	}
}

func TestTunedCountsInstances(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		operator    model.Operator
		least, most int
	}{
		"light work":          {model.Operator{Work: millis(1)}, 1, 1},
		"three cores of work": {model.Operator{Work: millis(150)}, 4, 16},
		"twelve cores":        {model.Operator{Work: millis(600)}, 16, 16},
		"a long wait":         {model.Operator{Wait: time.Second}, 21, 60},
		"not safe to split":   {model.Operator{Wait: millis(40), Single: true}, 1, 1},
		"its author's three":  {model.Operator{Imported: true, Parallelism: 3}, 3, 3},
	} {
		c.operator.Name, c.operator.Allowed = "out", []string{"cloud"}
		fleet, job := factorySetting(1, 1, c.operator)
		r, p := mustTune(t, fleet, job, TuneOptions{Effort: testEffort})
		if n := r.InstancesOf(job.Operators[1])["cloud"]; n < c.least || n > c.most || p.Saturated != nil {
			t.Errorf("%s: %d instances, want %d to %d; %v", name, n, c.least, c.most, p.Saturated)
		}
	}
}

func TestTunedPutsAckersWhereTheAcksAre(t *testing.T) {
	t.Parallel()
	far := []string{"cloud"}
	for want, operators := range map[string][]model.Operator{
		"[s0-0 s1-0]": {{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d", Allowed: far}},
		"[cloud]":     {{Name: "a", Allowed: far}, {Name: "b", Allowed: far}, {Name: "c", Allowed: far}, {Name: "d", Allowed: far}},
	} {
		fleet, job := factorySetting(2, 1, operators...)
		job.Acking, job.Operators[3].Selectivity = true, 0.4
		if r, _ := mustTune(t, fleet, job, TuneOptions{Effort: 0.1}); fmt.Sprint(r.Ackers) != want {
			t.Errorf("the ackers are on %v, want %s, for %v", r.Ackers, want, r.Shares)
		}
	}
}

func TestTunedGoesToAServiceThatIsCalledOften(t *testing.T) {
	t.Parallel()
	for trips, want := range map[float64]string{0.1: "s0-0", 3: "cloud"} {
		fleet, job := factorySetting(1, 1, model.Operator{Name: "out", Uses: map[string]float64{"db": trips}})
		fleet.Services = []model.Service{{Name: "db", At: "cloud"}}
		r, _ := mustTune(t, fleet, job, TuneOptions{Effort: 0.1})
		wantShares(t, fmt.Sprint(trips, " round trips"), r.Shares["out"], on{want: 1})
	}
}

func TestASpoutLeavesItsSensorsOnlyIfItMay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*model.Operator, *TuneOptions)
		want   string
	}{
		"it may":         {func(*model.Operator, *TuneOptions) {}, "cloud"},
		"not asked for":  {func(_ *model.Operator, opts *TuneOptions) { opts.MoveSpouts = false }, "s0-0"},
		"under failover": {func(_ *model.Operator, opts *TuneOptions) { opts.Failover = true }, "s0-0"},
		"confined":       {func(o *model.Operator, _ *TuneOptions) { o.Allowed = []string{"s0-0"} }, "s0-0"},
		"imported":       {func(o *model.Operator, _ *TuneOptions) { o.Imported = true }, "s0-0"},
	} {
		fleet, job := factorySetting(1, 1, model.Operator{Name: "out", Allowed: []string{"cloud"}})
		opts := TuneOptions{Effort: testEffort, MoveSpouts: true}
		c.change(&job.Operators[0], &opts)
		r, _ := mustTune(t, fleet, job, opts)
		wantShares(t, name, r.Shares["in"], on{c.want: 1})
	}
}

func TestEdgeSpillsToANeighbourAndNearestGathers(t *testing.T) {
	t.Parallel()
	fleet, job := factorySetting(2, 2, model.Operator{Name: "out", Work: millis(5)})
	fleet.Devices[0].Memory, job.Operators[1].Memory = StormMemory+10*model.MiB, 100*model.MiB // A tenth fits, of its quarter.
	edge, err := PlaceJob(t.Context(), fleet, job, Edge, TuneOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantShares(t, "edge's route from the full gateway", edge.RouteFrom(job.Operators[1], "s0-0"), on{"s0-0": 0.4, "s0-1": 0.6})
	wantShares(t, "edge's route from another", edge.RouteFrom(job.Operators[1], "s1-0"), on{"s1-0": 1})

	job.Operators[0].At = on{"s0-0": 0.2, "s1-0": 0.3, "s1-1": 0.5}
	nearest, err := PlaceJob(t.Context(), fleet, job, Nearest, TuneOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantShares(t, "nearest", nearest.Shares["out"], on{"s1-1": 1})
}

func TestANearTieGoesToLessTraffic(t *testing.T) {
	plan := func(ms float64, wan model.BitRate) finalist {
		return finalist{predicted: Prediction{Mean: ms, WAN: wan, latencies: []float64{ms}}}
	}
	for want, finalists := range map[model.BitRate][]finalist{
		1e5: {plan(50, 1e7), plan(50.9, 1e5), plan(51.5, 0)},
		1e7: {plan(51.5, 1e5), plan(50, 1e7)},
	} {
		if got := new(ranker).choose(finalists, []finalist{plan(60, 1e7)}); got.predicted.WAN != want {
			t.Errorf("it takes %v ms and %v bit/s, want %v bit/s", got.predicted.Mean, got.predicted.WAN, want)
		}
	}
}

// Each gateway is too slow for its work, so the plan of one site, in which its server does that, must be given to all.
func TestAKindOfSiteIsPlannedOnce(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	fleet, job := factorySetting(40, 3, model.Operator{Name: "out", Work: millis(3), Key: []string{"k"}, KeyScope: model.SiteScope})
	random := rand.New(rand.NewPCG(1, 1))
	for u, d := range fleet.Devices[:120] {
		if u%3 > 0 {
			fleet.Devices[u].Speed = 0.2
		}
		fleet.Links[u][120].Delay += millis(random.Float64()) // Measured delays are never equal.
		job.Operators[0].At[d.Name] = 1.0 / 120
	}
	tuner, err := newTuner(fleet, job, TuneOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if tuner.fold(); tuner.problem.Folding == nil || !tuner.problem.Folding.Suffices {
		t.Fatalf("the fleet folds as %+v", tuner.problem.Folding)
	}
	r, p := mustTune(t, fleet, job, TuneOptions{Effort: 0.3})
	for u, d := range fleet.Devices[:120] {
		wantShares(t, "the route from "+d.Name, r.RouteFrom(job.Operators[1], d.Name), on{fleet.Devices[u-u%3].Name: 1})
	}
	if p.WAN != 0 {
		t.Errorf("%v bit/s go between sites", p.WAN)
	}
}

// routedSetting draws unlike gateways in sites, and a job that has keys of every scope, branches, a merge and bolts that do not fit.
func routedSetting(seed uint64) (model.Fleet, model.Job, TuneOptions) {
	random := rand.New(rand.NewPCG(seed, 3))
	operators := make([]model.Operator, 2+random.IntN(3))
	opts := TuneOptions{Effort: testEffort, Seed: seed, MoveSpouts: true, Failover: random.IntN(4) == 0, Keys: Keys{}}
	for i := range operators {
		o := &operators[i]
		o.Name, o.Work, o.Single = fmt.Sprint("op", i), millis(3*random.Float64()), random.IntN(8) == 0
		if scope := random.IntN(5); scope < 3 {
			o.Key, o.KeyScope = []string{o.Name}, []model.KeyScope{model.DeviceScope, model.SiteScope, model.FleetScope}[scope]
		}
		for k := 0; k < 8 && o.Key != nil && seed%3 == 0; k++ {
			opts.Keys[o.Name] = append(opts.Keys[o.Name], Key{fmt.Sprint(k), 0.125})
		}
	}
	fleet, job := factorySetting(1+random.IntN(3), 1+random.IntN(3), operators...)
	for u := range fleet.Devices[1:] {
		fleet.Devices[u].CPU = 0.15 + 0.2*float64(random.IntN(3))
	}
	if last := &job.Operators[len(operators)]; random.IntN(2) == 0 {
		last.Inputs = append(last.Inputs, "in")
	}
	job.Acking = random.IntN(3) == 0
	return fleet, job, opts
}

func TestRoutedPlansAreWholeAndSafe(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	routedKeys := 0
	for seed := range uint64(20) {
		fleet, job, opts := routedSetting(seed)
		tuned, _ := mustTune(t, fleet, job, opts)
		plans := map[string]Result{Tuned: tuned}
		for _, placement := range []string{Edge, Nearest} {
			plan, err := PlaceJob(t.Context(), fleet, job, placement, opts)
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, placement, err)
			}
			plans[placement] = plan
		}
		for placement, r := range plans {
			problem := NewProblem("", fleet, job, Params{})
			problem.Operators[0].Shares = r.Shares["in"]
			if err, broken := Runnable(fleet, job, r.Plan), problem.Violations(r.Shares); err != nil || broken != nil {
				t.Errorf("seed %d, %s: %v, %v", seed, placement, err, broken)
			}
			totals := job.Totals(r.Plan)
			for _, o := range job.Operators {
				if !maps.EqualFunc(totals[o.Name], r.Shares[o.Name], func(a, b float64) bool { return math.Abs(a-b) < tolerance }) {
					t.Errorf("seed %d, %s: the routes of %s come to %v, not to %v", seed, placement, o.Name, totals[o.Name], r.Shares[o.Name])
				}
				if _, routed := r.Routes[o.Name]; routed && o.Key != nil {
					routedKeys++
				}
			}
			if err := job.CheckKeys(fleet, r.Plan); err != nil {
				t.Errorf("seed %d, %s: %v", seed, placement, err)
			}
		}
	}
	if routedKeys < 10 {
		t.Errorf("only %d keyed operators have routes; the test needs more", routedKeys)
	}
}

func TestARunningJobKeepsItsInstancesAndAckers(t *testing.T) {
	t.Parallel()
	fleet, job := factorySetting(2, 1, model.Operator{Name: "out", Wait: millis(40)})
	job.Acking = true
	running, _ := mustTune(t, fleet, job, TuneOptions{Effort: testEffort, Failover: true})
	job.Operators[0].Rate /= 10
	r, _ := mustTune(t, fleet, job, TuneOptions{Effort: testEffort, Failover: true, Running: &running.Plan})
	if running.Instances == nil || !reflect.DeepEqual(r.Instances, running.Instances) || !slices.Equal(r.Ackers, running.Ackers) {
		t.Errorf("%v and %v became %v and %v", running.Instances, running.Ackers, r.Instances, r.Ackers)
	}
}

// BenchmarkTuneSites plans sites of four gateways. A filter drops 95% of their readings, and the rest go to the cloud.
func BenchmarkTuneSites(b *testing.B) {
	for _, sites := range []int{3, 250} {
		b.Run(fmt.Sprint("sites=", sites), func(b *testing.B) {
			fleet, job := factorySetting(sites, 4, model.Operator{Name: "parse", Work: millis(0.1)},
				model.Operator{Name: "score", Work: millis(0.5)}, model.Operator{Name: "alert", Work: millis(0.05), Deliver: "cloud"})
			job.Operators[0].Rate *= 10
			job.Operators[2].Selectivity = 0.05
			for b.Loop() {
				start := time.Now()
				_, p := mustTune(b, fleet, job, TuneOptions{MoveSpouts: true})
				report(b, time.Since(start).Seconds(), "s", 2)
				report(b, float64(p.WAN)/float64(sites)/1e6, "Mbit/s/site", 0.2)
			}
		})
	}
}
