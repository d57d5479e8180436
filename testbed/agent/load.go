package agent

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/fogify"
)

// loadPeriod is the time in which other work takes its share once. It is no multiple of a cap's period.
const loadPeriod = 7 * time.Millisecond

// A load is other work on a device, which competes with Storm for its cap.
type load struct {
	used atomic.Int64 // CPU time so far, in nanoseconds

	mu   sync.Mutex
	stop context.CancelFunc // nil until the first call
}

func (l *load) SetLoad(cores float64, _ *none) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stop != nil {
		l.stop()
	}
	threads := int(math.Ceil(cores))
	runtime.GOMAXPROCS(1 + threads) // One more lets the sensors keep their schedule.
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	for range threads {
		go l.burn(ctx, cores/float64(threads))
	}
	return nil
}

// burn spends a share of each period. What the cap withholds is not made up later.
func (l *load) burn(ctx context.Context, share float64) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	periods := time.Tick(slowdown.Wall(loadPeriod))
	for spent := readClock(unix.CLOCK_THREAD_CPUTIME_ID); ctx.Err() == nil; <-periods {
		before := spent
		for spent < before+time.Duration(share*float64(loadPeriod)) {
			spent = readClock(unix.CLOCK_THREAD_CPUTIME_ID)
		}
		l.used.Add(int64(spent - before))
	}
}

// StressVariable holds, as JSON, the Stress that StressRole is to cause.
const StressVariable = "FOGSTORM_LOAD"

// A Stress is a step of a Fogify scenario, as it applies to one container.
type Stress struct {
	fogify.Stress
	Cores   float64 // that all workers use between them
	Workers int     // of each kind
}

// stress does the job of the programs stress and cpulimit, in a user's container.
func stress(ctx context.Context) error {
	var s Stress
	if json.Unmarshal([]byte(os.Getenv(StressVariable)), &s) != nil {
		return errOutside
	}
	ctx, cancel := context.WithTimeout(ctx, s.Duration)
	defer cancel()
	start := now()
	usedBefore := readClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	work := func(step func()) {
		for ctx.Err() == nil {
			if used := readClock(unix.CLOCK_PROCESS_CPUTIME_ID) - usedBefore; float64(used) > s.Cores*float64(now()-start) {
				time.Sleep(5 * time.Millisecond)
			} else {
				step()
			}
		}
	}
	runtime.GOMAXPROCS(s.Workers) // Idle threads would spin under the cap.
	var workers sync.WaitGroup
	for range s.Workers {
		if s.CPU {
			workers.Go(func() { work(spin) })
		}
		if s.IO {
			workers.Go(func() { work(unix.Sync) })
		}
		if s.VM {
			workers.Go(func() { work(pageWriter(make([]byte, s.VMBytes))) })
		}
	}
	workers.Wait()
	return nil
}

// spin keeps a core busy for a millisecond.
func spin() {
	for end := now() + time.Millisecond; now() < end; {
		continue
	}
}

// pageWriter returns a function that writes to each page of the next MiB of some memory.
func pageWriter(memory []byte) func() {
	const page = 4096
	at := 0
	return func() {
		for range (1 << 20) / page {
			memory[at]++
			at = (at + page) % len(memory)
		}
	}
}
