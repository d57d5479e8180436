package record

// A Device is an emulated device with its caps.
type Device struct {
	Name      string  `json:"name"`
	CPU       float64 `json:"cpu"`             // cores of the host
	Speed     float64 `json:"speed,omitempty"` // one of its cores against one of the host's; zero means 1
	MemoryMiB float64 `json:"memory_mib"`
	Unused    bool    `json:"unused,omitempty"` // no placement touches it, so it was not started
}

// A FoundCap is what a device read in its own cgroups. Zero is no limit.
type FoundCap struct {
	CPU       float64 `json:"cpu"` // cores
	Period    float64 `json:"period_ms"`
	MemoryMiB float64 `json:"memory_mib"`
}

// A CapReading sets the caps that the scenario declared for a device at some time beside those that it then had.
type CapReading struct {
	Device    string   `json:"device"`
	CPU       float64  `json:"cpu"` // cores of the host
	MemoryMiB float64  `json:"memory_mib"`
	Found     FoundCap `json:"found"`
}

// A Link is the check of one pair's round trip, before the trials.
type Link struct {
	From     string  `json:"from"`
	To       string  `json:"to"`
	Declared float64 `json:"declared_rtt_ms"`
	Measured Figure  `json:"measured_rtt_ms"`  // the median
	Probes   int     `json:"probes"`           // that came back
	Jitter   float64 `json:"jitter_ms"`        // declared, of both directions together
	Traced   bool    `json:"traced,omitempty"` // a direction replays recorded delays in the trials, and was checked at their median
}

// Excess returns how much longer the round trip measured than declared, in ms.
func (l Link) Excess() Figure { return l.Measured - Figure(l.Declared) }

// A Machine is the host of a run. For a Swarm it is the manager, with the cores and memory of all hosts.
type Machine struct {
	Host      string  `json:"host"`
	Cores     int     `json:"cores"`
	MemoryMiB float64 `json:"memory_mib"`
	Kernel    string  `json:"kernel"`
	Docker    string  `json:"docker"`
	Storm     string  `json:"storm"`
	Image     string  `json:"image"`

	// Overhead is what Storm's own steps cost here just before the run, against the
	// machine on which the predictor was calibrated. Zero is unknown.
	Overhead float64 `json:"overhead,omitempty"`
}

// Attached describes a stack that someone else started, and whose caps and links they set.
type Attached struct {
	Address  string     `json:"address"`
	Caps     []FoundCap `json:"caps"`               // in the order of the run's devices
	Leak     string     `json:"leak,omitempty"`     // names a blocked pair that could talk
	Services bool       `json:"services,omitempty"` // whether the job used any services

	// The stack's owner can change it during the trials, so it is checked again after them.
	LinksAfter []Link `json:"links_after,omitempty"`
	Changed    string `json:"changed,omitempty"` // says what else had changed, such as a pair that was blocked
}

// A Swarm is the hosts of a run that has several.
type Swarm struct {
	Hosts   []Host     `json:"hosts"` // the manager first
	TooFast []FastLink `json:"too_fast,omitempty"`
}

// A Host is one machine of a Swarm.
type Host struct {
	Name       string             `json:"name"`
	Cores      int                `json:"cores"`
	MemoryMiB  float64            `json:"memory_mib"`
	Kernel     string             `json:"kernel"`
	Docker     string             `json:"docker"`
	Devices    []string           `json:"devices"`
	RoundTrips map[string]float64 `json:"rtt_ms"` // to each other host, on the real network
}

// A FastLink is declared faster than its devices' hosts allow. Both delays are one way.
type FastLink struct {
	From     string  `json:"from"`
	To       string  `json:"to"`
	Declared float64 `json:"declared_ms"` // the least, with jitter, traces and events
	Real     float64 `json:"real_ms"`
}
