package flow

import (
	"math"
	"time"

	"fogstorm/planner/model"
)

// slowing slows each clock by up to this share, so that one run sees what trials with other seeds would.
const slowing = 0.004

// A schedule is how far a sensor has come.
type schedule struct {
	gap   float64 // the mean time between its batches, or between the rows of a recording
	drift model.Drift
	clock float64 // when the next is due, before it drifts or a burst packs it
	fed   int     // readings
	row   int     // of a recording, over all devices
}

// cycle returns the time after which a feed's pace repeats, or zero if that is even.
func cycle(f model.Feed) float64 {
	var length time.Duration
	switch f.Arrivals {
	case model.BurstArrivals:
		length = f.Burst.Every
	case model.RecordedArrivals:
		for _, gap := range f.Trace.Gaps {
			length += gap
		}
	default:
	}
	return model.Millis(length)
}

// startSensors puts each one's first batch on the agenda.
func (s *simulation) startSensors() {
	drifts := s.Job.Drifts(s.Fleet)
	var place float64 // of its clock among all, from 0 to below 1
	for i, sensor := range s.sensors {
		source, sch := &s.operators[sensor.source], &s.schedules[i]
		first := i == 0 || s.sensors[i-1].source != sensor.source
		if first || !source.Feed.InStep() {
			place = float64(i) / float64(len(s.sensors))
		}
		sch.drift, sch.gap = drifts[source.Name][s.Fleet.Devices[sensor.device].Name], float64(source.Batch)/sensor.rate
		if source.Feed.InStep() {
			sch.gap = 1000 / source.Rate
		}
		if source.Feed.Arrivals != model.PoissonArrivals {
			sch.gap *= 1 + slowing*math.Sqrt(place) // the root keeps any three clocks out of step
		}
		switch {
		case source.Feed.InStep():
			s.replay(i)
		case first: // every source is seen, however seldom it sends
			sch.clock = min(sch.gap, s.span.length) * s.fates.Float64()
		default:
			sch.clock = sch.gap * s.fates.Float64()
		}
		s.awaitBatch(i)
	}
}

// feed sends a sensor's batch, and awaits the next.
func (s *simulation) feed(i int) {
	sensor, sch := &s.sensors[i], &s.schedules[i]
	source := &s.operators[sensor.source]
	if !s.spend(source.Batch * tupleSteps) {
		return
	}
	for range source.Batch {
		spout := s.first[sensor.source] + sensor.spouts[sch.fed%len(sensor.spouts)]
		s.readings = append(s.readings, reading{due: s.now, size: source.size, sensor: int32(i), key: int32(sch.fed % sensor.keys)})
		sch.fed++
		first := s.devices[sensor.device].sensing
		if source.Own {
			first = int32(spout)
		}
		s.push(&s.threads[first], tuple{reading: int32(len(s.readings) - 1), to: int32(spout)})
	}
	switch {
	case source.Feed.Arrivals == model.PoissonArrivals:
		sch.clock += sch.gap * s.fates.ExpFloat64()
	case source.Feed.InStep():
		s.replay(i)
	default:
		sch.clock += sch.gap
	}
	s.awaitBatch(i)
}

func (s *simulation) awaitBatch(i int) {
	sch, feed := &s.schedules[i], &s.operators[s.sensors[i].source].Feed
	if sch.clock >= s.span.length {
		return
	}
	at := sch.clock + sch.gap*sch.drift.At(sch.clock/sch.gap)
	if feed.Arrivals == model.BurstArrivals {
		every := model.Millis(feed.Burst.Every)
		start := every * math.Floor(at/every)
		at = max(s.now, start+(at-start)*model.Millis(feed.Burst.Lasts)/every)
	}
	s.agenda.add(event{at: at, what: due, who: int32(i)})
}

// replay moves a sensor on to the last row of its next batch. Multiples of the
// golden ratio deal the rows evenly, whatever the shares.
func (s *simulation) replay(i int) {
	sensor, sch := &s.sensors[i], &s.schedules[i]
	source := &s.operators[sensor.source]
	gaps := source.Feed.Trace.Gaps
	for rows := 0; rows < source.Batch && sch.clock < s.span.length; sch.row++ {
		if source.Feed.Arrivals == model.RecordedArrivals {
			sch.clock += model.Millis(gaps[sch.row%len(gaps)])
		} else {
			sch.clock += sch.gap
		}
		if turns := float64(sch.row) * math.Phi; sensor.rows.holds(turns - math.Floor(turns)) {
			rows++
		}
	}
}
