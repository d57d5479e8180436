package planner

import "fogstorm/planner/model"

// What a device cannot give to operators.
const (
	stormCores  = 0.07            // a Supervisor, and a worker that passes on about 100 tuples a second
	stormMemory = 256 * model.MiB // their JVMs and the worker's LogWriter, as an export sets them
	stormHeap   = 40 * model.MiB  // of that memory, what lies in the worker's heap
	leastHeap   = 64 * model.MiB  // with less, a worker may not start
	usableCPU   = 0.8             // of the remaining cores; the rest is headroom, which keeps queues short
)

// Capacity returns what a device's caps leave for operators and quality checks,
// after Storm's own use and some headroom. Neither figure is below zero.
func Capacity(d model.Device) (cores float64, memory model.Bytes) {
	return max(0, (d.Cap()-stormCores)*usableCPU), max(0, d.Memory-stormMemory)
}

// HeapMiB returns the largest heap that a worker on the device can have, so that Storm's JVMs stay within its memory.
// A twentieth of the operators' memory is kept back for the garbage collector's tables.
func HeapMiB(d model.Device) int {
	_, operators := Capacity(d)
	return int(max(leastHeap, stormHeap+operators-operators/20).MiB())
}
