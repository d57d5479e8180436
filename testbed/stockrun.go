package testbed

import (
	"slices"
	"time"

	"fogstorm/testbed/ledger"
	"fogstorm/testbed/scenario"
)

// Stock Nimbus's timeouts.
const (
	taskTimeout = 30 * time.Second  // without a heartbeat, after which it moves an executor
	launchTime  = 120 * time.Second // from an executor's assignment, in which it never does
)

// reassigns reports whether a device stays off for so long in a trial that Nimbus would move its work. Only a stock run shows that.
func reassigns(s *scenario.Scenario) bool {
	isLong := func(o ledger.Outage) bool { return min(o.Until, s.Run.Duration)-o.From > taskTimeout }
	for _, ofDevice := range outages(s) {
		if slices.ContainsFunc(ofDevice, isLong) {
			return true
		}
	}
	return false
}
