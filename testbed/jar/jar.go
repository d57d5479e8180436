// Package jar learns what topology a user's jar submits, by running its main in a
// container. It is not a library: only fogstorm/planner keeps its API between releases.
package jar

import (
	"encoding/json"

	"fogstorm/reports/secret"
	"fogstorm/workloads"
)

// FluxMain is the main class of a job that a Flux file describes.
const FluxMain = "org.apache.storm.flux.Flux"

// A Job is what "storm jar" would be given.
type Job struct {
	Jars  []string // absolute, in the order of the class path
	Main  string
	Args  []string
	Files map[string]string // that the main reads: from the path by which it opens each, to an absolute one on this machine
	Env   map[string]string
}

// A Submission is what a job's main handed to Storm.
type Submission struct {
	workloads.Topology
	Thrift []byte                     `json:"thrift"` // the StormTopology, in Thrift's binary protocol
	Conf   map[string]json.RawMessage `json:"conf"`   // the topology's settings
}

// An Unseen is the error for a job whose main has not yet been run.
type Unseen struct {
	Job     Job
	Secrets secret.Set // that its output must not show
}

func (u *Unseen) Error() string {
	return "the topology that " + u.Job.Main + " submits is not known yet"
}
