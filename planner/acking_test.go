package planner

import (
	"errors"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

func TestAckersAreDealtAsThePluginDealsThem(t *testing.T) {
	_, job, plan := threeStops()
	plan.Shares["in"], plan.Standby = on{"b": 0.5, "c": 0.5, "e": 0}, map[string][]string{"out": {"a"}}
	for name, c := range map[string]struct {
		ackers   int
		failover *model.Failover
		want     map[string]int
	}{
		"one a worker":   {0, nil, map[string]int{"a": 1, "b": 1, "c": 1}},
		"fewer":          {1, nil, map[string]int{"a": 1}},
		"more":           {5, nil, map[string]int{"a": 2, "b": 2, "c": 1}},
		"under failover": {0, &model.Failover{}, map[string]int{"b": 2, "c": 1}},
	} {
		job.Acking, job.Ackers, plan.Failover = true, c.ackers, c.failover
		if got := job.AckersUnder(plan); !maps.Equal(got, c.want) {
			t.Errorf("%s: ackers = %v, want %v", name, got, c.want)
		}
	}
}

func TestATupleIsAckedOnceForEachOfItsTrees(t *testing.T) {
	window := model.Task{Kind: model.Aggregate, Window: model.Window{Count: 10}}
	job := model.Job{Acking: true, Operators: []model.Operator{
		{Name: "in", Rate: 100, Selectivity: 1},
		{Name: "no ids", Rate: 300, Selectivity: 1, Anchors: new(0.0)},
		{Name: "mixed", Inputs: []string{"in", "no ids"}, Selectivity: 1},
		{Name: "means", Inputs: []string{"in"}, Selectivity: 0.1, Task: window},
		{Name: "after", Inputs: []string{"means"}, Selectivity: 1},
		{Name: "parts", Inputs: []string{"in"}, Selectivity: 5, Task: model.Task{Kind: model.Parse, Split: true}},
		{Name: "of two readings", Inputs: []string{"parts"}, Selectivity: 0.1, Task: window},
	}}
	want := [][2]float64{{1, 1}, {0, 0}, {0.25, 0.25}, {1, 10}, {10, 10}, {1, 1}, {1, 2}}
	for i, got := range job.Tracking() {
		if math.Abs(got.Acks-want[i][0])+math.Abs(got.Anchors-want[i][1]) > 1e-9 {
			t.Errorf("%s has %+v, want %v", job.Operators[i].Name, got, want[i])
		}
	}
}

func TestAcksTakeCPUAndBandwidthWhereverAckersAre(t *testing.T) {
	fleet, job, plan := threeStops()
	plain := predictionOfPlan(t, fleet, job, plan, 2000)
	job.Acking = true
	acked := predictionOfPlan(t, fleet, job, plan, 2000)
	for device, cores := range plain.Cores {
		if acked.Cores[device] < cores+0.002 {
			t.Errorf("%s uses %.4f cores with acking, and %.4f without", device, acked.Cores[device], cores)
		}
	}
	// Of a reading's four acks, two in three cross a link. Each has about 30 bytes, and at most a packet and TCP's answer of 52 each.
	wantWithin(t, "more bytes a reading", float64(acked.Traffic-plain.Traffic)/8/20, 2*16+4*2.0/3*30, 4*2.0/3*2*52)

	job.Operators[0].Anchors = new(0.0)
	wantWithin(t, "traffic without message ids", float64(predictionOfPlan(t, fleet, job, plan, 2000).Traffic/plain.Traffic), 0.98, 0.04)
}

func TestAcksQueueWithTuplesAndCanOverloadALink(t *testing.T) {
	fleet, job, plan := threeStops()
	job.Operators[0].Rate, job.Operators[0].Feed.Arrivals, fleet.Devices[0].Uplink = 100, model.PoissonArrivals, 300e3
	plain := predictionOfPlan(t, fleet, job, plan, 2000)
	job.Acking = true
	if acked := predictionOfPlan(t, fleet, job, plan, 2000); !(acked.P99 > 1.2*plain.P99) {
		t.Errorf("p99 = %.1f ms with acking, and %.1f without", acked.P99, plain.P99)
	}

	fleet.Devices[0].Uplink, fleet.Links[2][1].Bandwidth = 0, 5e3 // no tuple goes from c to b
	if got := predictionOfPlan(t, fleet, job, plan, 500).Saturated; len(got) != 1 || !strings.Contains(got[0], "the link from c to b") {
		t.Errorf("saturated = %q, want the link that only acks take", got)
	}
}

func TestALongWindowsUnackedTuplesNeedMemory(t *testing.T) {
	fleet, job, plan := threeStops()
	fleet.Devices[1].Memory, job.Acking, job.Operators[0].Rate = 512*model.MiB, true, 500
	job.Operators[1].Task, job.Operators[1].Selectivity = model.Task{Kind: model.Aggregate,
		Window: model.Window{Time: time.Hour}}, 1.0/500/3600
	if got := predictionOfPlan(t, fleet, job, plan, 100).Saturated; !strings.Contains(strings.Join(got, ";"), "of its memory") {
		t.Errorf("saturated = %q, want the memory of b, which holds an hour's tuples", got)
	}
}

func TestAPlanWhoseWorkersCannotReachAnAckerIsRefused(t *testing.T) {
	fleet, job, plan := threeStops()
	fleet.Links[0][2].Blocked, job.Acking = true, true
	if err := Runnable(fleet, job, plan); !errors.Is(err, ErrBlocked) ||
		!strings.Contains(err.Error(), "in on a cannot reach the acker on c") {
		t.Errorf("a chain whose ends are blocked gave %v", err)
	}
	beside := Assignment{Instances: assignmentOf(job, plan).Instances, Ackers: map[string]int{"b": 3}}
	if err := beside.Runnable(fleet, job); err != nil {
		t.Errorf("ackers that all can reach gave %v", err)
	}
}

// nearAndFar has a gateway with sensors and no room, two small devices near it, and a large one far away. The job
// needs both small ones, or the large one.
func nearAndFar() (model.Fleet, model.Job) {
	fleet := model.Fleet{Devices: []model.Device{{Name: "gw", CPU: 0.3}, {Name: "near-1", CPU: 0.4},
		{Name: "near-2", CPU: 0.4}, {Name: "far", CPU: 2}}}
	for u := range fleet.Devices {
		fleet.Devices[u].Memory = model.GiB
		links := make([]model.Link, len(fleet.Devices))
		for v := range links {
			if u != v {
				links[v].Delay = 2 * time.Millisecond
			}
			if u != v && max(u, v) == 3 {
				links[v].Delay = 40 * time.Millisecond
			}
		}
		fleet.Links = append(fleet.Links, links)
	}
	return fleet, model.Job{Operators: []model.Operator{
		{Name: "in", At: on{"gw": 1}, Rate: 200, Batch: 1, Size: 100, Selectivity: 1},
		{Name: "out", Inputs: []string{"in"}, Work: 1500 * time.Microsecond, Selectivity: 1, Allowed: []string{"near-1", "near-2", "far"}},
	}}
}

func TestTunedKeepsAcksOffLinksThatCannotCarryThem(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for name, link := range map[string]model.Link{"blocked": {Blocked: true}, "narrow": {Delay: time.Millisecond, Bandwidth: 2e3}} {
		fleet, job := nearAndFar()
		fleet.Links[1][2], fleet.Links[2][1] = link, link
		for _, acking := range []bool{false, true} {
			job.Acking = acking
			plan, err := Tune(t.Context(), fleet, job, TuneOptions{Effort: 0.2})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			shares := plan.Shares["out"]
			if shares["far"] > 0 || predictionOfPlan(t, fleet, job, plan.Plan, 500).Saturated != nil {
				t.Errorf("%s, acking %t: shares = %v, ackers = %v", name, acking, shares, plan.Ackers)
			}
		}
	}
}

func TestEveryPlannerKeepsAnAckingJobToDevicesThatAllTalk(t *testing.T) {
	fleet, job := nearAndFar()
	job.Acking, fleet.Links[1][2].Blocked = true, true
	for _, placement := range []string{equalSplitName, "equality", "spring"} {
		plan, err := PlaceJob(t.Context(), fleet, job, placement, TuneOptions{Effort: 0.2})
		if err != nil || plan.Shares["out"]["near-1"]*plan.Shares["out"]["near-2"] > 0 {
			t.Errorf("%s gave %v, %v", placement, plan.Shares, err)
		}
	}
	job.Operators[0].At = on{"near-1": 0.5, "near-2": 0.5}
	if _, err := PlaceJob(t.Context(), fleet, job, "equality", TuneOptions{Effort: 0.2}); !errors.Is(err, ErrBlocked) {
		t.Errorf("spouts that are blocked from each other gave %v", err)
	}
}
