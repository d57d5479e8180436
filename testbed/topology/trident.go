package topology

import (
	"crypto/rand"

	"fogstorm/planner/model"
	"fogstorm/testbed/nimbus"
	"fogstorm/testbed/wire"
)

// measuredTrident returns a component of a Trident job, wrapped so that its batches are measured.
func measuredTrident(o model.Operator, code nimbus.Object) nimbus.Object {
	const noSettings = "{}"
	switch {
	case o.Trident.Role == model.MasterCoordinator:
		return nimbus.Wrap("fogstorm.measure.TridentCoordinator", code, noSettings)
	case o.IsSource():
		return nimbus.New("fogstorm.measure.IdleSpout", noSettings)
	}
	return nimbus.Wrap("fogstorm.measure.TridentBolt", code, noSettings)
}

// transactionalSettings say where Trident stores its batches' ids and its spouts' places. Null stands for the cluster's own ZooKeeper.
type transactionalSettings struct {
	Servers []string `json:"transactional.zookeeper.servers"`
	Port    *int     `json:"transactional.zookeeper.port"`
	Root    string   `json:"transactional.zookeeper.root,omitempty"`
}

// transactional returns those of a trial. They replace any ZooKeeper that the job itself names.
//
// Each trial starts at the first batch, under a root of its own, unless the scenario has services. Those outlast a trial, and
// a state in one refuses or skips a batch whose id it has seen. The job then goes on where it stopped, as on a cluster.
func (j Job) transactional() (t transactionalSettings) {
	if device := j.Scenario.Job.ZooKeeper(); device != "" {
		t.Servers = []string{j.Hostnames[device]}
		t.Port = new(wire.RelayPort)
	}
	if len(j.Scenario.Fleet.Services) == 0 {
		t.Root = "/transactional-" + rand.Text() // A trial's name may be used again on the same cluster.
	}
	return t
}
