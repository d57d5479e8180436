package model

// Shares gives a fraction, from 0 to 1, for each operator and device:
// shares[operator][device]. A device that is left out has 0.
type Shares map[string]map[string]float64

// A Plan says where a job runs.
type Plan struct {
	// Shares splits each operator's tuples over devices; each operator's sum to 1.
	Shares Shares `json:"shares"`
	// Checked is, for each source and each device that runs it, the fraction
	// of the readings there that is quality-checked.
	Checked Shares `json:"checked"`
	// Keys gives, for an operator with few keys, the device of each. The values of a key's fields are joined by "|".
	Keys map[string]map[string]string `json:"keys,omitempty"`

	// Standby gives, for an operator, devices that have an idle instance of it, ready for a share.
	Standby map[string][]string `json:"standby,omitempty"`
	// Failover, unless nil, has workers watch each other, and move the shares of a device that falls silent.
	Failover *Failover `json:"failover,omitempty"`
	// Reassign says where Nimbus may restart the instances of a device that stays dead. If it is nil, they may go to any supervisor.
	Reassign *Reassignment `json:"reassign,omitempty"`
}

// A Failover says where the shares of a silent device go. Each operator in turn gives them to its
// Takers that answer, each as much as it has room for. What nobody has room for stays, and is lost.
type Failover struct {
	Operators []Movable            `json:"operators"`
	Room      map[string]Resources `json:"room"` // that each device has left under the plan's shares

	// Apart lists pairs of the devices that are blocked from each other. They do not watch each other.
	Apart [][2]string `json:"apart,omitempty"`
}

// A Reassignment is the table of a [Failover] for the whole fleet and every operator.
// Its takers need no instance beforehand, and one without room is still better than none.
type Reassignment struct {
	Failover
	Worker Resources `json:"worker"` // what a second worker takes of a device's Room
}

// A Movable is an operator that may move.
type Movable struct {
	Name   string    `json:"name"`
	Need   Resources `json:"need"`            // of the whole operator
	Takers []string  `json:"takers"`          // allowed devices, the best first; in a Failover, only those with an instance
	Whole  bool      `json:"whole,omitempty"` // it cannot be split, so one taker gets it all or nothing

	// Anywhere is for a Reassignment: the operator may also go to a supervisor that is none of the fleet's devices.
	Anywhere bool `json:"anywhere,omitempty"`
}

// Resources are CPU and memory.
type Resources struct {
	Cores     float64 `json:"cores"`
	MemoryMiB float64 `json:"memory_mib"`
}
