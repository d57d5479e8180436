package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/export"
	"fogstorm/testbed/scenario"
)

// Progress is told how a run is going.
type Progress interface {
	// Step says what is being done now.
	Step(text string)
	// Note says something that should stay in sight.
	Note(text string)
	// Trials says how many of the trials are done.
	Trials(done, all int)
}

// attempts is how often a trial is run while it is void. On a virtual machine, a stall of the hypervisor's may void two in a row.
const attempts = 4

// An emulator runs experiments, one after another, on one fleet.
type emulator struct {
	progress   Progress
	engine     *docker.Engine
	swarm      *docker.Swarm // nil on a single host
	cast       cast
	preheatFor time.Duration // the longest that JVMs are fed; zero is longestWarm
	image      docker.Image
	host       docker.Host
	bed        *bed           // nil until the first experiment starts it
	attached   *attachedStack // nil unless someone else runs the fleet; then there is no engine
	running    *trial         // nil unless one is under way, or has ended the run
	done, all  int            // trials
}

// An Emulation is [Emulate], or the like in another place.
type Emulation func(context.Context, Progress, ...*Experiment) error

// Emulate runs experiments that have the same devices, on one cluster. Each
// one's Record holds what was measured, even if Emulate fails. However it ends,
// it leaves no container, network or process behind.
func Emulate(ctx context.Context, progress Progress, experiments ...*Experiment) error {
	m := &emulator{progress: progress, cast: castOf(experiments...)}
	return m.emulate(ctx, experiments, func() error { return m.open(ctx) })
}

func (m *emulator) emulate(ctx context.Context, experiments []*Experiment, open func() error) (err error) {
	secrets := experiments[0].scenario.Secrets // which they share
	m.progress = hidingProgress{m.progress, secrets}
	for _, e := range experiments {
		for _, warning := range e.overloads() {
			m.progress.Note("warning: " + warning)
		}
	}
	start := time.Now()
	defer func() {
		err = m.blameDisk(err, experiments[0].Record.Dir) // before cleaning up frees space
		err = secrets.HideError(errors.Join(err, m.close()))
	}()
	if err := timed(&experiments[0].Record.Seconds.Image, open); err != nil {
		if ctx.Err() != nil {
			return ErrInterrupted
		}
		return err
	}
	for _, e := range experiments {
		m.all += len(e.placements) * e.scenario.Run.Repeats
	}
	for _, e := range experiments {
		if err := m.run(ctx, e, start); err != nil {
			return err
		}
		start = time.Now()
	}
	return nil
}

func (m *emulator) open(ctx context.Context) (err error) {
	if m.engine, err = docker.Connect(ctx, m.progress.Step); err != nil {
		return err
	}
	if m.host, err = m.engine.Host(ctx); err != nil {
		return err
	}
	if !m.host.CanCap {
		return docker.ErrCannotCap
	}
	m.image, err = prepareImage(ctx, m.engine, m.progress)
	return err
}

func (m *emulator) close() error {
	if m.attached != nil {
		return m.bed.close()
	}
	if m.engine == nil {
		return nil
	}
	m.progress.Step("Cleaning up")
	var err error
	if m.bed != nil {
		err = m.bed.close()
	}
	if m.swarm != nil {
		err = errors.Join(err, m.swarm.Close())
	}
	return errors.Join(err, m.engine.Close())
}

// run measures one experiment, and completes its folder whatever happens.
func (m *emulator) run(ctx context.Context, e *Experiment, start time.Time) error {
	r, s := e.Record, e.scenario
	r.Machine = record.Machine{
		Host: m.host.Name, Cores: m.host.Cores, MemoryMiB: model.Bytes(m.host.Memory).MiB(),
		Kernel: m.host.Kernel, Docker: m.host.Docker, Storm: storm.Version, Image: cmp.Or(m.image.Tag, "unknown"), Overhead: r.Machine.Overhead,
	}
	r.Attached = m.attached.record(s.Fleet)
	e.warnOfMove(m.progress)
	for i, d := range r.Devices {
		r.Devices[i].Unused = m.cast.absent[d.Name]
	}
	for _, warning := range forecast(s, e.placements, m.host) {
		m.progress.Note("warning: " + warning)
		r.Warn(record.HostForecast, warning)
	}
	if err := m.checkSpool(e); err != nil {
		return err
	}
	compose, err := m.cast.render(s, cmp.Or(m.image.Tag, docker.Latest))
	if err != nil {
		return err
	}
	plugin, err := m.plugin()
	if err != nil {
		return err
	}
	if err := errors.Join(e.saveInputs(m.cast, cmp.Or(m.image.Tag, docker.Latest)), export.Keep(r, s, plugin)); err != nil {
		return err
	}

	err = timed(&r.Seconds.Cluster, func() error { return m.deploy(ctx, compose, s.Run.Seed) })
	if err == nil {
		err = m.bed.guard(ctx, func(ctx context.Context) error { return m.measure(ctx, e, start) })
		err = errors.Join(err, voidOnDropOut(r, m.running, err))
	}
	if r.Finished = err == nil; err != nil {
		r.Failure = docker.WithoutLog(err) // the folder has the logs in full
	}
	r.Seconds.Total = time.Since(start).Seconds()
	return errors.Join(err, e.saveLogs(m.bed), e.saveServiceLogs(m.bed), reports.Save(r))
}

// plugin returns the jar that enforces plans on the fleet.
func (m *emulator) plugin() ([]byte, error) {
	if m.attached != nil {
		return m.attached.plugin, nil
	}
	return storm.Plugin(m.image.Home)
}

// deploy starts the fleet or, if it is up, gives it the file's links.
func (m *emulator) deploy(ctx context.Context, compose []byte, seed uint64) error {
	if m.bed == nil {
		m.progress.Step("Starting the devices and Storm")
		m.bed = newBed(&ownStack{engine: m.engine, swarm: m.swarm, cast: m.cast})
		return m.bed.deploy(ctx, compose, seed)
	}
	stack, err := fogify.ReadStack(ctx, compose)
	if err != nil {
		return err
	}
	return m.bed.guard(ctx, func(ctx context.Context) error { return m.bed.shape(ctx, stack.Fleet) })
}

// preheat sees to it that each of the devices has a warm JVM for the job and, if gauge is set, that the host has
// lately been gauged. A stock run has neither.
func (m *emulator) preheat(ctx context.Context, s *scenario.Scenario, devices []string, gauge bool, seconds *record.Seconds) error {
	if err := m.bed.loadJob(ctx, s); err != nil || s.Run.Stock {
		return err
	}
	gauge = gauge && m.bed.keeper.adjustable() && time.Since(m.bed.gauged) > gaugeLife
	if !gauge && !slices.ContainsFunc(devices, func(d string) bool { return !m.bed.preheated[d] }) {
		return nil
	}
	m.progress.Step("Warming up the JVMs")
	return timed(&seconds.Preheat, func() error { return m.bed.preheat(ctx, devices, gauge, m.preheatFor) })
}

// attempt runs a trial on warm JVMs, with the scenario's services started afresh.
func (m *emulator) attempt(ctx context.Context, t *trial) (record.Trial, error) {
	if err := m.preheat(ctx, t.scenario, devicesInUse(t.scenario, t.placement), false, t.seconds); err != nil {
		return record.Trial{}, err
	}
	if m.attached != nil { // its services run on
		return t.run(ctx)
	}
	if err := timed(&t.seconds.Starting, func() error { return m.bed.startServices(ctx) }); err != nil {
		return record.Trial{}, err
	}
	measured, err := t.run(ctx)
	if measured.Status == record.Failed && m.engineIsFull() {
		measured, err = record.Trial{}, errNoRoom
	}
	return measured, errors.Join(err, m.bed.stopServices(ctx))
}

func (m *emulator) checkLinks(ctx context.Context, r *record.Run) error {
	m.progress.Step("Checking the links")
	return timed(&r.Seconds.Links, func() (err error) {
		r.Links, err = m.bed.checkLinks(ctx)
		return err
	})
}

// measure checks the links and runs the trials that the record does not hold
// yet. Repeats are interleaved, so that a change in the host's mood falls on all
// placements alike.
func (m *emulator) measure(ctx context.Context, e *Experiment, start time.Time) error {
	r, first := e.Record, e.placements
	if m.attached != nil { // before any time goes on a stack that may be of no use
		if shaped, err := m.checkAttached(ctx, r); !shaped {
			return err
		}
	}
	var err error
	if r.Swarm, err = m.bed.describeSwarm(ctx, e.scenario); err != nil {
		return err
	}
	if warning := analysis.SwarmWarning(r.Swarm); warning != "" {
		m.progress.Note("warning: " + warning)
	}
	if hasJar(e.scenario) { // its JVMs serve one trial each
		first = first[:1]
	}
	if err := m.preheat(ctx, e.scenario, devicesInUse(e.scenario, first...), len(r.Trials) == 0, &r.Seconds); err != nil {
		return err
	}
	if len(r.Trials) == 0 { // a resumed run keeps its predictions
		r.Machine.Overhead = m.bed.overhead
		e.predictOnHost()
	}
	if m.attached == nil {
		if err := m.checkLinks(ctx, r); err != nil {
			return err
		}
	}
	for repeat := 1; repeat <= r.Repeats; repeat++ {
		for _, p := range e.placements {
			title := strings.TrimSpace(fmt.Sprintf("%s %s, repeat %d of %d", r.Setting, p.Name, repeat, r.Repeats))
			if r.Holds(p.Name, repeat) {
				m.done++
				continue
			}
			m.progress.Trials(m.done, m.all)
			for try := 0; try < attempts && !r.Holds(p.Name, repeat); try++ {
				if err := m.runTrial(ctx, e, p, repeat, title, start); err != nil {
					return err
				}
			}
			m.done++
		}
		if repeat < r.Repeats && analysis.Refuted(r) {
			r.Warn(record.EndedEarly, fmt.Sprintf("the run ended after repeat %d of %d, as it had failed by then", repeat, r.Repeats))
			break
		}
	}
	m.progress.Trials(m.done, m.all)
	return m.recheckAttached(ctx, r)
}

// runTrial adds one to the experiment's record.
func (m *emulator) runTrial(ctx context.Context, e *Experiment, p placement, repeat int, title string, start time.Time) error {
	r := e.Record
	samples, err := r.Folder().NewSamples()
	if err != nil {
		return err
	}
	defer samples.Discard()
	m.running = &trial{
		bed: m.bed, scenario: e.scenario, placement: p, repeat: repeat, timing: r.Timing, samples: samples, seconds: &r.Seconds,
		step: func(step string) { m.progress.Step(title + ": " + step) },
	}
	measured, err := m.attempt(ctx, m.running)
	if measured.Status == "" { // otherwise it was judged, even if it could not be stopped
		return err
	}
	m.running = nil
	measured.Prediction = p.predictionOf(e.scenario, measured, r.Machine)
	m.progress.Note(title + ": " + analysis.Outline(measured))
	r.Seconds.Total = time.Since(start).Seconds()
	return errors.Join(err, reports.AddTrial(r, measured))
}
