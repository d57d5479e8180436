// Package reports holds the record of a run, its statistics, and every way of
// showing it. It is not a library: only fogstorm/planner keeps its API between
// releases.
package reports

import (
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/secret"
)

// Format is the version of the files in a run's folder, and of the JSON output.
const Format = 1

// A Run is everything that was set up and measured in one emulation.
type Run struct {
	Format   int       `json:"format"`
	Scenario string    `json:"scenario"`
	Setting  string    `json:"setting,omitempty"` // in a sweep, such as "rate=50"
	Started  time.Time `json:"started"`
	Repeats  int       `json:"repeats"`
	Duration float64   `json:"duration_s"` // of measuring, in each trial
	Seed     uint64    `json:"seed"`
	Stock    bool      `json:"stock,omitempty"` // Storm had its stock settings and fresh JVMs, and only what an export adds
	Timing   Timing    `json:"timing,omitzero"`
	Machine  Machine   `json:"machine"`

	ScenarioDigest string `json:"scenario_sha256,omitempty"` // of the folder's scenario.yaml

	Devices    []Device    `json:"devices"`
	Operators  []Operator  `json:"operators"` // each after its inputs
	Flows      []JobFlow   `json:"flows,omitempty"`
	Import     *Import     `json:"import,omitempty"` // nil unless the job is imported
	Checks     []string    `json:"checks,omitempty"`
	Events     []Event     `json:"events,omitempty"` // in order of time
	Placements []Placement `json:"placements"`
	Links      []Link      `json:"links"`
	Warnings   []string    `json:"warnings"` // known before the trials

	Finished bool    `json:"finished"`
	Failure  string  `json:"failure,omitempty"` // what ended it early
	Seconds  Seconds `json:"seconds"`

	Gate *Gate `json:"gate,omitempty"` // nil unless the run is a validation

	Attached *Attached `json:"attached,omitempty"` // nil unless someone else started the fleet

	Swarm *Swarm `json:"swarm,omitempty"` // nil on a single host

	TrialNames []string `json:"trials"` // of their files, without the ending

	Trials  []Trial  `json:"-"` // in the order run, void ones too
	Dir     string   `json:"-"`
	Missing []string `json:"-"` // what Load could not read, in a user's words

	Secrets secret.Set `json:"-"` // which its files and reports must not show
}

// Holds reports whether the run has a trial of that placement and repeat that is not void.
func (r *Run) Holds(placement string, repeat int) bool {
	return slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Placement == placement && t.Repeat == repeat && t.Status != Void })
}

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

// A Device is a device with its caps.
type Device struct {
	Name      string  `json:"name"`
	CPU       float64 `json:"cpu"`             // cores of the host
	Speed     float64 `json:"speed,omitempty"` // one of its cores against one of the host's; zero means 1
	MemoryMiB float64 `json:"memory_mib"`
	Unused    bool    `json:"unused,omitempty"` // no placement touches it, so it was not started
}

// An Operator is what reports need to know of an operator.
type Operator struct {
	Name    string             `json:"name"`
	Inputs  []string           `json:"inputs,omitempty"`
	Deliver string             `json:"deliver,omitempty"`
	At      map[string]float64 `json:"at,omitempty"` // where a source's sensors are
	Rate    float64            `json:"rate,omitempty"`
	Batch   int                `json:"batch,omitempty"`

	Kind      model.Kind `json:"kind,omitempty"`
	Window    float64    `json:"window_s,omitempty"`   // if it closes windows by time
	InputRate float64    `json:"input_rate,omitempty"` // tuples a second, as planned; only in a job with real operators
}

// A Placement is one of the things compared.
type Placement struct {
	Name     string `json:"name"`
	About    string `json:"about"`    // what it is, in a sentence without its name
	Baseline bool   `json:"baseline"` // gains are quoted over it
	Drawn    bool   `json:"drawn"`    // Storm decides, and each repeat is a new draw

	// These are made before the trials, and are nil in a run without predictions.
	Prediction *Prediction `json:"prediction,omitempty"`      // of a plan
	Draws      *Draws      `json:"predicted_draws,omitempty"` // if it is drawn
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

// Seconds is where wall time went.
type Seconds struct {
	Total     float64 `json:"total"`
	Image     float64 `json:"image"`   // the engine and the image
	Cluster   float64 `json:"cluster"` // containers and Storm's daemons
	Preheat   float64 `json:"preheat"` // starting and warming the workers' JVMs
	Links     float64 `json:"links"`   // the link check
	Starting  float64 `json:"starting"`
	Warming   float64 `json:"warming"` // with settling under the caps
	Measuring float64 `json:"measuring"`
	Draining  float64 `json:"draining"`
	Stopping  float64 `json:"stopping"`
}

// A Status is the outcome of a trial or a placement.
type Status string

// The statuses.
const (
	OK         Status = "ok"
	Overloaded Status = "overloaded" // a device or a link cannot keep up
	Failed     Status = "failed"     // it could not be scheduled, or a worker died
	Void       Status = "void"       // the host, not the placement, shaped the figures
)

// A Trial is one submission of one placement.
type Trial struct {
	Placement string `json:"placement"`
	Repeat    int    `json:"repeat"` // from 1
	Status    Status `json:"status"`
	Reason    string `json:"reason,omitempty"` // for any status but OK
	Log       string `json:"log,omitempty"`    // the last lines that a failed worker printed

	Draw       []string                  `json:"draw,omitempty"`       // the order of devices that Storm's scheduler saw
	Instances  map[string]map[string]int `json:"instances"`            // by operator and device, as Nimbus assigned them
	Ackers     map[string]int            `json:"ackers,omitempty"`     // by device, likewise
	Acked      int                       `json:"acked,omitempty"`      // measured tuples of sensor spouts whose trees were reported complete before the trial ended
	Plan       model.Plan                `json:"plan"`                 // when drawn, an even share for each instance
	Violations []string                  `json:"violations,omitempty"` // of capacity, only and forbid
	Tuples     map[string]map[string]int `json:"tuples"`               // handled, by operator and device

	Prediction *Prediction `json:"prediction,omitempty"` // when drawn, from Instances and Tuples

	Output *Output `json:"output,omitempty"` // if the job has real operators

	EventLags []float64 `json:"event_lags_ms,omitempty"` // how long after its time each of the run's events took effect
	Moves     []Move    `json:"moves,omitempty"`

	Threads   []ThreadLoad `json:"threads,omitempty"`    // of each operator on each device, the busiest
	SlowPaths []SlowPath   `json:"slow_paths,omitempty"` // one for each flow

	Hops    []Hop        `json:"hops"`
	Host    HostLoad     `json:"host"`
	Harm    *Harm        `json:"harm,omitempty"` // nil if the host was not watched, as under --attach
	Shaper  Lateness     `json:"shaper"`
	Hosts   []HostTrial  `json:"hosts,omitempty"` // if there are several; Host and Shaper then have the worst of each figure
	Devices []DeviceLoad `json:"devices"`         // those that were started
	Caps    []CapReading `json:"caps,omitempty"`  // each that differs from the earlier ones of its device

	Start    Stamp   `json:"start"`    // of measuring
	Readings int     `json:"readings"` // how many Samples there must be
	Samples  Samples `json:"-"`
}

// A Stamp is a time on a host's monotonic clock.
type Stamp struct {
	Host  string        `json:"host"`
	Clock time.Duration `json:"ns"`
}

// Since returns the time from an earlier stamp to this one. All of a trial's are on its first host's clock.
func (s Stamp) Since(earlier Stamp) time.Duration { return s.Clock - earlier.Clock }

// A Hop is one step of the path by which a reading's last result came. Its
// times are means over all readings with a result, those that came another way
// too, so the times of all hops add up to the mean latency.
type Hop struct {
	From     string  `json:"from"`        // an operator; "" for the sensor
	To       string  `json:"to"`          // an operator; "" for the device that results are delivered to
	Share    float64 `json:"share"`       // of those readings, the ones that came this way
	Link     float64 `json:"link_ms"`     // from being emitted to arriving in the next worker
	Queue    float64 `json:"queue_ms"`    // until the operator took it
	Operator float64 `json:"operator_ms"` // until the operator emitted, pauses under the CPU cap included
}

// A SlowPath says where the slowest result of a flow spent most of its time.
type SlowPath struct {
	Flow
	Latency float64 `json:"latency_ms"`
	Place   string  `json:"place"` // such as "in the queue of store on gw-1"
	Spent   float64 `json:"spent_ms"`
}

// HostLoad is the host's load while a trial measured, as shares of all its cores.
type HostLoad struct {
	Busy      float64 `json:"busy"`
	Steal     float64 `json:"steal"`
	Saturated float64 `json:"saturated"` // share of the time in which it, or a core that devices share, was next to never idle

	// These are zero in older folders.
	Fleet   float64 `json:"fleet"`   // of Busy, what the run's own containers took
	Crowded float64 `json:"crowded"` // of Saturated, the time in which they took most of what was full
}

// Lateness is how long after they were due the shaper released packets.
type Lateness struct {
	Packets int     `json:"packets"`
	P50     float64 `json:"p50_ms"`
	P99     float64 `json:"p99_ms"`
	Max     float64 `json:"max_ms"`
	Busy    float64 `json:"busy"`           // share of the time in which its one thread worked
	Lost    int     `json:"lost,omitempty"` // on the real network between hosts
}

// DeviceLoad is a device's load while a trial measured.
type DeviceLoad struct {
	Device    string  `json:"device"`
	CPU       float64 `json:"cpu"`        // cores
	Throttled float64 `json:"throttled"`  // share of the cap's periods in which it used up its quota
	MemoryMiB float64 `json:"memory_mib"` // the most seen
	Sent      float64 `json:"sent_bps"`   // to other devices
	Received  float64 `json:"received_bps"`
}
