package adapt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// Interval is the time between two observations.
const Interval = 500 * time.Millisecond

// An Observation is what the devices measured in one [Interval]. Whatever is left out is taken to be as it was.
type Observation struct {
	At time.Duration // from any fixed time

	RoundTrips map[[2]string]time.Duration // of the pairs that were probed, in either order; below zero if no answer came
	Caps       map[string]float64          // each device's CPU quota, in cores of the host
	OtherLoad  map[string]float64          // cores of the host that anything but Storm and the agent used there
	Rates      map[string]float64          // readings a second that each source's sensors emitted
	Silent     map[string]bool             // devices that gave no report
}

// roundTrip returns the quicker answer, if the pair was probed from both ends.
func (o Observation) roundTrip(a, b string) (time.Duration, bool) {
	there, fromA := o.RoundTrips[[2]string{a, b}]
	back, fromB := o.RoundTrips[[2]string{b, a}]
	if !fromA || fromB && back >= 0 && (there < 0 || back < there) {
		return back, fromB
	}
	return there, true
}

// estimates are the beliefs about a fleet and a job.
type estimates struct {
	Setting
	devices []deviceEstimate
	links   []linkEstimate
	sources []*sourceEstimate
}

func newEstimates(s Setting) estimates {
	e := estimates{Setting: s}
	for u, d := range s.Fleet.Devices {
		e.devices = append(e.devices, newDeviceEstimate(d))
		for v := range u {
			if s.Fleet.Talks(u, v) {
				e.links = append(e.links, newLinkEstimate(s.Fleet, v, u))
			}
		}
	}
	for _, o := range s.Job.Operators {
		if o.IsSource() && o.Rate > 0 && o.Feed.Arrivals != model.RecordedArrivals { // A recording sets its own pace.
			e.sources = append(e.sources, newSourceEstimate(o))
		}
	}
	return e
}

type deviceEstimate struct {
	model.Device
	down, cap, load *changeDetector // a flag, and two figures in cores of the host
}

func newDeviceEstimate(d model.Device) deviceEstimate {
	return deviceEstimate{
		Device: d,
		down:   newFlag(usualRun, d.Name, "is silent"),
		cap: &changeDetector{
			declared: d.Cap(), believed: d.Cap(), lessIsWorse: true, needs: 2,
			slack:    func(cores float64) float64 { return max(0.01, 0.1*cores) },
			describe: func(cores float64) string { return fmt.Sprintf("%s has %.3g cores", d.Name, cores/speed(d)) },
		},
		load: &changeDetector{
			needs: usualRun,
			slack: func(cores float64) float64 { return max(0.05, 0.15*d.Cap(), 0.25*cores) },
			describe: func(cores float64) string {
				return fmt.Sprintf("other work takes %.2g cores of %s", cores/speed(d), d.Name)
			},
		},
	}
}

type linkEstimate struct {
	u, v           int
	roundTrip, cut *changeDetector // in ms, and a flag
}

func newLinkEstimate(fleet model.Fleet, u, v int) linkEstimate {
	const (
		hostNoiseMs = 6    // that a probe may wait for a CPU, time after time
		delivered   = 0.9  // the share of probes that get through a link without loss
		falseCut    = 1e-7 // the chance that enough probes in a row are lost to pass for a cut
	)
	there, back := fleet.Links[u][v], fleet.Links[v][u]
	spread := there.Jitter + back.Jitter
	for _, l := range []model.Link{there, back} {
		if l.Trace != nil {
			least, most := l.Trace.Range()
			spread += max(most-l.Delay, l.Delay-least)
		}
	}
	lost := min(delivered, 1-delivered*(1-there.Loss)*(1-back.Loss)) // The limit keeps the run of probes finite.
	declared := model.Millis(there.Delay + back.Delay)
	between := "between " + fleet.Devices[u].Name + " and " + fleet.Devices[v].Name
	return linkEstimate{
		u: u, v: v,
		cut: newFlag(int(math.Ceil(math.Log(falseCut)/math.Log(lost)-epsilon)), "the link "+between, "is cut"),
		roundTrip: &changeDetector{
			declared: declared, believed: declared, needs: usualRun,
			slack:    func(ms float64) float64 { return hostNoiseMs + 0.25*ms + model.Millis(spread) },
			describe: func(ms float64) string { return fmt.Sprintf("a round trip %s takes %.0f ms", between, ms) },
		},
	}
}

// A sourceEstimate takes the mean of a block of observations as one sample, so that each has enough readings.
type sourceEstimate struct {
	model.Operator
	rate        *changeDetector
	block, seen int // observations in a block, and in this one so far
	sum         float64
}

func newSourceEstimate(o model.Operator) *sourceEstimate {
	const batches, bursts, longestBlock = 10, 4, 1e6 // A block holds this many batches from each device, and this many bursts.
	batch := float64(max(1, o.Batch))
	seconds := batches * batch * float64(len(o.At)) / o.Rate
	if o.Feed.Arrivals == model.BurstArrivals {
		seconds = max(seconds, bursts*o.Feed.Burst.Every.Seconds())
	}
	block := math.Ceil(min(seconds/Interval.Seconds(), longestBlock))
	return &sourceEstimate{Operator: o, block: int(block), rate: &changeDetector{
		declared: o.Rate, believed: o.Rate, needs: usualRun,
		// The slack is a quarter of the rate, and two standard deviations of Poisson arrivals.
		slack:    func(rate float64) float64 { return 0.25*rate + 2*math.Sqrt(rate*batch/(block*Interval.Seconds())) },
		describe: func(rate float64) string { return fmt.Sprintf("%s emits %.0f readings a second", o.Name, rate) },
	}}
}

// add takes an observation, and returns the detectors whose belief it changed.
func (e estimates) add(o Observation) (changed []*changeDetector) {
	sample := func(d *changeDetector, x float64) {
		if d.add(x) {
			changed = append(changed, d)
		}
	}
	for _, d := range e.devices {
		sample(d.down, flagValue[o.Silent[d.Name]])
		if cores := o.Caps[d.Name]; cores > 0 {
			sample(d.cap, cores)
		}
		if cores, seen := o.OtherLoad[d.Name]; seen {
			sample(d.load, max(0, cores))
		}
	}
	for _, l := range e.links {
		a, b := e.devices[l.u].Name, e.devices[l.v].Name
		if took, probed := o.roundTrip(a, b); probed && !o.Silent[a] && !o.Silent[b] {
			sample(l.cut, flagValue[took < 0])
			if took >= 0 {
				sample(l.roundTrip, model.Millis(took))
			}
		}
	}
	for _, s := range e.sources {
		rate, seen := o.Rates[s.Name]
		for device := range s.At {
			seen = seen && !o.Silent[device] // A silent device's readings would be missing from the rate.
		}
		if !seen {
			continue
		}
		s.sum += max(0, rate)
		s.seen++
		if s.seen == s.block {
			sample(s.rate, s.sum/float64(s.seen))
			s.sum, s.seen = 0, 0
		}
	}
	return changed
}

// situation returns what is believed, and whether that is all as declared.
func (e estimates) situation() (now situation, asDeclared bool) {
	diff := model.Event{CPU: map[string]float64{}, Loads: map[string]float64{}, Rates: map[string]float64{}}
	for _, d := range e.devices {
		if d.down.changed() {
			diff.Stop = append(diff.Stop, d.Name)
		}
		if d.cap.changed() {
			diff.CPU[d.Name] = d.cap.believed / speed(d.Device)
		}
		if d.load.changed() {
			diff.Loads[d.Name] = d.load.believed / speed(d.Device)
		}
	}
	for _, l := range e.links {
		if (l.roundTrip.changed() || l.cut.changed()) && !e.devices[l.u].down.changed() && !e.devices[l.v].down.changed() {
			diff.Links = append(diff.Links, l.change(e.Fleet, l.u, l.v), l.change(e.Fleet, l.v, l.u))
		}
	}
	for _, s := range e.sources {
		if s.rate.changed() {
			diff.Rates[s.Name] = cmp.Or(s.rate.believed, idleRate*s.Rate)
		}
	}
	return e.after(diff), len(diff.Stop)+len(diff.CPU)+len(diff.Loads)+len(diff.Links)+len(diff.Rates) == 0
}

// change returns one direction of the link as it is believed to be. A round trip does not
// show which direction slowed, so each keeps its declared part of the whole.
func (l linkEstimate) change(fleet model.Fleet, from, to int) model.LinkChange {
	link := fleet.Links[from][to]
	link.Blocked = l.cut.changed()
	if l.roundTrip.changed() {
		part := 0.5
		if l.roundTrip.declared > 0 {
			part = model.Millis(link.Delay) / l.roundTrip.declared
		}
		link.Delay = time.Duration(part * l.roundTrip.believed * float64(time.Millisecond))
		link.Jitter = min(link.Jitter, link.Delay)
		link.Trace = nil
	}
	return model.LinkChange{From: fleet.Devices[from].Name, To: fleet.Devices[to].Name, Link: link}
}

// The lengths of runs of samples.
const (
	usualRun     = 4   // changes a belief for the worse
	mendingRun   = 6   // shows a first mend; each relapse makes it four times as long
	longestRun   = 240 // is the most that a mend can need; one as long at the declared value forgives the relapses
	mostRelapses = 3
)

// A changeDetector holds the belief about one figure. That changes only when several
// samples in a row lie on one side of it, beyond what noise explains.
type changeDetector struct {
	declared, believed float64
	lessIsWorse        bool
	needs              int                         // samples in a row, to change for the worse
	slack              func(level float64) float64 // how far samples stray from a level that has not changed
	describe           func(level float64) string

	run      []float64
	below    bool // whether the run lies below the belief
	mended   bool // whether the last change was for the better
	relapses int
	calm     int // samples since the last change
}

// flagValue gives the samples of a fault that is there or not.
var flagValue = map[bool]float64{false: 0, true: 1}

// newFlag returns a detector for a fault of a device or a link.
func newFlag(needs int, subject, fault string) *changeDetector {
	texts := map[float64]string{0: subject + " is back", 1: subject + " " + fault}
	return &changeDetector{needs: needs, slack: func(float64) float64 { return 0.5 }, describe: func(x float64) string { return texts[x] }}
}

func (d *changeDetector) changed() bool { return d.believed != d.declared }

// add takes a sample, and reports whether the belief changed.
func (d *changeDetector) add(x float64) bool {
	d.calm++
	if d.calm > longestRun && !d.changed() {
		d.relapses = 0
		d.mended = false
	}
	// Half the slack marks the way back, so that a figure at the edge does not go to and fro.
	back := d.changed() && math.Abs(x-d.declared) <= d.slack(d.declared)/2
	if math.IsNaN(x) || math.IsInf(x, 0) || !back && math.Abs(x-d.believed) <= d.slack(d.believed) {
		d.run = nil
		return false
	}
	if below := x < d.believed; below != d.below {
		d.run = nil
		d.below = below
	}
	d.run = append(d.run, x)
	better := d.below != d.lessIsWorse
	if better && len(d.run) < min(mendingRun<<(2*d.relapses), longestRun) || !better && len(d.run) < d.needs {
		return false
	}
	latest := slices.Sorted(slices.Values(d.run[max(0, len(d.run)-mendingRun):]))
	d.believed = (latest[(len(latest)-1)/2] + latest[len(latest)/2]) / 2 // their median
	if math.Abs(d.believed-d.declared) <= d.slack(d.declared) {
		d.believed = d.declared
	}
	if d.mended && !better {
		d.relapses = min(d.relapses+1, mostRelapses)
	}
	d.run = nil
	d.mended = better
	d.calm = 0
	return true
}
