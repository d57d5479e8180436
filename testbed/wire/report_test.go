package wire

import (
	"math"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestBusyTimeIsNotLessThanTheCgroupsUsed(t *testing.T) {
	after := HostTimes{At: time.Second, Cores: 2, Idle: 1600 * ms, Used: CgroupTimes{Top: 700 * ms, Shield: 650 * ms}}
	if busy, _ := after.Since(HostTimes{}); math.Abs(busy-0.35) > 1e-9 || math.Abs(after.FleetSince(HostTimes{})-0.325) > 1e-9 {
		t.Errorf("the host is %v busy, and its fleet %v; want 0.35 and 0.325", busy, after.FleetSince(HostTimes{}))
	}
}

func TestTheHostsTimeIsTheFullestCount(t *testing.T) {
	for _, counts := range []CgroupTimes{{900 * ms, 0, 650 * ms}, {400 * ms, 900 * ms, 650 * ms}, {900 * ms, 650 * ms, 650 * ms}} {
		if host, run := counts.Since(CgroupTimes{}); host != 900*ms || run != 650*ms {
			t.Errorf("by %v, the host used %v and the run %v, want 900ms and 650ms", counts, host, run)
		}
	}
}
