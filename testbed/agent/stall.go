package agent

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fogstorm/docker/cgroup"
)

const (
	// probeEvery is how long a core's probe sleeps. It is no multiple of a timer's tick or a cap's period.
	probeEvery = 3100 * time.Microsecond
	// leastStall is the lateness from which a probe reports. A quiet virtual machine wakes a thread within a fifth of it.
	leastStall = 500 * time.Microsecond
	// accountEvery is the grain at which other programs' CPU time is read.
	accountEvery = 50 * time.Millisecond
	// mostStalls are kept for a core: half an hour's worth at the very worst.
	mostStalls = 1 << 18
)

// A Stall is a time in which a thread like a device's could not run on one of the host's cores.
type Stall struct {
	Start, End time.Duration // on the host's monotonic clock
	Waited     time.Duration // of that time, for the core, while programs outside the shield ran
	Late       time.Duration // of that time, to be woken, as when a hypervisor had taken the core
}

// A stallWatch has a probe on each of some cores: a thread that sleeps, and notes when it runs again
// too late. The probe has a device's weight and no cap. The devices' own threads will not do: the
// kernel adds up their waits for the cap, for each other and for other programs in one counter.
type stallWatch struct {
	stopped atomic.Bool
	running sync.WaitGroup

	mu      sync.Mutex
	fresh   [][]Stall // for each core, those whose waits are not yet blamed
	settled [][]Stall
	err     error
}

func watchStalls(cores []int, usage func() cgroup.Usage) *stallWatch {
	runtime.GOMAXPROCS(len(cores) + 2) // a probe keeps its processor while it sleeps
	w := &stallWatch{fresh: make([][]Stall, len(cores)), settled: make([][]Stall, len(cores))}
	for i, core := range cores {
		w.running.Go(func() {
			if err := w.probe(i, core); err != nil {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.err = errors.Join(w.err, fmt.Errorf("watching core %d: %w", core, err))
			}
		})
	}
	w.running.Go(func() { w.account(usage) })
	return w
}

func (w *stallWatch) stop() {
	w.stopped.Store(true)
	w.running.Wait()
}

func (w *stallWatch) finish() ([]Stall, error) {
	w.stop()
	return slices.Concat(slices.Concat(w.settled...), slices.Concat(w.fresh...)), w.err
}

func (w *stallWatch) probe(i, core int) error {
	thread, err := newProbeThread(core)
	if err != nil {
		return err
	}
	defer thread.close()
	for waited := thread.waited(); !w.stopped.Load(); {
		due, before := rawNow()+probeEvery, waited
		thread.sleepUntil(due)
		woke := rawNow()
		waited = thread.waited()
		if woke-due > leastStall {
			w.mu.Lock()
			w.fresh[i] = append(w.fresh[i], newStall(due, woke, waited-before))
			w.mu.Unlock()
		}
	}
	return nil
}

// newStall describes a probe's late start, for a part of which it was ready to run. The stall began
// while the probe slept. It is taken to have lasted as long before the probe was due as after,
// which holds on average, but at most half the sleep.
func newStall(due, woke, waited time.Duration) Stall {
	start := due - min(woke-due, probeEvery/2)
	waiting := min(1, float64(waited)/float64(woke-due))
	s := Stall{Start: start, End: woke, Waited: time.Duration(waiting * float64(woke-start))}
	s.Late = woke - start - s.Waited
	return s
}

// account keeps reading how much CPU time went to programs outside the shield, and blames the probes' waits on them.
func (w *stallWatch) account(usage func() cgroup.Usage) {
	var earlier time.Duration
	for before := usage(); !w.stopped.Load(); {
		time.Sleep(accountEvery)
		after := usage()
		host, shield := after.Since(before)
		others := host - shield
		if after.Shield == 0 { // without the counters, every wait counts
			others = time.Hour
		}
		w.mu.Lock()
		for i, fresh := range w.fresh {
			blame(fresh, earlier+others) // a stall may have begun in the grain before
			w.settled[i], w.fresh[i] = condense(append(w.settled[i], fresh...), mostStalls), fresh[:0]
		}
		w.mu.Unlock()
		before, earlier = after, others
	}
}

// blame cuts the waits on a core down to the CPU time that other programs had. For the rest, the probe waited for the fleet itself.
func blame(stalls []Stall, others time.Duration) {
	var waited time.Duration
	for _, s := range stalls {
		waited += s.Waited
	}
	if waited <= others {
		return
	}
	for i, s := range stalls {
		stalls[i].Waited = time.Duration(float64(s.Waited) * float64(others) / float64(waited))
	}
}

// condense joins the nearer half of a core's neighbouring stalls, if there are more than the limit.
func condense(stalls []Stall, limit int) []Stall {
	if len(stalls) <= limit {
		return stalls
	}
	gaps := make([]time.Duration, len(stalls)-1)
	for i := range gaps {
		gaps[i] = stalls[i+1].Start - stalls[i].End
	}
	slices.Sort(gaps)
	joined := stalls[:1]
	for _, s := range stalls[1:] {
		if last := &joined[len(joined)-1]; s.Start-last.End <= gaps[len(gaps)/2] {
			*last = Stall{last.Start, s.End, last.Waited + s.Waited, last.Late + s.Late}
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
