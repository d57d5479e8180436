package planner

import (
	"maps"
	"slices"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// restateBroker gives a spout the way of its sensors' readings: to their broker, and from there to its instances. No plan changes that.
func (t restater) restateBroker(o model.Operator, op *tune.Operator) {
	broker := t.in.deviceAt[t.fleet.ServiceAt(o.Publishers.Topic.Service)]
	bytes := flow.MessageBytes(t.fleet, o)
	add := func(from, to int, share float64) {
		if link := t.problem.Links[from][to]; from != to {
			op.Inflow = append(op.Inflow, tune.Stream{From: from, To: to, Share: share, Bytes: bytes})
			op.Lead += share * (link.Delay + bytes*link.PerByte)
		}
	}
	for _, device := range slices.Sorted(maps.Keys(o.Publishers.At)) {
		add(t.in.deviceAt[device], broker, o.Publishers.At[device])
	}
	each := op.Rate / float64(max(o.Parallelism, len(o.At)))
	for _, device := range slices.Sorted(maps.Keys(o.At)) {
		add(broker, t.in.deviceAt[device], o.At[device])
		op.Lead += o.At[device] * flow.BrokerTime(t.fleet, o, t.fleet.Index(device), each)
	}
}

// checkPublishers returns an error unless an operator's publishers, if it has any, and their broker are on the fleet.
func checkPublishers(fleet model.Fleet, o model.Operator) error {
	p := o.Publishers
	if p == nil {
		return nil
	}
	var f faults
	f.require(o.Stays(), "operator %q has publishers, and is not a topology's own spout", o.Name)
	f.require(len(p.At) > 0, "the publishers of %q are on no device", o.Name)
	for _, device := range slices.Sorted(maps.Keys(p.At)) {
		f.require(fleet.Index(device) >= 0, "the publishers of %q are on unknown device %q", o.Name, device)
	}
	f.require(fleet.Index(fleet.ServiceAt(p.Topic.Service)) >= 0, "%q reads %q, which is no service on a device", o.Name, p.Topic.Service)
	return f.err
}
