package docker

import (
	"math"
	"time"
)

// minQuota is the kernel's least quota, in microseconds.
const minQuota = 1000

// A Quota is a CPU cap as the kernel takes it, in microseconds.
type Quota struct {
	Time   int64 // of CPU in each period; -1 is no limit
	Period int64
}

// QuotaFor returns the quota for that many cores, where zero is no limit. A small cap gets a longer period.
// It rounds down: under the systemd driver, runc from 1.3.2 raises any excess to the next hundredth of a core.
func QuotaFor(cores float64, period time.Duration) Quota {
	if cores <= 0 {
		return Quota{-1, period.Microseconds()}
	}
	const noise = 1e-6 // of floating point, by which 0.29 × 10,000 is under 2,900
	length := max(period.Microseconds(), int64(math.Ceil(minQuota/cores)))
	return Quota{int64(cores*float64(length) + noise), length}
}
