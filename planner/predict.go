package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/model"
)

// A Prediction is what a job is expected to measure under one placement. Times
// are in milliseconds. If anything saturates they are infinite, and if no
// reading gives a result they are NaN.
type Prediction struct {
	Mean, P50, P99 float64
	// Saturated says what cannot keep up, the worst first, such as "device gw-1 needs 130% of its CPU".
	Saturated []string
	// Doubts says why the figures may be further off than usual, such as a device that is nearly full.
	Doubts []string
	// Load is the highest use, 1 being all, of any device's CPU, instance's thread or link's bandwidth.
	Load float64
	// Relaxation is how long the slowest queue takes to forget that it began empty: 2σ²/(1-ρ)² for a thread,
	// a device's CPU or a link, where ρ is its load and σ² the variance that its work gains in a second.
	// Bursts and windows are cycles, and add nothing to it. Nor does what cannot keep up.
	Relaxation time.Duration
	// Flows has one entry for every source and every sink that it reaches, in the job's order.
	Flows []FlowPrediction

	Cores      map[string]float64 // of the host that each device uses, with Storm's own use
	Traffic    model.BitRate      // over all links, with Storm's and TCP's framing
	Writes     float64            // to all links, in a second; tuples that leave together share one
	DeviceTime float64            // seconds of the devices' own cores, for each second of the job

	latencies []float64 // ascending
}

// Percentile returns the latency that a share q of the readings, from 0 to 1, do not exceed.
func (p Prediction) Percentile(q float64) float64 {
	return percentile(p.latencies, len(p.Saturated) > 0, q)
}

// A FlowPrediction is the part of a prediction that is about one source and one
// sink. Its latency runs to a reading's last result at that sink, or to the delivery of that.
type FlowPrediction struct {
	Source, Sink string
	// Rate counts samples in a second: the source's readings that have a result at
	// the sink, and the ends of the timed windows that it feeds and that have one there.
	Rate float64

	saturated bool
	latencies []float64 // ascending
}

// Percentile returns the latency that a share q of the flow's samples, from 0 to 1, do not exceed.
// It is infinite if anything in the job saturates, and NaN if no sample was followed.
func (f FlowPrediction) Percentile(q float64) float64 { return percentile(f.latencies, f.saturated, q) }

func percentile(ascending []float64, saturated bool, q float64) float64 {
	switch {
	case saturated:
		return math.Inf(1)
	case len(ascending) == 0 || math.IsNaN(q):
		return math.NaN()
	}
	rank := math.Ceil(min(max(q, 0), 1) * float64(len(ascending)))
	return ascending[max(int(rank), 1)-1]
}

// PredictOptions tunes a prediction. The zero value is ready to use.
type PredictOptions struct {
	Readings int // to follow through the job; zero means 4,000. Time and precision grow with it.
	// HostCores predicts an emulation, in which the devices share that many cores
	// of one host and so slow each other. Zero gives each its own, as in the field.
	HostCores int
	// Overhead is what Storm's own steps cost on the host, against the machine of
	// the calibration, from 0.1 to 4. Zero means 1.
	Overhead float64
	// Duration is how long a trial measures, and so how much it sees of each link's trace. Zero is all of it.
	Duration time.Duration
}

// ErrBlocked says that a placement cannot run, as it needs two devices to talk that cannot.
var ErrBlocked = errors.New("the placement needs a blocked link")

// ErrTooLarge says that a job has more tuples at once than a prediction can follow in bounded time and memory.
var ErrTooLarge = flow.ErrTooLarge

const (
	// longestRelaxation, in ms, is about 30 years, and fits a time.Duration.
	longestRelaxation = 1e12

	defaultReadings = 4000
	leastCap        = 0.05
)

// Predict returns the latency that the job is expected to have under the plan,
// feasible or not. The same arguments give the same prediction. A plan that
// needs a blocked link gets [ErrBlocked], with the pair of devices.
func Predict(fleet model.Fleet, job model.Job, plan model.Plan, opts PredictOptions) (Prediction, error) {
	dealt := map[string]int{}
	for operator, keys := range plan.Keys {
		dealt[operator] = len(keys)
	}
	return predict(flow.Layout{Fleet: fleet, Job: job, Dealt: dealt}, assignmentOf(job, plan), opts)
}

// assignmentOf gives an operator its instances on each of its devices.
func assignmentOf(job model.Job, plan model.Plan) Assignment {
	counts := map[string]map[string]int{}
	for operator, shares := range plan.Shares {
		var o model.Operator // layOut refuses one that is unknown
		if i := job.Index(operator); i >= 0 {
			o = job.Operators[i]
		}
		counts[operator] = o.Instances(shares)
	}
	return Assignment{Instances: counts, Checked: plan.Checked, Observed: plan.Shares, Ackers: job.AckersUnder(plan)}
}

// An Assignment is a placement that one of Storm's own schedulers made.
type Assignment struct {
	Instances map[string]map[string]int // by operator and device
	Checked   model.Shares              // as in a plan
	// Observed is the share of each operator's tuples that each device was seen
	// to handle. If it is nil, tuples go as Storm's load-aware shuffle would
	// send them, and keys evenly to all instances.
	Observed model.Shares
	// Ackers counts those on each device, if the job acks. If it is empty, they go round the devices with instances.
	Ackers map[string]int
}

// PredictAssignment is [Predict] for a placement that Storm made.
func PredictAssignment(fleet model.Fleet, job model.Job, a Assignment, opts PredictOptions) (Prediction, error) {
	return predict(flow.Layout{Fleet: fleet, Job: job, Shuffled: true}, a, opts)
}

// layOut checks the assignment against the layout's fleet and job, and gives the layout its instances.
func (a Assignment) layOut(l *flow.Layout) error {
	if err := predictable(l.Fleet, l.Job); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.Instances)) {
		if l.Job.Index(name) < 0 {
			return fmt.Errorf("the placement names unknown operator %q", name)
		}
	}
	for _, o := range l.Job.Operators {
		instances, err := a.instances(l.Fleet, o.Name)
		if err != nil {
			return fmt.Errorf("the placement of operator %q: %w", o.Name, err)
		}
		switch first, last := instances[0].Device, instances[len(instances)-1].Device; {
		case o.Single && !o.Imported && len(instances) > 1:
			return fmt.Errorf("operator %q cannot be split, and the placement gives it %d instances", o.Name, len(instances))
		case o.Single && !l.Shuffled && first != last:
			return fmt.Errorf("operator %q cannot be split, and the plan has it on both %s and %s", o.Name, l.Fleet.Devices[first].Name, l.Fleet.Devices[last].Name)
		case o.Stays() && (!a.isAt(o) || !l.Shuffled && !o.PinnedBy(a.Observed[o.Name])):
			return fmt.Errorf("source %q is the topology's own spout, and the placement moves it from where it is at", o.Name)
		}
		l.Instances = append(l.Instances, instances)
	}
	var err error
	l.Ackers, err = a.ackers(l.Fleet, l.Job)
	return err
}

// ackers returns the device of each, in the order of their names.
func (a Assignment) ackers(fleet model.Fleet, job model.Job) (devices []int, err error) {
	if !job.Acking {
		return nil, nil
	}
	counts := a.Ackers
	if len(counts) == 0 {
		running := model.Shares{}
		for operator, instances := range a.Instances {
			running[operator] = map[string]float64{}
			for device, n := range instances {
				running[operator][device] = float64(n)
			}
		}
		counts = job.AckersUnder(model.Plan{Shares: running})
	}
	for _, device := range slices.Sorted(maps.Keys(counts)) {
		if fleet.Index(device) < 0 {
			return nil, fmt.Errorf("the placement has a worker on unknown device %q", device)
		}
		for range counts[device] {
			devices = append(devices, fleet.Index(device))
		}
	}
	if devices == nil {
		return nil, errors.New("the job acks, and the placement has no acker")
	}
	return devices, nil
}

// isAt reports whether a source has instances on just the devices where its readings arise.
func (a Assignment) isAt(source model.Operator) bool {
	counts := a.Instances[source.Name]
	for _, device := range slices.Concat(slices.Collect(maps.Keys(counts)), slices.Collect(maps.Keys(source.At))) {
		if (counts[device] > 0) != (source.At[device] > 0) {
			return false
		}
	}
	return true
}

func predict(l flow.Layout, a Assignment, opts PredictOptions) (Prediction, error) {
	if err := a.layOut(&l); err != nil {
		return Prediction{}, err
	}
	if l.HostCores, l.Overhead = max(opts.HostCores, 0), cmp.Or(opts.Overhead, 1); !(l.Overhead >= 0.1 && l.Overhead <= 4) {
		return Prediction{}, fmt.Errorf("the overhead is %v; it must be from 0.1 to 4", l.Overhead)
	}
	if !slices.ContainsFunc(l.Job.Operators, func(o model.Operator) bool { return o.Rate > 0 }) {
		return Prediction{}, errors.New("no source has a rate, so there is nothing to predict; give one, or measure it with 'fogstorm profile'")
	}
	l.Duration = max(opts.Duration, 0)
	out, err := flow.Follow(l, cmp.Or(max(opts.Readings, 0), defaultReadings))
	if err := cmp.Or(err, blockedError(out.Blocked)); err != nil {
		return Prediction{}, err
	}
	p := Prediction{
		Saturated: out.Saturated, Doubts: append(ImportDoubts(l.Job), out.Doubts...), Load: out.Highest,
		Traffic: out.Traffic, Writes: 1000 * out.Writes, Cores: map[string]float64{}, latencies: out.Latencies,
		Relaxation: time.Duration(min(out.Relaxation, longestRelaxation) * float64(time.Millisecond)),
	}
	for _, f := range out.Flows {
		p.Flows = append(p.Flows, FlowPrediction{f.Source, f.Sink, f.Rate(), len(out.Saturated) > 0, f.Latencies})
	}
	if p.Mean, p.P50, p.P99 = p.Percentile(0.5), p.Percentile(0.5), p.Percentile(0.99); len(p.latencies) > 0 {
		p.Mean = stat.Mean(p.latencies, nil)
	}
	for u, d := range l.Fleet.Devices {
		p.Cores[d.Name] = out.Cores[u]
		p.DeviceTime += out.Cores[u] / cmp.Or(d.Speed, 1)
	}
	return p, nil
}

// instances returns an operator's, in the order of the fleet.
func (a Assignment) instances(fleet model.Fleet, operator string) (instances []flow.Instance, err error) {
	counts, sum := a.Instances[operator], 0.0
	for _, device := range slices.Sorted(maps.Keys(counts)) {
		u, share, checked := fleet.Index(device), a.Observed[operator][device], a.Checked[operator][device]
		switch {
		case u < 0:
			return nil, fmt.Errorf("unknown device %q", device)
		case !(share >= 0 && checked >= 0 && checked <= 1+tolerance):
			return nil, fmt.Errorf("its shares on %s must be from 0 to 1", device)
		}
		for range counts[device] {
			instances = append(instances, flow.Instance{Device: u, Share: share / float64(counts[device]), Checked: checked})
		}
		sum += share
	}
	switch {
	case len(instances) == 0:
		return nil, errors.New("it runs nowhere")
	case sum > 0 && math.Abs(sum-1) > 1e-4:
		return nil, fmt.Errorf("its shares sum to %.6g, not 1", sum)
	}
	slices.SortStableFunc(instances, func(a, b flow.Instance) int { return a.Device - b.Device })
	return instances, nil
}

// predictable refuses a fleet or a job that is malformed.
func predictable(fleet model.Fleet, job model.Job) error {
	n := len(fleet.Devices)
	if len(fleet.Links) != n || slices.ContainsFunc(fleet.Links, func(row []model.Link) bool { return len(row) != n }) {
		return fmt.Errorf("a fleet of %d devices needs %[1]d rows of %[1]d links", n)
	}
	for u, d := range fleet.Devices {
		if v := slices.IndexFunc(fleet.Links[u], func(l model.Link) bool { return l.Trace != nil && !replayable(l.Trace) }); v >= 0 {
			return fmt.Errorf("the trace from %s to %s needs a period, and a first sample at zero", d.Name, fleet.Devices[v].Name)
		}
		if !(d.Cap() >= leastCap) {
			return fmt.Errorf("device %q has a cap of %v cores, and Storm needs %v", d.Name, d.Cap(), leastCap)
		}
	}
	if len(job.Operators) == 0 {
		return errors.New("the job has no operators")
	}
	if job.Ackers < 0 {
		return fmt.Errorf("the job has %d ackers; give it 1 or more, or 0 for one a worker", job.Ackers)
	}
	for i, o := range job.Operators {
		unknown := func(device string) bool { return fleet.Index(device) < 0 }
		allowed := func(figure float64) bool { return figure > 0 || figure == 0 && o.Own } // a topology's own code may emit nothing
		if err := checkTakes(o.Inputs, o.Takes); err != nil {
			return fmt.Errorf("operator %q: %w", o.Name, err)
		}
		switch {
		case slices.ContainsFunc(o.Inputs, func(name string) bool { return job.Index(name) < 0 || job.Index(name) >= i }):
			return fmt.Errorf("operator %q must come after all of its inputs", o.Name)
		case o.Deliver != "" && unknown(o.Deliver):
			return fmt.Errorf("operator %q delivers to unknown device %q", o.Name, o.Deliver)
		case o.IsSource() && (!allowed(o.Rate) || len(o.At) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(o.At)), unknown)):
			return fmt.Errorf("source %q needs a rate above 0, and devices of the fleet to be at", o.Name)
		case !o.IsSource() && !allowed(o.Selectivity):
			return fmt.Errorf("operator %q needs a selectivity above 0", o.Name)
		case o.Anchors != nil && !isAmount(*o.Anchors):
			return fmt.Errorf("operator %q needs anchors of 0 or more", o.Name)
		case o.Task.Kind == model.Aggregate && o.Task.Window.Count <= 0 && !o.Timed():
			return fmt.Errorf("aggregate %q needs a window", o.Name)
		case o.Feed.Arrivals == model.BurstArrivals && (o.Feed.Burst.Lasts < 0 || o.Feed.Burst.Every < max(1, o.Feed.Burst.Lasts)):
			return fmt.Errorf("source %q needs a period for its bursts, which they do not outlast", o.Name)
		case o.Feed.Arrivals == model.RecordedArrivals && !paced(o.Feed.Trace):
			return fmt.Errorf("source %q needs the gaps of its recording, none below 0 and some above", o.Name)
		}
	}
	return nil
}

// ImportDoubts returns the doubts that every prediction of a job has because it was imported, whatever the placement.
func ImportDoubts(job model.Job) (doubts []string) {
	if job.RunsOwnCode() {
		doubts = append(doubts, "the topology's own code is modelled by its profiled figures alone, with steady arrivals")
	}
	for _, o := range job.Operators {
		if o.Imported && o.Single && o.Parallelism > 1 && !o.IsSource() {
			return append(doubts, fmt.Sprintf("the %d instances of %s are taken to share its tuples evenly, which its grouping may not do", o.Parallelism, o.Name))
		}
	}
	return doubts
}

func replayable(t *model.DelayTrace) bool {
	return t.Period > 0 && len(t.Samples) > 0 && t.Samples[0].At == 0
}

func paced(t *model.Trace) bool {
	return t != nil && len(t.Gaps) > 0 && slices.Min(t.Gaps) >= 0 && slices.Max(t.Gaps) > 0
}
