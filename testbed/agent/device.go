package agent

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"fogstorm/docker/storm"
)

// PlanFile is where Nimbus and the workers find the plan in force.
const PlanFile = storm.Work + "/plan.json"

// A Device serves the driver's calls in a device's container.
type Device struct {
	common
	power power
	load  load
	spans spanLog

	mu    sync.Mutex
	trips []Trip
	lanes map[int][]net.Conn           // for each source, the spouts that read its sensor here
	ahead map[netip.Addr]time.Duration // see SetClocks
	open  []io.Closer                  // the trial's connections and alarms
}

func startDevice(key ed25519.PublicKey) (*Device, error) {
	d := &Device{lanes: map[int][]net.Conn{}}
	return d, errors.Join(serve(sensorsPort, d.subscribe), serve(spansPort, d.spans.receive), serve(resultsPort, d.receiveResults),
		serveEcho(), serveCalls(d, key))
}

// common holds the calls that both a device and the control container serve.
type common struct{}

// SetPlan replaces the plan file, in one step.
func (common) SetPlan(plan []byte, _ *None) error {
	return Piece{Path: PlanFile, Data: plan, Last: true}.store(storm.Work)
}

// A Report is what a device has seen.
type Report struct {
	Log     []byte // the spans and notes since the last report, as the workers wrote them
	Spans   []Span // decoded from Log by TakeReport, as are the notes
	Notes   []Note
	Trips   []Trip
	Off     bool // the rest is known only because the device is emulated
	Usage   Usage
	Workers storm.Workers
}

// Report hands over what the device has seen, with the named topology's workers.
func (d *Device) Report(topology string, r *Report) (err error) {
	if r.Usage, err = readUsage(); err != nil {
		return err
	}
	if r.Workers, err = storm.ReadWorkers(topology); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	r.Log = d.spans.take()
	r.Trips, d.trips = d.trips, nil
	r.Off, r.Usage.Other = d.power.off.Load(), time.Duration(d.load.used.Load())
	return nil
}

// TakeReport asks a device for its report. It decodes the spans here, where that costs the device nothing.
func TakeReport(ctx context.Context, device *Client, topology string) (Report, error) {
	r, err := Call[Report](ctx, device, "Device.Report", topology)
	r.Spans, r.Notes = decodeLog(r.Log)
	r.Log = nil
	return r, err
}

// Reset stops the feeds and forgets a trial whose workers are gone.
func (d *Device) Reset(_ None, _ *None) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.open {
		c.Close()
	}
	d.spans.take()
	d.trips, d.open, d.lanes = nil, nil, map[int][]net.Conn{}
	return nil
}

// receiveResults records the results that a sink delivers to this device.
func (d *Device) receiveResults(sink net.Conn) {
	d.mu.Lock()
	d.open = append(d.open, sink)
	d.mu.Unlock()
	d.spans.receiveResults(sink)
}
