package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"fogstorm/docker"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
)

// A Swarm asks for a fleet to be spread over the Docker Swarm that the engine manages.
type Swarm struct {
	// Engines are the addresses of the other nodes to use, as DOCKER_HOST would give them.
	// With none, all nodes that are ready are used, each reached by SSH.
	Engines []string
}

// Emulate is [Emulate] on the Swarm.
func (s Swarm) Emulate(ctx context.Context, progress Progress, experiments ...*Experiment) error {
	m := &emulator{progress: progress, cast: castOf(experiments...)}
	return m.emulate(ctx, experiments, func() error {
		if err := m.open(ctx); err != nil {
			return err
		}
		return m.join(ctx, s)
	})
}

// join gives an open emulator the other nodes, each with the image. Its host then stands for them all.
func (m *emulator) join(ctx context.Context, s Swarm) (err error) {
	if m.swarm, err = m.engine.Swarm(ctx, s.Engines); err != nil {
		return err
	}
	for _, n := range m.swarm.Nodes[1:] {
		m.host = docker.Host{Name: m.host.Name, Kernel: m.host.Kernel, Docker: m.host.Docker, Cores: m.host.Cores + n.Cores, Memory: m.host.Memory + n.Memory}
	}
	return m.swarm.Share(ctx, m.image)
}

// goneAfter is the silence after which a host has dropped out.
const goneAfter = 5 * time.Second

// A dropOut is the end of a bed one of whose hosts is gone.
type dropOut struct{ host, how string }

func (d dropOut) Error() string { return fmt.Sprintf("the host %s dropped out (%s)", d.host, d.how) }

func (h *host) dropOut(how string) error {
	h.gone.Store(true)
	return dropOut{h.Name, how}
}

// watchHosts ends the bed's life when a host falls silent. A call to it would only hang.
func (b *bed) watchHosts() {
	for sleep(b.life, goneAfter/10) == nil {
		clocks, _ := b.hosts[0].clocks(b.life) // if the first host fails, so does every other call
		for i, c := range clocks {
			if c.Silent > goneAfter {
				b.end(b.hosts[i+1].dropOut(fmt.Sprintf("it has not answered for %v", goneAfter)))
			}
		}
	}
}

// clocks returns those of the other hosts, in their order.
func (h *host) clocks(ctx context.Context) ([]wire.Clock, error) {
	return h.shaper.agent.Shaper().Clocks(ctx)
}

// voidOnDropOut records the trial that a host's dropping out has cut short.
func voidOnDropOut(r *record.Run, t *trial, cause error) error {
	gone, dropped := errors.AsType[dropOut](cause)
	if !dropped || t == nil {
		return nil
	}
	return reports.AddTrial(r, record.Trial{Placement: t.placement.Name, Repeat: t.repeat, Status: record.Void, Reason: gone.Error()})
}

// readClocks takes a new reading of the hosts' clocks, and passes it to the ledger and the sensors.
func (t *trial) readClocks(ctx context.Context) error {
	b := t.bed
	if len(b.hosts) == 1 {
		return nil
	}
	clocks, err := b.hosts[0].clocks(ctx)
	if err != nil {
		return err
	}
	for i, c := range clocks {
		b.hosts[i+1].clock = c
	}
	t.ahead = map[string]time.Duration{}
	for i, d := range b.devices {
		t.ahead[b.fleet.Devices[i].Name] = d.host.clock.Ahead
	}
	spouts := t.farSpouts()
	return b.eachDevice(func(_ int, d *node) error {
		if spouts[d] == nil {
			return nil
		}
		return d.agent.Device().SetClocks(ctx, spouts[d])
	})
}

// farSpouts returns, for each device whose sensors are read from other hosts, how far the readers' clocks are ahead.
func (t *trial) farSpouts() map[*node]map[netip.Addr]time.Duration {
	all := map[*node]map[netip.Addr]time.Duration{}
	for _, sensor := range t.sensors {
		source, home := t.scenario.Job.Operators[sensor.Source], t.bed.device(sensor.Device)
		if !t.placement.Drawn && source.PinnedBy(t.record.Plan.Shares[source.Name]) {
			continue
		}
		for device := range t.record.Instances[source.Name] {
			if spout := t.bed.device(device); spout.host != home.host {
				if all[home] == nil {
					all[home] = map[netip.Addr]time.Duration{}
				}
				all[home][spout.Addr] = spout.host.clock.Ahead - home.host.clock.Ahead
			}
		}
	}
	return all
}

// describeSwarm returns the hosts with their devices and the real delays between them, or nil if there is one host.
func (b *bed) describeSwarm(ctx context.Context, s *scenario.Scenario) (*record.Swarm, error) {
	if len(b.hosts) == 1 {
		return nil, nil
	}
	swarm := &record.Swarm{}
	actual := map[*host]map[*host]time.Duration{} // one way
	for i, h := range b.hosts {
		clocks, err := h.clocks(ctx)
		if err != nil {
			return nil, err
		}
		described := record.Host{
			Name: h.Name, Cores: h.Cores, MemoryMiB: model.Bytes(h.Memory).MiB(), Kernel: h.Kernel, Docker: h.Docker,
			Devices: pick(b.fleet.Names(), b.on(h)), RoundTrips: map[string]float64{},
		}
		actual[h] = map[*host]time.Duration{}
		for k, other := range slices.Delete(slices.Clone(b.hosts), i, i+1) {
			described.RoundTrips[other.Name], actual[h][other] = model.Millis(clocks[k].RoundTrip), clocks[k].RoundTrip/2
		}
		swarm.Hosts = append(swarm.Hosts, described)
	}
	passive := b.passive()
	swarm.TooFast = tooFast(b.present(conditions(s)), func(u, v int) time.Duration {
		if passive[u] && passive[v] {
			return 0
		}
		return actual[b.devices[u].host][b.devices[v].host]
	})
	return swarm, nil
}

// tooFast returns the links whose least delay, under any of the conditions, is below the real one.
func tooFast(states []model.Conditions, actual func(u, v int) time.Duration) (links []record.FastLink) {
	devices := states[0].Fleet.Devices
	for u := range devices {
		for v := range devices {
			least := actual(u, v)
			for _, c := range states {
				l := c.Fleet.Links[u][v]
				if l.Trace != nil {
					l.Delay, _ = l.Trace.Range()
				}
				if !l.Blocked {
					least = min(least, max(0, l.Delay-l.Jitter))
				}
			}
			if least < actual(u, v) {
				links = append(links, record.FastLink{From: devices[u].Name, To: devices[v].Name, Declared: model.Millis(least), Real: model.Millis(actual(u, v))})
			}
		}
	}
	return links
}
