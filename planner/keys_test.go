package planner

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

func keysOfOut(shares ...float64) Keys {
	keys := Keys{}
	for k, share := range shares {
		keys["out"] = append(keys["out"], Key{Text: fmt.Sprint("k", k), Share: share})
	}
	return keys
}

// withRooms gives the devices after d0 so many MiB for operators.
func withRooms(fleet model.Fleet, rooms ...model.Bytes) model.Fleet {
	for u, room := range rooms {
		fleet.Devices[u+1].Memory = StormMemory + room*model.MiB
	}
	return fleet
}

// planJob plans with tuned or any other placement.
func planJob(t *testing.T, fleet model.Fleet, job model.Job, placement string, opts TuneOptions) (Result, error) {
	opts.Effort = 0.1
	if placement == Tuned {
		return Tune(t.Context(), fleet, job, opts)
	}
	return PlaceJob(t.Context(), fleet, job, placement, opts)
}

func TestAKeyThatFitsNoNearDeviceGoesFarther(t *testing.T) {
	fleet := withRooms(fleetOnALine(0, 4, -4, 60, 30), 310, 310, 5000, 5000)
	job := chainFromD0(model.Operator{Name: "out", Key: []string{"site"}, Memory: 600 * model.MiB,
		Allowed: []string{"d1", "d2", "d3", "d4"}})
	for _, placement := range []string{Tuned, "equality", "search"} {
		r, err := planJob(t, fleet, job, placement, TuneOptions{Keys: keysOfOut(1.0/3, 1.0/3, 1.0/3)})
		if err != nil {
			t.Fatal(err)
		}
		wantShares(t, placement, r.Shares["out"], on{"d1": 1.0 / 3, "d2": 1.0 / 3, "d4": 1.0 / 3})
	}
}

// Two fifths fit near by, but that is less than a key; rounding a plan for split keys would overfill the device or spread to two others.
func TestTuneChoosesWithWholeKeys(t *testing.T) {
	fleet := withRooms(fleetOnALine(0, 2, -20, 80), 450, 550, 5000)
	job := chainFromD0(model.Operator{Name: "out", Key: []string{"site"}, Memory: 1000 * model.MiB, Allowed: []string{"d1", "d2", "d3"}})
	r, _ := mustTune(t, fleet, job, TuneOptions{Effort: 0.1, Keys: keysOfOut(0.2, 0.55, 0.25)})
	wantShares(t, "out", r.Shares["out"], on{"d1": 0.45, "d2": 0.55})
}

// Every deal of four keys to three devices is tried, beside an operator that can be split and takes the rest of the room.
func TestKeysFitWheneverSomeDealDoes(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	rng, fitted, refused := rand.New(rand.NewPCG(1, 1)), 0, 0
	for range 30 {
		a, b := 0.5*rng.Float64(), 0.5*rng.Float64()
		shares, rooms := []float64{a, b, 0.5 - a, 0.5 - b}, []model.Bytes{model.Bytes(100 + rng.IntN(400)),
			model.Bytes(100 + rng.IntN(400)), 0}
		rooms[2] = 1150 - rooms[0] - rooms[1]
		possible := false
		for deal := range 81 {
			var held [3]float64
			for _, share := range shares {
				held[deal%3] += 1000 * share
				deal /= 3
			}
			possible = possible || held[0] <= float64(rooms[0]) && held[1] <= float64(rooms[1]) && held[2] <= float64(rooms[2])
		}
		fleet, away := withRooms(fleetOnALine(0, 5, 10, 20), rooms...), []string{"d1", "d2", "d3"}
		job := chainFromD0(
			model.Operator{Name: "clean", Memory: 140 * model.MiB, Allowed: away},
			model.Operator{Name: "out", Key: []string{"site"}, Memory: 1000 * model.MiB, Allowed: away})
		for _, placement := range []string{"equal-split", "equality", Tuned} {
			keys := keysOfOut(shares...)
			r, err := planJob(t, fleet, job, placement, TuneOptions{Keys: keys})
			if err != nil {
				if refused++; possible || !strings.Contains(err.Error(), "keys of out") {
					t.Errorf("%s, for keys %v in rooms %v: %v", placement, shares, rooms, err)
				}
				continue
			}
			fitted++
			held := on{}
			for _, key := range keys["out"] {
				held[r.Keys["out"][key.Text]] += key.Share
			}
			wantShares(t, placement, r.Shares["out"], held)
			if broken := NewProblem("", fleet, job, Params{}).Violations(r.Shares); len(broken) > 0 {
				t.Errorf("%s, for keys %v in rooms %v: %q", placement, shares, rooms, broken)
			}
		}
	}
	if fitted == 0 || refused == 0 {
		t.Errorf("%d plans fit and %d were refused; the test needs some of both", fitted, refused)
	}
}

func TestDealKeysStaysOnThePlansDevices(t *testing.T) {
	fleet := withRooms(fleetOnALine(0, 5, 10, 20), 500, 500, 5000)
	problem := NewProblem("", fleet, chainFromD0(model.Operator{Name: "out", Memory: 1000 * model.MiB}), Params{})
	plan, keys := mustScore(t, problem, model.Shares{"in": {"d0": 1}, "out": {"d1": 0.5, "d2": 0.5}}), keysOfOut(0.4, 0.3, 0.3)
	if r, err := problem.DealKeys(plan, keys); err != nil || math.Abs(r.Shares["out"]["d2"]-0.6) > 1e-9 {
		t.Errorf("DealKeys gives %v, %v; want 60%% on d2", r.Shares, err)
	}
	if r, err := problem.FitKeys(plan, keys); err != nil || len(problem.Violations(r.Shares)) > 0 {
		t.Errorf("FitKeys gives %v, %v", r.Shares, err)
	}
}

// Each device has room for 66.8 of the 200 keys, and every order of them fails alike.
func TestManyKeysThatJustDoNotFitAreRefused(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	fleet := withRooms(fleetOnALine(0, 5, 10, 20), 334, 334, 334)
	job := chainFromD0(model.Operator{Name: "out", Memory: 1000 * model.MiB, Allowed: []string{"d1", "d2", "d3"}})
	opts := TuneOptions{Keys: keysOfOut(slices.Repeat([]float64{0.005}, 200)...)}
	if _, err := planJob(t, fleet, job, "equality", opts); err == nil || !strings.Contains(err.Error(), "200 keys") {
		t.Errorf("error = %v", err)
	}
}
