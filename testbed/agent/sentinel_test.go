package agent

import (
	"slices"
	"testing"
	"time"

	"fogstorm/testbed/wire"
)

const ms = time.Millisecond

func stall(start, end, waited, late time.Duration) wire.Stall {
	return wire.Stall{Start: start, End: end, Waited: waited, Late: late}
}

func TestStallTellsWaitingFromWakingLate(t *testing.T) {
	start := 100*ms - probeEvery/2
	for _, c := range []struct{ got, want wire.Stall }{
		{newStall(100*ms, 120*ms, 0), stall(start, 120*ms, 0, 120*ms-start)},
		{newStall(100*ms, 120*ms, 21*ms), stall(start, 120*ms, 120*ms-start, 0)},
		{newStall(100*ms, 101*ms, ms/2), stall(99*ms, 101*ms, ms, ms)},
	} {
		if c.got != c.want {
			t.Errorf("stall = %v, want %v", c.got, c.want)
		}
	}
}

func TestWaitsAreBlamedOnOthersOnlyAsFarAsTheyRan(t *testing.T) {
	for others, want := range map[time.Duration]time.Duration{0: 0, 4 * ms: 3 * ms, 50 * ms: 6 * ms} {
		stalls := []wire.Stall{{Waited: 6 * ms, Late: ms}, {Waited: 2 * ms}}
		if blame(stalls, others); stalls[0] != (wire.Stall{Waited: want, Late: ms}) {
			t.Errorf("where others ran for %v, the stall is %v, want a wait of %v", others, stalls[0], want)
		}
	}
}

func TestCondenseKeepsTheTimeLostAndTheLongGaps(t *testing.T) {
	var stalls []wire.Stall
	for _, at := range []time.Duration{0, 2, 4, 100, 102, 200} {
		stalls = append(stalls, stall(at, at+1, 1, 0))
	}
	if got := condense(slices.Clone(stalls), 6); !slices.Equal(got, stalls) {
		t.Errorf("within the limit, the stalls became %v", got)
	}
	if got, want := condense(stalls, 5), []wire.Stall{stall(0, 5, 3, 0), stall(100, 103, 2, 0), stall(200, 201, 1, 0)}; !slices.Equal(got, want) {
		t.Errorf("stalls = %v, want %v", got, want)
	}
}
