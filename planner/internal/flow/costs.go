package flow

// The constants of the model. Times are in milliseconds, and CPU time is the
// host's. They come from the calibration jobs alone (BenchmarkCalibration in
// the testbed; docs/prediction.md has the method). The fit leaves out
// sensing.tuple and spread, which it cannot tell from others, and pollTime, which is Storm's.
var (
	// A worker's timers, and its transfer thread if it sends to other workers,
	// use this many cores in tiny steps whenever the device is not paused.
	workerCores, transferCores = 0.0142, 0.0178

	// CPU time for a tuple, and more if the thread has to be woken for it.
	sensing   = cost{tuple: 0.02, wake: 0.101}
	socket    = cost{tuple: 0.0225, wake: 0.151} // to send it, and again to receive it
	executing = cost{tuple: 0.0179, wake: 0.0419}
	// byteTime is the CPU time to send a byte, and again to receive it.
	byteTime = 5.23e-06
	// spread is the standard deviation of the logarithm of those costs.
	spread = 0.5

	// Storm's transfer thread looks at its queue once in this time.
	pollTime = 1.1
	// What a transfer takes beyond CPU time and its link, as threads hand it on.
	stormHandover, socketHandover = 0.216, 0.113
	// handoverSpread is as spread, for those. A thread may have to wait for a core.
	handoverSpread = 1.62

	// Chores, such as collecting garbage, come at random: this many a second on
	// each worker, with a CPU time that is log-normal.
	choreRate, choreMedian, choreSpread = 13.5, 0.569, 0.571

	// The kernel lets a device carry this much unused quota into the next period.
	carryOver = 0.533
	// resuming is the CPU time in which a paused device catches up on its timers.
	resuming = 0.116

	// Where devices share a host's cores, a device's threads take this much longer, and
	// Storm's own steps this much more CPU time, for each core that the others use of its own.
	sharedDelay, sharedCost = 1.86, 0.952
)

// A cost is the CPU time of one of Storm's own steps.
type cost struct{ tuple, wake float64 }

// Facts of the emulator and of TCP, not fitted.
const (
	workerMemory = 200 // MiB that a device's JVMs hold at the least

	timerSlack = 0.05 // by which Linux lets a sleep run over

	stormFraming  = 62 // bytes around a tuple between workers
	socketFraming = 28 // bytes around a reading from a sensor, or a delivered result
	packetFraming = 52 // bytes of TCP and IP around each segment
	segment       = 1448

	// LeastTimeout is how long TCP waits, beyond a round trip, before it sends again unprompted.
	LeastTimeout = 200
	// LossyWindow, over the root of the loss, is Mathis's bound on the bytes that TCP sends in a round trip.
	LossyWindow = 1.22 * segment
)
