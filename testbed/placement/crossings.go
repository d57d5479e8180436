package placement

import (
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// Crossings returns how many links a reading crosses on average, on the job's path that has the most.
// Under a scheduler, every step is taken to cross one.
func (p Placement) Crossings(s *scenario.Scenario) (most float64) {
	upTo := map[string]float64{} // by operator
	for _, o := range s.Job.Operators {
		var crossings float64
		if o.IsSource() {
			crossings = p.shareCrossing(o.At, o)
		}
		if o.Publishers != nil {
			broker := s.Fleet.ServiceAt(o.Publishers.Topic.Service)
			crossings = 2 - o.Publishers.At[broker] - o.At[broker]
		}
		for _, input := range o.Inputs {
			crossings = max(crossings, upTo[input]+p.shareCrossing(p.sharesOf(input), o))
		}
		for _, service := range s.Fleet.Services {
			crossings += 2 * o.Uses[service.Name] * (1 - p.sharesOf(o.Name)[service.At])
		}
		upTo[o.Name] = crossings
		if o.Deliver != "" {
			crossings += 1 - p.sharesOf(o.Name)[o.Deliver]
		}
		most = max(most, crossings)
	}
	return most
}

// sharesOf returns an operator's planned shares, or nil under a scheduler.
func (p Placement) sharesOf(operator string) map[string]float64 {
	if p.Scheduler != nil {
		return nil
	}
	return p.Plan.Shares[operator]
}

// shareCrossing returns the share of the senders' tuples that go to an instance of the operator on another device.
func (p Placement) shareCrossing(senders map[string]float64, to model.Operator) (share float64) {
	if p.Scheduler != nil {
		return 1
	}
	for device, sent := range senders {
		share += sent * (1 - p.Plan.RouteFrom(to, device)[device])
	}
	return share
}
