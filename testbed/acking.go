package testbed

import (
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// messageTimeout is Storm's default of topology.message.timeout.secs.
const messageTimeout = 30 * time.Second

// ackingSettings returns those with which a topology that is all ours acks as the job says.
func ackingSettings(job model.Job) settings {
	all := settings{}
	if !job.Acking {
		all.add(map[string]int{workloads.AckersSetting: 0})
		return all
	}
	var ackers *int // null is one for each worker
	if job.Ackers > 0 {
		ackers = &job.Ackers
	}
	all.add(map[string]*int{workloads.AckersSetting: ackers})
	// A tuple must not time out while it waits in a window, as Storm demands of its own windowed bolts.
	timeout := messageTimeout
	for _, o := range job.Operators {
		if o.Joins() != model.Enrich {
			timeout += o.Task.Window.Time
		}
	}
	all.add(map[string]int{"topology.message.timeout.secs": int(timeout.Round(time.Second).Seconds())})
	return all
}

// ackerNeed is next to nothing. With Storm's default, the Resource Aware Scheduler would reserve a small device for one acker.
var ackerNeed = struct {
	CPU    float64 `json:"topology.acker.cpu.pcore.percent"`
	Memory float64 `json:"topology.acker.resources.onheap.memory.mb"`
}{CPU: 1, Memory: 1}

// anchors reports whether Storm tracks what one of our own operators emits.
func anchors(job model.Job, o model.Operator) bool {
	return job.Acking && (o.Anchors == nil || *o.Anchors > 0)
}
