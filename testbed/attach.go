package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

// An Address is the host[:port] at which the control container of a stack that someone else started can be reached.
type Address string

// hostPort returns the address with its port.
func (a Address) hostPort() (string, error) {
	host, port, err := net.SplitHostPort(string(a))
	if err != nil {
		host, port = string(a), strconv.Itoa(wire.GatewayPort)
	}
	number, _ := strconv.ParseUint(port, 10, 32)
	if host == "" || strings.ContainsAny(host, "/@ ") || err != nil && strings.Contains(host, ":") || number < 1 || number > 65535 {
		return "", fmt.Errorf("--attach %q is not a host[:port]; give the control container's address, such as 172.18.0.2, or a tunnel to it, such as localhost:%d", a, wire.GatewayPort)
	}
	return net.JoinHostPort(host, port), nil
}

// Check refuses a bad address, and what cannot be done from outside a stack. "vary" is a sweep, or "".
func (a Address) Check(s *scenario.Scenario, vary string) error {
	_, err := a.hostPort()
	errs := []error{err}
	refuse := func(format string, args ...any) {
		errs = append(errs, fmt.Errorf("--attach cannot "+format, args...))
	}
	if key, _, _ := strings.Cut(vary, "="); slices.Contains([]string{"delay", "cpu"}, key) {
		refuse("vary %s, as the stack's links and caps are fixed; render and start a stack for each value", key)
	}
	if s.Run.Stock {
		refuse("make a stock run, which --stock and the validation of one of Storm's schedulers need, as the stack's daemons are running already")
	}
	if len(fogify.Traces(s.Fleet)) > 0 {
		refuse("replay a link's trace, as the stack's links are fixed; give the link a steady delay")
	}
	if hidesShaping(s.Fleet) {
		refuse("tell whether the links are shaped, as it measures only delay, and no round trip is %v or more; give a link such a delay", tellingTrip)
	}
	for _, e := range s.Events {
		if len(e.Links)+len(e.CPU)+len(e.Stop)+len(e.Start) > 0 {
			refuse("play the event after %v (%s), as the stack's links, caps and containers are not fogstorm's to change; remove it", e.After, e.Text)
		}
	}
	for _, service := range s.Fleet.Services {
		if service.Port == 0 {
			refuse("tell whether the stack has %s, as it cannot read its image; give it the port at which it listens, as in port: 1883", serviceTitle(service))
		}
	}
	return errors.Join(errs...)
}

// tellingTrip is the least round trip that the link check can tell from that of an unshaped link.
const tellingTrip = time.Millisecond

// hidesShaping reports whether a fleet has bandwidths or losses, yet would pass the link check with none in force.
func hidesShaping(fleet model.Fleet) (limited bool) {
	for u, links := range fleet.Links {
		for v, link := range links {
			if u == v {
				continue
			}
			if c := newPairCheck(fleet, u, v); c.blocked || c.probes > 0 && c.declared >= tellingTrip {
				return false
			}
			limited = limited || link.Loss > 0 || fleet.Narrowest(u, v) > 0
		}
	}
	return limited
}

// Emulate is [Emulate] on the stack at the address, with no Docker. The experiments
// must pass Check, and have the same fleet. It leaves the stack running.
func (a Address) Emulate(ctx context.Context, progress Progress, experiments ...*Experiment) error {
	m := &emulator{progress: progress}
	return m.emulate(ctx, experiments, func() error {
		progress.Step("Attaching to the stack at " + string(a))
		if err := m.attach(ctx, a, experiments[0].scenario); err != nil {
			return fmt.Errorf("cannot attach to the stack at %s: %w", a, err)
		}
		return nil
	})
}

// attach stands in for open, and starts the bed.
func (m *emulator) attach(ctx context.Context, a Address, s *scenario.Scenario) error {
	compose, _, err := fogify.Render(s.Name, s.Fleet, fogify.Options{Image: docker.Latest})
	if err != nil {
		return err
	}
	m.attached = &attachedStack{address: a}
	m.bed = newBed(m.attached)
	if err := m.bed.deploy(ctx, compose, s.Run.Seed); err != nil {
		return err
	}
	return m.bed.guard(ctx, func(ctx context.Context) error {
		if err := errors.Join(m.bed.findServices(), m.bed.clear(ctx)); err != nil {
			return err
		}
		times, err := m.bed.checkDistance(ctx, s)
		if err != nil {
			return err
		}
		id := m.attached.host
		m.host = docker.Host{Name: string(a), Cores: times.Cores, Memory: int64(id.HostMemory), Kernel: id.Kernel, Docker: "unknown"}
		m.attached.plugin, err = m.bed.control.agent.Control().Plugin(ctx)
		return err
	})
}

// findServices fails unless every service listens.
func (b *bed) findServices() error {
	for _, s := range b.fleet.Services {
		conn, err := b.gateway.Dial(b.device(s.At).Addr, s.Port)
		if err != nil {
			return fmt.Errorf("%s is missing: nothing listens at its port %d, and fogstorm cannot start it from outside; start it, or run without --attach", serviceTitle(s), s.Port)
		}
		conn.Close()
	}
	return nil
}

// checkDistance reads the host's times. It fails if calls take so long that the last
// sensor, as they are started in turn, would still be catching up when measuring begins.
func (b *bed) checkDistance(ctx context.Context, s *scenario.Scenario) (times wire.HostTimes, err error) {
	trip := time.Hour
	for range 3 {
		asked := time.Now()
		if times, err = b.hosts[0].times(ctx); err != nil {
			return times, err
		}
		trip = min(trip, time.Since(asked))
	}
	if sensors := len(workloads.Sensors(s.Fleet, s.Job, 0)); time.Duration(sensors)*trip > settleTime(s)/2 {
		return times, fmt.Errorf("a call to it takes %v, too long to start the job's %d sensors on time; run fogstorm on a machine nearer to it", trip.Round(time.Millisecond), sensors)
	}
	return times, nil
}

// clear ends the topologies of an earlier driver, and has the devices forget them.
func (b *bed) clear(ctx context.Context) error {
	var quiet time.Time // from when no Supervisor can still be about to start a worker
	err := await(ctx, startTime, func() (bool, error) {
		found, err := b.killTopologies(ctx)
		if found {
			quiet = time.Now().Add(3 * time.Second)
		}
		if err != nil || time.Now().Before(quiet) {
			return false, err
		}
		for _, d := range b.devices {
			report, err := d.agent.Device().Report(ctx, "")
			if err != nil || report.Workers.Started > len(report.Workers.Exits) {
				return false, err
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("stopping the workers of an earlier run: %w; start the stack again", err)
	}
	return b.eachDevice(func(_ int, d *node) error { return d.agent.Device().ResetAll(ctx) })
}

func (b *bed) killTopologies(ctx context.Context) (found bool, err error) {
	names, err := b.nimbus.Names(ctx)
	for _, name := range names {
		_ = b.nimbus.Kill(ctx, name) // it may have just gone; else the caller finds it again
	}
	return len(names) > 0, err
}

// checkAttached checks the links of an attached stack, and reports whether trials on it are worth their time.
func (m *emulator) checkAttached(ctx context.Context, r *record.Run) (bool, error) {
	err := m.checkLinks(ctx, r)
	if errors.Is(err, errBlocked) {
		r.Attached.Leak, err = err.Error(), nil
	}
	unshaped := analysis.Unshaped(r)
	if unshaped {
		m.progress.Note(analysis.UnshapedNotice)
	}
	return err == nil && !unshaped, err
}

// recheckAttached records whether an attached stack's links are still as they were before the trials.
func (m *emulator) recheckAttached(ctx context.Context, r *record.Run) error {
	if m.attached == nil {
		return nil
	}
	m.progress.Step("Checking the links again")
	return timed(&r.Seconds.Links, func() (err error) {
		if r.Attached.LinksAfter, err = m.bed.checkLinks(ctx); errors.Is(err, errBlocked) {
			r.Attached.Changed, err = err.Error(), nil
		}
		return err
	})
}

// record returns what a run keeps of the stack, or nil if there is none.
func (s *attachedStack) record(fleet model.Fleet) *record.Attached {
	if s == nil {
		return nil
	}
	return &record.Attached{Address: string(s.address), Caps: s.caps, Services: len(fleet.Services) > 0}
}
