package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/reports/record"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/nimbus"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/stock"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// A trial is one submission of one placement.
type trial struct {
	bed       *bed
	scenario  *scenario.Scenario
	placement placement
	repeat    int
	timing    record.Timing
	samples   record.Samples // to which the measured ones are added
	seconds   *record.Seconds
	step      func(string)
	warmFor   time.Duration // the longest warm-up; zero is longestWarm
	profiling bool          // tasks note what they use

	name      string                   // of the topology
	seed      uint64                   // the same for every placement in a repeat
	hostnames map[string]string        // by which Storm knows the devices, started or not
	ahead     map[string]time.Duration // each device's clock, of the first host's
	sensors   []workloads.Sensor
	instances map[int]ledger.Instance
	ready     map[int]bool    // tasks
	ledger    *ledger.Ledger  // of the round being fed
	usage     []wire.Usage    // each device's, as last reported
	compiling []time.Duration // that each device's worker has reported
	oomKills  []int64         // each device's, before the trial
	lookout   *lookout        // while an adaptive placement is measured
	record    record.Trial

	schedulerJar string    // a user's, in Nimbus's container
	reported     time.Time // by which all that arose in tasks during the round has been reported
}

// A failure ends a trial, but leaves the cluster fit for the next.
type failure string

func (f failure) Error() string { return string(f) }

// failOn returns a failure, and records the end of the device's log with it.
func (t *trial) failOn(ctx context.Context, device *node, format string, args ...any) failure {
	log, _ := device.Log(ctx) // then it shows as empty
	t.record.Log = docker.Tail(log, docker.TailLines)
	return failure(fmt.Sprintf(format, args...))
}

// run returns an error only if the run cannot go on.
func (t *trial) run(ctx context.Context) (record.Trial, error) {
	return t.runWith(ctx, t.measure)
}

// runWith submits the topology, warms it up, calls measure and stops it.
func (t *trial) runWith(ctx context.Context, measure func(context.Context) error) (record.Trial, error) {
	t.bed.trials++
	t.name = fmt.Sprintf("trial%d", t.bed.trials)
	t.seed = t.scenario.Run.SeedOf(t.repeat)
	t.hostnames = map[string]string{}
	for i, hostname := range fogify.Hostnames(t.scenario.Fleet) {
		t.hostnames[t.scenario.Fleet.Devices[i].Name] = hostname
	}
	for i, d := range t.bed.devices { // a scenario of only these might have named them otherwise
		t.hostnames[t.bed.fleet.Devices[i].Name] = d.Name
	}
	t.sensors = workloads.Sensors(t.scenario.Fleet, t.scenario.Job, t.seed)
	t.ready, t.usage = map[int]bool{}, make([]wire.Usage, len(t.bed.devices))
	t.compiling = make([]time.Duration, len(t.bed.devices))
	t.record = record.Trial{Placement: t.placement.Name, Repeat: t.repeat}
	defer t.dropLedger()
	if t.placement.Drawn {
		t.record.Draw = drawOrder(t.scenario.Fleet, t.scenario.Run.Seed, t.placement.DrawOf(t.repeat))
	}

	t.step("starting workers")
	err := timed(&t.seconds.Starting, func() error { return t.start(ctx) })
	if err == nil {
		t.step("warming up")
		err = timed(&t.seconds.Warming, func() error { return t.warmUp(ctx) })
	}
	if err == nil {
		err = measure(ctx)
	}
	if f, ok := errors.AsType[failure](err); ok {
		t.record.Status, t.record.Reason = record.Failed, string(f)
	} else if err != nil {
		return t.record, err
	}
	t.step("stopping")
	return t.record, timed(&t.seconds.Stopping, func() error { return t.stop(ctx) })
}

// start submits the topology, and returns when every task is ready for tuples.
func (t *trial) start(ctx context.Context) error {
	if err := t.poll(ctx); err != nil {
		return err
	}
	for _, u := range t.usage {
		t.oomKills = append(t.oomKills, u.OOMKills)
	}
	if !t.placement.Drawn {
		t.record.Plan = t.placement.plan.Plan
	}
	if err := t.publishPlan(ctx, t.record.Plan); err != nil {
		return err
	}
	topology, err := t.topology()
	if err != nil {
		return err
	}
	if err := t.installScheduler(ctx); err != nil {
		return err
	}
	if err := t.bed.nimbus.Submit(ctx, t.name, t.conf(), topology); err != nil {
		return t.bed.control.withLog(ctx, err)
	}
	if err := t.readAssignment(ctx); err != nil {
		return err
	}
	return t.awaitTasks(ctx)
}

// readAssignment waits for Nimbus to place the topology, and records what it did.
func (t *trial) readAssignment(ctx context.Context) error {
	var tasks map[int]nimbus.Task
	err := await(ctx, time.Minute, func() (_ bool, err error) {
		var status string
		tasks, status, err = t.bed.nimbus.Assignment(ctx, t.name)
		if why, refused := strings.CutPrefix(status, "Refused: "); refused {
			why, trace, _ := strings.Cut(why, "\n")
			t.record.Log = briefTrace(trace)
			t.record.OwnFault = true
			return false, failure("the scheduler could not place the job: " + why)
		}
		return len(tasks) > 0, err
	})
	if errors.Is(err, errTimeUp) {
		return t.bed.control.withLog(ctx, errors.New("a minute passed without Nimbus scheduling the job"))
	} else if err != nil {
		return err
	}

	t.instances, t.record.Instances = map[int]ledger.Instance{}, map[string]map[string]int{}
	t.record.Ackers = map[string]int{}
	for id, task := range tasks {
		device := t.bed.fleet.Devices[slices.IndexFunc(t.bed.devices, func(d *node) bool { return d.Name == task.Host })].Name
		if task.Component == stock.Acker {
			t.record.Ackers[device]++
		}
		if t.scenario.Job.Index(task.Component) < 0 {
			continue // one of Storm's own
		}
		t.instances[id] = ledger.Instance{Operator: task.Component, Device: device}
		if t.record.Instances[task.Component] == nil {
			t.record.Instances[task.Component] = map[string]int{}
		}
		t.record.Instances[task.Component][device]++
	}
	if t.placement.Drawn {
		if err := assignmentOf(t.record).Runnable(t.scenario.Fleet, t.scenario.Job); err != nil {
			return failure("this draw cannot run: " + err.Error())
		}
		// Checks follow the paper's rule for the placement that Storm made.
		scored, err := t.scenario.Problem().Score(record.SharesOf(t.record.Instances))
		if err != nil {
			return err
		}
		t.record.Plan = scored.Plan
		if err := t.publishPlan(ctx, t.record.Plan); err != nil {
			return err
		}
	}
	for operator, shares := range t.record.Plan.Shares {
		planned := slices.AppendSeq(slices.Clone(t.record.Plan.Standby[operator]), maps.Keys(shares))
		slices.Sort(planned)
		if got := t.record.Instances[operator]; !slices.Equal(planned, slices.Sorted(maps.Keys(got))) {
			return failure(fmt.Sprintf("Nimbus put %s on %v, which is not the plan", operator, slices.Sorted(maps.Keys(got))))
		}
	}
	t.record.Violations = Violations(t.scenario, t.record.Plan)
	return nil
}

func (t *trial) awaitTasks(ctx context.Context) error {
	err := await(ctx, startTime, func() (bool, error) {
		err := t.poll(ctx)
		return len(t.ready) == len(t.instances), err
	})
	if errors.Is(err, errTimeUp) {
		for _, id := range slices.Sorted(maps.Keys(t.instances)) {
			if late := t.instances[id]; !t.ready[id] {
				return t.failOn(ctx, t.bed.devices[t.bed.fleet.Index(late.Device)],
					"%s was not ready on %s after %v, as when a link lets nothing through, or its own code waits for something", late.Operator, late.Device, startTime)
			}
		}
	}
	return err
}

// gather takes what each device has seen, one at a time on each host so as not to disturb it.
func (t *trial) gather(ctx context.Context) ([]wire.Report, error) {
	all := make([]wire.Report, len(t.bed.devices))
	return all, t.bed.eachHost(func(_ int, h *host) (err error) {
		for _, i := range t.bed.on(h) {
			if all[i], err = t.bed.devices[i].agent.Device().Report(ctx, t.name); err != nil {
				break
			}
		}
		return err
	})
}

// poll enters what the devices have seen. It fails if a worker or a service has died.
func (t *trial) poll(ctx context.Context) error {
	if err := t.checkServices(ctx); err != nil {
		return err
	}
	seen, err := t.gather(ctx)
	if err == nil {
		err = t.readClocks(ctx)
	}
	if err != nil {
		return err
	}
	for i, report := range seen {
		d, device := t.bed.devices[i], t.bed.fleet.Devices[i]
		if report.Usage.Processes >= docker.UserProcesses {
			return t.failOn(ctx, d, "the job reached the limit of %d processes and threads on %s", docker.UserProcesses, device.Name)
		}
		if i := slices.IndexFunc(report.Notes, func(n wire.Note) bool { return n.Kind == wire.Fault }); i >= 0 {
			return t.thrown(device.Name, report.Notes[i])
		}
		if exits := t.unplanned(device.Name, report.Workers.Exits); len(exits) > 0 {
			why := fmt.Sprintf("exit status %d", exits[0])
			switch {
			case report.Usage.OOMKills > t.oomKills[i]:
				why = fmt.Sprintf("out of memory under the device's cap of %.0f MiB", device.Memory.MiB())
				t.record.OwnFault = true
			case exits[0] == 3: // from -XX:+ExitOnOutOfMemoryError
				why = "out of memory in its Java heap"
				t.record.OwnFault = true
			case exits[0] > 128:
				why = fmt.Sprintf("killed by signal %d", exits[0]-128)
			}
			return t.failOn(ctx, d, "the worker on %s died (%s)", device.Name, why)
		}
		if t.usage[i] = report.Usage; t.lookout != nil {
			t.lookout.see(t, device.Name, report)
		}
		for _, span := range report.Spans {
			if span.Flags&wire.Ready != 0 {
				t.ready[span.ID.Task()] = true
				t.instances[span.ID.Task()] = ledger.Instance{Operator: t.instances[span.ID.Task()].Operator, Device: device.Name} // Nimbus may have moved it
			} else if span.Flags&wire.Compiling != 0 {
				t.compiling[i] += span.Ended - span.Started
			}
		}
		if t.ledger != nil {
			t.ledger.SetClocks(t.ahead)
			t.ledger.Add(device.Name, report.Spans)
			t.ledger.AddNotes(report.Notes)
		}
	}
	return nil
}

// unplanned returns the exit statuses of a device's workers, but for those that its outages explain.
func (t *trial) unplanned(device string, exits []int) []int {
	const ownExit, forcedExit = 1, 20 // Storm's statuses
	if reassigns(t.scenario) {        // Nimbus has workers stopped, and one whose executors change may first end itself
		exits = slices.DeleteFunc(slices.Clone(exits), func(status int) bool { return status == 0 || status == ownExit || status == forcedExit })
	}
	const killed = 128 + 9
	for range outages(t.scenario)[device] {
		if len(exits) > 0 && exits[0] == killed {
			exits = exits[1:]
		}
	}
	return exits
}

// stop kills the topology, and returns when its workers are gone: the next
// trial's could otherwise connect to them.
func (t *trial) stop(ctx context.Context) error {
	if err := errors.Join(t.undoEvents(ctx), t.bed.nimbus.Kill(ctx, t.name), t.bed.freeDevices(ctx)); err != nil {
		return err
	}
	// After a failure or an outage, a Supervisor may be just about to start a worker.
	quiet, since := time.Duration(0), time.Now()
	if t.record.Status == record.Failed || len(outages(t.scenario)) > 0 {
		quiet = 3 * time.Second
	}
	err := await(ctx, startTime, func() (bool, error) {
		gone, err := t.gone(ctx)
		if !gone {
			since = time.Now()
		}
		return gone && time.Since(since) >= quiet, err
	})
	if err != nil {
		return fmt.Errorf("stopping the workers: %w", err)
	}
	return errors.Join(t.bed.eachDevice(func(_ int, d *node) error { return d.agent.Device().Reset(ctx) }),
		t.bed.shape(ctx, t.bed.fleet)) // which empties the links
}

func (t *trial) gone(ctx context.Context) (bool, error) {
	seen, err := t.gather(ctx)
	if err != nil {
		return false, err
	}
	for i, report := range seen {
		if report.Workers.Started > len(report.Workers.Exits) {
			return false, nil
		}
		if slices.ContainsFunc(report.Workers.Exits, func(status int) bool { return status != 0 || hasJar(t.scenario) }) {
			delete(t.bed.preheated, t.bed.fleet.Devices[i].Name) // its JVM went with it
		}
	}
	cluster, err := t.bed.nimbus.Cluster(ctx)
	return cluster.Topologies == 0, err
}
