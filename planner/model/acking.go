package model

import (
	"cmp"
	"maps"
	"slices"
)

// DealAckers returns the device of each of the job's ackers under a plan, as the plug-in deals them. It takes the
// devices that run a worker and those that run a spout, each in order of name. Under failover, ackers keep to the latter.
func DealAckers[Device any](job Job, workers, spouts []Device, failover bool) []Device {
	hosts := workers
	if failover {
		hosts = spouts
	}
	if !job.Acking || len(hosts) == 0 {
		return nil
	}
	ackers := make([]Device, cmp.Or(job.Ackers, len(workers)))
	for turn := range ackers {
		ackers[turn] = hosts[turn%len(hosts)]
	}
	return ackers
}

// Workers returns the devices on which the plan runs a worker, in order of name.
func (p Plan) Workers() []string {
	var devices []string
	for _, shares := range p.Shares {
		devices = append(devices, holders(shares)...)
	}
	for _, idle := range p.Standby {
		devices = append(devices, idle...)
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}

// AckersUnder counts the job's ackers on each device under a plan.
func (j Job) AckersUnder(p Plan) map[string]int {
	if !j.Acking {
		return nil
	}
	spouts := Plan{Shares: Shares{}}
	for _, o := range j.Operators {
		if o.IsSource() {
			spouts.Shares[o.Name] = p.Shares[o.Name]
		}
	}
	counts := map[string]int{}
	for _, device := range DealAckers(j, p.Workers(), spouts.Workers(), p.Failover != nil) {
		counts[device]++
	}
	return counts
}

// holders returns the devices that have a share.
func holders(shares map[string]float64) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(shares)), func(device string) bool { return shares[device] == 0 })
}

// Tracking is an operator's part in the tuple trees that ackers follow. Each reading is the root of one tree.
type Tracking struct {
	// Acks is the mean number of messages that it sends to ackers for a tuple in. A spout sends one
	// to begin the tree, and gets one back at its end. A bolt sends one for each tree that the tuple is in.
	Acks float64
	// Anchors is the mean number of trees that a tuple which it emits is in.
	Anchors float64
}

// Tracking returns that of each operator, in their order. It is all zero if the job does not ack.
func (j Job) Tracking() []Tracking {
	all := make([]Tracking, len(j.Operators))
	if !j.Acking {
		return all
	}
	rates := j.InputRates()
	for i, o := range j.Operators {
		t := &all[i]
		for _, name := range o.Inputs {
			if k := j.Index(name); k >= 0 && rates[o.Name] > 0 {
				t.Acks += all[k].Anchors * rates[name] * j.Operators[k].Selectivity * o.Taken(name) / rates[o.Name]
			}
		}
		t.Anchors = j.anchors(o, t.Acks, all)
		if o.IsSource() {
			t.Acks = t.Anchors
		}
	}
	return all
}

// anchors returns an operator's Anchors, given its Acks and the Tracking of those before it.
func (j Job) anchors(o Operator, acks float64, before []Tracking) float64 {
	switch {
	case o.Anchors != nil:
		return *o.Anchors
	case o.IsSource():
		return 1
	case o.Joins() == Enrich:
		return before[max(0, j.Index(o.Inputs[0]))].Anchors
	case o.Task.Kind != Aggregate || o.Selectivity == 0:
		return acks
	}
	// A result is anchored to every tuple of its window. The parts of one reading are in one tree.
	tuples := 1 / o.Selectivity
	if splitter := j.Splitter(o.Name); splitter >= 0 && !slices.Contains(o.Key, TypeField) {
		tuples = max(1, tuples/j.Operators[splitter].Selectivity)
	}
	return acks * tuples
}
