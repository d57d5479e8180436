package fogify

// extensions are the top-level keys of a file that Compose leaves alone.
type extensions struct {
	Fogify struct {
		Nodes    []node      `yaml:"nodes"`
		Networks []network   `yaml:"networks"`
		Topology []blueprint `yaml:"topology"`
	} `yaml:"x-fogify"`
	Fogstorm struct {
		// CPUFreq is the CPU_FREQ that the clock speeds were written for. Fogify
		// takes it from its environment, so x-fogify has no place for it.
		CPUFreq int `yaml:"cpu_freq"`
	} `yaml:"x-fogstorm"`
}

// A node is a hardware profile.
type node struct {
	Name         string `yaml:"name"`
	Capabilities struct {
		Processor processor `yaml:"processor"`
		Memory    string    `yaml:"memory"`
	} `yaml:"capabilities"`
}

type processor struct {
	Cores      int `yaml:"cores"`
	ClockSpeed int `yaml:"clock_speed"` // MHz
}

// A blueprint runs a service on a node, under a label.
type blueprint struct {
	Label    string   `yaml:"label"`
	Service  string   `yaml:"service"`
	Node     string   `yaml:"node"`
	Replicas *int     `yaml:"replicas"` // nil is 1
	Networks []string `yaml:"networks"`
}

// A network gives every member a rule; its links replace that rule for a pair.
type network struct {
	Name          string   `yaml:"name"`
	Uplink        quality  `yaml:"uplink"`
	Downlink      quality  `yaml:"downlink"`
	Bidirectional *quality `yaml:"bidirectional"` // split; supplies whichever of the two is empty
	Links         []link   `yaml:"links"`
}

// A link is a rule on From for its traffic with To, in both directions.
type link struct {
	From          string   `yaml:"from_node"`
	To            string   `yaml:"to_node"`       // matched as a prefix of labels
	Bidirectional bool     `yaml:"bidirectional"` // puts the same rule, not mirrored, on To
	Properties    *quality `yaml:"properties"`    // split; wins over the next two
	Uplink        *quality `yaml:"uplink"`
	Downlink      *quality `yaml:"downlink"`
}

// A quality describes one queue; an empty field adds nothing.
type quality struct {
	Latency struct {
		Delay     string `yaml:"delay"`
		Deviation string `yaml:"deviation"`
	} `yaml:"latency"`
	Drop      string `yaml:"drop"`
	Bandwidth string `yaml:"bandwidth"`
}
