package docker

import (
	"testing"
	"time"
)

// underSystemd returns the time that runc 1.3.2 applies under the systemd driver, as its addCPUQuota does.
func underSystemd(q Quota) int64 {
	perSecond := q.Time * 1_000_000 / q.Period
	if perSecond%10_000 == 0 {
		return q.Time
	}
	return (perSecond/10_000 + 1) * 10_000 * q.Period / 1_000_000
}

func TestRuncLeavesAQuotaOfWholePercentsAlone(t *testing.T) {
	for percent := 1; percent <= 800; percent++ {
		cores := float64(percent) / 100
		for period := 10 * time.Millisecond; period < 11*time.Millisecond; period += time.Microsecond {
			q := QuotaFor(cores, period)
			short := cores - float64(q.Time)/float64(q.Period)
			if q.Time < minQuota || short < -1e-9 || short >= 1e-4 || underSystemd(q) != q.Time {
				t.Fatalf("%v cores in %v give %+v, which runc makes %d", cores, period, q, underSystemd(q))
			}
		}
	}
}
