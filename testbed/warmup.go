package testbed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

const (
	burstTime   = 500 * time.Millisecond
	burstRate   = 200              // readings a second that soon reach every instance
	fullRate    = 4000             // readings a second with which the full compiler is soon done
	warmingCost = 1.0 / 20         // of their work and wait, that a described job's operators spend in a warm-up; see the Java class Load
	burstBytes  = 4e6              // a second, over all operators, that fit any worker's heap
	burstWait   = 30 * time.Second // for a burst to get through
	longestWarm = 15 * time.Second

	// quietCompiler is the share of a burst that a warm JVM may still spend compiling.
	quietCompiler = 0.04
)

// A warmUpGoal says when a job's JVMs are as warm as a trial needs.
type warmUpGoal struct {
	least, longest time.Duration
	quietFor       time.Duration // in which no JVM may have been busy compiling
	calls          int           // of each instance of a user's code, after which the full compiler has taken it up
}

// goalOf returns the scenario's. The package storm has the compilers' thresholds.
func goalOf(s *scenario.Scenario) warmUpGoal {
	switch {
	case reassigns(s):
		return warmUpGoal{least: launchTime - settleTime(s), longest: launchTime}
	case s.Run.Stock && slices.ContainsFunc(s.Job.Operators, model.Operator.Stays): // a job's own spout cannot be hurried
		return warmUpGoal{least: 2 * time.Minute, longest: 2 * time.Minute}
	case s.Run.Stock:
		return warmUpGoal{least: 45 * time.Second, longest: 2 * time.Minute, quietFor: 5 * time.Second, calls: 1000}
	case s.Job.RunsOwnCode():
		return warmUpGoal{longest: time.Minute, calls: 100}
	}
	return warmUpGoal{longest: longestWarm}
}

// awaits reports whether an instance that has had so many calls so far needs more, and can get them in time.
func (g warmUpGoal) awaits(calls int, passed time.Duration) bool {
	return calls < g.calls && float64(calls)*g.longest.Seconds() >= float64(g.calls)*passed.Seconds()
}

// warmUp feeds bursts, without the CPU caps and each after the last is through,
// until flow is steady: tuples have reached every planned instance that they
// can be expected to, and no JVM is still busy compiling. It leaves no backlog,
// unless the job cannot keep up at all.
func (t *trial) warmUp(ctx context.Context) error {
	job, goal := t.scenario.Job, goalOf(t.scenario)
	sensors, speedUp := slices.Clone(t.sensors), warmUpSpeed(t.scenario)
	for i := range sensors {
		sensors[i] = sensors[i].Hurried(speedUp)
	}
	calls := map[ledger.Instance]int{}
	rates := job.InputRates()
	for _, in := range t.instances {
		// Storm's shuffle may never use an instance.
		if !t.placement.Drawn && speedUp*rates[in.Operator]*t.record.Plan.Shares[in.Operator][in.Device]*burstTime.Seconds() >= 0.5 {
			calls[in] = 0
		}
	}
	start := time.Now()
	var lastCompiling time.Time
	for time.Since(start) < cmp.Or(t.warmFor, goal.longest) {
		began := time.Now()
		if err := t.burst(ctx, sensors); err != nil {
			return err
		}
		if slices.Max(t.compiling).Seconds() >= quietCompiler*time.Since(began).Seconds() {
			lastCompiling = time.Now()
		}
		for operator, devices := range t.ledger.Tuples() {
			for device, tuples := range devices {
				calls[ledger.Instance{Operator: operator, Device: device}] += tuples
			}
		}
		passed := time.Since(start)
		warm := passed >= goal.least && !lastCompiling.After(began.Add(-goal.quietFor))
		for in, n := range calls {
			unreached := n == 0 && passed < longestWarm
			own := job.Operators[job.Index(in.Operator)].Own
			if unreached || own && goal.awaits(n, passed) {
				warm = false
			}
		}
		if warm {
			break
		}
	}
	return nil
}

// burst feeds one, and returns when it is through. The trial then holds how long each device's JVM compiled meanwhile.
func (t *trial) burst(ctx context.Context, sensors []workloads.Sensor) error {
	clear(t.compiling)
	if _, err := t.feed(ctx, feeding{sensors: sensors, duration: burstTime, warming: true}); err != nil {
		return err
	}
	if err := sleep(ctx, burstTime); err != nil {
		return err
	}
	return t.drain(ctx, burstWait)
}

// warmUpSpeed returns how many times its rate the job is warmed up at: enough
// for the JVMs, but within one core of work, one thread an operator, burstBytes
// and the slowest link's bandwidth.
func warmUpSpeed(s *scenario.Scenario) float64 {
	fleet, job := s.Fleet, s.Job
	var readings, cores, tuples, thread, stretch float64
	for _, d := range fleet.Devices {
		stretch = max(stretch, d.Stretch())
	}
	var size model.Bytes
	needs, rates := planner.Needs(job), job.InputRates()
	for _, o := range job.Operators {
		if o.IsSource() && o.Own {
			return 1 // it keeps its own pace
		}
		readings, tuples, size = readings+o.Rate, tuples+rates[o.Name], max(size, o.Size)
		work := needs[o.Name].Cores + o.Rate*job.Quality.Work.Seconds()
		cores += work
		thread = max(thread, work*stretch+rates[o.Name]*o.Wait.Seconds())
	}
	rate := float64(burstRate)
	if s.Run.Stock {
		rate = fullRate
	}
	if !hasJar(s) {
		cores, thread = warmingCost*cores, warmingCost*thread
	}
	speed := min(rate/readings, 1/cores, 1/thread, burstBytes/(tuples*float64(size)))
	links := slices.Concat(fleet.Links...)
	for _, d := range fleet.Devices {
		links = append(links, model.Link{Bandwidth: d.Uplink}, model.Link{Bandwidth: d.Downlink})
	}
	for _, link := range links {
		const framing = 128 // bytes of Storm, TCP and IP around a tuple
		speed = min(speed, 1/(tuples*link.Transfer(size+framing).Seconds()))
	}
	return max(speed, 1)
}

// drain waits until every reading of the round is through, or the time is up.
func (t *trial) drain(ctx context.Context, limit time.Duration) error {
	err := await(ctx, limit, func() (bool, error) {
		asked := time.Now()
		err := t.poll(ctx)
		return t.ledger.Open() == 0 && !asked.Before(t.reported), err
	})
	if errors.Is(err, errTimeUp) {
		return nil
	}
	return err
}
