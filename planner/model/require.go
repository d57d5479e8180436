package model

import "time"

// Requirements are the limits that a placement must keep. A nil one is not asked for.
type Requirements struct {
	P50, P99  *time.Duration // the most that the median and the 99th percentile of latency may be
	P95, P999 *time.Duration // likewise for the 95th and the 99.9th percentile
	Lost      *float64       // the largest share of readings that may be lost, 0 to 1
	Quality   *float64       // the least share of readings that must be checked, 0 to 1
	Recovery  *time.Duration // the longest that it may take to recover from each event
}
