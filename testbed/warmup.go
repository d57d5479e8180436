package testbed

import (
	"context"
	"errors"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports"
)

const (
	burstTime   = 400 * time.Millisecond
	burstRate   = 200              // readings a second that get the JVMs compiling soon
	burstWait   = 30 * time.Second // for a burst to get through
	longestWarm = 6 * time.Second
)

// warmUp feeds bursts, without the CPU caps and each after the last is through,
// until flow is steady: every planned instance has had a tuple, and the latency
// has stopped falling. It leaves no backlog, unless the job cannot keep up at all.
func (t *trial) warmUp(ctx context.Context) error {
	sensors, speedUp := slices.Clone(t.sensors), warmUpSpeed(t.scenario.Fleet, t.scenario.Job)
	for i := range sensors {
		sensors[i].Rate *= speedUp
		sensors[i].Phase = 0
	}
	cold := map[[2]string]bool{}
	for _, instance := range t.instances {
		if !t.placement.Drawn { // Storm's shuffle may never use an instance
			cold[[2]string{instance.Operator, instance.Device}] = true
		}
	}
	var before time.Duration
	for round, start := 1, time.Now(); time.Since(start) < longestWarm; round++ {
		if _, err := t.feed(ctx, round, sensors, 0, burstTime); err != nil {
			return err
		}
		if err := t.drain(ctx, burstWait); err != nil {
			return err
		}
		for operator, devices := range t.ledger.Tuples() {
			for device := range devices {
				delete(cold, [2]string{operator, device})
			}
		}
		latency := medianTime(t.ledger.Samples())
		if round > 1 && len(cold) == 0 && latency > before*9/10-time.Millisecond {
			break
		}
		before = latency
	}
	return nil
}

// warmUpSpeed returns how many times its rate the job is warmed up at: enough
// for burstRate, but within one core of work and the slowest link's bandwidth.
func warmUpSpeed(fleet model.Fleet, job model.Job) float64 {
	var readings, cores, tuples float64
	var size model.Bytes
	needs, rates := planner.Needs(job), job.InputRates()
	for _, o := range job.Operators {
		readings, tuples, size = readings+o.Rate, tuples+rates[o.Name], max(size, o.Size)
		cores += needs[o.Name].Cores + o.Rate*job.Quality.Work.Seconds()
	}
	speed := min(burstRate/readings, 1/cores)
	for _, link := range slices.Concat(fleet.Links...) {
		const framing = 128 // bytes of Storm, TCP and IP around a tuple
		speed = min(speed, 1/(tuples*link.Transfer(size+framing).Seconds()))
	}
	return max(speed, 1)
}

// medianTime returns the median time that the finished readings took.
func medianTime(samples []reports.Sample) time.Duration {
	var times []time.Duration
	for _, s := range samples {
		if s.Outcome != reports.Lost {
			times = append(times, s.End.Since(s.Due))
		}
	}
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// drain waits until every reading of the round is through, or the time is up.
func (t *trial) drain(ctx context.Context, limit time.Duration) error {
	err := await(ctx, limit, func() (bool, error) {
		err := t.poll(ctx)
		return t.ledger.Open() == 0, err
	})
	if errors.Is(err, errTimeUp) {
		return nil
	}
	return err
}
