package flow

// The constants of the model. Times are in milliseconds, and CPU time is the
// host's. They come from the calibration jobs alone (BenchmarkCalibration in
// the testbed; docs/prediction.md has the method).
var (
	// A worker's timers, and its transfer thread if it sends to other workers,
	// use this many cores in tiny steps whenever the device is not paused.
	workerCores, transferCores = 0.0158, 0.0205

	// CPU time for a tuple, and more if the thread has to be woken for it.
	sensing   = cost{tuple: 0.02, wake: 0.111}
	socket    = cost{tuple: 0.0195, wake: 0.152} // to send it, and again to receive it
	executing = cost{tuple: 0.0211, wake: 0.047}
	// byteTime is the CPU time to send a byte, and again to receive it.
	byteTime = 6.02e-06
	// spread is the standard deviation of the logarithm of those costs.
	spread = 0.5

	// Storm's transfer thread looks at its queue once in this time.
	pollTime = 1.1
	// What a transfer takes beyond CPU time and its link, as threads hand it on.
	stormHandover, socketHandover = 0.355, 0.111
	// handoverSpread is as spread, for those. A thread may have to wait for a core.
	handoverSpread = 1.45

	// Chores, such as collecting garbage, come at random: this many a second on
	// each worker, with a CPU time that is log-normal.
	choreRate, choreMedian, choreSpread = 11.5, 0.394, 0.648

	// The kernel lets a device carry this much unused quota into the next period.
	carryOver = 0.585
	// resuming is the CPU time in which a paused device catches up on its timers.
	resuming = 0.121
)

// A cost is the CPU time of one of Storm's own steps.
type cost struct{ tuple, wake float64 }

// Facts of the emulator and of TCP, not measured.
const (
	capPeriod = 10.13 // a device gets its quota once in this time

	stormFraming  = 42 // bytes around a tuple between workers
	socketFraming = 28 // bytes around a reading from a sensor, or a delivered result
	packetFraming = 52 // bytes of TCP and IP around each segment
	segment       = 1448
	leastTimeout  = 200 // that TCP waits, beyond a round trip, before it sends again unprompted
)
