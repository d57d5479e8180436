package planner

import "fogstorm/planner/model"

// What a device cannot give to operators.
const (
	stormCores  = 0.05            // an idle Supervisor and worker
	stormMemory = 256 * model.MiB // their JVMs
	usableCPU   = 0.8             // of the remaining cores; the rest is headroom, which keeps queues short
)

// Capacity returns what a device's caps leave for operators and quality checks,
// after Storm's own use and some headroom. Neither figure is below zero.
func Capacity(d model.Device) (cores float64, memory model.Bytes) {
	return max(0, (d.CPU-stormCores)*usableCPU), max(0, d.Memory-stormMemory)
}
