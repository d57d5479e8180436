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
	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

const (
	listenTime = 2 * time.Minute // that the services have to accept connections
	logKept    = 1 << 20         // bytes, from the end of a service's log in each trial
)

// A service is a running broker or database.
type service struct {
	node           // which has no agent
	title string   // for messages
	ports []uint16 // at which it has yet to accept a connection
	ended chan struct{}
	why   string // it ended
}

// startServices starts the fleet's services afresh, and returns when each
// accepts connections. After an error, none runs.
func (b *bed) startServices(ctx context.Context) error {
	if err := b.stopServices(ctx); err != nil || len(b.fleet.Services) == 0 {
		return err
	}
	ports, err := b.servicePorts(ctx)
	if err == nil {
		err = b.nameServices(ctx)
	}
	for i := 0; err == nil && i < len(ports); i++ {
		err = b.startService(ctx, b.fleet.Services[i], ports[i])
	}
	if err == nil {
		err = b.awaitServices(ctx, listenTime)
	}
	if err != nil {
		return errors.Join(err, b.stopServices(ctx))
	}
	return nil
}

func serviceTitle(s model.Service) string { return fmt.Sprintf("the service %s on %s", s.Name, s.At) }

// servicePorts gets the images, and returns the ports at which to await each
// service. No other program may have one, as that would answer in its place.
func (b *bed) servicePorts(ctx context.Context) (all [][]uint16, err error) {
	for _, s := range b.fleet.Services {
		ports, err := b.own().provide(ctx, b.device(s.At).host, s.Image)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", serviceTitle(s), err)
		}
		if s.Port != 0 {
			ports = []uint16{s.Port}
		} else if len(ports) == 0 {
			return nil, fmt.Errorf("%s has an image that exposes no TCP port; give it the port at which it listens, as in port: 1883", serviceTitle(s))
		}
		for _, port := range ports {
			if wire.PortTaken(port) {
				return nil, fmt.Errorf("%s has the port %d, which fogstorm uses on every device; have it listen at another, and give that as its port", serviceTitle(s), port)
			}
			for i, others := range all {
				if other := b.fleet.Services[i]; other.At == s.At && slices.Contains(others, port) {
					return nil, fmt.Errorf("%s has the port %d, and so has %s; move one to another device or port", serviceTitle(s), port, other.Name)
				}
			}
		}
		all = append(all, ports)
	}
	return all, nil
}

// nameServices has each service's name stand for its device's address.
func (b *bed) nameServices(ctx context.Context) error {
	var aliases []wire.Alias
	for _, s := range b.fleet.Services {
		aliases = append(aliases, wire.Alias{Name: s.Name, Host: b.hostname(s.At), Addr: b.device(s.At).Addr})
	}
	return errors.Join(b.control.agent.Control().SetAliases(ctx, aliases),
		b.eachDevice(func(_ int, d *node) error { return d.agent.Device().SetAliases(ctx, aliases) }))
}

func (b *bed) startService(ctx context.Context, s model.Service, ports []uint16) error {
	sidecar := docker.Sidecar{Name: s.Name, Image: s.Image, Command: s.Command, Files: s.Files}
	for _, key := range slices.Sorted(maps.Keys(s.Env)) {
		sidecar.Env = append(sidecar.Env, key+"="+s.Env[key])
	}
	c, err := b.device(s.At).container.StartSidecar(ctx, sidecar)
	if err != nil {
		return fmt.Errorf("starting %s: %w", serviceTitle(s), err)
	}
	started := &service{node: *b.own().node(c, b.device(s.At).host), title: serviceTitle(s), ports: ports, ended: make(chan struct{})}
	b.services = append(b.services, started)
	go func() {
		if why, err := c.End(b.life); err == nil { // else the bed's life ends, with the cause
			started.why = why.String()
			close(started.ended)
		}
	}()
	return nil
}

// awaitServices asks from the control container, as no link lies in its way.
func (b *bed) awaitServices(ctx context.Context, limit time.Duration) error {
	var deaf *service
	err := await(ctx, limit, func() (bool, error) {
		if s := b.deadService(); s != nil {
			return false, s.withLog(ctx, fmt.Errorf("%s died (%s)", s.title, s.why))
		}
		deaf = nil
		for _, s := range slices.Backward(b.services) {
			s.ports = slices.DeleteFunc(s.ports, func(port uint16) bool {
				conn, err := b.gateway.Dial(s.Addr, port)
				return err == nil && conn.Close() == nil
			})
			if len(s.ports) > 0 {
				deaf = s
			}
		}
		return deaf == nil, nil
	})
	if errors.Is(err, errTimeUp) {
		return deaf.withLog(ctx, fmt.Errorf("%s accepted no connection at port %d in %v; have it listen on every address, not only on localhost, or give it the right port",
			deaf.title, deaf.ports[0], limit))
	}
	return err
}

func (b *bed) deadService() *service {
	for _, s := range b.services {
		select {
		case <-s.ended:
			return s
		default:
		}
	}
	return nil
}

// checkServices fails the trial if a service has died. Until then it costs the host nothing.
func (t *trial) checkServices(ctx context.Context) error {
	if s := t.bed.deadService(); s != nil {
		t.record.OwnFault = strings.HasPrefix(s.why, "out of memory")
		return t.failOn(ctx, &s.node, "%s died (%s)", s.title, s.why)
	}
	return nil
}

// stopServices removes the services with their data, and keeps their logs. It does so even after Ctrl-C.
func (b *bed) stopServices(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var errs []error
	for _, s := range b.services {
		if s.host.gone.Load() {
			continue
		}
		_ = s.container.Kill(ctx) // so that the log is whole; it fails if the service has died
		log, _ := s.Log(ctx)      // then it shows as empty
		b.serviceLogs[s.Name] = fmt.Appendf(b.serviceLogs[s.Name], "==== %s, until %s\n%s",
			s.title, time.Now().UTC().Format(time.RFC3339), log[max(0, len(log)-logKept):])
		if err := s.container.Remove(ctx); err != nil {
			errs = append(errs, fmt.Errorf("removing %s: %w", s.title, err))
		}
	}
	b.services = nil
	return errors.Join(errs...)
}

// saveServiceLogs stops any service that still runs, and moves what all have printed to the run's folder.
func (e *Experiment) saveServiceLogs(b *bed) error {
	errs := []error{b.stopServices(context.Background())}
	for name, log := range b.serviceLogs {
		errs = append(errs, e.Record.Folder().WriteLog("logs/services/"+name+".log", log, e.Record.Secrets))
	}
	clear(b.serviceLogs)
	return errors.Join(errs...)
}
