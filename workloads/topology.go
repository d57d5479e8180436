package workloads

import "strings"

// A Topology is an existing Storm job as its author wired it, from a Flux file or from the job's own main.
type Topology struct {
	Name       string      `json:"name"`
	Components []Component `json:"components"` // without Storm's own, whose names start with "__" or "$"
}

// A Component is a bolt or a spout.
type Component struct {
	Name        string `json:"name"`
	Class       string `json:"class"`
	Spout       bool   `json:"spout"`
	Parallelism int    `json:"parallelism"` // executors; at least 1
	Inputs      []Edge `json:"inputs"`

	State string `json:"state"`           // why it may keep state, such as "its field count"; empty if there is no sign of any
	Ticks bool   `json:"ticks,omitempty"` // its settings ask for Storm's ticks

	Streams map[string][]string `json:"streams"` // the fields of each that it emits, known only from a jar
	Capped  bool                `json:"capped"`  // its own settings allow it no more instances than it has

	// These are known only from a Flux file without a jar, and are what it reserves for each executor.
	CPULoad    float64 `json:"cpu_load,omitempty"`    // in percent of a core
	MemoryLoad float64 `json:"memory_load,omitempty"` // in MiB, on and off the heap

	Closing Closing `json:"closing,omitzero"`

	Tasks int `json:"tasks,omitempty"` // known only from a jar, and zero unless it has more of them than executors
}

// A Closing says when a bolt's windows close or, if it has none, when its ticks come. It is known only from a jar.
type Closing struct {
	Every int64 `json:"every_ms,omitempty"`
	Count int   `json:"count,omitempty"`  // or after so many tuples
	Lag   int64 `json:"lag_ms,omitempty"` // the mean wait for a watermark after that, if its windows go by the tuples' own times
}

// WindowState is the State of one of Storm's windowed bolts.
const WindowState = "its window"

// CheckpointedState is the State of one of Storm's stateful bolts that has no window.
const CheckpointedState = "its checkpointed state"

// ChangingState is the State of a bolt whose fields were seen to change as it ran.
const ChangingState = "fields that change"

// IsGuess reports whether a State rests only on a look at the fields of a bolt that had not run.
func IsGuess(state string) bool { return state == "" || strings.HasPrefix(state, "its field ") }

// TickSetting makes Storm send a bolt a tick every so many seconds.
const TickSetting = "topology.tick.tuple.freq.secs"

// AckersSetting is the number of a topology's ackers. With 0 it does not ack, and Storm's default of null gives each worker one.
const AckersSetting = "topology.acker.executors"

// An Edge is a stream that a bolt reads.
type Edge struct {
	From     string   `json:"from"`
	Stream   string   `json:"stream"`
	Grouping Grouping `json:"grouping"`
	Fields   []string `json:"fields"` // of a fields grouping
}

// A Grouping is the way in which an edge's tuples find an instance.
type Grouping string

// Storm's groupings.
const (
	ShuffleGrouping Grouping = "shuffle"
	LocalGrouping   Grouping = "local-or-shuffle"
	NoneGrouping    Grouping = "none"
	FieldsGrouping  Grouping = "fields"
	GlobalGrouping  Grouping = "global"
	AllGrouping     Grouping = "all"
	DirectGrouping  Grouping = "direct"
	CustomGrouping  Grouping = "custom"
)
