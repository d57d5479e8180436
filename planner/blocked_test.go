package planner

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

func block(fleet model.Fleet, pairs ...[2]int) {
	for _, pair := range pairs {
		fleet.Links[pair[0]][pair[1]] = model.Link{Blocked: true} // one direction is enough
	}
}

// restrictedSetting draws a tight job with single operators, on a fleet with blocked pairs and shared links.
func restrictedSetting(seed uint64, devices, movable int) (model.Fleet, model.Job) {
	fleet, job := tightSetting(seed, devices, movable)
	rng := rand.New(rand.NewPCG(seed, 2))
	density := 0.7 * rng.Float64()
	for u := range devices {
		fleet.Devices[u].Uplink = model.BitRate(rng.IntN(2)) * 1e6
		for v := range u {
			if rng.Float64() < density {
				block(fleet, [2]int{u, v})
			}
		}
	}
	if rng.IntN(2) == 0 {
		job.Operators[0].At = on{"d0": 0.6, "d1": 0.4}
	}
	for i := 1; i <= movable; i++ {
		o := &job.Operators[i]
		o.Single = rng.IntN(3) == 0
		if job.IsSink(o.Name) && rng.IntN(2) == 0 {
			o.Deliver = fleet.Devices[rng.IntN(devices)].Name
		}
	}
	if rng.IntN(2) == 0 {
		job.Quality = model.Quality{Checks: []string{"range"}, Work: time.Millisecond, Beta: 1}
	}
	return fleet, job
}

// keepsRestrictions holds shares to the blocked links and single operators, using none of the planner's code.
func keepsRestrictions(fleet model.Fleet, job model.Job, shares model.Shares) bool {
	for _, o := range job.Operators {
		others := []string{}
		if o.Deliver != "" {
			others = append(others, o.Deliver)
		}
		for _, input := range o.Inputs {
			for device := range shares[input] {
				others = append(others, device)
			}
		}
		for device := range shares[o.Name] {
			u := fleet.Index(device)
			if o.Single && len(shares[o.Name]) > 1 || slices.ContainsFunc(others, func(other string) bool {
				return fleet.Links[u][fleet.Index(other)].Blocked || fleet.Links[fleet.Index(other)][u].Blocked
			}) {
				return false
			}
		}
	}
	return true
}

// lowestOnAGrid returns the least F of the feasible plans whose shares are multiples of 1/steps, or +Inf.
func lowestOnAGrid(t *testing.T, fleet model.Fleet, job model.Job, steps int) float64 {
	problem, best := NewProblem("", fleet, job, Params{}), math.Inf(1)
	problem.Blocked = nil
	shares := model.Shares{"in": job.Operators[0].At}
	var place func(i, first, left int)
	place = func(i, first, left int) {
		switch {
		case i == len(job.Operators):
			if len(problem.Violations(shares)) == 0 {
				best = min(best, mustScore(t, problem, shares).F)
			}
		case left == 0:
			if keepsRestrictions(fleet, job, shares) {
				place(i+1, 0, steps)
			}
		default:
			name := job.Operators[i].Name
			if shares[name] == nil {
				shares[name] = on{}
			}
			for u := first; u < len(fleet.Devices); u++ {
				for n := 1; n <= left; n++ {
					shares[name][fleet.Devices[u].Name] = float64(n) / float64(steps)
					place(i, u+1, left-n)
				}
				delete(shares[name], fleet.Devices[u].Name)
			}
		}
	}
	place(1, 0, steps)
	return best
}

func TestEveryPlacementKeepsRestrictions(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	planned := 0
	for seed := range uint64(24) {
		fleet, job := restrictedSetting(seed, 3+int(seed%6), 2+int(seed%5))
		problem := NewProblem("", fleet, job, Params{})
		unfit := problem.Fit()
		if unfit == nil {
			planned++
		}
		for _, placement := range append(Placements(), Tuned) {
			var r Result
			var err error
			if placement == Tuned {
				r, err = Tune(t.Context(), fleet, job, TuneOptions{Effort: testEffort, Seed: seed})
			} else {
				opts := Options{Seed: seed, Effort: testEffort, TimeLimit: 10 * time.Millisecond}
				if placement == "no-parallelism" {
					opts.TimeLimit = time.Minute
				}
				r, err = Place(t.Context(), problem, placement, opts)
			}
			switch {
			case errors.Is(err, ErrNeedsParallelism):
			case err == nil && r.Routes != nil: // It needs only the links that its routes use, so it may exist where Fit finds no plan.
				open := *problem
				open.Blocked = nil
				if broken := open.Violations(r.Shares); len(broken) > 0 || Runnable(fleet, job, r.Plan) != nil {
					t.Errorf("seed %d: the plan of %s is not feasible: %v, %v", seed, placement, r.Plan, broken)
				}
			case unfit != nil && (err == nil || err.Error() != unfit.Error()), unfit == nil && err != nil:
				t.Errorf("seed %d: %s gives %v, and Fit %v", seed, placement, err, unfit)
			case err == nil && (!keepsRestrictions(fleet, job, r.Shares) || len(problem.Violations(r.Shares)) > 0 ||
				Runnable(fleet, job, r.Plan) != nil):
				t.Errorf("seed %d: the plan of %s is not feasible: %v", seed, placement, r.Shares)
			}
		}
	}
	if planned < 12 || planned > 22 {
		t.Errorf("%d of the jobs fit; the test needs both kinds", planned)
	}
}

func TestRestrictedProofsAgainstBruteForce(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for seed := range uint64(60) {
		fleet, job := restrictedSetting(seed, 3+int(seed%2), 2+int(seed%3/2))
		problem := NewProblem("", fleet, job, Params{})
		whole, thirds := lowestOnAGrid(t, fleet, job, 1), lowestOnAGrid(t, fleet, job, 3)
		if err := problem.Fit(); err != nil {
			if !math.IsInf(thirds, 1) {
				t.Errorf("seed %d has a plan, yet: %v", seed, err)
			}
			continue
		}
		r, err := Place(t.Context(), problem, "no-parallelism", Options{})
		if errors.Is(err, ErrNeedsParallelism) != math.IsInf(whole, 1) || err == nil && !near(r.F, whole) {
			t.Errorf("seed %d: no-parallelism gives %v, %v; want %v", seed, r.F, err, whole)
		}
		r, err = Place(t.Context(), problem, "optimal", Options{Effort: testEffort})
		if err != nil || r.TimedOut || !keepsRestrictions(fleet, job, r.Shares) || *r.Bound > thirds ||
			r.F > thirds*1.001 || *r.Bound < r.F*0.999 {
			t.Errorf("seed %d: optimal gives %+v, %v; a plan in thirds has %v", seed, r, err, thirds)
		}
	}
}

func TestAJobIsToldWhyItHasNoPlan(t *testing.T) {
	for want, change := range map[string]func(model.Fleet, []model.Operator){
		"a has nowhere to run: on d1 and d2 it is blocked from in on d0; open a link": func(f model.Fleet, ops []model.Operator) {
			block(f, [2]int{0, 1}, [2]int{2, 0})
			ops[1].Allowed = []string{"d1", "d2"}
		},
		"b has nowhere to run: on d1 it is blocked from the receiver of its results on d2": func(f model.Fleet, ops []model.Operator) {
			block(f, [2]int{1, 2})
			ops[2].Allowed, ops[2].Deliver = []string{"d1"}, "d2"
		},
		"a has nowhere to run: on d0 and d1 it is blocked from the devices that b needs; " +
			"on d2 it is blocked from in on d0": func(f model.Fleet, ops []model.Operator) {
			block(f, [2]int{0, 2}, [2]int{1, 2})
			ops[2].Allowed = []string{"d2"}
		},
		"a has nowhere to run: on d0, d1 and d2 it does not fit whole, and it cannot be split": func(_ model.Fleet, ops []model.Operator) {
			ops[1].Single, ops[1].Memory = true, model.GiB
		},
		"no plan that keeps a, b and c unsplit has room for all at once": func(f model.Fleet, ops []model.Operator) {
			f.Devices[2].Memory = 300 * model.MiB
			for i := 1; i <= 3; i++ {
				ops[i].Single, ops[i].Memory = true, 400*model.MiB
			}
		},
	} {
		fleet, job := fleetOnALine(0, 10, 20), chainFromD0(model.Operator{Name: "a"}, model.Operator{Name: "b"}, model.Operator{Name: "c"})
		job.Operators[3].Inputs = []string{"in"}
		change(fleet, job.Operators)
		if err := NewProblem("", fleet, job, Params{}).Fit(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Fit = %v, want %q", err, want)
		}
	}
}

func TestMalformedRestrictions(t *testing.T) {
	for want, change := range map[string]func(*Problem){
		`unknown device "d9"`:             func(p *Problem) { p.Blocked = [][]string{{"d0", "d9"}} },
		"must be two different devices":   func(p *Problem) { p.Blocked = [][]string{{"d0", "d1", "d2"}} },
		`delivers to unknown device "d9"`: func(p *Problem) { p.Operators[1].Deliver = "d9" },
		"a source that cannot be split":   func(p *Problem) { p.Operators[0].Single = true },
	} {
		p := line(0, 1, 2)
		p.Operators = []Operator{source("in", 0, on{"d0": 0.5, "d1": 0.5}), step("out", "in", 0)}
		change(p)
		if err := p.Fit(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Fit = %v, want %q", err, want)
		}
	}
}

func TestEqualSplitAndMovingSourcesInTwoSites(t *testing.T) {
	p := line(0, 1, 2, 3, 4)
	for _, here := range []string{"d0", "d1"} {
		for _, there := range []string{"d2", "d3", "d4"} {
			p.Blocked = append(p.Blocked, []string{here, there})
		}
	}
	p.Operators = []Operator{{Name: "in", Place: Uniform, Forbid: []string{"d4"}}, step("out", "in", 0.3, "d0", "d1")}
	r := mustPlace(t, p, "equal-split")
	wantShares(t, "in", r.Shares["in"], on{"d2": 0.5, "d3": 0.5})
	wantShares(t, "out", r.Shares["out"], on{"d2": 1.0 / 3, "d3": 1.0 / 3, "d4": 1.0 / 3})
}

func TestCostIsAtTheNarrowestBandwidth(t *testing.T) {
	fleet, job := fleetOnALine(0, 10, 30), chainFromD0()
	job.Operators[0].Size = 1000
	fleet.Devices[0].Uplink, fleet.Devices[1].Downlink, fleet.Links[0][2].Bandwidth = 2e6, 1e6, 8e6
	block(fleet, [2]int{2, 1})
	p := NewProblem("", fleet, job, Params{})
	if got, want := fmt.Sprint(p.Cost, p.Blocked), "[[0 18 34] [10 0 34] [30 34 0]] [[d1 d2]]"; got != want {
		t.Errorf("costs and blocked pairs = %s, want %s", got, want)
	}
	wantNear(t, "alpha", p.Alpha, (18+34+10+30)/4.0/10)
}

func TestRunnableAssignmentNamesThePair(t *testing.T) {
	fleet, job := fleetOnALine(0, 10, 20), chainFromD0(model.Operator{Name: "out"})
	block(fleet, [2]int{2, 1})
	if err := RunnableAssignment(fleet, job, map[string]map[string]int{"in": {"d0": 1}, "out": {"d1": 2, "d2": 1}}); err != nil {
		t.Error(err)
	}
	err := RunnableAssignment(fleet, job, map[string]map[string]int{"in": {"d1": 1}, "out": {"d1": 2, "d2": 1}})
	if !errors.Is(err, ErrBlocked) || !strings.Contains(err.Error(), "in on d1 cannot reach out on d2") {
		t.Errorf("the error is %v, want the pair", err)
	}
}

// plantedProblem returns a problem whose devices have room for one random plan and a little more, and
// in which a share of the pairs that this plan does without are blocked. Greedy steps seldom find a plan.
func plantedProblem(seed uint64, devices, movable int) *Problem {
	rng := rand.New(rand.NewPCG(seed, 3))
	points := make([]float64, devices)
	for u := range points {
		points[u] = 100 * rng.Float64()
	}
	p, needed := line(points...), map[[2]int]bool{}
	for u := range p.Devices {
		p.Devices[u].CPU = 0.1 * rng.Float64() * float64(seed%3)
	}
	p.Operators = []Operator{source("op0", 0, on{"d0": 1})}
	homes := [][]int{{0}}
	for i := 1; i <= movable; i++ {
		parent := rng.IntN(i)
		o := step(fmt.Sprint("op", i), fmt.Sprint("op", parent), 0.2+rng.Float64())
		homes = append(homes, rng.Perm(devices)[:1+rng.IntN(2)])
		o.Single = len(homes[i]) == 1
		for _, u := range homes[i] {
			p.Devices[u].CPU += o.CPU / float64(len(homes[i]))
			for _, v := range homes[parent] {
				needed[[2]int{max(u, v), min(u, v)}] = true
			}
		}
		p.Operators = append(p.Operators, o)
	}
	for u := range devices {
		for v := range u {
			if !needed[[2]int{u, v}] && rng.IntN(2) == 0 {
				p.Blocked = append(p.Blocked, []string{p.Devices[u].Name, p.Devices[v].Name})
			}
		}
	}
	return p
}

func TestAPlanIsFoundWhereFewExist(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for seed := range uint64(30) {
		p := plantedProblem(seed, 3+int(seed%4), 3+int(seed%5))
		for _, placement := range []string{"equal-split", "lp", "spring", "search"} {
			r, err := Place(t.Context(), p, placement, Options{Seed: seed, Effort: testEffort})
			if broken := p.Violations(r.Shares); err != nil || len(broken) > 0 {
				t.Errorf("seed %d: %s gives %v, and breaks %q", seed, placement, err, broken)
			}
		}
	}
}
