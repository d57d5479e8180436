package agent

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"fogstorm/docker"
	"fogstorm/docker/cgroup"
	"fogstorm/fogify/shaper"
	"fogstorm/testbed/wire"
)

// A sentinelServer serves the calls of a [Sentinel].
type sentinelServer struct {
	shield cgroup.Shield

	mu       sync.Mutex
	uncapped map[string]int // the process ids of agents, by the ids of their containers
	watch    *stallWatch    // nil while there is none
}

func newSentinelServer() *sentinelServer {
	s := &sentinelServer{shield: docker.OwnShield(), uncapped: map[string]int{}}
	_ = s.shield.Lower() // A run that was killed may have left it raised.
	return s
}

func (s *sentinelServer) Host(_ none, t *wire.HostTimes) (err error) {
	*t, err = readHost(s.shield)
	return err
}

func (s *sentinelServer) RaiseShield(cores []int, unshielded *string) error {
	if s.shield.Name == "" {
		*unshielded = "a rootless engine, or one without a cgroup driver, cannot give its containers a parent cgroup"
	} else if err := s.shield.Raise(); err != nil {
		*unshielded = err.Error()
	}
	_, _ = s.replaceWatch(watchStalls(cores, s.shield)) // Nobody has asked for what an earlier watch saw.
	return nil
}

func (s *sentinelServer) LowerShield(none, *none) error {
	_ = s.shield.Lower() // It fails only where the shield could not be raised.
	return nil
}

func (s *sentinelServer) Stalls(_ none, stalls *[]wire.Stall) error {
	seen, err := s.replaceWatch(nil)
	for _, stall := range seen {
		*stalls = append(*stalls, wire.Stall{
			Start: slowdown.Scenario(stall.Start), End: slowdown.Scenario(stall.End),
			Waited: slowdown.Scenario(stall.Waited), Late: slowdown.Scenario(stall.Late),
		})
	}
	return err
}

func (s *sentinelServer) Reset(none, *none) error {
	_, _ = s.replaceWatch(nil)
	return s.LowerShield(noArgs, nil)
}

// replaceWatch ends the present watch, if there is one, and returns what that has seen.
func (s *sentinelServer) replaceWatch(next *stallWatch) (stalls []wire.Stall, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		stalls, err = s.watch.stop()
	}
	s.watch = next
	return stalls, err
}

func (s *sentinelServer) SetQuota(q quota, _ *none) error {
	// Without a shield this fails. The engine's quota then stays, and the run compares it with the declared one.
	_ = s.shield.SetQuota(q.Container, int(q.Micros))
	return nil
}

func (s *sentinelServer) UncapAgent(container string, _ *none) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pids, _ := s.shield.Processes(container) // There are none without a shield.
	for _, pid := range pids {
		if isDeviceAgent(pid) && s.shield.MoveOut(pid) == nil {
			s.uncapped[container] = pid
		}
	}
	return nil
}

func (s *sentinelServer) CapAgent(container string, _ *none) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, uncapped := s.uncapped[container]
	if !uncapped {
		return nil
	}
	delete(s.uncapped, container)
	return s.shield.MoveIn(pid, container)
}

// isDeviceAgent reports whether a process is a device's agent. A job's code can take the same command line, but has no capabilities.
func isDeviceAgent(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	command, _ := process.CmdLine() // It is empty if the process has just ended.
	status, err := process.NewStatus()
	return err == nil && slices.Equal(command, docker.AgentCommand(DeviceRole)) && status.CapEff != 0
}

const (
	// probeEvery is how long a core's probe sleeps. It is no multiple of a timer's tick or a cap's period.
	probeEvery = 3100 * time.Microsecond
	// leastStall is the lateness from which a probe reports. A quiet virtual machine wakes a thread within a fifth of it.
	leastStall = 500 * time.Microsecond
	// accountEvery is how often other programs' CPU time is read.
	accountEvery = 50 * time.Millisecond
	// mostStalls is how many are kept for a core: half an hour's worth at the very worst.
	mostStalls = 1 << 18
)

// A stallWatch has a probe on each of some cores: a thread that sleeps, and notes when it runs again
// too late. The probe has a device's weight and no cap. The devices' own threads will not do: the
// kernel adds up their waits for the cap, for each other and for other programs in one counter.
type stallWatch struct {
	stopped atomic.Bool
	running sync.WaitGroup
	errs    []error // for each core

	mu      sync.Mutex
	fresh   [][]wire.Stall // for each core, those whose waits are not yet blamed
	settled [][]wire.Stall
}

func watchStalls(cores []int, shield cgroup.Shield) *stallWatch {
	n := len(cores)
	runtime.GOMAXPROCS(n + 2) // A probe keeps its processor while it sleeps.
	w := &stallWatch{errs: make([]error, n), fresh: make([][]wire.Stall, n), settled: make([][]wire.Stall, n)}
	for i, core := range cores {
		w.running.Go(func() { w.errs[i] = w.probe(i, core) })
	}
	w.running.Go(func() { w.account(shield) })
	return w
}

// stop ends the watch, and returns what it has seen.
func (w *stallWatch) stop() ([]wire.Stall, error) {
	w.stopped.Store(true)
	w.running.Wait()
	return slices.Concat(slices.Concat(w.settled, w.fresh)...), errors.Join(w.errs...)
}

// probe takes over the goroutine's thread, which ends with it. Its system calls bypass Go's
// scheduler, which would otherwise wake threads of its own, and add their delays to what is measured.
func (w *stallWatch) probe(i, core int) error {
	runtime.LockOSThread()
	var only unix.CPUSet
	only.Set(core)
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("watching core %d: %w", core, err)
	}
	// With the shortest slice it preempts the devices, so that it seldom waits for the fleet itself.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Runtime: uint64(shaper.ShortestSlice)}, 0)
	schedstat, _ := os.Open("/proc/thread-self/schedstat") // It is missing if the kernel does not count waits.
	defer schedstat.Close()
	for waited := timeWaited(schedstat); !w.stopped.Load(); {
		before := waited
		due := shaper.Now() + probeEvery
		rawSleepUntil(due)
		woke := shaper.Now()
		waited = timeWaited(schedstat)
		if woke-due > leastStall {
			w.mu.Lock()
			w.fresh[i] = append(w.fresh[i], newStall(due, woke, waited-before))
			w.mu.Unlock()
		}
	}
	return nil
}

func rawSleepUntil(t time.Duration) {
	until := unix.NsecToTimespec(int64(t))
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall6(unix.SYS_CLOCK_NANOSLEEP,
			unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&until)), 0, 0, 0)
	}
}

// timeWaited returns for how long a thread has been ready to run without a core, in all.
// That is the second of the three numbers in its schedstat file.
func timeWaited(schedstat *os.File) (ns time.Duration) {
	var text [96]byte
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, schedstat.Fd(), uintptr(unsafe.Pointer(&text)), uintptr(len(text)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	spaces := 0
	for _, c := range text[:n] {
		if c == ' ' {
			spaces++
		} else if spaces == 1 {
			ns = 10*ns + time.Duration(c-'0')
		}
	}
	return ns
}

// newStall describes a probe's late start, for a part of which it was ready to run. The stall began while the probe
// slept. It is taken to have lasted as long before the probe was due as after, which holds on average, but at most half the sleep.
func newStall(due, woke, waited time.Duration) wire.Stall {
	start := due - min(woke-due, probeEvery/2)
	waiting := min(1, float64(waited)/float64(woke-due))
	s := wire.Stall{Start: start, End: woke, Waited: time.Duration(waiting * float64(woke-start))}
	s.Late = woke - start - s.Waited
	return s
}

// account keeps reading how much CPU time went to programs outside the shield, and blames the probes' waits on them.
func (w *stallWatch) account(shield cgroup.Shield) {
	var othersBefore time.Duration
	for before := wire.CgroupTimes(shield.Usage()); !w.stopped.Load(); {
		time.Sleep(accountEvery)
		after := wire.CgroupTimes(shield.Usage())
		host, run := after.Since(before)
		others := host - run
		if after.Shield == 0 { // Without the counters, every wait counts in full.
			others = time.Hour
		}
		w.mu.Lock()
		for i, fresh := range w.fresh {
			blame(fresh, othersBefore+others) // A stall may have begun before the last reading.
			w.settled[i] = condense(append(w.settled[i], fresh...), mostStalls)
			w.fresh[i] = fresh[:0]
		}
		w.mu.Unlock()
		before, othersBefore = after, others
	}
}

// blame cuts the waits on a core down to the CPU time that other programs had. For the rest, the probe waited for the fleet itself.
func blame(stalls []wire.Stall, others time.Duration) {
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
func condense(stalls []wire.Stall, limit int) []wire.Stall {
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
			*last = wire.Stall{Start: last.Start, End: s.End, Waited: last.Waited + s.Waited, Late: last.Late + s.Late}
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
