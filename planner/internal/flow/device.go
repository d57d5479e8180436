package flow

import "math"

// A device shares a quota of CPU time among its running threads. When the quota
// is used up all of them pause, and what they overdrew is taken from the next.
type device struct {
	index   int32
	period  float64
	quota   float64 // in each period
	cores   float64 // threads that run at once
	speed   float64 // of each, 1 unless it waits for other devices on the host
	dearer  float64 // factor on Storm's own costs, for the same reason
	timers  float64 // cores used in the background, unless paused
	stretch float64

	at        float64 // up to when the rest is true
	left      float64 // of the quota
	periodEnd float64
	nextChore float64
	nextBeat  float64
	beating   float64 // CPU time that heartbeats still need
	running   []*thread
	serial    int32
	used      float64 // CPU time for tuples
	spared    float64 // CPU time that timers did not use, because of pauses

	uplink, downlink queue

	// The threads that are no operator's.
	sensing, transferring, delivering, receiving int32
}

// tiny is a CPU time that is only rounding.
const tiny = 1e-7

// memory is how many idle periods can still matter to a device's quota.
const memory = 40

// pace returns the cores that each running thread gets.
func (d *device) pace() float64 { return d.busy() / float64(len(d.running)) }

// busy returns the cores that all of them get.
func (d *device) busy() float64 { return d.speed * min(d.cores, float64(len(d.running))) }

// advance brings the device up to the present. No thread finishes on the way, as that is an event.
func (s *simulation) advance(d *device) {
	if idle := math.Floor((s.now - d.periodEnd) / d.period); len(d.running) == 0 && idle > memory {
		d.periodEnd += (idle - memory) * d.period
		d.at, d.left = d.periodEnd, 0
		if d.nextChore < d.at {
			d.nextChore = d.at + s.choreGap()
		}
		if d.nextBeat < d.at {
			d.nextBeat, d.beating = d.at+s.beatGap()*s.chores.Float64(), 0
		}
	}
	for s.spend(len(d.running) / tupleSteps) {
		until := min(s.now, d.periodEnd)
		d.spared += d.timers * (until - d.at - d.run(until-d.at))
		if d.at = until; until < d.periodEnd {
			return
		}
		if d.left <= tiny {
			d.left, d.spared = d.left-resuming*s.Overhead, d.spared-resuming*s.Overhead
		}
		d.left = min(d.left, carryOver) + d.quota
		for d.periodEnd += d.period; d.nextChore < d.periodEnd; d.nextChore += s.choreGap() {
			d.left -= s.Overhead * choreMedian * math.Exp(choreSpread*s.chores.NormFloat64())
		}
		s.beat(d)
	}
}

// beat gives heartbeats their part of a new period's quota. One needs several of a small device's, and shares each with the running threads.
func (s *simulation) beat(d *device) {
	for ; d.nextBeat < d.periodEnd; d.nextBeat += s.beatGap() {
		d.beating += beatTime * s.Overhead
	}
	taken := min(d.beating, max(0, d.left)/float64(1+len(d.running)))
	d.beating -= taken
	d.left -= taken
}

// beatGap returns the time to a device's next heartbeat, of either process. It varies, so that readings meet every phase of them.
func (s *simulation) beatGap() float64 { return beatPeriod * s.chores.Float64() }

func (s *simulation) choreGap() float64 { return s.chores.ExpFloat64() * 1000 / choreRate }

// run lets time pass within one period, and returns for how much of it the quota lasted.
func (d *device) run(time float64) float64 {
	busy := d.busy()
	if d.left <= tiny || busy+d.timers == 0 {
		return 0
	}
	time = min(time, d.left/(busy+d.timers))
	d.left -= time * (busy + d.timers)
	for _, t := range d.running {
		t.work -= time * d.pace()
	}
	return time
}

// replan puts the device's next change on the agenda, in place of any earlier one.
func (s *simulation) replan(d *device) {
	if d.serial++; len(d.running) == 0 {
		return
	}
	least := math.Inf(1)
	for _, t := range d.running {
		least = min(least, t.work)
	}
	at := d.periodEnd
	if time := max(0, least) / d.pace(); least <= tiny || time*(d.busy()+d.timers) <= d.left {
		at = min(at, s.now+time)
	}
	s.agenda.add(event{at: at, what: progress, who: d.index, serial: d.serial})
}

// compute starts a thread's work.
func (s *simulation) compute(t *thread) {
	d := t.device
	s.advance(d)
	d.running, d.used = append(d.running, t), d.used+t.work
	s.replan(d)
}

// progress ends the work of the thread that has least left, if that is done.
func (s *simulation) progress(d *device) {
	s.advance(d)
	for i, t := range d.running {
		// Late in a long run, the clock is too coarse for a smaller step.
		if t.work <= tiny+s.now*1e-14 {
			d.running = append(d.running[:i], d.running[i+1:]...)
			s.replan(d)
			s.computed(t)
			return
		}
	}
	s.replan(d)
}
