package agent

import (
	"math"
	"slices"
	"testing"
	"time"

	"fogstorm/docker/cgroup"
)

const ms = time.Millisecond

func TestStallTellsWaitingFromWakingLate(t *testing.T) {
	start := 100*ms - probeEvery/2
	for _, c := range []struct{ got, want Stall }{
		{newStall(100*ms, 120*ms, 0), Stall{start, 120 * ms, 0, 120*ms - start}},
		{newStall(100*ms, 120*ms, 21*ms), Stall{start, 120 * ms, 120*ms - start, 0}},
		{newStall(100*ms, 101*ms, ms/2), Stall{99 * ms, 101 * ms, ms, ms}},
	} {
		if c.got != c.want {
			t.Errorf("stall = %v, want %v", c.got, c.want)
		}
	}
}

func TestWaitsAreBlamedOnOthersOnlyAsFarAsTheyRan(t *testing.T) {
	for others, want := range map[time.Duration]time.Duration{0: 0, 4 * ms: 3 * ms, 50 * ms: 6 * ms} {
		stalls := []Stall{{Waited: 6 * ms, Late: ms}, {Waited: 2 * ms}}
		if blame(stalls, others); stalls[0] != (Stall{Waited: want, Late: ms}) {
			t.Errorf("where others ran for %v, the stall is %v, want a wait of %v", others, stalls[0], want)
		}
	}
}

func TestCondenseKeepsTheTimeLostAndTheLongGaps(t *testing.T) {
	var stalls []Stall
	for _, at := range []time.Duration{0, 2, 4, 100, 102, 200} {
		stalls = append(stalls, Stall{at, at + 1, 1, 0})
	}
	if got := condense(slices.Clone(stalls), 6); !slices.Equal(got, stalls) {
		t.Errorf("within the limit, the stalls became %v", got)
	}
	if got, want := condense(stalls, 5), []Stall{{0, 5, 3, 0}, {100, 103, 2, 0}, {200, 201, 1, 0}}; !slices.Equal(got, want) {
		t.Errorf("stalls = %v, want %v", got, want)
	}
}

func TestBusyTimeIsNotLessThanTheCgroupsUsed(t *testing.T) {
	after := HostTimes{At: time.Second, Cores: 2, Idle: 1600 * ms, Used: cgroup.Usage{Top: 700 * ms, Shield: 650 * ms}}
	if busy, _ := after.Since(HostTimes{}); math.Abs(busy-0.35) > 1e-9 || math.Abs(after.FleetSince(HostTimes{})-0.325) > 1e-9 {
		t.Errorf("the host is %v busy, and its fleet %v; want 0.35 and 0.325", busy, after.FleetSince(HostTimes{}))
	}
}
