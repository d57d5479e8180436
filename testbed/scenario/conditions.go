package scenario

import (
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// taskTimeout is how long a stock Nimbus goes without an executor's heartbeat before it moves the executor.
const taskTimeout = 30 * time.Second

// Conditions returns those at the start of a trial, followed by those after each event.
func (s *Scenario) Conditions() []model.Conditions {
	all := []model.Conditions{{Fleet: s.Fleet, Job: s.Job}}
	for i, e := range s.Events {
		all = append(all, all[i].After(e))
	}
	return all
}

// Outages returns when each device is off.
func (s *Scenario) Outages() map[string][]model.Outage {
	all := map[string][]model.Outage{}
	for _, e := range s.Events {
		for _, device := range e.Stop {
			all[device] = append(all[device], model.Outage{From: e.After, Until: math.MaxInt64})
		}
		for _, device := range e.Start {
			all[device][len(all[device])-1].Until = e.After
		}
	}
	return all
}

// Reassigns reports whether a device stays off for so long that Nimbus would move its work. Only a stock run shows that.
func (s *Scenario) Reassigns() bool {
	isLong := func(o model.Outage) bool { return min(o.Until, s.Run.Duration)-o.From > taskTimeout }
	for _, outages := range s.Outages() {
		if slices.ContainsFunc(outages, isLong) {
			return true
		}
	}
	return false
}

// Transit returns the delay of the job's longest path at the start of a trial, if every hop takes the slowest link.
func (s *Scenario) Transit() time.Duration {
	return transit(s.Fleet, s.Job, func(l model.Link) time.Duration { return l.Delay + l.Jitter })
}

// WorstTransit is Transit under the worst of the events, with every trace at its longest delay.
func (s *Scenario) WorstTransit() (worst time.Duration) {
	longest := func(l model.Link) time.Duration {
		if l.Trace != nil {
			_, l.Delay = l.Trace.Range()
		}
		return l.Delay + l.Jitter
	}
	for _, c := range s.Conditions() {
		worst = max(worst, transit(c.Fleet, c.Job, longest))
	}
	return worst
}

func transit(fleet model.Fleet, job model.Job, delay func(model.Link) time.Duration) time.Duration {
	var slowest time.Duration
	for _, link := range slices.Concat(fleet.Links...) {
		if !link.Blocked {
			slowest = max(slowest, delay(link))
		}
	}
	hops, most := map[string]int{}, 0
	for _, o := range job.Operators {
		before := 0
		for _, input := range o.Inputs {
			before = max(before, hops[input])
		}
		hops[o.Name] = before + 1
		if o.Deliver != "" {
			hops[o.Name]++
		}
		most = max(most, hops[o.Name])
	}
	return time.Duration(most) * slowest
}

// HasJar reports whether the job is a topology that a user's jar submitted.
func (s *Scenario) HasJar() bool { return s.Topology != nil && s.Topology.Submission != nil }
