package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"fogstorm/docker/storm"
	"fogstorm/testbed/wire"
)

// A deviceServer serves the calls of a [Device]. Most of them are methods of its parts.
type deviceServer struct {
	nodeServer
	supervisor
	load
	sensors
	prober
	spans spanLog
}

func newDeviceServer() *deviceServer {
	d := &deviceServer{}
	d.sensors = sensors{lanes: lanes{}, deviceOff: &d.supervisor.off}
	return d
}

// listen opens the ports for the device's worker and for other devices.
func (d *deviceServer) listen() error {
	return errors.Join(serve(wire.SensorsPort, d.sensors.subscribe), serve(wire.SpansPort, d.spans.receiveSpans),
		serve(wire.ResultsPort, d.spans.receiveResults), serveEcho())
}

func (d *deviceServer) Report(topology string, r *encodedReport) error {
	usage, errUsage := readUsage()
	workers, errWorkers := storm.ReadWorkers(topology)
	if err := errors.Join(errUsage, errWorkers); err != nil {
		return err
	}
	usage.Other = time.Duration(d.load.used.Load())
	r.Report = wire.Report{Trips: d.prober.take(), Off: d.supervisor.off.Load(), Usage: usage, Workers: wire.Workers(workers)}
	r.Log = d.spans.take()
	return nil
}

func (*deviceServer) Caps(_ none, caps *wire.Caps) (err error) {
	*caps, err = readCaps()
	return err
}

func (*deviceServer) MissingFiles(paths []string, missing *[]string) error {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			*missing = append(*missing, path)
		}
	}
	return nil
}

func (d *deviceServer) Reset(none, *none) error {
	d.sensors.reset()
	d.prober.reset()
	d.spans.reset()
	return nil
}

func (d *deviceServer) ResetAll(none, *none) error {
	errs := []error{d.SetLoad(0, nil), d.Reset(noArgs, nil), storm.ForgetWorkers()}
	spools, _ := filepath.Glob(spoolPrefix + "*") // It fails only on a bad pattern.
	for _, spool := range spools {
		errs = append(errs, os.Remove(spool))
	}
	return errors.Join(errs...)
}

// closers are the connections and alarms that a trial has opened. Closing them ends the goroutines that use them.
type closers []io.Closer

func (c *closers) closeAll() {
	for _, open := range *c {
		open.Close()
	}
	*c = nil
}
