package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/stock"
	"fogstorm/testbed/topology"
	"fogstorm/testbed/wire"
)

const (
	// StartTime bounds the start of Storm's daemons, and the start and the end of a trial's workers.
	StartTime = 4 * time.Minute
	// RestartTime is how long after its worker's end a Supervisor may still start another.
	RestartTime = 3 * time.Second
)

// StartLimit returns StartTime on the driver's clock. Little of a start is spent waiting, and so it grows less than the slowdown.
func StartLimit(slowdown wire.Slowdown) time.Duration {
	return max(StartTime, slowdown.Wall(time.Minute))
}

// start submits the topology, and returns when every task is ready for tuples.
func start(ctx context.Context, j *job) (err error) {
	if err := j.poll(ctx); err != nil {
		return err
	}
	if j.Placement.Plan != nil {
		j.result.Plan = j.Placement.Plan.Plan
	}
	if err := j.setPlan(ctx, j.result.Plan); err != nil {
		return err
	}
	j.result.Topology, err = topology.Build(j.topology)
	if err != nil {
		return err
	}
	if err := connectSensors(ctx, j); err != nil {
		return err
	}
	if err := j.Storm.Submit(ctx, j.result.Topology); err != nil {
		return err
	}
	tasks, err := j.Storm.Assignment(ctx, j.topology.Name)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return &Failure{Reason: "the scheduler could not place the job: " + refusal.Reason, Log: briefTrace(refusal.Trace), OwnFault: true}
	} else if err != nil {
		return err
	}
	recordAssignment(j, tasks)
	if j.Placement.Scheduler != nil {
		if err := adoptDraw(ctx, j); err != nil {
			return err
		}
	}
	if err := checkAssignment(j.Scenario.Job, j.result.Trial); err != nil {
		return err
	}
	j.result.Violations = placement.Violations(j.Scenario, j.result.Plan)
	return awaitTasks(ctx, j)
}

// recordAssignment keeps where the operators' tasks and the ackers run. Storm's other tasks are left out.
func recordAssignment(j *job, tasks map[int]ledger.Instance) {
	r := &j.result
	r.Tasks, r.Instances, r.Ackers = map[int]ledger.Instance{}, map[string]map[string]int{}, map[string]int{}
	for id, task := range tasks {
		if task.Operator == stock.Acker {
			r.Ackers[task.Device]++
		}
		if j.Scenario.Job.Index(task.Operator) < 0 {
			continue
		}
		r.Tasks[id] = task
		if r.Instances[task.Operator] == nil {
			r.Instances[task.Operator] = map[string]int{}
		}
		r.Instances[task.Operator][task.Device]++
	}
	j.planned = maps.Clone(r.Tasks)
}

// adoptDraw makes a plan of what a scheduler did, so that the spouts know which share of the readings to check.
func adoptDraw(ctx context.Context, j *job) (err error) {
	s, r := j.Scenario, &j.result
	if err := (planner.Assignment{Instances: r.Instances, Ackers: r.Ackers}).Runnable(s.Fleet, s.Job); err != nil {
		return &Failure{Reason: "this draw cannot run: " + err.Error()}
	}
	r.Plan, err = placement.PlanOfDraw(s, r.Instances)
	if err != nil {
		return err
	}
	return j.setPlan(ctx, r.Plan)
}

// checkAssignment fails unless every operator runs on just the devices that the plan names, with the instances and ackers that it counts.
func checkAssignment(job model.Job, t record.Trial) error {
	for operator, shares := range t.Plan.Shares {
		planned := slices.AppendSeq(slices.Clone(t.Plan.Standby[operator]), maps.Keys(shares))
		slices.Sort(planned)
		if got := slices.Sorted(maps.Keys(t.Instances[operator])); !slices.Equal(planned, got) {
			return &Failure{Reason: fmt.Sprintf("Nimbus put %s on %v, which is not the plan", operator, got)}
		}
		for device, want := range t.Plan.Instances[operator] {
			if got := t.Instances[operator][device]; shares[device] > 0 && got < want {
				return &Failure{Reason: fmt.Sprintf("Nimbus put %d of the instances of %s on %s, where the plan has %d", got, operator, device, want)}
			}
		}
	}
	if want := job.AckersUnder(t.Plan); len(t.Plan.Ackers) > 0 && !maps.Equal(t.Ackers, want) {
		return &Failure{Reason: fmt.Sprintf("Nimbus put the ackers on %v, where the plan has %v", t.Ackers, want)}
	}
	return nil
}

func awaitTasks(ctx context.Context, j *job) error {
	tasks := j.result.Tasks
	err := run.Await(ctx, StartLimit(j.Slowdown), func() (bool, error) {
		err := j.poll(ctx)
		return len(j.ready) == len(tasks), err
	})
	if !errors.Is(err, run.ErrTimeUp) {
		return err
	}
	ids := slices.Sorted(maps.Keys(tasks))
	late := tasks[ids[slices.IndexFunc(ids, func(id int) bool { return !j.ready[id] })]]
	reason := fmt.Sprintf("%s was not ready on %s after %v, as when a link lets nothing through, or its own code waits for something",
		late.Operator, late.Device, StartLimit(j.Slowdown))
	return &Failure{Reason: reason, Log: j.Devices.LogTail(ctx, late.Device)}
}

// stop kills the topology, and returns when its workers are gone, as the next trial's could otherwise
// connect to them. It returns the devices whose JVMs have ended with their workers.
func stop(ctx context.Context, j *job) (ended []string, err error) {
	if err := errors.Join(j.Controls.Release(ctx), j.Storm.Kill(ctx, j.topology.Name)); err != nil {
		return nil, err
	}
	outages := j.Scenario.Outages()
	var quiet time.Duration
	if j.result.Status == record.Failed || len(outages) > 0 {
		quiet = j.Slowdown.Wall(RestartTime)
	}
	var seen Snapshot
	lastSeen := time.Now()
	err = run.Await(ctx, StartLimit(j.Slowdown), func() (gone bool, err error) {
		seen, gone, err = pollGone(ctx, j)
		if !gone {
			lastSeen = time.Now()
		}
		return gone && time.Since(lastSeen) >= quiet, err
	})
	if err != nil {
		return nil, fmt.Errorf("stopping the workers: %w", err)
	}
	keepsJVM := traitsOf(j.Scenario).keepsJVM
	for _, d := range seen.Devices {
		if len(outages[d.Name]) > 0 || slices.ContainsFunc(d.Workers.Exits, func(status int) bool { return status != 0 || !keepsJVM }) {
			ended = append(ended, d.Name)
		}
	}
	return ended, errors.Join(j.Devices.Reset(ctx), j.Controls.Shape(ctx, j.Devices.Fleet()))
}

// pollGone reports whether the topology and all of its workers are gone. It does not matter now if a service has died.
func pollGone(ctx context.Context, j *job) (seen Snapshot, gone bool, err error) {
	seen, err = j.Devices.Poll(ctx, j.topology.Name)
	if _, failed := errors.AsType[*Failure](err); err != nil && !failed {
		return seen, false, err
	}
	if slices.ContainsFunc(seen.Devices, func(d DeviceReport) bool { return d.Workers.Started > len(d.Workers.Exits) }) {
		return seen, false, nil
	}
	gone, err = j.Storm.Idle(ctx)
	return seen, gone, err
}
