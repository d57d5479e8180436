package model

import (
	"slices"
)

// A TridentRole is what a component does in a Trident topology.
type TridentRole string

// The roles. A batch passes through the first four in this order.
const (
	// MasterCoordinator is the source. Its readings are batches, and it calls for the commit of each once all of its tuples are acked.
	MasterCoordinator TridentRole = "master coordinator"
	// SpoutCoordinator stores in ZooKeeper what a batch of one spout is to hold.
	SpoutCoordinator TridentRole = "spout coordinator"
	// TridentSpout emits a batch's tuples. To Storm it is a bolt.
	TridentSpout TridentRole = "spout"
	// TridentBolt runs operations of a stream. It finishes a batch when each task before it has said how many tuples it sent.
	TridentBolt TridentRole = "bolt"
	// DRPCOnly is a spout or a bolt that only DRPC requests reach. It gets no tuples.
	DRPCOnly TridentRole = "DRPC"
)

// Trident is an operator's part in a Trident topology. It is zero in any other job.
type Trident struct {
	Role        TridentRole
	Commits     bool // it gets the call to commit; a bolt finishes the batch only then
	Partitioned bool // it is a spout that stores each partition's place in ZooKeeper
	Uneven      bool // its groupings may give one task all of a batch

	// These are for a master coordinator.
	Pending   int    // the most batches that may be under way
	ZooKeeper string // the device of ZooKeeper; empty if there is no delay to it
}

// IsTrident reports whether the job is a Trident topology, whose samples of latency are batches.
func (j Job) IsTrident() bool {
	return slices.ContainsFunc(j.Operators, func(o Operator) bool { return o.Trident.Role != "" })
}

// ZooKeeper returns the device of a Trident job's ZooKeeper, or "".
func (j Job) ZooKeeper() string {
	if i := slices.IndexFunc(j.Operators, func(o Operator) bool { return o.Trident.Role == MasterCoordinator }); i >= 0 {
		return j.Operators[i].Trident.ZooKeeper
	}
	return ""
}

// Home returns the shares that every placement must give the operator, or nil if it may move. Those
// that have some run a spout's own code: a source that [Operator.Stays], and Trident's spouts and their coordinators.
func (o Operator) Home() map[string]float64 {
	switch role := o.Trident.Role; {
	case o.Stays():
		return o.At
	case (role == SpoutCoordinator || role == TridentSpout) && len(o.Allowed) == 1:
		return map[string]float64{o.Allowed[0]: 1}
	}
	return nil
}

// batchFlows returns the flows of a Trident job. Each batch ends at all of its sinks when it is committed, even if it is empty.
func (j Job) batchFlows() (flows []Flow) {
	for _, master := range j.Operators {
		for _, sink := range j.Operators {
			if master.Trident.Role == MasterCoordinator && j.IsSink(sink.Name) && j.upTo(sink.Name).Index(master.Name) >= 0 {
				flows = append(flows, Flow{Source: master.Name, Sink: sink.Name, Readings: master.Rate})
			}
		}
	}
	return flows
}
